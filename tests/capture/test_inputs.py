"""Inputs that change under their names, odd names, and what users mistype."""

import json
import os
import shutil

import numpy as np
import pytest
from projects import make_clip, noise, read, write


def fill(card, seed):
    for number in range(3):
        write(card / f"{number}.png", noise(32, 64, seed=seed + number))
    return card


@pytest.mark.parametrize("released", [False, True])
def test_a_refilled_card_costs_no_frame(project, other, tmp_path, released):
    card = fill(tmp_path / "card", 0)
    project.run("all", "--images", card)
    if released:  # Its record has no hash of each still.
        record = json.loads((project / "gnomon.json").read_text())
        del record["inputs"]["card"]["contents"]
        (project / "gnomon.json").write_text(json.dumps(record))
    else:
        project.run("all", "--drop", "2")
    write(project / "02_masks/1.png", np.eye(32, 64) * 255)
    before = project.contents()
    assert "kept" in project.run("all", "--images", fill(card, 10), "--extract-jpeg-quality", 80)
    for name in (n for n in before if n.startswith(("01", "02"))):
        assert (project / "kept" / name).read_bytes() == before[name]
    other.run("all", "--images", card)
    assert project.contents() == other.contents()
    assert "kept" not in project.run("all", "--rotate", "10,0,0")


def test_a_video_replaced_under_its_name_costs_no_frame(project, tmp_path):
    project.run("all", "--video", make_clip(tmp_path / "a.mp4", seconds=0.2))
    before, name = project.contents(), "01_frames/" + project.names()[0]
    project.run("all", "--video", make_clip(tmp_path / "a.mp4", source="testsrc", seconds=0.2))
    assert (project / "kept" / name).read_bytes() == before[name]


@pytest.mark.parametrize("name", ["v" * 196, "測" * 83])
def test_long_names(project, clip, tmp_path, name):
    video = shutil.copy(clip, tmp_path / f"{name}.mp4")
    still = write(tmp_path / f"card/x{name}.png", noise(32, 64))
    job = ("--video", video, "--images", still.parent, "--no-skip-masks", "--mask-nadir", 60)
    assert "and 3 frames, with masks" in project.run("all", *job)
    assert not any(read(path).all() for path in (project / "04_colmap/masks").rglob("*.png"))
    assert "up to date" in project.run("all", *job)


def test_names_that_are_not_utf8(project, clip, tmp_path, monkeypatch):
    odd = os.fsdecode(b"caf\xe9")
    static = write(tmp_path / odd / f"{odd}.png", np.repeat([[0], [255]], 8, 0).repeat(32, 1))
    monkeypatch.chdir(static.parent)
    write(project / f"01_frames/{odd}.png", noise(32, 64))
    write(project / f"03_cubemap/masks/{odd}_F.png", np.eye(5) * 255)
    project.run("all", "--video", clip, "--no-skip-masks", "--mask-static", static)
    assert "up to date" in project.run("all", "--no-skip-masks")
    assert len(project.names("04_colmap/masks/F")) == 3


@pytest.mark.parametrize("named", [True, False])
def test_frames_that_are_not_on_record_cannot_be_turned(project, clip, named):
    write(project / "01_frames/walk_000003.jpg", noise(32, 64))
    said = project.run("all", *["--video", clip] * named, "--rotate", "9,0,0", code=1)
    assert "walk_000003.jpg is not on record" in said and len(project.names()) == 1


def test_forgetting_can_be_repeated(project, clip, tmp_path):
    project.run("all", "--video", clip, "--images", fill(tmp_path / "card", 0))
    assert "pass it again" in project.run("all", "--forget", "card", "--no-skip-masks", code=1)
    new = make_clip(tmp_path / "new/walk.mp4", seconds=0.2)
    job = ("all", "--forget", "walk", tmp_path / "card", "--video", new)
    project.run(*job)
    assert "up to date" in project.run(*job) and len(project.names()) == 1


def test_a_huge_csv_is_refused_unread(project, clip):
    project.run("extract", "--video", clip)
    os.truncate(project / "walk.metadata.csv", 1 << 40)  # Reading it would take minutes.
    assert "walk.metadata.csv" in project.run("extract", code=1, timeout=60)
    (project / "walk.metadata.csv").unlink()


def test_hints(project, clip):
    assert "--images" in project.run("all", "--video", clip.parent, code=1)
    assert "--video" in project.run("all", "--images", clip, code=1)
    assert "write 20s" in project.run("extract", "--video", clip, "--start", 10, "--end", 20)
    assert "Note" not in project.run("extract", "--start", "10f", "--end", "20f")


def test_a_frame_has_its_number_and_time_on_record(project, tmp_path):
    sparse = make_clip(tmp_path / "a.mp4", "-vf select=not(mod(n\\,3)) -fps_mode vfr", seconds=1)
    card = fill(tmp_path / "card", 0)
    job = ("--video", sparse, "--images", card, "--extract-chunk-size", 4, "--verbose")
    assert "drops runs, since a later stage needs it" in project.run("extract", *job)
    write(card / "0a.png", noise(32, 64))
    project.run("extract")
    files = json.loads((project / "gnomon.json").read_text())["files"]
    frames = {e["frame"]: e for e in files.values() if "input" in e}
    assert [frames[stem].get("number", 0) for stem in ("0", "0a", "1", "2")] == [0, 1, 2, 3]
    filmed = {stem: e for stem, e in frames.items() if e["input"] == "a"}
    assert len(filmed) == 3
    for stem, entry in filmed.items():
        assert entry.get("number", 0) == int(stem[2:]) == round(entry["time"] * 10)
