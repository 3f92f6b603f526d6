"""Finds the smallest person that is masked, by pasting one into a panorama at several distances.

usage: masks_distance.py MODEL PANORAMA PHOTO MASK [--sizes PX ...] [--body SHARE]
                         [--lift DEGREES]

MASK is white on the person in PHOTO, who is taken to be 1.7 m tall.
"""

import argparse
import itertools
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np

from harness import BUILD

WIDTH, HEIGHT = 5760, 2880
DISTANCES = (3, 5, 8, 12, 16, 24, 32)
YAWS = range(-170, 180, 30)
PROJECT = BUILD / "bench-work/masks-distance"


def paste(
    panorama: np.ndarray, person: np.ndarray, degrees: float, lift: float
) -> list[np.ndarray]:
    """Stands the BGRA picture on the horizon at each yaw. Returns the pixels of each copy."""
    scale = degrees / 180 * HEIGHT / len(person)
    small = cv2.resize(person, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    alpha, copies = small[..., 3:] / 255, []
    for yaw in YAWS:
        top = round((90 - lift) / 180 * HEIGHT)
        left = (yaw + 180) * WIDTH // 360 - small.shape[1] // 2
        rows, columns = np.indices(small.shape[:2]) + np.reshape([top, left], (2, 1, 1))
        place = rows, columns % WIDTH
        panorama[place] = panorama[place] * (1 - alpha) + small[..., :3] * alpha
        copies.append(np.ravel_multi_index(place, (HEIGHT, WIDTH))[alpha[..., 0] > 0.5])
    return copies


def gnomon(*words: str | Path) -> None:
    command = [BUILD / "gnomon", *words, "--project-dir", PROJECT / "p"]
    subprocess.run(command, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "panorama", "photo", "mask"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--sizes", nargs="+", default=["480", "640", "960", "1280"])
    parser.add_argument("--body", type=float, default=1, help="the share of them that is shown")
    parser.add_argument("--lift", type=float, default=0, help="of their heads over the horizon")
    args = parser.parse_args()
    mask = cv2.imread(args.mask, cv2.IMREAD_GRAYSCALE)
    x, y, w, h = cv2.boundingRect(np.asarray(mask))
    person = np.dstack([np.asarray(cv2.imread(args.photo)), np.asarray(mask)])[y : y + h, x : x + w]
    background = cv2.resize(np.asarray(cv2.imread(args.panorama)), (WIDTH, HEIGHT))
    shutil.rmtree(PROJECT, ignore_errors=True)
    PROJECT.mkdir(parents=True)
    copies = []
    for number, metres in enumerate(DISTANCES):
        frame, degrees = background.copy(), np.degrees(2 * np.arctan(0.85 * args.body / metres))
        copies.append(paste(frame, person, degrees, args.lift))
        cv2.imwrite(PROJECT / f"{number}.jpg", frame)
    # The frames are too far apart in time to help each other.
    film = "-v error -framerate 0.1 -i %d.jpg -c copy v.mov"
    subprocess.run(["ffmpeg", *film.split()], check=True, cwd=PROJECT)
    gnomon("extract", "--video", PROJECT / "v.mov", "--extract-chunk-size", "1")
    print(f"Of {len(YAWS)}, those at least 80% masked at", *DISTANCES, "m")
    for size, views in itertools.product(args.sizes, ("full", "standard")):
        gnomon("masks", "--mask-model", args.model, "--mask-imgsz", size, "--mask-views", views)
        counts = []
        for mask_path, people in zip(sorted(PROJECT.glob("p/02_masks/*")), copies, strict=True):
            found = np.ravel(cv2.imread(mask_path, 0) == 0)
            counts.append(sum(found[pixels].mean() >= 0.8 for pixels in people))
        print(f"{size}, {views}:", *counts, flush=True)


if __name__ == "__main__":
    main()
