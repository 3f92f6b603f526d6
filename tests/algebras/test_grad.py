"""gnomon shader grad."""

import json

import numpy as np
import pytest
from PIL import Image

SOURCE = """#define GAIN 3.0
uniform vec2 tint;
void mainImage(out vec4 o, vec2 p) {
    o = vec4(GAIN * GAIN * p.x, sin(0.25 * p.y), tint.y * p.x, 1);
}
"""


@pytest.fixture
def shader(tmp_path):
    (tmp_path / "a.glsl").write_text(SOURCE)
    return tmp_path / "a.glsl"


def test_a_pixel(gnomon, shader):
    args = "shader", "grad", shader, "--pixel", "9,4", "--set", "tint=0,2"
    result = json.loads(gnomon(*args, "--json").stdout)
    assert result["value"] == pytest.approx([85.5, np.sin(1.125), 19, 1])
    places = [(p["line"], p["column"], p["value"]) for p in result["parameters"]]
    assert places == [(1, 14, 3), (4, 37, 0.25), (4, 64, 1)]
    slopes = [p["gradient"] for p in result["parameters"]]
    assert np.allclose(slopes, [[57, 0, 0, 0], [0, 4.5 * np.cos(1.125), 0, 0], [0, 0, 0, 1]])
    uniforms = {p["name"]: p["gradient"] for p in result["uniforms"]}
    assert uniforms["tint.y"] == [0, 0, 9.5, 0]
    text = gnomon(*args, "--params", "1:14").stdout
    assert " 57 " in text and "4:37" not in text


def test_a_map_has_the_top_row_first(gnomon, shader, tmp_path):
    for name in ("map.npy", "map.png"):
        gnomon("shader", "grad", shader, "--size", "21x19", "--map", "4:37", "-o", tmp_path / name)
    y = np.arange(19)[::-1, None] + 0.5
    want = y * np.cos(y / 4)
    assert np.allclose(np.load(tmp_path / "map.npy")[..., 1], want, atol=1e-5)
    picture = np.asarray(Image.open(tmp_path / "map.png")) / 255
    assert np.allclose(picture[..., 1], 0.5 + want / 2 / abs(want).max(), atol=0.003)


@pytest.mark.parametrize(
    "args, message",
    [
        ((), "--pixel"),
        (("--pixel", "640,0"), "outside"),
        (("--map", "4:37"), "-o OUT"),
        (("--map", "4:2", "-o", "x.png"), "at 37, 64"),
        (("--map", "tint", "-o", "x.png"), "one number"),
        (("--pixel", "0,0", "--params", "iFrame"), "not a float uniform"),
    ],
)
def test_refusals(gnomon, shader, args, message):
    assert message in gnomon("shader", "grad", shader, *args, code=1, cwd=shader.parent).stderr


def test_the_fraction_of_frexp(gnomon, shader):
    shader.write_text("void mainImage(out vec4 o, vec2 p) { int e; o = vec4(frexp(6., e)); }")
    result = json.loads(gnomon("shader", "grad", shader, "--pixel", "0,0", "--json").stdout)
    assert (result["value"][0], result["parameters"][0]["gradient"][0]) == (0.75, 0.125)
