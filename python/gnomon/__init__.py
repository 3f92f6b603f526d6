"""Exact image statistics, raw exposure, GLSL on the CPU, and 360° video to camera poses.

stats, limits         Range, histogram and display limits of arrays and files
colorize              An array's colours
raw                   Clipping and headroom of a camera raw file
Shader                Render, check, differentiate and bound a fragment shader
Video, faces          Scored frames, and pinhole views of a panorama
reconstruct           Camera poses, points, and a dataset for splat trainers
"""

# A part, and the libraries behind it, load on first use. __init__.pyi has the same names.
_PARTS = {
    "_stats": ["stats", "limits", "colorize", "Stats", "COLORMAPS", "SCALES"],
    "_raw": ["raw", "RawReport", "RawChannel"],
    "_shader": ["Shader", "Check", "Finding", "Gradient", "Bounds", "Loss"],
    "_video": ["Video", "Frame", "Scores"],
    "_faces": ["faces", "Faces", "View"],
    "_reconstruct": ["reconstruct", "Reconstruction", "Pose"],
    "_base": ["__version__"],
}
_HOMES = {name: part for part, names in _PARTS.items() for name in names}
__all__ = sorted(_HOMES.keys() - {"__version__"})


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'gnomon' has no attribute {name!r}")
    part = __import__(f"gnomon.{_HOMES[name]}", fromlist=[name])
    return globals().setdefault(name, getattr(part, name))


def __dir__() -> list[str]:
    return sorted(_HOMES)
