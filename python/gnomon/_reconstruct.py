"""360° footage to camera poses, points and a dataset."""

import math
import os
import pathlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _base, _options
from ._native import capture as native

LEFT_OUT = "project-dir", "shard"  # A shard ends before there are poses.
KEYWORDS = _options.Keywords(o for o in native.options() if o["name"] not in LEFT_OUT)


@dataclass(frozen=True, eq=False)
class Pose:
    """Where a panorama was taken. Its axes are x right, y down, and z through its middle.

    Attributes
    ----------
    time : float or None
        Seconds into its video.
    position : ndarray of shape (3,)
    rotation : ndarray of shape (3, 3)
        Takes directions from the world to the panorama.
    """

    time: float | None
    position: NDArray[np.float64]
    rotation: NDArray[np.float64]

    @property
    def cam_from_world(self) -> NDArray[np.float64]:
        """The 3×4 matrix that takes points from the world to the panorama, as COLMAP has it."""
        return np.column_stack([self.rotation, -self.rotation @ self.position])


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction:
    """What `reconstruct` finds, in the dataset's axes: y points down along gravity.

    Attributes
    ----------
    verdict : {'good', 'partial'}
        It is good if at least 90% of the frames are posed.
    poses : dict of str to Pose
        By the panoramas' names, in the order in which they were taken.
    lost : dict of str to str
        Why each of the others has none.
    points, colors : ndarray of shape (n, 3)
        Positions, and 8-bit sRGB.
    error_degrees : float
        The median angle between an observation and its point.
    up_source : {'verticals', 'level-footage', 'guess'}
    scale_source : {'camera-height', 'distance', 'gps', 'none'}
        The units are metres unless there is none.
    notes : list of str
        What you should know, such as that nobody was masked for lack of a model.
    project : pathlib.Path
    """

    verdict: Literal["good", "partial"]
    poses: dict[str, Pose]
    lost: dict[str, str]
    points: NDArray[np.float64]
    colors: NDArray[np.uint8]
    error_degrees: float
    up_source: str
    scale_source: str
    notes: list[str]
    project: pathlib.Path

    @property
    def dataset(self) -> pathlib.Path:
        """The folder that splat trainers load. Its ``sparse/0`` is COLMAP's model of the faces."""
        return self.project / "05_dataset"

    def _headline(self) -> str:
        posed = f"{len(self.poses)} of {len(self.poses) + len(self.lost)} frames posed"
        return f"{self.verdict}: {posed}, {len(self.points)} points"

    def __repr__(self) -> str:
        return f"<Reconstruction {str(self.project)!r}, {self._headline()}>"

    def _repr_html_(self) -> str:
        from . import _display

        path = np.array([pose.position for pose in self.poses.values()])
        names = "error_degrees", "up_source", "scale_source", "dataset"
        rows = [(name, getattr(self, name)) for name in names] + [("note", n) for n in self.notes]
        return _display.card(
            self._headline(), _display.plan(path, self.points), _display.table(rows)
        )


@KEYWORDS.document
def reconstruct(
    project: _base.Path, *, progress: _base.Progress | None = None, **options: Any
) -> Reconstruction:
    """Find the camera's poses in 360° footage, and write a dataset for splat trainers.

    This is ``gnomon reconstruct``. It does only what the project lacks, so the same call goes on
    after Ctrl-C, and a call without inputs reads a finished project. An option that is left out
    keeps the value that the project remembers.

    Parameters
    ----------
    project : path
        The folder that holds the results.
    progress : callable, optional
        Gets ``(task, done, total)`` up to ten times a second, on the calling thread. The total is 0
        if unknown. An exception of its stops the run.

    Raises
    ------
    ValueError
        Among other things, if no usable part can be posed. It says why.

    Examples
    --------
    >>> gnomon.reconstruct("p", video="walk.mp4", camera_height=1.8).verdict
    'good'
    """
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be callable, not {type(progress).__name__}")
    folder = os.fsencode(project)
    words = [b"project-dir", folder, *KEYWORDS.words("reconstruct", options)]
    summary = _base.Monitor(progress).run(native.reconstruct, words)
    frames, points, colors = native.read_scene(folder)
    poses = {
        name: Pose(
            None if math.isnan(time) else time,
            np.frombuffer(position),
            np.frombuffer(rotation).reshape(3, 3),
        )
        for name, cause, time, position, rotation in frames
        if not cause
    }
    return Reconstruction(
        **summary,
        poses=poses,
        lost={name: cause for name, cause, *_ in frames if cause},
        points=np.frombuffer(points).reshape(-1, 3),
        colors=np.frombuffer(colors, np.uint8).reshape(-1, 3),
        project=pathlib.Path(os.fsdecode(folder)),
    )
