"""The real COLMAP, on a scene that is small enough for every run of the tests."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from capture.models import load, misfit, table

ROOT = Path(__file__).parents[2]


def test_the_real_colmap_finds_the_true_path(gnomon, project, tmp_path):
    colmap = shutil.which("colmap", path=f"{ROOT}/.deps/colmap/bin:{os.environ['PATH']}")
    if gnomon.sanitized or not (colmap or os.environ.get("CI")):
        pytest.skip("for the release build, after tools/get-colmap")
    walk = "--place room --surfaces natural --route line --length 2 --operator no --passers 0"
    camera = "--frames 4 --width 800 --tilt 0 --blur 0 --noise 0 --exposure 0"
    film = gnomon.build / "demo-walk", *walk.split(), *camera.split(), "--out", tmp_path
    subprocess.run(film, check=True, capture_output=True)
    faces = "--cubemap-face-size", 160, "--cubemap-skip-faces", "U,D"
    words = "reconstruct", "--images", tmp_path / "images", "--colmap", colmap, *faces
    result = json.loads(project.run(*words, "--skip-masks", "--json", "--quiet"))
    assert (result["verdict"], result["posed"]) == ("good", 4) and result["points"] > 300
    assert load(project / "05_dataset").compute_mean_reprojection_error() < 0.5
    truth = np.loadtxt(tmp_path / "truth.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3))
    assert misfit([[row[axis] for axis in "xyz"] for row in table(project).values()], truth) < 0.02
