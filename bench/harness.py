"""What a case is, and how its time and memory are measured."""

import os
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("GNOMON_BUILD", ROOT / "build")).resolve()
CORES = len(os.sched_getaffinity(0))
TURN_SECONDS = 0.25

Words = Sequence[object]


class UnavailableError(Exception):
    """A case needs something that is not here."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(*words: object) -> bytes:
    done = subprocess.run([str(word) for word in words], capture_output=True)
    if done.returncode:
        command = " ".join(done.args)
        raise RuntimeError(f"{command}: exit {done.returncode}\n{done.stderr.decode()}")
    return done.stdout


@dataclass
class Command:
    """A whole process. `before` and `after` are not timed."""

    words: Words
    before: Callable[[], object] = lambda: None
    after: Callable[[], object] = lambda: None
    times_itself: bool = False  # The last thing that it prints is the seconds that count.

    def once(self) -> Cost:
        self.before()
        *said, seconds, peak = run(BUILD / "bench/bench-measure", *self.words).split()
        self.after()
        return Cost(float(said[-1] if self.times_itself else seconds), int(peak) / 1e6)

    def turn(self) -> Cost:
        return typical(self.once)


@dataclass
class Call:
    """A call in this process, once it is warm. Its memory is what it adds to its input's."""

    work: Callable[[], object]
    warm_up: Callable[[], object] | None = None  # Where less than the work will do.
    times_itself: bool = False  # It returns the seconds that count.

    def once(self) -> Cost:
        start = time.perf_counter()
        result = self.work()
        seconds = time.perf_counter() - start
        return Cost(result if self.times_itself and isinstance(result, float) else seconds, 0)

    def turn(self) -> Cost:
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before = peak_megabytes()
        (self.warm_up or self.work)()
        return Cost(typical(self.once).seconds, max(peak_megabytes() - before, 0))


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def typical(once: Callable[[], Cost]) -> Cost:
    """The median of as many runs as fill a turn."""
    end = time.monotonic() + TURN_SECONDS
    costs = [once()]
    while time.monotonic() < end:
        costs.append(once())
    return statistics.median_low(costs)


@dataclass
class Race:
    ours: Command | Call
    peers: Mapping[str, Command | Call] = field(default_factory=dict)

    def results(self, rounds: int, with_peers: bool) -> dict[str, Cost]:
        """Each one's median turn, with Gnomon's first."""
        runners = {"Gnomon": self.ours, **(self.peers if with_peers else {})}
        turns = [[runner.turn() for runner in runners.values()] for _ in range(rounds)]
        medians = map(statistics.median_low, zip(*turns, strict=True))
        return dict(zip(runners, medians, strict=True))


@dataclass(frozen=True)
class Size:
    """So many pictures, frames or files."""

    width: int
    height: int
    count: int = 1

    def tenfold(self) -> "Size":
        return replace(self, count=10 * self.count)

    def __str__(self) -> str:
        picture = f"{self.width}²" if self.width == self.height else f"{self.width}×{self.height}"
        return picture if self.count == 1 else f"{self.count} of {picture}"


def square(side: int, count: int = 1) -> Size:
    return Size(side, side, count)


def sphere(width: int, count: int = 1) -> Size:
    return Size(width, width // 2, count)


@dataclass
class Bench:
    """What the cases of a run share."""

    seed: int
    work: Path
    program: Path
    photo: Path | None
    model: Path
    ultralytics: Path | None
    cleanup: ExitStack = field(default_factory=ExitStack)  # Is closed after each race.

    @property
    def out(self) -> Path:
        """Where runs write."""
        return self.work / "out"

    def keep(self, *things: object) -> None:
        """Keeps alive, to the end of the race, what C code points into."""
        self.cleanup.callback(lambda _: None, things)

    def clear_out(self, start_from: Path | None = None) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        if start_from:
            shutil.copytree(start_from, self.out, copy_function=os.link)
        self.out.mkdir(parents=True, exist_ok=True)

    def command(self, *words: object, start_from: Path | None = None) -> Command:
        """One that finds `out` empty each time, or a copy of a folder there."""
        return Command(words, lambda: self.clear_out(start_from))

    def stage(self, name: str, *options: object, start_from: Path | None = None) -> Command:
        """One of capture's commands, with `out` for its project."""
        words = self.program, name, "--quiet", "--project-dir", self.out, *options
        return self.command(*words, start_from=start_from)


@dataclass
class Case:
    name: str
    job: str  # As the table describes it.
    race: Callable[[Bench, Size], Race]
    small: Size | None
    large: Size
    grows: bool = False  # Whether it also runs on ten times the large input.

    def sizes(self) -> dict[str, Size]:
        tenfold = self.large.tenfold() if self.grows else None
        sizes = {"small": self.small, "large": self.large, "tenfold": tenfold}
        return {name: size for name, size in sizes.items() if size}
