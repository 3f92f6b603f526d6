"""Slips at the command line, and file names that are not UTF-8."""

import json
import os

import numpy as np
import pytest
import tifffile
from PIL import Image
from raw.dng import scene, write_dng

SHADER = "void mainImage(out vec4 c, in vec2 p) { c = vec4(p * 0.1, 0.5, 1.0); }\n"
RAMP = np.arange(48, dtype=np.uint8).reshape(6, 8)
WRITERS = [
    "stats in.tif --plot",
    "stats in.tif --render",
    "raw in.dng --plot",
    "raw in.dng --overlay",
    "shader render in.glsl --size 8x6 -o",
    "shader check in.glsl --size 8x6 --overlay",
    "shader grad in.glsl --size 8x6 --map 1:54 -o",
]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("in.tif", RAMP)
    write_dng(tmp_path / "in.dng", scene((60, 80), 0.6))
    (tmp_path / "in.glsl").write_text(SHADER)


@pytest.mark.parametrize("words", WRITERS)
def test_a_picture_never_replaces_an_image_of_the_users(gnomon, tmp_path, words):
    Image.fromarray(RAMP).save("mine.tif")
    before = (tmp_path / "mine.tif").read_bytes()
    assert "mine.tif exists" in gnomon(*words.split(), "mine.tif", code=1).stderr
    assert (tmp_path / "mine.tif").read_bytes() == before


@pytest.mark.parametrize("extension", ["jpg", "tif", "bmp", "webp", "npy", "png"])
def test_our_own_picture_is_replaced_until_it_is_edited(gnomon, tmp_path, extension):
    out = tmp_path / f"out.{extension}"
    out.touch()
    for size in ("4x2", "8x6"):
        gnomon("shader", "render", "in.glsl", "--size", size, "-o", out)
    read = {"npy": np.load, "tif": tifffile.imread}.get(extension, Image.open)
    assert np.asarray(read(out)).shape[:2] == (6, 8)
    edited = bytearray(out.read_bytes())
    edited[-60] ^= 1
    out.write_bytes(edited)
    gnomon("shader", "render", "in.glsl", "-o", out, code=1)
    assert out.read_bytes() == edited


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("all --face-size 8", "did you mean --cubemap-face-size?"),
        ("all --face-szie=8", "did you mean --cubemap-face-size?"),
        ("all --project_dir p", "did you mean --project-dir?"),
        ("all -video a.mp4", "did you mean --video?"),
        ("all --jpeg-quality 9", "--extract-jpeg-quality or --cubemap-jpeg-quality?"),
        ("stats --perc 1,2", "did you mean --percentile?"),
        ("stats --colourmap gray", "did you mean --colormap?"),
        ("shader probe --expect a.png", "`gnomon shader render` takes it"),
        ("stats --banana", "--help lists"),
        ("extarct", "did you mean extract?"),
    ],
)
def test_a_wrong_name_gets_a_hint(gnomon, words, hint):
    assert hint in gnomon(*words.split(), code=1).stderr


def test_the_command_words_options_as_flags_unless_a_front_end_asks(gnomon):
    words = "stats", "in.tif", "--scale", "cubic"
    assert "error: --scale takes" in gnomon(*words, code=1).stderr
    assert "error: option 'scale' takes" in gnomon(*words, "--option-names", code=1).stderr


@pytest.mark.parametrize(
    "words",
    [
        "stats @ --json --plot @/out --render @/out",
        "raw @ --json --xmp --sort name --plot @/out --report @/é.html",
        "shader check @/é.glsl --json --size 8x6 --overlay @/é.png",
        "shader probe @/é.glsl --json --pixel 1,1 -I @",
    ],
)
def test_latin1_names(gnomon, tmp_path, words):
    def latin1(text):
        return os.fsdecode(text.replace("@", "café").encode("latin-1"))

    os.mkdir(latin1("@"))
    for extension in ("tif", "dng", "glsl"):
        os.rename(f"in.{extension}", latin1(f"@/é.{extension}"))
    result = gnomon(*latin1(words).split(), env={"G_DEBUG": "fatal-warnings"})
    assert json.loads(result.stdout.splitlines()[0])
    assert all("left out" in line for line in result.stderr.splitlines())
