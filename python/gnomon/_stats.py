"""Range, histogram and display limits, and colours."""

import functools
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _base, _chunks
from ._native import stats as native

SCALES: tuple[str, ...] = tuple(native.names()[0].split("|"))
COLORMAPS: tuple[str, ...] = tuple(native.names()[1].split("|"))

RECORD = np.dtype(
    [("min", "f8"), ("max", "f8"), ("limits", "f8", 2), ("mean", "f8"), ("std", "f8")]
    + [("count", "i8"), ("nonfinite", "i8"), ("histogram", "i8", 256)]
)
BRIEF_SAMPLES, BRIEF_RESULTS = 1 << 25, 256  # Either takes a tenth of a second at most.

Records = NDArray[np.void]
Axis = int | Sequence[int] | None

engine = functools.cache(native.open_engine)
os.register_at_fork(after_in_child=engine.cache_clear)  # Another thread may have been using it.


@dataclass(frozen=True, eq=False, repr=False)
class Stats:
    """What `stats` finds. NaN and infinities count only in `nonfinite`.

    With `axis`, the figures are arrays over the axes that are left, `limits` and `histogram` have
    one more axis at the end, and indexing gives the Stats of one part.

    Attributes
    ----------
    min, max : int or float
        Both are 0 if no sample is finite.
    limits : (low, high)
        The samples at the percentiles, as by ``numpy.percentile(method="lower")``. If those are
        equal, `min` and `max`.
    mean, std : float
        The latter divides by `count`.
    count, nonfinite : int
    histogram : ndarray
        256 counts, from `min` to `max` on the `scale`. See `edges`.
    """

    min: Any
    max: Any
    limits: Any
    mean: Any
    std: Any
    count: Any
    nonfinite: Any
    histogram: NDArray[np.int64]
    scale: str

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the axes that are left."""
        return self.histogram.shape[:-1]

    @property
    def edges(self) -> NDArray[np.float64]:
        """The 257 values between which the bins lie."""
        ends = zip(np.ravel(self.min), np.ravel(self.max), strict=True)
        edges = bytearray().join(native.edges(SCALES.index(self.scale), *pair) for pair in ends)
        return np.frombuffer(edges).reshape(*self.shape, -1)

    def __getitem__(self, index: Any) -> "Stats":
        if not self.shape:
            raise TypeError("only Stats that were made with axis= have parts")
        chosen = np.arange(math.prod(self.shape)).reshape(self.shape)[index]
        where = np.unravel_index(chosen, self.shape)
        return from_arrays({name: getattr(self, name)[where] for name in FIGURES}, self.scale)

    def __iter__(self) -> Iterator["Stats"]:
        if not self.shape:
            raise TypeError("only Stats that were made with axis= have parts")
        return (self[i] for i in range(self.shape[0]))

    def __repr__(self) -> str:
        if self.shape:
            return f"<Stats of shape {self.shape}, from {self.min.min()} to {self.max.max()}>"
        figures = ", ".join(f"{name}={getattr(self, name)!r}" for name in FIGURES[:-1])
        return f"Stats({figures})"

    def _repr_html_(self) -> str:
        from . import _display

        names = FIGURES[:-1]
        if self.shape:
            places = list(zip(range(12), np.ndindex(self.shape), strict=False))
            rows = [[list(at), *(getattr(self[at], name) for name in names)] for _, at in places]
            title = f"Stats: {len(rows)} of {math.prod(self.shape)}"
            return _display.card(title, _display.table(rows, ["index", *names]))
        marks = np.interp(self.limits, self.edges, range(257)) if self.min < self.max else []
        return _display.card(
            "Stats" if self.scale == "linear" else f"Stats on the {self.scale} scale",
            _display.table((name, getattr(self, name)) for name in names),
            _display.histogram({"gray": self.histogram}, (self.min, self.max), marks),
        )


FIGURES: tuple[str, ...] = RECORD.names or ()


def from_arrays(figures: dict[str, Any], scale: str) -> Stats:
    """Gives Python's own numbers where no axis is left."""
    if figures["min"].ndim == 0:
        figures |= {name: figures[name].tolist() for name in FIGURES[:-1]}
        figures["limits"] = tuple(figures["limits"])
    return Stats(**figures, scale=scale)


def reduced_axes(axis: Axis, ndim: int) -> list[int]:
    if axis is None:
        return list(range(ndim))
    named = axis if isinstance(axis, tuple | list) else [axis]
    axes = [_base.integer(one, "axis", -(2**31)) for one in named]
    for one in axes:
        if not -ndim <= one < ndim:
            raise np.exceptions.AxisError(one, ndim)
    if len({one % ndim for one in axes}) < len(axes):
        raise ValueError(f"axis {axis} names an axis twice")
    return sorted(one % ndim for one in axes)


class Measurer:
    """Each method gives records in the shape of the axes that are left."""

    def __init__(self, percentiles: ArrayLike, scale: int, everything: bool, workers: int) -> None:
        low, high = _base.pair(percentiles, "percentiles")
        if low < 0 or high > 100 or high - low < 0.1 - 1e-9:  # The library would part nearer ones.
            raise ValueError(f"percentiles must be from 0 to 100, 0.1 apart, not {low}, {high}")
        self.request = scale, low / 100, high / 100, everything
        self.engine = engine(_base.thread_count(workers))
        self.monitor = _base.Monitor()

    def any_array(self, data: Any, axis: Axis) -> tuple[Records, bool]:
        """Also tells whether the samples are integers."""
        if _chunks.is_chunked(data):
            blocks = _chunks.Blocks(data, reduced_axes(axis, len(data.shape)))
            return self.chunked(blocks), blocks.integers
        array = _chunks.in_memory(data)
        return self.array(array, reduced_axes(axis, array.ndim)), array.dtype.kind != "f"

    def array(self, array: NDArray[Any], reduced: list[int]) -> Records:
        kept = [axis for axis in range(array.ndim) if axis not in reduced]
        shape = [array.shape[axis] for axis in kept]
        brief = array.size <= BRIEF_SAMPLES and math.prod(shape) <= BRIEF_RESULTS
        run = self.monitor.run_briefly if brief else self.monitor.run
        found = run(
            native.measure, self.engine, array.transpose(kept + reduced), len(kept), self.request
        )
        return np.frombuffer(found, RECORD).reshape(shape)

    def chunked(self, blocks: _chunks.Blocks) -> Records:
        reduced = list(blocks.reduced)
        kept = [axis for axis in range(len(blocks.shape)) if axis not in reduced]
        records = np.empty([blocks.shape[axis] for axis in kept], RECORD)
        for index in blocks.indices(kept):
            part = records[tuple(index[axis] for axis in kept) or ...]
            if blocks.whole:
                part[...] = self.array(blocks.read(index), reduced)
            else:
                self._stream(blocks, index, kept + reduced, part)
        return records

    def _stream(
        self, blocks: _chunks.Blocks, index: _chunks.Index, order: list[int], records: Records
    ) -> None:
        """Fills each record from a stream of its own, in as many passes as that takes."""
        streams: dict[tuple[int, ...], object] = {}
        waiting = list(np.ndindex(records.shape))
        while waiting:
            for where in blocks.indices(blocks.reduced, index):
                block = blocks.read(where).transpose(order)
                for at in waiting:
                    if at not in streams:
                        streams[at] = native.open_stream(self.engine, block, self.request)
                    self.monitor.run_briefly(native.add, streams[at], block[(*at, ...)])
                del block
            results = {at: native.end_pass(streams[at]) for at in waiting}
            waiting = [at for at in waiting if results[at] is None]
            for at, result in results.items():
                if result:
                    records[at] = np.frombuffer(result, RECORD)[0]

    def file(self, file: dict[str, Any], axis: Axis) -> Records:
        """A file is planes of channels, and either can be pooled or kept apart."""
        names, shape = file["axes"], file["shape"]
        kept = [i for i in range(len(names)) if i not in reduced_axes(axis, len(names))]
        # A plane's rows and columns are the last two axes as stored, whatever they are called.
        stacked = [i for i in range(len(names)) if names[i] not in "CS"][:-2]
        planes = [i for i in kept if i in stacked]
        channels = [i for i in kept if names[i] in "CS"]
        count = math.prod(shape[i] for i in planes)
        if (
            len(planes + channels) < len(kept)
            or [shape[i] for i in channels] not in ([], [file["channels"]])
            or count not in (1, file["planes"])
        ):
            raise ValueError(
                f"the file's axes are {names}, of shape {tuple(shape)}; "
                "axis must leave all its planes as they are stored, all its channels, or both"
            )
        found = [
            self.monitor.run(native.measure_file, self.engine, file["handle"], plane, self.request)
            for plane in (range(count) if count > 1 else [-1])
        ]
        records = np.frombuffer(bytearray().join(f[bool(channels)] for f in found), RECORD)
        records = records.reshape([shape[i] for i in planes] + [-1] * len(channels))
        return np.moveaxis(records, -1, kept.index(channels[0])) if channels else records


def stats(
    data: ArrayLike | _base.Path,
    percentiles: ArrayLike = (1, 99),
    *,
    axis: Axis = None,
    scale: str = "linear",
    hdu: int | str | None = None,
    series: int | str | None = None,
    workers: int = 0,
) -> Stats:
    """Find the range, histogram, mean and exact display limits of an array or a file.

    Parameters
    ----------
    data : array_like or path
        Integers or floats with any strides and byte order. Arrays of h5py, Zarr and Dask, and
        memory maps, are read a block at a time. A file is TIFF, NumPy, MRC, FITS, PNG, JPEG, WebP
        or BMP.
    percentiles : (low, high)
        Those that are the limits: from 0 to 100, and at least 0.1 apart.
    axis : int or tuple of int, optional
        The axes to reduce, as in NumPy: ``(1, 2)`` gives a result for each image of a stack.
    scale : {'linear', 'log', 'asinh', 'sqrt'}
        How values map to bins.
    hdu, series : int or str, optional
        Only this HDU of a FITS file, or this series of any file.
    workers : int
        Threads; 0 for every core.

    Examples
    --------
    >>> gnomon.stats(np.arange(101)).limits
    (1, 99)
    """
    scale_number = _base.choice(scale, "scale", SCALES)
    measurer = Measurer(percentiles, scale_number, True, workers)

    if isinstance(data, _base.PATH_TYPES):
        file = native.open_file(_base.existing(data), part(hdu, "hdu"), part(series, "series"))
        _base.warn("\n".join(f"{os.fsdecode(data)}: {note}" for note in file["notes"]))
        records, whole = measurer.file(file, axis), file["whole"]
    elif hdu is not None or series is not None:
        raise TypeError("hdu and series are for files, not arrays")
    else:
        records, whole = measurer.any_array(data, axis)

    figures = {name: records[name] for name in FIGURES}
    if whole:
        figures |= {name: figures[name].astype(np.int64) for name in ("min", "max", "limits")}
    return from_arrays(figures, SCALES[scale_number])


def limits(
    array: ArrayLike, percentiles: ArrayLike = (1, 99), *, axis: Axis = None, workers: int = 0
) -> Any:
    """Find only the `limits` of `stats`, which for floats takes under half the time.

    Examples
    --------
    >>> low, high = gnomon.limits(image, (0.5, 99.5))
    """
    records, whole = Measurer(percentiles, 0, False, workers).any_array(array, axis)
    ends = records["limits"].astype(np.int64 if whole else np.float64)
    return ends if records.ndim else tuple(ends.tolist())


def part(value: int | str | None, name: str) -> str | None:
    return value if value is None or isinstance(value, str) else str(_base.integer(value, name))


def colorize(
    array: ArrayLike,
    limits: ArrayLike | None = None,
    colormap: str = "gray",
    *,
    scale: str = "linear",
    workers: int = 0,
) -> NDArray[np.uint8]:
    """Map an array to 8-bit RGB, which adds an axis of 3.

    Parameters
    ----------
    array : array_like
        NaN, infinities and masked elements get a colour that the colormap does not have.
    limits : (low, high), optional
        The values that get the end colours. By default the 1st and the 99th percentile.
    colormap : str
        One of `COLORMAPS`, which ``_r`` reverses.
    scale : {'linear', 'log', 'asinh', 'sqrt'}
    workers : int
        Threads; 0 for every core.
    """
    samples = _chunks.in_memory(array)
    names = [*COLORMAPS, *(f"{name}_r" for name in COLORMAPS)]
    if isinstance(colormap, str) and colormap.lower() not in map(str.lower, names):
        names = list(COLORMAPS)  # For the message.
    reverse, number = divmod(_base.choice(colormap, "colormap", names), len(COLORMAPS))
    scale_number = _base.choice(scale, "scale", SCALES)
    if limits is None:
        limits = Measurer((1, 99), 0, False, workers).any_array(samples, None)[0]["limits"]
    ends = _base.pair(limits, "limits")
    rgb = np.empty((*samples.shape, 3), np.uint8)
    monitor = _base.Monitor()
    run = monitor.run_briefly if samples.size <= BRIEF_SAMPLES else monitor.run
    device = engine(_base.thread_count(workers))
    run(native.colorize, device, samples, ends, scale_number, number, reverse, rgb)
    return rgb
