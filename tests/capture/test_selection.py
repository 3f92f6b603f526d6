"""Which frames come out."""

import numpy as np
import pytest
from projects import X264, Project, make_clip, noise, write

BLUR = "-vf gblur=sigma=3:enable='not(eq(n,4)+eq(n,41)+eq(n,59))'"


@pytest.fixture(scope="module")
def shaky(tmp_path_factory):
    """Only frames 4, 41 and 59 are sharp."""
    return make_clip(tmp_path_factory.mktemp("clips") / "a.mp4", f"{X264} -g 12 {BLUR}")


@pytest.fixture(scope="module")
def scores(gnomon, clip, tmp_path_factory):
    project = Project(gnomon, tmp_path_factory.mktemp("scored"))
    project.run("extract", "--video", clip)
    return project.scores("walk")


def test_chunks_and_spread_find_the_sharp_frames(project, shaky):
    project.run("extract", "--video", shaky, "--extract-chunk-size", 25)
    assert project.picks() == [4, 41, 59]
    project.run("extract", "--extract-selection", "spread", "--extract-target-count", 3)
    assert project.picks() == [4, 41, 59]
    project.run("extract", "--extract-min-gap", 20)
    assert 4 in project.picks() and np.diff(project.picks()).min() >= 20


def test_a_chunk_without_survivors(project, shaky):
    assert "warning" not in project.run(
        "extract", "--video", shaky, "--extract-chunk-size", 15, "--extract-min-sharpness", 100
    )
    assert project.picks() == [4, 41, 59]
    best = 15 + project.scores("a")[15:30, 1].argmax()
    assert "warning" not in project.run("extract", "--extract-bad-frame-action", "keep")
    assert project.picks() == [4, best, 41, 59]
    assert f"warning: a_{best:06}" in project.run("extract", "--extract-bad-frame-action", "warn")


@pytest.mark.parametrize(
    ("flag", "column"),
    [
        ("min-exposure", 2),
        ("max-exposure", 2),
        ("min-contrast", 3),
        ("min-motion", 4),
        ("max-motion", 4),
    ],
)
def test_filters(project, clip, scores, flag, column):
    values = scores[:, column]
    limit = np.median(values)
    project.run("extract", "--video", clip, "--extract-chunk-size", 1, f"--extract-{flag}", limit)
    passes = values >= limit if flag.startswith("min") else values <= limit
    passes[0] |= "motion" in flag
    assert project.picks() == list(np.flatnonzero(passes))


def test_nothing_passes(project, clip):
    assert "no frames; none passed" in project.run(
        "all", "--video", clip, "--extract-min-sharpness", 1e9, code=1
    )
    project.run("all", "--extract-min-sharpness", "off")
    assert len(project.picks()) == 2


def test_motion_takes_nothing_from_a_pause(project, tmp_path):
    clip = make_clip(tmp_path / "a.mp4", X264 + " -qp 0 -vf loop=60:1:30")
    project.run(
        "extract", "--video", clip, "--extract-selection", "motion", "--extract-target-count", 10
    )
    assert len(project.picks()) == 10
    assert sum(30 <= n < 89 for n in project.picks()) <= 1


@pytest.mark.parametrize("moments", [("15", "45"), ("0.5s", "0:01.5")])
def test_start_and_end(project, clip, scores, moments):
    project.run(
        "extract",
        "--video",
        clip,
        "--start",
        moments[0],
        "--end",
        moments[1],
        "--extract-chunk-size",
        10,
    )
    want = scores[15:45].copy()
    want[0, 4] = 0
    assert (project.scores("walk") == want).all()
    assert project.picks() == [n + want[n - 15 : n - 5, 1].argmax() for n in (15, 25, 35)]


def test_stills_are_filtered_only_on_request(project, tmp_path):
    for name, pixels in [
        ("a1", noise(32, 64)),
        ("a2", np.full((32, 64), 99)),
        ("a10", noise(32, 64, seed=1)),
    ]:
        write(tmp_path / f"day/{name}.png", pixels)
    project.run("extract", "--images", tmp_path / "day")
    assert project.names() == ["a1.png", "a10.png", "a2.png"]
    project.run("extract", "--extract-min-sharpness", 1)
    assert project.names() == ["a1.png", "a10.png"]
    assert list(project.scores("day")[:, 1] > 0) == [True, False, True]
