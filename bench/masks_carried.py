"""How much of a mount `--mask-carried` finds on generated walks, and how much of the rest it takes.

usage: masks_carried.py FIRST_SEED COUNT
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from harness import BUILD

WIDTH = 512
DOWN = (np.arange(WIDTH // 2)[:, None] + 0.5) / WIDTH * 360 - 90
AROUND = (np.arange(WIDTH) + 0.5) / WIDTH * 2 * np.pi
AREA = np.cos(np.radians(DOWN)) * np.ones(WIDTH)

KINDS = {
    "mount": "--operator no",
    "operator": "--operator yes --tilt 3",
    "nothing": "--operator no",
    "nothing, bare and straight": "--operator no --surfaces bare --route line --tilt 0 --sway 0",
}


def add_mount(frames: list[Path], seed: int) -> np.ndarray:
    """Of any colour and a wavy outline; plain, faintly or boldly patterned. Returns its pixels."""
    dice = np.random.default_rng(seed)
    waves = (
        dice.uniform(0, 12 / k**0.7) * np.sin(k * AROUND + dice.uniform(0, 7)) for k in (1, 2, 3, 5)
    )
    inside = dice.uniform(35, 65) + sum(waves) < DOWN
    cloth = cv2.GaussianBlur(dice.normal(size=(256, 256)), (0, 0), 2)
    at = (128 + 128j + 80 * np.radians(90 - DOWN) * np.exp(1j * AROUND)).astype(np.complex64)
    pattern = cv2.remap(cloth / cloth.std(), at.real, at.imag, cv2.INTER_LINEAR)[..., None]
    paint = dice.uniform(20, 200) + dice.uniform(-20, 20, 3) + (0, 8, 30)[seed % 3] * pattern
    for frame in frames:
        lit = paint * dice.uniform(0.85, 1.15) + dice.normal(0, 2, paint.shape)
        picture = np.where(inside[..., None], lit.clip(0, 255), np.asarray(cv2.imread(str(frame))))
        cv2.imwrite(str(frame), picture.astype(np.uint8))
    return np.asarray(inside)


def excluded(path: Path) -> np.ndarray:
    return np.asarray(cv2.imread(str(path), 0)) < 128 if path.exists() else AREA < 0


def measure(kind: str, seed: int, folder: Path) -> tuple[float, float]:
    film = (
        f"--seed {seed} --frames 12 --width {WIDTH} --masks --passers 0 --story plain {KINDS[kind]}"
    )
    subprocess.run(
        [BUILD / "demo-walk", "--out", folder, *film.split()], check=True, capture_output=True
    )
    frames = sorted((folder / "images").rename(folder / "01_frames").iterdir())
    mount = add_mount(frames, seed) if kind == "mount" else False
    options = ["--project-dir", str(folder), "--mask-model", "", "--mask-carried", "auto"]
    subprocess.run([BUILD / "gnomon", "masks", *options], check=True, capture_output=True)
    truth = np.array([excluded(folder / f"masks/{f.name}.png") | mount for f in frames])
    found = np.array([excluded(folder / f"02_masks/{f.stem}.png") for f in frames]) * AREA
    return found[truth].sum() / max((truth * AREA).sum(), 1), found[~truth].sum() / (
        ~truth * AREA
    ).sum()


def main(first: int, count: int) -> None:
    for kind in KINDS:
        results = []
        for seed in range(first, first + count):
            with tempfile.TemporaryDirectory() as folder:
                results.append(measure(kind, seed, Path(folder)))
        found, taken = 100 * np.sort(np.array(results).T)
        print(
            f"{kind}\n  found, %: {found.round(1).tolist()}\n  taken, %: {taken.round(1).tolist()}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
