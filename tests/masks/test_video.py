"""A video's frames, whose views share sheets, and which may be searched while it is decoded."""

import subprocess

import pytest
from capture.projects import write
from scenes import angles_from, scene

DISCS = [(45, 0), (180, -20), (-120, -48), (10, -88), (-90, 25), (0, 5)]


@pytest.fixture(scope="module")
def video(runtime):
    """Options for a disc in each frame. The frames are too far apart to help each other."""
    for n, disc in enumerate(DISCS):
        write(runtime / f"disc{n}.png", scene((*disc, 15)))
    words = "ffmpeg -v error -framerate 0.1 -i disc%d.png -c:v mjpeg -q:v 1 discs.mov"
    subprocess.run(words.split(), cwd=runtime, check=True)
    return "--video", runtime / "discs.mov", "--extract-chunk-size", 1, "--cubemap-face-size", 64


def run_all(project, *words):
    project.gnomon("all", "--project-dir", project.path, *words)


def test_packed_views_put_a_disc_where_it_is(project, red, video):
    run_all(project, *video, *red, "--mask-imgsz", 384, "--mask-dilate", 0)
    for n, disc in enumerate(DISCS):
        found, away = project.excluded(f"02_masks/discs_{n:06}.png"), angles_from(*disc)
        assert found[away < 14].all() and not found[away > 18].any(), disc


def test_searching_during_decoding_changes_nothing(project, other, red, video):
    run_all(project, *video, *red, "--workers", 1)
    run_all(other, *video, *red, "--workers", 8)
    assert other.contents() == project.contents()
    assert "Searching" not in other.run("masks")


def test_full_views_are_searched_when_asked_for(project, red, video):
    run_all(project, *video, *red, "--no-mask-check")
    assert "Searching" not in project.run("masks", *red, "--reset-options")
    assert "Searching 6 frames" in project.run("masks", "--mask-check")
    assert "Searching 6 frames" in project.run("masks", "--mask-views", "full")
