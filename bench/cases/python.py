"""The Python binding, beside what its users would call instead."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import py360convert

import inputs
from harness import BUILD, Bench, Call, Case, Command, Race, Size, sphere, square

sys.path.insert(0, str(BUILD / "python"))
import gnomon  # noqa: E402

IMPORT = """
import sys, time, numpy
sys.path.insert(0, sys.argv[1])
start = time.perf_counter()
import gnomon
{}
print(time.perf_counter() - start)
"""


def importing(use: str, bench: Bench, size: Size) -> Race:
    words = sys.executable, "-c", IMPORT.format(use), BUILD / "python"
    return Race(Command(words, times_itself=True))


def limits(
    function: Callable[..., object], dtype: str, kind: str, bench: Bench, size: Size
) -> Race:
    image = inputs.samples(bench, kind, dtype, size)[0]
    peer = Call(partial(np.percentile, image, (1, 99)))
    return Race(Call(partial(function, image)), {"numpy.percentile": peer})


def faces(bench: Bench, size: Size) -> Race:
    panorama = inputs.pixels(bench, size, "rgb24").reshape(size.height, size.width, 3)
    peer = Call(partial(py360convert.e2c, panorama, 1024, cube_format="dict"))
    return Race(Call(partial(gnomon.faces, panorama, 1024)), {"py360convert": peer})


def opencv_sharpness(path: Path) -> list[float]:
    """The usual recipe."""
    video, scores = cv2.VideoCapture(str(path)), []
    while video.grab():
        grey = cv2.cvtColor(video.retrieve()[1], cv2.COLOR_BGR2GRAY)
        scores.append(float(cv2.Laplacian(grey, cv2.CV_64F).var()))
    return scores


def video(kind: str, bench: Bench, size: Size) -> Race:
    clip = inputs.clip(bench, kind, size)
    ours = Call(lambda: [frame.scores for frame in gnomon.Video(clip)], warm_up=lambda: None)
    return Race(ours, {"OpenCV": Call(partial(opencv_sharpness, clip), warm_up=lambda: None)})


LIMITS = [("f32", "f4", "photo"), ("f32", "f4", "noise"), ("u16", "u2", "photo")]
LIMITS += [("u16", "u2", "noise"), ("u8", "u1", "photo"), ("f64", "f8", "photo")]
CASES = [
    Case("import", "`import gnomon`, after NumPy", partial(importing, ""), None, square(1)),
    Case("first", "The same, and a first `stats`",
         partial(importing, "gnomon.stats([1])"), None, square(1)),
    *(Case(f"{f.__name__}-{name}-{kind}", f"`{f.__name__}`", partial(limits, f, dtype, kind),
           square(256), square(4096))
      for f in (gnomon.limits, gnomon.stats) for name, dtype, kind in LIMITS),
    Case("faces", "`faces`, six of 1024²", faces, sphere(2048), sphere(5760)),
    *(Case(f"video-{kind}", "Iterating a `Video`", partial(video, kind),
           sphere(1920, 120), sphere(5760, 60)) for kind in ("hevc", "h264")),
]  # fmt: skip
