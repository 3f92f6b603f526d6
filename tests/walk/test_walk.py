"""The generated walks are the truth that poses are judged by, so their geometry is checked too."""

import json
import subprocess

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation


def film(gnomon, folder, options):
    """Returns what the command printed, and the true poses."""
    command = [gnomon.build / "demo-walk", "--truth", folder / "truth.csv", *options.split()]
    printed = subprocess.check_output(command, cwd=folder)
    return printed, np.genfromtxt(folder / "truth.csv", None, delimiter=",", names=True)


def position(row):
    return np.stack([row["x"], row["y"], row["z"]], -1)


def pixels_of(points, row, width):
    """COLMAP's equirectangular camera, as rows and columns of an array."""
    turn = Rotation.from_quat([row["qx"], row["qy"], row["qz"], row["qw"]])
    x, y, z = turn.apply(points - position(row)).T
    angles = np.array([np.arctan2(y, np.hypot(x, z)) + np.pi / 2, np.arctan2(x, z) + np.pi])
    return angles * width / (2 * np.pi) - 0.5


@pytest.mark.parametrize("seed", [1, 2])
def test_the_floor_lies_where_the_poses_say(gnomon, tmp_path, seed):
    width = 1280
    options = f"--seed {seed} --raw --width {width} --frames 2 --length 2 --place street --tilt 90"
    clean = " --surfaces natural --operator no --passers 0 --noise 0 --blur 0 --exposure 0"
    raw, truth = film(gnomon, tmp_path, options + clean)
    frames = np.frombuffer(raw, np.uint8).reshape(2, -1, width)[:, : width // 2].astype(float)
    x, z = np.mgrid[-2:2:400j, -2:2:400j].reshape(2, -1)
    floor = position(truth).mean(0) * [1, 0, 1] + np.stack([x, 0 * x, z], -1)

    def seen(frame, shift=(0, 0)):
        at = pixels_of(floor, truth[frame], width) + np.reshape(shift, (2, 1))
        grey = ndimage.map_coordinates(frames[frame], at, mode="grid-wrap")
        return ndimage.gaussian_filter(grey.reshape(400, 400), 1).ravel()

    # The shifts of the two pictures, in pixels, that would make them agree better.
    slopes = [seen(f, s) - seen(f, -s) for f in (0, 1) for s in np.eye(2) / 2]
    shifts = np.linalg.lstsq(np.transpose(slopes), seen(0) - seen(1), rcond=None)[0]
    assert np.corrcoef(seen(0), seen(1))[0, 1] > 0.98
    assert np.abs(shifts).max() < 0.015


def test_the_verdict_fits_the_path(gnomon, tmp_path):
    verdicts = set()
    for seed in range(40):
        printed, truth = film(gnomon, tmp_path, f"--seed {seed}")
        about, extent = json.loads(printed), np.ptp(position(truth), axis=0).max()
        verdicts.add(about["verdict"])
        assert about["verdict"] == (
            "failed" if extent < 0.01 else "two places" if extent > 500 else "solvable"
        )
        assert np.median(-truth["y"]) == pytest.approx(about["height"], abs=0.03)
    assert len(verdicts) == 3
