from collections.abc import Sequence
from typing import Any, TypeAlias

_Value: TypeAlias = tuple[str, bytearray]  # The kind of each scalar, and their doubles.
_Parameters: TypeAlias = list[tuple[str | None, str | None, int, int, float]]

def compile(
    path: bytes | None,
    source: str | None,
    common: bytes | None,
    folders: list[bytes],
    defines: list[bytes],
    dialect: int,
    shown: str | None,
    media: bytes | None,
    /,
) -> tuple[object, tuple[int, str, str | None, bool, str | None]]: ...
def create_state(shader: object, /) -> object: ...
def set_view(
    state: object, width: int, height: int, time: float, frame: int, rate: float, /
) -> None: ...
def set(state: object, name: str, doubles: bytes, /) -> None: ...
def get(state: object, name: str, /) -> _Value: ...
def bind(
    shader: object,
    state: object,
    name: str,
    picture: object,
    filter: int,
    wrap: int,
    layers: int,
    /,
) -> None: ...
def prepare(monitor: object, state: object, workers: int, /) -> None: ...
def render(
    monitor: object, state: object, workers: int, to_u8: bool, opaque: bool, /
) -> tuple[Any, ...]: ...
def check(monitor: object, state: object, workers: int, /) -> list[dict[str, Any]]: ...
def call(state: object, function: str, doubles: bytes, /) -> tuple[_Value, bytearray]: ...
def bounds(
    monitor: object,
    state: object,
    workers: int,
    region: Sequence[int],
    names: list[bytes],
    ends: bytes,
    boxes: int,
    /,
) -> tuple[bytearray, bytearray, bytearray, bool]: ...
def gradient(
    state: object, names: list[bytes], x: int, y: int, /
) -> tuple[_Parameters, bytearray, bytearray]: ...
def create_loss(
    monitor: object, state: object, workers: int, names: list[bytes], target: object, /
) -> tuple[object, _Parameters]: ...
def loss_at(loss: object, floats: bytes, edges: float, /) -> tuple[float, bytearray]: ...
def rewrite(shader: object, loss: object, floats: bytes, /) -> str: ...
