"""How COLMAP is driven, with a stand-in. tests/colmap runs the real one."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
from models import table, write_model
from projects import noise, read, write

COLMAP = ("reconstruct", "--colmap", Path(__file__).with_name("fake_colmap"), "--workers", 3)
FRAMES = ["a_8", "a_9", "a_10", "a_11", "b_1", "b_2"]


def add_faces(project, frames, extension="jpg"):
    for frame in frames:
        for face in "FR":
            write(project / f"03_cubemap/images/{frame}_{face}.{extension}", noise(8, 8, 3))


@pytest.fixture
def fake(project, tmp_path, monkeypatch):
    add_faces(project, FRAMES)
    write(project / "03_cubemap/masks/a_8_F.png", np.full((8, 8), 255))
    write_model(tmp_path / "sparse/0", FRAMES[4:], 8, "FR")
    write_model(tmp_path / "sparse/1", FRAMES[:4], 8, "FR")
    monkeypatch.setenv("FAKE", str(tmp_path))
    return tmp_path


def steps(fake):
    calls = (fake / "calls").read_text().splitlines()
    (fake / "calls").write_text("")
    return [call.split()[0] for call in calls]


def frame_pairs(path):
    lines = path.read_text().splitlines()
    return {tuple(Path(name).stem for name in line.split()) for line in lines}


def test_the_largest_model_becomes_the_dataset(project, fake):
    result = json.loads(project.run(*COLMAP, "--json", "--quiet", code=3))
    assert (result["verdict"], result["posed"], result["lost"]) == ("partial", 4, FRAMES[4:])
    assert any("Lost 2 frames from b_1 to b_2: this part never" in n for n in result["notes"])
    assert project.names("05_dataset/images") == sorted(
        f"{frame}_{face}.jpg" for frame in FRAMES[:4] for face in "FR"
    )
    assert [bool(row["x"]) for row in table(project).values()] == [True] * 4 + [False] * 2
    extraction, _, matching, _ = (fake / "calls").read_text().splitlines()
    assert extraction.endswith("masks --SiftExtraction.use_gpu 0 --SiftExtraction.num_threads 3")
    assert "rig_verification 1" in matching and "skip_image_pairs_in_same_frame 1" in matching
    within = {(FRAMES[i], FRAMES[k]) for i, k in [(0, 1), (1, 2), (2, 3), (0, 2), (1, 3), (4, 5)]}
    assert frame_pairs(fake / "pairs") == within | {(a, b) for a in FRAMES[:4] for b in FRAMES[4:]}


@pytest.mark.parametrize(
    "frames",
    [
        [f"pano{n}" for n in range(8, 13)],
        ["GS010007_000030", "GS020007_000000", "GS020007_000030", "GS010008_000000"],
        ["GOPR0007_000030", "GP010007_000000", "GOPR0008_000000"],
    ],
)
def test_the_commands_to_run_by_hand_keep_the_order(project, frames):
    add_faces(project, frames)
    assert "--match_list_path" in project.run("rig")
    assert set(zip(frames, frames[1:], strict=False)) <= frame_pairs(
        project / "04_colmap/pairs.txt"
    )
    for path in (project / "03_cubemap/images").iterdir():
        if not path.name.startswith(frames[0]):
            path.unlink()
    assert "sequential_matcher" in project.run("rig")
    assert not (project / "04_colmap/pairs.txt").exists()


def test_webp_faces_reach_colmap_as_png(project):
    add_faces(project, ["a"], "webp")
    project.run("rig")
    face = read(project / "03_cubemap/images/a_R.webp")
    assert project.names("04_colmap/images/R") == ["a.png"]
    assert (project / "04_colmap/images/R/a.png").read_bytes().startswith(b"\x89PNG")
    assert (read(project / "04_colmap/images/R/a.png") == face).all()
    assert "up to date" in project.run("rig")


def test_a_broken_run_goes_on_and_the_engine_is_remembered(project, fake):
    database = project / "04_colmap/database.db"
    database.parent.mkdir()
    database.write_text("the user's")
    assert "out of luck" in project.run(*COLMAP, env={"FAKE_FAILS": "matches_importer"}, code=1)
    assert len(steps(fake)) == 3
    project.run(*COLMAP, code=3)
    assert steps(fake) == ["matches_importer", "mapper"]
    assert (project / "kept/04_colmap/database.db").read_text() == "the user's"
    assert "up to date" in project.run("reconstruct", code=3)
    assert "not found" in project.run("reconstruct", "--solve-again", env={"PATH": "/x"}, code=1)
    project.run(*COLMAP, "--solve-again", code=3)
    assert database.read_text().split() == steps(fake) and project.names("kept") == ["04_colmap"]


@pytest.mark.parametrize("step", ["feature_extractor", "matches_importer"])
def test_a_disk_that_fills_is_an_error_and_the_rerun_is_whole(project, fake, step):
    output = project.run(*COLMAP, env={"FAKE_FILLS": step}, code=1)
    assert "is that disk full" in output and str(project.path) in output
    assert steps(fake)[-1] == step
    project.run(*COLMAP, code=3)
    assert (project / "04_colmap/database.db").read_text().split() == steps(fake)


def test_a_model_that_is_cut_short_is_made_again(project, fake):
    points = fake / "sparse/1/points3D.bin"
    whole = points.read_bytes()
    points.write_bytes(whole[:999])
    assert "is that disk full" in project.run(*COLMAP, code=1) and len(steps(fake)) == 4
    points.write_bytes(whole)
    project.run(*COLMAP, code=3)
    assert steps(fake) == ["mapper"]


def test_no_model_is_a_failed_verdict(project, fake):
    env = {"FAKE_FAILS": "mapper", "FAKE_SAYS": "E0102 failed to create sparse model"}
    result = json.loads(project.run(*COLMAP, "--json", env=env, code=1).splitlines()[0])
    assert (result["verdict"], result["lost"], result["done"]) == ("failed", FRAMES, False)
    assert not (project / "05_dataset").exists()


def test_a_cancel_ends_colmap(project, fake, monkeypatch):
    monkeypatch.setenv("FAKE_HANGS", "feature_extractor")
    with project.start(*COLMAP) as process:
        assert any("[progress] colmap feature_extractor" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130


def test_without_a_fit_colmap_nothing_is_begun(project, fake):
    output = project.run("reconstruct", "--engine", "colmap", env={"PATH": "/nowhere"}, code=1)
    assert "--engine builtin" in output and "install COLMAP 3.12" in output
    old = {"FAKE_VERSION": "3.8", "FAKE_STEPS": ""}
    assert "3.8, which is too old for rigs" in project.run(*COLMAP, env=old, code=1)
    assert not (project / "04_colmap").exists()
