"""The tree and the config that COLMAP gets."""

import json

import numpy as np
import pytest
from projects import noise, read, write
from scipy.spatial.transform import Rotation

S = 0.5**0.5
QUATERNIONS = {
    "R": [S, 0, -S, 0],
    "B": [0, 0, 1, 0],
    "L": [S, 0, S, 0],
    "U": [S, -S, 0, 0],
    "D": [S, S, 0, 0],
}


def cameras(project):
    (rig,) = json.loads((project / "04_colmap/rig_config.json").read_text())
    return {camera.pop("image_prefix"): camera for camera in rig["cameras"]}


def own_faces(project, names, size=10):
    for name in names:
        write(project / "03_cubemap/images" / name, noise(size, size))


def test_config_of_someone_elses_faces(project):
    own_faces(project, [f"a b_{name}.png" for name in "UDFRBL"])
    project.run("rig")
    lens = {"camera_model_name": "PINHOLE", "camera_params": [4.5, 4.5, 5, 5]}
    config = cameras(project)
    assert next(iter(config)) == "F/" and config.pop("F/") == lens | {"ref_sensor": True}
    assert config == {
        f"{name}/": lens
        | {"cam_from_rig_rotation": pytest.approx(q), "cam_from_rig_translation": [0, 0, 0]}
        for name, q in QUATERNIONS.items()
    }
    assert project.names("04_colmap/images/U") == ["a_b.png"]


@pytest.mark.parametrize(
    ("options", "focal", "directions"),
    [
        (
            ("--rig-intrinsics", "half", "--cubemap-skip-faces", "b"),
            16,
            [(0, 0), (90, 0), (270, 0), (0, 90), (0, -90)],
        ),
        (
            ("--layout", "overlap12", "--cubemap-fov", 120),
            15.5 / 3**0.5,
            [
                (yaw + 45 * (pitch > 0), pitch)
                for pitch in (-35, 0, 35)
                for yaw in (0, 90, 180, 270)
            ],
        ),
    ],
)
def test_each_pixel_lies_on_its_cameras_ray(project, options, focal, directions):
    def ray(yaw, pitch):
        return np.stack(
            [np.cos(pitch) * np.sin(yaw), -np.sin(pitch), np.cos(pitch) * np.cos(yaw)], -1
        )

    rows, columns = np.mgrid[:256, :512] + 0.5
    write(
        project / "01_frames/a.png",
        np.rint(127.5 * (1 + ray((columns / 256 - 1) * np.pi, (0.5 - rows / 256) * np.pi))),
    )
    project.run("all", "--rig-ref-face", "R", *options)
    config, axes = cameras(project), []
    assert next(iter(config)) == "R/" and len(config) == len(directions)
    for prefix, camera in config.items():
        assert camera["camera_params"] == pytest.approx([focal, focal, 16, 16])
        pose = (
            Rotation.from_euler("y", 90, degrees=True)
            * Rotation.from_quat(
                np.roll(camera.get("cam_from_rig_rotation", [1, 0, 0, 0]), -1)
            ).inv()
        )
        y, x = (np.mgrid[:32, :32].reshape(2, -1) + 0.5 - 16) / focal
        rays = pose.apply(
            np.stack([x, y, np.ones_like(x)], -1) / np.sqrt(x * x + y * y + 1)[:, None]
        )
        assert (
            np.abs(
                read(project / "04_colmap/images" / prefix / "a.png").reshape(-1, 3)
                - 127.5 * (1 + rays)
            ).max()
            < 1.3
        )
        axes.append(pose.apply([0, 0, 1]))
    assert (ray(*np.radians(directions).T) @ np.transpose(axes)).max(1) == pytest.approx(1)


def test_links(project):
    own_faces(project, ["a_F.png"])
    source, image = project / "03_cubemap/images/a_F.png", project / "04_colmap/images/F/a.png"
    for kind in ("hardlink", "symlink", "copy", "hardlink"):
        project.run("rig", "--rig-link", kind)
        assert (image.is_symlink(), image.samefile(source)) == (kind == "symlink", kind != "copy")
        assert image.read_bytes() == source.read_bytes()
    assert not (project / "kept").exists()


def test_one_mask_gives_every_image_one(project):
    own_faces(project, ["a_F.jpg", "a_R.jpg", "b_F.jpg", "b_R.jpg"])
    write(project / "03_cubemap/masks/a_F.jpg.png", np.zeros((10, 10)))
    write(project / "03_cubemap/masks/b_F.png", np.zeros((9, 9)))
    assert "--ImageReader.mask_path" in project.run("rig")
    masks = {str(p)[-11:]: read(p) for p in (project / "04_colmap/masks").rglob("*.png")}
    assert {name: (m.shape, m.mean()) for name, m in masks.items()} == {
        f"{name}.jpg.png": ((10, 10), 255 * (name != "F/a"))
        for name in ("F/a", "R/a", "F/b", "R/b")
    }
    assert (project / "kept/03_cubemap/masks/b_F.png").exists()


def test_refusals(project):
    assert "no faces" in project.run("rig", code=1)
    own_faces(project, ["a_R.png"])
    assert "--rig-ref-face" in project.run("rig", code=1)
    own_faces(project, ["a_F.png"], size=12)
    assert "differ in size" in project.run("rig", code=1)


def test_self_test(gnomon):
    assert "passed" in gnomon("rig", "--self-test").stdout
