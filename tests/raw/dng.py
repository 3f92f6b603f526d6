"""Raw files with known answers."""

import numpy as np
import tifffile

XTRANS = "GGRGGB GGBGGR BRGRBG GGBGGR GGRGGB RBGBRG"
COLOUR_CODES = "RGBCMY"


def colours_of(pattern, shape, names="RGB"):
    """The channel of each photosite."""
    cell = np.array([[names.index(c) for c in row] for row in pattern.split()])
    return cell[np.arange(shape[0])[:, None] % len(cell), np.arange(shape[1]) % len(cell[0])]


def write_dng(path, samples, pattern="RG GB", black=512, white=16383, tags=(), **options):
    """Without a pattern the file is linear, or monochrome. `black` may be a pattern of its own.

    Only float16 and float32 samples make a float file.
    """
    black = np.atleast_2d(black)
    per_sample = samples.ndim == 3
    levels = np.resize(black, samples.shape[2]) if per_sample else black.ravel()
    tags = [
        (50706, "B", 4, (1, 4, 0, 0)),
        (271, "s", 0, "Gnomon"),
        (272, "s", 0, "Test"),
        (50713, "H", 2, (1, 1) if per_sample else black.shape),
        (50714, "2I", levels.size, [n for level in levels for n in (round(level * 1024), 1024)]),
        *tags,
    ]
    if white is not None:
        tags.append((50717, "I", 3 if per_sample else 1, [white] * (3 if per_sample else 1)))
    if pattern:
        rows = pattern.split()
        codes = [COLOUR_CODES.index(c) for row in rows for c in row]
        tags += [(33421, "H", 2, (len(rows), len(rows[0]))), (33422, "B", len(codes), codes)]
    samples = samples if samples.dtype in ("f2", "f4") else samples.astype("u2")
    photometric = "rgb" if per_sample else "minisblack"
    tifffile.imwrite(
        path, samples, photometric=photometric, extratags=tags, metadata=None, **options
    )
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags[262].overwrite(32803 if pattern else 34892)
    return path


def scene(shape, peak=0.6, black=512, white=16383, seed=0):
    """Ten stops from left to right, with edges and noise."""
    rng = np.random.default_rng(seed)
    light = (
        peak
        * np.exp2(np.linspace(-10, 0, shape[1]))
        * np.where(np.arange(shape[0]) % 23 < 9, 0.4, 1)[:, None]
    )
    light = light.reshape(light.shape + (1,) * (len(shape) - 2)) * (white - black)
    return (black + rng.normal(light, np.sqrt(light + 40), shape)).round().clip(0, white)
