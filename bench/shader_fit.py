"""Times gradients and fits, beside finite differences and PyTorch on the same cores.

usage: shader_fit.py [cost|gradient|fit] [--build FOLDER] [EXAMPLE...]

cost      a loss gradient over one interpreted render, for 10 and for 500 literals
gradient  one gradient of each example at 128x128; this and the next need torch
fit       each example from its perturbed constants to 40 dB

Without any of these it does all that it can.
"""

from __future__ import annotations

import argparse
import ctypes as c
import importlib.util
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from harness import BUILD, ROOT, Call

if TYPE_CHECKING:
    from torch import Tensor

EXAMPLES = ROOT / "examples/shaders/fit"
SIDE = 128
GOAL = 1e-4  # 40 dB.
PATIENCE = 5  # Seconds that a peer gets.


def struct(**fields: type) -> type:
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


P = c.c_void_p
DEFAULTS = P * 32  # Zeros, for however many members follow.
Source = struct(path=P, source=c.c_char_p, rest=DEFAULTS)
Image = struct(width=c.c_int, height=c.c_int, kind=c.c_int * 2, stride=c.c_size_t, data=P)
Render = struct(executor=c.c_int, rest=DEFAULTS)
Parameter = struct(names=P * 2, place=c.c_int * 2, value=c.c_float, id=c.c_int)
Parameters = struct(items=c.POINTER(Parameter), count=c.c_size_t)
Fit = struct(target=c.POINTER(Image), rest=DEFAULTS)


class Shader:
    """A shader and its loss, through the library."""

    def __init__(self, library: c.CDLL, source: str, side: int) -> None:
        self.library = library
        shader = self.call("compile", c.byref(Source(source=source.encode())))
        self.state = self.call("state_create", shader)
        self.call("set_size", self.state, side, side)
        self.image, self.parameters = Image(), Parameters()
        self.call("pick", self.state, 1, None, c.byref(self.parameters))
        items = self.parameters.items[: self.parameters.count]
        self.values = np.array([item.value for item in items], np.float32)
        self.render()

    def call(self, name: str, *args: object) -> P:
        function = getattr(self.library, "gn_shader_" + name)
        function.restype = P if name.endswith(("compile", "create")) else c.c_bool
        result = function(*args, None)
        assert result, name
        return P(result)

    def render(self) -> None:
        self.call("render", self.state, c.byref(Render(executor=1)), c.byref(self.image))

    def picture(self) -> np.ndarray:
        shape = self.image.height, self.image.width, 4
        return np.ctypeslib.as_array(c.cast(self.image.data, c.POINTER(c.c_float)), shape)

    def aim_at(self, other: Shader) -> Shader:
        fit = Fit(c.pointer(other.image))
        self.loss = self.call("loss_create", self.state, c.byref(self.parameters), c.byref(fit))
        return self

    def evaluate(self, values: np.ndarray, gradient: np.ndarray | None = None) -> float:
        loss = c.c_double()
        slopes = None if gradient is None else gradient.ctypes
        self.call("loss_at", self.loss, values.ctypes, c.c_float(0), c.byref(loss), slopes)
        return loss.value

    def differences(self, values: np.ndarray, gradient: np.ndarray) -> float:
        loss = self.evaluate(values)
        for i in range(len(values)):
            moved = values.copy()
            moved[i] += 1e-4 * max(abs(values[i]), 0.1)
            gradient[i] = (self.evaluate(moved) - loss) / (moved[i] - values[i])
        return loss


def best_ms(*jobs: Callable[[], object]) -> list[float]:
    rounds = [[Call(job).once().seconds for job in jobs] for _ in range(12)]
    return list(np.min(rounds, axis=0) * 1e3)


def sum_of(term: str, literals: int, seed: int) -> str:
    random = np.random.default_rng(seed)
    count = term.count("{")
    terms = [term.format(*random.uniform(0.1, 0.9, count)) for _ in range(literals // count)]
    lines = "".join(f"o.{'rgb'[i % 3]} += {term};\n" for i, term in enumerate(terms))
    return f"void mainImage(out vec4 o, vec2 p) {{ p /= iResolution.xy; o -= o;\n{lines}}}"


def show_cost(library: c.CDLL, names: list[str]) -> None:
    terms = {
        "waves": "{:f} * sin(dot(p, vec2({:f}, {:f})) + {:f}) + {:f}",
        "spots": "{:f} * smoothstep({:f}, p.x - p.x, distance(p, vec2({:f}, {:f})) * {:f})",
        "products": "(p.x - {:f}) * (p.y - {:f})",
    }
    pairs = {
        name: (sum_of(term, count, 1), sum_of(term, count, 2))
        for kind, term in terms.items()
        for name, count in ((f"{kind} 10", 10), (f"{kind} 500", 500))
    }
    for name, (source, truth) in {**pairs, **{name: sources(name) for name in names}}.items():
        s = Shader(library, source, 512).aim_at(Shader(library, truth, 512))
        slopes = np.zeros(len(s.values))
        render, gradient = best_ms(s.render, partial(s.evaluate, s.values, slopes))
        print(
            f"{name:14} render {render:6.2f} ms, gradient {gradient:6.2f}: {gradient / render:.1f}x"
        )


def sources(name: str) -> tuple[str, str]:
    """An example as the tests perturb it, and as it is."""
    start = truth = (EXAMPLES / f"{name}.glsl").read_text()
    for line in (ROOT / "tests/algebras/perturbations.tsv").read_text().splitlines():
        example, old, new = line.split("\t")
        start = start.replace(old, new) if example == name else start
    return start, truth


def in_torch(name: str) -> Callable[[Tensor], Tensor]:
    """An example as a function of its literals, in the order of the source."""
    import torch

    axis = (torch.arange(SIDE) + 0.5) / SIDE
    uv = torch.stack(torch.meshgrid(axis, axis.flip(0), indexing="xy"), -1)

    signs = torch.tensor([1, 1, -1])  # Of the light and the eye: a literal has none.

    def length(v: Tensor) -> Tensor:
        return torch.linalg.vector_norm(v, dim=-1, keepdim=True)

    def palette(k: Tensor) -> Tensor:
        wave = k[0:3] + k[3:6] * torch.cos(k[6:9] * uv[..., :1] + k[9:12])
        return wave * (k[12] + k[13] * uv[..., 1:])

    def blob(k: Tensor) -> Tensor:
        q = (uv - k[3:5]).abs() - k[5:7]
        a = length(q.maximum(k[1])) + q.amax(-1, True).minimum(k[2]) - k[7]
        b = length(uv - k[8:10]) - k[10]
        h = (k[0] - (a - b).abs()).maximum(k[11])
        t = ((a.minimum(b) - h * h / (k[12] * k[0]) + k[19]) / (k[19] + k[20])).clamp(0, 1)
        return torch.lerp(k[13:16], k[16:19], t * t * (3 - 2 * t))

    def disc(k: Tensor) -> Tensor:
        return torch.where(length(uv - k[0:2]) < k[2], k[3:6], k[7:10])

    def sphere(k: Tensor) -> Tensor:
        ray = torch.cat([uv - k[13], k[14].expand(SIDE, SIDE, 1)], -1)
        ray, light = ray / length(ray), k[0:3] * signs / length(k[0:3])
        t = k[18].expand(SIDE, SIDE, 1)
        for _ in range(48):
            p = k[10:13] * signs + t * ray
            d = length(p) - k[9]
            t = torch.where((d < k[20]) | (t >= k[19]), t, t + d)
        normal = p / length(p)
        mirrored = ray - 2 * (ray * normal).sum(-1, True) * normal
        diffuse = (normal * light).sum(-1, True).maximum(k[21])
        specular = (mirrored * light).sum(-1, True).maximum(k[22]).clamp(min=1e-9) ** k[7]
        return torch.where(d < k[20], k[3:6] * (k[6] + diffuse) + k[8] * specular, k[15:18])

    return {"palette": palette, "blob": blob, "disc": disc, "sphere": sphere}[name]


class ReachedError(Exception):
    pass


def descend(values: np.ndarray, step: Callable[[Tensor], float], adam: bool) -> str:
    """`step` fills in the gradient of its tensor, and returns the loss."""
    import torch

    k = torch.tensor(values, requires_grad=True)
    lbfgs = torch.optim.LBFGS([k], max_iter=50, line_search_fn="strong_wolfe")
    optimiser = torch.optim.Adam([k], 0.01) if adam else lbfgs
    start, best = time.perf_counter(), np.inf

    def closure() -> float:
        nonlocal best
        k.grad = None
        loss = step(k)
        best = min(best, loss)
        if loss < GOAL or time.perf_counter() - start > PATIENCE:
            raise ReachedError
        return loss

    try:
        while True:
            optimiser.step(closure)
    except (ReachedError, RuntimeError):
        return f"{time.perf_counter() - start:.2f} s, {-10 * np.log10(best):.0f} dB"


def compare(library: c.CDLL, build: Path, name: str, whole: bool) -> None:
    import torch

    start, truth = sources(name)
    target = Shader(library, truth, SIDE)
    s, model = Shader(library, start, SIDE).aim_at(target), in_torch(name)
    want, slopes = torch.tensor(target.picture()[..., :3]), np.zeros(len(s.values))
    assert (model(torch.tensor(target.values)) - want).square().mean() < 1e-6

    def by_torch(k: Tensor) -> float:
        loss = (model(k) - want).square().mean()
        loss.backward()
        return loss.item()

    def by_differences(k: Tensor) -> float:
        loss = s.differences(k.detach().numpy(), slopes)
        k.grad = torch.tensor(slopes, dtype=torch.float32)
        return loss

    if not whole:
        k = torch.tensor(s.values, requires_grad=True)
        times = best_ms(lambda: s.evaluate(s.values, slopes), lambda: by_differences(k))
        times += best_ms(lambda: by_torch(k))
        print("{:8} Gnomon {:.2f} ms, differences {:.2f}, PyTorch {:.2f}".format(name, *times))
        return
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.glsl").write_text(start)
        np.save(Path(folder, "t.npy"), target.picture())
        command = [f"{build}/gnomon", "shader", "fit", "a.glsl", "--target=t.npy", "-o", "b.glsl"]
        began = time.perf_counter()
        said = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
        print(f"{name}: Gnomon {time.perf_counter() - began:.2f} s,", said.stdout.splitlines()[-1])
    print("  differences, L-BFGS:", descend(s.values, by_differences, False))
    print("  PyTorch, L-BFGS:", descend(s.values, by_torch, False))
    print("  PyTorch, Adam:", descend(s.values, by_torch, True))


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", nargs="?", choices=["cost", "gradient", "fit"])
    parser.add_argument("names", nargs="*", default=["palette", "blob", "disc", "sphere"])
    parser.add_argument("--build", type=Path, default=BUILD)
    args = parser.parse_args()
    library = c.CDLL(str(args.build / "src/shader/libgnomon-shader.so"))
    for what in [args.what] if args.what else ["cost", "gradient", "fit"]:
        if what == "cost":
            show_cost(library, args.names)
        elif not importlib.util.find_spec("torch"):
            print(f"{what}: skipped, since torch is not installed")
        else:
            for name in args.names:
                compare(library, args.build.resolve(), name, what == "fit")


if __name__ == "__main__":
    main()
