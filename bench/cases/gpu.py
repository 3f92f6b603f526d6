"""What runs on a GPU. Capture's cases also check that every choice gives the same bytes.

Given its inputs, this part needs only NumPy, so it can go along with the portable archive. PyTorch
and an ffmpeg with NVDEC are peers if they are there.
"""

import hashlib
import importlib.util
import re
import shlex
import shutil
from functools import partial

import numpy as np

import inputs
import native
from harness import (
    CORES,
    Bench,
    Call,
    Case,
    Command,
    Race,
    Size,
    UnavailableError,
    run,
    sphere,
    square,
)

digests: dict[Size, str] = {}


def require_gpu(bench: Bench) -> None:
    if not re.search(r"vulkan:\d.*(discrete|integrated)", run(bench.program, "devices").decode()):
        raise UnavailableError("without a GPU")


def check_bytes(bench: Bench, size: Size) -> None:
    digest = hashlib.sha256()
    for path in sorted([*bench.out.glob("*.csv"), *bench.out.glob("0*/**/*.*")]):
        digest.update(path.read_bytes())
    if digests.setdefault(size, digest.hexdigest()) != digest.hexdigest():
        raise RuntimeError(f"{bench.out} differs from the project of an earlier case")


def one_session(bench: Bench, size: Size) -> dict[str, Command]:
    words = ["-hwaccel", "cuda", "-hwaccel_output_format", "cuda", "-i"]
    nvdec = Command([*inputs.FFMPEG, *words, inputs.clip(bench, "hevc", size), "-f", "null", "-"])
    return {"ffmpeg, one NVDEC session": nvdec} if shutil.which("nvidia-smi") else {}


def all_cores(bench: Bench, size: Size) -> dict[str, Command]:
    """A decoder of one thread on each core, each with its share of the clip's loops."""
    period = inputs.CLIPS["hevc"][1]
    once, loops = (
        inputs.clip(bench, "hevc", Size(size.width, size.height, period)),
        size.count // period,
    )
    script = ""
    for core in range(min(CORES, loops)):
        repeats = (loops + CORES - 1 - core) // CORES - 1
        words = ["-threads", 1, "-stream_loop", repeats, "-i", once, "-f", "null", "-"]
        script += shlex.join(map(str, [*inputs.FFMPEG, *words])) + " & "
    return {"ffmpeg, a decoder on each core": Command(["sh", "-c", script + "wait"])}


def capture(device: str, decoder: str, bench: Bench, size: Size) -> Race:
    require_gpu(bench)
    options = "--video", inputs.clip(bench, "hevc", size), "--device", device, "--decoder", decoder
    ours = bench.stage("all", "--skip-masks", *options)
    ours.after = partial(check_bytes, bench, size)
    peers = {"auto": one_session, "software": all_cores}.get(decoder)
    return Race(ours, peers(bench, size) if peers else {})


def by_torch(images: np.ndarray) -> dict[str, Call]:
    if not importlib.util.find_spec("torch") or not shutil.which("nvidia-smi"):
        return {}
    import torch

    on_card = torch.from_numpy(images).cuda()

    def histograms() -> None:
        for image in on_card:
            torch.histc(image, 256)
        torch.cuda.synchronize()

    return {"`torch.histc`": Call(histograms)}


def stats(operation: str, device_clock: bool, bench: Bench, size: Size) -> Race:
    require_gpu(bench)
    images = inputs.samples(bench, "noise", "f4", size)
    ours = native.call(
        bench, "stats", operation, images, device="vulkan", device_clock=device_clock
    )
    return Race(ours, by_torch(images) if operation == "linear" and not device_clock else {})


def demosaic(bench: Bench, size: Size) -> Race:
    require_gpu(bench)
    tile = inputs.mosaic(bench, Size(1500, 1002))
    mosaic = np.tile(tile, (size.height // 1002, size.width // 1500))
    return Race(native.call(bench, "raw", "demosaic", mosaic, device="vulkan", device_clock=True))


CLIPS = sphere(5760, 120), sphere(5760, 1800)
ARRAYS = square(512, 64), square(8192)
CASES = [
    Case("auto", "`all --skip-masks`, HEVC", partial(capture, "auto", "auto"), *CLIPS),
    Case("cpu-cuda", "`--device cpu --decoder cuda`", partial(capture, "cpu", "cuda"), *CLIPS),
    Case("vulkan-cuda", "`--device vulkan --decoder cuda`",
         partial(capture, "vulkan", "cuda"), *CLIPS),
    Case("software", "`--device cpu --decoder software`",
         partial(capture, "cpu", "software"), *CLIPS),
    Case("bins", "Range and histogram, f32", partial(stats, "linear", False), *ARRAYS),
    Case("bins-card", "The same, by the card's clock", partial(stats, "linear", True), *ARRAYS),
    Case("limits", "With exact limits too", partial(stats, "limits", False), *ARRAYS),
    Case("demosaic", "The raw histogram, by the card's clock",
         demosaic, Size(6000, 4008), Size(12000, 8016)),
]  # fmt: skip
