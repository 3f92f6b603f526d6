"""gnomon shader bounds."""

import json
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
RIPPLES = ROOT / "examples/shaders/ripples.glsl"
LARGEST = "3.4028234e38"


@pytest.fixture
def bounds(gnomon, tmp_path):
    def run(source, *args, code=0):
        (tmp_path / "a.glsl").write_text(source)
        result = gnomon("shader", "bounds", tmp_path / "a.glsl", "--json", *args, code=code)
        return json.loads(result.stdout) if result.stdout else result.stderr

    return run


def shadertoy(body):
    return f"void mainImage(out vec4 o, vec2 p) {{ {body} }}"


def test_the_report(bounds):
    source = shadertoy("if (p.y > 9.) discard; o = vec4(p.x, 1. / iTime, sqrt(iTime), iFrame);")
    ranges = "--range", "iTime=-1:4", "--range", "iFrame=2:7"
    report = bounds(source, "--region", "3,0,6,20", *ranges)
    assert report.pop("lost_at")["line"] == 1
    assert report == {
        "min": [3.5, None, 0, 2],
        "max": [5.5, None, 2, 7],
        "may_be_nan": True,
        "may_discard": True,
    }


def test_a_pixel_of_a_marcher_is_exact_and_a_tile_is_finite(gnomon, bounds, tmp_path):
    sphere = ROOT / "examples/shaders/fit/sphere.glsl"
    gnomon("shader", "render", sphere, "--size", "64x64", "-o", tmp_path / "a.npy")
    picture = np.load(tmp_path / "a.npy")[::-1]
    pixel = bounds(sphere.read_text(), "--size", "64x64", "--region", "40,30,41,31")
    assert pixel["min"] == pixel["max"] == picture[30, 40].tolist()
    tile = bounds(sphere.read_text(), "--region", "320,180,328,188")
    assert None not in tile["min"] + tile["max"]


def test_the_example_is_proved_over_a_minute(bounds):
    result = bounds(RIPPLES.read_text(), "--range", "iTime=0:60", "--assert", "0:1")
    assert result["verdict"] == "proved" and result["boxes"] > 1
    assert min(result["min"]) >= 0 and max(result["max"]) <= 1


@pytest.mark.parametrize(
    "broken",
    [
        "0.49 * height",
        "0.40 * height + float(pixel == vec2(77.5, 201.5) && abs(iTime - 41.3) < .01)",
    ],
)
def test_a_broken_copy_gives_a_pixel_that_shows_it(gnomon, bounds, tmp_path, broken):
    source = RIPPLES.read_text().replace("0.40 * height", broken)
    result = bounds(source, "--range", "iTime=0:60", "--assert", "0:1", code=3)
    (x, y), (time,) = result["pixel"], result["inputs"]["iTime"]
    gnomon("shader", "render", tmp_path / "a.glsl", "--time", time, "-o", tmp_path / "a.npy")
    color = np.load(tmp_path / "a.npy")[359 - y, x]
    assert color.tolist() == result["value"] and not 0 <= color.min() <= color.max() <= 1


def test_a_nan_breaks_a_claim_and_shadertoys_alpha_does_not(bounds):
    assert bounds(shadertoy("o = vec4(0, 0, 0, 9);"), "--assert", "0:1")["verdict"] == "proved"
    result = bounds(shadertoy("o = vec4(0. / (p.x - 300.5));"), "--assert", "-inf:inf", code=3)
    assert result["pixel"][0] == 300 and result["value"][0] is None


def test_what_intervals_cannot_see_is_undecided_only_with_ranges(bounds):
    source = shadertoy("float h = fract(sin(p.x + p.y + iTime) * 43758.5); o = vec4(h - h);")
    args = "--assert", "-.1:.1", "--size", "200x100", "--boxes", 3000
    assert bounds(source, *args)["verdict"] == "proved"
    assert bounds(source, *args, "--range", "iTime=0:9", code=1)["verdict"] == "undecided"


@pytest.mark.parametrize(
    "args, message",
    [
        (("--region", "4,4,4,9"), "empty"),
        (("--region", "0,0,641,9"), "not within"),
        (("--range", "iTime=2:1"), "lowest first"),
        (("--range", "speed=0:1"), "no global named"),
        (("--range", "iFrame=0:0.5"), "not an int"),
        (("--assert", "1"), "LO:HI"),
    ],
)
def test_refusals(bounds, args, message):
    assert message in bounds(shadertoy("o = vec4(iTime);"), *args, code=1)


RAW = """#version 450
#define VULKAN 100
#include "kernels/demosaic.h"
uniform vec4 pixel;
uniform float unit;
out vec4 bins;
void main()
{
    gn_binned b = gn_bin_pixel(pixel.r, pixel.g, pixel.b, pixel.a, unit);
    // The rule goes by bits, and would hide a NaN in the scaled value.
    bool nan = isnan(intBitsToFloat(gn_level(pixel.r, unit)));
    bins = nan ? vec4(-1) : vec4(b.red, b.green, b.blue, b.brightest);
}
"""


def test_the_raw_bin_rule_stays_within_its_bins_for_every_finite_input(bounds):
    folders = "-I", ROOT / "src", "-I", ROOT / "include", "--dialect", "opengl"
    ranges = "--range", f"pixel=-{LARGEST}:{LARGEST}", "--range", "unit=1e-30:1e30"
    result = bounds(RAW, *folders, *ranges, "--assert", "0:255")
    assert result["verdict"] == "proved" and not result["may_be_nan"]
    assert (result["min"], result["max"]) == ([0] * 4, [255] * 4)
    assert bounds(RAW, *folders, *ranges, "--assert", "0:254", code=3)["verdict"] == "refuted"


@pytest.mark.parametrize(
    ("line", "operation"),
    [
        ("x = 1. / (p.x - iTime);", "/"),
        ("for (float t = 0.; t < iTime * 1e4; t += .5 + iTime) x++;", "loop"),
    ],
)
def test_bounds_name_where_they_stop_being_finite(gnomon, tmp_path, line, operation):
    path = tmp_path / "s.glsl"
    path.write_text(f"""void mainImage(out vec4 o, vec2 p) {{
        float x = min(1. / iTime, 1.);
        {line}
        o = vec4(2. * x); }}""")
    said = gnomon(
        "shader", "bounds", path, "--size=2x2", "--range=iTime=0:1", "--boxes=1", "--json"
    )
    lost = json.loads(said.stdout)["lost_at"]
    assert (lost["line"], lost["operation"]) == (3, operation)
