"""Reconstructions by the COLMAP on PATH, compared with the truth. `make test-colmap` runs these."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

FILM = Path(__file__).parents[2] / "tools/film-walk"
ENGINE = "--engine", "colmap", "--skip-masks"


def reconstruct(gnomon, project, *options):
    """Returns the position and the number of points of each image."""
    gnomon("all", "--project-dir", project, "--skip-masks", *options)
    print(
        subprocess.check_output(
            [gnomon.path, "reconstruct", "--project-dir", project, *ENGINE], text=True
        )
    )
    convert = ["--input_path", project / "05_dataset/sparse/0", "--output_path", project]
    subprocess.run(["colmap", "model_converter", *convert, "--output_type", "TXT"], check=True)
    lines = [s.split() for s in (project / "images.txt").read_text().splitlines() if s[:1] != "#"]
    images = {}
    for head, features in zip(lines[::2], lines[1::2], strict=True):
        to_world = Rotation.from_quat(np.roll(np.array(head[1:5], float), -1)).inv()
        points = sum(point != "-1" for point in features[2::3])
        images[head[9]] = -to_world.apply(np.array(head[5:8], float)), points
        assert (project / "05_dataset/images" / head[9]).exists()
    return images


def walk(gnomon, project, video, *options):
    """Returns the true positions of the registered frames, and the largest error."""
    images = reconstruct(gnomon, project, "--video", video, *options)
    poses = np.loadtxt(video.with_suffix(".poses.csv"), delimiter=",", skiprows=1)
    fronts = {int(re.search(r"(\d+)_F", n)[1]): v[0] for n, v in images.items() if "_F." in n}
    numbers = sorted(fronts)
    truth, found = poses[numbers, 1:4], np.array([fronts[n] for n in numbers])
    a, b = truth - truth.mean(0), found - found.mean(0)
    turned = Rotation.align_vectors(a, b)[0].apply(b)
    error = np.linalg.norm(turned * (turned * a).sum() / (b * b).sum() - a, axis=1).max()
    length = np.linalg.norm(np.diff(poses[:, 1:4], axis=0), axis=1).sum()
    print(f"{len(numbers)} frames, largest error {100 * error / length:.3f}% of the path")
    assert not poses[numbers, 4].any(), "a blurred frame was picked"
    return truth, error / length


def test_the_demo(gnomon, tmp_path):
    subprocess.run([FILM, tmp_path / "walk.mp4"], check=True)
    options = "--extract-chunk-size", 8, "--cubemap-face-size", 512
    truth, error = walk(gnomon, tmp_path / "p", tmp_path / "walk.mp4", *options)
    assert len(truth) == 15 and error < 0.01


def test_motion_spaces_a_halting_walk_evenly(gnomon, tmp_path):
    subprocess.run([FILM, tmp_path / "walk.mp4", "1280", "300", "halting"], check=True)
    results = {}
    for mode in ("chunk", "motion"):
        options = (
            "--extract-selection",
            mode,
            "--extract-chunk-size",
            25,
            "--cubemap-face-size",
            320,
        )
        truth, _ = walk(gnomon, tmp_path / mode, tmp_path / "walk.mp4", *options)
        steps = np.linalg.norm(np.diff(truth, axis=0), axis=1)
        print(f"{mode}: steps of {steps.min():.2f} to {steps.max():.2f} m, sd {steps.std():.2f}")
        results[mode] = len(truth), steps.std()
    assert (
        results["motion"][0] >= results["chunk"][0] and results["motion"][1] < results["chunk"][1]
    )


def test_two_videos_become_one_model(gnomon, tmp_path):
    subprocess.run([FILM, tmp_path / "a.mp4", "1280", "24"], check=True)
    subprocess.run([FILM, tmp_path / "b.mp4", "1280", "18"], check=True)
    options = "--extract-chunk-size", 6, "--cubemap-face-size", 320
    assert (
        len(reconstruct(gnomon, tmp_path / "p", "--video", *tmp_path.glob("*.mp4"), *options)) == 28
    )


@pytest.mark.parametrize(("layout", "faces"), [("cube", 4), ("overlap12", 12)])
def test_real_footage_has_points_on_every_face(gnomon, data, tmp_path, layout, faces):
    options = "--layout", layout, "--cubemap-face-size", 640 if faces == 4 else 400
    images = reconstruct(gnomon, tmp_path, "--images", data / "pano/seq_gopromax", *options)
    assert len(images) == 4 * faces
    assert min(points for _, points in images.values()) > 0
