"""What the parts share: running the library's calls, and checking arguments."""

import contextlib
import numbers
import operator
import os
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from types import FrameType, SimpleNamespace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._native import base

__version__: str = base.version()

T = TypeVar("T")
Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Progress: TypeAlias = Callable[[str, int, int], object]

PATH_TYPES = (str, bytes, os.PathLike)
REPORT_SECONDS = 0.1


def warn(text: str | None) -> None:
    """Warns of each line, in the name of the caller outside this package."""
    for line in text.splitlines() if text else []:
        frame: FrameType | None = sys._getframe()
        level = 1
        while frame and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(line, stacklevel=level)


class Monitor:
    """Runs calls of the library, whose first argument it supplies."""

    def __init__(self, progress: Progress | None = None, *, notes: bool = False) -> None:
        """With `notes`, it warns of those too."""
        self._handle = base.monitor(notes)
        self._progress = progress
        self._told = ("", 0, 0)

    def run_briefly(self, call: Callable[..., T], *args: object) -> T:
        """For a call that ends too soon for Ctrl-C to wait long."""
        result = call(self._handle, *args)
        self._report()
        return result

    def run(self, call: Callable[..., T], *args: object) -> T:
        """Makes the call on another thread, so that this one is free to handle signals."""
        results: list[T] = []
        errors: list[BaseException] = []
        done = threading.Event()

        def work() -> None:
            try:
                results.append(call(self._handle, *args))
            except BaseException as error:
                errors.append(error)
            done.set()

        thread = threading.Thread(target=work, name="gnomon")
        try:
            thread.start()
            while not done.wait(REPORT_SECONDS):
                self._report()
        except BaseException:
            base.set_cancelled(self._handle, True)
            with contextlib.suppress(RuntimeError):  # It has not started.
                thread.join()
                base.set_cancelled(self._handle, False)
            raise
        self._report()
        if errors:
            raise errors.pop()
        return results.pop()

    def _report(self) -> None:
        messages, step = base.read_monitor(self._handle)
        for message in messages:
            warn(message)
        if self._progress and step != self._told:
            self._told = step
            self._progress(*step)


def image(parts: tuple[Any, ...]) -> NDArray[Any]:
    """The library's image as an array, which owns it."""
    owner, address, shape, kind, size = parts
    layout = {"version": 3, "data": (address, False), "shape": shape, "typestr": f"={kind}{size}"}
    return np.asarray(SimpleNamespace(__array_interface__=layout, owner=owner))


def numeric(value: object, name: str) -> NDArray[Any]:
    """An array of real numbers, without a copy if it is one."""
    array = np.asarray(value)
    if array.dtype.kind not in "buif" or array.dtype.char == "g":
        what = array.dtype if isinstance(value, np.ndarray) else type(value).__name__
        raise TypeError(f"{name} must hold integers, or floats of at most 64 bits, not {what}")
    return array


def integer(value: Any, name: str, low: int = 0, high: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    if not low <= operator.index(value) <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {value}")
    return operator.index(value)


def real(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    plain: Any = value.item() if isinstance(value, np.generic) else value
    if not abs(plain) <= sys.float_info.max:
        raise ValueError(f"{name} must be finite, not {value}")
    return float(value)


def pair(value: object, name: str) -> tuple[float, float]:
    array = numeric(value, name)
    if array.shape != (2,) or not array[0] <= array[1]:
        raise ValueError(f"{name} must be two numbers, the lower first, not {value!r}")
    return float(array[0]), float(array[1])


def choice(value: object, name: str, choices: Sequence[str]) -> int:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {type(value).__name__}")
    lowered = [word.lower() for word in choices]
    if value.lower() not in lowered:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return lowered.index(value.lower())


def thread_count(workers: object) -> int:
    return integer(workers, "workers", 0, 1024)


def existing(path: Path) -> bytes:
    """Raises FileNotFoundError and its like, as open() would."""
    os.stat(os.fspath(path))
    return os.fsencode(path)
