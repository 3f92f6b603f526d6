"""Capture's default job as a careful user would script it, in one pass.

usage: capture.py VIDEO|FOLDER OUT
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import py360convert


def sharpness_of(grey: np.ndarray) -> tuple[float, np.ndarray]:
    """Also returns the smaller picture on which it is measured."""
    small = cv2.resize(grey, (1920, 960), interpolation=cv2.INTER_AREA)
    return cv2.meanStdDev(cv2.Laplacian(small, cv2.CV_16S))[1].item(), small


def all_scores(grey: np.ndarray) -> None:
    """Exposure, contrast and the thumbnail for motion too, which the script does without."""
    small = sharpness_of(grey)[1]
    cv2.meanStdDev(small)
    cv2.resize(small, (64, 32), interpolation=cv2.INTER_AREA)


def sharpest_of_each_chunk(path: Path) -> Iterator[np.ndarray]:
    video, count, best = cv2.VideoCapture(str(path)), 0, None
    while video.grab():
        frame = video.retrieve()[1]
        sharpness = sharpness_of(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))[0]
        if best is None or sharpness > best[0]:
            best = sharpness, frame
        count += 1
        if count % 30 == 0:
            yield best[1]
            best = None
    if best:
        yield best[1]


def write_faces(frame: np.ndarray, stem: Path) -> None:
    faces = py360convert.e2c(frame, 1600, cube_format="dict")
    for name in "FRBL":
        cv2.imwrite(f"{stem}_{name}.jpg", faces[name])


def main(source: Path, out: Path) -> None:
    out.mkdir(exist_ok=True)
    if source.is_dir():
        for still in source.iterdir():
            write_faces(np.asarray(cv2.imread(str(still))), out / still.stem)
        return
    for number, frame in enumerate(sharpest_of_each_chunk(source)):
        cv2.imwrite(str(out / f"{number}.jpg"), frame)
        write_faces(frame, out / str(number))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
