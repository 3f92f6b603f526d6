"""Unstitched footage must give the panorama of the scene that it was made from."""

import cv2
import numpy as np
import pytest
from capture.projects import X264, ffmpeg, read, write
from PIL import Image
from scenes import (
    LOSSLESS,
    MP4,
    add_trailer,
    extract,
    film,
    fisheye,
    lenses,
    likeness,
    message,
    panorama,
    psnr,
    strips,
    turn,
)

EXACT = 44  # dB. A tenth of a degree off gives less.
FITTED = 38


def test_gopro_tracks(project, tmp_path):
    frame, said = extract(project, "--video", film(tmp_path / "GS01.360", *strips(), options=MP4))
    assert frame.shape == (192, 384, 3) and "GoPro" in said
    assert likeness(frame) > EXACT


@pytest.mark.parametrize("projection", ["gopro-eac", "dual-fisheye"])
def test_seam_is_a_cross_fade(project, tmp_path, projection):
    dark, light = np.full((2, 368, 368, 3), [[[[60]]], [[[180]]]])
    if projection == "gopro-eac":  # The front lens has the middle of the first strip.
        dark = np.repeat([[[60] * 3, [180] * 3, [60] * 3]] * 184, [100, 384, 100], axis=1)
        light = 240 - dark
    write(tmp_path / "in/a.png", dark)
    write(tmp_path / "in/b.png", light)
    frame, _ = extract(project, "--images", tmp_path / "in", "--projection", projection)
    steps = np.abs(np.diff(frame[184, 368:, 0]))
    assert steps.sum() == 120 and steps.max() <= 11 and 170 < steps.nonzero()[0].mean() < 196


def test_stacked_strips_without_overlap(project, tmp_path):
    write(tmp_path / "in/a.png", np.vstack(strips(extra=0)))
    frame, _ = extract(project, "--images", tmp_path / "in", "--projection", "gopro-eac")
    assert likeness(frame) > FITTED


@pytest.mark.parametrize("form", ["beside", "tracks", "files", "stills"])
def test_fisheye_forms(project, tmp_path, form):
    front, back = lenses(fov=204)
    if form == "stills":
        write(tmp_path / "100GFRNT/GF010002.png", front)
        write(tmp_path / "100GBACK/GB010002.png", back)
        given = ["--images", tmp_path / "100GBACK", tmp_path / "100GFRNT"]
    elif form == "files":
        film(tmp_path / "VID_20240101_120000_00_007.insv", front, options=MP4, frames=3)
        given = ["--video", film(tmp_path / "VID_20240101_120000_10_007.insv", back, options=MP4)]
    else:
        pictures = [front, back] if form == "tracks" else [np.hstack([front, back])]
        given = ["--video", film(tmp_path / "a.mkv", *pictures)]
    frame, said = extract(project, *given)
    assert len(project.names()) == 1 and frame.shape == (192, 384, 3)
    assert "fitted at the seam" in said and likeness(frame) > FITTED
    assert likeness(extract(project, "--lens-fov", 204)[0]) > EXACT


def test_lens_options_and_rotation(project, tmp_path):
    front = fisheye(turn(0, 0, 90), 200, centre=(0.51, 0.49))
    back = fisheye(turn(183, -2, -88), 200, centre=(0.495, 0.5))
    write(tmp_path / "in/a.png", np.hstack([front, back]))
    options = "--lens-fov 200 --lens-centres .51,.49,.495,.5 --lens-rotation 0,0,90,3,-2,-88"
    frame, _ = extract(project, "--images", tmp_path / "in", *options.split(), "--rotate=40,20,10")
    assert likeness(frame, turn(40, 20, 10)) > EXACT


def test_fit_finds_a_crooked_lens(project, tmp_path):
    write(
        tmp_path / "in/a.png", np.hstack([fisheye(turn(), 198), fisheye(turn(182, -1.5, 3), 198)])
    )
    assert likeness(extract(project, "--images", tmp_path / "in")[0]) > FITTED


def test_unrelated_views_are_not_fitted(project, tmp_path):
    write(tmp_path / "in/a.png", np.hstack([fisheye(turn()), fisheye(turn(70, 50, 100))]))
    said = extract(project, "--images", tmp_path / "in")[1]
    assert "195.0 degrees." in said and "do not match" in said and "--lens-fov" in said


def test_a_wrong_field_is_reported(project, tmp_path):
    write(tmp_path / "in/a.png", np.hstack(lenses(fov=204)))
    given = "--lens-centres", ".5,.5,.5,.5", "--lens-rotation", "0,0,0"
    assert "Note" not in extract(project, "--images", tmp_path / "in", *given, "--lens-fov", 204)[1]
    assert "do not match" in extract(project, "--lens-fov", 200)[1]


@pytest.mark.parametrize("turned", [False, True])
def test_stacked_lenses(project, tmp_path, turned):
    picture = np.rot90(np.hstack(lenses()), -1) if turned else np.vstack(lenses(fov=200))
    write(tmp_path / "in/a.png", picture)
    assert likeness(extract(project, "--images", tmp_path / "in")[0]) > FITTED


def test_lenses_with_oblong_pixels(project, tmp_path):
    squeeze = MP4 + " -vf scale=256:192:flags=lanczos -aspect 2"
    clip = film(tmp_path / "a.mp4", np.hstack(lenses()), options=squeeze)
    assert likeness(extract(project, "--video", clip)[0]) > FITTED


def test_theta_s(project, tmp_path):
    circles = np.hstack([fisheye(turn(0, 0, 90), 210), fisheye(turn(180, 0, -90), 210)])
    clip = film(tmp_path / "R001.mkv", np.pad(circles, ((0, 24), (0, 0), (0, 0))))
    assert likeness(extract(project, "--video", clip)[0]) > FITTED


@pytest.mark.parametrize("fill", ["pad=384:216:0:12", "scale=384:216,setsar=1"])
def test_lenses_that_an_editor_made_16_9(project, tmp_path, fill):
    clip = film(tmp_path / "a.mkv", np.hstack(lenses()), options=f"-vf {fill} {LOSSLESS}")
    assert likeness(extract(project, "--video", clip)[0]) > 28


def test_display_matrix_applies_to_lenses(project, tmp_path):
    stored = film(tmp_path / "a.mp4", np.hstack(lenses())[::-1, ::-1], options=MP4)
    data = stored.read_bytes()
    one, minus = b"\0\1\0\0", b"\xff\xff\0\0"
    at = data.index(one + bytes(12) + one, data.index(b"tkhd"))
    stored.write_bytes(data[:at] + minus + bytes(12) + minus + data[at + 20 :])
    assert likeness(extract(project, "--video", stored)[0]) > EXACT


def test_odd_sizes_with_halved_chroma(project, tmp_path):
    clip = film(tmp_path / "a.mkv", *lenses(side=191), options="-c:v ffv1 -pix_fmt yuv420p")
    project.run("extract", "--video", clip)
    assert likeness(read(project / "01_frames/a_000000.jpg")) > 28


@pytest.mark.parametrize(
    ("indexed", "scale"), [(False, 1), (True, 1), (False, 1.012), (False, 0.97)]
)
def test_insta360_unified_model(project, tmp_path, indexed, scale):
    def curve(angle):
        m = np.sin(angle) / (np.cos(angle) + 2)
        return scale * 1600 * m * (1 + 0.2 * m**2 + 2 * m**4 - 3.5 * m**6) / 1960

    lens = "2_1600_1600_{}_{}_0_0_{}_0_0_0_0.2_2_-3.5_0_0_4000_2000_113"
    text = f"2_{lens.format(1010, 995, 91)}_{lens.format(2990, 1000, 88)}_197632"
    front = fisheye(turn(0, 0, 1), centre=(0.5 + 10 / 1960, 0.5 - 5 / 1960), curve=curve)
    back = fisheye(turn(180, 0, -2), centre=(0.5 - 10 / 1960, 0.5), curve=curve)
    clip = film(tmp_path / "a.insv", back, front, options=MP4)
    add_trailer(clip, {27: {1: 2000, 2: 2000, 3: 1960, 4: 1960}, 54: text, 131: 4}, indexed)
    frame, said = extract(project, "--video", clip)
    assert "Insta360's calibration" in said and ("off the calibration" in said) == (scale != 1)
    assert likeness(frame) > (EXACT if scale == 1 else FITTED)


def test_insta360_photo_with_circles(project, tmp_path):
    front = fisheye(turn(0, 0, 90), 200, centre=(0.51, 0.5))
    photo = write(
        tmp_path / "in/IMG.insp",
        np.hstack([front, fisheye(turn(180, 0, -90), 200)]),
        format="jpeg",
        quality=100,
        subsampling=0,
    )
    circles = "2_970_1020_1000_0_0_-180_970_3000_1000_0_0_0_4000_2000_3105"
    add_trailer(photo, {5: circles, 27: {1: 2000, 2: 2000, 3: 1800, 4: 1800}})
    assert likeness(extract(project, "--images", photo.parent)[0]) > FITTED


@pytest.mark.parametrize("guard", [0, 1])
def test_dji_calibration(project, tmp_path, guard):
    def slot(x, pose):
        numbers = {1: 1000.0, 2: 1000.0, 3: x, 4: 1920.0, 5: 0.04, 10: 3840.0, 11: 3840.0, 15: 2e-5}
        return numbers | {28: {i + 1: q * 0.5**0.5 for i, q in enumerate(pose)}}

    def curve(angle):
        return (1000 + 14 * guard) * angle * (1 + 0.04 * angle**2 + 2e-5 * angle**10) / 3840

    back = fisheye(turn(180), centre=(1900 / 3840, 0.5), curve=curve)
    clip = film(tmp_path / "a.mp4", back, fisheye(turn(), curve=curve), options=MP4)
    slots = {1: slot(1900.0, (0, 0, 1, -1)), 2: slot(1920.0, (1, 1, 0, 0))}
    # ffmpeg writes no such track, so one of PNG pictures is relabelled and given this content.
    packet = message({2: {6: slots, 7: {1: guard}}})
    filler = write(tmp_path / "filler.png", panorama(32))
    osv = tmp_path / "CAM.OSV"
    ffmpeg("-i", clip, "-i", filler, "-map 0 -map 1 -c copy -f mov", osv)
    head, _, tail = osv.read_bytes().rpartition(b"mhlrvide")
    data = (head + b"mhlrmeta" + tail.replace(b"png ", b"djmd")).replace(
        filler.read_bytes(), packet.ljust(filler.stat().st_size, b"\0")
    )
    osv.write_bytes(data)
    frame, said = extract(project, "--video", osv)
    assert "DJI's calibration" in said and likeness(frame) > EXACT


def test_tracks_stay_in_step(project, tmp_path):
    """Each frame's level tells its number, and the tracks have different key frames."""
    source = "-f lavfi -i color=s=64x64:r=30:d=2,geq=lum=40+3*N:cb=128:cr=128"
    clip = tmp_path / "a.mp4"
    ffmpeg(source, "-map 0 -map 0", X264, "-crf 5 -g:v:0 10 -g:v:1 15 -sc_threshold 0", clip)
    project.run("extract", "--video", clip, "--extract-chunk-size", 7, "--workers", 3)
    assert len(project.scores("a")) == 60 and len(project.picks()) == 9
    for name, number in zip(project.names(), project.picks(), strict=True):
        level = (24 + 3 * number) * 255 / 219
        assert np.abs(read(project / "01_frames" / name) - level).max() < 2


@pytest.mark.parametrize(("encoder", "lengths"), [(X264, (25, 40)), ("-c:v mpeg4", (40, 25))])
def test_the_tail_of_the_longer_lens_is_named(project, other, tmp_path, encoder, lengths):
    clip = tmp_path / "a.mp4"
    sources = [f"-f lavfi -i testsrc2=s=64x64:r=25:d={frames / 25}" for frames in lengths]
    ffmpeg(*sources, "-map 0 -map 1", encoder, "-g 10", clip)
    words = "extract", "--video", clip, "--projection", "dual-fisheye", "--lens-fov", 180
    assert "lost the other's last 15 frames" in project.run(*words)
    assert len(project.scores("a")) == 25
    assert "lost" not in other.run(*words, "--end", 20)


def test_pair_given_in_order_is_remembered(project, tmp_path):
    front, back = lenses()
    given = ["--video", film(tmp_path / "x.mkv", front), film(tmp_path / "y.mkv", back)]
    assert likeness(extract(project, *given, "--projection", "dual-fisheye")[0]) > EXACT
    assert "up to date" in project.run("extract", *given)
    film(tmp_path / "y.mkv", back // 2)
    frame, _ = extract(project)
    assert project.names() == ["x_000000.png"] and frame[96, 0].sum() < back[96, 96].sum() * 0.6


def test_moved_pair_is_known_again(project, tmp_path):
    for name, picture in zip(("GPFR0003.mkv", "GPBK0003.mkv"), lenses(), strict=True):
        film(tmp_path / "card" / name, picture)
    project.run("extract", "--video", tmp_path / "card/GPFR0003.mkv")
    (tmp_path / "card").rename(tmp_path / "disk")
    assert "up to date" in project.run("extract", "--video", tmp_path / "disk/GPFR0003.mkv")


def quarter(path):
    return cv2.resize(
        np.asarray(Image.open(path), np.float32), (568, 284), interpolation=cv2.INTER_AREA
    )


def test_real_files(project, data):
    said = project.run("extract", "--images", data / "pano/unstitched")
    assert "took 3 of 3" in said and "Note" not in said
    frames = project / "01_frames"
    reference = quarter(data / "pano/seq_gopromax/GS018423_1.jpg")
    assert psnr(quarter(frames / "gopromax_eac_track0.jpg"), reference) > 40
    reference = quarter(data / "pano/photo/fusion_operator_3072.jpg")
    assert psnr(quarter(frames / "fusion_fisheye_FR.jpg"), reference) > 20
    assert (
        quarter(frames / "gear360_dualfisheye.png")[20:60, 0:20].mean() > 100
    )  # Sky, not a corner.


def test_real_insta360_trailer(project, data, tmp_path):
    renamed = tmp_path / "black.mp4"
    renamed.write_bytes((data / "pano/unstitched/insta360_sample.insv").read_bytes())
    assert "from Insta360's calibration" in project.run("extract", "--video", renamed)
