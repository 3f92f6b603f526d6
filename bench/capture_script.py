"""The peer: capture's default job as a careful user would script it, in one pass.

usage: capture_script.py VIDEO|FOLDER OUT
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import py360convert


def sharpest_of_each_chunk(path: Path) -> Iterator[np.ndarray]:
    video, count, best = cv2.VideoCapture(str(path)), 0, None
    while video.grab():
        frame = video.retrieve()[1]
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        small = cv2.resize(grey, (1920, 960), interpolation=cv2.INTER_AREA)
        sharpness = cv2.meanStdDev(cv2.Laplacian(small, cv2.CV_16S))[1].item()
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
    out.mkdir()
    if source.is_dir():
        for still in source.iterdir():
            write_faces(np.asarray(cv2.imread(str(still))), out / still.stem)
        return
    for number, frame in enumerate(sharpest_of_each_chunk(source)):
        cv2.imwrite(str(out / f"{number}.jpg"), frame)
        write_faces(frame, out / str(number))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
