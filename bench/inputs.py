"""Inputs that several parts use. All follow from the seed and the panorama."""

import os
import shutil
import subprocess
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from harness import ROOT, Bench, Size, run

FFMPEG = ["ffmpeg", "-v", "error", "-nostdin", "-y"]
X264 = "-c:v libx264 -preset superfast -g 30 -sc_threshold 0"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=error:keyint=30:scenecut=0"
BITS_PER_PIXEL = 0.2  # 100 Mbit/s at 5760×2880.

# Each kind of clip's encoder, and the frames after which it repeats, since encoding is slow.
CLIPS = {
    "hevc": (f"{X265}:bframes=0:open-gop=0", 30),
    "b-frames": (f"{X265}:bframes=3", 30),
    "10-bit": (f"{X265}:bframes=0:open-gop=0 -pix_fmt yuv420p10le", 30),
    "h264": (f"{X264} -bf 0", 30),
    "varied": (f"{X264} -bf 0", 120),
}


def random(bench: Bench, purpose: str) -> np.random.Generator:
    return np.random.default_rng([bench.seed, zlib.crc32(purpose.encode())])


def made(bench: Bench, name: str, size: Size, make: Callable[[Path], object]) -> Path:
    """A file or folder that is kept from run to run. It is in the page cache on return."""
    folder = bench.work / f"inputs-{bench.seed}-{bench.photo.stem if bench.photo else 'room'}"
    path = folder / f"{size.count}x{size.width}x{size.height}-{name}"
    if not path.exists():
        for stale in set(bench.work.glob("inputs-*")) - {folder}:
            shutil.rmtree(stale)
        part = folder / "unfinished" / path.name
        shutil.rmtree(part, ignore_errors=True)
        part.parent.mkdir(parents=True, exist_ok=True)
        make(part)
        part.rename(path)
    elif path.is_file():
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass
    return path


def panorama(bench: Bench, size: Size) -> Path:
    """The photograph or a generated room, facing somewhere."""
    picture = Size(size.width, size.height)

    def film_room(path: Path) -> None:
        run(ROOT / "tools/film-walk", path, 4096, 1)

    def make(path: Path) -> None:
        source = bench.photo or made(bench, "room.mp4", Size(4096, 2048), film_room)
        turn = random(bench, "yaw").random()
        run(
            *FFMPEG,
            "-i",
            source,
            "-vf",
            f"scroll=hpos={turn},scale={size.width}:{size.height}",
            path,
        )

    return made(bench, "panorama.bmp", picture, make)


def pixels(bench: Bench, size: Size, layout: str) -> np.ndarray:
    """The panorama's bytes in one of FFmpeg's pixel formats."""

    def make(path: Path) -> None:
        run(*FFMPEG, "-i", panorama(bench, size), "-pix_fmt", layout, "-f", "rawvideo", path)

    return np.fromfile(made(bench, f"panorama.{layout}", Size(size.width, size.height), make), "u1")


def sensor_noise(bench: Bench, strength: int) -> str:
    return f"noise=c0s={strength}:c0f=t:c0_seed={random(bench, 'noise').integers(1 << 30)}"


def film(bench: Bench, size: Size, encoder: str, path: Path) -> None:
    """A pan over the panorama at changing speed, blurred the more the faster it goes."""
    luma, chroma = np.split(pixels(bench, size, "yuv420p"), [size.width * size.height])
    luma, chroma = luma.reshape(size.height, -1) >> 1, chroma.reshape(size.height, -1)
    steps = random(bench, "pan").normal(0, 0.8, size.count).cumsum()
    speeds = (abs(steps % 8 - 4) * size.width / 4096).round().astype(int)
    rate = round(BITS_PER_PIXEL * size.width * size.height * 30)
    words = f"-f rawvideo -s {size.width}x{size.height} -r 30 -i - -vf {sensor_noise(bench, 7)}"
    command = [*FFMPEG, *f"{words} {encoder} -b:v {rate}".split(), str(path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as ffmpeg:
        assert ffmpeg.stdin
        for place, speed in zip(speeds.cumsum(), speeds, strict=True):
            blurred = np.roll(luma, 2 * place, 1) + np.roll(luma, 2 * place + speed, 1)
            ffmpeg.stdin.writelines([blurred.data, np.roll(chroma, place, 1).data])
    if ffmpeg.returncode:
        raise RuntimeError(f"ffmpeg could not encode {path}")


def looped(
    bench: Bench, name: str, size: Size, period: int, encode: Callable[[Size, Path], object]
) -> Path:
    """A clip of which only the first frames are encoded, and the rest are copies."""
    first = Size(size.width, size.height, min(period, size.count))
    once = made(bench, name, first, lambda path: encode(first, path))
    copy = "-stream_loop", size.count // first.count - 1, "-i", once, "-map", 0, "-c", "copy"
    return made(bench, name, size, lambda path: run(*FFMPEG, *copy, path))


def clip(bench: Bench, kind: str, size: Size) -> Path:
    encoder, period = CLIPS[kind]
    return looped(bench, f"{kind}.mp4", size, period, lambda s, path: film(bench, s, encoder, path))


def stills(bench: Bench, size: Size) -> Path:
    """A folder of noisy JPEG panoramas, which repeat after the first 16."""
    distinct = Size(size.width, size.height, min(size.count, 16))

    def shoot(folder: Path) -> None:
        folder.mkdir()
        scene = f"format=yuvj420p,loop=-1:1,scroll=h=0.06,{sensor_noise(bench, 4)}"
        options = "-vf", scene, "-frames:v", distinct.count, "-q:v", 2
        run(*FFMPEG, "-i", panorama(bench, size), *options, folder / "%d.jpg")

    def repeat(folder: Path) -> None:
        folder.mkdir()
        for number in range(size.count):
            os.link(first / f"{number % distinct.count + 1}.jpg", folder / f"{number + 1}.jpg")

    first = made(bench, "stills", distinct, shoot)
    return made(bench, "stills", size, repeat)


def project(bench: Bench, name: str, size: Size, *words: object) -> Path:
    """The project that a command of capture's leaves."""
    return made(bench, name, size, lambda path: run(bench.program, *words, "--project-dir", path))


def samples(bench: Bench, kind: str, dtype: str, size: Size) -> np.ndarray:
    """Copies of one image, as an array of three axes.

    A `photo` has 8 bits in u1, and else 12 with sensor noise. `noise` fills its type, and `flat` is
    constant but for 1% of its samples.
    """
    rng, shape = random(bench, kind), (size.height, size.width)
    image: np.ndarray
    if kind == "noise" and dtype[0] == "f":
        image = rng.standard_normal(shape, np.float32)
    elif kind == "noise":
        image = rng.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    elif kind == "flat":
        image = 100 + (rng.random(shape, np.float32) < 0.01)
    else:
        image = pixels(bench, size, "gray").reshape(shape)
        image = image if dtype == "u1" else (image + rng.random(shape, np.float32)) * 16
    return np.repeat(image.astype(dtype)[None], size.count, 0)


def mosaic(bench: Bench, size: Size) -> np.ndarray:
    """The photograph as a 14-bit sensor with a black level of 512 sees it, highlights clipped."""
    light = (samples(bench, "photo", "f4", size) / 4096) ** 2.2 * 17000
    noise = random(bench, "shot").standard_normal(light.shape, np.float32) * np.sqrt(light + 40)
    return (512 + light + noise).clip(0, 16383).astype("u2")
