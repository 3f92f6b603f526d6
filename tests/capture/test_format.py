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


def test_the_record_is_migrated(released, other):
    released.run("all")
    record = json.loads((released / "gnomon.json").read_text())
    files = record["files"]
    assert record["format"] == 2 and not any("origin" in entry for entry in files.values())
    assert record["dropped"]["walk_000004"].items() >= {"input": "walk", "number": 4}.items()
    assert files["03_cubemap/masks/gate_R.png"]["share"] == 62_500_000
    assert files["detections/gate.json"]["picture"] == files["01_frames/gate.png"]["recipe"]

    # Frames and faces have the entries that a new project gives them, times and views too.
    job = [
        "--cubemap-face-size",
        "16",
        "--cubemap-jpeg-quality",
        "60",
        "--cubemap-skip-faces",
        "B,L,U,D",
    ]
    other.run("all", "--images", "inputs/yard", *job)
    job = ["--rotate", "20,0,0", "--extract-chunk-size", "4", "--extract-jpeg-quality", "60"]
    other.run("all", "--video", "inputs/walk.mp4", *job)
    fresh = json.loads((other / "gnomon.json").read_text())["files"]
    for name in (n for n in files if n.startswith(("01_frames", "03_cubemap/images"))):
        unlike = {"hash": 0, "size": 0}  # Another encoder may give other bytes.
        assert files[name] | unlike == fresh[name] | unlike
    assert files["01_frames/walk_000008.jpg"]["time"] > 0


def test_the_journal_of_a_killed_release_is_migrated(released):
    record = json.loads((released / "gnomon.json").read_text())
    names = [name for name in record["files"] if "walk_000008" in name]
    changes = [{"section": "files", "key": n, "value": record["files"].pop(n)} for n in names]
    (released / "gnomon.json").write_text(json.dumps(record))
    (released / ".gnomon").mkdir()
    (released / ".gnomon/1-0.journal").write_text("\n".join(map(json.dumps, changes)))
    assert "up to date" in run_all(released) and not (released / "kept").exists()


def test_shards_work_beside_a_record_of_format_1(released, other):
    shutil.copytree(RELEASED, other.path)
    for shard in ("1/2", "2/2"):
        released.run("all", "--cubemap-face-size", 8, "--shard", shard)
    released.run("rig")
    other.run("all", "--cubemap-face-size", 8)
    assert released.contents() == other.contents()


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
