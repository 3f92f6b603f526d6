"""A second run does what is missing, and never costs the user a file."""

import filecmp
import json
import os
import shutil
import subprocess

import numpy as np
import pytest
from projects import Project, make_clip, noise, read, write

HALF_MASK = np.repeat([[0], [255]], 32, 0).repeat(128, 1)


@pytest.fixture(scope="module")
def original(gnomon, clip, tmp_path_factory):
    project = Project(gnomon, tmp_path_factory.mktemp("original") / "project")
    project.run("all", "--video", clip, "--extract-chunk-size", 20)
    return project


@pytest.fixture
def done(project, original):
    subprocess.run(["cp", "-a", original.path, project.path], check=True)  # With its hard links.
    return project


def stem(project, index=0):
    return project.names()[index][:-4]


def test_nothing_is_redone(done, clip):
    before = done.stamps(), (done / "gnomon.json").stat().st_mtime_ns
    assert "up to date" in done.run("all", "--video", clip)
    assert (done.stamps(), (done / "gnomon.json").stat().st_mtime_ns) == before


def test_a_copy_of_the_project_is_still_ours(done, other):
    shutil.copytree(done.path, other.path, copy_function=shutil.copyfile)
    assert "up to date" in other.run("all")
    assert "kept" not in other.run("all", "--cubemap-face-size", 16)


@pytest.mark.parametrize(
    "change",
    [
        ("--extract-chunk-size", 35),
        ("--extract-format", "png"),
        ("--extract-scale", 64),
        ("--rotate", "10,5,0"),
        ("--cubemap-face-size", 20, "--cubemap-skip-faces", "B,L"),
        ("--layout", "overlap12"),
    ],
)
def test_changed_options_give_a_fresh_runs_result(done, other, clip, change):
    (done / "04_colmap/database.db").touch()
    assert "stale" in done.run("all", *change) or "--extract-scale" in change
    (done / "04_colmap/database.db").unlink()
    other.run("all", "--video", clip, "--extract-chunk-size", 20, *change)
    assert done.contents() == other.contents()
    assert done.names("04_colmap/images") == other.names("04_colmap/images")


def test_options_are_kept_until_reset(done):
    done.run("all", "--cubemap-jpeg-quality", 50)
    assert len(done.picks()) == 3
    done.run("all", "--reset-options", "--cubemap-face-size", 8)
    assert len(done.picks()) == 2


def test_an_option_typed_into_the_record(done):
    record = done / "gnomon.json"
    record.write_text("\ufeff" + record.read_text().replace('size": "32"', 'size": 20'), "utf-8")
    assert "of 20 pixels" in done.run("cubemap")


def test_single_stages_leave_nothing_stale(done):
    done.run("extract", "--extract-chunk-size", 60)
    assert done.names("04_colmap/images/F") == done.names()
    done.run("cubemap", "--cubemap-face-size", 20)
    assert read(done / "04_colmap/images/F" / done.names()[0]).shape == (20, 20, 3)
    before = done.contents()
    done.run("rig", "--rig-intrinsics", "half")
    assert all(done.contents()[n] != before[n] for n in before if n.startswith(("03", "04")))


def test_inputs_accumulate_until_forgotten(done, tmp_path):
    before = done.stamps()
    second = make_clip(tmp_path / "elsewhere/walk.mp4", source="testsrc", seconds=1)
    done.run("all", "--video", second, "--extract-chunk-size", 10)
    assert before.items() <= done.stamps().items() and len(done.picks()) == 6
    assert "no such input" in done.run("extract", "--forget", "stroll", code=1)
    done.run("extract", "--forget", "walk-elsewhere")
    assert done.stamps() == before
    done.run("extract", "--forget", "walk")
    assert not done.files()


def test_a_changed_video_replaces_its_work(project, other, tmp_path):
    project.run("all", "--video", make_clip(tmp_path / "a.mp4"))
    project.run("all", "--video", make_clip(tmp_path / "a.mp4", source="testsrc", seconds=1))
    other.run("all", "--video", tmp_path / "a.mp4")
    assert project.contents() == other.contents()


def test_a_video_may_move_or_go(project, tmp_path):
    project.run("all", "--video", make_clip(tmp_path / "old/a.mp4"))
    (tmp_path / "old").rename(tmp_path / "new")
    assert "up to date" in project.run("all", "--video", tmp_path / "new/a.mp4")
    shutil.rmtree(tmp_path / "new")
    assert "is gone" in project.run("all", "--cubemap-face-size", 20)
    assert read(project / "04_colmap/images/F" / project.names()[0]).shape == (20, 20, 3)


def test_a_deleted_frame_stays_away_until_restored(done):
    before, gone = done.contents(), stem(done, 1)
    (done / f"01_frames/{gone}.jpg").unlink()
    for _ in range(2):
        done.run("all")
        assert done.contents() == {n: v for n, v in before.items() if gone not in n}
    done.run("all", "--drop", stem(done), "--restore", gone)
    assert len(done.picks()) == 2 and stem(done) == gone
    done.run("all", "--restore")
    assert done.contents() == before


def test_deleted_faces_and_folders_come_back(done):
    before = done.contents()
    (done / f"03_cubemap/images/{stem(done)}_B.jpg").unlink()
    for folder in ("01_frames", "04_colmap"):
        shutil.rmtree(done / folder)
    done.run("all")
    assert done.contents() == before


def test_edited_and_added_frames_are_the_truth(done):
    edited = write(done / f"01_frames/{stem(done)}.jpg", np.full((64, 128, 3), 200))
    write(done / "01_frames/my own.png", np.full((64, 128), 100))
    content = edited.read_bytes()
    done.run("all", "--extract-format", "png", "--extract-chunk-size", 60)
    assert edited.read_bytes() == content and not edited.with_suffix(".png").exists()
    assert np.abs(read(done / "04_colmap/images/L" / edited.name) - 200).max() <= 1
    assert (read(done / "04_colmap/images/L/my_own.png") == 100).all()
    assert "kept" in done.run("extract", "--forget", "walk")
    assert (done / "kept/01_frames" / edited.name).read_bytes() == content
    assert done.names() == ["my own.png"]


@pytest.mark.parametrize("spelling", ["{}.png", "{}.jpg.png"])
def test_a_users_mask_goes_through(done, spelling):
    mask = write(done / "02_masks" / spelling.format(stem(done)), HALF_MASK)
    done.run("all")
    for index in range(3):
        face = read(done / f"04_colmap/masks/R/{stem(done, index)}.jpg.png")
        assert (face[16:] == 255).all() and (face[:16] == (255 if index else 0)).all()
    mask.unlink()
    done.run("all")
    assert not (done / "04_colmap/masks").exists()


@pytest.mark.parametrize("place", ["03_cubemap/masks/{}_F.png", "04_colmap/masks/F/{}.jpg.png"])
@pytest.mark.parametrize("in_place", [True, False])
def test_a_repainted_mask_survives(done, place, in_place):
    source = write(done / f"02_masks/{stem(done)}.png", HALF_MASK)
    done.run("all")
    path, painted = done / place.format(stem(done)), (noise(32, 32) > 127) * 255
    if not in_place:
        path.unlink()
    write(path, painted)
    write(source, 255 - HALF_MASK)
    done.run("all")
    assert (read(done / f"04_colmap/masks/F/{stem(done)}.jpg.png") == painted).all()
    assert "kept" in done.run("all", "--cubemap-face-size", 20)
    assert any((read(p) == painted).all() for p in (done / "kept").rglob("*.png"))
    assert {read(p).shape for p in (done / "04_colmap/masks").rglob("*.png")} == {(20, 20)}


def test_an_edit_that_keeps_size_and_time_is_not_lost(done):
    face = done / f"03_cubemap/images/{stem(done)}_F.jpg"
    shutil.copystat(face, write(done / "time.png", [[0]]))
    edited = face.read_bytes().replace(b"JFIF\0\1\1", b"JFIF\0\1\2")
    face.write_bytes(edited)
    shutil.copystat(done / "time.png", face)
    done.run("all", "--cubemap-face-size", 20)
    assert (done / "kept/03_cubemap/images" / face.name).read_bytes() == edited


@pytest.mark.parametrize("resume", [True, False])
def test_faces_that_are_not_on_record(project, resume):
    write(project / "01_frames/a.png", noise(32, 64))
    write(project / "03_cubemap/images/a_F.png", np.full((32, 32), 7))
    project.run("cubemap", *["--cubemap-resume"] * resume)
    project.run("cubemap")
    assert (read(project / ("" if resume else "kept") / "03_cubemap/images/a_F.png") == 7).all()
    assert len(project.names("03_cubemap/images")) == 4


def test_an_edited_csv_decides(done):
    csv = done / "walk.metadata.csv"
    rows = csv.read_text().splitlines()
    rows[6] = "5,99999,100,50,1"
    text = "\ufeff" + "\r\n".join(rows).replace(",", ";").replace(".", ",")
    csv.write_bytes(text.encode())
    done.run("all")
    assert done.picks()[0] == 5 and csv.read_bytes() == text.encode()
    done.run("all", "--extract-regenerate-metadata")
    assert done.picks()[0] != 5 and (done / "kept" / csv.name).read_bytes() == text.encode()


def test_a_record_that_points_outside_is_left_alone(done):
    text = json.dumps(json.loads((done / "gnomon.json").read_text()) | {"files": {"../x": {}}})
    (done / "gnomon.json").write_text(text)
    assert "outside the project" in done.run("all", code=1)
    assert (done / "gnomon.json").read_text() == text


def test_an_edit_through_a_link_outlives_its_twin(done):
    write(done / f"02_masks/{stem(done)}.png", HALF_MASK)
    done.run("all")
    painted = write(done / f"04_colmap/masks/F/{stem(done)}.jpg.png", noise(32, 32))
    done.run("all")
    shutil.rmtree(done / "03_cubemap")
    done.run("all")
    assert (read(done / "kept" / painted.relative_to(done.path)) == noise(32, 32)).all()


def test_other_cameras_set_a_repainted_mask_aside(done):
    write(done / f"02_masks/{stem(done)}.png", HALF_MASK)
    write(done / "02_masks/typo.png", HALF_MASK)
    assert "typo.png" in done.run("all")
    write(done / f"03_cubemap/masks/{stem(done)}_F.png", noise(32, 32))
    assert "kept" in done.run("all", "--cubemap-fov", 130)
    assert set(read(done / f"04_colmap/masks/F/{stem(done)}.jpg.png").flat) == {0, 255}


def test_a_video_is_known_when_copied_along_or_renamed(project, other, tmp_path):
    project.path, other.path = tmp_path / "one/p", tmp_path / "two/p"
    project.run("all", "--video", make_clip(tmp_path / "one/a.mp4"))
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    other.run("all", "--video", tmp_path / "two/a.mp4")
    other.run("all", "--video", (tmp_path / "two/a.mp4").rename(tmp_path / "b.mp4"))
    assert other.contents() == project.contents()


def test_a_refused_change_costs_nothing(done):
    before = done.stamps()
    assert "no frame lies" in done.run("all", "--start", 100, "--rotate", "5,0,0", code=1)
    assert "up to date" in done.run("all") and done.stamps() == before
    done.run("all", "--forget", "walk")
    assert not done.files()


def test_the_copy_of_a_still_that_is_gone_is_kept(project, tmp_path):
    first, _ = (write(tmp_path / f"card/{n}.png", noise(32, 64, seed=n)) for n in (1, 2))
    project.run("all", "--images", first.parent)
    first.unlink()
    project.run("all")
    assert project.names("04_colmap/images/F") == ["2.png"]
    assert (read(project / "kept/01_frames/1.png") == noise(32, 64, seed=1)).all()


@pytest.mark.parametrize("command", ["cubemap", "rig"])
def test_a_deleted_mask_of_ours_leaves_the_faces_but_not_in_silence(done, command):
    mask = done / f"04_colmap/masks/F/{stem(done)}.jpg.png"
    done.run("masks", "--mask-nadir", 60)
    capped = read(mask)
    (done / f"02_masks/{stem(done)}.png").unlink()
    assert "1 frame has no panorama mask" in done.run(command)
    assert read(mask).all() and not capped.all()
    write(done / "02_masks" / mask.name.replace(".jpg", ""), HALF_MASK)
    assert "Note" not in done.run("masks")
    assert not read(mask)[:16].any() and (read(mask)[16:] == capped[16:]).all()


@pytest.mark.parametrize("paint", [0, 255])
def test_a_mask_painted_on_a_transparent_layer(done, paint):
    alpha = HALF_MASK if paint else 255 - HALF_MASK
    write(
        done / f"02_masks/{stem(done)}.png", np.dstack([np.full_like(alpha, paint)] * 3 + [alpha])
    )
    done.run("cubemap")
    face = read(done / f"03_cubemap/masks/{stem(done)}_F.png")
    assert not face[:16].any() and face[16:].all()


def test_a_turn_turns_the_users_panorama_masks(project, tmp_path):
    picture = np.full((64, 128), 255)
    picture[20:40, 50:80] = 0
    project.run("all", "--images", write(tmp_path / "yard/a.png", picture).parent)
    mask = write(project / "02_masks/a.png", picture)
    face = write(project / "03_cubemap/masks/a_R.png", np.eye(32) * 255)
    assert "Note" not in project.run("all", "--rotate", "360,0,0")
    for turn in ("40,20,0", "-30,0,25"):
        project.run("all", "--rotate", turn)
        frame = read(project / "01_frames/a.png")[..., 0] > 127
        assert (frame != (read(mask) > 0)).sum() < 30 and (frame != (picture > 0)).sum() > 300
    assert np.array_equal(read(project / "kept/02_masks/a.png"), picture)
    assert (project / "kept" / face.relative_to(project.path)).exists()
    assert not read(project / "04_colmap/masks/F/a.png.png").all()


@pytest.mark.parametrize("meanwhile", [(), ("--cubemap-fov", 100), ("--rotate", "0,0,180")])
def test_a_restored_frame_gets_back_the_edits_that_fit(done, meanwhile):
    masks, name = ("--no-skip-masks", "--mask-nadir", 60), stem(done)
    done.run("masks", *masks[1:])
    whole = write(done / f"02_masks/{name}.png", HALF_MASK)
    face = write(done / f"03_cubemap/masks/{name}_F.png", np.eye(32) * 255)
    done.run("all", "--drop", name)
    assert not whole.exists() and not face.exists()
    done.run("all", "--restore", *masks, *meanwhile)
    assert np.array_equal(read(whole), HALF_MASK[:: -1 if "--rotate" in meanwhile else 1])
    in_rig = read(done / f"04_colmap/masks/F/{name}.jpg.png")
    assert np.array_equal(in_rig, np.eye(32) * 255) == (not meanwhile)
    assert (done / "kept").exists() == bool(meanwhile)


def test_a_wrong_or_empty_name_drops_nothing(done):
    assert "'typo'" in done.run("all", "--drop", stem(done), "typo", code=1)
    assert "up to date" in done.run("all", "--drop", "")


def test_the_rig_alone_follows_a_repainted_panorama_mask(done):
    done.run("masks", "--mask-nadir", 60)
    write(done / f"02_masks/{stem(done)}.png", HALF_MASK)
    (done / f"03_cubemap/masks/{stem(done, 1)}_F.png").unlink()
    done.run("rig")
    changed, bare = (read(done / f"04_colmap/masks/F/{stem(done, i)}.jpg.png") for i in (0, 1))
    assert not changed[:16].any() and changed[16:].all() and bare.all()


def test_a_damaged_mask_stops_the_run_before_it_begins(project, clip):
    mask = write(project / "02_masks/walk_000003.png", noise(64, 128))
    mask.write_bytes(mask.read_bytes()[:4000])
    assert str(mask) in project.run("all", "--video", clip, code=1)
    assert not project.names()


def test_folders_named_like_pictures_are_passed_over(project, tmp_path):
    still = write(tmp_path / "yard/a.png", noise(32, 64))
    for folder in (
        still.with_name("x.jpg"),
        project / "01_frames/y.jpg",
        project / "02_masks/a.png.png",
    ):
        folder.mkdir(parents=True)
    project.run("all", "--images", still.parent)
    assert project.names("04_colmap/images/F") == ["a.png"]


def overwrite_unseen(path, offset):
    """Changes a byte, but neither the size nor the time."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\1")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_still_is_remembered_only_until_it_changes(project, tmp_path):
    still = write(tmp_path / "yard/a.bmp", np.zeros((32, 64, 3)))
    for _ in range(2):  # The first may find it too new to remember.
        project.run("extract", "--images", still.parent)
    assert (project / ".gnomon/digests").exists()
    overwrite_unseen(still, 1000)
    project.run("extract")
    assert (project / "01_frames/a.bmp").read_bytes() == still.read_bytes()


def test_any_byte_of_a_large_video_counts(project, clip, tmp_path):
    video = tmp_path / "walk.mp4"
    video.write_bytes(clip.read_bytes() + b"\0\0\0\0free")
    os.truncate(video, 65 << 20)
    project.run("extract", "--video", video)
    video.touch()
    assert "up to date" in project.run("extract")
    overwrite_unseen(video, 100_000)  # Between two of the fingerprint's samples.
    assert "Wrote 3 files" in project.run("extract")
    assert "up to date" in project.run("extract")


def test_any_byte_of_a_large_still_counts(project, tmp_path):
    still = write(tmp_path / "yard/a.bmp", np.zeros((32, 64, 3)))
    os.truncate(still, 65 << 20)
    project.run("extract", "--images", still.parent)
    overwrite_unseen(still, 100_000)  # Between two of the fingerprint's samples.
    project.run("extract")
    assert filecmp.cmp(project / "01_frames/a.bmp", still, shallow=False)
    assert "up to date" in project.run("extract")


@pytest.mark.parametrize("source", ["card/a.mp4", "card"])
def test_a_dropped_frame_that_is_the_only_copy_is_kept(project, clip, tmp_path, source):
    for name in "ab":
        write(tmp_path / f"card/{name}.png", noise(32, 64))
    shutil.copy(clip, tmp_path / "card/a.mp4")
    project.run("all", "--images" if source == "card" else "--video", tmp_path / source)
    before, name = project.contents(), project.names()[0]
    assert "kept" not in project.run("all", "--drop", name)
    project.run("all", "--restore")
    shutil.rmtree(tmp_path / "card")
    project.run("all", "--drop", name)
    assert name not in project.names()
    project.run("all", "--restore")
    assert project.contents().keys() == before.keys() and not (project / "kept").exists()
    assert (project / "01_frames" / name).read_bytes() == before[f"01_frames/{name}"]


@pytest.mark.parametrize("command", ["all", "cubemap"])
def test_a_frame_that_is_put_back_gets_its_mask_back(done, tmp_path, command):
    done.run("masks", "--mask-nadir", 60)
    frame = done / "01_frames" / done.names()[0]
    write(done / f"02_masks/{frame.stem}.png", HALF_MASK)
    frame.rename(tmp_path / "aside")
    done.run(command)
    (tmp_path / "aside").rename(frame)
    done.run(command)
    in_rig = read(done / f"04_colmap/masks/F/{frame.name}.png")
    assert not in_rig[:16].any() and in_rig[16:].all() and not (done / "kept").exists()
    frame.unlink()
    assert "Dropped 1 frame" in done.run("all") and not frame.exists()


def test_a_turn_reaches_the_masks_of_frames_that_are_not_picked(done):
    names = [f"02_masks/{stem(done, 2)}.png", f"03_cubemap/masks/{stem(done, 1)}_F.png"]
    done.run("all", "--end", 20)
    for name in [*names, "02_masks/stroll_000050.png"]:
        write(done / name, HALF_MASK)
    done.run("extract", "--rotate", "180,0,0")
    assert all((done / "kept" / name).exists() for name in names)
    assert not (done / "kept/02_masks/stroll_000050.png").exists()


def test_another_projection_sets_masks_aside_if_it_changes_the_frames(done):
    mask = write(done / f"02_masks/{stem(done)}.png", HALF_MASK)
    done.run("extract", "--projection", "equirect")
    assert mask.exists()
    done.run("extract", "--projection", "dual-fisheye")
    assert not mask.exists() and (done / "kept/02_masks" / mask.name).exists()


def test_the_rig_alone_follows_the_deletion_of_all_masks(done):
    write(done / f"02_masks/{stem(done)}.png", HALF_MASK)
    done.run("all")
    shutil.rmtree(done / "02_masks")
    done.run("rig")
    assert not [name for name in done.files() if "masks" in name]
