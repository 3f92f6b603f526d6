"""Stitching and grading on many workers."""

import numpy as np
from capture.projects import write
from scenes import film, lenses, strips

# Its decoder has no threads of its own, whose atomic handovers ThreadSanitizer cannot see.
MJPEG = "-c:v mjpeg -pix_fmt yuvj420p -q:v 2"


def test_same_bytes_everywhere(project, other, tmp_path):
    fisheyes = film(tmp_path / "a.mkv", *lenses(fov=201), frames=10, options=MJPEG)
    cube = film(
        tmp_path / "b.mkv",
        *strips(),
        frames=10,
        options=MJPEG + " -vf setparams=color_trc=arib-std-b67",
    )
    for fov in (190, 200, 210):
        write(tmp_path / f"stills/{fov}.jpg", np.hstack(lenses(fov=fov, side=96)))
    given = ["--video", fisheyes, cube, "--images", tmp_path / "stills"]
    given += ["--rotate", "5,6,7", "--extract-chunk-size", 3]
    project.run("all", *given, "--workers", 4)
    other.run("extract", *given, "--workers", 1, env={"GNOMON_ISA": "baseline"})
    other.run("cubemap", "--cubemap-face-size", 32)
    other.run("rig")
    assert project.contents() == other.contents()
