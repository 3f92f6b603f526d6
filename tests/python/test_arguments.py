"""Whatever is passed, a call returns or raises an ordinary exception.

GNOMON_SEEDS=N tries more combinations.
"""

import inspect
import os
import random
from pathlib import Path

import numpy as np
import pytest
from capture.projects import make_clip, noise
from raw.dng import scene, write_dng

import gnomon

pytestmark = pytest.mark.filterwarnings("ignore")
SOURCE = """
uniform vec2 u;
float f(float x) { return x; }
void mainImage(out vec4 c, vec2 p) { c = vec4(u * .5, p) + texture(iChannel0, p); }
"""
ORDINARY = TypeError, ValueError, OSError, LookupError, OverflowError


class Liar:
    """Its blocks are not what it announces."""

    shape, dtype, chunks = (4, 4), np.dtype("f4"), (0, -1)

    def __getitem__(self, index):
        return np.zeros(3, "u1")

    def __iter__(self):
        return iter([None])


WRONG = [None, ..., True, object(), len, Liar(), {}, {1: 2}, {"u": None}, {"u": (2, 1)}, set(), 1j]
WRONG += [0, 1, -1, 3, 2**31, -(2**31) - 1, 2**63, 10**400, np.int8(-3), np.float16(2), 0.5]
WRONG += [float("nan"), float("inf"), -1e308, 1e-320, range(2), slice(2), memoryview(b"ab")]
WRONG += ["", "x", "u", "0", "-1", "1:", ":", "%n%s", "a\0b", "\ud800", "\udcff", "é" * 3000, "{"]
WRONG += [b"", b"\xff", bytearray(3), Path("none"), Path("."), "empty", "clip.mp4", "a.dng"]
WRONG += [
    (),
    (1,),
    (2, 1),
    (0, 0),
    (1, None),
    ("a", "b"),
    (np.nan, 1),
    (-np.inf, np.inf),
    [[1], []],
]
WRONG += [(0, 0, 0, 0), (5, 5, 1, 1), (0, 0, 2**31 - 1, 2**31 - 1), [1] * 70, ["x"] * 3, [b"x"]]
WRONG += [np.zeros(shape, "u1") for shape in [(), 0, (0, 0), (0, 4, 3), (1, 2, 0), (1,) * 32]]
WRONG += [np.zeros(shape, "u1") for shape in [(1, 1), (1, 2), (2, 4, 5), (2, 4, 3, 1), (1, 70000)]]
WRONG += [
    np.ones((2, 4), t) for t in ["c8", "g", "O", "S2", "U2", "M8[s]", "V3", "i4,f4", ">f2", "?"]
]
WRONG += [np.full((2, 4), value) for value in [np.nan, np.inf, -1e308, 2**62]]
WRONG += [np.ma.masked_all((2, 4))]


def calls():
    """Each with arguments that are right."""
    picture = noise(4, 8, 3)
    shader = gnomon.Shader(SOURCE, {"u": (1, 2)}, {"iChannel0": picture})
    changed = gnomon.Shader(SOURCE)
    video, loss = gnomon.Video("clip.mp4"), shader.loss(picture)
    size = {"width": 8, "height": 4}
    return {
        "stats": (gnomon.stats, {"data": picture}),
        "limits": (gnomon.limits, {"array": picture}),
        "stats of a file": (gnomon.stats, {"data": "a.npy"}),
        "index": (gnomon.stats(picture, axis=0).__getitem__, {"index": 0}),
        "colorize": (gnomon.colorize, {"array": picture}),
        "raw": (gnomon.raw, {"path": "a.dng"}),
        "preview": (gnomon.raw("a.dng").preview, {}),
        "Shader": (gnomon.Shader, {"source": "float x;"}),
        "set": (changed.__setitem__, {"name": "u", "value": (1, 2)}),
        "get": (changed.__getitem__, {"name": "u"}),
        "bind": (changed.bind, {"name": "iChannel0", "picture": picture}),
        "call": (lambda name, x: shader.call(name, x), {"name": "f", "x": 1}),
        "render": (shader.render, size),
        "check": (shader.check, size),
        "bounds": (shader.bounds, size | {"boxes": 2}),
        "gradient": (shader.gradient, {"x": 0, "y": 0}),
        "loss": (shader.loss, {"target": picture}),
        "loss at": (loss, {"values": loss.values}),
        "source": (loss.source, {"values": loss.values}),
        "Video": (gnomon.Video, {"path": "clip.mp4"}),
        "frames": (lambda start, stop: list(video.frames(start, stop)), {"start": 0, "stop": 2}),
        "frame": (video.__getitem__, {"number": 0}),
        "scores": (video.scores, {}),
        "faces": (gnomon.faces, {"panorama": picture}),
        "reconstruct": (gnomon.reconstruct, {"project": "p", "video": "empty"}),
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("arguments")
    make_clip(path / "clip.mp4", size="32x16", seconds=0.1)
    write_dng(path / "a.dng", scene((32, 32)))
    np.save(path / "a.npy", noise(2, 4, 8))
    (path / "empty").touch()
    return path


@pytest.mark.parametrize("seed", range(int(os.environ.get("GNOMON_SEEDS", 1))))
def test_bad_arguments(folder, monkeypatch, seed):
    monkeypatch.chdir(folder)
    rng = random.Random(seed)
    for title, (function, right) in calls().items():
        names = list(inspect.signature(function).parameters)
        every = [{name: value} for name in names for value in WRONG]
        pairs = [{rng.choice(names): rng.choice(WRONG) for _ in range(2)} for _ in range(30)]
        refused = 0
        for wrong in rng.sample(every, min(len(every), 400)) + pairs:
            try:
                function(**right | wrong)
            except ORDINARY as error:
                assert str(error), (title, wrong)
                refused += 1
            except Exception as error:
                raise AssertionError((title, wrong)) from error
        assert refused > 30, title
