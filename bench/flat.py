"""Judges the flat pictures that `gnomon reconstruct` adds to generated walks.

usage: flat.py FIRST_SEED COUNT [demo-walk's options]

Errors are after the similarity that fits the panoramas. The seconds are those of CPU for the whole
command that adds the pictures, the dataset included.
"""

import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness import BUILD
from poses import Row, nearest_rotation, poses_of, read_table

WALK = "--frames 24 --width 1920 --flats 20 --flat-width 960"
WALK += " --pace steady --surfaces natural --story plain"


def add(folder: Path, images: str) -> tuple[float, str]:
    """Gives the seconds, or NaN, and the log."""
    words = "reconstruct", "--verbose", "--skip-masks", "--cubemap-face-size", "64"
    command = [BUILD / "gnomon", *words, "--project-dir", folder / "p", "--images", folder / images]
    before = os.times()
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    return seconds if done.returncode in (0, 3) else math.nan, done.stdout + done.stderr


def worst_focal_error(folder: Path, log: str) -> float:
    rows = read_table(folder / "flat.csv")
    true = [2 * float(r["focal"]) / math.hypot(int(r["width"]), int(r["height"])) for r in rows]
    found = re.findall(r"Flat picture (\d+) .* length of ([\d.]+)", log)
    return max(abs(float(focal) / true[int(index)] - 1) for index, focal in found)


def judge(folder: Path) -> str:
    if math.isnan(add(folder, "images")[0]):
        return "the walk is not solved"
    seconds, log = add(folder, "flat")
    found = {row["name"]: row for row in read_table(folder / "p/poses.csv") if row["x"]}

    def posed(table: str) -> tuple[list[Row], list[Row]]:
        true = [row for row in read_table(folder / table) if Path(row["name"]).stem in found]
        return [found[Path(row["name"]).stem] for row in true], true

    ours, true = map(poses_of, posed("truth.csv"))
    turn = nearest_rotation((ours.rotations @ true.rotations).sum(0))
    a, b = (ours.positions - ours.positions.mean(0)) @ turn, true.positions - true.positions.mean(0)
    scale = (a * b).sum() / (a * a).sum()
    line = f"panoramas {1000 * np.sqrt(((scale * a - b) ** 2).sum(1).mean()):.2f} mm"
    rows, true_rows = posed("flat.csv")
    line += f"; {len(rows)} of {len(read_table(folder / 'flat.csv'))} posed in {seconds:.1f} s"
    if not rows:
        return line
    mapped = scale * (poses_of(rows).positions - ours.positions.mean(0)) @ turn
    off = np.linalg.norm(mapped + true.positions.mean(0) - poses_of(true_rows).positions, axis=1)
    return (
        f"{line}, median {1000 * np.median(off):.2f} mm, worst {1000 * off.max():.0f} mm;"
        f" focal length off by up to {worst_focal_error(folder, log):.2%}"
    )


def main(first: str, count: str, *options: str) -> None:
    for seed in range(int(first), int(first) + int(count)):
        with tempfile.TemporaryDirectory() as folder:
            film = [str(BUILD / "demo-walk"), "--seed", str(seed), "--out", folder, *WALK.split()]
            subprocess.run([*film, *options], check=True, stdout=subprocess.DEVNULL)
            print(f"seed {seed}: {judge(Path(folder))}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
