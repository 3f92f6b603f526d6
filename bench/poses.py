"""Judges `gnomon reconstruct` beside pycolmap, on generated walks or on real footage.

Gnomon gets no masks; pycolmap has the people masked. Position errors are after the best similarity,
and rotation errors after the best rotation, which a straight path's positions leave open. A run is
"wrong" if a frame is off by more than 1% of the path, or if a camera that only turns gets poses.
It needs NumPy, pycolmap and a build, and ffmpeg for --video.
"""

import argparse
import csv
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from harness import BUILD, ROOT, run

PEER = ROOT / "bench/peers/poses.py"
RATE = 30  # Of film-walk's videos.

Row = dict[str, str]
Json = dict[str, Any]


@dataclass
class Score:
    seed: int
    who: str
    solvable: bool
    verdict: str
    posed: int
    frames: int
    points: int
    seconds: float
    steps: dict[str, float] = field(default_factory=dict)
    wrong: bool = False
    rms_mm: float = math.nan
    degrees: float = math.nan
    worst_percent: float = math.nan
    up_degrees: float = math.nan
    scale_percent: float = math.nan


class Poses(NamedTuple):
    positions: np.ndarray
    rotations: np.ndarray


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--walks", type=int, default=12, help="how many to generate")
    add("--seed", type=int, default=1, help="the first one's")
    add("--frames", type=int, default=30, help="for each walk, at one a second")
    add("--width", type=int, default=1920)
    add("--film", type=shlex.split, default=[], help="demo-walk's options: --film='--route loop'")
    add("--video", action="store_true", help="give Gnomon the walk as a video")
    add("--real", type=Path, nargs="+", help="videos or folders, for the reprojection check")
    add("--options", type=shlex.split, default=[], help="more for `gnomon reconstruct`")
    add("--who", type=lambda s: s.split(","), default=["gnomon", "sphere"], help="also lean")
    add("--cuda", action="store_true", help="for pycolmap")
    add("--jobs", type=int, default=1, help="walks side by side, which share out the cores")
    add("--work", type=Path, default=BUILD / "poses-work")
    add("--keep", action="store_true", help="leave the pictures and results in that folder")
    add("--json", type=Path, help="a file for all the figures")
    args = parser.parse_args()
    if unknown := set(args.who) - {"gnomon", "sphere", "lean"}:
        parser.error(f"no such runner: {', '.join(unknown)}")
    if not 1 <= args.jobs <= len(os.sched_getaffinity(0)):
        parser.error("--jobs takes 1 to the number of cores")
    return args


def read_table(path: Path) -> list[Row]:
    if not path.exists():
        return []
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def poses_of(rows: list[Row]) -> Poses:
    columns = ["x", "y", "z", "qw", "qx", "qy", "qz"]
    numbers = np.array([[row[column] for column in columns] for row in rows], float)
    q = numbers[:, 3:] / np.linalg.norm(numbers[:, 3:], axis=1, keepdims=True)
    cross = np.cross(np.eye(3), q[:, None, 1:])
    return Poses(numbers[:, :3], np.eye(3) + 2 * q[:, :1, None] * cross + 2 * cross @ cross)


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    u, _, v = np.linalg.svd(matrix)
    return u @ np.diag([1, 1, np.linalg.det(u @ v)]) @ v


def path_length(truth: list[Row]) -> float:
    steps = np.linalg.norm(np.diff(poses_of(truth).positions, axis=0), axis=1)
    return float(steps[np.diff([int(row["walk"]) for row in truth]) == 0].sum())


def compare(score: Score, found: Poses, true: Poses, metres: float) -> None:
    """The found rotations go from the camera to the world, and the true ones back."""
    a, b = (poses.positions - poses.positions.mean(0) for poses in (true, found))
    turned = b @ nearest_rotation(a.T @ b).T
    scale = (turned * a).sum() / max((b * b).sum(), 1e-30)
    misses = np.linalg.norm(scale * turned - a, axis=1)
    offsets = found.rotations @ true.rotations  # Each takes the true world to the found one.
    offset = nearest_rotation(offsets.sum(0))
    chords = np.linalg.norm(offsets - offset, axis=(1, 2)) / math.sqrt(8)
    score.rms_mm = 1000 * math.sqrt((misses**2).mean())
    score.degrees = math.degrees(2 * math.asin(min(float(np.median(chords)), 1)))
    score.worst_percent = 100 * misses.max() / metres
    score.up_degrees = math.degrees(math.acos(np.clip(offset[1, 1], -1, 1)))
    score.scale_percent = 100 * abs(1 / scale - 1) if score.who == "gnomon" else math.nan
    score.wrong = bool(score.worst_percent > 1)


def judge(score: Score, pairs: list[tuple[Row, Row]], truth: list[Row]) -> Score:
    """`pairs` has the found row and the true row of each posed frame."""
    if (metres := path_length(truth)) < 0.01:
        score.wrong = bool(pairs)
    elif len(pairs) > 2:
        found, true = (poses_of(list(rows)) for rows in zip(*pairs, strict=True))
        compare(score, found, true, metres)
    return score


def run_gnomon(args: argparse.Namespace, project: Path, *inputs: object) -> tuple[Json, float]:
    words = [BUILD / "gnomon", "reconstruct", "--json", "--quiet", "--skip-masks", *inputs]
    start = time.perf_counter()
    done = subprocess.run(
        [*map(str, words), "--project-dir", str(project), *args.options], capture_output=True
    )
    seconds = time.perf_counter() - start
    said = json.loads(done.stdout or "{}")
    if done.returncode != {"good": 0, "partial": 3, "failed": 1}.get(said.get("verdict", "")):
        print(f"{project}: exit {done.returncode}: {done.stderr.decode()}", file=sys.stderr)
        said = {"verdict": "ERROR"}
    return said, seconds


def run_peer(args: argparse.Namespace, who: str, images: Path, out: Path, *more: object) -> Json:
    options = ["--lean"] * (who == "lean") + ["--cuda"] * args.cuda
    threads = len(os.sched_getaffinity(0))
    try:
        said = run(sys.executable, PEER, images, out, "--threads", threads, *options, *more)
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return {"posed": 0, "points": 0, "seconds": {}}
    return json.loads(said)


def film_videos(args: argparse.Namespace, folder: Path, about: Json) -> list[object]:
    """The same walks as the stills show. Returns Gnomon's options for them."""
    lapse = about["story"] == "lapse"
    videos = [folder / f"{name}.mp4" for name in "ab"[: 1 + (about["story"] in ("twice", "apart"))]]
    for walk, video in enumerate(videos):
        size = args.width, args.frames * (1 if lapse else RATE), about["pace"]
        options = "--seed", about["seed"], "--walk", walk, *args.film, *["--rate=1"] * lapse
        run(ROOT / "tools/film-walk", video, *size, *options)
    return ["--video", *videos, *["--extract-chunk-size=1"] * lapse]


def split_stills(folder: Path) -> list[object]:
    """A folder for each walk. Returns Gnomon's options for them."""
    for still in (folder / "images").iterdir():
        (folder / still.name[0]).mkdir(exist_ok=True)
        os.link(still, folder / still.name[0] / still.name)
    return ["--images", *sorted(folder.glob("[ab]"))]


def score_gnomon(args: argparse.Namespace, folder: Path, about: Json, truth: list[Row]) -> Score:
    inputs = film_videos(args, folder, about) if args.video else split_stills(folder)
    project = folder / "gnomon"
    said, seconds = run_gnomon(args, project, *inputs, "--camera-height", about["height"])
    rows = read_table(project / "poses.csv")
    posed = [row for row in rows if row["x"]]
    if args.video:
        tables = {name: read_table(folder / f"{name}.poses.csv") for name in "ab"}
        true = [tables[Path(row["input"]).stem][round(float(row["time"]) * RATE)] for row in posed]
    else:
        by_name = {Path(row["name"]).stem: row for row in truth}
        true = [by_name[row["name"][-len("a_000000") :]] for row in posed]
    counts = len(posed), len(rows) or args.frames, said.get("points", 0)
    solvable = about["verdict"] == "solvable"
    score = Score(about["seed"], "gnomon", solvable, said["verdict"], *counts, seconds)
    return judge(score, list(zip(posed, true, strict=True)), truth)


def score_peer(
    args: argparse.Namespace, who: str, folder: Path, about: Json, truth: list[Row]
) -> Score:
    said = run_peer(args, who, folder / "images", folder / who, "--masks", folder / "masks")
    posed, steps = said["posed"], said["seconds"]
    verdict = "good" if posed >= 0.9 * args.frames else "partial" if posed > 2 else "failed"
    counts = posed, args.frames, said["points"]
    solvable = about["verdict"] == "solvable"
    score = Score(about["seed"], who, solvable, verdict, *counts, sum(steps.values()), steps)
    by_name = {Path(row["name"]).stem: row for row in truth}
    pairs = [(row, by_name[row["name"]]) for row in read_table(folder / who / "poses.csv")]
    return judge(score, pairs, truth)


def try_walk(args: argparse.Namespace, seed: int) -> tuple[Json, list[Score]]:
    folder = args.work / f"walk-{seed}"
    shutil.rmtree(folder, ignore_errors=True)
    options = "--seed", seed, "--frames", args.frames, "--width", args.width, *args.film
    about = json.loads(run(BUILD / "demo-walk", "--out", folder, "--masks", *options))
    truth = read_table(folder / "truth.csv")
    scores = [
        score_gnomon(args, folder, about, truth)
        if who == "gnomon"
        else score_peer(args, who, folder, about, truth)
        for who in args.who
    ]
    if not args.keep:
        shutil.rmtree(folder)
    return about, scores


def try_walks(args: argparse.Namespace) -> Iterator[tuple[Json, list[Score]]]:
    """Each thread has cores of its own, which its children inherit."""
    cores = sorted(os.sched_getaffinity(0))
    shares: SimpleQueue[list[int]] = SimpleQueue()
    each = len(cores) // args.jobs
    for job in range(args.jobs):
        shares.put(cores[job * each : (job + 1) * each])
    seeds = range(args.seed, args.seed + args.walks)
    pool = ThreadPoolExecutor(args.jobs, initializer=lambda: os.sched_setaffinity(0, shares.get()))
    with pool:
        yield from pool.map(lambda seed: try_walk(args, seed), seeds)


def line(s: Score) -> str:
    steps = ", ".join(f"{step} {seconds:.1f}" for step, seconds in s.steps.items())
    return (
        f"  {s.who:6} {s.verdict:7} {'WRONG' * s.wrong:5} {s.posed:4}/{s.frames:<4}"
        f" {s.rms_mm:8.2f} mm {s.degrees:8.4f}°  worst {s.worst_percent:6.3f}%"
        f"  up {s.up_degrees:6.2f}°  scale {s.scale_percent:5.2f}%"
        f" {s.points:7} points {s.seconds:6.1f} s  {steps}"
    ).rstrip()


def spread(values: list[float], digits: int = 2) -> str:
    known = [value for value in values if not math.isnan(value)]
    return f"{np.median(known):.{digits}f} (at most {max(known):.{digits}f})" if known else "none"


def is_right(score: Score) -> bool:
    return score.solvable and score.verdict == "good" and not score.wrong


def summarise(scores: list[Score]) -> None:
    right = [score for score in scores if is_right(score)]
    print(
        f"{scores[0].who}: good on {len(right)} of {sum(s.solvable for s in scores)} solvable"
        f" walks; wrong on {sum(s.wrong for s in scores)} of {len(scores)};"
        f" {sum(s.posed for s in scores)} of {sum(s.frames for s in scores)} frames posed;"
        f" {sum(s.seconds for s in scores):.1f} s. Medians where it is good:"
    )
    for name in "rms_mm", "degrees", "worst_percent", "up_degrees", "scale_percent":
        print(f"  {name:14}", spread([getattr(score, name) for score in right], 4))


def contrast(ours: list[Score], theirs: list[Score]) -> None:
    both = [(a, b) for a, b in zip(ours, theirs, strict=True) if is_right(a) and is_right(b)]
    print(f"gnomon over {theirs[0].who}, on the {len(both)} walks where both are good:")
    for name in "rms_mm", "degrees", "points", "seconds":
        print(f"  {name:14}", spread([getattr(a, name) / getattr(b, name) for a, b in both], 3))


def generated(args: argparse.Namespace) -> list[Json]:
    by_runner: dict[str, list[Score]] = {who: [] for who in args.who}
    for about, scores in try_walks(args):
        kind = " ".join(about[key] for key in ("place", "surfaces", "route", "pace", "story"))
        print(f"{about['seed']}: {kind}, {about['length']:.0f} m: {about['verdict']}")
        for score in scores:
            print(line(score), flush=True)
            by_runner[score.who].append(score)
    print()
    for scores in filter(None, by_runner.values()):
        summarise(scores)
    for who, scores in by_runner.items():
        if scores and who != "gnomon" and "gnomon" in by_runner:
            contrast(by_runner["gnomon"], scores)
    return [asdict(score) for scores in by_runner.values() for score in scores]


def real(args: argparse.Namespace, source: Path) -> Json:
    folder = args.work / f"real-{source.stem}"
    shutil.rmtree(folder, ignore_errors=True)
    project = folder / "gnomon"
    said, seconds = run_gnomon(args, project, "--images" if source.is_dir() else "--video", source)
    print(f"{source}: {said['verdict']}, {said.get('posed', 0)} posed, {seconds:.1f} s")
    result = {"source": str(source), "gnomon": said}
    for who in (who for who in args.who if who != "gnomon" and said.get("posed")):
        check = "--check", project / "poses.csv"
        result[who] = peer = run_peer(args, who, project / "01_frames", folder / who, *check)
        models = {"its own model": peer, "with its poses": peer.get("own_poses")}
        for name, model in (models | {"with Gnomon's": peer.get("given_poses")}).items():
            if model and "error_pixels" in model:
                print(
                    f"  {who}, {name:14} {model['posed']:4} posed {model['error_pixels']:7.3f} px"
                    f" {model['points']:7} points {model['observations']:8} observations"
                )
    if not args.keep:
        shutil.rmtree(folder, ignore_errors=True)
    return result


def main(args: argparse.Namespace) -> None:
    results = [real(args, source) for source in args.real] if args.real else generated(args)
    if args.json:
        args.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main(parse_arguments())
