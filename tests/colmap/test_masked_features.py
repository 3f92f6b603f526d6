"""COLMAP's feature extraction, given masks. `make test-colmap` runs this."""

import sqlite3
import subprocess

import numpy as np
from capture.projects import read


def test_every_image_is_imported_and_no_keypoint_is_on_the_operator(gnomon, data, tmp_path):
    model, frames = data / "masks/yolo11n-seg-dyn.onnx", data / "pano/seq_gopromax"
    faces = "--cubemap-face-size", 500, "--cubemap-skip-faces", "U"
    masks = "--mask-model", model, "--no-mask-empty-if-none"
    gnomon("all", "--project-dir", tmp_path, "--images", frames, *faces, *masks)
    rig = tmp_path / "04_colmap"
    paths = "--database_path", rig / "features.db", "--image_path", rig / "images"
    options = "--ImageReader.mask_path", rig / "masks", "--FeatureExtraction.use_gpu", "0"
    subprocess.run(
        ["colmap", "feature_extractor", *paths, *options], check=True, capture_output=True
    )

    query = "SELECT name, cols, data FROM images NATURAL JOIN keypoints"
    images = sqlite3.connect(rig / "features.db").execute(query).fetchall()
    assert len(images) == 20
    for name, columns, blob in images:
        mask = read(rig / f"masks/{name}.png")
        x, y = np.frombuffer(blob, np.float32).reshape(-1, columns)[:, :2].astype(int).T
        assert len(x) > 100 and mask[y, x].all()
        assert (mask == 0).mean() > 0.05 or not name.startswith("D/")
