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


@pytest.fixture
def red(red):
    return *red[:2], "--mask-imgsz", 640


def run_all(project, *words):
    project.gnomon("all", "--project-dir", project.path, *words)


def test_packed_views_put_a_disc_where_it_is_on_any_number_of_workers(project, other, red, video):
    run_all(project, *video, *red, "--mask-dilate", 0, "--workers", 1)
    for n, disc in enumerate(DISCS):
        found, away = project.excluded(f"02_masks/discs_{n:06}.png"), angles_from(*disc)
        assert found[away < 14].all() and not found[away > 18].any(), disc
    run_all(other, *video, *red, "--mask-dilate", 0, "--workers", 8)
    assert other.contents() == project.contents()
    assert "Searching" not in other.run("masks")


def test_views_are_packed_only_for_new_searches_with_checks(project, red, video):
    run_all(project, *video, *red, "--end", 1, "--no-mask-check")
    assert "Searching" not in project.run("masks", *red, "--reset-options")
    assert "Searching 1 frame" in project.run("masks", "--mask-check")
    assert "Searching 1 frame" in project.run("masks", "--mask-views", "full")
