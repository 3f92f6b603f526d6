"""Times Gnomon's commands and library calls beside their peers, and prints a Markdown table.

A name is a part, such as `stats`, or a pattern for its cases, such as `stats/u16-*`. Inputs are
made from the seed, and kept until a run has another. Each timing also goes to stderr.
"""

import argparse
import datetime
import importlib
import os
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from harness import BUILD, Bench, Case, Cost, UnavailableError

PARTS = ["capture", "poses", "cameras", "masks", "image", "stats", "raw", "shader", "window", "gpu"]
PARTS += ["python"]
SIZES = ["small", "large", "tenfold"]
HEADINGS = ["Case", "Job", "Small; large input", "Fastest peer"]
HEADINGS += ["Small", "Speed-up", "Large", "Speed-up", "MB", "Tenfold", "MB"]

Results = dict[str, Cost]  # By runner, with Gnomon first.


def parse_arguments() -> argparse.Namespace:
    data = Path(os.environ.get("XDG_DATA_HOME", Path.home() / ".local/share"))
    today = int(datetime.date.today().strftime("%Y%m%d"))
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=PARTS, help=" ".join(PARTS))
    add("--list", action="store_true", help="only name the cases")
    add("--sizes", type=lambda text: text.split(","), default=SIZES, help=",".join(SIZES))
    add("--rounds", type=int, default=1, help="turns for each runner; 0 only makes the inputs")
    add("--tenfold-peers", action="store_true", help="run the peers on the tenfold inputs too")
    add("--seed", type=int, default=today, help="by default the date")
    add("--photo", type=Path, help="a panorama to make the inputs from, for the generated room")
    add("--model", type=Path, default=data / "gnomon/yolo11n-seg.onnx", help="for masks")
    add("--ultralytics", type=Path, metavar="PYTHON", help="one that has it, as a peer of masks")
    add("--gnomon", type=Path, default=BUILD / "gnomon", help="the command to time")
    add("--work", type=Path, default=BUILD / "bench-work", help="a folder for about 10 GB")
    args = parser.parse_intermixed_args()
    if unknown := set(args.sizes) - set(SIZES):
        parser.error(f"no such size: {', '.join(unknown)}")
    return args


def cases_named(names: list[str]) -> Iterator[tuple[str, Case]]:
    """Imports only the parts that are named, and so needs only their peers."""
    for name in names:
        part, _, pattern = name.partition("/")
        cases = importlib.import_module(f"cases.{part}").CASES if part in PARTS else []
        found = [case for case in cases if fnmatch(case.name, pattern or "*")]
        if not found:
            sys.exit(f"There is no case {name}; see --list.")
        yield from ((f"{part}/{case.name}", case) for case in found)


def figure(value: float, digits: int = 3) -> str:
    whole_digits = len(str(int(value)))
    return f"{value:,.{max(digits - whole_digits, 0)}f}"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{figure(seconds * scale)} {unit}"


def fastest_peer(results: Results) -> str:
    return min(list(results)[1:], key=results.__getitem__, default="")


def cells(results: Results) -> tuple[str, str, str]:
    """Gnomon's time, its speed-up, which is bold where it loses, and its memory."""
    if not results:
        return "", "", ""
    ours, peer = results["Gnomon"], fastest_peer(results)
    factor = results[peer].seconds / ours.seconds if peer else None
    speed_up = "" if not factor else f"**{factor:.2f}**" if factor < 0.995 else figure(factor)
    return duration(ours.seconds), speed_up, f"{ours.megabytes:,.0f}"


def row(name: str, case: Case, by_size: dict[str, Results]) -> list[str]:
    small, large, tenfold = (cells(by_size.get(size, {})) for size in SIZES)
    inputs = "; ".join(str(size) for size in (case.small, case.large) if size)
    peers = "; ".join(dict.fromkeys(filter(None, map(fastest_peer, by_size.values()))))
    tenfold_time = f"{tenfold[0]} ({tenfold[1]})" if tenfold[1] else tenfold[0]
    return [name, case.job, inputs, peers, *small[:2], *large, tenfold_time, tenfold[2]]


def time_case(bench: Bench, name: str, case: Case, args: argparse.Namespace) -> dict[str, Results]:
    by_size = {}
    for label, size in case.sizes().items():
        if label not in args.sizes:
            continue
        with bench.cleanup:
            race = case.race(bench, size)
            if not args.rounds:
                continue
            by_size[label] = race.results(args.rounds, label != "tenfold" or args.tenfold_peers)
        costs = (f"{who} {duration(s)}, {mb:.0f} MB" for who, (s, mb) in by_size[label].items())
        print(f"{name}, {size}:", "; ".join(costs), file=sys.stderr, flush=True)
    return by_size


def main() -> None:
    args = parse_arguments()
    bench = Bench(
        args.seed, args.work.resolve(), args.gnomon, args.photo, args.model, args.ultralytics
    )
    rows, left_out = [], {}
    for name, case in list(cases_named(args.names)):
        if args.list:
            print(f"{name:24} {case.job}")
            continue
        try:
            if by_size := time_case(bench, name, case, args):
                rows.append(row(name, case, by_size))
        except UnavailableError as lack:
            left_out[name] = str(lack)
    for line in [HEADINGS, ["---"] * len(HEADINGS), *rows] if rows else []:
        print("|", " | ".join(line), "|")
    for reason in dict.fromkeys(left_out.values()):
        print(f"\nLeft out, {reason}:", ", ".join(n for n in left_out if left_out[n] == reason))
    if rows:
        print(f"\nSeed {args.seed}.")


if __name__ == "__main__":
    main()
