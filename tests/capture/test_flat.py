"""Pictures of an ordinary camera beside a walk, on generated ones whose truth is known."""

import csv
import json
import re
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from models import centres, load, misfit, table, write_model
from PIL import Image
from projects import X264, Project, ffmpeg, noise, not_for_races, read, write

PLACE = "--place office --surfaces natural --route line --length 3 --operator no --passers 0"
SIZES = "--frames 5 --width 1024 --flats 6 --flat-width 400 --fov 85 --barrel 8 --blur 0"
FACES = "--cubemap-skip-faces", "B,L,R,U,D", "--cubemap-face-size", 64
FLAT = [f"flat_{i:06}" for i in (0, 2, 3, 4, 5)]


def draw(gnomon, folder, options):
    command = [gnomon.build / "demo-walk", "--out", folder, *PLACE.split(), *options.split()]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return folder


@pytest.fixture(scope="module")
def site(gnomon, tmp_path_factory):
    return draw(gnomon, tmp_path_factory.mktemp("site"), f"--seed 31 {SIZES}")


def truth(site):
    rows = [r for n in ("truth", "flat") for r in csv.DictReader((site / f"{n}.csv").open())]
    return {r["name"][:-4]: r for r in rows}


def places(rows, names):
    return [[rows[name][axis] for axis in "xyz"] for name in names]


@pytest.fixture(scope="module")
def joined(gnomon, site):
    """A solved walk, then its photos. One lies on its side, and one is of another place."""
    project = Project(gnomon, site / "project")
    project.run("reconstruct", "--skip-masks", "--images", site / "images", *FACES)
    before = table(project)
    photos = shutil.copytree(site / "flat", site / "photos")
    (photos / "flat_000001.jpg").unlink()  # So short a walk has too few points for that close-up.
    exif = Image.Exif()
    exif[0x0112] = 6
    write(photos / "flat_000002.jpg", np.rot90(read(photos / "flat_000002.jpg")), exif=exif)
    other = draw(
        gnomon, site / "other", "--seed 32 --frames 1 --width 64 --flats 1 --flat-width 400"
    )
    shutil.copy(other / "flat/flat_000000.jpg", photos / "elsewhere.jpg")
    return project, before, project.run("reconstruct", "--skip-masks", "--images", photos)


@pytest.fixture
def copy(joined, project):
    shutil.copytree(joined[0].path, project.path)
    return project


def test_photos_join_a_walk_and_move_no_panorama(joined, site):
    project, before, output = joined
    rows = table(project)
    assert {name: rows[name] for name in before} == before and not (project / "kept").exists()
    assert "at elsewhere: it shows nothing that the panoramas do" in output
    assert [name for name in rows if rows[name]["lost"]] == ["elsewhere"]
    names = [*before, *FLAT]
    assert misfit(places(rows, names), places(truth(site), names)) < 0.02
    assert not list((project / "03_cubemap/images").glob("flat*"))
    folders = {p.parent.name for p in (project / "04_colmap/images").glob("*/flat_*.jpg")}
    assert all(name.startswith("flat_") for name in folders)
    assert "flat_" not in (project / "04_colmap/rig_config.json").read_text()


@not_for_races
def test_the_dataset_has_them_as_pinhole_images(joined, site):
    import cv2

    dataset = joined[0] / "05_dataset"
    model, rows = load(dataset), truth(site)
    assert model.compute_mean_reprojection_error() < 0.5
    transforms = json.loads((dataset / "transforms.json").read_text())
    frames = {Path(f["file_path"]).stem: f for f in transforms["frames"]}
    assert "fl_x" not in transforms and all("fl_x" in f for f in frames.values())
    for name in FLAT:
        image, true = model.find_image_with_name(f"{name}.jpg"), rows[name]
        focal, width, height = image.camera.params[0], int(true["width"]), int(true["height"])
        assert image.camera.model.name == "PINHOLE" and image.num_points3D > 0
        assert (frames[name]["w"], frames[name]["fl_x"]) == (width, pytest.approx(focal))
        # The true lens must take each pixel of the source to where the dataset has it.
        x, y = np.meshgrid(np.arange(width) + 0.5 - width / 2, np.arange(height) + 0.5 - height / 2)
        scale = (1 + float(true["barrel"]) * (x * x + y * y)) * focal / float(true["focal"])
        u, v = np.float32([x * scale + width / 2 - 0.5, y * scale + height / 2 - 0.5])
        back = cv2.remap(np.uint8(read(dataset / f"images/{name}.jpg")), u, v, cv2.INTER_CUBIC)
        inside = (u > 1) & (u < width - 2) & (v > 1) & (v < height - 2)
        assert inside.mean() > 0.85
        assert np.abs(back - read(site / f"flat/{name}.jpg"))[inside].mean() < 4


@not_for_races
def test_their_poses_are_kept(copy):
    before = table(copy)
    assert "All was up to date" in copy.run("reconstruct", "--skip-masks")
    shutil.rmtree(copy / ".gnomon")
    mask = np.full((30, 40), 255)
    mask[:, :20] = 0
    write(copy / f"02_masks/{FLAT[0]}.png", mask)
    copy.run("all", "--drop", FLAT[1])
    left = [name for name in before if name != FLAT[1]]
    assert list(table(copy)) == left and places(table(copy), left) == places(before, left)
    assert f"{FLAT[1]}.jpg" not in centres(load(copy / "05_dataset"))
    written = read(copy / f"05_dataset/masks/{FLAT[0]}.png")
    assert written.shape == read(copy / f"05_dataset/images/{FLAT[0]}.jpg").shape[:2]
    half = written.shape[1] // 2
    assert not written[:, : half - 1].any() and written[:, half + 1 :].all()
    copy.run("reconstruct", "--skip-masks", "--restore", FLAT[1])
    assert table(copy) == before and not (copy / ".gnomon/features").exists()
    ends = f"{FLAT[0]},a_000001,2"
    assert "among the panoramas" in copy.run("reconstruct", "--distance", ends, code=1)
    copy.run("reconstruct", "--skip-masks", "--camera-height", 1.5)
    rows, names = table(copy), [name for name in before if name != "elsewhere"]
    assert rows != before and misfit(places(rows, names), places(before, names)) < 1e-4


@not_for_races
def test_close_ups_are_placed_from_the_pictures_that_lead_up_to_them(gnomon, copy, tmp_path):
    close = draw(gnomon, tmp_path / "close", f"--seed 31 {SIZES} --flat-video --flats 12 --fov 19")
    rows = {f"near{name[4:]}": row for name, row in truth(close).items() if name[:4] == "flat"}
    for path in list((close / "flat").iterdir()):
        path.rename(path.with_name(f"near{path.name[4:]}"))
    last = [*rows][-4:]
    (tmp_path / "alone").mkdir()
    for name in last:
        shutil.copy(close / f"flat/{name}.jpg", tmp_path / f"alone/only{name[4:]}.jpg")
    output = copy.run("reconstruct", "--skip-masks", "--images", tmp_path / "alone", code=3)
    assert output.count("Lost 1 frame of alone") == 4 and "frames closer together" not in output
    copy.run("reconstruct", "--skip-masks", "--images", close / "flat")
    found, rows = table(copy), rows | truth(close)
    assert [name for name in found if found[name]["lost"]] == ["elsewhere"]
    names = [name for name in rows if name[:4] != "flat"]
    assert misfit(places(found, names), places(rows, names)) < 0.02
    model = load(copy / "05_dataset")
    assert all(model.find_image_with_name(f"{name}.jpg").num_points3D > 50 for name in last)
    assert model.compute_mean_reprojection_error() < 0.5


@not_for_races
@pytest.mark.parametrize("chosen", [(0, 4, 6), range(10)])
def test_a_zoom_onto_a_wall_gets_no_wrong_lens(gnomon, project, tmp_path, chosen):
    """A vague picture suits the first one's lens, or that of the one before it."""
    walk = "--frames 8 --length 6 --pace steady --surfaces natural --story plain --width 1024"
    flats = "--flats 10 --flat-width 640 --barrel 5 --flat-video --noise 6 --fov 70 --zoom 1.5"
    words = f"--seed 904 {walk} {flats}".split()
    site = tmp_path / "site"
    subprocess.run([gnomon.build / "demo-walk", "--out", site, *words], check=True)
    rows = [truth(site)[f"flat_{i:06}"] for i in chosen]
    for path in {*(site / "flat").iterdir()} - {site / "flat" / row["name"] for row in rows}:
        path.unlink()
    inputs = "--images", site / "images", site / "flat"
    output = project.run("reconstruct", "--skip-masks", "--verbose", *inputs, *FACES, code=3)
    found = re.findall(r"Flat picture (\d+) .* length of ([\d.]+)", output)
    assert found
    for index, focal in found:
        assert 400 * float(focal) == pytest.approx(float(rows[int(index)]["focal"]), rel=0.02)


@not_for_races
def test_a_portrait_video_joins(copy, site, tmp_path):
    write(tmp_path / "0.png", np.rot90(read(site / "flat/flat_000004.jpg"), -1))
    ffmpeg("-i", tmp_path / "0.png", X264, "-crf 12", tmp_path / "side.mp4")
    ffmpeg("-i", tmp_path / "side.mp4", "-c copy -metadata:s:v rotate=90", tmp_path / "phone.mp4")
    output = copy.run("reconstruct", "--skip-masks", "--video", tmp_path / "phone.mp4")
    assert "phone: flat" in output
    found, still = np.array(places(table(copy), ["phone_000000", "flat_000004"]), float)
    assert np.linalg.norm(found - still) < 0.05


@not_for_races
def test_a_squeezed_sphere_is_told_from_flat_footage_by_its_edges(project, site, tmp_path):
    squeezed = Image.open(site / "images/a_000001.jpg").resize((320, 180))
    write(tmp_path / "in/a.png", squeezed)
    assert "is no 2:1 panorama" in project.run("all", "--images", tmp_path / "in", code=1)
    assert "1 flat frame is" in project.run(
        "all", "--images", tmp_path / "in", "--projection", "flat"
    )


@not_for_races
def test_a_flat_picture_of_2_to_1_takes_the_option(project, tmp_path):
    write(tmp_path / "in/a.png", noise(32, 64, 3))
    project.run("all", "--images", tmp_path / "in")
    output = project.run("all", "--projection", "flat")
    assert "1 flat frame is" in output and "rig_configurator" not in output
    assert not project.names("03_cubemap/images") and not (project / "04_colmap/images/F").exists()


@not_for_races
def test_stills_that_were_left_out_wait_until_their_folder_is_named(project, site, tmp_path):
    write(tmp_path / "in/a.png", noise(32, 64, 3))
    project.run("all", "--images", tmp_path / "in")
    shutil.copy(site / "flat/flat_000000.jpg", tmp_path / "in")
    assert "names its folder again" in project.run("all") and project.names() == ["a.png"]
    project.run("all", "--images", tmp_path / "in")
    project.run("all")
    assert project.names() == ["a.png", "flat_000000.jpg"]


@not_for_races
def test_a_project_without_panoramas_goes_to_colmap(project, tmp_path):
    stems = [f"p{i}" for i in range(5)]
    for index, stem in enumerate(stems):
        write(tmp_path / f"in/{stem}.jpg", noise(64, 64, 3, seed=index))
    project.run("all", "--images", tmp_path / "in", "--projection", "flat")
    nowhere = {"PATH": "/nowhere"}
    output = project.run("reconstruct", "--skip-masks", env=nowhere, code=1)
    assert "without panoramas needs COLMAP" in output and "builtin" not in output
    (folder,) = project.names("04_colmap/images")
    write_model(tmp_path / "sparse/0", stems, 64, "F", folder + "/{stem}.jpg")
    radial = struct.pack("<Q2I2Q4d", 1, 1, 2, 64, 64, 31.5, 32, 32, 0)
    (tmp_path / "sparse/0/cameras.bin").write_bytes(radial)
    fake = "--colmap", Path(__file__).with_name("fake_colmap")
    output = project.run("reconstruct", "--skip-masks", *fake, env={"FAKE": str(tmp_path)})
    assert "has no panoramas, so its poses are from --engine colmap" in output
    calls = (tmp_path / "calls").read_text()
    assert "rig_configurator" not in calls and "ba_refine_focal_length" not in calls
    model = load(project / "05_dataset")
    assert model.num_images() == 5 and model.compute_mean_reprojection_error() < 0.01


@not_for_races
def test_a_damaged_still_is_not_blamed_on_the_others_of_its_size(project, site, tmp_path):
    folder = shutil.copytree(site / "flat", tmp_path / "in")
    project.run("all", "--images", folder)
    names = project.names()
    (folder / "cut.jpg").write_bytes((folder / "flat_000000.jpg").read_bytes()[:2000])
    output = project.run("all", code=1)
    assert "cut.jpg: the file is truncated" in output and "Left out" not in output
    assert project.names() == names


@not_for_races
@pytest.mark.parametrize("axis", [0, 1])
def test_a_photo_with_like_halves_is_no_stereo_pair_among_others(project, site, tmp_path, axis):
    folder = shutil.copytree(site / "flat", tmp_path / "in")
    half = np.split(read(folder / "flat_000000.jpg"), 2, axis)[0]
    write(folder / "facade.jpg", np.concatenate([half, half], axis))
    project.run("all", "--images", folder)
    assert (project / "01_frames/facade.jpg").read_bytes() == (folder / "facade.jpg").read_bytes()
