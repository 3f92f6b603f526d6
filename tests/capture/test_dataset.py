"""What is written, and how it follows the project. A stand-in for COLMAP gives exact poses."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from models import POINTS, centres, load, misfit, position, table, write_model
from PIL import Image
from projects import noise, read, write

FAKE = "--colmap", Path(__file__).with_name("fake_colmap")
SMALL = "--cubemap-face-size", 32, "--cubemap-skip-faces", "U,D", "--skip-masks"
STEMS = ["a1", "a2", "a3", "a4", "a5", "b1", "b2", "b3"]


def write_still(path, seed, east=0, north=0):
    """In metres. There a second of latitude is 30.89 m, and one of longitude 20.38 m."""
    exif, seconds = Image.Exif(), (30 + north / 30.89, 40 + east / 20.38)
    exif[0x8825] = {1: "N", 2: (48.0, 51.0, seconds[0]), 3: "E", 4: (2.0, 17.0, seconds[1])}
    write(path, noise(32, 64, 3, seed=seed), exif=exif)


@pytest.fixture
def stills(tmp_path, monkeypatch):
    for seed, stem in enumerate(STEMS):
        write_still(tmp_path / stem[0] / f"{stem}.{'png' if stem == 'b3' else 'jpg'}", seed)
    write_model(tmp_path / "sparse/0", STEMS, 32)
    images = tmp_path / "sparse/0/images.bin"
    images.write_bytes(images.read_bytes().replace(b"b3.jpg", b"b3.png"))
    monkeypatch.setenv("FAKE", str(tmp_path))
    return "--images", tmp_path / "a", tmp_path / "b"


@pytest.fixture
def solved(project, stills, tmp_path):
    """Any later call of COLMAP fails."""
    project.run("reconstruct", *stills, *FAKE, *SMALL)
    shutil.rmtree(tmp_path / "sparse")
    shutil.rmtree(project / ".gnomon")
    return project


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def has_position(path):
    return bool(Image.open(path).getexif().get_ifd(0x8825))


def assert_unmoved(project, before):
    after = centres(load(project / "05_dataset"))
    assert all(np.allclose(after[name], before[name], atol=1e-9) for name in {*after} & {*before})
    assert not (project / "kept/05_dataset/sparse").exists()
    return after


def test_the_models_and_the_table_hold_one_scene(project, stills):
    words = "reconstruct", *stills, *FAKE, *SMALL, "--export", "panoramas", "--json", "--quiet"
    result = json.loads(project.run(*words, "--mask-nadir", 1))
    folder, rows = project / "05_dataset", table(project)
    model, spheres = load(folder), load(folder / "panoramas")
    assert (result["verdict"], result["posed"], result["lost"]) == ("good", 8, [])
    assert result["points"] == model.num_points3D() > 350 and result["error_degrees"] < 1e-3
    assert result["commands"] == [f"ns-train splatfacto --data {folder}"]
    assert model.num_images() == 32 and spheres.cameras[1].model_name == "EQUIRECTANGULAR"
    places = [[float(rows[stem][axis]) for axis in "xyz"] for stem in STEMS]
    for m in (model, spheres):
        assert m.compute_mean_reprojection_error() < 1e-3
        numbers = [int(p.color[0]) + 256 * int(p.color[1]) for p in m.points3D.values()]
        found = [p.xyz for p in m.points3D.values()] + places
        assert misfit(found, [*POINTS[numbers], *map(position, range(8))]) < 1e-4
    for image in spheres.images.values():
        row = rows[Path(image.name).stem]
        turn = image.cam_from_world().rotation.inverse().quat
        assert abs(turn @ [float(row[f"q{axis}"]) for axis in "xyzw"]) == pytest.approx(1)
        assert int(row["points"]) >= image.num_points3D > 300
    assert places[0] == [0, 0, 0] and float(rows["b3"]["latitude"]) == pytest.approx(48.858333)

    transforms = json.loads((folder / "transforms.json").read_text())
    to_z_up = np.array(transforms["applied_transform"])[:, :3]
    assert (to_z_up @ [0, -1, 0] == [0, 0, 1]).all() and np.linalg.det(to_z_up) == 1
    for frame in transforms["frames"]:
        image = model.find_image_with_name(Path(frame["file_path"]).name)
        wanted = to_z_up @ image.cam_from_world().inverse().matrix() * [1, -1, -1, 1]
        assert np.allclose(frame["transform_matrix"][:3], wanted)
    assert [transforms[k] for k in ("fl_x", "fl_y", "cx", "cy")] == list(model.cameras[1].params)
    body = (folder / "points.ply").read_bytes().split(b"end_header\n")[1]
    cloud, points = np.frombuffer(body, "3<f4,3u1"), [p for _, p in sorted(model.points3D.items())]
    assert np.allclose(cloud["f0"], [to_z_up @ p.xyz for p in points], atol=1e-5)
    assert (cloud["f1"] == [p.color for p in points]).all()
    body = (
        sorted(folder.rglob("*.ply"))[-1].read_bytes().split(b"end_header\n")[1]
    )  # As Brush does.
    assert np.allclose(np.frombuffer(body, "3<f4,3<f4,3u1")["f0"], [p.xyz for p in points])


def test_the_dataset_holds_no_position(solved):
    before = centres(load(solved / "05_dataset"))
    assert all(map(has_position, (solved / "04_colmap/images/F").iterdir()))
    solved.run("reconstruct", "--export", "panoramas")
    pictures = list((solved / "05_dataset").rglob("*.[jp][pn]g"))
    assert len(pictures) == 40 and not any(map(has_position, pictures))
    assert (
        read(pictures[0].with_name("a1_F.jpg")) == read(solved / "03_cubemap/images/a1_F.jpg")
    ).all()
    solved.run("all", "--no-gps")
    assert not (solved / "04_colmap/database.db").exists()
    assert "latitude" not in table(solved)["a1"] and len(assert_unmoved(solved, before)) == 32
    assert "run `gnomon reconstruct`" in solved.run("extract", "--extract-jpeg-quality", 50)


@pytest.mark.parametrize("link", ["hardlink", "symlink"])
def test_editing_the_dataset_in_place_changes_nothing_else(solved, link):
    solved.run("reconstruct", "--mask-nadir", 60, "--rig-link", link)
    before = solved.contents()
    for path in (solved / "05_dataset/masks").iterdir():
        write(path, 255 - read(path))
    edited = files(solved / "05_dataset")
    assert solved.contents() == before
    assert "up to date" in solved.run("reconstruct") and files(solved / "05_dataset") == edited


@pytest.mark.parametrize("command", ["extract", "reconstruct"])
def test_dropped_and_forgotten_frames_leave_and_no_camera_moves(solved, command):
    before, whole = centres(load(solved / "05_dataset")), files(solved / "05_dataset")
    solved.run(command, "--drop", "a1")
    assert not any("a1" in name for name in [*assert_unmoved(solved, before), *table(solved)])
    solved.run("reconstruct", "--restore")
    assert files(solved / "05_dataset") == whole
    solved.run(command, "--forget", "b")
    assert len(assert_unmoved(solved, before)) == 20 and list(table(solved)) == STEMS[:5]
    assert b"b1" not in (solved / "05_dataset/transforms.json").read_bytes()
    solved.run(command, "--forget", "a")
    assert not list(solved.path.glob("poses.*")) and not (solved / "05_dataset").exists()


def test_masks_over_everything_fail_the_run_and_keep_the_poses(solved):
    before = centres(load(solved / "05_dataset"))
    for frame in solved.names("01_frames"):
        write(solved / f"02_masks/{frame[:-4]}.png", np.zeros((32, 64)))
    printed = solved.run("reconstruct", "--json", "--quiet", code=1)
    assert '"failed"' in printed and "every face is at least 95% masked" in printed
    assert "verdict bad" in (solved / "report.html").read_text()
    shutil.rmtree(solved / "02_masks")
    assert "Verdict: good" in solved.run("reconstruct")
    after = centres(load(solved / "05_dataset"))
    assert all(np.array_equal(after[name], before[name]) for name in before)


def test_masks_and_other_faces_reach_the_dataset_and_move_no_camera(solved):
    before = centres(load(solved / "05_dataset"))
    assert "no upper face" not in solved.run("cubemap", "--cubemap-skip-faces", "none")
    mask = np.full((32, 64), 255)
    mask[:, 22:42] = mask[:, 48:] = 0  # All of F, and half of R.
    write(solved / "02_masks/a2.png", mask)
    solved.run("rig")
    model = load(solved / "05_dataset")
    names = assert_unmoved(solved, before)
    assert len(names) == 47 and "a2_F.jpg" not in names and "a2_U.jpg" in names
    assert solved.names("05_dataset/masks") == sorted(name[:-3] + "png" for name in names)
    columns = [point.xy[0] for point in model.find_image_with_name("a2_R.jpg").points2D]
    assert len(columns) > 10 and max(columns) < 17
    assert model.compute_mean_reprojection_error() < 1e-3


def test_a_new_scale_keeps_the_old_model(solved):
    old = files(solved / "05_dataset/sparse")
    (solved / "05_dataset/sparse/0/test.txt").write_text("a trainer's")
    result = json.loads(solved.run("reconstruct", "--distance", "a1,a5.jpg,7", "--json", "--quiet"))
    after = centres(load(solved / "05_dataset"))
    assert np.linalg.norm(after["a5_F.jpg"]) == pytest.approx(7)
    assert result["scale_source"] == "distance" and any("kept" in n for n in result["notes"])
    old[Path("0/test.txt")] = b"a trainer's"
    assert files(solved / "kept/05_dataset/sparse") == old
    assert "up to date" in solved.run("reconstruct")
    solved.run("reconstruct", "--distance", "off")
    assert solved.names("kept") == ["05_dataset", "05_dataset-2"]
    assert files(solved / "05_dataset/sparse").items() < old.items()


def test_a_wrong_scale_is_refused_and_not_remembered(solved):
    solved.run("reconstruct", "--distance", "a1,a2,3")
    for words, message in [
        (["a1,a2"], "takes two frames and the metres"),
        (["a1,a2,1,5"], "takes two frames and the metres"),
        (["a1,zz,3"], "no frame 'zz'"),
        (["a1,a1,3"], "at one place"),
        (["a1,a2,3", "--camera-height", 2], "not both"),
    ]:
        assert message in solved.run("reconstruct", "--distance", *words, code=1)
    assert "up to date" in solved.run("reconstruct")


def test_new_frames_are_named_as_lacking_poses(solved, tmp_path):
    write_still(tmp_path / "b/b4.jpg", 9)
    assert "1 frame has no pose yet" in solved.run("all")
    assert table(solved)["b4"]["lost"] == "not solved yet"
    assert load(solved / "05_dataset").num_images() == 32


def test_a_damaged_poses_file_is_named(solved):
    (solved / "poses.bin").write_bytes((solved / "poses.bin").read_bytes()[:-1])
    assert "poses.bin: damaged" in solved.run("reconstruct", code=1)


def test_a_dataset_without_a_poses_file_keeps_its_cameras(solved):
    """As release 0.1.0 left them: hard links, with positions."""
    record = json.loads((solved / "gnomon.json").read_text())
    entries, before = record["files"], centres(load(solved / "05_dataset"))
    for name in [n for n in entries if n.startswith(("poses.", "05_dataset/"))]:
        if "/images/" in name:
            face = name.replace("05_dataset", "03_cubemap")
            (solved / name).unlink()
            (solved / name).hardlink_to(solved / face)
            entries[name] = {k: entries[face][k] for k in ("hash", "size")}
            entries[name]["recipe"] = entries[face]["hash"]
        elif not (name.endswith(".bin") and entries[name].pop("axes", None)):
            (solved / name).unlink()
            del entries[name]
    del record["dataset"], record["options"]["capture"]["engine"]
    (solved / "gnomon.json").write_text(json.dumps(record))
    old = files(solved / "05_dataset")
    solved.run("rig")
    assert files(solved / "05_dataset") == old
    solved.run("all", "--no-gps", "--drop", "b1")
    after = centres(load(solved / "05_dataset"))
    assert len(after) == 28 and all(np.allclose(after[name], before[name]) for name in after)
    assert not any(map(has_position, (solved / "05_dataset/images").iterdir()))
    assert files(solved / "kept/05_dataset").items() < old.items()
    assert "7 of 7 frames" in solved.run("reconstruct")


def test_gps_gives_metres_and_north_that_outlast_it(project, stills, tmp_path):
    for index, stem in enumerate(STEMS):
        x, _, z = 20 * position(index)
        path = next((tmp_path / stem[0]).glob(f"{stem}.*"))
        write_still(path, index, east=z, north=-x)
    words = "reconstruct", *stills, *FAKE, *SMALL, "--json", "--quiet"
    assert json.loads(project.run(*words))["scale_source"] == "gps"
    before = centres(load(project / "05_dataset"))
    x, _, z = 20 * position(7)
    assert before["b3_F.png"] == pytest.approx([z, 0, -x], abs=0.5)
    project.run("reconstruct", "--drop", "a1")
    assert "metres, by GPS" in project.run("reconstruct", "--no-gps")
    assert_unmoved(project, before)
