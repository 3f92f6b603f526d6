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
PLANE = (90 - DOWN) * np.exp(1j * AROUND)  # Degrees from straight down, and which way.


def bar(start: complex, end: complex, radius: float) -> np.ndarray:
    along = ((PLANE - start) / (end - start)).real.clip(0, 1)
    return np.asarray(abs(PLANE - start - along * (end - start)) < radius)


def roof(dice: np.random.Generator) -> np.ndarray:
    waves = (
        dice.uniform(0, 12 / k**0.7) * np.sin(k * AROUND + dice.uniform(0, 7)) for k in (1, 2, 3, 5)
    )
    return np.asarray(dice.uniform(35, 65) + sum(waves) < DOWN)


def helmet(dice: np.random.Generator) -> np.ndarray:
    return bar(0, dice.uniform(5, 20) * np.exp(1j * dice.uniform(0, 7)), dice.uniform(15, 30))


def tripod(dice: np.random.Generator) -> np.ndarray:
    foot, radius = dice.uniform(20, 35) * np.exp(1j * dice.uniform(0, 7)), dice.uniform(1.2, 2.5)
    legs = [bar(0, foot * np.exp(2j * np.pi * k / 3), radius) for k in range(3)]
    return np.asarray(np.any(legs, 0) | (abs(PLANE) < dice.uniform(5, 10)))


def hand(dice: np.random.Generator) -> np.ndarray:
    """With the stick, and the forearm."""
    grip = dice.uniform(10, 30) * np.exp(1j * dice.uniform(0, 7))
    arm = grip / abs(grip) * dice.uniform(20, 30) * np.exp(1j * dice.uniform(-1, 1))
    size = dice.uniform(5, 9)
    return bar(0, grip, 2) | bar(grip, grip + arm / 5, size) | bar(grip, grip + arm, 0.7 * size)


# Each outline, and the degrees by which it shakes.
MOUNTS = {"roof": (roof, 0), "helmet": (helmet, 0), "tripod": (tripod, 0), "hand": (hand, 1)}
KINDS = dict.fromkeys([*MOUNTS, "nothing"], "--operator no") | {
    "nothing, bare and straight": "--operator no --surfaces bare --route line --tilt 0 --sway 0",
    "operator": "--operator yes --tilt 3",
}


def add_mount(frames: list[Path], kind: str, seed: int) -> np.ndarray:
    """Of any colour; plain, faintly or boldly patterned. Returns its pixels in each frame."""
    dice, (outline, shake) = np.random.default_rng(seed), MOUNTS[kind]
    inside = outline(dice)
    cloth = cv2.GaussianBlur(dice.normal(size=(256, 256)), (0, 0), 2)
    at = (128 + 128j + 80 * np.pi / 180 * PLANE).astype(np.complex64)
    pattern = cv2.remap(cloth / cloth.std(), at.real, at.imag, cv2.INTER_LINEAR)[..., None]
    paint = dice.uniform(20, 200) + dice.uniform(-20, 20, 3) + (0, 8, 30)[seed % 3] * pattern
    places = []
    for frame in frames:
        lit = paint * dice.uniform(0.85, 1.15) + dice.normal(0, 2, paint.shape)
        turn = round(dice.normal(0, shake) * WIDTH / 360) if shake else 0
        places.append(np.roll(inside, turn, 1))
        scene = np.asarray(cv2.imread(str(frame)))
        picture = np.where(places[-1][..., None], np.roll(lit, turn, 1).clip(0, 255), scene)
        cv2.imwrite(str(frame), picture.astype(np.uint8))
    return np.array(places)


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
    mount = add_mount(frames, kind, seed) if kind in MOUNTS else False
    options = ["--project-dir", str(folder), "--mask-model", "", "--mask-carried", "auto"]
    subprocess.run([BUILD / "gnomon", "masks", *options], check=True, capture_output=True)
    truth = np.array([excluded(folder / f"masks/{f.name}.png") for f in frames]) | mount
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
