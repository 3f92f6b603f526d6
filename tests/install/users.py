"""What a user does with an installation, wherever it came from."""

import os
import shlex
import subprocess
from pathlib import Path

from capture.projects import ffmpeg, read
from masks.graphs import make_model
from raw.dng import scene, write_dng

CHECKOUT = Path(__file__).parents[2]
LEFT_OUT = ("LD_LIBRARY_PATH", "MAKEFLAGS", "MAKELEVEL", "DESTDIR", "GNOMON_ONNXRUNTIME")


def run(*words, cwd="/", **variables):
    """Gives the output of a command that must succeed."""
    env = {name: value for name, value in os.environ.items() if name not in LEFT_OUT}
    result = subprocess.run(words, cwd=cwd, env=env | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def film(folder):
    """Four frames, red above the horizon."""
    source = "testsrc2=s=128x64:r=4:d=1,hue=s=0,drawbox=h=32:c=red:t=fill"
    ffmpeg(f"-f lavfi -i {source} -c:v libx264 -pix_fmt yuv420p", folder / "walk.mp4")
    return folder / "walk.mp4"


def run_main_job(command, folder):
    """With a model in the user's data folder, which takes red for people, and with a rule."""
    (folder / "data/gnomon").mkdir(parents=True)
    make_model(folder / "data/gnomon/yolo-red-seg.onnx")
    options = "--extract-chunk-size 2 --cubemap-face-size 32 --mask-imgsz 64 --mask-dilate 0"
    words = ["all", "--video", film(folder), "--project-dir", "p", *options.split()]
    (folder / "rule.glsl").write_text("bool keep(vec3 direction, vec3 color) { return true; }")
    run(command, *words, "--mask-shader", "rule.glsl", cwd=folder, XDG_DATA_HOME=folder / "data")
    assert (folder / "p/04_colmap/rig_config.json").exists()
    masks = sorted(folder.glob("p/03_cubemap/masks/*.png"))
    assert len(masks) == len(list(folder.glob("p/03_cubemap/images/*"))) == 8
    assert all(not read(mask)[:12].any() and read(mask)[20:].all() for mask in masks)


def build_example(prefix, name, package, folder):
    """As docs/install.md says."""
    path = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", package, **path))
    program = folder / name
    source = CHECKOUT / f"examples/{name}.c"
    run("cc", source, "-o", program, *flags, f"-Wl,-rpath,{prefix}/lib")
    return program


def check_limits_example(program):
    assert "frame 0, image 1: range 1000 to 65535" in run(program, "cpu")
    loaded = run("ldd", program)
    assert "libgnomon-stats" in loaded
    assert not [name for name in ("libav", "libraw", "LLVM", "gtk", "cairo") if name in loaded]


def check_capture_example(program, folder):
    assert "4 faces of 1 frames" in run(program, film(folder), folder / "by-library")


def check_python(python, folder):
    """Each part, and with a LUT the filters that are opened at run time."""
    write_dng(folder / "a.dng", scene((64, 96), 4))
    (folder / "dark.cube").write_text("LUT_1D_SIZE 2\n0 0 0\n0.5 0.5 0.5\n")
    script = f"""
import gnomon
frame, *_ = gnomon.Video({str(film(folder))!r}, lut="dark.cube")
assert 120 < gnomon.stats(gnomon.faces(frame)["U"]).max < 135
assert gnomon.raw("a.dng").verdict == "overexposed"
assert gnomon.Shader("float f(float x) {{ return 2. * x; }}").call("f", 4) == 8
"""
    run(python, "-c", script, cwd=folder)
