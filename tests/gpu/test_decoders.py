"""Hardware decoding, its faults and its fallback, with fake_nvidia.c in the driver's place."""

import functools
import hashlib
import json
import os
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from projects import X264, X265, ffmpeg, make_clip, noise

WIDTH, HEIGHT = 244, 122  # No multiple of a block, so that frames are cropped.
FULL_RANGE = X264 + " -g 12 -color_range pc"
OPEN_GOP = X265 + ":keyint=12:bframes=3:open-gop=1"


def packets(clip):
    """The place and size of each packet, in the order in which their frames are shown."""
    command = ["ffprobe", "-v", "error", "-show_packets", "-of", "json", clip]
    found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["packets"]
    return [(int(p["pos"]), int(p["size"])) for p in sorted(found, key=lambda p: p["pts"])]


def last_unit(packet):
    size = int.from_bytes(packet[:4], "big")
    return last_unit(packet[4 + size :]) if 4 + size < len(packet) else packet[4:]


@pytest.fixture(scope="session")
def card(gnomon, tmp_path_factory):
    """Makes a clip, and the environment in which the stand-in decodes it."""

    @functools.cache
    def make(encoder, deep=False, height=HEIGHT):
        tmp_path = tmp_path_factory.mktemp("card")
        encoder += " -pix_fmt yuv420p10" * deep
        clip = make_clip(tmp_path / "a.mp4", encoder, size=f"{WIDTH}x{height}")
        planar = np.frombuffer(ffmpeg("-i", clip, "-f rawvideo -"), "<u2" if deep else "u1")
        data = clip.read_bytes()
        for (place, size), frame in zip(packets(clip), planar.reshape(60, -1), strict=True):
            luma, chroma = np.split(frame << 6 * deep, [WIDTH * height])
            name = hashlib.sha1(last_unit(data[place : place + size])).hexdigest()
            shape = struct.pack("=II", WIDTH * frame.itemsize, height)
            samples = np.append(luma, chroma.reshape(2, -1).T).astype(planar.dtype)
            (tmp_path / name).write_bytes(shape + samples.tobytes())
        return clip, {
            "LD_LIBRARY_PATH": str(gnomon.build / "tests/gpu"),
            "FAKE_FRAMES": str(tmp_path),
        }

    return make


@pytest.mark.parametrize(
    ("encoder", "deep"),
    [
        (FULL_RANGE, False),
        (X264 + " -g 12 -x264opts open-gop=1", False),
        (OPEN_GOP, False),
        (OPEN_GOP, True),
    ],
)
def test_hardware_gives_the_bytes_of_software(job, card, encoder, deep):
    clip, env = card(encoder, deep)
    want, _ = job("--video", clip, "--decoder", "software", env=env)
    got, output = job("--video", clip, "--decoder", "cuda", "--workers", 3, env=env)
    assert "Decoder: cuda (a stand-in). Device: cpu" in output
    assert got == want


@pytest.mark.parametrize("encoder", [FULL_RANGE, OPEN_GOP])
def test_a_session_lasts_from_segment_to_segment(job, card, encoder):
    clip, env = card(encoder, False)
    options = ("--video", clip, "--decoder", "cuda", "--workers", 1)
    assert "Decoder: cuda (a stand-in)." in job(*options, env=env | {"FAKE_OPENINGS": "1"})[1]


@pytest.mark.parametrize("encoder", [FULL_RANGE, OPEN_GOP])
def test_a_second_pass_fetches_from_hardware(job, card, encoder):
    clip, env = card(encoder, False)
    spread = ("--video", clip, "--extract-selection", "spread", "--extract-target-count", 7)
    got, output = job(*spread, "--decoder", "cuda", env=env)
    assert "Decoder: cuda (a stand-in)." in output
    assert got == job(*spread, "--decoder", "software")[0]


@pytest.mark.parametrize(("deep", "same_card"), [(True, True), (False, False)])
def test_hardware_feeds_vulkan(gnomon, job, card, vulkan, deep, same_card):
    if gnomon.sanitized:
        pytest.skip("the stand-in never closes its Vulkan device")
    clip, env = card(OPEN_GOP, deep)
    env = env | vulkan | ({"FAKE_VULKAN": "vulkan"} if same_card else {})
    got, output = job("--video", clip, "--decoder", "cuda", "--device", "vulkan", env=env)
    assert "Decoder: cuda (a stand-in). Device: vulkan" in output
    assert got == job("--video", clip, "--decoder", "software")[0]


@pytest.mark.parametrize(
    ("name", "remux", "options"),
    [
        ("eyes.mkv", "-metadata:s:v stereo_mode=bottom_top", ()),
        ("lenses.mp4", "-map 0 -map 0", ("--projection", "dual-fisheye", "--lens-fov", 190)),
    ],
)
def test_two_pictures_to_a_frame(gnomon, job, card, vulkan, tmp_path, name, remux, options):
    clip, env = card(X264 + " -g 12", height=WIDTH)
    ffmpeg("-i", clip, "-c copy", remux, tmp_path / name)
    common = ("--video", tmp_path / name, *options)
    device = "cpu" if gnomon.sanitized else "vulkan"
    env = env | ({} if gnomon.sanitized else vulkan | {"FAKE_VULKAN": "vulkan"})
    got, output = job(*common, "--decoder", "cuda", "--device", device, env=env)
    assert "Decoder: cuda (a stand-in)." in output
    assert got == job(*common, "--decoder", "software")[0]


def on_auto(job, clip, workers, env):
    """Returns what a run says whose hardware is ready in time. Its files must be software's."""
    # `auto` judges a job by its file's size too. This is a sparse box that demuxers pass over.
    padded = clip.parent / "padded" / clip.name
    padded.parent.mkdir(exist_ok=True)
    padded.write_bytes(clip.read_bytes() + struct.pack(">I4s", 0, b"free"))
    os.truncate(padded, 100_000_000)
    words = "--video", padded, "--workers", workers, "--gui-log-output"
    files, output = job(*words, env=env | {"FAKE_PUNCTUAL": "1"})
    assert "lost" not in output
    assert files == job("--video", clip, "--decoder", "software")[0]
    return output


def test_auto_leaves_a_profile_that_hardware_lacks(job, card):
    clip, env = card(FULL_RANGE, True)
    assert "refuses" in on_auto(job, clip, 16, env)


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ({}, r"cuda \(a stand-in\) for \d+ frames, software for \d+"),
        ({"FAKE_MAX_WIDTH": "200"}, r"Decoder: software.*stood in for cuda: .*a.mp4: .*refuses"),
        ({"FAKE_SESSIONS": "1"}, r"cuda \(a stand-in\) for"),
        ({"FAKE_PICTURES": "9"}, r"stood in for cuda: .*failed"),
        ({"FAKE_DOWNLOADS": "0"}, r"stood in for cuda: CUDA could not download a frame"),
    ],
)
def test_auto_goes_on_in_software(job, card, fault, says):
    clip, env = card(OPEN_GOP, False)
    assert re.search(says, on_auto(job, clip, 7, env | fault), re.DOTALL)


@pytest.mark.parametrize("encoder", [FULL_RANGE, OPEN_GOP])
def test_damage_costs_the_same_frames(job, card, tmp_path, encoder):
    sound, env = card(encoder, False)
    data, clip = bytearray(sound.read_bytes()), tmp_path / "a.mp4"
    for (place, size), spared in zip(packets(sound)[16::20], [200, 6, 40], strict=True):
        data[place + spared : place + size] = noise(max(size - spared, 0)).tobytes()
    clip.write_bytes(data)
    want, said = job("--video", clip, "--decoder", "software")
    got, output = job("--video", clip, "--decoder", "cuda", env=env)
    assert re.search(r"cuda \(a stand-in\) for \d+ frames, software for", output)
    assert re.search("lost .*", said)[0] in output
    assert got == want


def test_a_named_decoder_is_never_replaced(job, card, tmp_path):
    clip, env = card(OPEN_GOP, False)
    for fault, says in [({"FAKE_MAX_WIDTH": "200"}, "refuses"), ({"FAKE_PICTURES": "9"}, "failed")]:
        assert says in job("--video", clip, "--decoder", "cuda", env=env | fault, code=1)[1]
    other = make_clip(tmp_path / "b.mp4", X264 + " -pix_fmt yuv444p", seconds=0.2)
    assert "4:2:0" in job("--video", other, "--decoder", "cuda", env=env, code=1)[1]
    assert "auto, software" in job("--video", clip, "--decoder", "abacus", code=1)[1]


def test_a_short_clip_does_not_wait_for_hardware(job, card):
    clip, env = card(OPEN_GOP, False)
    assert "Decoder: software." in job("--video", clip, env=env)[1]


@pytest.mark.parametrize(
    ("submissions", "says"),
    [
        (None, r"cuda .*Device: cpu"),  # A software device is never taken.
        (999, r"cuda .*Device: vulkan:"),
        (2, r"cuda .*Device: cpu .*The CPU stood in for llvmpipe.*lost"),
    ],
)
def test_auto_takes_a_gpu_for_a_long_video(gnomon, job, card, vulkan, tmp_path, submissions, says):
    if gnomon.sanitized or gnomon("devices").stdout.count("vulkan:") > 1:
        pytest.skip("the stand-ins need lavapipe alone, and never close it")
    short, env = card(OPEN_GOP, False)
    clip = tmp_path / "a.mkv"
    ffmpeg("-i", short, "-c copy", clip)
    two_seconds, a_day = (b"\x44\x89\x88" + struct.pack(">d", ms) for ms in (2000, 864e5))
    clip.write_bytes(clip.read_bytes().replace(two_seconds, a_day))
    env = env | {"FAKE_VULKAN": "vulkan", "FAKE_PUNCTUAL": "1"}
    if submissions:
        (tmp_path / "libvulkan.so.1").symlink_to(gnomon.build / "tests/gpu/libfake-vulkan.so")
        env["FAKE_LOADER"] = str(next(Path("/usr/lib").glob("*/libvulkan.so.1")))
        env["LD_LIBRARY_PATH"] += f":{tmp_path}"
        env["FAKE_SUBMISSIONS"] = str(submissions)
    files, output = job("--video", clip, "--workers", 2, "--gui-log-output", env=env)
    assert re.search(says, output, re.DOTALL) and ("stood in" in output) == ("stood in" in says)
    assert files == job("--video", short, "--decoder", "software")[0]


def test_luma_is_the_same_from_any_decoder_device_and_pass(gnomon, card, vulkan, tmp_path):
    clip, env = card(OPEN_GOP, True)
    ways = [("software", "cpu", "0"), ("cuda", "cpu", "1"), ("cuda", "vulkan", "1")]
    results = []
    for way in ways[: 2 if gnomon.sanitized else 3]:
        command = [
            gnomon.build / "tests/capture/test-capture-media",
            "frames",
            clip,
            *way,
            tmp_path,
        ]
        subprocess.run(command, check=True, env=os.environ | env | {"FAKE_VULKAN": "vulkan"})
        results.append({p.name: (p.read_bytes(), p.unlink()) for p in tmp_path.glob("*.png")})
    assert len(results[0]) == 20 and all(r == results[0] for r in results)
