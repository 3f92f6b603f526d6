"""Pinhole views of a panorama."""

import functools
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _base, _options
from ._native import capture as native

KEYWORDS = _options.Keywords(
    native.options(),
    {
        "cubemap_face_size": "size",
        "cubemap_fov": "fov",
        "cubemap_skip_faces": "skip",
        "rig_intrinsics": "intrinsics",
    },
)

projector = functools.cache(native.create_projector)
os.register_at_fork(after_in_child=projector.cache_clear)  # Another thread may have been using it.


class View(NamedTuple):
    """Degrees right and up, and the focal length in pixels. The principal point is the centre."""

    yaw: float
    pitch: float
    focal: float


class Faces(dict[str, NDArray[np.uint8]]):
    """Square pictures by their names, such as "F". `views` has the `View` of each."""

    views: dict[str, View]

    def __repr__(self) -> str:
        return f"<Faces {', '.join(f'{name} {face.shape}' for name, face in self.items())}>"

    def _repr_html_(self) -> str:
        from . import _display

        cards = (_display.card(name, _display.picture(face, 200)) for name, face in self.items())
        return _display.card("", *cards)


def faces(
    panorama: ArrayLike,
    size: int | None = None,
    *,
    fov: float = 90,
    layout: str = "cube",
    skip: str | Sequence[str] = (),
    intrinsics: str = "linspace",
    workers: int = 0,
) -> Faces:
    """Cut an equirectangular panorama into pinhole views, by bilinear sampling.

    Parameters
    ----------
    panorama : array_like of uint8, or Frame
        Twice as wide as high, and grey or of up to four channels. Packed RGB or BGR is the fastest.
    size : int, optional
        The side of a face. By default a quarter of the panorama's width.
    fov : float
        A face's field of view, in degrees.
    layout : {'cube', 'overlap12'}
        F, R, B, L, U and D; or three rings of four overlapping views.
    skip : sequence of str
        Faces to leave out.
    intrinsics : {'linspace', 'half'}
        Whether `fov` spans the outer pixels' centres, as in py360convert, or their edges.
    workers : int
        Threads; 0 for every core.

    Examples
    --------
    >>> gnomon.faces(panorama, size=1024)["F"].shape
    (1024, 1024, 3)
    """
    pixels = _base.numeric(panorama, "panorama")
    if pixels.dtype != np.uint8:
        raise TypeError(f"panorama must be of uint8, not {pixels.dtype}")
    if size is None:
        size = max(pixels.shape[1] // 4, 2) if pixels.ndim > 1 else 2
    given = {"size": size, "fov": fov, "layout": layout, "intrinsics": intrinsics}
    words = KEYWORDS.words("faces", given | {"skip": skip or "none", "workers": workers})
    try:
        made = _base.Monitor().run(native.faces, projector(), pixels, words)
    except ValueError as error:
        raise KEYWORDS.reworded(error) from None
    result = Faces()
    result.views = {}
    for name, image, *view in made:
        result[name] = _base.image(image) if pixels.ndim == 3 else _base.image(image)[..., 0]
        result.views[name] = View(*view)
    return result
