"""Video, faces and reconstruct, against OpenCV, py360convert, the command and the true poses."""

import csv
import pickle
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest
from capture.projects import decode_luma, ffmpeg, make_clip, noise, opencv_scores, read, write
from conftest import Gnomon

import gnomon


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    make_clip(path)
    return path


def rows(frames):
    return [(frame.number, *frame.scores) for frame in frames]


@pytest.mark.parametrize("workers", [1, 3])
def test_frames_come_in_order_with_their_scores(clip, workers):
    video = gnomon.Video(clip, workers=workers)
    frames = list(video)
    expected = opencv_scores(decode_luma(clip))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(len(frames)) / video.rate)
    assert np.allclose(rows(frames), expected, rtol=0.002, atol=0.1)
    assert rows(frames) == video.scores().tolist()
    assert rows([video[np.int64(33)]]) == rows(frames[33:34])
    with pytest.raises(IndexError, match="no frame 1000"):
        video[1000]
    for start, stop in (12, 13), (17, 40), (5, 5), (45, None), (1000, None):
        assert rows(video.frames(start, stop)) == rows(frames[start:stop])
        assert video.scores(start, stop).tolist() == rows(frames[start:stop])


def test_a_frame_outlives_its_video(clip, tmp_path):
    frame = next(gnomon.Video(clip).frames(14))
    ffmpeg("-i", clip, r"-vf select=eq(n\,14) -frames:v 1", tmp_path / "14.png")
    assert np.abs(frame.rgb() - read(tmp_path / "14.png").astype(int)).mean() < 2
    assert np.array_equal(frame, frame.rgb()) and "<img" in frame._repr_html_()


def test_iterations_are_independent(clip):
    video = pickle.loads(pickle.dumps(gnomon.Video(clip, rotate=(180, 0, 0))))
    for a, b in zip(video.frames(0, 3), video.frames(1), strict=False):
        assert b.number == a.number + 1
    assert np.array_equal(a.rgb(), np.roll(next(gnomon.Video(clip).frames(2)).rgb(), 128, 1))
    assert "256x128 sphere" in repr(video) and "<img" in video._repr_html_()


def test_damaged_frames_are_left_out_with_a_warning(clip, tmp_path):
    data = bytearray(clip.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2000] = bytes(2000)
    (tmp_path / "bad.mp4").write_bytes(data)
    video = gnomon.Video(tmp_path / "bad.mp4")
    with pytest.warns(UserWarning, match="bad.mp4 is damaged") as caught:
        frames = list(video)
    assert caught[0].filename == __file__
    whole = list(gnomon.Video(clip))
    assert 0 < len(frames) < len(whole)
    assert all(np.array_equal(frame, whole[frame.number]) for frame in frames)
    with warnings.catch_warnings(action="ignore"):
        assert rows(frames) == video.scores().tolist()


def test_faces_are_py360converts():
    import py360convert

    y, x = np.mgrid[:256, :512] * np.pi / 256
    waves = [np.sin(3 * x) * np.sin(y), np.cos(4 * y), np.cos(x + 1) * np.sin(y)]
    panorama = (127 + 120 * np.dstack(waves)).astype("u1")
    faces, expected = gnomon.faces(panorama), py360convert.e2c(panorama, 128, cube_format="dict")
    assert list(faces) == list("FRBLUD") and faces.views["R"] == (90, 0, 63.5)
    assert all(np.abs(faces[name] - expected[name].astype(int)).max() <= 2 for name in faces)
    assert faces._repr_html_().count("<img") == 6


def test_faces_are_the_commands(tmp_path):
    panorama = noise(64, 128, 3)
    write(tmp_path / "01_frames/a.png", panorama)
    options = "--cubemap-face-size 37 --layout overlap12 --cubemap-fov 70 --projection equirect"
    Gnomon()("cubemap", "--project-dir", tmp_path, *options.split())
    faces = gnomon.faces(panorama, 37, layout="overlap12", fov=70)
    assert len(faces) == 12
    for name, face in faces.items():
        assert np.array_equal(face, read(tmp_path / f"03_cubemap/images/a_{name}.png"))


def test_faces_of_any_layout_in_memory():
    rng = np.random.default_rng(5)
    for height, size in [(1, 2), (2, 40), *rng.integers(2, 70, (12, 2))]:
        rgba = noise(height, 2 * height, 4)
        rgb = np.ascontiguousarray(rgba[..., :3])
        expected = np.array(list(gnomon.faces(rgb, size, skip=["B"]).values()))
        padded = np.pad(rgb, ((0, 0), (1, 2), (0, 0)))[:, 1:-2]
        for view, channels in [
            (padded, slice(3)),
            (rgb[..., ::-1], slice(None, None, -1)),
            (np.asfortranarray(rgb), slice(3)),
            (rgb[::-1].copy()[::-1], slice(3)),
            (rgba[..., 1], 1),
            (rgba[..., 1].copy(), 1),
        ]:
            faces = gnomon.faces(view, size, skip="B")
            assert np.array_equal(list(faces.values()), expected[..., channels])
        assert np.array_equal(gnomon.faces(rgba, size)["D"][..., :3], expected[-1])
    with pytest.raises(ValueError, match="^size must be from 2"):
        gnomon.faces(rgb, 1)
    with pytest.raises(ValueError, match="no 2:1 panorama"):
        gnomon.faces(noise(30, 40, 3))


def test_reconstruct(tmp_path, clip):
    walk = "--place room --surfaces natural --route line --length 3 --operator no --passers 0"
    film = Path(__file__).parents[2] / "tools/film-walk"
    subprocess.run([film, tmp_path / "walk.mp4", "512", "24", "steady", *walk.split()], check=True)
    steps = []
    options = {"extract_chunk_size": 4, "skip_masks": True, "progress": lambda *s: steps.append(s)}
    result = gnomon.reconstruct(tmp_path / "p", video=tmp_path / "walk.mp4", **options)
    assert (result.verdict, len(result.poses), result.lost) == ("good", 6, {})
    assert steps and result.points.shape == result.colors.shape and len(result.points) > 100

    with open(tmp_path / "p/poses.csv") as file:
        table = list(csv.DictReader(file))
    from scipy.spatial.transform import Rotation

    for row, (name, pose) in zip(table, result.poses.items(), strict=True):
        assert (name, pose.time) == (row["name"], pytest.approx(float(row["time"]), abs=1e-3))
        assert np.allclose(pose.position, [float(row[axis]) for axis in "xyz"], atol=1e-4)
        to_world = Rotation.from_quat([float(row["q" + axis]) for axis in "xyzw"]).as_matrix()
        assert np.allclose(pose.rotation, to_world.T, atol=1e-4)
        assert np.allclose(pose.cam_from_world @ [*pose.position, 1], 0)
    assert (result.dataset / "sparse/0").is_dir() and "<svg" in result._repr_html_()
    assert np.array_equal(gnomon.reconstruct(tmp_path / "p", skip_masks=True).points, result.points)
    with pytest.raises(ValueError):
        gnomon.reconstruct(tmp_path / "q", video=[clip], skip_masks=True)
