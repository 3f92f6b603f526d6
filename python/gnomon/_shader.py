"""GLSL fragment shaders on the CPU."""

import contextlib
import numbers
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _base, _chunks
from ._native import shader as native

DIALECTS = "auto", "shadertoy", "opengl", "vulkan"
FILTERS = "linear", "nearest", "mipmap"
WRAPS = "repeat", "clamp", "mirror"
TYPES = {"f": np.float32, "i": np.int32, "u": np.uint32, "b": np.bool_}
WIDTH, HEIGHT = 640, 360

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Finding:
    """A fault, by the line where it begins, with how many pixels it reaches and the first (x, y).

    Its `kind` is "note" if it works here and on most drivers. It is `accepted` by a comment such as
    ``// gnomon: allow nan``. In an export it began in `render_pass`, in that `frame`.
    """

    kind: str
    file: str
    line: int
    operation: str
    reason: str
    pixels: int
    first: tuple[int, int]
    render_pass: str | None
    frame: int
    accepted: bool


@dataclass(frozen=True)
class Check:
    """What `Shader.check` finds."""

    findings: tuple[Finding, ...]

    @property
    def ok(self) -> bool:
        """Whether there is nothing but notes and accepted findings."""
        return all(finding.kind == "note" or finding.accepted for finding in self.findings)

    def _repr_html_(self) -> str:
        from . import _display

        rows = [
            (
                f"{f.file}:{f.line}",
                "accepted " * f.accepted + f.kind,
                f.operation,
                f.reason,
                f.pixels,
            )
            for f in self.findings
        ]
        table = _display.table(rows, ("where", "kind", "operation", "reason", "pixels"))
        return _display.card("No faults" if self.ok else "Faults", table if rows else "")


@dataclass(frozen=True, eq=False)
class Gradient:
    """A pixel's RGBA `color`, and a row of `slopes` for each parameter. A name indexes them."""

    color: NDArray[np.float32]
    names: tuple[str, ...]
    values: NDArray[np.float64]
    slopes: NDArray[np.float32]

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return dict(zip(self.names, self.slopes, strict=True))[name]

    def _repr_html_(self) -> str:
        from . import _display

        rows = zip(self.names, self.values.tolist(), *self.slopes.T.tolist(), strict=True)
        headings = "parameter", "value", "d red", "d green", "d blue", "d alpha"
        moving = [row for row in rows if any(row[2:])]
        title = f"Colour {self.color}, moved by {len(moving)} of {len(self.names)} parameters"
        return _display.card(title, _display.table(moving, headings))


@dataclass(frozen=True, eq=False)
class Bounds:
    """Encloses RGBA of each pixel that is not discarded. Without any number, min > max."""

    min: NDArray[np.float32]
    max: NDArray[np.float32]
    may_be_nan: NDArray[np.bool_]
    may_discard: bool

    def _repr_html_(self) -> str:
        from . import _display

        rows = zip("RGBA", self.min.tolist(), self.max.tolist(), self.may_be_nan, strict=True)
        title = "Bounds, where it does not discard" if self.may_discard else "Bounds"
        return _display.card(title, _display.table(rows, ("channel", "min", "max", "may be NaN")))


class Texture(NamedTuple):
    picture: NDArray[Any]
    filter: int
    wrap: int
    layers: int


@dataclass
class State:
    """The library's, which serves one call at a time and keeps the code that it has made."""

    handle: object
    textures: dict[str, Texture] = field(default_factory=dict)
    time: float | None = None  # Of frame 0, when it last ran.


def scalars(value: object, name: str) -> bytes:
    return _base.numeric(value, name).astype(np.float64).tobytes()


def picture_of(value: object, name: str) -> NDArray[Any]:
    """True is white, and masked floats are NaN."""
    array, mask = _chunks.with_mask(value, name)
    if not np.any(mask):
        return array * np.uint8(255) if array.dtype.kind == "b" else array
    if array.dtype.kind != "f":
        raise TypeError(f"a masked {name} must hold floats, with white as 1, not {array.dtype}")
    return _chunks.nan_where(mask, array)


def value_of(kinds: str, data: bytearray) -> Any:
    """None, a number, or an array, which is of float64 if the kinds are mixed."""
    array: NDArray[Any] = np.frombuffer(data).astype(TYPES.get("".join(set(kinds)), np.float64))
    return array if len(array) > 1 else array.item() if kinds else None


def macro(name: object, value: object) -> bytes:
    if not isinstance(name, str) or not isinstance(value, str | numbers.Real):
        raise TypeError("defines must map strings to numbers or strings")
    return f"{name}={int(value) if isinstance(value, bool) else value}".encode()


def encoded(names: Names) -> list[bytes]:
    listed = [names] if isinstance(names, str) else list(names or [])
    if not all(isinstance(name, str) for name in listed):
        raise TypeError("parameters are named by strings")
    if names is not None and not listed:
        raise ValueError("parameters names nothing")
    return [name.encode() for name in listed]


class Shader:
    """A compiled fragment shader, with its uniforms and textures.

    Every operation rounds to binary32 as it is written, so the bits are the same on any machine.
    ``shader["name"] = value`` sets a uniform or another global, or a part such as ``"light.x"``.
    Matrices go by columns. Pixels are counted as gl_FragCoord counts them, but pictures have their
    top row first. Threads may share a shader.

    In an export a later `frame` goes on from the last one shown, so a value that is set in between,
    such as iMouse, counts from there on. The same frame or an earlier one starts again from 0.
    `gradient`, `loss` and `bounds` vary only the pass that is shown, and hold its buffers fixed.

    Parameters
    ----------
    source : str or path
        GLSL or a Shadertoy export, or its file. A string of one line without a brace or a semicolon
        names a file.
    uniforms : mapping, optional
        Values to set.
    textures : mapping, optional
        Pictures to `bind`.
    dialect : {'auto', 'shadertoy', 'opengl', 'vulkan'}
    common : path, optional
        A file that is read first, like Shadertoy's Common tab.
    include : sequence of path
        Folders for ``#include``, after the shader's own.
    defines : mapping, optional
        Macros, such as ``{"STEPS": 64}``.
    fps : float
        Frames a second. The methods show a `frame`, counted from frame 0 at `time` seconds.
    render_pass : str, optional
        Of an export: the pass to show in place of "Image", such as "Buffer A".
    media : path, optional
        The folder that holds the files which an export names.
    workers : int
        Threads; 0 for every core.

    Examples
    --------
    >>> shader = gnomon.Shader("void mainImage(out vec4 c, vec2 p) { c = vec4(p.x / 640.); }")
    >>> shader.render(640, 360).shape
    (360, 640, 4)
    """

    def __init__(
        self,
        source: _base.Path,
        uniforms: Mapping[str, ArrayLike] | None = None,
        textures: Mapping[str, ArrayLike] | None = None,
        *,
        dialect: str = "auto",
        common: _base.Path | None = None,
        include: Sequence[_base.Path] = (),
        defines: Mapping[str, object] | None = None,
        fps: float = 30,
        render_pass: str | None = None,
        media: _base.Path | None = None,
        workers: int = 0,
    ) -> None:
        text = source if isinstance(source, str) and set(source) & set("{;\n") else None
        folders = [include] if isinstance(include, _base.PATH_TYPES) else include
        self._recipe = (
            None if text else _base.existing(source),
            text,
            None if common is None else _base.existing(common),
            [os.fsencode(folder) for folder in folders],
            [macro(*each) for each in dict({} if defines is None else defines).items()],
            _base.choice(dialect, "dialect", DIALECTS),
            render_pass,
            None if media is None else os.path.abspath(_base.existing(media)),
        )
        # For a copy that is unpickled in another working folder.
        path, _, first, searched = self._recipe[:4]
        self._anchored = (
            path and os.path.abspath(path),
            text,
            first and os.path.abspath(first),
            [os.path.abspath(folder) for folder in searched],
            *self._recipe[4:],
        )
        self._fps = _base.real(fps, "fps")
        if not 1e-6 <= self._fps <= 1e6:
            raise ValueError(f"fps must be from 1e-6 to 1e6, not {fps}")
        self._workers = _base.thread_count(workers)
        self._values: dict[str, bytes] = {}
        self._textures: dict[str, Texture] = {}
        _base.warn(self._compile())
        for name, value in dict({} if uniforms is None else uniforms).items():
            self[name] = value
        for name, picture in dict({} if textures is None else textures).items():
            self.bind(name, picture)

    def _compile(self) -> str | None:
        self._handle, about = native.compile(*self._recipe)
        dialect, self._name, self._pass, self._opaque, warning = about
        self.dialect: str = DIALECTS[dialect]
        self._idle: list[State] = []
        return warning

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_recipe": self._anchored, "_handle": None, "_idle": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._compile()

    def _prepare(self, state: State, width: int, height: int, time: float, frame: int) -> object:
        size = _base.integer(width, "width", 1), _base.integer(height, "height", 1)
        frame = _base.integer(frame, "frame", 0, 10**6)
        seconds = _base.real(time, "time") + frame / self._fps
        native.set_view(
            state.handle, *size, seconds, frame, self._fps if frame or self._pass else 0
        )
        for name, value in self._values.items():
            native.set(state.handle, name, value)
        for name, texture in self._textures.items():
            if state.textures.get(name) is not texture:
                native.bind(self._handle, state.handle, name, *texture)
                state.textures[name] = texture
        return state.handle

    @contextlib.contextmanager
    def _state(
        self,
        width: int = WIDTH,
        height: int = HEIGHT,
        time: float = 0,
        frame: int = 0,
        *,
        runs: bool = True,
    ) -> Iterator[State]:
        """One that no other call is using. After an exception it is not used again."""
        try:
            state = self._idle.pop()
        except IndexError:
            state = State(native.create_state(self._handle))
        if runs and self._pass:
            start = _base.real(time, "time")
            # A later frame would go on from buffers that began at another time.
            if state.time not in (None, start) and _base.integer(frame, "frame"):
                state = State(native.create_state(self._handle))
            state.time = start
        self._prepare(state, width, height, time, frame)
        yield state
        self._idle.append(state)

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        data = scalars(value, "a value")
        with self._state(runs=False) as state:
            native.set(state.handle, name, data)
            # The newest goes last, since it may be a part of an older one, or hold one.
            self._values = {n: v for n, v in self._values.items() if n != name} | {name: data}

    def __getitem__(self, name: str) -> Any:
        """The value of a global, as it was set or as its initialiser leaves it."""
        with self._state() as state:
            return value_of(*native.get(state.handle, name))

    def bind(
        self,
        name: str,
        picture: ArrayLike,
        *,
        filter: str | None = None,
        wrap: str | None = None,
        layers: int | None = None,
    ) -> None:
        """Give a sampler a picture. Bind it again if it changes.

        Parameters
        ----------
        name : str
            Such as "iChannel0".
        picture : array_like
            Rows from the top, columns, and perhaps 1 to 4 channels. White is 1.0, True, or the
            largest integer of a type of up to 32 bits; those of 64 count as floats.
        filter : {'linear', 'nearest', 'mipmap'}
        wrap : {'repeat', 'clamp', 'mirror'}
            By default the first of each, or what an export says.
        layers : int, optional
            The picture holds so many, one below the other: an array's layers, a volume's slices, or
            a cube's faces +x, -x, +y, -y, +z and -z. By default 1, or for a cube 6.
        """
        texture = Texture(
            picture_of(picture, "picture"),
            -1 if filter is None else _base.choice(filter, "filter", FILTERS),
            -1 if wrap is None else _base.choice(wrap, "wrap", WRAPS),
            0 if layers is None else _base.integer(layers, "layers", 1),
        )
        with self._state(runs=False) as state:
            native.bind(self._handle, state.handle, name, *texture)
            state.textures[name] = texture
            self._textures = self._textures | {name: texture}

    def render(
        self,
        width: int = WIDTH,
        height: int = HEIGHT,
        *,
        time: float = 0,
        frame: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> NDArray[Any]:
        """Render RGBA, of shape (height, width, 4). A discarded pixel is all zero.

        float32 is what the shader wrote. uint8 is what a screen shows: clamped and rounded, and in
        the Shadertoy dialect opaque.
        """
        if np.dtype(dtype) not in (np.float32, np.uint8):
            raise ValueError(f"dtype must be float32 or uint8, not {np.dtype(dtype)}")
        shown = np.dtype(dtype) == np.uint8
        with self._state(width, height, time, frame) as state:
            opaque = shown and self._opaque
            run = _base.Monitor(notes=True).run
            return _base.image(run(native.render, state.handle, self._workers, shown, opaque))

    def check(
        self, width: int = WIDTH, height: int = HEIGHT, *, time: float = 0, frame: int = 0
    ) -> Check:
        """Find the NaN, infinities and undefined behaviour that reach a pixel, and their lines."""
        with self._state(width, height, time, frame) as state:
            found = _base.Monitor(notes=True).run(native.check, state.handle, self._workers)
        return Check(tuple(Finding(**finding) for finding in found))

    def call(self, function: str, *arguments: ArrayLike, outputs: bool = False) -> Any:
        """Call one of the shader's functions, and give its result as a number or a flat array.

        Name an overload as in ``"f(vec2,float)"`` if the number of scalars does not tell it. With
        `outputs`, give the result and an array of all the arguments' scalars after the call, for
        the sake of ``out`` and ``inout`` parameters.
        """
        data = b"".join(scalars(argument, "an argument") for argument in arguments)
        with self._state() as state:
            result, after = native.call(state.handle, function, data)
        return (value_of(*result), np.frombuffer(after)) if outputs else value_of(*result)

    def _describe(self, parameters: list[Any]) -> tuple[tuple[str, ...], NDArray[np.float64]]:
        names = (
            name or f"{'' if file == self._name else f'{file}:'}{line}:{column}"
            for name, file, line, column, _ in parameters
        )
        return tuple(names), np.array([parameter[-1] for parameter in parameters])

    def gradient(
        self,
        x: int,
        y: int,
        parameters: Names = None,
        *,
        width: int = WIDTH,
        height: int = HEIGHT,
        time: float = 0,
        frame: int = 0,
    ) -> Gradient:
        """Find how each parameter moves the colour of a pixel. For a whole picture, see `loss`.

        Parameters
        ----------
        parameters : str or sequence of str, optional
            Uniforms or their parts, and float literals as "LINE:COL" or "LINE". They keep this
            order. By default all the literals of the shader's own file, and then the uniforms.
        """
        pixel = _base.integer(x, "x"), _base.integer(y, "y")
        with self._state(width, height, time, frame) as state:
            if self._pass:  # Its buffers may take long.
                _base.Monitor(notes=True).run(native.prepare, state.handle, self._workers)
            found, color, slopes = native.gradient(state.handle, encoded(parameters), *pixel)
        rows = np.frombuffer(slopes, np.float32).reshape(-1, 4)
        return Gradient(np.frombuffer(color, np.float32), *self._describe(found), rows)

    def loss(
        self, target: ArrayLike, parameters: Names = None, *, time: float = 0, frame: int = 0
    ) -> "Loss":
        """Make the mean squared error against a picture into a function for an optimiser.

        Parameters
        ----------
        target : array_like
            Rows from the top, columns, and perhaps channels. Against integers the shader is
            clamped as for a screen. NaN and masked floats are left out.
        parameters : str or sequence of str, optional
            As for `gradient`, but by default only the literals.
        """
        return Loss(self, picture_of(target, "target"), encoded(parameters), time, frame)

    def bounds(
        self,
        width: int = WIDTH,
        height: int = HEIGHT,
        *,
        ranges: Mapping[str, ArrayLike] | None = None,
        region: tuple[int, int, int, int] | None = None,
        boxes: int = 1024,
        time: float = 0,
        frame: int = 0,
    ) -> Bounds:
        """Enclose the colour of every pixel, by interval arithmetic.

        Parameters
        ----------
        ranges : mapping of str to (low, high), optional
            Globals that may take any value in between, such as ``{"iTime": (0, 60)}``.
        region : (x0, y0, x1, y1), optional
            Only these pixels, ending before x1 and y1.
        boxes : int
            How many pieces the search may be cut into; more are tighter and slower.
        """
        ranged = dict({} if ranges is None else ranges)
        ends = np.array([_base.pair(ends, "a range") for ends in ranged.values()]).tobytes()
        corners = [_base.integer(n, "region") for n in ([0] * 4 if region is None else region)]
        if len(corners) != 4 or region is not None and not any(corners):
            raise ValueError(f"region must be (x0, y0, x1, y1), and not empty, not {region}")
        request = corners, encoded(ranged or None), ends, _base.integer(boxes, "boxes", 1)
        with self._state(width, height, time, frame) as state:
            run = _base.Monitor(notes=True).run
            low, high, nan, discards = run(native.bounds, state.handle, self._workers, *request)
        floats = np.frombuffer(low, np.float32), np.frombuffer(high, np.float32)
        return Bounds(*floats, np.frombuffer(nan, np.bool_), discards)

    def __repr__(self) -> str:
        file = f" {os.fsdecode(self._recipe[0])!r}" if self._recipe[0] else ""
        return f"<Shader{file}, {self.dialect}>"

    def _repr_png_(self) -> bytes | None:
        from ._native import base

        try:
            return base.thumbnail(self.render(dtype=np.uint8), WIDTH)
        except ValueError:  # It has no main(), or lacks a texture.
            return None


class Loss:
    """What `Shader.loss` makes. Calling it gives the error and its gradient.

    Attributes
    ----------
    names : tuple of str
        Of the parameters.
    values : ndarray
        Theirs in the shader, to start from.

    Examples
    --------
    >>> loss = shader.loss(target, "radius")
    >>> scipy.optimize.minimize(loss, loss.values, jac=True).x
    """

    def __init__(
        self, shader: Shader, target: NDArray[Any], names: list[bytes], time: float, frame: int
    ) -> None:
        if target.ndim not in (2, 3):
            raise ValueError(f"target must be a picture, not of shape {target.shape}")
        self._shader = shader
        state = State(native.create_state(shader._handle))
        shader._prepare(state, target.shape[1], target.shape[0], time, frame)
        self._monitor = _base.Monitor(notes=True)
        self._lock = threading.Lock()
        if shader._pass:
            self._monitor.run(native.prepare, state.handle, shader._workers)
        self._handle, found = self._monitor.run(
            native.create_loss, state.handle, shader._workers, names, target
        )
        self.names, self.values = shader._describe(found)

    def _floats(self, values: ArrayLike) -> bytes:
        return _base.numeric(values, "values").astype(np.float32).tobytes()

    def __call__(self, values: ArrayLike, edges: float = 0) -> tuple[float, NDArray[np.float64]]:
        """The slopes of step(), sign() and comparisons are spread over `edges` pixels."""
        if _base.real(edges, "edges") < 0:
            raise ValueError(f"edges must not be negative, not {edges}")
        floats = self._floats(values)

        def evaluate(_: object) -> tuple[float, bytearray]:
            with self._lock:
                return native.loss_at(self._handle, floats, edges)

        error, slopes = self._monitor.run(evaluate)
        return error, np.frombuffer(slopes)

    def source(self, values: ArrayLike) -> str:
        """The shader's text, with these values in place of the literals among the parameters."""
        return native.rewrite(self._shader._handle, self._handle, self._floats(values))

    def __repr__(self) -> str:
        return f"<Loss over {', '.join(self.names)}>"
