"""A seeded simulator of sensors and scenes, and the verdict that each frame deserves.

usage: python -m raw.sensors GNOMON FIRST_SEED COUNT    (in tests/) lists the wrong verdicts
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from raw.dng import XTRANS, colours_of, write_dng

SHAPE = (192, 288)


@dataclass
class Frame:
    path: Path
    verdict: str
    defensible: set[str]  # With those that the file gives no means to rule out.
    decidable: bool  # See is_decidable().
    clipped: float  # The share of the worst channel.
    traits: tuple[str, ...]


def field(rng, slope):
    """Smooth noise of unit variance, whose amplitudes fall as frequency to the -slope."""
    frequency = np.hypot(np.fft.fftfreq(SHAPE[0])[:, None], np.fft.rfftfreq(SHAPE[1]))
    frequency[0, 0] = np.inf
    phases = np.exp(2j * np.pi * rng.random(frequency.shape))
    plane = np.fft.irfft2(phases / frequency**slope, SHAPE)
    return plane / plane.std()


def draw_scene(rng):
    """Its kind, and light whose 99.9th percentile is 1."""
    y, x = np.indices(SHAPE) / np.reshape(SHAPE, (2, 1, 1))
    light = np.exp2(field(rng, rng.uniform(1.2, 2.2)) * rng.uniform(0.4, 1.3))
    kind = rng.choice(["texture", "ramp", "sky", "wall", "chart", "lamp"])
    if kind == "ramp":
        light = (0.02 + x) ** rng.uniform(1, 3) * light**0.05
    light /= np.percentile(light, 99.9)
    if kind == "sky":
        horizon = rng.uniform(0.1, 0.5) + 0.05 * field(rng, 2)
        light = np.where(y < horizon, 1 - rng.uniform(0.05, 0.8) * y, light * rng.uniform(0.3, 0.9))
    elif kind == "wall":  # Evenly lit, and so the most like a pile.
        light = np.where(x < rng.uniform(0.1, 0.7), 1, light * rng.uniform(0.3, 0.9))
    elif kind == "chart":
        light = rng.permutation(np.geomspace(0.03, 1, 24))[
            (4 * y).astype(int) * 6 + (6 * x).astype(int)
        ]
    elif kind == "lamp":
        light += 100 * (np.hypot(x - 0.3, y - 0.3) < rng.uniform(0.01, 0.045))
    return kind, light


def tint(rng, colours):
    gains = np.array([rng.uniform(0.35, 1.1), 1, rng.uniform(0.3, 0.9)])
    hue = field(rng, 2.5) * rng.choice([0, 0.03, 0.1])
    return gains[colours] * np.exp2(hue * (colours - 1))


def expose(rng, light, colours, black, full):
    """How it clips and where; for each photosite its signal, its code and whether it is clipped."""
    clipping = rng.choice(["full scale", "hard", "green lower", "noisy", "knee"])
    white = full if clipping == "full scale" else round(full * rng.uniform(0.8, 0.97))
    span = np.full(SHAPE, float(white - black))
    if clipping == "green lower":
        span[colours == 1] = round((white - black) * rng.uniform(0.88, 0.98))
    electrons = np.exp(rng.uniform(np.log(1500), np.log(80000)))  # At white.
    signal = light * rng.normal(1, 0.003, SHAPE)
    signal = rng.normal(signal, np.sqrt(signal / electrons))
    clipped = signal >= 1
    if clipping == "knee":  # Linear up to the knee, and then ever flatter.
        rest = rng.uniform(0.01, 0.05)
        signal = np.minimum(signal, 1 - rest) + rest * np.tanh((signal - 1).clip(-rest) / rest + 1)
    elif clipping == "noisy":  # Each photosite fills up at a level of its own.
        signal = np.minimum(signal, rng.normal(1, np.exp(rng.uniform(-7.6, -5.1)), SHAPE))
    signal = signal + rng.normal(0, rng.uniform(1.5, 6) / electrons, SHAPE)
    if clipping not in ("noisy", "knee"):
        signal = np.minimum(signal, 1)
    return clipping, white, signal, (black + signal * span).round().clip(0, full), clipped


def deserved(signal, clipped, colours, scale):
    """The verdict by the rules of docs/raw.md at the true levels, the defensible ones, the share.

    A frame that never reaches white cannot show that its tag is wrong, so the verdict by the tag is
    defensible: `scale` is the true range over the declared one. So is either side of a near miss.
    """
    channels = [colours == c for c in np.unique(colours)]
    share = max(clipped[c].mean() for c in channels)
    top, bulk = np.max(
        [np.percentile(signal[c], [99.99, 98], method="lower") for c in channels], axis=0
    )

    def verdict(share, gain):
        dark = top * gain < 2**-3 or bulk * gain < 2**-4
        return "overexposed" if share > 0.01 else "underexposed" if dark else "ok"

    gains = [1, scale] if share < 0.005 else [1]
    near = {verdict(share * a, gain * a) for a in (0.85, 1.15) for gain in gains}
    return verdict(share, 1), near, share


def is_decidable(signal, colours, codes, reaches_white, declared, scale):
    """False if a sensor with a true tag would write the same file, and deserve another verdict.

    Where no photosite reaches either white, `scale` times the light on a sensor that clips at the
    declared level and collects as many electrons for each code gives the same codes.
    """
    if reaches_white or codes.max() >= declared:
        return True
    unclipped = np.zeros(SHAPE, bool)
    own, twin = (deserved(signal * gain, unclipped, colours, 1)[0] for gain in (1, scale))
    return own == twin


def simulate(seed, folder):
    rng = np.random.default_rng(seed)
    pattern = rng.choice(["RG GB", "GR BG", "BG GR", XTRANS, ""], p=[0.3, 0.25, 0.25, 0.15, 0.05])
    colours = colours_of(pattern or "G", SHAPE)
    bits = int(rng.choice([10, 12, 14, 16], p=[0.1, 0.3, 0.5, 0.1]))
    full, black = 2**bits - 1, int(rng.choice([0, 2**bits // 64, 2**bits // 32, 2**bits // 8]))
    scene, light = draw_scene(rng)
    stops = rng.uniform(
        *[(-7, -2), (-2, 0), (-0.5, 0), (0, 3)][rng.choice(4, p=[0.2, 0.2, 0.15, 0.45])]
    )
    light = light * tint(rng, colours) * 2**stops
    clipping, white, signal, codes, clipped = expose(rng, light, colours, black, full)
    if bits > 12 and rng.random() < 0.2:  # A curve that keeps fewer codes in the highlights.
        codes = np.minimum((np.sqrt(codes) * 8).round() ** 2 / 64, full).round()
    hot = rng.choice([0, 2, 12 if stops > -2 else 1])  # More would be a dark frame's highlights.
    codes.flat[rng.integers(0, codes.size, hot)] = white
    tag = rng.choice(["right", "full scale", "16 bits", "too low"], p=[0.35, 0.35, 0.15, 0.15])
    low = round(black + (white - black) * rng.uniform(0.25, 0.95))
    declared = {"right": white, "full scale": full, "16 bits": 65535, "too low": low}[tag]
    path = write_dng(folder / f"{seed}.dng", codes, pattern, black, declared)
    scale = (white - black) / (declared - black)
    verdict, near, share = deserved(signal, clipped, colours, scale)
    decidable = is_decidable(signal, colours, codes, hot or clipped.any(), declared, scale)
    traits = (str(scene), f"clips {clipping}", f"tag {tag}")
    return Frame(path, verdict, near, decidable, share, traits)


def judge(program, frames):
    """Each frame with what the command says of it."""
    command = [program, "raw", "--json", "--device=cpu", *(frame.path for frame in frames)]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    return list(zip(frames, map(json.loads, lines), strict=True))


def main(program, first, count):
    with tempfile.TemporaryDirectory() as folder:
        results = judge(program, [simulate(first + i, Path(folder)) for i in range(count)])
    wrong = [(frame, said) for frame, said in results if said["verdict"] != frame.verdict]
    faults = [(frame, said) for frame, said in wrong if frame.decidable]
    for frame, said in faults:
        print(
            f"{frame.path.stem}: {frame.verdict} ({frame.clipped:.1%}) called {said['verdict']}",
            f"({max(said['clipped_share']):.1%}, {said['white_source']});",
            ", ".join(frame.traits),
        )
    decidable = sum(frame.decidable for frame, _ in results)
    print("deserved:", dict(Counter(frame.verdict for frame, _ in results)))
    print(f"{count - len(wrong)} of {count} verdicts are right")
    print(f"{decidable - len(faults)} of the {decidable} that the file decides")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
