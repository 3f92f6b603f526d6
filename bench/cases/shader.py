"""`gnomon shader` and its library, on the project's examples with their constants shaken.

shader.py and shader_fit.py compare on any number of shaders, and with more peers.
"""

import ctypes
import re
from functools import partial
from pathlib import Path

import numpy as np
import scipy.optimize
from shader_fit import GOAL, Shader, sources

import inputs
from harness import BUILD, Bench, Call, Case, Command, Race, Size, square
from shader import EXAMPLES, MESA


def shaken(bench: Bench, name: str) -> Path:
    rng = inputs.random(bench, name)

    def write(path: Path) -> None:
        source = (EXAMPLES / name).read_text()
        literal = r"(?<![\w.])\d+\.\d+\b"
        path.write_text(
            re.sub(literal, lambda n: f"{float(n[0]) * rng.uniform(0.98, 1.02):f}", source)
        )

    return inputs.made(bench, Path(name).name, Size(0, 0), write)


def frames(program: str, mode: str, shader: Path, size: Size, count: int) -> Command:
    """Several frames give the time of the last, and one that of the process."""
    words = BUILD / "bench" / program, mode, shader, size.width, size.count * size.height, count
    environment = [f"{name}={value}" for name, value in MESA.items()]
    return Command(["env", *environment, *words], times_itself=count > 1)


def llvmpipe(shader: Path, size: Size, count: int) -> dict[str, Command]:
    built = (BUILD / "bench/shader-llvmpipe").exists()
    peer = frames("shader-llvmpipe", "llvmpipe", shader, size, count)
    return {"llvmpipe, only rendering": peer} if built else {}


def command(bench: Bench, name: str, shader: Path, size: Size, *options: object) -> Command:
    """Ten times the input is a picture of ten times the rows."""
    picture = "--size", f"{size.width}x{size.count * size.height}", "--time", 2.5
    return bench.command(bench.program, "shader", name, shader, *picture, *options)


def render(bench: Bench, size: Size) -> Race:
    shader = shaken(bench, "sundial.glsl")
    ours = command(bench, "render", shader, size, "-o", bench.out / "picture.jpg")
    return Race(ours, llvmpipe(shader, size, 1))


def steady_frame(bench: Bench, size: Size) -> Race:
    shader = shaken(bench, "sundial.glsl")
    return Race(frames("shader-gnomon", "native", shader, size, 4), llvmpipe(shader, size, 4))


def check(bench: Bench, size: Size) -> Race:
    shader = shaken(bench, "fit/sphere.glsl")
    return Race(command(bench, "check", shader, size), llvmpipe(shader, size, 1))


def slope_map(bench: Bench, size: Size) -> Race:
    shader = shaken(bench, "ripples.glsl")
    ours = command(bench, "grad", shader, size, "--map=iTime", "-o", bench.out / "slopes.jpg")
    return Race(ours, llvmpipe(shader, size, 1))


def bounds(bench: Bench, size: Size) -> Race:
    options = "--range=iTime=0:60", "--assert=-0.1:1.1"
    return Race(command(bench, "bounds", shaken(bench, "ripples.glsl"), size, *options))


def aimed(bench: Bench, name: str, size: Size) -> tuple[Shader, Shader]:
    """An example with wrong constants, and the target of its loss."""
    library = ctypes.CDLL(str(BUILD / "src/shader/libgnomon-shader.so"))
    target = Shader(library, shaken(bench, f"fit/{name}.glsl").read_text(), size.width)
    bench.keep(target)
    return Shader(library, sources(name)[0], size.width).aim_at(target), target


def gradient(bench: Bench, size: Size) -> Race:
    shader, _ = aimed(bench, "sphere", size)
    arguments = shader.values, np.zeros(len(shader.values))
    differences = Call(partial(shader.differences, *arguments))
    return Race(Call(partial(shader.evaluate, *arguments)), {"Forward differences": differences})


def fit(bench: Bench, size: Size) -> Race:
    shader, target = aimed(bench, "blob", size)
    start = inputs.made(bench, "start.glsl", size, lambda to: to.write_text(sources("blob")[0]))
    picture = inputs.made(bench, "target.npy", size, lambda to: np.save(to, target.picture()))

    def loss_and_slopes(values: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = np.zeros(len(values))
        return shader.differences(values.astype("f4"), slopes), slopes

    def stop_at_goal(intermediate_result: scipy.optimize.OptimizeResult) -> None:
        if intermediate_result.fun < GOAL:
            raise StopIteration

    options = dict(jac=True, method="L-BFGS-B", callback=stop_at_goal)
    descend = partial(
        scipy.optimize.minimize, loss_and_slopes, shader.values.astype("f8"), **options
    )
    ours = command(bench, "fit", start, size, "--target", picture, "-o", bench.out / "fit.glsl")
    return Race(ours, {"Differences and L-BFGS, only to 40 dB": Call(descend)})


PICTURES, TARGETS = (square(256), Size(1920, 1080)), (square(128), square(512))
CASES = [
    Case("render", "`shader render`, to JPEG", render, *PICTURES, grows=True),
    Case("frame", "A further frame, through the library", steady_frame, *PICTURES),
    Case("check", "`shader check`", check, *PICTURES, grows=True),
    Case("grad", "`shader grad --map`", slope_map, *PICTURES, grows=True),
    Case("gradient", "A loss's gradient, through the library", gradient, *TARGETS),
    Case("fit", "`shader fit`, to the end", fit, *TARGETS),
    Case("bounds", "`shader bounds --assert`", bounds, *PICTURES, grows=True),
]
