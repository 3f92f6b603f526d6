"""The binding as a guest in a process: imports, the GIL, Ctrl-C and fork."""

import ast
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from capture.projects import make_clip, noise
from conftest import Gnomon
from raw.dng import scene, write_dng

import gnomon

# Each would take hours.
ENDLESS_ARRAY = np.broadcast_to(np.arange(1000.0), (10**10, 1000))
ENDLESS_SHADER = """
void mainImage(out vec4 c, vec2 p) {
    c = vec4(0);
    for (int i = 0; i < 20000; i++) c += sin(c + p.x * .5 + float(i));
}"""


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    make_clip(path, seconds=1)
    return path


def test_only_the_part_in_use_is_loaded():
    script = """
import sys, gnomon
def loaded(): return open("/proc/self/maps").read()
assert "libgnomon" not in loaded() and "numpy" not in sys.modules
gnomon.stats([1, 2])
print(loaded())
"""
    env = os.environ | {"PYTHONPATH": str(Gnomon.build / "python")}
    maps = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert "libgnomon-stats" in maps
    for name in "libav", "libraw", "gnomon-shader", "gnomon-capture", "LLVM", "cairo", "vulkan":
        assert name not in maps


def test_every_name_has_a_stub_and_a_docstring():
    stub = ast.parse(Path(gnomon.__file__).with_suffix(".pyi").read_text())
    assert sorted(name.asname for line in stub.body for name in line.names) == dir(gnomon)
    assert all(getattr(gnomon, name).__doc__ for name in gnomon.__all__)
    assert Gnomon()("--version").stdout.split()[1] == gnomon.__version__


@pytest.mark.parametrize(
    "work",
    [
        lambda: gnomon.stats(ENDLESS_ARRAY),
        lambda: gnomon.Shader(ENDLESS_SHADER).render(4000, 4000),
        lambda: gnomon.Shader(ENDLESS_SHADER).check(4000, 4000),
    ],
    ids=["stats", "render", "check"],
)
def test_ctrl_c(work):
    """The timer's thread needs the GIL to send it."""
    threading.Timer(0.15, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        work()
    assert "gnomon" not in [thread.name for thread in threading.enumerate()]


def test_a_reconstruction_is_stopped_and_lets_go_of_its_project(clip, tmp_path, monkeypatch):
    monkeypatch.setattr("gnomon._base.REPORT_SECONDS", 0.001)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            gnomon.reconstruct(
                tmp_path, video=clip, progress=lambda *_: signal.raise_signal(signal.SIGINT)
            )


def test_brief_calls_release_the_gil(clip):
    """With switching all but off, the other thread runs only if this one lets go."""
    array, frame = np.ones((1500, 1500), "f4"), next(iter(gnomon.Video(clip)))
    calls = lambda: gnomon.stats(array), lambda: gnomon.colorize(array, (0, 2)), frame.rgb
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        for call in calls:
            call()
            gate, ran = threading.Event(), []
            threading.Thread(target=lambda g=gate, r=ran: r.append(g.wait())).start()
            gate.set()
            assert any(call() is not None and ran for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(Gnomon.sanitized, reason="ASan's own locks are not safe across a fork")
def test_fork(clip, tmp_path):
    """Children use what the parent made, while one of its threads is in the library."""
    write_dng(tmp_path / "a.dng", scene((64, 96)))
    array, panorama = np.arange(1 << 20, dtype="f4"), noise(128, 256, 3)
    shader = gnomon.Shader("void mainImage(out vec4 c, vec2 p) { c = p.xyxy; }", workers=3)
    video = gnomon.Video(clip, workers=3)
    begun = iter(gnomon.Video(clip, workers=3))
    frame = next(begun)

    def results():
        return (
            gnomon.stats(array, workers=3).limits,
            gnomon.faces(panorama, workers=3)["U"].sum(),
            gnomon.raw(tmp_path / "a.dng", workers=3).headroom,
            shader.render(64, 64).sum(),
            [each.scores for each in video],
            frame.rgb().sum(),
        )

    def child():
        assert results() == expected
        with pytest.raises(RuntimeError, match="fork"):
            next(begun)

    def keep_busy():
        while not done.is_set():
            gnomon.stats(array, workers=3)

    expected, done = results(), threading.Event()
    busy = threading.Thread(target=keep_busy)
    busy.start()
    children = [multiprocessing.get_context("fork").Process(target=child) for _ in range(6)]
    for process in children:
        process.start()
    done.set()
    busy.join()
    for process in children:
        process.join(120)
        process.kill()
    assert [process.exitcode for process in children] == [0] * 6
    assert next(begun).number == 1
