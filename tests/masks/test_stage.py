"""The sources of a mask, the user's files, reruns and the summary."""

import re

import numpy as np
import pytest
from capture.projects import make_clip, read, write
from scenes import BLUE, angles_from, iou, scene

LEFT_HALF = np.repeat([[0, 255]], 20, 0).repeat(20, 1)
PERSON = (20, -10, 15)


def test_the_cap_and_the_static_mask_need_no_model(project, tmp_path):
    fixed = np.full((50, 100, 3), 250)
    fixed[10:20, 25:50] = 20
    project.add(a=scene())
    said = project.mask("--mask-nadir", 60)
    assert float(re.search("Masked (.*?)%", said)[1]) == pytest.approx(25, abs=0.3)
    project.mask("--mask-static", write(tmp_path / "stick.bmp", fixed))
    expected = angles_from(0, -90) < 60
    expected[51:102, 128:256] = True
    assert (project.excluded("02_masks/a.png") == expected).all()
    write(tmp_path / "stick.bmp", np.ones((2, 4)))
    project.mask("--mask-nadir", "off")
    assert not project.excluded("04_colmap/masks/F/a.png.png").any()
    write(tmp_path / "stick.bmp", np.zeros((2, 4)))
    assert "all black" in project.mask(code=1)


def test_a_speck_reaches_every_face_that_shows_it(project):
    random = np.random.default_rng(5)
    for n in range(12):
        mask = np.full((16, 32), 255)
        mask[random.integers(16), random.integers(32)] = 0
        write(project / f"02_masks/a{n}.png", mask)
        project.add(**{f"a{n}": mask})
    project.run("cubemap", "--cubemap-skip-faces", "none")
    faces = project.names("03_cubemap/images")
    for name in faces:  # Bilinear samples are this dark only where the nearest is the speck.
        shown = read(project / "03_cubemap/images" / name) < 127
        assert project.excluded("03_cubemap/masks/" + name)[shown].all()
    assert len(faces) == 72


@pytest.mark.parametrize("name", ["a.png", "a.png.png"])
def test_a_users_mask_is_united_and_left_alone(project, red, name):
    theirs = write(project / "02_masks" / name, LEFT_HALF)
    before = theirs.read_bytes()
    project.add(a=scene(PERSON)).mask(*red)
    face = project.excluded("03_cubemap/masks/a_F.png")
    assert face[:, :32].all() and face[38, 43] and not face[10, 50]
    assert theirs.read_bytes() == before and not (project / "kept").exists()
    theirs.unlink()
    project.mask()
    assert project.names("02_masks") == ["a.png"]
    assert not project.excluded("03_cubemap/masks/a_F.png")[:, :28].any()


@pytest.mark.parametrize("projection", ["sphere", "cubemap"])
def test_a_repainted_mask_replaces_all_and_survives(project, red, projection):
    project.add(a=scene(PERSON), b=scene(PERSON)).mask(*red)
    write(project / "02_masks/a.png", LEFT_HALF)
    write(project / "03_cubemap/masks/b_R.png", np.eye(64) * 255)
    project.mask("--mask-projection", projection, "--mask-nadir", 70, "--mask-conf", 0.5)
    assert (read(project / "02_masks/a.png") == LEFT_HALF).all()
    assert not project.excluded("04_colmap/masks/F/a.png.png")[:, 32:].any()
    assert (read(project / "04_colmap/masks/R/b.png.png") == np.eye(64) * 255).all()
    assert project.excluded("04_colmap/masks/F/b.png.png")[-1].all()


def test_a_face_mask_of_the_users_stands_alone(project):
    theirs = write(project / "03_cubemap/masks/a_F.png", np.eye(64) * 255)
    assert "counts in place of ours" in project.add(a=scene()).mask("--mask-nadir", 70)
    assert (read(project / "04_colmap/masks/F/a.png.png") == read(theirs)).all()


def test_a_changed_option_redoes_only_what_it_must(project, other, red):
    project.add(a=scene(PERSON, (-90, 0, 10, BLUE))).mask(*red)
    before = project.stamps()
    assert "All was up to date" in project.mask()
    assert "Searching" not in project.mask("--mask-nadir", 50, "--mask-dilate", 3)
    assert "Searching" in project.mask("--mask-classes", "1")
    changed = {name for name, stamp in project.stamps().items() if before[name] != stamp}
    assert changed and all("masks" in name for name in changed)
    assert "Searching" not in project.mask("--cubemap-face-size", 48)
    options = [
        "--mask-nadir",
        "50",
        "--mask-dilate",
        "3",
        "--mask-classes",
        "1",
        "--cubemap-face-size",
        "48",
    ]
    other.add(a=read(project / "01_frames/a.png")).mask(*red, *options)
    assert project.contents() == other.contents()


@pytest.mark.parametrize("projection", ["sphere", "cubemap"])
def test_new_faces_keep_their_masks_without_the_model(project, red, projection):
    project.add(a=scene(PERSON)).mask(*red, "--mask-projection", projection)
    said = project.run("cubemap", "--cubemap-face-size", 150, "--cubemap-fov", 100)
    assert ("have changed since they were masked" in said) == (projection == "cubemap")
    person = read(project / "04_colmap/images/F/a.png")[..., 1] < 64
    assert iou(project.excluded("04_colmap/masks/F/a.png.png"), person) > 0.8


def test_an_edited_frame_is_searched_again(project, red):
    project.add(a=scene(PERSON)).mask(*red)
    project.add(a=scene())
    assert "`gnomon masks` renews" in project.mask("--skip-masks")
    project.run("masks")
    assert not project.excluded("04_colmap/masks/F/a.png.png").any()


@pytest.mark.parametrize("projection", ["sphere", "cubemap"])
def test_empty_masks_can_be_left_out(project, red, projection):
    project.add(a=scene(PERSON), b=scene()).mask(*red, "--mask-projection", projection)
    assert len(project.names("03_cubemap/masks")) == 8
    project.mask("--no-mask-empty-if-none")
    assert project.names("03_cubemap/masks") == ["a_F.png"]
    assert "b.png" not in project.names("02_masks")
    project.mask("--mask-conf", 0.95)
    assert project.names("03_cubemap/masks") == []
    assert len(list((project / "04_colmap/masks").rglob("*.png"))) == 8
    assert "All was up to date" in project.mask()


def test_all_that_was_made_from_a_dropped_frame_goes(gnomon, project, red, tmp_path):
    clip = make_clip(tmp_path / "walk.mp4", seconds=1.1)
    options = "--cubemap-face-size", 32, "--mask-preview"
    gnomon("all", "--project-dir", project.path, "--video", clip, *red, *options)
    dropped, kept = (name[:-4] for name in project.names())
    (project / f"01_frames/{dropped}.jpg").unlink()
    project.run("cubemap")
    assert not list(project.path.rglob(dropped + "*"))
    assert (project / f"02_masks/{kept}.png").exists()


@pytest.mark.parametrize(
    "projection, name, spot", [("sphere", "a.jpg", (142, 284)), ("cubemap", "a_F.jpg", (38, 43))]
)
def test_previews_of_a_finished_project(project, red, projection, name, spot):
    project.add(a=scene(PERSON)).mask(*red, "--mask-projection", projection)
    assert "Searching" not in project.run("masks", "--mask-preview")
    overlay = read(project / "mask_previews" / name)
    assert np.abs(overlay[spot] - (255, 0, 100)).max() < 20
    assert np.abs(overlay[5, 5] - 128).max() < 4
    project.run("masks", "--no-mask-preview")
    assert not (project / "mask_previews").exists()


def test_the_summary_names_a_sudden_drop(project, red):
    frames = {f"walk_{n}": scene((0, -50, 4 if n == 10 else 20)) for n in range(8, 13)}
    said = project.add(**frames, yard_1=scene()).mask(*red, "--mask-nadir", 25, "--no-mask-check")
    assert "missed, in walk_10." in said
    write(project / "02_masks/walk_10.png", LEFT_HALF)
    said = project.mask()
    assert "drops" not in said and "to 50.0%" in said


def test_the_sphere_needs_panoramas(project, red):
    assert "2:1" in project.add(a=np.zeros((90, 160, 3))).run("masks", *red, code=1)


def test_the_rig_alone_follows_a_deleted_mask_where_faces_were_searched(project, red):
    theirs = write(project / "02_masks/a.png", LEFT_HALF)
    project.add(a=scene(PERSON)).mask(*red, "--mask-projection", "cubemap")
    theirs.unlink()
    project.run("rig")
    face = project.excluded("04_colmap/masks/F/a.png.png")
    assert face[38, 43] and not face[:, :28].any()
    assert "All was up to date" in project.run("rig")


@pytest.mark.parametrize("projection", ["sphere", "cubemap"])
def test_a_flat_frame_is_searched_as_it_is_and_gets_no_cap(project, red, tmp_path, projection):
    photo = np.full((192, 256, 3), BLUE)
    photo[40:120, 150:220] = 255, 0, 0
    write(tmp_path / "in/photo.png", photo)
    project.add(a=scene(PERSON)).run("extract", "--images", tmp_path / "in", "--projection", "flat")
    project.mask(*red, "--mask-nadir", 60, "--mask-projection", projection)
    (mask,) = (project / "04_colmap/masks").glob("flat_*/photo.png.png")
    excluded = read(mask) == 0
    assert excluded[44:116, 154:216].all() and iou(excluded, photo[..., 0] == 255) > 0.7
