"""--mask-shader."""

from pathlib import Path

import numpy as np
import pytest
from capture.projects import write
from scenes import angles_from, scene

EXAMPLES = Path(__file__).parents[2] / "examples/shaders/masks"
KEEP = "bool keep(vec3 direction, vec3 color) {{ {} }}"


def test_directions_have_colmaps_axes_and_unite_with_the_cap(project, tmp_path):
    rule = tmp_path / "rule.glsl"
    towards = "normalize(vec3(1, -1, 0))"
    rule.write_text(KEEP.format(f"return dot(direction, {towards}) < cos(radians(20.));"))
    project.add(a=scene()).mask("--mask-shader", rule, "--mask-nadir", 30)
    expected = (angles_from(90, 45) < 20) | (angles_from(0, -90) < 30)
    assert (project.excluded("02_masks/a.png") != expected).sum() <= 2
    assert project.excluded("04_colmap/masks/R/a.png.png")[0, 32]


def test_highlights_follow_the_frame(project):
    frame = np.full((65, 130, 3), (255, 255, 90))
    for columns in (slice(10, 30), slice(100, 130)):
        frame[5:9, columns] = 252
        project.add(a=frame).mask("--mask-shader", EXAMPLES / "highlights.glsl")
        assert (project.excluded("02_masks/a.png") == (frame.min(2) > 250)).all()


def test_the_roof_reaches_as_far_as_measured(project):
    project.add(a=scene()).mask("--mask-shader", EXAMPLES / "car-roof.glsl")
    excluded = project.excluded("02_masks/a.png")
    height, width = excluded.shape
    for column, metres in ((width // 2, 0.9), (0, 1.3), (width // 4, 0.7)):
        degrees = excluded[:, column].sum() * 180 / height
        assert degrees == pytest.approx(np.degrees(np.arctan(metres / 0.5)), abs=1)


def test_the_text_is_part_of_the_recipe(project, tmp_path):
    rule, side = tmp_path / "rule.glsl", tmp_path / "side.glsl"
    rule.write_text('#include "side.glsl"\n' + KEEP.format("return direction.x * SIDE > 0.;"))
    side.write_text("#define SIDE 1.")
    project.add(a=scene()).mask("--mask-shader", rule)
    mask = project / "02_masks/a.png"
    before, written = project.excluded("02_masks/a.png"), mask.stat().st_mtime_ns
    project.mask()
    assert mask.stat().st_mtime_ns == written
    side.write_text("#define SIDE -1.")
    project.mask()
    assert (project.excluded("02_masks/a.png") == ~before).all()
    project.mask("--mask-shader", "", "--mask-nadir", 10)
    assert project.excluded("02_masks/a.png").mean() < 0.1


@pytest.mark.parametrize(
    "source, message",
    [
        ("\n" + KEEP.format("return oops;"), "rule.glsl:2"),
        ("bool other() { return true; }", "keep"),
        ("float keep(vec3 d, vec3 c) { return 1.; }", "return a bool"),
        (KEEP.format("return fwidth(color.r) < .1;"), "derivatives"),
    ],
)
def test_a_bad_rule_is_refused_before_any_mask_is_written(project, tmp_path, source, message):
    (tmp_path / "rule.glsl").write_text(source)
    assert message in project.add(a=scene()).mask("--mask-shader", tmp_path / "rule.glsl", code=1)
    assert not (project / "02_masks/a.png").exists()


def test_the_engine_is_loaded_only_for_a_rule(gnomon, tmp_path):
    write(tmp_path / "project/01_frames/a.png", scene())
    for extra in ((), ("--mask-shader", EXAMPLES / "car-roof.glsl")):
        args = "masks", "--project-dir", tmp_path / "project", "--mask-nadir", 20, *extra
        loaded = gnomon(*args, env={"LD_DEBUG": "files"}).stderr
        assert ("libgnomon-shader" in loaded) == bool(extra)
