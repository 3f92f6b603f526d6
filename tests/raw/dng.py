"""Raw files with known answers."""

import struct

import imagecodecs
import numpy as np
import tifffile

XTRANS = "GGRGGB GGBGGR BRGRBG GGBGGR GGRGGB RBGBRG"
COLOUR_CODES = "RGBCMY"


def colours_of(pattern, shape, names="RGB"):
    """The channel of each photosite."""
    cell = np.array([[names.index(c) for c in row] for row in pattern.split()])
    return cell[np.arange(shape[0])[:, None] % len(cell), np.arange(shape[1]) % len(cell[0])]


def write_dng(
    path, samples, pattern="RG GB", black=512, white=16383, tags=(), segments=None, **options
):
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
    if segments:
        options |= {"shape": samples.shape, "dtype": samples.dtype}
        samples = iter(segments)
    tifffile.imwrite(
        path, samples, photometric=photometric, extratags=tags, metadata=None, **options
    )
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags[262].overwrite(32803 if pattern else 34892)
    return path


def write_lossless(path, samples, tile=None, components=2, bits=14, predictor=1, **dng):
    """Lossless JPEG in tiles, or in one strip. Cameras put two photosites in each of its pixels."""
    height, width = tile or samples.shape[:2]
    room = [(0, -samples.shape[0] % height), (0, -samples.shape[1] % width), (0, 0)]
    padded = np.pad(samples.astype("u2"), room[: samples.ndim], mode="edge")
    streams = [
        imagecodecs.jpeg8_encode(
            padded[y : y + height, x : x + width].reshape(height, -1, components).copy(),
            lossless=True,
            bitspersample=bits,
            predictor=predictor,
        )
        for y in range(0, padded.shape[0], height)
        for x in range(0, padded.shape[1], width)
    ]
    # Deflate makes tifffile take the streams as they are.
    layout = {"tile": tile} if tile else {"rowsperstrip": height}
    write_dng(path, samples, segments=streams, compression="zlib", **layout, **dng)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags[259].overwrite(7)
    return path


def add_exif(path, tags):
    """Appends an EXIF directory of texts and fractions, and a first directory that points to it."""
    file = bytearray(path.read_bytes())
    entries = []
    for code, kind, _, value in tags:
        data = value.encode() + b"\0" if kind == "s" else struct.pack("<" + kind, *value)
        head = (code, 2, len(data)) if kind == "s" else (code, 5 if kind == "2I" else 10, 1)
        where = data if len(data) <= 4 else struct.pack("<I", len(file))
        entries.append(struct.pack("<HHI4s", *head, where))
        file += data + b"\0" * (len(data) % 2)

    def append_directory(entries):
        at = len(file)
        file.extend(struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4))
        return at

    (first,) = struct.unpack_from("<I", file, 4)
    old = [file[first + 2 + 12 * i :][:12] for i in range(file[first])]
    link = struct.pack("<HHII", 34665, 4, 1, append_directory(entries))
    at = append_directory(sorted([*old, link], key=lambda entry: entry[1::-1]))
    struct.pack_into("<I", file, 4, at)
    path.write_bytes(file)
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
