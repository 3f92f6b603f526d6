"""Scores against OpenCV, and faces against py360convert."""

import numpy as np
import py360convert
import pytest
from projects import X264, decode_luma, ffmpeg, make_clip, noise, opencv_scores, read, write

ALL_FACES = ("--cubemap-skip-faces", "none")


@pytest.fixture(autouse=True)
def scipy_path(monkeypatch):
    monkeypatch.setattr(py360convert.utils, "cv2", None)


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    clip = make_clip(tmp_path_factory.mktemp("clips") / "a.mp4", X264 + " -g 9", "384x192", 0.7)
    return clip, decode_luma(clip, 384, 192)


@pytest.mark.parametrize("scale", [0, 192, 128, 250, 100])
def test_scores_agree_with_opencv(project, filmed, scale):
    clip, lumas = filmed
    project.run("extract", "--video", clip, "--extract-scale", scale)
    got, want = project.scores("a"), opencv_scores(lumas, scale)
    np.testing.assert_allclose(got[:, :4], want[:, :4], rtol=2e-4 if scale else 1e-7)
    np.testing.assert_allclose(got[:, 4], want[:, 4], atol=0.05)  # OpenCV rounds ties to even.


@pytest.mark.parametrize(
    ("width", "height", "size"), [(256, 128, 97), (130, 65, 160), (1001, 500, 64)]
)
def test_faces_agree_with_py360convert(project, width, height, size):
    panorama, mask = noise(height, width, 3), (noise(height, width, seed=1) > 99) * np.uint8(255)
    write(project / "01_frames/a.png", panorama)
    write(project / "02_masks/a.png", mask)
    project.run("cubemap", "--cubemap-face-size", size, *ALL_FACES)
    faces = py360convert.e2c(panorama, size, cube_format="dict")
    masks = py360convert.e2c(mask, size, mode="nearest", cube_format="dict")
    x, y = py360convert.utils.uv2coor(
        *py360convert.utils.xyz2uv(py360convert.utils.xyzcube(size)), height, width
    )
    tie = (np.abs(x % 1 - 0.5) < 0.01) | (np.abs(y % 1 - 0.5) < 0.01)
    for name, ties in zip("FRBLUD", np.hsplit(tie[..., 0], 6), strict=True):
        difference = np.abs(read(project / f"03_cubemap/images/a_{name}.png") - faces[name])
        if size % 2 and name in "UD":
            difference[size // 2, size // 2] = 0  # The pole itself has no longitude.
        assert difference.max() <= 1
        assert (read(project / f"03_cubemap/masks/a_{name}.png") == masks[name])[~ties].all()


def test_jpeg_faces_show_what_lossless_ones_do(project, other, tmp_path):
    clip = make_clip(tmp_path / "a.mp4", X264 + " -vf gblur=sigma=3", seconds=0.1)
    project.run("all", "--video", clip, "--cubemap-face-size", 129, *ALL_FACES)
    other.run(
        "all", "--video", clip, "--cubemap-face-size", 129, *ALL_FACES, "--extract-format", "png"
    )
    for name in project.names("03_cubemap/images"):
        lossless = read(other / "03_cubemap/images" / name.replace("jpg", "png"))
        assert np.abs(read(project / "03_cubemap/images" / name) - lossless).mean() < 2.5


def test_png_frames_are_what_ffmpeg_shows(project, clip):
    project.run("extract", "--video", clip, "--extract-format", "png")
    shown = np.frombuffer(ffmpeg("-i", clip, "-pix_fmt rgb24 -f rawvideo -"), np.uint8).reshape(
        -1, 128, 256, 3
    )
    for number, name in zip(project.picks(), project.names(), strict=True):
        assert np.abs(read(project / "01_frames" / name) - shown[number]).max() <= 3


def test_bytes_do_not_depend_on_the_machine_or_the_route(project, other, clip):
    chunks, faces = (
        ("--extract-chunk-size", 7, "--extract-scale", 100),
        ("--cubemap-face-size", 75, *ALL_FACES),
    )
    project.run("all", "--video", clip, *chunks, *faces, "--workers", 7)
    for isa, workers in [("baseline", 1), ("avx2", 3)]:
        other.path = other.path.with_name(isa)
        env = {"GNOMON_ISA": isa}
        other.run("extract", "--video", clip, *chunks, "--workers", workers, env=env)
        other.run("cubemap", *faces, "--workers", workers, env=env)
        other.run("rig")
        assert other.contents() == project.contents()


def test_rotation_turns_the_view(project, other, tmp_path):
    stills = write(tmp_path / "stills/a.png", noise(64, 128, 3)).parent
    project.run("all", "--images", stills, *ALL_FACES)
    other.run("all", "--images", stills, "--rotate", "90,0,0")
    assert (
        read(other / "03_cubemap/images/a_F.png") == read(project / "03_cubemap/images/a_R.png")
    ).all()
    other.run("all", "--rotate", "0,0,180")
    assert (read(other / "01_frames/a.png") == read(stills / "a.png")[::-1, ::-1]).all()


def test_the_chart_reads_right(project, data, tmp_path):
    (tmp_path / "chart").mkdir()
    (tmp_path / "chart/a.jpg").symlink_to(data / "pano/photo/direction_chart_4096.jpg")
    project.run("all", "--images", tmp_path / "chart", "--cubemap-face-size", 400, *ALL_FACES)
    for name, face in py360convert.e2c(
        read(tmp_path / "chart/a.jpg").astype(np.uint8), 400, cube_format="dict"
    ).items():
        assert np.abs(read(project / f"03_cubemap/images/a_{name}.jpg") - face).mean() < 2.5
