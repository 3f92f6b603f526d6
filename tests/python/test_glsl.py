"""Shader, against the same maths in NumPy."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import Gnomon
from shader.test_exports import COUNTER, HERE, export, image, reads, render_pass

import gnomon

RAMP = """
uniform float gain;
uniform vec2 shift;
int halve(int n) { return n / 2; }
vec2 split(float x, out float whole) { whole = floor(x); return vec2(x - whole, 2. * x); }
void mainImage(out vec4 color, vec2 p) {
    color = vec4(gain * p.x + shift.x, 0.25 * p.y + shift.y, iTime, 0);
}
"""


@pytest.fixture
def ramp():
    return gnomon.Shader(RAMP, {"gain": 2, "shift": (1, -1)})


def test_render(ramp):
    y, x = np.mgrid[2:-1:-1, :5] + 0.5
    expected = np.dstack([2 * x + 1, y / 4 - 1, x * 0 + 0.5, x * 0])
    picture = ramp.render(5, 3, time=0.5)
    assert picture.dtype == "f4" and np.array_equal(picture, expected)
    assert ramp.render(5, 3, time=0.5, dtype="u1")[0, 0].tolist() == [255, 0, 128, 255]
    assert np.array_equal(pickle.loads(pickle.dumps(ramp)).render(5, 3, time=0.5), expected)
    assert ramp._repr_png_().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error")
def test_numpy_scalars_are_numbers(ramp):
    assert ramp.render(np.uint8(2), np.int64(1), time=np.float16(0.5))[0, 1, 2] == 0.5


def test_globals(ramp):
    ramp["shift.y"] = 7
    assert ramp["shift"].tolist() == [1, 7]
    ramp["shift"] = 3, 4
    for name, value in ("shift", 1), ("none", 1):
        with pytest.raises(ValueError, match=name):
            ramp[name] = value
    assert (ramp["shift.y"], ramp["gain"]) == (4, 2)


def test_an_export_is_the_commands(tmp_path):
    path, out = tmp_path / "toy.json", tmp_path / "a.npy"
    path.write_text(COUNTER)
    for shown in "Image", "Buffer B":
        options = "--size=4x3", "--time=2", "--frame=5", "--fps=10", "--pass", shown
        Gnomon()("shader", "render", path, *options, "-o", out)
        shader = gnomon.Shader(path, fps=10, render_pass=shown)
        assert np.array_equal(shader.render(4, 3, time=2, frame=5), np.load(out))
    assert shader.gradient(0, 0, width=4, height=3, time=2, frame=5).color[3] == 2.5


def test_stand_ins_and_unset_uniforms_are_warned_of():
    toy = export(image("o = .5 * texture(iChannel0, p);", reads("texture")))
    for use in (
        lambda shader: shader.render(1, 1),
        lambda shader: shader.check(1, 1),
        lambda shader: shader.bounds(1, 1),
        lambda shader: shader.gradient(0, 0),
        lambda shader: shader.loss([[0.0]]),
    ):
        with pytest.warns(UserWarning, match="stand-in for its texture; textures or media"):
            use(gnomon.Shader(toy))
    with pytest.warns(UserWarning, match="`gain` was not set.*with uniforms"):
        gnomon.Shader(RAMP, {"shift": (0, 0)}).render(1, 1)


def test_an_exports_buffers_start_again_at_another_time():
    buffer = render_pass("Buffer A", f"o = {HERE} + iTime;", reads("Buffer A"))
    toy = gnomon.Shader(export(buffer, image(f"o = {HERE};", reads("Buffer A"))), fps=1)
    assert toy.render(1, 1, frame=2)[0, 0, 0] == 0 + 1 + 2
    assert toy.render(1, 1, time=10, frame=3)[0, 0, 0] == 10 + 11 + 12 + 13


def test_a_shader_is_unpickled_in_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.glsl").write_text("int f() { return 7; }")
    shader = gnomon.Shader("a.glsl")
    monkeypatch.chdir(tmp_path.parent)
    assert pickle.loads(pickle.dumps(shader)).call("f") == 7


def test_defines():
    shader = gnomon.Shader("float f() { return A * float(B); }", defines={"A": 1.5, "B": "1 + 2"})
    assert shader.call("f") == 4.5


def test_threads_share_a_shader(ramp):
    with ThreadPoolExecutor(4) as pool:
        pictures = list(pool.map(lambda n: ramp.render(n, 9, time=n), range(1, 40)))
    assert all((p[..., 2] == n).all() and p.shape[1] == n for n, p in enumerate(pictures, 1))


def test_call(ramp):
    assert repr(ramp.call("halve", 7)) == "3"
    result, arguments = ramp.call("split", 2.25, 0, outputs=True)
    assert (result.tolist(), arguments.tolist()) == ([0.25, 4.5], [2.25, 2])


def test_textures_of_any_layout():
    source = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p / iResolution.xy); }"
    shader = gnomon.Shader(source)
    assert shader._repr_png_() is None
    pixels = np.random.default_rng(0).random((4, 8, 4), "f4")
    for view in pixels, pixels.astype(">f8"), np.asfortranarray(pixels), pixels[::2, 2:6]:
        shader.bind("iChannel0", view, filter="nearest")
        assert np.array_equal(shader.render(view.shape[1], view.shape[0]), view)


def test_a_volume_has_layers():
    source = "uniform sampler3D v; vec4 f(ivec3 at) { return texelFetch(v, at, 0); }"
    shader, volume = gnomon.Shader(source), np.arange(15.0).reshape(5, 1, 3)
    shader.bind("v", np.concatenate(volume), layers=5)
    assert shader.call("f", (2, 0, 3))[0] == volume[3, 0, 2]
    with pytest.raises(ValueError, match="layers"):
        shader.bind("v", np.concatenate(volume), layers=2)


def test_check_names_the_line(ramp, tmp_path):
    path = tmp_path / "a.glsl"
    path.write_text("void mainImage(out vec4 c, vec2 p) {\n c = vec4(sqrt(p.x - 2.));\n}")
    check = gnomon.Shader(str(path)).check(4, 3)
    (found,) = check.findings
    assert (check.ok, found.file, found.line, found.pixels) == (False, str(path), 2, 6)
    assert "sqrt" in check._repr_html_() and ramp.check(4, 3).ok
    with pytest.raises(ValueError, match="shader:2.*nothing"):
        gnomon.Shader("void main() {\n nothing = 1.; }")


def test_check_accepts_a_line_and_names_the_pass_and_frame():
    body = f"o = {HERE}; if (iFrame == 2) o.x = sqrt(-p.x);"
    for comment in "", " // gnomon: allow nan\n":
        buffer = render_pass("Buffer A", body + comment, reads("Buffer A"))
        toy = gnomon.Shader(export(buffer, image(f"o = {HERE};", reads("Buffer A"))))
        check = toy.check(2, 2, frame=4)
        (found,) = check.findings
        assert (found.kind, found.render_pass, found.frame) == ("nan", "Buffer A", 2)
        assert check.ok == found.accepted == bool(comment)


def test_gradient(ramp):
    gradient = ramp.gradient(3, 1)
    assert gradient.color.tolist() == [8, -0.625, 0, 0]
    assert gradient["gain"].tolist() == [3.5, 0, 0, 0]
    assert gradient["7:40"].tolist() == [0, 1.5, 0, 0]
    assert ramp.gradient(3, 1, "shift").names == ("shift.x", "shift.y")
    assert "gain" in gradient._repr_html_()


def test_loss(ramp):
    target = ramp.render(6, 4)[..., :3]
    loss = ramp.loss(target, ["7:40", "gain"])
    assert loss.values.tolist() == [0.25, 2] and loss(loss.values)[0] == 0
    error, slopes = loss([0.25, 3])
    squares = np.mean((np.arange(6) + 0.5) ** 2) / 3
    assert (error, *slopes) == pytest.approx((squares, 0, 2 * squares))
    assert loss.source([0.5, 3]) == RAMP.replace("0.25", "0.5")


def test_parameters_keep_the_order_of_their_names(ramp):
    names = "shift.y", "gain", "7:40", "shift.x"
    loss = ramp.loss(ramp.render(6, 4), ["shift.y", "gain", "7:40", "shift"])
    assert loss.names == names and loss([-1, 2, 0.25, 1])[0] == 0
    assert loss.source([-1, 2, 0.5, 1]) == RAMP.replace("0.25", "0.5")
    assert ramp.gradient(3, 1, names).slopes[:, 0].tolist() == [0, 3.5, 0, 1]


def test_masked_and_boolean_pictures():
    flat = gnomon.Shader("uniform float a; void mainImage(out vec4 c, vec2 p) { c = vec4(a); }")
    target = np.ma.masked_less([[0.5, -9999.0]], 0)
    assert flat.loss(target, "a")([0.5])[0] == 0
    assert flat.loss(np.ones((2, 2), bool), "a")([1])[0] == 0
    with pytest.raises(TypeError, match="masked target must hold floats"):
        flat.loss(target.astype("i2"), "a")
    source = "void mainImage(out vec4 c, vec2 p) { c = texture(iChannel0, p); }"
    assert (gnomon.Shader(source, textures={"iChannel0": [[True]]}).render(1, 1) == 1).all()


def test_bounds(ramp):
    bounds = ramp.bounds(5, 3, ranges={"iTime": (-1, 4)})
    assert (bounds.min.tolist(), bounds.max.tolist()) == ([2, -0.875, -1, 0], [10, -0.375, 4, 0])
    assert ramp.bounds(5, 3, region=(0, 0, 2, 1)).max[0] == 4
    assert not bounds.may_be_nan.any() and "may be NaN" in bounds._repr_html_()
