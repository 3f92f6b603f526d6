"""Runs Shadertoy shaders on Gnomon and on Mesa's llvmpipe, and compares pictures or times.

usage: shader.py looks|executors|steady|cold|check [--size WxH] [--build FOLDER] SHADER...
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# Shadertoy's browsers give unset variables zero, as Gnomon does.
MESA = {"MESA_SHADER_CACHE_DISABLE": "true", "LIBGL_ALWAYS_SOFTWARE": "1", "glsl_zero_init": "true"}


class RunError(Exception):
    pass


@dataclass
class Bench:
    build: Path
    width: int
    height: int

    def run(self, mode: str, shader: Path, frames: int, *raw: str) -> list[float]:
        """The seconds of each frame, then those of the whole process."""
        program = self.build / "bench" / f"shader-{'llvmpipe' if mode == 'llvmpipe' else 'gnomon'}"
        command = [program, mode, shader, self.width, self.height, frames, *raw]
        start = time.perf_counter()
        try:
            done = subprocess.run(
                list(map(str, command)), capture_output=True, env=os.environ | MESA, timeout=120
            )
        except subprocess.TimeoutExpired as timeout:
            raise RunError(f"{mode}: too slow") from timeout
        if done.returncode:
            reason = (
                done.stderr.decode(errors="replace").strip().rpartition("environment.\n")[2][:200]
            )
            raise RunError(f"{mode}: {reason or done.returncode}")
        return [*map(float, done.stdout.split()), time.perf_counter() - start]

    def picture(self, mode: str, shader: Path) -> np.ndarray:
        with tempfile.NamedTemporaryFile() as raw:
            self.run(mode, shader, 1, raw.name)
            return np.fromfile(raw.name, np.uint8).reshape(-1, 4)[:, :3].astype(int)

    def steady(self, mode: str, shader: Path) -> float:
        return min(self.run(mode, shader, 8)[1:-1])

    def cold(self, mode: str, shader: Path) -> float:
        return self.run(mode, shader, 1)[-1]


def compare_looks(bench: Bench, shaders: list[Path]) -> None:
    """Two pictures look alike if at most 2% of their pixels differ by more than 8 of 255."""
    ran = compared = alike = 0
    for shader in shaders:
        try:
            ours = bench.picture("interpreter", shader)
            ran += 1
            share = (abs(ours - bench.picture("llvmpipe", shader)).max(axis=1) > 8).mean()
        except RunError as error:
            print(shader.name, error, flush=True)
            continue
        compared += 1
        alike += share <= 0.02
        if share > 0.02:
            print(f"{shader.name} differs in {share:.1%}", flush=True)
    print(f"{ran} of {len(shaders)} run; {alike} of the {compared} that both run look alike")


def compare_bits(bench: Bench, shaders: list[Path]) -> None:
    same = 0
    for shader in shaders:
        try:
            equal = (bench.picture("interpreter", shader) == bench.picture("native", shader)).all()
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
    print(f"{'ms':16}{first:>12}{second:>12}{'ratio':>8}")
    for shader in shaders:
        try:
            a, b = measure(first, shader), measure(second, shader)
        except RunError as error:
            print(shader.name, error)
            continue
        ratios.append(a / b)
        print(f"{shader.name:16}{1000 * a:12.1f}{1000 * b:12.1f}{a / b:8.2f}", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(
        f"geometric mean of {len(ratios)}: {mean:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["looks", "executors", "steady", "cold", "check"])
    parser.add_argument("shaders", nargs="+", type=Path)
    parser.add_argument("--size", default="1920x1080")
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    args = parser.parse_args()
    width, height = map(int, args.size.split("x"))
    bench = Bench(args.build, width, height)
    if args.what == "looks":
        compare_looks(bench, args.shaders)
    elif args.what == "executors":
        compare_bits(bench, args.shaders)
    elif args.what == "steady":
        compare_times(bench.steady, "llvmpipe", "native", args.shaders)
    elif args.what == "cold":
        compare_times(bench.cold, "llvmpipe", "auto", args.shaders)
    else:
        compare_times(bench.steady, "check", "interpreter", args.shaders)


if __name__ == "__main__":
    main()
