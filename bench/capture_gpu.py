"""Times capture on each device and decoder beside ffmpeg, and checks that all give the same bytes.

usage: capture_gpu.py CLIP [--loops N] [--runs N] [--ffmpeg PROGRAM] [--gnomon PROGRAM] [CASE...]

A case is DEVICE/DECODER, or a peer: nvdec (one session that only decodes) or cores (a one-thread
software decoder on each core, each on its share of the loops). It needs only Python itself, so
that it can go along with the portable archive.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASES = ["nvdec", "cores", "auto/auto", "cpu/cuda", "vulkan/cuda", "vulkan/auto", "cpu/software"]


def run(commands: list[list[str]]) -> tuple[float, float, str]:
    """Side by side. Returns the seconds, the megabytes held at the peaks, and what was printed."""
    start = time.monotonic()
    children = [subprocess.Popen(c, stdout=subprocess.PIPE, text=True) for c in commands]
    output, megabytes = "", 0.0
    for child in children:
        assert child.stdout
        output += child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        megabytes += usage.ru_maxrss / 1000
        if status:
            sys.exit(f"{child.args!r} failed")
    return time.monotonic() - start, megabytes, output


def digest(project: Path) -> str:
    files = [*project.glob("*.csv"), *project.glob("0*/**/*.*")]
    return hashlib.sha256(b"".join(f.read_bytes() for f in sorted(files))).hexdigest()[:12]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clip")
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--loops", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--ffmpeg", default="ffmpeg")
    parser.add_argument("--gnomon", default=str(Path(__file__).parent.parent / "build/gnomon"))
    args = parser.parse_intermixed_args()
    ffmpeg = [args.ffmpeg, "-v", "error", "-nostdin"]
    cores = min(len(os.sched_getaffinity(0)), args.loops)

    def looped(times: int) -> list[str]:
        return ["-stream_loop", str(times - 1), "-i", args.clip]

    with tempfile.TemporaryDirectory() as folder:
        video, project = f"{folder}/loop.mp4", Path(folder, "project")
        run([[*ffmpeg, *looped(args.loops), "-c", "copy", video]])
        null = ["-f", "null", "-"]
        peers = {
            "nvdec": [
                [*ffmpeg, "-hwaccel", "cuda", "-hwaccel_output_format", "cuda", "-i", video, *null]
            ],
            "cores": [
                [*ffmpeg, "-threads", "1", *looped((args.loops + core) // cores), *null]
                for core in range(cores)
            ],
        }
        digests = set()
        for case in args.cases:
            device, _, decoder = case.partition("/")
            job = [args.gnomon, "all", "--skip-masks", "--project-dir", str(project)]
            job += ["--video", video, "--device", device, "--decoder", decoder]
            results = []
            for _ in range(args.runs):
                results.append(run(peers.get(case, [job])))
                if case not in peers:
                    digests.add(digest(project))
                    shutil.rmtree(project)
            _, megabytes, output = min(results)
            seconds = " ".join(f"{result[0]:6.2f}" for result in sorted(results))
            used = " ".join(line for line in output.splitlines() if line.startswith("Decoder"))
            print(f"{case:16} {seconds} s {megabytes:6.0f} MB  {used}", flush=True)
    if len(digests) > 1:
        sys.exit(f"The projects differ: {digests}")
    print("Every project is", *digests)


if __name__ == "__main__":
    main()
