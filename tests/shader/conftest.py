"""Running the shader commands on source text."""

import json

import numpy as np
import pytest


class Shaders:
    def __init__(self, gnomon, folder):
        self.gnomon, self.folder = gnomon, folder

    def write(self, source, name="s.glsl"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source if isinstance(source, bytes) else source.encode())
        return path

    def run(self, command, source, *args, **kwargs):
        return self.gnomon("shader", command, self.write(source), *args, **kwargs)

    def render(self, source, *args, size="4x2", **kwargs):
        out = self.folder / "out.npy"
        self.run("render", source, "-o", out, "--size", size, *args, **kwargs)
        return np.load(out)

    def render_everywhere(self, source, *args, **kwargs):
        """The picture, which both executors and every instruction set must agree on to the bit."""
        pictures = [
            self.render(source, *args, "--executor", executor, env={"GNOMON_ISA": isa}, **kwargs)
            for executor in ("interpreter", "native")
            for isa in instruction_sets()
        ]
        for other in pictures[1:]:
            np.testing.assert_array_equal(other.view(np.uint32), pictures[0].view(np.uint32))
        return pictures[0]

    def error(self, source, *args, **kwargs):
        out = self.folder / "never.png"
        result = self.run("render", source, "-o", out, "--size", "4x2", *args, code=1, **kwargs)
        assert not out.exists()
        return result.stderr

    def check(self, source, *args, size="8x4"):
        result = self.run("check", source, "--json", "--size", size, *args, code=None)
        report = json.loads(result.stdout or pytest.fail(result.stderr))
        assert result.returncode == (3 if report["findings"] else 0)
        return report

    def texture(self, name, array):
        np.save(self.folder / f"{name}.npy", array)
        return "--texture", f"{name}={self.folder / name}.npy"


def instruction_sets():
    with open("/proc/cpuinfo") as info:
        flags = info.read().split()
    return ["baseline"] + [n for n, f in (("avx2", "avx2"), ("avx512", "avx512vl")) if f in flags]


@pytest.fixture
def shaders(gnomon, tmp_path):
    return Shaders(gnomon, tmp_path)
