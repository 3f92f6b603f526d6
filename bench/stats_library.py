"""Times the statistics library beside its peers, on the same arrays.

On the CPU the peers are opencv-python-headless, numpy, fast-histogram, boost-histogram and ihist,
as far as they are installed. With a Vulkan device the peer is PyTorch, on CUDA.
"""

import argparse
import ctypes
import importlib
import importlib.util
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"]
Peers = dict[str, Callable[[], object]]


class Job(ctypes.Structure):
    _fields_ = [
        ("operation", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        *((name, ctypes.c_int) for name in ("type", "images", "rows", "columns")),
    ]


class Timings(ctypes.Structure):
    _fields_ = [(name, ctypes.c_double) for name in ("wall", "device", "replay")]


def make_images(kind: str, dtype: str, count: int, side: int, photo: Path) -> np.ndarray:
    """A photograph has 8 bits in u1, and else 12 with sensor noise. Noise fills its type."""
    rng = np.random.default_rng(1)
    shape = (count, side, side)
    if kind == "noise":
        if dtype[0] == "f":
            return rng.standard_normal(shape, dtype=np.float32).astype(dtype, copy=False)
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, dtype=dtype, endpoint=True)
    if kind == "flat":
        images = np.full(shape, 100, dtype)
        images.reshape(-1)[rng.integers(0, images.size, images.size // 100)] += 1
        return images
    gray = np.asarray(Image.open(photo).convert("L"))
    tiled = np.resize(gray, (count * side, gray.shape[1]))
    tiled = np.tile(tiled, (1, -(-side // gray.shape[1])))[:, :side].reshape(shape)
    if dtype == "u1":
        return np.ascontiguousarray(tiled)
    return ((tiled + rng.random(shape, dtype=np.float32)) * 16).astype(dtype, copy=False)


def module(name: str) -> Any:  # noqa: ANN401
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def cpu_peers(operation: str, images: np.ndarray) -> Peers:
    """Each peer gets the fastest range that there is, OpenCV's, and counts integers by value."""
    cv2, fast, boost, ihist = map(module, ("cv2", "fast_histogram", "boost_histogram", "ihist"))
    cores = len(os.sched_getaffinity(0))

    def ends(a: np.ndarray) -> tuple[float, float]:
        low, high = cv2.minMaxLoc(a)[:2] if cv2 else (float(a.min()), float(a.max()))
        return low, high + 1e-3

    def by_boost(a: np.ndarray) -> object:
        return boost.Histogram(boost.axis.Regular(256, *ends(a))).fill(a.ravel(), threads=cores)

    candidates: list[tuple[str, object, Callable[[np.ndarray], object]]] = []
    if operation == "limits":
        candidates = [("numpy", np, lambda a: np.percentile(a, [1, 99], method="lower"))]
    elif operation == "linear" and images.dtype in (np.uint8, np.uint16):
        values = 1 << 8 * images.itemsize
        candidates = [
            ("ihist", ihist, lambda a: ihist.histogram(a)),
            ("opencv", cv2, lambda a: cv2.calcHist([a], [0], None, [values], [0, values])),
        ]
    elif operation == "linear" and images.dtype == np.float32:
        candidates = [
            ("opencv", cv2, lambda a: cv2.calcHist([a], [0], None, [256], ends(a))),
            ("numpy", np, lambda a: np.histogram(a, 256, ends(a))),
            ("fast", fast, lambda a: fast.histogram1d(a, 256, ends(a))),
            ("boost", boost, by_boost),
        ]
    return {name: on_each(call, images) for name, present, call in candidates if present}


def on_each(call: Callable[[Any], object], images: Any) -> Callable[[], object]:  # noqa: ANN401
    return lambda: [call(image) for image in images]


def gpu_peers(operation: str, images: np.ndarray) -> Peers:
    torch = module("torch")
    if not torch or operation != "linear" or images.dtype != np.float32:
        return {}
    histograms = on_each(lambda image: torch.histc(image, 256), torch.from_numpy(images).cuda())
    return {"torch": lambda: (histograms(), torch.cuda.synchronize())}


def median_seconds(call: Callable[[], object], budget: float) -> float:
    """A call that takes the whole budget is timed once more. Otherwise the first only warms up."""
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < budget and len(times) < 200):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="any large photograph")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--types", nargs="+", choices=TYPES, default=["f4", "u2", "u1"])
    parser.add_argument("--sizes", nargs="+", default=["256", "1024", "4096", "8192", "64x512"])
    parser.add_argument("--kinds", nargs="+", default=["photo", "noise", "flat"])
    parser.add_argument("--operations", nargs="+", default=["linear", "limits"])
    parser.add_argument("--budget", type=float, default=0.1, help="seconds for each figure")
    parser.add_argument("--no-peers", action="store_true")
    return parser.parse_args()


def time_images(timer: ctypes.CDLL, args: argparse.Namespace, images: np.ndarray, op: str) -> str:
    count, rows, columns = images.shape
    columns -= columns % 3 if op == "display" else 0
    type_index = TYPES.index(images.dtype.str[1:])
    job = Job(op.encode(), images.ctypes.data, type_index, count, rows, columns)
    ours = timer.timer_run(ctypes.byref(job), ctypes.c_double(args.budget))
    line = f"{ours.wall * 1e3:8.3f}"
    if args.device != "cpu":
        line += f" (replayed {ours.replay * 1e3:.3f}, on the card {ours.device * 1e3:.3f})"
    peers = {} if args.no_peers else (cpu_peers if args.device == "cpu" else gpu_peers)(op, images)
    times = {name: median_seconds(call, args.budget) for name, call in peers.items()}
    if times:
        line += f" {min(times.values()) / ours.wall:5.1f}x"
    return line + "".join(f"  {name} {seconds * 1e3:.3f}" for name, seconds in times.items())


def main() -> None:
    args = parse_arguments()
    timer = ctypes.CDLL(str(args.build.resolve() / "bench" / "libstats-timer.so"))
    timer.timer_open.restype = ctypes.c_char_p
    timer.timer_run.restype = Timings
    print(f"{timer.timer_open(args.device.encode()).decode()}; medians in ms")
    for dtype in args.types:
        for size in args.sizes:
            count, side = map(int, size.split("x")) if "x" in size else (1, int(size))
            for kind in args.kinds:
                images = make_images(kind, dtype, count, side, args.photo)
                for operation in args.operations:
                    result = time_images(timer, args, images, operation)
                    print(f"{dtype} {size:>6} {kind:5} {operation:7} {result}", flush=True)


if __name__ == "__main__":
    main()
