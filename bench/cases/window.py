"""The window's own work for a frame of an image or a scene. GTK's drawing is not in it."""

from functools import partial

import numpy as np

import inputs
import native
from harness import Bench, Case, Race, Size, square


def frame(operation: str, bench: Bench, size: Size) -> Race:
    image = square(4096)
    path = inputs.made(
        bench, "f4.npy", image, lambda to: np.save(to, inputs.samples(bench, "photo", "f4", image))
    )
    canvas = np.empty((1, size.height, size.width), "u1")
    return Race(native.call(bench, "window", operation, canvas, path=path))


def turn(bench: Bench, size: Size) -> Race:
    return Race(native.call(bench, "scene", "turn", np.empty((1, size.height, size.width), "u1")))


CANVASES = Size(1920, 1080), Size(3840, 2160)
CASES = [
    Case("drag", "A frame, dragging a limit", partial(frame, "drag"), *CANVASES),
    Case("drag-log", "The same, on the log scale", partial(frame, "drag-log"), *CANVASES),
    Case("pan", "A frame, panning", partial(frame, "pan"), *CANVASES),
    Case("turn", "A frame, turning a million points", turn, Size(900, 500), Size(1920, 1080)),
]
