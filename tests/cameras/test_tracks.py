"""A video's GPS track reaches its frames and faces, as Pillow reads them."""

import shutil

import numpy as np
import pytest
from capture.projects import X264, ffmpeg, make_clip
from PIL import Image
from tracks import START, add_track, camm, gpmf, gpx, insta360, srt, trailer

RATE = 4  # Fixes a second. The clip has a frame each half second, for four seconds.


def place_at(time):
    return np.array([-33.5 + 1e-5 * time, -70.25 - 2e-5 * time, 12 + time])


# The first two seconds have a stale fix and no lock.
FIXES = [(*place_at(i / RATE), 1) if i >= 2 * RATE else (50, 8, 0, 0) for i in range(4 * RATE)]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    options = X264 + " -r 2 -vf fps=2 -metadata creation_time=2023-11-14T22:13:20Z"
    return make_clip(tmp_path_factory.mktemp("clips") / "plain.mp4", options, "64x32", 4)


@pytest.fixture
def clip(plain, tmp_path):
    return shutil.copyfile(plain, tmp_path / "a.mp4")


def place_of(path):
    gps = Image.open(path).getexif().get_ifd(0x8825)
    if not gps:
        return None
    angles = [float(d + m / 60 + s / 3600) for d, m, s in (gps[2], gps[4])]
    signs = [-1 if gps[1] == "S" else 1, -1 if gps[3] == "W" else 1, 1]
    return np.array([*angles, float(gps.get(6, "nan"))]) * signs


def run(project, *args, **options):
    return project.run("all", "--extract-chunk-size", 1, *args, **options)


def check(project, shift=0):
    """The first fix with a lock holds for a second before it."""
    for number in range(8):
        time = number / 2 + shift
        for path in (f"01_frames/a_{number:06}.jpg", f"04_colmap/images/F/a_{number:06}.jpg"):
            got = place_of(project / path)
            assert (got is None) == (time < 1), path
            assert time < 1 or (abs(got - place_at(max(time, 2))) < [2e-7, 2e-7, 2e-3]).all(), path


def store(clip, form):
    seconds = [FIXES[i * RATE : (i + 1) * RATE] for i in range(4)]
    if form.startswith("gps"):
        add_track(clip, b"gpmd", [gpmf(s, i, form == "gps9") for i, s in enumerate(seconds)])
    elif form.startswith("camm"):
        add_track(clip, b"camm", [camm(fix, form == "camm5") for fix in FIXES], 1 / RATE)
    elif form == "insta360":
        clip.write_bytes(clip.read_bytes() + trailer(insta360(FIXES, RATE)))
    elif form == "srt":
        clip.with_suffix(".SRT").write_text(srt(FIXES, RATE), "utf-8-sig", newline="\r\n")
    else:
        captions = clip.with_name("captions.srt")
        captions.write_text(srt(FIXES, RATE, "F/2.8, GPS ({1:.7f}, {0:.7f}, 18), D 3m, H {2:.2f}m"))
        ffmpeg(
            "-i",
            clip.rename(clip.with_name("b.mp4")),
            "-i",
            captions,
            "-c:v copy -c:s mov_text",
            clip,
        )
    return clip


@pytest.mark.parametrize("form", ["gps5", "gps9", "camm5", "camm6", "insta360", "srt", "captions"])
def test_each_format(project, clip, form):
    assert "positions from" in run(project, "--video", store(clip, form))
    check(project)


def test_no_gps_and_back(project, clip):
    run(project, "--video", store(clip, "gps5"))
    before = project.contents()
    assert "up to date" in run(project)
    run(project, "--no-gps")
    assert not any(b"Exif" in content for content in project.contents().values())
    run(project, "--reset-options", "--cubemap-face-size", 32)
    assert project.contents() == before
    shutil.rmtree(project / "03_cubemap")
    project.run("cubemap")
    assert project.contents() == before


@pytest.mark.parametrize(
    ("late", "said"), [(0, "GPX"), (8 * 3600, "-8:00 from UTC"), (1000, "as long")]
)
def test_gpx_is_matched_by_time(project, clip, tmp_path, late, said):
    locked = [(*place_at(i / RATE), 1) for i in range(4 * RATE)]
    track = tmp_path / "walk.gpx"
    track.write_text(gpx(locked if late == 1000 else FIXES, RATE, START + late))
    assert said in run(project, "--video", clip, "--gps", track)
    assert abs(place_of(project / "01_frames/a_000005.jpg") - place_at(2.5)).max() < 1e-6


def test_gpx_follows_an_offset_and_may_leave(project, clip, tmp_path):
    track = tmp_path / "walk.gpx"
    track.write_text(gpx(FIXES, RATE, START + 600))
    assert "2023-11-14 22:13:20" in run(
        project, "--video", clip, "--gps", track, "--gps-offset", 60, code=1
    )
    run(project, "--video", clip, "--gps", track, "--gps-offset", 599.5)
    check(project, -0.5)
    track.unlink()
    assert "up to date" in run(project)
    run(project, "--gps", "")
    assert place_of(project / "01_frames/a_000005.jpg") is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no track point"),
        (b'<gpx><trkpt lat="1" lon="2"/></gpx>', "no track point"),
        (gpx(FIXES, RATE).encode()[:-40], "cut off at line 18"),
        (gpx(FIXES, RATE).encode("utf-16"), "UTF-8"),
    ],
    ids=["empty", "untimed", "cut", "utf-16"],
)
def test_a_bad_track_is_named(project, clip, tmp_path, content, cause):
    (tmp_path / "walk.gpx").write_bytes(content)
    said = run(project, "--video", clip, "--gps", tmp_path / "walk.gpx", code=1)
    assert "walk.gpx" in said and cause in said and not project.names()


@pytest.mark.parametrize("gone", [False, True])
def test_no_gps_on_extract_alone(project, clip, gone):
    run(project, "--video", store(clip, "gps9"))
    if gone:
        clip.unlink()
    project.run("extract", "--no-gps")
    assert len(project.names()) == 8
    assert not any(b"Exif" in content for content in project.contents().values())
