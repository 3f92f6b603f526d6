"""The range, histogram and limits of a file.

usage: stats.py FILE
"""

import os
import sys
from pathlib import Path

import boost_histogram
import numpy as np


def read(path: Path) -> np.ndarray:
    """Imports only the reader that it needs."""
    if path.suffix == ".npy":
        return np.load(path, mmap_mode="r")
    if path.suffix == ".fits":
        from astropy.io import fits

        return fits.getdata(path)
    if path.suffix == ".tif":
        import tifffile

        return tifffile.imread(path)
    import imagecodecs

    return imagecodecs.png_decode(path.read_bytes())


def histogram(samples: np.ndarray, low: float, high: float) -> object:
    axis = boost_histogram.axis.Regular(256, low, high)
    return boost_histogram.Histogram(axis).fill(
        samples.ravel(), threads=len(os.sched_getaffinity(0))
    )


def limits(samples: np.ndarray) -> object:
    return np.percentile(samples, [1, 99], method="lower")


def main(path: Path) -> None:
    samples = read(path)
    histogram(samples, float(samples.min()), float(samples.max()))
    limits(samples)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
