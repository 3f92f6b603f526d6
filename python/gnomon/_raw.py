"""The exposure of camera raw files."""

import os
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _base, _options
from ._native import raw as native

KEYWORDS = _options.Keywords(native.options())


@dataclass(frozen=True)
class RawChannel:
    """One colour of photosites. Levels are the sensor's codes, and shares run from 0 to 1."""

    name: str
    black: float
    white: float
    clipped_share: float
    black_share: float
    headroom: float


@dataclass(frozen=True, eq=False)
class RawReport:
    """What `raw` finds, before white balance, colour matrix and tone curve.

    Attributes
    ----------
    verdict : {'ok', 'overexposed', 'underexposed'}
    headroom : float
        Stops left above the highlights, in the channel that has the fewest.
    clipped_share : float
        Of the photosites of the channel that clips the most, from 0 to 1.
    midtone : float
        Stops from the median of the brightest channel up to white.
    iso, shutter, aperture, captured
        None if unknown. The shutter is in seconds, and the time is by the camera's clock.
    white_source : {'declared', 'plateau', 'user', 'guess'}
    histogram : ndarray of shape (4, 256)
        Red, green, blue and the brightest of them, between the stops of `edges`.
    """

    path: str
    verdict: Literal["ok", "overexposed", "underexposed"]
    headroom: float
    clipped_share: float
    camera: str
    midtone: float = field(repr=False)
    sharpness: float = field(repr=False)
    channels: tuple[RawChannel, ...] = field(repr=False)
    sensor: str = field(repr=False)
    width: int = field(repr=False)
    height: int = field(repr=False)
    iso: float | None = field(repr=False)
    shutter: float | None = field(repr=False)
    aperture: float | None = field(repr=False)
    captured: datetime | None = field(repr=False)
    white_source: str = field(repr=False)
    histogram: NDArray[np.uint32] = field(repr=False)
    _opening: tuple[bytes, list[bytes]] = field(repr=False)

    @property
    def edges(self) -> NDArray[np.float64]:
        """The 257 stops, up to 0 at white, between which the bins lie."""
        return np.linspace(-native.stops(), 0, self.histogram.shape[1] + 1)

    def preview(self, size: int = 1600, *, mark_clipping: bool = False) -> NDArray[np.uint8]:
        """Read the file again, for an upright sRGB picture of at most `size` pixels a side."""
        size = _base.integer(size, "size", 1)
        return _base.image(unpacking(native.preview, *self._opening, size, mark_clipping))

    def _repr_html_(self) -> str:
        from . import _display

        rows = [
            (c.name, f"{c.headroom:.2f} stops", f"{c.clipped_share:.2%}", c.black, c.white)
            for c in self.channels
        ]
        series = dict(zip(("#ff5a52", "#4cd964", "#4d8dff"), self.histogram, strict=False))
        return _display.card(
            f"{os.path.basename(self.path)}, {self.camera}: {self.verdict}",
            _display.table(rows, ("channel", "headroom", "clipped", "black", "white")),
            _display.histogram(series, (f"{self.edges[0]:g} stops", "white")),
        )


def unpacking(call: Any, *args: object) -> Any:
    """On a thread of its own: OpenMP would miss those that LibRaw left this one, after a fork."""
    return _base.Monitor().run(lambda _: call(*args))


@KEYWORDS.document
def raw(path: _base.Path, **options: Any) -> RawReport:
    """Measure the true clipping and headroom of a camera raw file.

    Examples
    --------
    >>> gnomon.raw("IMG_0412.CR3", max_clipped=0.1).verdict
    'overexposed'
    """
    words, name = KEYWORDS.words("raw", options), _base.existing(path)
    found = unpacking(native.analyse, name, words)
    seconds = found["captured"]
    found |= {
        "channels": tuple(RawChannel(**channel) for channel in found["channels"]),
        "captured": seconds and datetime(1970, 1, 1) + timedelta(seconds=seconds),
        "histogram": np.frombuffer(found["histogram"], np.uint32).reshape(4, -1),
    }
    return RawReport(os.fsdecode(name), **found, _opening=(os.path.abspath(name), words))
