"""Finds the smallest person that is masked, by pasting one into a panorama at several distances.

usage: masks_distance.py MODEL PANORAMA PHOTO MASK [--sizes PX ...] [--body SHARE]

MASK is white on the person in PHOTO, who is taken to be 1.7 m tall.
"""

import argparse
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


def paste(panorama: np.ndarray, person: np.ndarray, degrees: float) -> list[np.ndarray]:
    """Stands the BGRA picture on the horizon at each yaw. Returns the pixels of each copy."""
    scale = degrees / 180 * HEIGHT / len(person)
    small = cv2.resize(person, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    alpha, copies = small[..., 3:] / 255, []
    for yaw in YAWS:
        top, left = HEIGHT // 2, (yaw + 180) * WIDTH // 360 - small.shape[1] // 2
        rows, columns = np.indices(small.shape[:2]) + np.reshape([top, left], (2, 1, 1))
        place = rows, columns % WIDTH
        panorama[place] = panorama[place] * (1 - alpha) + small[..., :3] * alpha
        copies.append(np.ravel_multi_index(place, (HEIGHT, WIDTH))[alpha[..., 0] > 0.5])
    return copies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "panorama", "photo", "mask"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--sizes", nargs="+", default=["480", "640", "960", "1280"])
    parser.add_argument("--body", type=float, default=1, help="the share of them that is shown")
    args = parser.parse_args()
    mask = cv2.imread(args.mask, cv2.IMREAD_GRAYSCALE)
    x, y, w, h = cv2.boundingRect(np.asarray(mask))
    person = np.dstack([np.asarray(cv2.imread(args.photo)), np.asarray(mask)])[y : y + h, x : x + w]
    background = cv2.resize(np.asarray(cv2.imread(args.panorama)), (WIDTH, HEIGHT))
    shutil.rmtree(PROJECT, ignore_errors=True)
    (PROJECT / "01_frames").mkdir(parents=True)
    copies = {}
    for metres in DISTANCES:
        frame = background.copy()
        copies[metres] = paste(frame, person, np.degrees(2 * np.arctan(0.85 * args.body / metres)))
        cv2.imwrite(PROJECT / f"01_frames/{metres}m.jpg", frame)
    print(f"Of {len(YAWS)}, those at least 80% masked at", *DISTANCES, "m")
    for size in args.sizes:
        options = "--project-dir", PROJECT, "--mask-model", args.model, "--mask-imgsz", size
        subprocess.run([BUILD / "gnomon", "masks", *options], check=True, capture_output=True)
        counts = []
        for metres in DISTANCES:
            found = np.ravel(cv2.imread(PROJECT / f"02_masks/{metres}m.png", 0) == 0)
            counts.append(sum(found[pixels].mean() >= 0.8 for pixels in copies[metres]))
        print(f"{size}:", *counts, flush=True)


if __name__ == "__main__":
    main()
