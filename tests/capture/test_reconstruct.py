"""How COLMAP is driven, with a stand-in. tests/colmap runs the real one."""

import signal
import struct
from pathlib import Path

import numpy as np
import pytest
from projects import noise, write

COLMAP = ("reconstruct", "--colmap", Path(__file__).with_name("fake_colmap"), "--workers", 3)
FRAMES = ["a_1", "a_2", "b_1"]


def images_bin(names):
    """Each image has three features, of which two belong to points."""
    features = struct.pack("<Q", 3) + b"".join(struct.pack("<2dq", 0, 0, p) for p in (5, -1, 6))
    return struct.pack("<Q", len(names)) + b"".join(
        bytes(64) + n.encode() + b"\0" + features for n in names
    )


@pytest.fixture
def fake(project, tmp_path, monkeypatch):
    for frame in FRAMES:
        for face in "FR":
            write(project / f"03_cubemap/images/{frame}_{face}.jpg", noise(8, 8))
    write(project / "03_cubemap/masks/a_1_F.png", np.zeros((8, 8)))
    project.run("rig")
    for model, names in enumerate([["F/b_1.jpg"], ["F/a_1.jpg", "R/a_1.jpg", "F/a_2.jpg"]]):
        (tmp_path / f"sparse/{model}").mkdir(parents=True)
        (tmp_path / f"sparse/{model}/images.bin").write_bytes(images_bin(names))
        (tmp_path / f"sparse/{model}/cameras.bin").write_text(str(model))
    monkeypatch.setenv("FAKE", str(tmp_path))
    return tmp_path


def steps(fake):
    calls = (fake / "calls").read_text().splitlines()
    (fake / "calls").write_text("")
    return [call.split()[0] for call in calls]


def test_the_largest_model_becomes_the_dataset(project, fake):
    output = project.run(*COLMAP)
    assert "Registered 2 of 3 frames" in output and "F 2, R 2" in output and "separate" in output
    flat = ["a_1_F.jpg", "a_1_R.jpg", "a_2_F.jpg"]
    assert project.names("05_dataset/images") == flat
    assert project.names("05_dataset/masks") == [name.replace("jpg", "png") for name in flat]
    assert (project / "05_dataset/sparse/0/images.bin").read_bytes() == images_bin(flat)
    assert (project / "05_dataset/sparse/0/cameras.bin").read_text() == "1"
    extraction = (fake / "calls").read_text().splitlines()[0]
    assert extraction.endswith("masks --SiftExtraction.use_gpu 0 --SiftExtraction.num_threads 3")
    assert sorted((fake / "pairs").read_text().splitlines()) == [
        f"{p}/a_{n}.jpg {q}/b_1.jpg" for p in "FR" for n in (1, 2) for q in "FR"
    ]


def test_only_a_change_starts_a_new_database(project, fake):
    database = project / "04_colmap/database.db"
    database.write_text("the user's")
    assert "out of luck" in project.run(*COLMAP, env={"FAKE_FAILS": "matches_importer"}, code=1)
    assert len(steps(fake)) == 4
    project.run(*COLMAP)
    assert steps(fake) == ["matches_importer", "mapper"]
    assert (project / "kept/04_colmap/database.db").read_text() == "the user's"
    project.run("rig")
    assert "up to date" in project.run(*COLMAP) and not steps(fake)
    write(project / "04_colmap/masks/R/b_1.jpg.png", np.zeros((8, 8)))
    project.run(*COLMAP)
    assert database.read_text().split() == steps(fake) and len(project.names("kept/04_colmap")) == 1


def test_a_cancel_ends_colmap(project, fake, monkeypatch):
    monkeypatch.setenv("FAKE_HANGS", "feature_extractor")
    with project.start(*COLMAP) as process:
        assert "[progress] colmap feature_extractor" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130


def test_without_a_fit_colmap(project, fake):
    assert "install COLMAP 3.12" in project.run("reconstruct", env={"PATH": "/nowhere"}, code=1)
    old = {"FAKE_VERSION": "3.8", "FAKE_STEPS": ""}
    assert "3.8, which is too old for rigs" in project.run(*COLMAP, env=old, code=1)
