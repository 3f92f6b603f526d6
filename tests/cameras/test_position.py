"""A still's position reaches its faces, as Pillow reads them, and nothing else of its EXIF does."""

import numpy as np
import pytest
from capture.projects import read, write
from PIL import Image
from PIL.TiffImagePlugin import IFDRational
from scenes import lenses, panorama

GPS = 0x8825
PLACE = {1: "S", 2: (33.0, 51.0, 24.5), 3: "W", 4: (70.0, 39.0, 1.25), 5: b"\1", 6: 12.5}


def photograph(path, pixels=None, place=PLACE, endian="<"):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({271: "Maker", 272: "Model 360", GPS: {**place, 17: 45.0}})
    return write(path, panorama(64) if pixels is None else pixels, exif=exif.tobytes())


def place_of(path):
    with Image.open(path) as image:
        exif = image.getexif()
        place = {tag: value for tag, value in exif.get_ifd(GPS).items() if tag}
        image.load()
        return place, 271 in exif or 272 in exif


def faces(project):
    paths = [*project.path.glob("03_cubemap/images/*"), *project.path.glob("04_colmap/images/*/*")]
    assert paths
    return paths


def test_every_format(project, other, tmp_path):
    for extension in ("jpg", "png", "tif", "webp"):
        photograph(tmp_path / f"in/{extension}.{extension}")
    photograph(tmp_path / "in/big.jpg", endian=">")
    project.run("all", "--images", tmp_path / "in")
    other.run("all", "--images", tmp_path / "in", "--no-gps")
    assert len(faces(project)) == 40
    for face in faces(project):
        bare = other / face.relative_to(project.path)
        assert place_of(face) == (PLACE, False) and place_of(bare) == ({}, False)
        assert (read(face) == read(bare)).all()
    for name in project.names():
        assert place_of(other / "01_frames" / name) == ({}, False)
        assert (read(other / "01_frames" / name) == read(project / "01_frames" / name)).all()


@pytest.mark.parametrize("options", ["--rotate 10,0,0", "--extract-format png", ""])
def test_reencoded_frames_carry_it_on(project, tmp_path, options):
    photograph(tmp_path / "in/a.jpg", None if options else np.hstack(lenses()))
    project.run("extract", "--images", tmp_path / "in", *options.split())
    project.run("cubemap")
    for path in [*faces(project), project / "01_frames" / project.names()[0]]:
        assert place_of(path) == (PLACE, False)


def test_a_later_start_refuses_to_change_the_footage(project, tmp_path):
    photograph(tmp_path / "in/a.jpg")
    project.run("all", "--images", tmp_path / "in", "--rotate=90,0,0")
    before = project.contents()
    for option in "--rotate=0,0,0", "--projection=flat", "--tone-map=pq", "--gps-offset=2":
        said = project.run("all", option, "--start-stage", "cubemap", code=1)
        assert option.split("=")[0] in said and "leave out --start-stage" in said
    project.run("all", "--rotate=90,0,0", "--tone-map=auto", "--start-stage", "cubemap")
    assert project.contents() == before


def test_no_gps_on_a_rerun_and_back(project, tmp_path):
    photograph(tmp_path / "in/a.jpg")
    project.run("all", "--images", tmp_path / "in")
    before = project.contents()
    assert "would keep" in project.run("all", "--no-gps", "--start-stage", "rig", code=1)
    project.run("cubemap", "--no-gps")
    project.run("all", "--no-gps", "--start-stage", "rig")
    assert not any(place_of(face)[0] for face in faces(project))
    project.run("all")
    assert not place_of(project / "01_frames/a.jpg")[0]
    project.run("all", "--reset-options", "--cubemap-face-size", 32)
    assert project.contents() == before


@pytest.mark.parametrize("on_record", [False, True])
def test_no_gps_reaches_earlier_inputs(project, tmp_path, on_record):
    a, b, c = (photograph(tmp_path / f"{name}/{name}.jpg") for name in "abc")
    project.run("all", "--images", a.parent, b.parent)
    b.unlink()
    if on_record:
        project.run("cubemap", "--no-gps")
    project.run("all", "--images", c.parent, "--no-gps")
    assert project.names() == ["a.jpg", "b.jpg", "c.jpg"]
    assert not any(b"Exif" in content for content in project.contents().values())
    assert on_record or "up to date" in project.run("all")


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_no_gps_wherever_a_jpeg_hides_it(project, tmp_path, options):
    tagged = photograph(tmp_path / "preview.jpg").read_bytes()
    exif = tagged[20 : 22 + int.from_bytes(tagged[22:24], "big")]
    path = write(tmp_path / "in/a.jpg", panorama(64), icc_profile=b"colours", **options)
    plain = path.read_bytes()
    comment, photoshop = (marker + exif[2:] for marker in (b"\xff\xfe", b"\xff\xed"))
    head = plain[:20] + b"\xff\xff" + comment + photoshop + exif
    path.write_bytes(head + plain[20:-2] + exif + plain[-2:] + tagged)
    project.run("extract", "--images", tmp_path / "in", "--no-gps")
    assert (project / "01_frames/a.jpg").read_bytes() == plain


def test_partial_positions(project):
    level = {tag: PLACE[tag] for tag in (1, 2, 3, 4)}
    photograph(project / "01_frames/level.jpg", place=level)
    photograph(project / "01_frames/unfixed.jpg", place=PLACE | {2: (IFDRational(0, 0),) * 3})
    photograph(project / "01_frames/zero.tif", place=PLACE | {2: (0, 0, 0), 4: (0, 0, 0)})
    photograph(project / "01_frames/void.jpg", place=PLACE | {9: "V"})
    project.run("cubemap")
    assert place_of(project / "03_cubemap/images/zero_F.tif")[0] == {}
    assert place_of(project / "03_cubemap/images/void_F.jpg")[0] == {}
    assert place_of(project / "03_cubemap/images/level_F.jpg")[0] == level
    assert place_of(project / "03_cubemap/images/unfixed_F.jpg")[0] == {}


def test_a_later_start_refuses_a_new_input(project, other, tmp_path):
    a, b = (photograph(tmp_path / f"{name}/{name}.jpg").parent for name in "ab")
    project.run("all", "--images", a)
    said = project.run("all", "--images", a, b, "--start-stage", "cubemap", code=1)
    assert f"{b} joins the project" in said and "leave out --start-stage" in said
    assert "up to date" in project.run("all", "--images", a, "--start-stage", "cubemap")
    assert "joins the project" in other.run(
        "all", "--images", a, "--start-stage", "cubemap", code=1
    )
    photograph(other / "01_frames/own.jpg")
    assert f"Did not read {a}" in other.run("all", "--images", a, "--start-stage", "cubemap")


def test_no_gps_reaches_our_frames_in_kept(project, tmp_path):
    removed, dropped, edited, _ = (photograph(tmp_path / f"in/{name}.jpg") for name in "abcd")
    project.run("all", "--images", tmp_path / "in")
    pixels = read(removed)
    theirs = photograph(project / "01_frames/c.jpg", 255 - panorama(64)).read_bytes()
    removed.unlink()
    project.run("all", "--drop", "c")
    (tmp_path / "in").rename(tmp_path / "away")
    project.run("all", "--drop", "b")
    assert all(place_of(project / f"kept/01_frames/{name}.jpg")[0] for name in "abc")

    said = project.run("all", "--no-gps")
    assert f"still in 1, such as {project / 'kept/01_frames' / edited.name}" in said
    tagged = [path for path in project.path.rglob("*.jpg") if b"Exif" in path.read_bytes()]
    assert tagged == [project / "kept/01_frames/c.jpg"]
    assert (project / "kept/01_frames/c.jpg").read_bytes() == theirs
    assert (read(project / "kept/01_frames/a.jpg") == pixels).all()
    assert "up to date" in project.run("all")

    project.run("all", "--restore", "b")  # It is still ours, so it follows its source again.
    assert place_of(project / "01_frames" / dropped.name) == ({}, False)
    (tmp_path / "away").rename(tmp_path / "in")
    project.run("all", "--no-gps=false")
    assert place_of(project / "01_frames" / dropped.name) == place_of(dropped)
