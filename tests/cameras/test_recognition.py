"""Telling what footage is, and what its metadata asks for."""

import numpy as np
import pytest
from capture.projects import X264, noise, read, write
from PIL import Image
from scenes import (
    MP4,
    add_trailer,
    box,
    extract,
    film,
    lenses,
    likeness,
    panorama,
    shares,
    strips,
    tag_sphere,
    turn,
)

XMP = '<rdf:Description GPano:ProjectionType="equirectangular" {}/>'


def dark_panoramas():
    u, v = (s[..., None] for s in shares(256, 128))
    day, grain = panorama(), noise(128, 256, 3) // 64
    windows = (abs(u % 0.5 - 0.25) < 0.12) & (abs(v - 0.4) < 0.25)
    for band in (0.15, 0.25, 0.3, 0.33, 0.36, 0.4, 0.45):
        yield day * (abs(v - 0.5) < band)  # Black caps.
    yield day * np.exp(-(((v - 0.5) / 0.2) ** 2)) + grain  # A street at night.
    yield day * (v > 0.5) + grain  # Lit ground.
    yield day * windows + grain  # A dark room.
    yield day * np.cos(2 * np.pi * (u - 0.25)) ** 4 * np.sin(np.pi * v) ** 6  # Two lamps.
    yield (180 - 60 * (abs(u % 0.5 - 0.25) > 0.24)) * np.sin(np.pi * v) ** 2 + grain  # Mist.
    yield day / 12
    yield grain


def test_dark_panoramas_stay_as_they_are(project, tmp_path):
    paths = [write(tmp_path / f"in/{i}.png", p) for i, p in enumerate(dark_panoramas())]
    said = project.run("extract", "--images", tmp_path / "in")
    assert "too dark to tell" in said
    for path in paths:
        assert (project / "01_frames" / path.name).read_bytes() == path.read_bytes(), path.name


def test_dark_fisheyes_are_found(project, tmp_path):
    day, v = np.hstack(lenses(side=128)), shares(256, 128)[1][..., None]
    grain = noise(128, 256, 3) // 64
    covered = np.hstack([day[:, :128], 0 * day[:, 128:]])
    pictures = [day / 10 + grain, day * (v > 0.5) + grain, day * [0, 0, 1], day * 0.8 + 30, covered]
    for i, picture in enumerate(pictures):
        write(tmp_path / f"in/{i}.png", picture)
    said = project.run("extract", "--images", tmp_path / "in")
    assert f"(first of {len(pictures)}): dual fisheye" in said


def test_real_panoramas_are_not_fisheye(project, data, tmp_path):
    for path in [*data.glob("pano/photo/*.jpg"), data / "pano/seq_gopromax/GS018423_1.jpg"]:
        small = np.asarray(Image.open(path))[::8, ::8] / 255
        for gamma in (1, 3, 8):
            write(tmp_path / f"in/{path.stem}{gamma}.png", 255 * small**gamma)
            write(tmp_path / f"in/{path.stem}{gamma}flat.png", 80 + 128 * small**gamma)
    assert "dual fisheye" not in project.run("extract", "--images", tmp_path / "in")


def test_fade_from_black(project, tmp_path):
    clip = film(
        tmp_path / "a.mp4", np.hstack(lenses()), options=X264 + " -vf fade=in:8:4", frames=14
    )
    assert "dual fisheye" in project.run("extract", "--video", clip)


def test_a_long_dark_opening_and_a_lifted_black(project, tmp_path):
    options = X264 + " -g 20 -vf fade=in:100:2"
    dark = film(tmp_path / "a.mp4", np.hstack(lenses(side=64)), options=options, frames=120)
    flat = film(tmp_path / "b.mp4", np.hstack(lenses(side=64)) / 2 + 95, options=X264)
    said = project.run("extract", "--video", dark, flat, "--extract-chunk-size", 120)
    assert "a: dual fisheye" in said and "b: dual fisheye" in said and "too dark" not in said
    assert "up to date" in project.run("extract", "--tone-map", "off")


def test_real_lenses_in_a_flat_profile(project, data, tmp_path):
    lenses = read(data / "pano/unstitched/gear360_dualfisheye.png")[..., :3]
    for black in (50, 80, 110):
        write(tmp_path / f"in/{black}.png", black + lenses[::8, ::8] / 2)
    assert "(first of 3): dual fisheye" in project.run("extract", "--images", tmp_path / "in")


def test_equirect_overrides_the_guess(project, tmp_path):
    circles = np.hstack(lenses())
    clip = film(tmp_path / "a.mkv", circles)
    assert (extract(project, "--video", clip, "--projection", "equirect")[0] == circles).all()
    assert likeness(extract(project, "--projection", "auto")[0]) > 44


def test_stitched_file_may_keep_its_calibration(project, tmp_path):
    clip = film(tmp_path / "a.mp4", panorama(), options=MP4)
    add_trailer(clip, {5: "2_970_1000_1000_0_0_90_970_3000_1000_0_0_90_4000_2000_3105"})
    assert (extract(project, "--video", clip)[0] == panorama()).all()


@pytest.mark.parametrize(
    ("name", "shapes", "options", "cause"),
    [
        ("VID_20240101_120000_00_007.insv", [(64, 64)], "", "one half"),
        ("GS01.360", [(32, 100)], "", "one half"),
        ("a.mp4", [(64, 64)], "--projection dual-fisheye", "one half"),
        ("a.mp4", [(64, 128)] * 2, "", "two tracks"),
        ("a.mp4", [(64, 64)] * 2, "--projection equirect", "not a panorama"),
        ("a.mp4", [(64, 128)], "--projection gopro-eac", "3:1"),
        ("a.mp4", [(64, 128)], "--lens-centres 480,480,1440,480", "shares"),
        ("a.mp4", [(64, 128)], "--lens-rotation 1,2", "YAW,PITCH,ROLL"),
    ],
)
def test_refusals(project, tmp_path, name, shapes, options, cause):
    clip = film(tmp_path / name, *(noise(*shape, 3) for shape in shapes), options=MP4)
    assert cause in project.run("extract", "--video", clip, *options.split(), code=1)
    assert not (project / "gnomon.json").exists()


@pytest.mark.parametrize("options", ["--projection gopro-eac", "--rotate 1,2,3", "--rotate x"])
def test_stills_are_refused_before_they_are_recorded(project, tmp_path, options):
    write(tmp_path / "in/a.png", strips()[0])
    project.run("extract", "--images", tmp_path / "in", *options.split(), code=1)
    assert not (project / "gnomon.json").exists()


def test_second_track_is_left_only_on_request(project, tmp_path):
    clip = film(tmp_path / "a.mkv", panorama(), noise(128, 256, 3))
    frame, said = extract(project, "--video", clip, "--projection", "equirect")
    assert (frame == panorama()).all() and "second video track" in said


def test_panoramas_named_like_lenses_stay_apart(project, tmp_path):
    for name in ("track0/a_FR.png", "track0/a_BK.png", "track1/a_FR.png"):
        write(tmp_path / name, panorama(64))
    project.run("extract", "--images", tmp_path / "track0", tmp_path / "track1")
    assert len(project.names()) == 3


def test_own_frames_that_are_unstitched(project):
    write(project / "01_frames/a.png", np.hstack(lenses()))
    assert "unstitched" in project.run("cubemap", code=1)
    project.run("cubemap", "--projection", "equirect")


@pytest.mark.parametrize("mode", ["top_bottom", "bottom_top", "left_right", "right_left"])
def test_stereo_uses_the_left_eye(project, tmp_path, mode):
    eyes = [panorama(), noise(128, 256, 3)][:: 1 if mode in ("top_bottom", "left_right") else -1]
    picture = np.vstack(eyes) if "top" in mode else np.hstack(eyes)
    clip = film(
        tmp_path / "a.mkv", picture, options=f"{MP4} -f matroska -metadata:s:v stereo_mode={mode}"
    )
    assert (extract(project, "--video", clip)[0] == panorama()).all()


def test_squeezed_eye_flagged_in_the_stream(project, tmp_path):
    picture = np.vstack([panorama(512, 128), noise(128, 512, 3)])
    clip = film(tmp_path / "a.mp4", picture, options=MP4 + " -x264opts frame-packing=4")
    frame, _ = extract(project, "--video", clip)
    assert frame.shape == (256, 512, 3) and likeness(frame) > 44


def test_pose_of_a_video(project, tmp_path):
    clip = film(tmp_path / "a.mp4", panorama(384, pose=turn(50, 20, -30)), options=MP4)
    tag_sphere(clip, (50, 20, -30), box(b"equi", bytes(20)))
    assert likeness(extract(project, "--video", clip)[0]) > 44
    assert likeness(extract(project, "--rotate", "90,10,0")[0], turn(90, 10)) > 44


def test_pose_of_a_still(project, tmp_path):
    xmp = XMP.format('GPano:PoseHeadingDegrees="77" GPano:PosePitchDegrees="12.5"')
    xmp += "<GPano:PoseRollDegrees>-8</GPano:PoseRollDegrees>"
    write(
        tmp_path / "in/a.webp",
        panorama(384, pose=turn(0, 12.5, -8)),
        lossless=True,
        xmp=xmp.encode(),
    )
    assert likeness(extract(project, "--images", tmp_path / "in")[0]) > 44


def test_heading_alone_keeps_the_file(project, tmp_path):
    xmp = XMP.format('GPano:PoseHeadingDegrees="77" GPano:PosePitchDegrees="0.0"').encode()
    still = write(tmp_path / "in/a.jpg", panorama(), xmp=xmp)
    project.run("extract", "--images", still.parent)
    assert (project / "01_frames/a.jpg").read_bytes() == still.read_bytes()


def test_circles_on_white_glowing_or_under_caps(project, tmp_path):
    circles, v = np.hstack(lenses(side=128)), shares(256, 128)[1][..., None]
    write(tmp_path / "in/white.png", np.where(circles > 0, circles, 255))
    write(tmp_path / "in/caps.png", np.where(abs(v - 0.5) < 0.4, circles, 255))
    write(tmp_path / "in/tagged.jpg", circles, xmp=XMP.format("").encode())
    radius = np.tile(np.hypot(*(s - 0.5 for s in shares(128, 128))), 2)[..., None]
    write(tmp_path / "in/glow.png", np.where(circles > 0, circles, 90 - 350 * (radius - 0.52)))
    assert "(first of 4): dual fisheye" in project.run("extract", "--images", tmp_path / "in")


@pytest.mark.parametrize(
    "join, margins", [(np.hstack, (0, 3)), (np.hstack, (4, 0)), (np.vstack, (0, 4))]
)
def test_lenses_on_sensors_that_are_not_square(project, tmp_path, join, margins):
    padding = [*((m, m) for m in margins), (0, 0)]
    write(tmp_path / "in/a.png", join([np.pad(lens, padding) for lens in lenses(side=128)]))
    frame, said = extract(project, "--images", tmp_path / "in")
    assert "dual fisheye" in said and likeness(frame) > 28


def test_a_dark_still_takes_the_lenses_of_the_others(project, tmp_path):
    circles = np.hstack(lenses(side=128, fov=204))
    write(tmp_path / "in/a.png", circles // 40)
    write(tmp_path / "in/b.png", circles)
    dark, said = extract(project, "--images", tmp_path / "in")
    assert "too dark" not in said and np.abs(dark - panorama() // 40).mean() < 0.2
