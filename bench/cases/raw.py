"""`gnomon raw` on made DNGs."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import rawpy

import inputs
from harness import BUILD, ROOT, Bench, Call, Case, Command, Race, Size

sys.path.append(str(ROOT / "tests"))

from raw.dng import XTRANS, write_dng, write_lossless

WRITERS = {
    "bayer": write_dng,
    "x-trans": partial(write_dng, pattern=XTRANS),
    "jpeg": write_lossless,
    "tiled": partial(write_lossless, tile=(256, 256)),
}


def shoot(bench: Bench, kind: str, size: Size) -> list[Path]:
    one = Size(size.width, size.height)

    def write(path: Path) -> None:
        WRITERS[kind](path, inputs.mosaic(bench, one)[0])

    return [inputs.made(bench, f"{kind}.dng", one, write)] * size.count


def by_rawpy(paths: list[Path]) -> None:
    for path in paths:
        with rawpy.imread(str(path)) as raw:
            rgb = raw.postprocess(
                demosaic_algorithm=rawpy.DemosaicAlgorithm.LINEAR,
                output_color=rawpy.ColorSpace.raw,
                user_wb=[1] * 4,
                gamma=(1, 1),
                no_auto_bright=True,
                output_bps=16,
            )
        for channel in range(3):
            np.bincount(rgb[..., channel].ravel(), minlength=65536)


def command(kind: str, bench: Bench, size: Size) -> Race:
    paths = shoot(bench, kind, size)
    peer = Call(partial(by_rawpy, paths), warm_up=partial(by_rawpy, shoot(bench, kind, SMALL)))
    return Race(Command([bench.program, "raw", "--json", *paths]), {"rawpy": peer})


def batch(bench: Bench, size: Size) -> Race:
    unpack = Command([BUILD / "bench/bench-raw-unpack", *shoot(bench, "jpeg", size)])
    return Race(command("jpeg", bench, size).ours, {"LibRaw, only unpacking": unpack})


SMALL, LARGE = Size(1500, 1002), Size(6000, 4002)
CASES = [
    Case("bayer", "`raw`, uncompressed DNG", partial(command, "bayer"), SMALL, LARGE, grows=True),
    Case("x-trans", "The same, X-Trans", partial(command, "x-trans"), SMALL, LARGE),
    Case("jpeg", "`raw`, lossless JPEG DNG", partial(command, "jpeg"), SMALL, LARGE),
    Case("tiled", "The same, in tiles", partial(command, "tiled"), SMALL, LARGE),
    Case("batch", "The same, a batch", batch, Size(1500, 1002, 8), Size(6000, 4002, 2), grows=True),
]
