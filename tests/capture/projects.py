"""Making clips, and looking into projects."""

import os
import subprocess

import numpy as np
import pytest
from PIL import Image

# For a file whose first test runs all the threads that the others do.
not_for_races = pytest.mark.skipif(os.environ.get("GNOMON_SANITIZER") == "thread", reason="slow")

X264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p"
X265 = "-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=error"
RESULTS = ("01_frames", "02_masks", "03_cubemap", "04_colmap")


def ffmpeg(*args):
    """Strings are split at spaces; paths stay whole."""
    words = [w for a in args for w in (a.split() if isinstance(a, str) else [f"file:{a}"])]
    command = ["ffmpeg", "-v", "error", "-y", *words]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def make_clip(path, encoder=X264 + " -g 12", size="256x128", seconds=2, source="testsrc2"):
    path.parent.mkdir(exist_ok=True)
    ffmpeg(f"-f lavfi -i {source}=s={size}:r=30:d={seconds}", encoder, path)
    return path


def decode_luma(path, width=256, height=128):
    """Full-range luma of one plain sequential decode of a limited-range clip."""
    every_frame = "-map 0:v:0 -fps_mode passthrough"
    planes = ffmpeg("-i", path, every_frame, "-vf extractplanes=y -f rawvideo -")
    stored = np.frombuffer(planes, np.uint8).reshape(-1, height, width)
    return np.rint((stored - 16.0) * 255 / 219).clip(0, 255).astype(np.uint8)


def opencv_scores(lumas, scale=1920):
    import cv2  # Here, since it is slow to load and few tests need it.

    rows, last = [], None
    for number, luma in enumerate(lumas):
        height, width = luma.shape
        if 0 < scale < width:
            luma = cv2.resize(
                luma, (scale, round(height * scale / width)), interpolation=cv2.INTER_AREA
            )
        small = cv2.resize(luma, (64, 32), interpolation=cv2.INTER_AREA).astype(float)
        motion = 0 if last is None else np.abs(small - last).mean()
        rows.append(
            [number, cv2.Laplacian(luma, cv2.CV_64F).var(), luma.mean(), luma.std(), motion]
        )
        last = small
    return np.array(rows)


def read(path):
    return np.asarray(Image.open(path)).astype(int)


def write(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path, **options)
    return path


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


class Project:
    def __init__(self, gnomon, path):
        self.gnomon, self.path = gnomon, path

    def __truediv__(self, name):
        return self.path / name

    def words(self, command, *args):
        """Makes small faces and no masks, unless told otherwise."""
        usual = ["--skip-masks"] if command == "all" else []
        if command in ("all", "cubemap") and not (self / "gnomon.json").exists():
            usual += ["--cubemap-face-size", "32"]
        return [command, "--project-dir", str(self.path), *usual, *map(str, args)]

    def run(self, *args, **options):
        """Returns all that the command printed."""
        result = self.gnomon(*self.words(*args), **options)
        return result.stdout + result.stderr

    def start(self, *args):
        command = [self.gnomon.path, *self.words(*args), "--gui-log-output"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def scores(self, name):
        return np.loadtxt(self / f"{name}.metadata.csv", delimiter=",", skiprows=1, ndmin=2)

    def names(self, folder="01_frames"):
        return sorted(p.name for p in (self / folder).glob("*"))

    def picks(self):
        return [int(name.split("_")[-1][:6]) for name in self.names()]

    def files(self):
        paths = [p for folder in RESULTS for p in (self / folder).rglob("*") if p.is_file()]
        return {str(p.relative_to(self.path)): p for p in paths + list(self.path.glob("*.csv"))}

    def contents(self):
        return {name: path.read_bytes() for name, path in self.files().items()}

    def stamps(self):
        return {
            name: (path.stat().st_ino, path.stat().st_mtime_ns)
            for name, path in self.files().items()
        }
