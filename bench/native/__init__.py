"""Library calls to time. Each C file here is a module with the functions of module.h."""

import ctypes
from pathlib import Path

import numpy as np

from harness import BUILD, Bench, Call

SAMPLE_TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"]  # As gn_sample_type.


class Job(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_char_p) for name in ("operation", "device", "path")),
        ("data", ctypes.c_void_p),
        *((name, ctypes.c_int) for name in ("type", "count", "height", "width", "channels")),
    ]


def call(
    bench: Bench,
    module: str,
    operation: str,
    images: np.ndarray,
    *,
    device: str = "cpu",
    path: Path = Path(),
    device_clock: bool = False,
) -> Call:
    """The axes of `images` are image, row, column and, if there are several, channel."""
    library = ctypes.CDLL(str(BUILD / f"bench/libbench-{module}.so"))
    library.bench_run.restype = ctypes.c_double
    sample_type, shape = SAMPLE_TYPES.index(images.dtype.str[1:]), (*images.shape, 1)[:4]
    job = Job(
        operation.encode(), device.encode(), bytes(path), images.ctypes.data, sample_type, *shape
    )
    library.bench_prepare(ctypes.byref(job))
    bench.keep(job, images)
    bench.cleanup.callback(library.bench_finish)
    return Call(library.bench_run, times_itself=device_clock)
