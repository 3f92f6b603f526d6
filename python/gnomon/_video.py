"""A video's frames, with their times and scores."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _base, _options
from ._native import capture as native

OPTIONS = {option["name"]: option for option in native.options()}
KEYWORDS = _options.Keywords(
    OPTIONS[name]
    for name in ("projection", "lens-fov", "lens-centres", "lens-rotation", "rotate")
    + ("tone-map", "lut", "decoder", "device", "workers")
)
SCORE_WIDTH = int(OPTIONS["extract-scale"]["default"])


class Scores(NamedTuple):
    """Of a frame's luma, from 0 to 255, averaged down to the video's `score_width`.

    Attributes
    ----------
    sharpness : float
        The variance of the four-neighbour Laplacian.
    exposure, contrast : float
        The mean and the standard deviation.
    motion : float
        The mean absolute change of a 64×32 thumbnail; 0 with no frame before.
    """

    sharpness: float
    exposure: float
    contrast: float
    motion: float


SCORE_RECORD = np.dtype([("number", "i8"), *((name, "f8") for name in Scores._fields)])


@dataclass(frozen=True, eq=False)
class Frame:
    """A decoded frame, which may be kept. Its `time` is the seconds since frame 0."""

    _handle: object = field(repr=False)
    number: int
    time: float
    scores: Scores

    def rgb(self) -> NDArray[np.uint8]:
        """Convert it to upright 8-bit sRGB, equirectangular if it shows a sphere."""
        return _base.image(native.frame_rgb(self._handle))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a frame becomes an array only by conversion")
        return np.asarray(self.rgb(), dtype)

    def _repr_html_(self) -> str:
        from . import _display

        scores = _display.table(self.scores._asdict().items())
        title = f"Frame {self.number}, at {self.time:.3f} s"
        return _display.card(title, _display.picture(self.rgb()), scores)


class Opening(NamedTuple):
    """The library's video, which serves one pass at a time, in the process that opened it."""

    monitor: _base.Monitor
    handle: object
    process: int


class Video:
    """A video file. Iterating gives each `Frame` in order, with its time and scores.

    ``video[number]`` is one frame, `frames` a span of them, and `scores` a table of all.

    Dual fisheye and GoPro's strips are stitched, and HDR is mapped to sRGB. Frames that damage can
    have reached are left out, with a warning.

    Attributes
    ----------
    width, height : int
        Of `Frame.rgb`.
    rate : float
        Frames a second, on average.
    estimated_frames : int
        As the file says, or 0.
    is_sphere : bool
    reading : str
        How it is read, unless as a plain panorama.

    Examples
    --------
    >>> sharpest = max(gnomon.Video("walk.mp4"), key=lambda frame: frame.scores.sharpness)
    >>> sharpest.rgb().shape
    (2880, 5760, 3)
    """

    width: int
    height: int
    rate: float
    estimated_frames: int
    is_sphere: bool
    reading: str

    @KEYWORDS.document
    def __init__(
        self,
        path: _base.Path,
        second_path: _base.Path | None = None,
        *,
        score_width: int = SCORE_WIDTH,
        **options: Any,
    ) -> None:
        """Open a video, and work out what it shows.

        Parameters
        ----------
        path, second_path : path
            The second is for a camera that writes a file for each lens.
        score_width : int
            The width at which to score; 0 for the full size.
        """
        self.score_width = _base.integer(score_width, "score_width")
        self._words = KEYWORDS.words("Video", options)
        self.path = os.fsdecode(os.path.abspath(_base.existing(path)))
        self._second = None if second_path is None else os.path.abspath(_base.existing(second_path))
        opening, about = self._open()
        self._idle = [opening]
        self.width, self.height, self.rate, self.estimated_frames = about[:4]
        self.is_sphere, self.reading, doubt = about[4:]
        _base.warn(doubt and f"{self.path}: {doubt}")

    def _open(self) -> tuple[Opening, tuple[Any, ...]]:
        monitor, path = _base.Monitor(), os.fsencode(self.path)
        handle, about = monitor.run(native.open_video, path, self._second, self._words)
        return Opening(monitor, handle, os.getpid()), about

    @contextlib.contextmanager
    def _pass(self) -> Iterator[Opening]:
        try:
            opening = self._idle.pop()
        except IndexError:
            opening = None
        if not opening or opening.process != os.getpid():
            opening = self._open()[0]
        yield opening
        self._idle = [opening]

    def _span(self, start: int, stop: int | None) -> tuple[int, int, int] | None:
        """None if it is empty."""
        first = _base.integer(start, "start", 0, 2**53)
        end = 0 if stop is None else _base.integer(stop, "stop", 0, 2**53)
        return (first, end, self.score_width) if stop is None or first < end else None

    def _warn(self, damage: str) -> None:
        _base.warn("\n".join(f"{self.path} is {line}" for line in damage.splitlines()))

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def __getitem__(self, number: int) -> Frame:
        """The frame of this number, decoded from the key frame before it."""
        number = _base.integer(number, "a frame's number", 0, 2**53 - 1)
        if frames := list(self.frames(number, number + 1)):
            return frames[0]
        raise IndexError(f"{self.path} has no frame {number}")

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """Iterate over the frames from number `start` up to `stop`."""
        span = self._span(start, stop)
        return self._frames(span) if span else iter(())

    def _frames(self, span: tuple[int, int, int]) -> Iterator[Frame]:
        with self._pass() as (monitor, handle, process):
            frames = monitor.run_briefly(native.open_frames, handle, *span)
            found = monitor.run(native.next_frame, handle, frames)  # It may have far to skip.
            while not isinstance(found, str):
                yield Frame(found[0], found[1], found[2], Scores(*found[3]))
                if os.getpid() != process:
                    raise RuntimeError("this iteration began before a fork; begin a new one")
                found = monitor.run_briefly(native.next_frame, handle, frames)
            del frames
        self._warn(found)

    def scores(self, start: int = 0, stop: int | None = None) -> NDArray[np.void]:
        """Score the frames from `start` up to `stop`, with a decoder on each core.

        Returns
        -------
        structured ndarray
            The `number` and the fields of `Scores` for each frame.
        """
        if not (span := self._span(start, stop)):
            return np.empty(0, SCORE_RECORD)
        with self._pass() as (monitor, handle, _):
            records, damage = monitor.run(native.read_scores, handle, *span)
        self._warn(damage)
        return np.frombuffer(records, SCORE_RECORD)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}

    def __repr__(self) -> str:
        size = f"{self.width}x{self.height} {'sphere' if self.is_sphere else 'flat'}"
        return f"<Video {self.path!r}: {size}, {self.estimated_frames} frames at {self.rate:.4g}/s>"

    def _repr_html_(self) -> str:
        from . import _display

        names = "width", "height", "rate", "estimated_frames", "is_sphere", "reading"
        facts = _display.table((n, getattr(self, n)) for n in names if getattr(self, n) != "")
        pictures = [_display.picture(frame.rgb()) for frame in self.frames(0, 1)]
        return _display.card(os.path.basename(self.path), *pictures, facts)
