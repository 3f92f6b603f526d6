"""Tilts level panoramas, and measures how well the library finds up in them again.

usage: up.py PANORAMA...

Each stands for a straight, level walk of six frames with known poses and no points. The camera is
held at a random tilt, and sways by 3°.
"""

import ctypes as c
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from harness import BUILD

FRAMES, TILTS = 6, 5
SOURCES = "guess", "verticals", "level"
POSE = np.dtype([("loss", "i8"), ("rotation", "f8", (3, 3)), ("position", "f8", 3)])


class Up(c.Structure):
    _fields_ = (("source", c.c_int), ("down", c.c_double * 3))


def turned(panorama: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    height, width = panorama.shape[:2]
    down, right = (np.mgrid[:height, :width] + 0.5) * np.pi / height
    rays = [-np.sin(down) * np.sin(right), -np.cos(down), -np.sin(down) * np.cos(right)]
    x, y, z = np.tensordot(rotation.T, rays, 1)
    angles = np.array([np.arctan2(x, z) + np.pi, np.arccos(np.clip(-y, -1, 1))], np.float32)
    columns, rows = angles * height / np.pi - 0.5
    return cv2.remap(panorama, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)


def find_up(library: c.CDLL, panorama: np.ndarray, rng: np.random.Generator) -> tuple[float, str]:
    """The error in degrees, and the source."""
    grip, world = Rotation.random(2, rng)
    sway = Rotation.from_rotvec(rng.normal(0, np.radians(3) / np.sqrt(2), (FRAMES, 3)))
    heading = rng.uniform(0, 2 * np.pi)
    poses = np.zeros(FRAMES, POSE)
    poses["rotation"] = (grip * sway * world.inv()).as_matrix()
    poses["position"] = world.apply(np.outer(range(FRAMES), [np.sin(heading), 0, np.cos(heading)]))
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{i}.jpg" for i in range(FRAMES)]
        for path, rotation in zip(paths, (grip * sway).as_matrix(), strict=True):
            cv2.imwrite(path, turned(panorama, rotation))
        names = (c.c_char_p * FRAMES)(*map(str.encode, paths))
        scene = (c.c_size_t * 6)(FRAMES, 0, 0, poses.ctypes.data)
        up = Up()
        if not library.gn_up_find(scene, (c.c_size_t * 3)(c.addressof(names)), c.byref(up), None):
            raise RuntimeError("the frames could not be read")
    cosine = world.apply([0, 1, 0]) @ list(up.down)
    return float(np.degrees(np.arccos(np.clip(cosine, -1, 1)))), SOURCES[up.source]


def main(paths: list[str]) -> None:
    library = c.CDLL(str(BUILD / "src/poses/libgnomon-poses.so"))
    library.gn_up_find.restype = c.c_bool
    rng = np.random.default_rng(0)
    everything = []
    for path in paths:
        results = [find_up(library, np.asarray(cv2.imread(path)), rng) for _ in range(TILTS)]
        print(f"{Path(path).name:28}", *(f"{error:7.2f}° {source:9}" for error, source in results))
        everything += results
    for source in SOURCES:
        if errors := [error for error, found in everything if found == source]:
            print(
                f"{source}: {len(errors)}, median {np.median(errors):.2f}°, largest"
                f" {max(errors):.2f}°, {sum(error <= 1.5 for error in errors)} within 1.5°"
            )


if __name__ == "__main__":
    main(sys.argv[1:])
