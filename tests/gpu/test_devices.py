"""A project is the same, byte for byte, on the CPU and on Vulkan."""

import pytest
from projects import X264, X265, ffmpeg, make_clip, noise, write


@pytest.mark.parametrize(
    ("encoder", "options"),
    [
        (X264, ("--extract-batch", 1, "--cubemap-batch", 1, "--workers", 1)),
        (X264 + " -pix_fmt yuv420p10", ("--extract-batch", 5, "--cubemap-batch", 5)),
        (X265, ("--extract-format", "png", "--workers", 11)),
        (X265 + " -pix_fmt yuv420p10", ("--rotate", "10,20,30", "--extract-batch", 100)),
    ],
)
def test_video(job, vulkan, tmp_path, encoder, options):
    clip = make_clip(tmp_path / "a.mp4", encoder + " -g 12", size="268x134", seconds=1)
    common = ("--video", clip, "--extract-scale", 99, *options)
    want, output = job(*common, "--device", "cpu")
    assert "Decoder: software. Device: cpu" in output
    got, output = job(*common, "--device", "vulkan", env=vulkan)
    assert "Decoder: software. Device: vulkan:" in output
    assert got == want


def test_stills(job, vulkan, tmp_path):
    write(tmp_path / "stills/a.jpg", noise(51, 102, 3))
    write(tmp_path / "stills/b.png", noise(40, 80, 3))
    write(tmp_path / "stills/c.png", noise(33, 66))
    common = ("--images", tmp_path / "stills", "--extract-min-sharpness", 1)
    assert job(*common, "--device", "vulkan", env=vulkan)[0] == job(*common)[0]


def test_a_named_device_is_never_replaced(job, tmp_path):
    write(tmp_path / "stills/a.png", noise(8, 16, 3))
    no_driver = {"VK_ICD_FILENAMES": "/nowhere", "VK_DRIVER_FILES": "/nowhere"}
    files, output = job(
        "--images", tmp_path / "stills", "--device", "vulkan", env=no_driver, code=1
    )
    assert "Vulkan" in output
    assert not files


def test_stitching(job, vulkan, tmp_path):
    """Two tracks of each layout, one of them tone-mapped, and an eye of a stereo pair."""
    source = "-f lavfi -i testsrc2=s={0}:d=0.2 -f lavfi -i testsrc=s={0}:d=0.2 -map 0 -map 1"
    clips = [tmp_path / name for name in ("lenses.mkv", "strips.mkv", "eyes.mkv")]
    ffmpeg(source.format("90x90"), X264, clips[0])
    ffmpeg(source.format("146x46"), X264, "-vf setparams=color_trc=smpte2084", clips[1])
    make_clip(clips[2], X264 + " -metadata:s:v stereo_mode=right_left", "264x66", 0.2)
    assert job("--video", *clips, "--device", "vulkan", env=vulkan)[0] == job("--video", *clips)[0]
