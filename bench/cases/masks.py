"""The masks stage, beside bare inference and beside ultralytics."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import inputs
from harness import CORES, ROOT, Bench, Call, Case, Command, Race, Size, UnavailableError, sphere

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
VIEWS = {"sphere": 8, "cubemap": 4}


def model_of(bench: Bench) -> Path:
    if not bench.model.exists():
        raise UnavailableError("without a model (gnomon model)")
    return bench.model


def unmasked(bench: Bench, size: Size) -> Path:
    stills = inputs.stills(bench, size)
    return inputs.project(bench, "unmasked", size, "all", "--skip-masks", "--images", stills)


def stage(bench: Bench, size: Size, projection: str) -> Command:
    options = "--mask-model", model_of(bench), "--mask-projection", projection
    return bench.stage("masks", *options, start_from=unmasked(bench, size))


def bare_inference(bench: Bench, views: int) -> Call:
    """A warm session with a thread for each view, which is faster than the runtime's default."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for name, value in ("batch", 1), ("height", 640), ("width", 640):
        options.add_free_dimension_override_by_name(name, value)
    session = onnxruntime.InferenceSession(model_of(bench), options, ["CPUExecutionProvider"])
    feed = {"images": inputs.random(bench, "view").random((1, 3, 640, 640), np.float32)}
    pool = bench.cleanup.enter_context(ThreadPoolExecutor(CORES))

    def infer(count: int) -> None:
        list(pool.map(lambda _: len(session.run(None, feed)), range(count)))

    return Call(partial(infer, views), warm_up=partial(infer, 2 * CORES))


def beside_inference(projection: str, bench: Bench, size: Size) -> Race:
    bare = bare_inference(bench, VIEWS[projection] * size.count)
    return Race(stage(bench, size, projection), {"ONNX Runtime, only inferring": bare})


def beside_ultralytics(bench: Bench, size: Size) -> Race:
    if not bench.ultralytics:
        raise UnavailableError("without --ultralytics")
    faces = unmasked(bench, size) / "03_cubemap/images"
    words = [bench.ultralytics, ROOT / "bench/peers/masks.py", model_of(bench), faces, bench.out]
    loop = Command(words, bench.clear_out, times_itself=True)
    return Race(stage(bench, size, "cubemap"), {"ultralytics, its loop": loop})


def nadir(bench: Bench, size: Size) -> Race:
    options = "--mask-model=", "--mask-nadir=60"
    return Race(bench.stage("masks", *options, start_from=unmasked(bench, size)))


def whole_job(bench: Bench, size: Size) -> Race:
    model = model_of(bench)
    return Race(
        bench.stage("all", "--mask-model", model, "--video", inputs.clip(bench, "hevc", size))
    )


FRAMES = sphere(1920, 2), sphere(5760, 8)
CASES = [
    Case("sphere", "`masks`, 8 views a frame", partial(beside_inference, "sphere"), *FRAMES),
    Case("cubemap", "`masks` on the 4 faces",
         partial(beside_inference, "cubemap"), *FRAMES, grows=True),
    Case("ultralytics", "The same", beside_ultralytics, *FRAMES),
    Case("nadir", "`masks --mask-nadir`, no model", nadir, *FRAMES, grows=True),
    Case("all", "`all` with masks, HEVC", whole_job, None, sphere(5760, 120)),
]  # fmt: skip
