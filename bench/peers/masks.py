"""What people write around ultralytics. It prints the seconds of its loop alone.

usage: masks.py MODEL IMAGES OUT
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
import ultralytics


def main(model_path: Path, images: Path, out: Path) -> None:
    model = ultralytics.YOLO(model_path, task="segment")
    model.predict(np.zeros((640, 640, 3), np.uint8), verbose=False)
    start = time.perf_counter()
    options = dict(classes=[0], conf=0.35, iou=0.45, retina_masks=True, verbose=False, stream=True)
    for result in model.predict(images, **options):
        mask = np.full(result.orig_shape, 255, np.uint8)
        if result.masks is not None:
            mask[result.masks.data.any(0).numpy() > 0] = 0
        cv2.imwrite(str(out / f"{Path(result.path).stem}.png"), mask)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
