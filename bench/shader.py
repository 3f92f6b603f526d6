"""Runs Shadertoy shaders or exports on Gnomon and on llvmpipe, and compares pictures or times.

usage: shader.py [looks|executors|steady|cold|check] [--size WxH] [--cache FOLDER] [SHADER...]

Without a comparison it makes them all, and without shaders it takes the project's examples.
"""

import argparse
import hashlib
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from shader_media import has_buffers, make_media

from harness import BUILD, ROOT, Call

HERE = Path(__file__).parent
EXAMPLES = ROOT / "examples/shaders"

# Shadertoy's browsers give unset variables zero, as Gnomon does.
MESA = {"MESA_SHADER_CACHE_DISABLE": "true", "LIBGL_ALWAYS_SOFTWARE": "1", "glsl_zero_init": "true"}
PEER_MODES = ("llvmpipe", "float-filter", "in-order")
ALIKE = 0.02  # The share of pixels that may differ by more than 8 of 255.


class RunError(Exception):
    pass


@dataclass
class Bench:
    build: Path
    width: int
    height: int
    cache: Path  # For llvmpipe's pictures, and the exports' media.

    def run(self, mode: str, shader: Path, frames: int, *raw: Path) -> list[str]:
        """The lines that a harness prints."""
        program = self.build / "bench" / f"shader-{'llvmpipe' if mode in PEER_MODES else 'gnomon'}"
        command = [program, mode, shader, self.width, self.height, frames, *raw]
        env = os.environ | MESA | {"SHADER_MEDIA": str(self.cache)}
        try:
            done = subprocess.run(
                list(map(str, command)), capture_output=True, env=env, timeout=120
            )
        except subprocess.TimeoutExpired as timeout:
            raise RunError(f"{mode}: too slow") from timeout
        if done.returncode:
            reason = done.stderr.decode(errors="replace").rpartition("environment.\n")[2].strip()
            raise RunError(f"{mode}: {reason.splitlines()[0] if reason else done.returncode}")
        return done.stdout.decode().split()

    def picture(self, mode: str, source: str) -> np.ndarray:
        key = hashlib.sha256(f"{mode} {self.width} {self.height} {source}".encode()).hexdigest()
        with tempfile.TemporaryDirectory() as scratch:
            shader = Path(scratch, "shader.json" if is_export(source) else "shader.glsl")
            raw = (self.cache if mode in PEER_MODES else Path(scratch)) / key
            if not raw.exists():
                shader.write_text(source)
                self.run(mode, shader, 10 if is_export(source) else 1, raw)
            return np.fromfile(raw, np.uint8).reshape(-1, 4)[:, :3].astype(int)

    def steady(self, mode: str, shader: Path) -> float:
        return min(map(float, self.run(mode, shader, 8)[1:]))

    def cold(self, mode: str, shader: Path) -> float:
        return Call(lambda: self.run(mode, shader, 1)).once().seconds


def is_export(source: str) -> bool:
    return source.startswith("{")


def differing(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return np.asarray(abs(ours - theirs).max(axis=1) > 8)


def loosen(source: str) -> str:
    """Lets a float constant call a function that is no longer a built-in."""
    return re.sub(r"\bconst\s+(?=(highp\s+|mediump\s+|lowp\s+)?(float|vec|mat))", "", source)


def hold_order(source: str) -> str:
    """Mesa keeps the order only of what flows into a precise variable, and even there it merges
    constants, unless they might be anything."""
    source = re.sub(r"//.*|/\*[\s\S]*?\*/", " ", source)
    variable = r"struct\b[^}]*|([;{}]\s*)(?=(float|vec\d|mat\d)\s+\w+\s*[=,;])"
    source = re.sub(variable, lambda found: found[0] + "precise " * bool(found[1]), source)
    literal = r"(?<![\w.])(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][+-]?\d+)?[fF]?"
    if not re.search(r"const\s+int[^;]*\.", source):  # Its literals must stay.
        source = re.sub(literal, r" (\g<0> * peer_one)", source)
    return "uniform float peer_one = 1.;\n" + source


def rewritten(source: str, change: Callable[[str], str], first: str = "") -> str:
    """Changes the code of each pass, and puts `first` before it all."""
    if not is_export(source):
        return first + change(source)
    export = json.loads(source)
    common = "".join(p["code"] + "\n" for p in export["renderpass"] if p["type"] == "common")
    export["renderpass"] = [
        p | {"code": first + change(common + p["code"])}
        for p in export["renderpass"]
        if p["type"] != "common"
    ]
    return json.dumps(export)


def experiments(bench: Bench, source: str, ours: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Takes llvmpipe's liberties away one after another. Gives each, and what differs then."""
    formulas = (HERE / "shader_formulas.glsl").read_text()
    functions = (HERE / "shader_functions.glsl").read_text()
    plain = partial(rewritten, source, loosen)
    precise = partial(rewritten, source, lambda code: hold_order(loosen(code)))
    steps = [
        ("8-bit texture filtering", "float-filter", None, source),
        ("rearranged arithmetic", "in-order", None, precise()),
        ("order within built-ins", "in-order", None, precise(formulas)),
        ("last bits of functions", "in-order", plain(functions), precise(formulas + functions)),
    ]
    for cause, mode, our_source, their_source in steps["iChannel" not in source :]:
        try:
            ours = bench.picture("interpreter", our_source) if our_source else ours
            yield cause, differing(ours, bench.picture(mode, their_source))
        except RunError:
            continue


def find_cause(bench: Bench, source: str, ours: np.ndarray, differs: np.ndarray) -> str:
    for cause, still_differs in experiments(bench, source, ours):
        if still_differs.mean() <= ALIKE:
            return cause
        differs = still_differs
    faults = bench.picture("check", source)[:, 0] > 0
    return "a fault that check finds" if (differs & ~faults).mean() <= ALIKE else "unknown"


def compare_looks(bench: Bench, shaders: list[Path]) -> None:
    ran = 0
    groups: dict[str, Counter[str]] = {"one pass": Counter(), "buffers": Counter()}
    for shader in shaders:
        source = shader.read_text(errors="replace")
        outcomes = groups["buffers" if has_buffers(shader) else "one pass"]
        try:
            ours = bench.picture("auto", source)
            ran += 1
            differs = differing(ours, bench.picture("llvmpipe", source))
            if differs.mean() <= ALIKE:
                outcomes["alike"] += 1
                continue
            cause = find_cause(bench, source, ours, differs)
            outcomes[cause] += 1
            print(f"{shader.name} differs in {differs.mean():.1%}: {cause}", flush=True)
        except RunError as error:
            print(shader.name, error, flush=True)
    print(f"{ran} of {len(shaders)} run on Gnomon")
    for name, outcomes in groups.items():
        print(f"{outcomes.total()} with {name} run on both")
        for outcome, count in outcomes.most_common():
            print(f"{count:5} {count / outcomes.total():6.1%}  {outcome}")


def compare_bits(bench: Bench, shaders: list[Path]) -> None:
    same = 0
    for shader in shaders:
        source = shader.read_text(errors="replace")
        try:
            equal = (bench.picture("interpreter", source) == bench.picture("native", source)).all()
        except RunError as error:
            print(shader.name, error, flush=True)
            continue
        same += equal
        if not equal:
            print(shader.name, "differs", flush=True)
    print(f"{same} of {len(shaders)} are the same on both executors")


def compare_times(
    measure: Callable[[str, Path], float], first: str, second: str, shaders: list[Path]
) -> None:
    ratios = []
    print(f"{'ms':20}{first:>12}{second:>12}{'ratio':>8}")
    for shader in shaders:
        try:
            a, b = measure(first, shader), measure(second, shader)
        except RunError as error:
            print(shader.name, error)
            continue
        ratios.append(a / b)
        print(f"{shader.name:20}{1000 * a:12.1f}{1000 * b:12.1f}{a / b:8.2f}", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(
        f"geometric mean of {len(ratios)}: {mean:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}"
    )


# Each with its default size.
COMPARISONS: dict[str, tuple[str, Callable[[Bench, list[Path]], None]]] = {
    "looks": ("160x90", compare_looks),
    "executors": ("160x90", compare_bits),
    "steady": ("1920x1080", lambda b, s: compare_times(b.steady, "llvmpipe", "native", s)),
    "cold": ("1920x1080", lambda b, s: compare_times(b.cold, "llvmpipe", "auto", s)),
    "check": ("640x360", lambda b, s: compare_times(b.steady, "check", "interpreter", s)),
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", nargs="?", choices=COMPARISONS)
    parser.add_argument("shaders", nargs="*", type=Path)
    parser.add_argument("--size")
    parser.add_argument("--cache", type=Path, help="keeps llvmpipe's pictures for the next run")
    parser.add_argument("--build", type=Path, default=BUILD)
    args = parser.parse_intermixed_args()
    shaders = args.shaders or sorted([*EXAMPLES.glob("*.glsl"), *EXAMPLES.glob("fit/*.glsl")])
    with tempfile.TemporaryDirectory() as scratch:
        cache = args.cache or Path(scratch)
        cache.mkdir(parents=True, exist_ok=True)
        make_media(shaders, cache)
        for what in [args.what] if args.what else COMPARISONS:
            size, compare = COMPARISONS[what]
            width, height = map(int, (args.size or size).split("x"))
            print(f"{what}, at {width}x{height}")
            compare(Bench(args.build, width, height, cache), shaders)


if __name__ == "__main__":
    main()
