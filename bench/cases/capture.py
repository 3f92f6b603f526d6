"""Capture's commands on plain panoramas, and its kernels."""

import os
import shutil
import sys
from functools import partial
from pathlib import Path

import cv2
import py360convert

import inputs
import native
from harness import ROOT, Bench, Call, Case, Command, Race, Size, UnavailableError, run, sphere
from peers import capture as script

SMALL, SHORT, USUAL, MIDDLING = (
    sphere(1920, 120),
    sphere(5760, 60),
    sphere(5760, 120),
    sphere(2880, 120),
)


def decoding(*clips: Path) -> dict[str, Command]:
    sources = [word for clip in clips for word in ("-i", clip)]
    outputs = [word for i in range(len(clips)) for word in ("-map", i, "-f", "null", "-")]
    return {"ffmpeg, only decoding": Command([*inputs.FFMPEG, *sources, *outputs])}


def scripted(bench: Bench, source: Path) -> dict[str, Command]:
    return {"OpenCV script": bench.command(sys.executable, script.__file__, source, bench.out)}


def whole_job(kind: str, bench: Bench, size: Size) -> Race:
    clip = inputs.clip(bench, kind, size)
    return Race(bench.stage("all", "--skip-masks", "--video", clip), decoding(clip))


def beside_script(bench: Bench, size: Size) -> Race:
    peers = scripted(bench, inputs.clip(bench, "hevc", size))
    return Race(whole_job("hevc", bench, size).ours, peers)


def extract(options: str, bench: Bench, size: Size) -> Race:
    clip = inputs.clip(bench, "varied", size)
    return Race(bench.stage("extract", "--video", clip, *options.split()), decoding(clip))


def from_csv(bench: Bench, size: Size) -> Race:
    clip = inputs.clip(bench, "varied", size)
    words = "extract", "--video", clip, "--extract-chunk-size=1000000", "--extract-format=png"
    scored = inputs.project(bench, "scored", size, *words)
    return Race(bench.stage("extract", "--reset-options", start_from=scored), decoding(clip))


def several_videos(bench: Bench, size: Size) -> Race:
    clips = [inputs.clip(bench, kind, size) for kind in ("hevc", "b-frames", "h264")]
    return Race(bench.stage("extract", "--video", *clips), decoding(*clips))


def cubemap(bench: Bench, size: Size) -> Race:
    stills = inputs.stills(bench, size)
    frames = inputs.project(bench, "frames", size, "extract", "--images", stills)
    return Race(bench.stage("cubemap", start_from=frames), scripted(bench, stills))


def every_frame(bench: Bench, size: Size) -> list[object]:
    """Options that make many small files, so that the project's bookkeeping shows."""
    clip = inputs.clip(bench, "h264", size)
    return ["--skip-masks", "--video", clip, "--extract-chunk-size=1", "--cubemap-face-size=32"]


def many_files(bench: Bench, size: Size) -> Race:
    return Race(bench.stage("all", *every_frame(bench, size)))


def up_to_date(bench: Bench, size: Size) -> Race:
    done = inputs.project(bench, "done", size, "all", *every_frame(bench, size))
    return Race(bench.stage("all", "--skip-masks", start_from=done))


def rig(bench: Bench, size: Size) -> Race:
    def cut_faces(path: Path) -> None:
        run(bench.program, "cubemap", "--project-dir", shutil.copytree(frames, path), side)

    stills, side = inputs.stills(bench, size), "--cubemap-face-size=32"
    frames = inputs.project(bench, "frames", size, "extract", "--images", stills)
    faces = inputs.made(bench, "faces", size, cut_faces)
    copy = bench.command("cp", "-r", faces / "03_cubemap", bench.out)
    return Race(bench.stage("rig", start_from=faces), {"`cp -r`": copy})


def reconstruct(bench: Bench, size: Size) -> Race:
    def film(path: Path) -> None:
        run(ROOT / "tools/film-walk", path, size.width, 3 * size.count)

    colmap = shutil.which("colmap", path=f"{ROOT}/.deps/colmap/bin:{os.environ['PATH']}")
    if not colmap:
        raise UnavailableError("without COLMAP (tools/get-colmap)")
    options = "--skip-masks", "--extract-chunk-size=3", f"--cubemap-face-size={size.width // 4}"
    walk = inputs.made(bench, "walk.mp4", size, film)
    rigged = inputs.project(bench, "rigged", size, "all", "--video", walk, *options)
    return Race(bench.stage("reconstruct", "--colmap", colmap, "--skip-masks", start_from=rigged))


def kernel(operation: str, bench: Bench, size: Size) -> Race:
    planes = inputs.pixels(bench, size, "gbrp").reshape(3, size.height, size.width)
    ours = native.call(bench, "capture", operation, planes)
    if operation == "score":
        bench.cleanup.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)
        return Race(ours, {"OpenCV": Call(partial(script.all_scores, planes[0]))})
    picture, side = planes.transpose(1, 2, 0).copy(), size.width * 1600 // 5760
    project = partial(py360convert.e2c, picture, side, cube_format="list")
    return Race(ours, {"py360convert": Call(project)})


def selection(mode: str, count: int) -> str:
    return f"--extract-selection={mode} --extract-target-count={count}"


FRAME = sphere(1920), sphere(5760)
CASES = [
    Case("all", "`all --skip-masks`, HEVC", partial(whole_job, "hevc"), SMALL, USUAL, grows=True),
    Case("script", "The same", beside_script, SMALL, USUAL),
    Case("h264", "The same, H.264", partial(whole_job, "h264"), SMALL, SHORT),
    Case("b-frames", "The same, HEVC with B frames", partial(whole_job, "b-frames"), None, SHORT),
    Case("10-bit", "The same, 10-bit HEVC", partial(whole_job, "10-bit"), None, SHORT),
    Case("8k", "The same, 8K HEVC", partial(whole_job, "hevc"), None, sphere(7680, 60)),
    Case("many", "The same, keeping every frame",
         many_files, sphere(128, 30), sphere(128, 300), grows=True),
    Case("rerun", "That again, with nothing to do",
         up_to_date, sphere(128, 30), sphere(128, 300), grows=True),
    Case("extract", "`extract`, H.264", partial(extract, ""), SMALL, MIDDLING, grows=True),
    Case("spread", "The same, five spread picks",
         partial(extract, selection("spread", 5)), SMALL, MIDDLING),
    Case("motion", "The same, five picks by motion",
         partial(extract, selection("motion", 5)), SMALL, MIDDLING),
    Case("csv", "The same, from the CSV", from_csv, SMALL, MIDDLING),
    Case("several", "`extract`, three videos", several_videos, None, SHORT),
    Case("cubemap", "`cubemap`, JPEG", cubemap, sphere(1920, 4), sphere(5760, 16), grows=True),
    Case("rig", "`rig`", rig, sphere(128, 30), sphere(128, 300), grows=True),
    Case("reconstruct", "`reconstruct`, nearly all COLMAP",
         reconstruct, sphere(1024, 4), sphere(1024, 12)),
    Case("score", "Scoring a frame, on one core", partial(kernel, "score"), *FRAME),
    Case("score-odd", "The same, at no whole ratio",
         partial(kernel, "score"), sphere(2880), sphere(5376)),
    Case("project-420", "Six faces of 4:2:0 planes", partial(kernel, "project-420"), *FRAME),
    Case("project-rgb", "Six faces of RGB", partial(kernel, "project-rgb"), *FRAME),
]  # fmt: skip
