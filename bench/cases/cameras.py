"""`gnomon extract` on each kind of camera input, beside ffmpeg's filters.

ffmpeg takes the first frame of each chunk. It scores nothing, fits no lenses and blends no seam.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import inputs
from harness import Bench, Case, Race, Size, run, sphere, square

GOP, CHUNK = 10, 30
CIRCLES = "v360=e:dfisheye:h_fov=195:v_fov=195:w={w}:h={h}"
UNDO_CIRCLES = "v360=dfisheye:e:ih_fov=195:iv_fov=195:interp=line:w={w}:h={h}"
HALVES = "split[l][r];[l]crop=iw/2:ih:0:0[a];[r]crop=iw/2:ih:iw/2:0[b]"
STRIPS = "split[l][r];[l]crop=iw:ih/2:0:0[a];[r]crop=iw:ih/2:0:ih/2[b]"
HLG = "-pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc arib-std-b67"
TONE_MAP = "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=709,tonemap=mobius,zscale=t=13:m=5"

# How each clip is made from the panorama, and its encoder's options.
CLIPS = {
    "plain": ("null[a]", ""),
    "beside": (CIRCLES + "[a]", ""),
    "tracks": (f"{CIRCLES},{HALVES}", ""),
    "strips": ("v360=e:eac:w={strip}:h={h}," + STRIPS, ""),
    "hlg": ("null[a]", HLG),
}


def sized(text: str, size: Size, **more: Path) -> str:
    strip = round(size.width * 4096 / 5376 / 2) * 2
    return text.format(w=size.width, h=size.height, strip=strip, **more)


def camera_clip(bench: Bench, name: str, size: Size) -> Path:
    def encode(part: Size, path: Path) -> None:
        shape, tags = CLIPS[name]
        tracks, noise = "ab" if "[b]" in shape else "a", inputs.sensor_noise(bench, 3)
        graph = sized("format=yuv420p," + shape, size)
        graph += "".join(f";[{t}]loop={part.count - 1}:1,{noise}[{t}{t}]" for t in tracks)
        maps = " ".join(f"-map [{t}{t}]" for t in tracks)
        options = f"-filter_complex {graph} {maps} -c:v libx264 -preset ultrafast -qp 29 {tags}"
        run(*inputs.FFMPEG, "-i", inputs.panorama(bench, size), *options.split(), path)

    return inputs.looped(bench, f"{name}.mp4", size, GOP, encode)


def write_cube(path: Path) -> None:
    b, g, r = np.meshgrid(*[np.linspace(0, 1, 33)] * 3, indexing="ij")
    rows = np.stack([r, g, b], -1).reshape(-1, 3) ** 1.3
    np.savetxt(path, rows, "%.6f", header="LUT_3D_SIZE 33", comments="")


@dataclass
class Camera:
    clip: str
    options: str  # Gnomon's.
    filters: str  # ffmpeg's, for each frame that is kept.

    def source(self, bench: Bench, size: Size) -> Path:
        """A size of one frame is a JPEG still, alone in a folder."""

        def shoot(folder: Path) -> None:
            folder.mkdir()
            run(*inputs.FFMPEG, "-i", clip, "-q:v", 2, folder / "still.jpg")

        clip = camera_clip(bench, self.clip, size)
        return clip if size.count > 1 else inputs.made(bench, self.clip, size, shoot) / "still.jpg"

    def __call__(self, bench: Bench, size: Size) -> Race:
        path, cube = (
            self.source(bench, size),
            inputs.made(bench, "look.cube", square(33), write_cube),
        )
        source = ("--video", path) if size.count > 1 else ("--images", path.parent)
        options = [word.format(cube=cube) for word in self.options.split()]
        tracks = range(2 if "stack" in self.filters else 1)
        graph = "".join(f"[0:v:{t}]select='not(mod(n,{CHUNK}))'[t{t}];" for t in tracks)
        graph += "".join(f"[t{t}]" for t in tracks) + sized(self.filters, size, cube=cube)
        output = "-fps_mode", "passthrough", "-pix_fmt", "yuvj420p", "-q:v", 2, bench.out / "%d.jpg"
        ffmpeg = bench.command(*inputs.FFMPEG, "-i", path, "-filter_complex", graph, *output)
        return Race(bench.stage("extract", *source, *options), {"ffmpeg's filters": ffmpeg})


ROTATED = Camera("plain", "--rotate 30,10,5", "v360=e:e:yaw=30:pitch=10:roll=5:interp=line")
GRADED = Camera("plain", "--lut {cube}", "lut3d={cube}")
HDR = Camera("hlg", "", TONE_MAP + ",format=yuv420p")
FISHEYE = Camera("beside", "--projection dual-fisheye", UNDO_CIRCLES)
TRACKS = Camera("tracks", "", "hstack," + UNDO_CIRCLES)
# ffmpeg cannot read GoPro's layout. Its own cube, without a seam, stands in for the work.
GOPRO = Camera("strips", "", "vstack,v360=eac:e:interp=line:w={w}:h={h}")

VIDEO = sphere(1344, 60), sphere(5376, 60)
CASES = [
    Case("rotate", "`extract --rotate`", ROTATED, *VIDEO),
    Case("lut", "`extract --lut`, of 33³", GRADED, *VIDEO),
    Case("hlg", "`extract`, 10-bit HLG", HDR, *VIDEO),
    Case("gopro", "`extract`, GoPro's two strips", GOPRO, *VIDEO),
    Case("fisheye", "`extract`, dual fisheye in two tracks", TRACKS, *VIDEO, grows=True),
    Case("still", "`extract`, a dual fisheye JPEG", FISHEYE, sphere(1344), sphere(5376)),
]
