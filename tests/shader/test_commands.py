import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples" / "shaders"
RAMP = """void mainImage(out vec4 o, vec2 p) {
    if (p.x < 1.) discard;
    o = vec4(p.x * 0.4 - 0.8, 0.3 + iTime, float(iFrame) / 255., 0.25); }"""


def test_formats(shaders):
    out = shaders.folder / "out"
    for extension in (".png", ".tif", ".jpg"):
        shaders.run("render", RAMP, "--size", "6x1", "-o", out.with_suffix(extension))
    floats = shaders.render(RAMP, size="6x1")[0]
    np.testing.assert_allclose(floats[:, 0], [0, -0.2, 0.2, 0.6, 1, 1.4], atol=1e-6)
    assert floats[:, 3].tolist() == [0] + [0.25] * 5
    opaque = np.where([0, 0, 0, 1], floats > 0, floats)
    np.testing.assert_array_equal(tifffile.imread(out.with_suffix(".tif")).reshape(6, 4), opaque)
    rounded = np.rint(opaque.astype(float).clip(0, 1) * 255)
    np.testing.assert_array_equal(np.array(Image.open(out.with_suffix(".png")))[0], rounded)
    assert Image.open(out.with_suffix(".jpg")).size == (6, 1)


@pytest.mark.parametrize(("name", "last"), [("f.npy", "f_0002.npy"), ("f%03d.npy", "f002.npy")])
def test_frames(shaders, name, last):
    timing = ("--frames", 3, "--fps", 4, "--time", 1)
    shaders.run("render", RAMP, "--size", "2x1", *timing, "-o", shaders.folder / name)
    assert len(list(shaders.folder.glob("f*.npy"))) == 3
    np.testing.assert_allclose(np.load(shaders.folder / last)[0, 1, 1:3], [1.8, 2 / 255])


@pytest.mark.parametrize("name", ["ref.png", "ref.npy"])
def test_expect(shaders, name):
    reference = shaders.folder / name
    shaders.run("render", RAMP, "--size", "6x3", "-o", reference)
    shaders.run("render", RAMP, "--expect", reference)
    shaders.run("render", RAMP, "--expect", reference, "--time", 0.1, "--tolerance", 0.11)
    differs = shaders.run(
        "render", RAMP, "--expect", reference, "--time", 0.1, "--tolerance", 0.09, code=3
    )
    assert "15 pixels differ" in differs.stdout
    shaders.run(
        "render", RAMP, "--expect", reference, "--set", "iTime=nan", "--tolerance", 0.2, code=3
    )
    assert "is 6x3" in shaders.error(RAMP, "--expect", reference)
    assert (
        "also an input"
        in shaders.run("render", RAMP, "--expect", reference, "-o", reference, code=1).stderr
    )


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--set=nope=1", "no global named 'nope'"),
        ("--set=iMouse=1,2", "iMouse is a vec4, and takes 4 numbers"),
        ("--set=iMouse.q.x=1", "has no part '.x'"),
        ("--set=iFrame=0.5", "0.5 is not an int"),
        ("--set=iTime=soon", "'soon' is not a number"),
        ("--texture=iChannel0=missing.png", "missing.png"),
        ("--size=0x4", "cannot render 0x4"),
        ("--size=big", "--size takes WxH"),
    ],
)
def test_bad_options(shaders, option, message):
    assert message in shaders.error(RAMP, option)


def test_all_works_without_llvm(shaders):
    absent = {"GNOMON_LLVM": str(shaders.folder / "missing.so")}
    source = (EXAMPLES / "sundial.glsl").read_text()
    assert "needs LLVM" in shaders.error(source, "--executor", "native", env=absent)
    out = shaders.folder / "%d.npy"
    long_job = ("--size", "64x64", "--frames", 100000, "--expect", out)
    shaders.run("render", source, "--size", "64x64", "--frames", 2, "-o", out)
    assert shaders.run("render", source, *long_job, env=absent, code=1).stdout.count("matches") == 2


def test_examples_are_the_same_everywhere(shaders):
    source = (EXAMPLES / "sundial.glsl").read_text()
    picture = shaders.render_everywhere(source, size="45x23")
    np.testing.assert_array_equal(shaders.render(source, "--workers", 5, size="45x23"), picture)
    assert picture[..., :3].std() > 0.1
    assert not shaders.check((EXAMPLES / "contours.frag").read_text(), size="64x36")["findings"]
    found = shaders.check((EXAMPLES / "black-pixel.glsl").read_text(), size="640x360")["findings"]
    assert [(f["kind"], f["line"]) for f in found] == [("nan", 5)]


PROBED = """struct Hit { int id; bool seen; };
float twice(float x) {
    return 2. * x; }
void mainImage(out vec4 o, vec2 p) {
    float a[9]; Hit hit = Hit(0, true);
    for (int i = 0; i < 2; i++)
        a[i + int(p.y)] = twice(p.x);
    if (p.x > 9.) hit.id = -1;
    else hit.id = 1;
    if (p.y < 1.) discard;
    o = vec4(p, a[4], dFdx(p.x)); }"""


def test_probe_lists_the_pixels_own_path(shaders):
    lines = shaders.run("probe", PROBED, "--pixel", "9,4").stdout.splitlines()
    assert [line.removeprefix(f"{shaders.folder}/s.glsl:") for line in lines] == [
        "5: hit = Hit(0, true)",
        "6: i = 0",
        "3: twice returns 19.0",
        "7: a[4] = 19.0",
        "6: i = 1",
        "3: twice returns 19.0",
        "7: a[5] = 19.0",
        "6: i = 2",
        "8: hit.id = -1",
        "11: o = vec4(9.5, 4.5, 19.0, 1.0)",
        "pixel 9,4 = vec4(9.5, 4.5, 19.0, 1.0)",
    ]
    assert shaders.run("probe", PROBED, "--pixel", "9,0").stdout.endswith("is discarded\n")
    assert "outside" in shaders.run("probe", PROBED, "--pixel", "640,0", code=1).stderr


def test_probe_calls_a_function(shaders):
    library = "vec2 f(float a, vec2 b) { return a + b * iTime; }\nint f(int a) { return -a; }"
    for call, result in {"f(1.0, vec2(2))": "vec2(7.0, 7.0)", "f(f(3) + 1)": "2"}.items():
        assert shaders.run("probe", library, "--call", call, "--time", 3).stdout.endswith(
            f"{call} = {result}\n"
        )
    assert "the call:1: 'g'" in shaders.run("probe", library, "--call", "g()", code=1).stderr


def test_probe_as_json(gnomon, tmp_path):
    path = tmp_path / "s.glsl"
    path.write_text(
        "float f(float x) { return sqrt(x); }\nvoid main() { gl_FragColor.r = f(-1.); }"
    )

    def lines(*args):
        text = gnomon("shader", "probe", path, "--json", *args).stdout
        return [json.loads(line) for line in text.splitlines()]

    *steps, last = lines("--pixel", "3,4")
    root = next(step for step in steps if step["name"] == "return")
    assert (root["line"], root["function"], root["value"], root["text"]) == (1, "f", [None], "nan")
    assert (last["pixel"], last["value"], last["discarded"]) == ([3, 4], [None, 0, 0, 0], False)
    assert lines("--call", "f(9.)")[-1] == {"call": "f(9.)", "value": [3], "text": "3.0"}
    path.write_text("struct S { int i; uint u; bool b; }; S g() { return S(-1, ~0u, true); }")
    assert json.dumps(lines("--call", "g()")[-1]["value"]) == "[-1, 4294967295, true]"


OUTPUTS = """#version 330
    layout(location = 1) out vec2 second; layout(location = 0) out vec4 first;
    void main() { first = vec4(1); second = vec2(2, sqrt(gl_FragCoord.x - 2.)); }"""


def test_several_outputs(shaders):
    assert shaders.render(OUTPUTS, "--attachment", "1")[0, 0, 0] == 2
    shaders.run("render", OUTPUTS, "-o", shaders.folder / "{output}.npy", "--size", "4x2")
    assert [np.load(shaders.folder / f"{n}.npy")[0, 0, 0] for n in ("first", "second")] == [1, 2]
    assert "first at 0, second at 1" in shaders.error(OUTPUTS, "--attachment", "third")
    assert [f["operation"] for f in shaders.check(OUTPUTS)["findings"]] == ["sqrt"]
    assert not shaders.check("void main() { gl_FragData[0] = gl_FragData[1] = vec4(1); }")[
        "findings"
    ]


def test_several_files(shaders):
    files = [
        shaders.write(f"void main() {{ gl_FragColor = vec4({n}); }}", f"{n}.frag") for n in "1x2"
    ]
    render = "shader", "render", *files, "--size", "2x2", "-o"
    assert "{name}" in shaders.gnomon(*render, shaders.folder / "all.npy", code=1).stderr
    assert "x.frag:1" in shaders.gnomon(*render, shaders.folder / "{name}.npy", code=1).stderr
    assert [np.load(shaders.folder / f"{n}.npy").mean() for n in "12"] == [1, 2]


def test_a_picture_of_the_difference(shaders):
    source = "void mainImage(out vec4 o, vec2 p) { o = vec4(p.x > 3. ? iTime : 1.); }"
    reference, diff = shaders.folder / "reference.png", shaders.folder / "diff.png"
    shaders.run("render", source, "-o", reference, "--size", "4x1")
    shaders.run("render", source, "--expect", reference, "--diff", diff)
    assert not diff.exists()
    shaders.run("render", source, "--expect", reference, "--diff", diff, "--time", "0.5", code=3)
    assert np.array(Image.open(diff)).tolist() == [[[85, 85, 85]] * 3 + [[255, 0, 0]]]
