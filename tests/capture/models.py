"""COLMAP models of known scenes, and what they hold once Gnomon has written them."""

import csv
import struct

import numpy as np

# Takes directions from the panorama to each face.
FACES = {
    "F": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "R": [[0, 0, -1], [0, 1, 0], [1, 0, 0]],
    "B": [[-1, 0, 0], [0, 1, 0], [0, 0, -1]],
    "L": [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
}
YAWS = {"F": 0, "R": 90, "B": 180, "L": -90}
POINTS = np.random.default_rng(0).uniform([-9, -3, -9], [9, 1.5, 9], (400, 3))


def position(index):
    return np.array([0.5 * index, 0, 0.2 * index + 0.05 * index**2])


def write_model(folder, stems, size, faces="FRBL", name="{face}/{stem}.jpg"):
    """Frame i of `stems` stands at position(i), and has turned right by 10 i degrees."""
    focal, images, tracks = (size - 1) / 2, [], [[] for _ in POINTS]
    for index, stem in enumerate(stems):
        for face in faces:
            half = -np.radians(10 * index + YAWS[face]) / 2
            c, s = np.cos(2 * half), np.sin(2 * half)
            rotation = np.array([[c, 0, s], [0, 1, 0], [-s, 0, c]])
            seen = (POINTS - position(index)) @ rotation.T
            shown = np.flatnonzero(np.abs(seen[:, :2]).max(1) < seen[:, 2])
            pose = np.cos(half), 0, np.sin(half), 0, *(-rotation @ position(index))
            image = struct.pack("<I7dI", len(images) + 1, *pose, 1)
            image += name.format(face=face, stem=stem).encode() + struct.pack("<xQ", len(shown))
            for k, p in enumerate(shown):
                image += struct.pack("<2dQ", *(focal * seen[p, :2] / seen[p, 2] + size / 2), p + 1)
                tracks[p].append(struct.pack("<2I", len(images) + 1, k))
            images.append(image)
    points = [
        struct.pack("<Q3d3BdQ", p + 1, *POINTS[p], p % 256, p // 256, 7, 0, len(t)) + b"".join(t)
        for p, t in enumerate(tracks)
    ]
    camera = struct.pack("<2I2Q4d", 1, 1, size, size, focal, focal, size / 2, size / 2)
    folder.mkdir(parents=True, exist_ok=True)
    for file, items in {"cameras": [camera], "images": images, "points3D": points}.items():
        (folder / f"{file}.bin").write_bytes(struct.pack("<Q", len(items)) + b"".join(items))


def load(folder):
    """The model as pycolmap reads it, once it has checked the tracks and the images."""
    import pycolmap  # Here, since it is slow to load.

    model = pycolmap.Reconstruction(folder / "sparse/0")
    assert sorted(i.name for i in model.images.values()) == sorted(
        p.name for p in (folder / "images").iterdir()
    )
    for number, point in model.points3D.items():
        for element in point.track.elements:
            assert model.images[element.image_id].points2D[element.point2D_idx].point3D_id == number
    stated = model.compute_mean_reprojection_error()
    model.update_point_3d_errors()
    assert abs(model.compute_mean_reprojection_error() - stated) < 1e-3
    return model


def centres(model):
    return {image.name: image.projection_center() for image in model.images.values()}


def table(project):
    with open(project / "poses.csv", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def misfit(found, truth):
    """The largest distance that is left after the best similarity."""
    a, b = (np.array(x, float) - np.mean(np.array(x, float), 0) for x in (found, truth))
    u, s, v = np.linalg.svd(a.T @ b)
    signs = [1, 1, np.linalg.det(u @ v)]
    return np.linalg.norm(a @ (u * signs) @ v * (s @ signs) / (a * a).sum() - b, axis=1).max()
