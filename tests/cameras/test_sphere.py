"""Pictures that show less than the sphere, or all of it in another shape."""

import struct

import numpy as np
import pytest
from capture.projects import ffmpeg, read, write
from scenes import (
    MP4,
    box,
    extract,
    film,
    fisheye,
    likeness,
    panorama,
    psnr,
    shares,
    tag_sphere,
    turn,
)

V1 = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")


def tags(left, top, width, height, full=(256, 128), projection="equirectangular"):
    names = "Left", "Top", "ImageWidth", "ImageHeight"
    values = {
        f"CroppedArea{k}Pixels": v for k, v in zip(names, (left, top, width, height), strict=True)
    }
    values |= {"FullPanoWidthPixels": full[0], "FullPanoHeightPixels": full[1]}
    values["ProjectionType"] = projection
    body = "".join(f"<p:{name}>\n {value}</p:{name}>" for name, value in values.items())
    return b'<?xml version="1.0"?><r xmlns:p="x"><by>\xe9</by>' + body.encode() + b"</r>"


def tag_v1(clip, xml):
    """Adds a box to the track. The index is at the file's end."""
    data, extra = bytearray(clip.read_bytes()), box(b"uuid", V1, xml)
    at = data.rindex(b"moov")
    for kind in (b"moov", b"trak"):
        at = data.index(kind, at)
        (size,) = struct.unpack_from(">I", data, at - 4)
        struct.pack_into(">I", data, at - 4, size + len(extra))
    data[at - 4 + size : at - 4 + size] = extra
    clip.write_bytes(data)
    return clip


def check_part(project, seen, pose=None):
    """`seen` is true where the frame should show the scene."""
    (name,) = project.names()
    frame, mask = (
        read(project / "01_frames" / name)[..., :3],
        read(project / "01_coverage" / name) > 0,
    )
    assert psnr(frame[mask], panorama(pose=pose)[mask]) > 44
    assert not (mask & ~seen).any() and mask.sum() > 0.8 * seen.sum()


@pytest.mark.parametrize(
    ("form", "window"),
    [
        ("webp", (0, 32, 256, 80)),
        ("webp", (192, 16, 128, 64)),
        ("v1", (0, 16, 256, 112)),
        ("v2", (64, 32, 128, 64)),
    ],
)
def test_a_part_is_placed_and_the_rest_masked(project, tmp_path, form, window):
    left, top, width, height = window
    part = np.roll(panorama(), -left, 1)[top : top + height, :width]
    given = ["--video", film(tmp_path / "a.mp4", part, options=MP4)] if form != "webp" else []
    if form == "v1":
        tag_v1(given[1], tags(*window))
    elif form == "v2":
        tag_sphere(given[1], (0, 0, 0), box(b"equi", struct.pack(">5I", 0, *[1 << 30] * 4)))
    else:
        write(tmp_path / "in/a.webp", part, lossless=True, xmp=tags(*window))
        given = ["--images", tmp_path / "in"]
    said = project.run("all", *given, "--extract-format", "png", "--cubemap-skip-faces", "none")
    seen = np.zeros((128, 256), bool)
    seen[top : top + height, :width] = True
    check_part(project, np.roll(seen, left, 1))
    assert f"{width * 360 // 256} by" in said
    for face in (project / "04_colmap/images").glob("*/*"):
        mask = read(project / "04_colmap/masks" / face.parent.name / f"{face.name}.png")
        assert read(face)[mask > 0].min(initial=255) > 20, face
    assert "up to date" in project.run("all")
    project.run("all", "--projection", "equirect")
    assert not (project / "01_coverage").exists() and not project.names("03_cubemap/masks")


def test_the_missing_part_turns_with_the_frame(project, tmp_path):
    write(tmp_path / "in/a.webp", panorama()[32:], lossless=True, xmp=tags(0, 32, 256, 96))
    extract(project, "--images", tmp_path / "in", "--rotate", "0,0,180")
    check_part(project, shares(256, 128)[1] < 0.75, turn(0, 0, 180))


def test_what_is_transparent_is_masked(project, tmp_path):
    seen = shares(256, 128)[1] > 0.2
    write(
        tmp_path / "in/a.png", np.dstack([panorama(), np.full(seen.shape, 255)]) * seen[..., None]
    )
    extract(project, "--images", tmp_path / "in")
    check_part(project, seen)


def test_tags_that_an_editor_left_behind(project, tmp_path):
    whole = tags(0, 0, 256, 128)
    write(tmp_path / "in/cropped.webp", panorama()[:, :200], xmp=whole)
    write(tmp_path / "in/padded.webp", panorama(), lossless=True, xmp=tags(0, 32, 256, 64))
    write(tmp_path / "in/squeezed.webp", panorama(256, 144), lossless=True, xmp=whole)
    assert "cropped.webp: 200x128 is no 2:1" in project.run("extract", "--images", tmp_path / "in")
    assert project.names() == ["padded.webp", "squeezed.webp"]
    assert all(likeness(read(project / "01_frames" / name)) > 44 for name in project.names())


@pytest.mark.parametrize("form", ["cylindrical", "cubemap", "mesh", "mesh.mkv", "still"])
def test_other_projections_are_refused_by_name(project, tmp_path, form):
    xml = tags(0, 0, 256, 128, projection="cylindrical")
    given = ["--video", film(tmp_path / "a.mp4", panorama(), options=MP4)]
    if form == "still":
        given = ["--images", write(tmp_path / "in/a.jpg", panorama(), xmp=xml).parent]
    elif form == "cylindrical":
        tag_v1(given[1], xml)
    else:
        tag_sphere(given[1], (0, 0, 0), box(b"mshp" if form == "mesh" else b"cbmp", bytes(12)))
    if form == "mesh.mkv":
        ffmpeg("-i", given[1], "-c copy", given.pop().with_suffix(".mkv"))
        given.append(tmp_path / "a.mkv")
        given[1].write_bytes(given[1].read_bytes().replace(b"vq\x81\2", b"vq\x81\3"))
    name = {"still": "cylindrical", "mesh.mkv": "mesh"}.get(form, form)
    assert f"a {name} projection" in project.run("extract", *given, code=1)
    assert not (project / "gnomon.json").exists()


def test_two_eyes_are_refused(project, other, tmp_path):
    circles = [fisheye(turn(yaw), 180, 128) for yaw in (0, 3)]
    halves = [panorama(pose=turn(yaw))[:, 64:192] for yaw in (0, 3)]
    for i, picture in enumerate([np.hstack(circles), np.vstack(circles), np.hstack(halves)]):
        write(tmp_path / f"in/{i}.png", picture)
    assert "two eyes" in project.run("extract", "--images", tmp_path / "in", code=1)
    assert "two eyes" in project.run(
        "extract", "--video", film(tmp_path / "a.mkv", *circles), code=1
    )
    write(tmp_path / "in/symmetric.png", np.tile(panorama(128, 128), (1, 2, 1)))
    assert other.run("extract", "--images", tmp_path / "in").count("two eyes") == 3
    assert other.names() == ["symmetric.png"]


def test_an_untagged_stereo_panorama_gives_its_upper_eye(project, tmp_path):
    write(tmp_path / "in/a.png", np.vstack([panorama(512, 128, turn(yaw)) for yaw in (0, 2)]))
    assert likeness(extract(project, "--images", tmp_path / "in")[0]) > 44


def test_own_frames_must_be_whole(project):
    write(project / "01_frames/a.jpg", panorama()[32:96, :128], xmp=tags(0, 32, 128, 64))
    assert "part of the sphere" in project.run("cubemap", code=1)


@pytest.mark.parametrize("sign", ["tag", "pixels", "option"])
def test_a_whole_sphere_is_stretched(project, tmp_path, sign):
    options = MP4 + (" -aspect 2" if sign == "pixels" else "")
    clip = film(tmp_path / "a.mp4", panorama(256, 144), options=options)
    if sign == "tag":
        tag_sphere(clip, (0, 0, 0), box(b"equi", bytes(20)))
    if sign == "option":
        assert "--projection equirect" in project.run("all", "--video", clip, code=1)
    frame, _ = extract(project, "--video", clip, *["--projection=equirect"] * (sign == "option"))
    assert frame.shape == (144, 288, 3) and likeness(frame) > 44
    project.run("all")
