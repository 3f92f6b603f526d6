"""The pieces from which results show themselves in a notebook."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import base

ACCENT = "#e8710a"


def text(value: object) -> str:
    if isinstance(value, tuple):
        return " to ".join(map(text, value))
    if isinstance(value, np.ndarray):
        return np.array2string(value, precision=4, threshold=12)
    return escape(f"{value:.6g}" if isinstance(value, float) else str(value))


def table(rows: Iterable[Sequence[object]], headings: Sequence[str] = ()) -> str:
    def line(cells: Sequence[object], tag: str) -> str:
        cell = f'<{tag} style="text-align:left">{{}}</{tag}>'
        return "<tr>" + "".join(cell.format(text(value)) for value in cells) + "</tr>"

    head = line(headings, "th") if headings else ""
    return f"<table>{head}{''.join(line(row, 'td') for row in rows)}</table>"


def card(title: str, *parts: str) -> str:
    """A heading, above parts that stand side by side."""
    row = "".join(f"<div>{part}</div>" for part in parts)
    style = "display:flex;flex-wrap:wrap;gap:1.5em;align-items:center"
    return f'<div><b>{escape(title)}</b><div style="{style}">{row}</div></div>'


def picture(pixels: NDArray[np.uint8], side: int = 720) -> str:
    return f'<img src="data:image/png;base64,{b64encode(base.thumbnail(pixels, side)).decode()}">'


def svg(width: int, height: int, *shapes: str) -> str:
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    style = 'font-size="11" font-family="sans-serif" fill="currentColor"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>{"".join(shapes)}</svg>'


def histogram(
    series: Mapping[str, NDArray[Any]], ends: tuple[object, object], marks: Iterable[float] = ()
) -> str:
    """Counts by colour, with marks at bins. Heights are square roots, so that thin tails show."""
    step, height = 1.5, 120
    width = int(256 * step)
    peak = max(1, *(int(counts.max()) for counts in series.values()))
    shapes = []
    for color, counts in series.items():
        steps = "".join(f"V{y:.1f}h{step}" for y in height * (1 - np.sqrt(counts / peak)))
        shapes.append(f'<path d="M0 {height}{steps}V{height}z" fill="{color}" opacity=".55"/>')
    for mark in marks:
        x = np.clip(mark * step, 1, width - 1)
        shapes.append(f'<path d="M{x:.1f} 0v{height}" stroke="{ACCENT}"/>')
    shapes.append(f'<text y="{height + 13}">{text(ends[0])}</text>')
    shapes.append(f'<text x="{width}" y="{height + 13}" text-anchor="end">{text(ends[1])}</text>')
    return svg(width, height + 16, *shapes)


def plan(path: NDArray[np.float64], points: NDArray[np.float64], side: int = 360) -> str:
    """Cameras among some of the points, from above."""
    path, points = path[:, ::2] * (1, -1), points[:: len(points) // 3000 + 1, ::2] * (1, -1)
    shown = np.concatenate([path, np.percentile(points, (3, 97), axis=0) if len(points) else path])
    low, high = shown.min(0), shown.max(0)
    scale = 0.9 * side / ((high - low).max() or 1)

    def dots(places: NDArray[np.float64], color: str, size: float) -> str:
        moves = (f"M{x:.1f} {y:.1f}h0" for x, y in (places - (low + high) / 2) * scale + side / 2)
        stroke = f'stroke="{color}" stroke-width="{size}" stroke-linecap="round"'
        return f'<path d="{"".join(moves)}" {stroke}/>'

    return svg(side, side, dots(points, "gray", 1.5), dots(path, ACCENT, 5))
