"""Times each kind of camera input beside ffmpeg, on clips that it makes from a panorama.

usage: cameras.py [--photo PANORAMA] [--width PX] [--runs N] [--make] [CASE...]
"""

import argparse
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from capture import BUILD, WORK, Bench, ffmpeg, measure

FRAMES, GOP, CHUNK = 120, 10, 30
CIRCLES = "v360=e:dfisheye:h_fov=195:v_fov=195:w={w}:h={h}"
UNDO_CIRCLES = "v360=dfisheye:e:ih_fov=195:iv_fov=195:interp=line:w={w}:h={h}"
HALVES = "split[l][r];[l]crop=iw/2:ih:0:0[a];[r]crop=iw/2:ih:iw/2:0[b]"
STRIPS = "split[l][r];[l]crop=iw:ih/2:0:0[a];[r]crop=iw:ih/2:0:ih/2[b]"
HLG = "-pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc arib-std-b67"
TONE_MAP = "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=709,tonemap=mobius,zscale=t=13:m=5"
CUBE = WORK / "look.cube"


@dataclass
class Case:
    clip: str
    options: str  # Gnomon's.
    filters: str  # ffmpeg's, for each frame that is kept.
    still: bool = False  # Just the clip's first frame, as a JPEG.


# How each clip is made from the panorama, and its encoder's options.
CLIPS = {
    "plain": ("null[a]", ""),
    "beside": (CIRCLES + "[a]", ""),
    "tracks": (f"{CIRCLES},{HALVES}", ""),
    "strips": ("v360=e:eac:w={strip}:h={h}," + STRIPS, ""),
    "hlg": ("null[a]", HLG),
}
CASES = {
    "panorama": Case("plain", "", "null"),
    "rotate": Case("plain", "--rotate 30,10,5", "v360=e:e:yaw=30:pitch=10:roll=5:interp=line"),
    "fisheye": Case("beside", "--projection dual-fisheye", UNDO_CIRCLES),
    "fisheye-tracks": Case("tracks", "", "hstack," + UNDO_CIRCLES),
    "fisheye-still": Case("beside", "--projection dual-fisheye", UNDO_CIRCLES, still=True),
    # ffmpeg cannot read GoPro's layout. Its own cube, without a seam, stands in for the work.
    "gopro": Case("strips", "", "vstack,v360=eac:e:interp=line:w={w}:h={h}"),
    "hlg-unmapped": Case("hlg", "--tone-map off", "null"),
    "hlg": Case("hlg", "", TONE_MAP + ",format=yuv420p"),
    "lut": Case("plain", f"--lut {CUBE}", f"lut3d={CUBE}"),
}


def sized(text: str, width: int) -> str:
    return text.format(w=width, h=width // 2, strip=round(width * 4096 / 5376 / 2) * 2)


def make_clip(name: str, photo: Path, width: int) -> Path:
    """One group of pictures with sensor noise, repeated."""
    path, part = WORK / f"camera-{name}-{width}.mp4", WORK / "camera-part.mp4"
    if not path.exists():
        shape, tags = CLIPS[name]
        tracks = "ab" if "[b]" in shape else "a"
        graph = sized("scale={w}:{h},format=yuv420p," + shape, width)
        graph += "".join(f";[{t}]loop={GOP - 1}:1,noise=c0s=3:c0f=t[{t}{t}]" for t in tracks)
        maps = " ".join(f"-map [{t}{t}]" for t in tracks)
        options = f"-filter_complex {graph} {maps} -c:v libx264 -preset ultrafast -qp 29 {tags} -y"
        measure(ffmpeg("-i", photo, *options.split(), part))
        loops = str(FRAMES // GOP - 1)
        measure(ffmpeg("-stream_loop", loops, "-i", part, "-map", "0", "-c", "copy", path))
    return path


def make_still(clip: Path) -> Path:
    path = clip.with_suffix("") / "still.jpg"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        measure(ffmpeg("-i", clip, "-frames:v", "1", "-q:v", "2", path))
    return path


def make_cube() -> None:
    b, g, r = np.meshgrid(*[np.linspace(0, 1, 33)] * 3, indexing="ij")
    rows = np.stack([r, g, b], -1).reshape(-1, 3) ** 1.3
    np.savetxt(CUBE, rows, "%.6f", header="LUT_3D_SIZE 33", comments="")


def time_gnomon(clip: Path, case: Case) -> float:
    project = WORK / "camera-project"
    shutil.rmtree(project, ignore_errors=True)
    words = ["extract", "--device", "cpu", "--quiet", *case.options.split()]
    source: list[str | Path] = ["--images", clip.parent] if case.still else ["--video", clip]
    return measure([BUILD / "gnomon", *words, "--project-dir", project, *source]).seconds


def time_ffmpeg(clip: Path, case: Case, width: int) -> float:
    """Takes the first frame of each chunk, without scoring any."""
    tracks = range(2 if "stack" in case.filters else 1)
    graph = "".join(f"[0:v:{t}]select='not(mod(n,{CHUNK}))'[t{t}];" for t in tracks)
    graph += "".join(f"[t{t}]" for t in tracks) + sized(case.filters, width)
    options = ["-filter_complex", graph, "-vsync", "0", "-pix_fmt", "yuvj420p", "-q:v", "2", "-y"]
    return measure(ffmpeg("-i", clip, *options, WORK / "camera-%d.jpg")).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--photo", type=Path)
    parser.add_argument("--width", type=int, default=5376)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--make", action="store_true", help="only make the clips")
    args = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    make_cube()
    for name in args.cases:
        case = CASES[name]
        clip = make_clip(case.clip, Bench(args.photo, args.runs).panorama(), args.width)
        clip = make_still(clip) if case.still else clip
        if not args.make:
            ours = min(time_gnomon(clip, case) for _ in range(args.runs))
            theirs = min(time_ffmpeg(clip, case, args.width) for _ in range(args.runs))
            print(f"| {name} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
