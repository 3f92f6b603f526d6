"""--mask-carried, on a generated walk with a mount painted over it."""

import subprocess

import numpy as np
import pytest
from capture.projects import write
from PIL import Image
from scenes import WIDTH, angles_from

WALK = "--seed 3 --place room --route line --length 4 --operator no --passers 0 --tilt 0 --frames 6"
MOUNT = (angles_from(0, -90) < 30) | (angles_from(70, -55) < 25)
AREA = np.sin(np.radians(angles_from(0, 90)))
FAST = "--cubemap-face-size", 32, "--mask-model", ""


@pytest.fixture(scope="module")
def walk(gnomon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("walk")
    film = gnomon.build / "demo-walk", "--out", folder, "--width", str(WIDTH), *WALK.split()
    subprocess.run(film, check=True, capture_output=True)
    return [np.asarray(Image.open(path)) for path in sorted((folder / "images").iterdir())]


def mounted(frames):
    return [np.where(MOUNT[..., None], (20, 20, 30), frame) for frame in frames]


def stills(folder, frames):
    for i, frame in enumerate(frames):
        write(folder / f"{folder.name}{i}.jpg", frame, quality=95)
    return folder


def test_each_input_loses_its_own_mount_and_little_else(gnomon, project, other, walk, tmp_path):
    inputs = [stills(tmp_path / "car", mounted(walk)), stills(tmp_path / "free", walk)]
    inputs.append(stills(tmp_path / "still", mounted(walk[:1] * 6)))
    words = [word for folder in inputs for word in ("--images", folder)]
    gnomon("all", "--project-dir", project.path, *words, *FAST, "--mask-carried", "auto")
    names = project.names("02_masks")
    assert len(names) == 6 and all("car" in name for name in names)
    for name in names:
        found = project.excluded(f"02_masks/{name}") * AREA
        assert found[MOUNT].sum() > 0.97 * AREA[MOUNT].sum()
        assert found[~MOUNT].sum() < 0.03 * AREA[~MOUNT].sum()

    other.run("extract", *words)  # The frames are then read from their files.
    other.mask(*FAST, "--mask-carried", "auto", "--workers", 1)
    assert other.contents() == project.contents()
    before = project.stamps()
    project.mask()
    assert project.stamps() == before
    project.mask("--mask-carried", "off", "--mask-nadir", 1)
    assert not (project / "detections").exists()


@pytest.mark.parametrize("more", [(), ("--mask-nadir", 20)])
def test_reconstruct_masks_it_and_no_pose_depends_on_that(project, other, walk, tmp_path, more):
    words = "reconstruct", "--images", stills(tmp_path / "car", mounted(walk)), *FAST, *more
    project.run(*words)
    other.run(*words, "--mask-carried", "off")
    assert project.excluded("02_masks/" + project.names("02_masks")[0])[MOUNT].mean() > 0.97
    assert (project / "poses.csv").read_text() == (other / "poses.csv").read_text()
