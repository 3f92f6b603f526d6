"""Stills that mislead a solver: long steps along a pattern, a small room, a camera on its head."""

import json
import os
import subprocess

import numpy as np
import pytest
from models import misfit, table
from projects import ffmpeg

slow = pytest.mark.skipif(os.environ.get("GNOMON_SANITIZER", "none") != "none", reason="slow")
PATTERN = "--surfaces repeating --route line --pace steady --story plain --width 1280 --frames 16"


def solve(gnomon, project, folder, options, code=0):
    """Gives the summary, and the found and the true positions."""
    about = json.loads(
        subprocess.check_output([gnomon.build / "demo-walk", "--out", folder, *options.split()])
    )
    inputs = "--images", folder / "images", "--camera-height", about["height"]
    faces = "--cubemap-face-size", 64, "--skip-masks"
    printed = project.run("reconstruct", *inputs, *faces, "--json", "--quiet", code=code)
    found = [[row[axis] or "nan" for axis in "xyz"] for row in table(project).values()]
    true = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
    return json.loads(printed.splitlines()[0]), np.array(found, float), true


@pytest.mark.parametrize(
    "walk",
    [
        "--seed 308 --place office --length 21",
        pytest.param("--seed 336 --place street --length 44.37", marks=slow),
    ],
)
def test_a_repeating_floor_lies_at_its_true_depth(gnomon, project, tmp_path, walk):
    _, found, true = solve(gnomon, project, tmp_path, f"{PATTERN} {walk}")
    assert misfit(found, true) < 0.05
    assert np.linalg.norm(found[-1]) == pytest.approx(np.linalg.norm(true[-1] - true[0]), rel=0.03)


@slow
def test_steps_of_one_period_give_no_model_of_the_pattern(gnomon, project, tmp_path):
    walk = f"{PATTERN} --seed 306 --place corridor --length 44"
    summary, found, _ = solve(gnomon, project, tmp_path, walk, code=1)
    assert summary["verdict"] == "failed" and np.isnan(found).all()
    assert "repeat" in " ".join(summary["notes"])


@slow
@pytest.mark.parametrize("seed", [4010, 4043])
def test_a_step_onto_a_like_place_is_cut(gnomon, project, tmp_path, seed):
    """One has a cut of a whole period, and the other starts as if it went backwards."""
    walk = f"--seed {seed} --frames 30 --width 1280"
    summary, found, true = solve(gnomon, project, tmp_path, walk, code=None)
    posed = ~np.isnan(found[:, 0])
    assert summary["posed"] >= 12 and misfit(found[posed], true[posed]) < 0.05


@slow
def test_a_small_room_is_no_pattern(gnomon, project, tmp_path):
    walk = "--seed 2 --place room --surfaces natural --route laps --story plain --width 768"
    summary, found, true = solve(gnomon, project, tmp_path, f"{walk} --frames 20")
    assert summary["posed"] == 20 and misfit(found, true) < 0.02


@slow
@pytest.mark.parametrize(
    "walk",
    [
        "--seed 703 --fov 40",  # Close-ups with a handful of points each.
        "--seed 722 --fov 75",  # One looks straight down, and has a false match off the floor.
    ],
)
def test_flat_pictures_of_one_surface_are_placed(gnomon, project, tmp_path, walk):
    sizes = "--frames 24 --width 1920 --flats 20 --flat-width 960 --pace steady --surfaces natural"
    _, _, true = solve(gnomon, project, tmp_path, f"{walk} {sizes}")
    project.run("reconstruct", "--skip-masks", "--images", tmp_path / "flat")
    found = np.array([[row[a] or "nan" for a in "xyz"] for row in table(project).values()], float)
    flat = np.loadtxt(tmp_path / "flat.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
    posed = ~np.isnan(found[:, 0])
    assert posed.sum() >= 43 and misfit(found[posed], np.vstack([true, flat])[posed]) < 0.02


@slow
@pytest.mark.parametrize("roll", [40, 180])
def test_real_frames_are_set_upright(project, other, data, tmp_path, roll):
    for frame in sorted((data / "pano/seq_gopromax").glob("*.jpg")):
        ffmpeg("-i", frame, f"-vf v360=e:e:roll={roll} -q:v 2", tmp_path / frame.name)
    downs = []
    for solved, folder in (project, data / "pano/seq_gopromax"), (other, tmp_path):
        solved.run("reconstruct", "--images", folder, "--cubemap-face-size", 64, "--skip-masks")
        w, x, y, z = (float(next(iter(table(solved).values()))[f"q{a}"]) for a in "wxyz")
        downs.append([2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)])
    c, s = np.cos(np.radians(roll)), np.sin(np.radians(roll))
    assert np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]]) @ downs[0] == pytest.approx(
        downs[1], abs=0.02
    )
