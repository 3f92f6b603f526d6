"""`gnomon stats`, and the statistics library on the CPU."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import fast_histogram
import ihist
import imagecodecs
import numpy as np
import tifffile
from astropy.io import fits

import inputs
import native
from harness import Bench, Call, Case, Command, Race, Size, square
from peers import stats as script

Peers = dict[str, Callable[[np.ndarray], object]]


def stack_file(bench: Bench, name: str, size: Size) -> Path:
    def write(path: Path) -> None:
        if path.suffix == ".png":
            noise = inputs.random(bench, "png").integers(0, 4, (size.height, size.width, 3), "u1")
            picture = inputs.pixels(bench, size, "rgb24").reshape(noise.shape) ^ noise
            path.write_bytes(imagecodecs.png_encode(np.tile(picture, (size.count, 1, 1)), 1))
            return
        stack = inputs.samples(bench, "photo", Path(name).stem, size)
        if path.suffix == ".tif":
            tifffile.imwrite(path, stack, compression="zlib", photometric="minisblack")
        else:
            (fits.writeto if path.suffix == ".fits" else np.save)(path, stack)

    return inputs.made(bench, name, size, write)


def command(name: str, bench: Bench, size: Size) -> Race:
    path = stack_file(bench, name, size)
    ours = Command([bench.program, "stats", "--json", path])
    return Race(ours, {"boost-histogram, NumPy": Call(partial(script.main, path))})


def both_cold(bench: Bench, size: Size) -> Race:
    whole = Command([sys.executable, script.__file__, stack_file(bench, "f4.npy", size)])
    return Race(command("f4.npy", bench, size).ours, {"The same, with Python's start": whole})


def ends(image: np.ndarray) -> tuple[float, float]:
    """The fastest range that there is."""
    low, high = cv2.minMaxLoc(image)[:2]
    return low, high + 1e-3


def histogram_peers(dtype: str) -> Peers:
    """Integers are counted by value, which gives their range too."""
    values = 1 << 8 * np.dtype(dtype).itemsize
    if dtype[0] == "u":
        return {
            "ihist": ihist.histogram,
            "OpenCV": lambda a: cv2.calcHist([a], [0], None, [values], [0, values]),
        }
    return {
        "OpenCV": lambda a: cv2.calcHist([a], [0], None, [256], ends(a)),
        "NumPy": lambda a: np.histogram(a, 256, ends(a)),
        "fast-histogram": lambda a: fast_histogram.histogram1d(a, 256, ends(a)),
        "boost-histogram": lambda a: script.histogram(a, *ends(a)),
    }


def coloured(image: np.ndarray) -> object:
    return cv2.applyColorMap(cv2.convertScaleAbs(image, alpha=1 / 16), cv2.COLORMAP_VIRIDIS)


def described(image: np.ndarray) -> object:
    return cv2.calcHist([image], [0], None, [256], ends(image)), cv2.meanStdDev(image)


def library(operation: str, dtype: str, kind: str, bench: Bench, size: Size) -> Race:
    """Ten times the input is one image of ten times the rows."""
    image = inputs.samples(bench, kind, dtype, size).reshape(-1, size.width)
    others: dict[str, Peers] = {
        "limits": {"NumPy": script.limits},
        "moments": {"OpenCV": described},
        "colors": {"OpenCV": coloured},
    }
    peers = others.get(operation) or histogram_peers(dtype)
    calls = {name: Call(partial(peer, image)) for name, peer in peers.items()}
    return Race(native.call(bench, "stats", operation, image[None]), calls)


def library_cases(operation: str, name: str, job: str, dtype: str, *kinds: str) -> list[Case]:
    type_name = f"{dtype[0]}{8 * int(dtype[1])}"
    return [
        Case(
            f"{name}-{type_name}-{kind}",
            job,
            partial(library, operation, dtype, kind),
            square(256),
            square(4096),
            grows=kind == "photo",
        )
        for kind in kinds
    ]


KINDS, SMALL = ("photo", "noise", "flat"), square(256)
CASES = [
    Case("npy", "`stats`, f32 `.npy`",
         partial(command, "f4.npy"), SMALL, square(2048, 4), grows=True),
    Case("cold", "The same", both_cold, SMALL, square(2048, 4)),
    Case("fits", "`stats`, u16 FITS", partial(command, "u2.fits"), SMALL, square(4096), grows=True),
    Case("tiff", "`stats`, deflated u16 TIFF",
         partial(command, "u2.tif"), SMALL, square(512, 50), grows=True),
    Case("png", "`stats`, RGB PNG", partial(command, "rgb.png"), SMALL, square(2048), grows=True),
    *library_cases("linear", "bins", "Range and histogram", "f4", *KINDS),
    *library_cases("linear", "bins", "Range and histogram", "u2", *KINDS),
    *library_cases("linear", "bins", "Range and histogram", "u1", *KINDS),
    *library_cases("limits", "limits", "With exact limits too", "f4", *KINDS),
    *library_cases("limits", "limits", "With exact limits too", "u2", "photo", "noise"),
    *library_cases("moments", "moments", "With mean and std too", "f4", "photo"),
    *library_cases("colors", "colors", "A colormap", "f4", "photo"),
]  # fmt: skip
