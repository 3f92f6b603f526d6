"""Stitching and grading on many workers."""

import numpy as np
from capture.projects import X264, ffmpeg, read, write
from scenes import film, lenses, strips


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


def test_same_bytes_everywhere(project, other, tmp_path):
    fisheyes = film(tmp_path / "a.mkv", *lenses(fov=201), options=X264)
    cube = film(tmp_path / "b.mkv", *strips(), options=X264 + " -color_trc arib-std-b67")
    for fov in (190, 200, 210):
        write(tmp_path / f"stills/{fov}.jpg", np.hstack(lenses(fov=fov, side=96)))
    given = ["--video", fisheyes, cube, "--images", tmp_path / "stills"]
    given += ["--rotate", "5,6,7", "--extract-chunk-size", 1]
    project.run("all", *given, "--workers", 4)
    other.run("extract", *given, "--workers", 1, env={"GNOMON_ISA": "baseline"})
    other.run("cubemap", "--cubemap-face-size", 32)
    other.run("rig")
    assert project.contents() == other.contents()
