"""`reconstruct` on generated walks. How right it is, bench/poses.py tells."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import inputs
from harness import BUILD, ROOT, Bench, Case, Command, Race, Size, run, sphere

STREET = "--place=street", "--surfaces=natural", "--operator=yes"


def walk(bench: Bench, size: Size, *options: str) -> list[str]:
    seed = inputs.random(bench, "walk").integers(1 << 30)
    shape = f"--seed={seed}", f"--width={size.width}", f"--frames={size.count}"
    return [str(BUILD / "demo-walk"), *shape, *STREET, *options]


def stills(bench: Bench, size: Size, route: str) -> Path:
    words = walk(bench, size, f"--route={route}", "--masks")
    return inputs.made(bench, f"walk-{route}", size, lambda path: run(*words, "--out", path))


def only_poses(bench: Bench, folder: Path) -> Command:
    """The faces are tiny, since the peer cuts none."""
    options = "--skip-masks", "--cubemap-face-size=32", "--images", folder / "images"
    return bench.stage("reconstruct", *options)


def beside_pycolmap(route: str, options: str, bench: Bench, size: Size) -> Race:
    folder = stills(bench, size, "loop")
    script = sys.executable, ROOT / "bench/peers/poses.py", folder / "images", bench.out
    peer = bench.command(*script, "--masks", folder / "masks", *options.split())
    return Race(only_poses(bench, folder), {f"pycolmap, {route}": peer})


def laps(bench: Bench, size: Size) -> Race:
    return Race(only_poses(bench, stills(bench, size, "laps")))


def video(bench: Bench, size: Size) -> Race:
    def film(path: Path) -> None:
        rate = round(inputs.BITS_PER_PIXEL * size.width * size.height * 30)
        source = f"-f rawvideo -pix_fmt yuvj420p -s {size.width}x{size.height} -r 30 -i -"
        coding = f"-pix_fmt yuv420p {inputs.CLIPS['hevc'][0]} -b:v {rate}"
        ffmpeg = [*inputs.FFMPEG, *source.split(), *coding.split(), str(path)]
        words = walk(bench, size, "--rate=30", "--raw")
        with subprocess.Popen(words, stdout=subprocess.PIPE) as camera:
            subprocess.run(ffmpeg, stdin=camera.stdout, check=True)

    clip = inputs.made(bench, "street.mp4", size, film)
    decoding = Command([*inputs.FFMPEG, "-i", clip, "-f", "null", "-"])
    ours = bench.stage("reconstruct", "--skip-masks", "--video", clip)
    return Race(ours, {"ffmpeg, only decoding": decoding})


STILLS = sphere(1920, 20), sphere(3840, 50)
CASES = [
    Case("stills", "Poses from stills", partial(beside_pycolmap, "defaults", ""), *STILLS),
    Case("stills-lean", "The same", partial(beside_pycolmap, "lean", "--lean"), *STILLS),
    Case("video", "From HEVC to the dataset", video, sphere(1920, 360), sphere(5760, 360)),
    Case("laps", "Poses of three laps", laps, None, sphere(1280, 300), grows=True),
]
