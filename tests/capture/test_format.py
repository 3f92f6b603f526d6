"""Every release opens what an earlier one stored.

format1/ was made by version 0.1.0, and is never to be made again or edited. It has a turned video
with a dropped frame, a still, detections, a mask of the user's and a repainted one. Its model and
static mask are on record as /proc/self/cwd/inputs/..., so it works from within any copy.
"""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from projects import make_clip, read

RELEASED = Path(__file__).with_name("format1")


def everything(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


@pytest.fixture
def released(project, monkeypatch):
    shutil.copytree(RELEASED, project.path)
    monkeypatch.chdir(project.path)
    return project


def run_all(project, *args):
    said = project.run("all", "--no-skip-masks", *args, code=None)
    if "ONNX Runtime" in said and not os.environ.get("CI"):
        pytest.skip(said)
    assert "error" not in said, said
    return said


def test_nothing_is_lost_or_redone(released):
    before = released.stamps()
    assert "up to date" in released.run("all")
    assert "up to date" in run_all(released)
    # Another option of the footage has the video read anew, to the same end.
    assert "up to date" in run_all(released, "--video", "inputs/walk.mp4", "--tone-map", "off")
    old, new = everything(RELEASED), everything(released.path)
    assert {name for name in old if old[name] != new[name]} == {"gnomon.json"}
    assert released.stamps() == before


def test_it_can_be_added_to(released, tmp_path):
    before = released.stamps()
    clip = make_clip(tmp_path / "hall.mp4", size="64x32", seconds=0.1)
    assert "Searching 2 frames" in run_all(released, "--video", clip, "--restore")
    assert before.items() <= released.stamps().items() and not (released / "kept").exists()
    assert len(released.names("04_colmap/masks/R")) == len(released.names()) == 5
    assert read(released / "04_colmap/images/F/walk_000004.jpg").shape == (16, 16, 3)
    assert json.loads((released / "gnomon.json").read_text())["format"] == 2


def test_it_tells_our_files_from_the_users(released):
    assert "Searching" not in run_all(released, "--cubemap-face-size", 20)
    kept = [path for path in (released / "kept").rglob("*") if path.is_file()]
    assert kept and all(np.array_equal(read(path), np.eye(16) * 255) for path in kept)


@pytest.mark.parametrize("command", ["all", "rig"])
def test_a_newer_version_is_refused_untouched(released, command):
    record = released / "gnomon.json"
    record.write_text(record.read_text().replace('"format": 1', '"format": 3'))
    before = everything(released.path)
    assert "format version 3 needs a newer Gnomon" in released.run(command, code=1)
    assert everything(released.path) == before
