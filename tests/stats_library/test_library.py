"""The colormaps against matplotlib, and the examples."""

import os
import subprocess

import matplotlib
import numpy as np
import pytest


def run(program, *args):
    env = {**os.environ, "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}
    result = subprocess.run([program, *args], capture_output=True, text=True, env=env, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.splitlines()


def test_colormaps(gnomon):
    names, *lines = run(gnomon.build / "tests/stats_library/print-palettes")
    positions = np.linspace(0, 1, 256)
    assert len(lines) == 15
    for name, line in zip(names.split("|"), lines, strict=True):
        palette = np.frombuffer(bytes.fromhex(line), np.uint8).reshape(257, 4).astype(int)
        if name == "magenta":
            want = np.outer(positions, [1, 0, 1, 0]) + [0, 0, 0, 1]
        else:
            want = matplotlib.colormaps[name](positions)
        assert np.abs(palette[:256] - 255 * want).max() <= 1, name
        assert np.linalg.norm(palette[:256] - palette[256], axis=1).min() > 100, name


@pytest.mark.parametrize("device", ["auto", "vulkan"])
def test_frame_limits_example(gnomon, device):
    want = []
    for frame, image in np.ndindex(3, 4):
        samples = np.tile(1000 * image + (frame + 1) * np.arange(256), (256, 1))
        samples[7, 99] = 65535
        ends = np.percentile(samples, [0, 100, 1, 99], method="lower")
        line = "frame {}, image {}: range {} to {}, limits {} to {}"
        want.append(line.format(frame, image, *ends))
    assert run(gnomon.build / "examples/example-frame-limits", device) == want


def test_own_vulkan_device_example(gnomon):
    want = []
    for frame, image in np.ndindex(3, 2):
        samples = np.repeat((frame + 1) * (64 * image + np.arange(64)), 64)
        low, high = np.percentile(samples, [10, 90], method="lower")
        want.append(f"frame {frame}, image {image}: limits {low} to {high}")
    assert run(gnomon.build / "examples/example-own-vulkan-device") == want
