"""Only a file's bytes decide damage; and gnomon/media.h.

GNOMON_SWEEP=300 tries that many healthy clips, and fails every allocation and read in turn.
"""

import os
import random
import re
import subprocess

import numpy as np
import pytest
from PIL import Image
from projects import X264, X265, decode_luma, ffmpeg, make_clip, read

SWEEP = int(os.environ.get("GNOMON_SWEEP", "0"))
OPEN_X264 = f"{X264} -x264-params open-gop=1:keyint=8:min-keyint=8:scenecut=0:b-adapt=0"
OPEN_X265 = f"{X265}:keyint=8:bframes=3:open-gop=1"


def tiny(path, encoder, frames):
    return make_clip(path, f"{encoder} -frames:v {frames}", "64x32", 9)


def assert_whole(project, clip, workers=2):
    said = project.run("extract", "--video", clip, "--workers", workers, "--verbose")
    assert "Note" not in said and "decoding again" not in said
    lumas = decode_luma(clip, 64, 32)
    np.testing.assert_allclose(project.scores(clip.stem)[:, 2], lumas.mean((1, 2)), atol=1e-5)


@pytest.mark.parametrize("seed", range(SWEEP or 4))
def test_healthy_clips_lose_nothing(project, tmp_path, seed):
    pick = random.Random(seed).choice
    gop, shapes = pick([1, 5, 8, 9, 12, 30]), ["open-gop=1", "open-gop=1", "open-gop=0"]
    common = f"keyint={gop}:bframes={pick([0, 1, 2, 3, 7])}:ref={pick([1, 3, 5])}:{pick(shapes)}"
    common += f":b-adapt={pick([0, 1])}:scenecut={pick([0, 40])}:rc-lookahead=10"
    x264 = pick(["b-pyramid=none", "b-pyramid=strict", "slices=2", "cabac=0", "weightp=2", "tff=1"])
    x265 = pick(
        ["b-pyramid=0", "temporal-layers=1", "repeat-headers=1", "weightb=1", "ctu=16:slices=2"]
    )
    encoder = f"{X265}:{common}:{x265}" if seed % 2 else f"{X264} -x264-params {common}:{x264}"
    name = pick(["a.mp4", "a.mov", "a.mkv", "a.ts", "a.m2ts", "a.hevc" if seed % 2 else "a.flv"])
    frames = gop * pick([1, 2, 3]) + pick(range(gop + 3))
    assert_whole(project, tiny(tmp_path / name, encoder, frames), pick([1, 2, 5]))


@pytest.mark.parametrize("workers", [1, 3])
def test_frames_of_several_slices(project, tmp_path, workers):
    assert_whole(project, tiny(tmp_path / "a.mp4", f"{X264} -slices 2", 5), workers)


@pytest.mark.parametrize("frames", [18, 20])
def test_an_open_gop_at_the_end(project, tmp_path, frames):
    assert_whole(project, tiny(tmp_path / "a.mp4", OPEN_X264, frames))


@pytest.mark.parametrize("encoder", [OPEN_X264, OPEN_X265])
def test_a_joint_to_a_recording_that_was_cut_at_an_open_gop(project, tmp_path, encoder):
    whole = tiny(tmp_path / "whole.ts", encoder, 22)
    ffmpeg("-ss 0.2 -i", whole, "-c copy", tmp_path / "cut.ts")
    (tmp_path / "a.ts").write_bytes(whole.read_bytes() + (tmp_path / "cut.ts").read_bytes())
    assert "Note" not in project.run("extract", "--video", tmp_path / "a.ts")
    lumas = np.concatenate([decode_luma(tmp_path / n, 64, 32) for n in ("whole.ts", "cut.ts")])
    np.testing.assert_allclose(project.scores("a")[:, 2], lumas.mean((1, 2)), atol=1e-5)


@pytest.fixture
def media(gnomon):
    def run(*words):
        command = [gnomon.build / "tests/capture/test-capture-media", *map(str, words)]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.mark.parametrize(
    ("name", "encoder"),
    [("a.mkv", f"{OPEN_X265} -cluster_size_limit 500"), ("a.mp4", OPEN_X264), ("a.ts", OPEN_X264)],
)
def test_a_failure_is_an_error_or_changes_nothing(gnomon, media, tmp_path, name, encoder):
    if gnomon.sanitized:
        pytest.skip("libav leaks after a failed allocation")
    clip = tiny(tmp_path / name, encoder, 18)
    for kind, step in [("a", 199), ("r", 7), ("c", 7)]:
        counts = media("fail", clip, kind, 1 if SWEEP else step)
        print(name, kind, counts)
        assert " 0 refused" not in counts
    assert " 0 refused, 0 crashed" in media("fail", clip, "s", 499)


def test_recorded_damage_is_looked_at_again(gnomon, project, other, clip):
    if gnomon.sanitized:
        pytest.skip("a sanitizer must be the first library")
    job = ("all", "--video", clip, "--extract-chunk-size", 5)
    bad_reader = {
        "LD_PRELOAD": str(gnomon.build / "tests/capture/libfailing.so"),
        "FAIL_KIND": "z",
        "FAIL_AT": str(clip.stat().st_size // 2),
    }
    assert "is damaged" in project.run(*job, env=bad_reader)
    again = project.run(*job, "--verbose", env=bad_reader)
    assert "is damaged" in again and "up to date" in again and again.count("from frame") == 1
    assert "damaged" not in project.run(*job)
    other.run(*job)
    assert project.contents() == other.contents()


def test_a_hole_in_matroska_that_only_its_structure_shows(project, tmp_path):
    clip = tiny(tmp_path / "a.mkv", "-c:v ffv1 -g 1 -cluster_size_limit 3000", 30)
    data = bytearray(clip.read_bytes())
    data[[m.start() for m in re.finditer(b"\x1f\x43\xb6\x75", data)][2]] = 0
    clip.write_bytes(data)
    assert "the file has a hole" in project.run("extract", "--video", clip)


def test_a_loss_just_after_a_key_frame_of_a_transport_stream(project, tmp_path):
    """The demuxer blames the packet before the key frame."""
    clip = tiny(tmp_path / "a.ts", f"{X264} -g 8 -bf 0", 24)
    sound = decode_luma(clip, 64, 32).mean((1, 2))
    units = np.fromfile(clip, np.uint8).reshape(-1, 188)
    video = (units[:, 1] % 32 == 1) & (units[:, 2] == 0)
    frame = np.cumsum(video & (units[:, 1] & 0x40 > 0)) - 1
    units[~video | (frame != 9)].tofile(clip)
    assert "lost" in project.run("extract", "--video", clip)
    assert np.abs(project.scores("a")[:, 2:3] - sound).min(1).max() < 1e-5


def test_what_is_no_video_is_refused_by_name(project, tmp_path):
    Image.new("RGB", (16, 8)).save(tmp_path / "a.jpg")
    assert "--images" in project.run("extract", "--video", tmp_path / "a.jpg", code=1)
    for side in (17000, 90000):
        (tmp_path / "a.y4m").write_text(f"YUV4MPEG2 W{side} H{side} F30:1 C420\nFRAME\n")
        said = project.run("extract", "--video", tmp_path / "a.y4m", code=1)
        assert f"a.y4m: {side}x{side} is over the limit" in said


def test_frames_have_their_times(media, tmp_path):
    """A variable rate, and then a joint at which the clock starts again."""
    part = tiny(tmp_path / "p.ts", rf"{X264} -vf select='lt(n,6)+not(mod(n,5))' -fps_mode vfr", 9)
    (tmp_path / "a.ts").write_bytes(part.read_bytes() * 2)
    lines = media("frames", tmp_path / "a.ts", "auto", "cpu", 0, tmp_path).splitlines()
    numbers, times = np.array(sorted([*map(float, line.split())] for line in lines)).T
    assert list(numbers) == [0, 3, 6, 9, 12, 15] and 20 / 30 < times[3] <= 25 / 30
    np.testing.assert_allclose(times - np.repeat(times[::3], 3), [0, 0.1, 1 / 3] * 2, atol=2e-4)


@pytest.mark.parametrize(
    ("name", "size", "options"),
    [
        ("eyes.mkv", "256x256", "-metadata:s:v stereo_mode=bottom_top -pix_fmt yuv420p10"),
        ("lenses.mkv", "128x128", "-map 0 -map 0 -filter:v:1 negate,vflip"),
    ],
)
def test_luma_is_the_written_frame_in_small(project, media, tmp_path, name, size, options):
    clip = make_clip(tmp_path / name, f"{X264} {options} -frames:v 1", size)
    project.run("extract", "--video", clip, "--extract-format", "png")
    media("frames", clip, "auto", "cpu", 1, tmp_path)
    frame = Image.open(project / f"01_frames/{clip.stem}_000000.png").convert("L").reduce(4)
    assert np.abs(read(tmp_path / "000.png") - np.asarray(frame)).mean() < 8


def test_the_example_needs_no_project(gnomon, project, clip, tmp_path):
    command = [gnomon.build / "examples/example-sharpest", clip, tmp_path / "view.png"]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    faces = "--cubemap-face-size", 512, "--rig-intrinsics", "half", "--extract-format", "png"
    project.run("all", "--video", clip, "--extract-chunk-size", 99, *faces)
    (pick,) = project.picks()
    assert said.startswith(f"frame {pick}, at {pick / 30:.2f} s")
    face = read(project / f"03_cubemap/images/walk_{pick:06}_R.png")
    assert np.array_equal(read(tmp_path / "view.png"), face)
