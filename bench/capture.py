"""Times capture beside its peers, on clips that it makes from a photograph or a generated room.

usage: capture.py [--photo PANORAMA] [--runs N] [CASE...]
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import py360convert

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("GNOMON_BUILD", ROOT / "build"))
WORK = Path(os.environ.get("GNOMON_BENCH_WORK", BUILD / "bench-capture"))
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=error:keyint=30:scenecut=0"
Command = Sequence[str | Path]

# Width, frames and encoder.
CLIPS = {
    "hevc": (5760, 120, f"{X265}:bframes=0:open-gop=0 -b:v 100M"),
    "h264": (5760, 120, "-c:v libx264 -preset superfast -g 30 -bf 0 -b:v 100M"),
    "b-frames": (5760, 120, f"{X265}:bframes=3:open-gop=1 -b:v 100M"),
    "10-bit": (5760, 120, f"{X265}:bframes=0:open-gop=0 -b:v 100M -pix_fmt yuv420p10le"),
    "8k": (7680, 60, f"{X265}:bframes=0:open-gop=0 -b:v 150M"),
    "small": (1920, 120, "-c:v libx264 -preset superfast -g 30 -b:v 10M"),
}


@dataclass
class Cost:
    seconds: float
    megabytes: float


def measure(command: Command) -> Cost:
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def ffmpeg(*words: str | Path) -> Command:
    return ["ffmpeg", "-v", "error", "-nostdin", *words]


@dataclass
class Bench:
    photo: Path | None
    runs: int
    project: Path = WORK / "project"

    def panorama(self) -> Path:
        path = self.photo or WORK / "room.png"
        if not path.exists():
            measure([ROOT / "tools/film-walk", WORK / "room.mp4", "4096", "1"])
            measure(ffmpeg("-i", WORK / "room.mp4", path))
        return path

    def clip(self, name: str) -> Path:
        """The panorama, scrolled and with sensor noise."""
        path, (width, frames, encoder) = WORK / f"{name}.mp4", CLIPS[name]
        scene = (
            f"scale={width}:{width // 2},format=yuv420p,loop=-1:1,scroll=h=0.001,noise=c0s=7:c0f=t"
        )
        if not path.exists():
            options = f"-vf {scene} -r 30 -frames:v {frames} {encoder} -y".split()
            measure(ffmpeg("-framerate", "30", "-i", self.panorama(), *options, WORK / "part.mp4"))
            (WORK / "part.mp4").rename(path)
        return path

    def job(self, *options: str | Path) -> Command:
        return [BUILD / "gnomon", "all", "--project-dir", self.project, "--skip-masks", *options]

    def script(self, source: Path) -> Command:
        return [sys.executable, ROOT / "bench/capture_script.py", source, self.project]

    def race(
        self, title: str, ours: Command, peers: dict[str, Command], before: Command = ()
    ) -> None:
        """The best of some runs of each, taken in turns."""
        costs: dict[str, list[Cost]] = {name: [] for name in ["gnomon", *peers]}
        for _ in range(self.runs):
            for name, command in ({"gnomon": ours} | peers).items():
                shutil.rmtree(self.project, ignore_errors=True)
                if before and command is ours:
                    measure(before)
                costs[name].append(measure(command))
        best = {name: min(c.seconds for c in runs) for name, runs in costs.items()}
        own = best.pop("gnomon")
        others = "".join(f"; {n} {s:.2f} s ({own / s:.2f}x its time)" for n, s in best.items())
        print(
            f"{title}: gnomon {own:.2f} s, {costs['gnomon'][0].megabytes:.0f} MB{others}",
            flush=True,
        )

    def video(self, title: str, clip: Path, *options: str, before: Command = ()) -> None:
        peers = {"ffmpeg decoding": ffmpeg("-i", clip, "-f", "null", "-")}
        self.race(title, self.job("--video", clip, *options), peers, before)

    def against_script(self) -> None:
        clip = self.clip("hevc")
        self.race("script", self.job("--video", clip), {"OpenCV script": self.script(clip)})

    def spread(self) -> None:
        self.video(
            "spread", self.clip("hevc"), "--extract-selection=spread", "--extract-target-count=4"
        )

    def from_csv(self) -> None:
        clip = self.clip("hevc")
        scored: Command = [
            BUILD / "gnomon",
            "extract",
            "--project-dir",
            self.project,
            "--video",
            clip,
        ]
        before: Command = [
            *scored,
            "--quiet",
            "--extract-chunk-size=1000000",
            "--extract-format=png",
        ]
        self.video("from the CSV", clip, "--reset-options", before=before)

    def stills(self) -> None:
        folder = WORK / "stills"
        if not folder.exists():
            folder.mkdir()
            measure(
                ffmpeg("-i", self.clip("hevc"), "-frames:v", "16", "-q:v", "2", folder / "%d.jpg")
            )
        self.race("16 stills", self.job("--images", folder), {"OpenCV script": self.script(folder)})

    def tenfold(self) -> None:
        long = WORK / "tenfold.mp4"
        measure(ffmpeg("-stream_loop", "9", "-i", self.clip("hevc"), "-c", "copy", "-y", long))
        self.race("ten times as long", self.job("--video", long), {})

    def kernels(self) -> None:
        picture = cv2.resize(np.asarray(cv2.imread(str(self.panorama()))), (5760, 2880))
        luma = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        cv2.imwrite(str(WORK / "frame.bmp"), picture)

        def score() -> None:
            small = cv2.resize(luma, (1920, 960), interpolation=cv2.INTER_AREA)
            cv2.meanStdDev(cv2.Laplacian(small, cv2.CV_16S))
            cv2.meanStdDev(small)
            cv2.resize(small, (64, 32), interpolation=cv2.INTER_AREA)

        projecting = fastest(lambda: py360convert.e2c(picture, 1600, cube_format="list"))
        cv2.setNumThreads(1)
        peers = {"score": fastest(score), "project-rgb": projecting, "project-420": projecting}
        output = subprocess.check_output(
            [BUILD / "bench/capture-kernels", WORK / "frame.bmp"], text=True
        )
        for name, seconds in map(str.split, output.splitlines()):
            ours, peer = 1e3 * float(seconds), 1e3 * peers[name]
            print(f"{name}: gnomon {ours:.1f} ms; peer {peer:.1f} ms ({peer / ours:.1f}x as long)")


def fastest(work: Callable[[], object]) -> float:
    times = []
    for _ in range(6):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    others = {
        "script": Bench.against_script,
        "spread": Bench.spread,
        "csv": Bench.from_csv,
        "stills": Bench.stills,
        "tenfold": Bench.tenfold,
        "kernels": Bench.kernels,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=" ".join([*CLIPS, *others]))
    parser.add_argument("--photo", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    bench = Bench(args.photo, args.runs)
    for case in args.cases or [*CLIPS, *others]:
        if case in CLIPS:
            bench.video(case, bench.clip(case))
        else:
            others[case](bench)


if __name__ == "__main__":
    main()
