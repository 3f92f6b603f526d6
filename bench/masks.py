"""Times the masks stage beside bare inference, and beside ultralytics on the same faces.

usage: masks.py [--model ONNX] [--ultralytics PYTHON] [--case CASE] [--video FILE] ...

Other options go to `gnomon all`. Without footage, the first clip of capture.py is used.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from capture import BUILD, WORK, Bench, Command, Cost, measure

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
CORES = len(os.sched_getaffinity(0))
DATA = Path(os.environ.get("XDG_DATA_HOME", Path.home() / ".local/share")) / "gnomon"
CLEAN, PROJECT = WORK / "masks-clean", WORK / "masks"

# What people write around ultralytics. It prints the seconds that its loop took.
PEER = """
import sys, time, pathlib, cv2, numpy as np, ultralytics
model = ultralytics.YOLO(sys.argv[1], task="segment")
model.predict(np.zeros((640, 640, 3), np.uint8), verbose=False)
start = time.perf_counter()
options = dict(classes=[0], conf=0.35, iou=0.45, retina_masks=True, verbose=False, stream=True)
for result in model.predict(sys.argv[2], **options):
    mask = np.full(result.orig_shape, 255, np.uint8)
    if result.masks is not None:
        mask[result.masks.data.any(0).numpy() > 0] = 0
    cv2.imwrite(str(pathlib.Path(sys.argv[3], pathlib.Path(result.path).stem + ".png")), mask)
pathlib.Path(sys.argv[3], "seconds").write_text(str(time.perf_counter() - start))
"""


def bare(model: Path, views: int, tuned: bool) -> float:
    """Inference alone on a warm session: as the runtime comes, or one thread a view like Gnomon."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1 if tuned else CORES
    for name, value in (("batch", 1), ("height", 640), ("width", 640)) if tuned else ():
        options.add_free_dimension_override_by_name(name, value)
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    feed = {"images": np.random.default_rng(0).random((1, 3, 640, 640), np.float32)}
    with ThreadPoolExecutor(CORES if tuned else 1) as pool:
        for count in (2 * CORES, min(views, 24 * CORES)):
            start = time.perf_counter()
            list(pool.map(lambda _: len(session.run(None, feed)), range(count)))
    return (time.perf_counter() - start) * views / count


def gnomon(command: str, folder: Path, *options: str | Path) -> Command:
    return [BUILD / "gnomon", command, "--quiet", "--project-dir", folder, *options]


def stage(model: Path, projection: str) -> Cost:
    shutil.rmtree(PROJECT, ignore_errors=True)
    shutil.copytree(CLEAN, PROJECT, copy_function=os.link)
    return measure(gnomon("masks", PROJECT, "--mask-model", model, "--mask-projection", projection))


def compare_with_bare(model: Path, projection: str, views: int) -> None:
    cost = stage(model, projection)
    tuned, plain = bare(model, views, True), bare(model, views, False)
    print(f"{projection}, {views} views: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB")
    print(f"  bare, a thread a view: {tuned:.2f} s; ratio {cost.seconds / tuned:.2f}")
    print(f"  bare, default session: {plain:.2f} s; ratio {cost.seconds / plain:.2f}")


def compare_with_ultralytics(model: Path, python: str) -> None:
    ours = stage(model, "cubemap")
    theirs = measure([python, "-c", PEER, model, CLEAN / "03_cubemap/images", PROJECT])
    loop = float((PROJECT / "seconds").read_text())
    print(f"gnomon:      {ours.seconds:.2f} s, {ours.megabytes:.0f} MB")
    print(f"ultralytics: {theirs.seconds:.2f} s, {theirs.megabytes:.0f} MB; its loop {loop:.2f} s")


def time_all(model: Path, footage: list[str]) -> None:
    for options in (["--skip-masks"], ["--mask-model", str(model)]):
        shutil.rmtree(PROJECT, ignore_errors=True)
        cost = measure(gnomon("all", PROJECT, *footage, *options))
        print(f"all {options[0]}: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--model", type=Path, default=DATA / "yolo11n-seg.onnx")
    parser.add_argument("--ultralytics", metavar="PYTHON", help="one that has it installed")
    parser.add_argument("--case", choices=["sphere", "cubemap", "peer", "all"])
    args, footage = parser.parse_known_args()
    if not args.model.exists():
        sys.exit(f"{args.model} is missing; run `gnomon model`, or pass --model")
    WORK.mkdir(parents=True, exist_ok=True)
    footage = footage or ["--video", str(Bench(None, 1).clip("hevc"))]
    shutil.rmtree(CLEAN, ignore_errors=True)
    subprocess.run(gnomon("all", CLEAN, "--skip-masks", *footage), check=True)
    frames = len(list(CLEAN.glob("01_frames/*")))
    for projection, views in (("sphere", 8), ("cubemap", 4)):
        if args.case in (None, projection):
            compare_with_bare(args.model, projection, views * frames)
    if args.case in (None, "peer") and args.ultralytics:
        compare_with_ultralytics(args.model, args.ultralytics)
    if args.case in (None, "all"):
        time_all(args.model, footage)


if __name__ == "__main__":
    main()
