"""Files for the media that Shadertoy exports name, of the kinds and sizes that the site has."""

import json
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

# Width, height and channels, by an input's id or else its type.
NOISES = {
    "Xsf3zn": (256, 256, 4),
    "XdXGzn": (64, 64, 4),
    "4dXGzn": (256, 256, 1),
    "4sf3Rn": (64, 64, 1),
    "XsBSR3": (1024, 1024, 4),
    "Xdf3zn": (8, 8, 1),
}
PICTURES = {
    "4sf3Rr": (512, 512, 1),
    "Xsf3Rn": (256, 32, 4),
    **dict.fromkeys(["4dX3Rn", "4dfGRn", "4dXGRn", "4sXGRn", "XdfGRn"], (512, 512, 4)),
    **dict.fromkeys(["video", "webcam"], (640, 360, 4)),
    **dict.fromkeys(["music", "musicstream", "mic"], (512, 2, 1)),
    "keyboard": (256, 3, 1),
    "cubemap": (256, 256, 4),
    "texture": (1024, 1024, 4),
}


def inputs_of(shader: Path) -> Iterator[dict[str, str]]:
    if shader.suffix == ".json":
        for one in json.loads(shader.read_bytes())["renderpass"]:
            yield from one["inputs"]


def is_pass(given: dict[str, str]) -> bool:
    return given["type"] == "buffer" or given["id"] == "4dX3Rr"


def has_buffers(shader: Path) -> bool:
    return any(map(is_pass, inputs_of(shader)))


def texels(given: dict[str, str], rng: np.random.Generator) -> np.ndarray:
    if given["id"] in NOISES:
        width, height, channels = NOISES[given["id"]]
        return rng.integers(0, 256, (height, width, channels), np.uint8)
    width, height, channels = PICTURES.get(given["id"]) or PICTURES[given["type"]]
    y, x = 2 * np.pi * np.mgrid[:height, :width][..., None] / [[[[height]]], [[[width]]]]
    across, down = rng.integers(1, 5, (2, channels))
    waves = 128 + 50 * np.sin(across * x + y) + 50 * np.sin(down * y - x)
    waves[..., 3:] = 255
    return np.asarray(waves * (given["type"] != "keyboard"), np.uint8)


def make_media(shaders: list[Path], folder: Path) -> None:
    for given in (given for shader in shaders for given in inputs_of(shader)):
        name = Path(given["filepath"])
        if is_pass(given) or {name.name, name.name + ".png"} & {f.name for f in folder.iterdir()}:
            continue
        rng = np.random.default_rng(list(given["id"].encode()))
        if given["type"] == "volume":
            channels = 1 if given["id"] == "4sfGRr" else 4
            header = struct.pack("<4s4I", b"BIN", 32, 32, 32, channels)
            (folder / name.name).write_bytes(header + rng.bytes(32**3 * channels))
            continue
        for face in ["", *(f"_{i}" for i in range(1, 6) if given["type"] == "cubemap")]:
            path = folder / f"{name.stem}{face}{name.suffix}.png"
            Image.fromarray(texels(given, rng).squeeze()).save(path)
