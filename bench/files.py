"""Times `gnomon stats` and `gnomon raw` beside their Python peers.

Gnomon is timed as a whole process, and the peers inside a Python that has imported them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import boost_histogram as bh
import imagecodecs
import numpy as np
import rawpy
import tifffile
from astropy.io import fits

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("GNOMON_BUILD", ROOT / "build"))
sys.path.append(str(ROOT / "tests"))

from raw.dng import XTRANS, scene, write_dng  # noqa: E402

READERS: dict[str, Callable] = {
    ".npy": partial(np.load, mmap_mode="r"),
    ".tif": tifffile.imread,
    ".fits": fits.getdata,
    ".png": imagecodecs.imread,
}
STACKS = ["small.npy", "f32.npy", "u16.npy", "i16.fits", "zlib.tif", "rgb.png"]


def best_ms(run: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def command(program: str, *args: object) -> Callable[[], object]:
    words = [str(word) for word in (BUILD / program, *args)]
    return partial(subprocess.run, words, stdout=subprocess.DEVNULL, check=True)


def write_compressed(path: Path, samples: np.ndarray) -> None:
    """Lossless JPEG, two photosites to a pixel, as cameras write it."""
    stream = imagecodecs.jpeg8_encode(
        samples.reshape(len(samples), -1, 2), lossless=True, bitspersample=14, predictor=1
    )
    write_dng(
        path, np.resize(np.frombuffer(stream + b"\0" * (len(stream) % 2), "u2"), samples.shape)
    )
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags[259].overwrite(7)
        tiff.pages.first.tags[279].overwrite(len(stream))


def make(folder: Path) -> None:
    rng = np.random.default_rng(0)
    np.save(folder / "small.npy", rng.standard_normal((256, 256), "f4"))
    np.save(folder / "f32.npy", rng.standard_normal((8192, 8192), "f4"))
    frame = scene((1000, 6000), 1.1).astype("u2")
    np.save(folder / "u16.npy", np.resize(frame, (32, 2048, 2048)))
    fits.writeto(folder / "i16.fits", np.resize(frame, (6000, 6000)), overwrite=True)
    tifffile.imwrite(folder / "zlib.tif", np.resize(frame, (100, 512, 512)), compression="zlib")
    imagecodecs.imwrite(folder / "rgb.png", (np.resize(frame, (2000, 2000, 3)) >> 6).astype("u1"))
    mosaic = np.tile(frame, (4, 1))
    write_dng(folder / "24mp.dng", mosaic)
    write_dng(folder / "24mp-xtrans.dng", mosaic, XTRANS)
    write_dng(folder / "100mp.dng", np.tile(frame, (9, 2))[:8736, :11648])
    write_compressed(folder / "24mp-compressed.dng", mosaic)


def python_stats(path: Path) -> None:
    samples = READERS[path.suffix](path).ravel()
    axis = bh.axis.Regular(256, float(samples.min()), float(samples.max()))
    bh.Histogram(axis).fill(samples, threads=len(os.sched_getaffinity(0)))
    np.percentile(samples, [1, 99], method="lower")


def python_raw(path: Path) -> None:
    with rawpy.imread(str(path)) as raw:
        linear = rawpy.DemosaicAlgorithm.LINEAR
        rgb = raw.postprocess(
            demosaic_algorithm=linear,
            output_color=rawpy.ColorSpace.raw,
            user_wb=[1] * 4,
            gamma=(1, 1),
            no_auto_bright=True,
            output_bps=16,
        )
    for channel in range(3):
        np.bincount(rgb[..., channel].ravel(), minlength=65536)


def row(name: str, ours: float, theirs: float, *more: float) -> None:
    print(
        "|",
        " | ".join([name, *(f"{ms:.0f}" for ms in (ours, theirs, *more)), f"{theirs / ours:.2f}"]),
        "|",
    )


def time_stats(folder: Path) -> None:
    print("| File | Gnomon, ms | Python, ms | Ratio |")
    for path in (folder / name for name in STACKS):
        ours = command("gnomon", "stats", "--json", path)
        row(path.name, best_ms(ours), best_ms(partial(python_stats, path), 2))


def time_raw(folder: Path) -> None:
    print("| File | Gnomon, ms | rawpy, ms | Unpacking, ms | Ratio |")
    for path in sorted(folder.glob("*.dng")):
        ours = command("gnomon", "raw", "--json", path)
        floor = command("bench/bench-raw-unpack", path)
        row(path.name, best_ms(ours), best_ms(partial(python_raw, path), 2), best_ms(floor))


def time_shoot(path: Path, count: int) -> None:
    print("| Files | Unpacking, ms | Gnomon, ms | Ratio |")
    floor = command("bench/bench-raw-unpack", *[path] * count)
    ours = command("gnomon", "raw", "--json", *[path] * count)
    row(f"{count} × {path.name}", best_ms(floor, 1), best_ms(ours, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="?", choices=["stats", "raw", "shoot"], help="default: all")
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the made inputs (1 GB)")
    parser.add_argument("--raw", type=Path, help="a file for `shoot` in place of the made one")
    parser.add_argument("--count", type=int, default=200, help="the files of `shoot`")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.inputs or Path(scratch, "inputs")
        if not folder.exists():
            folder.mkdir()
            make(folder)
        if args.case in (None, "stats"):
            time_stats(folder)
        if args.case in (None, "raw"):
            time_raw(folder)
        if args.case in (None, "shoot"):
            time_shoot(args.raw or folder / "24mp-compressed.dng", args.count)


if __name__ == "__main__":
    main()
