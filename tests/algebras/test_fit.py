"""gnomon shader fit."""

import json
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples/shaders/fit"
NUMBER = r"-?\d[\d.]*(?:e-?\d+)?"

# What is put out of true in each example. The benchmark shares it.
CHANGES = {}
for line in (Path(__file__).parent / "perturbations.tsv").read_text().splitlines():
    example, old, new = line.split("\t")
    CHANGES.setdefault(example, {})[old] = new


class Job:
    def __init__(self, gnomon, folder):
        self.gnomon, self.folder = gnomon, folder
        self.start, self.fitted = folder / "start.glsl", folder / "fitted.glsl"

    def render(self, source, name, size):
        self.gnomon("shader", "render", source, "--size", size, "-o", self.folder / name)
        return self.folder / name

    def pose(self, truth, changes, name="target.npy", size="32x24"):
        (self.folder / "truth.glsl").write_bytes(truth.encode())
        for old, new in changes.items():
            assert old in truth
            truth = truth.replace(old, new)
        self.start.write_bytes(truth.encode())
        self.size, self.target = size, self.render(self.folder / "truth.glsl", name, size)
        self.args = "shader", "fit", self.start, "--target", self.target, "-o", self.fitted
        return self

    def fit(self, *args):
        return json.loads(self.gnomon(*self.args, "--json", *args).stdout)

    def decibels(self, source):
        want = np.load(self.render(self.folder / "truth.glsl", "want.npy", self.size))
        got = np.load(self.render(source, "got.npy", self.size))
        return -10 * np.log10(np.mean((got - want)[..., :3] ** 2) + 1e-20)


@pytest.fixture
def job(gnomon, tmp_path):
    return Job(gnomon, tmp_path)


def layout(path):
    return re.sub(rf"-\({NUMBER}\)|{NUMBER}", "#", path.read_text())


def shadertoy(body):
    return f"void mainImage(out vec4 o, vec2 p) {{\n    vec2 uv = p / iResolution.xy;\n{body}\n}}\n"


@pytest.mark.parametrize("name", CHANGES)
def test_the_examples_recover_their_constants(job, name):
    size = "64x64" if job.gnomon.sanitized else "128x128"
    result = job.pose((EXAMPLES / f"{name}.glsl").read_text(), CHANGES[name], size=size).fit()
    assert -10 * np.log10(result["loss_before"]) == pytest.approx(job.decibels(job.start), abs=0.01)
    assert job.decibels(job.start) < 30 and job.decibels(job.fitted) >= 40
    assert layout(job.fitted) == layout(job.start)


@pytest.mark.parametrize("name", ["t.png", "t.jpg", "t.tif"])
def test_picture_formats(job, name):
    job.pose(shadertoy("o = vec4(vec3(uv.y * 1.4), 1);"), {"1.4": "0.6"}, name, "40x24")
    assert job.fit("--params", "3:22")["parameters"][0]["value"] == pytest.approx(1.4, abs=0.01)


def test_signs_suffixes_marks_and_line_ends_survive(job):
    truth = "\ufeff" + shadertoy("o = vec4(uv.x-(-7.5f), 1 * uv.y, vec2(2, 0)); // 0.1").replace(
        "\n", "\r\n"
    )
    job.pose(truth, {"(-7.5f)": "0.5f", "vec2(2,": "vec2(3,"}).fit()
    assert job.fitted.read_bytes() == truth.replace("vec2(2,", "vec2(2.0,").encode()


def test_brittle_literals_do_not_stall_the_others(job):
    body = """float s = 0.;
    for (float i = 0.; i < 3.; i++) s += pow(uv.x - .5, 2.) * .7;
    o = vec4(s, .2 * fract(sin(dot(floor(uv * 8.), vec2(12.98, 78.2))) * 43758.5453), .4, 1);"""
    job.pose(shadertoy(body), {"* .7": "* .3", ".2 *": ".5 *", ".4,": ".9,"}).fit()
    assert job.decibels(job.fitted) > 60


def test_more_literals_than_one_step_moves(job):
    cells = np.random.default_rng(1).uniform(0.1, 0.9, 300).round(2)
    table = ", ".join(map(str, cells))
    body = f"o = vec4(float[]({table})[int(p.y) * 20 + int(p.x)]);"
    result = job.pose(shadertoy(body), {table: ", ".join(["0.5"] * 300)}, size="20x15").fit()
    assert np.allclose([p["value"] for p in result["parameters"]], cells, atol=1e-4)


def test_uniforms_are_fitted_by_name_and_alpha_counts(job):
    source = "uniform vec2 k; void main() { gl_FragColor = vec4(k.x, 0.5, 0.5, k.y); }"
    job.pose(source, {})
    Image.new("RGBA", (32, 24), (51, 0, 0, 204)).save(job.folder / "rgba.png")
    result = job.fit("--params", "k", "--target", job.folder / "rgba.png")
    assert {p["name"]: p["value"] for p in result["parameters"]} == pytest.approx(
        {"k.x": 0.2, "k.y": 0.8}, abs=0.03
    )
    assert job.fitted.read_text() == source


def test_what_cannot_be_bettered_is_left_alone(job):
    result = job.pose((EXAMPLES / "disc.glsl").read_text(), {}).fit()
    assert result["loss_after"] == 0 and job.fitted.read_text() == job.start.read_text()


def test_ctrl_c_keeps_the_best_so_far(job):
    body = (
        "o = vec4(.1); for (int i = 0; i < 300; i++) o += step(.5, fract(uv.x * 3.1 + o.y)) * .001;"
    )
    job.pose(shadertoy(body), {}, size="128x128")
    np.save(job.target, np.random.default_rng(0).random((128, 128, 4), np.float32) + 1)
    command = [job.gnomon.path, *job.args, "--gui-log-output"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if re.search(r"\[progress].* ([2-9]|\d\d+)/500", line))
        process.send_signal(signal.SIGINT)
        said = process.stdout.read()
    before, after = map(float, re.search(r"before (\S+) .* after (\S+) ", said).groups())
    assert process.returncode == 130 and after < before
    assert job.fitted.read_text() != job.start.read_text()


def test_refusals(job):
    job.pose(shadertoy("o = vec4(uv, .5, 1);"), {})
    for args, message in [
        (("-o", job.start), "also an input"),
        (("-o", job.folder / "missing/a.glsl"), "cannot write"),
        (("--size", "8x8"), "the target is 32x24"),
        (("--params", "1:1"), "no float literal"),
        (("--params", "gain"), "no global named"),
    ]:
        assert message in job.gnomon(*job.args, *args, code=1).stderr
    assert not job.fitted.exists()


def test_an_earlier_fit_is_replaced_but_not_another_shader(job):
    job.pose(shadertoy("o = vec4(uv, .5, 1);"), {})
    job.fitted.write_text(job.start.read_text().replace(".5", "-1.25e-3"))
    job.gnomon(*job.args)
    assert "e-3" not in job.fitted.read_text()
    other = "void mainImage(out vec4 c, vec2 p)\n{\n    c = vec4(length(p / iResolution.xy));\n}\n"
    job.fitted.write_text(other)
    assert "no earlier fit" in job.gnomon(*job.args, code=1).stderr
    assert job.fitted.read_text() == other


@pytest.mark.parametrize("change", [(".5", ".25"), ("uv, .5", "uv.yx, .5")])
def test_a_pattern_after_o_loses_no_shader(job, change):
    job.pose(shadertoy("o = vec4(uv, .5, 1);"), {})
    sibling = job.start.read_text().replace(*change)
    job.fitted.write_text(sibling)
    job.gnomon("shader", "fit", "--target", job.target, "-o", job.fitted, job.start, code=1)
    assert job.fitted.read_text() == sibling


def test_only_uniforms_to_fit(gnomon, tmp_path):
    source = "#version 330\nuniform float k = .5; out vec4 o; void main() { o = vec4(k); }"
    job = Job(gnomon, tmp_path).pose(source, {".5": ".3"})
    assert "--params NAME" in gnomon(*job.args, code=1).stderr
