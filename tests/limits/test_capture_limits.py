"""Footage, projects and options past their limits, under a cap on memory and time."""

import os
import struct
from pathlib import Path

import pytest
from limits.inputs import png, sparse
from masks.graphs import make_model


def y4m(width, height):
    header = f"YUV4MPEG2 W{width} H{height} F30:1 Cmono\nFRAME\n".encode()
    return header + bytes(range(256)) * 32


def ivf(width, height):
    return struct.pack("<4sHH4sHHIIQIQ", b"DKIF", 0, 32, b"VP90", width, height, 30, 1, 1, 0, 0)


@pytest.fixture
def refusal(gnomon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("walk.y4m").write_bytes(y4m(128, 64))
    Path("stills").mkdir()
    Path("p").mkdir()

    def run(words, code=1):
        command, *rest = words.split()
        small = (
            ["--cubemap-face-size=16", "--mask-model=", "--mask-nadir=9"]
            if command == "all"
            else []
        )
        words = [command, "--project-dir=p", "--workers=2", *small, *rest]
        return gnomon(*words, code=code, **gnomon.cap()).stderr

    return run


PIPE, LOOP = "a named pipe", "a link to itself"
WALK = "all --video walk.y4m"

# The file; its bytes, its size or its kind; the command; and the cause.
FILES = [
    ("a.ivf", ivf(23172, 11586), "all --video a.ivf", "268435456 pixels"),
    ("a.y4m", y4m(128, 48), "all --video a.y4m", "2:1"),
    ("a.mp4", PIPE, "all --video a.mp4", "not a regular file"),
    ("stills/a.png", png(46342, 23171), "all --images stills", "1073741824 pixels"),
    ("stills/a.png", PIPE, "all --images stills", "not a regular file"),
    ("stills/a.png", LOOP, "all --images stills", "symbolic links"),
    ("a.png", png(32769, 32768), f"{WALK} --mask-static a.png", "1073741824 pixels"),
    ("a.png", PIPE, f"{WALK} --mask-static a.png", "not a regular file"),
    ("a.cube", 2**28 + 1, f"{WALK} --lut a.cube", "268435456 bytes"),
    ("a.cube", b"LUT_3D_SIZE 130", f"{WALK} --lut a.cube", "2 to 129"),
    ("a.cube", b"LUT_1D_SIZE 65537", f"{WALK} --lut a.cube", "LUT_1D_SIZE"),
    ("a.cube", PIPE, f"{WALK} --lut a.cube", "not a regular file"),
    ("a.onnx", PIPE, f"{WALK} --mask-model a.onnx", "not a regular file"),
    ("p/gnomon.json", 2**31, WALK, "2147483647 bytes"),
    ("p/gnomon.json", b"[" * 2049, WALK, "maximum parsing depth"),
    ("p/gnomon.json", PIPE, WALK, "not a regular file"),
]


@pytest.mark.parametrize(("name", "content", "words", "cause"), FILES, ids=range(len(FILES)))
def test_files(refusal, name, content, words, cause):
    if content == PIPE:
        os.mkfifo(name)
    elif content == LOOP:
        Path(name).symlink_to(Path(name).name)
    elif isinstance(content, int):
        sparse(name, content)
    else:
        Path(name).write_bytes(content)
    errors = refusal(words)
    assert Path(name).name in errors and cause in errors


def test_a_table_of_scores(gnomon, refusal):
    if gnomon.sanitized:
        pytest.skip("too slow under sanitizers")
    refusal("extract --video walk.y4m", code=0)
    sparse("p/walk.metadata.csv", 2**30 + 1)
    assert "walk.metadata.csv: over the limit of 1073741824 bytes" in refusal("extract")


@pytest.mark.parametrize(
    "option",
    [
        "--cubemap-face-size=16385",
        "--cubemap-batch=1025",
        "--extract-scale=1000001",
        "--mask-imgsz=4128",
        "--mask-dilate=2001",
        "--shard=1/100001",
    ],
)
def test_options(refusal, option):
    assert option.split("=")[0] in refusal(f"{WALK} {option}")
    assert not os.listdir("p")


def test_a_long_name_is_cut(refusal):
    os.rename("walk.y4m", "w" * 250 + ".y4m")
    refusal(f"all --video {'w' * 250}.y4m", code=0)
    assert os.listdir("p/01_frames") == ["w" * 200 + "_000000.jpg"]


def test_a_models_input(refusal):
    make_model("a.onnx", shape=[1, 3, 8224, 32])
    errors = refusal(f"{WALK} --mask-model a.onnx")
    if "ONNX Runtime" in errors and not os.environ.get("CI"):
        pytest.skip(errors)
    assert "a.onnx" in errors and "8192" in errors
