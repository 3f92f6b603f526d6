"""The real models. Reference masks are model-labelled, by ultralytics."""

import shutil

import numpy as np
import pytest
from capture.projects import read
from graphs import people, with_half_ends
from PIL import Image
from scenes import iou

pytestmark = pytest.mark.usefixtures("runtime")


@pytest.mark.parametrize("form", ["dyn", "nms640", "dyn-fp16"])
def test_agreement_with_ultralytics(project, data, tmp_path, form):
    name = form.removesuffix("-fp16")
    model = data / f"masks/yolo11n-seg-{name}.onnx"
    if name != form:
        model = with_half_ends(model, tmp_path / "half.onnx")
    found = project.search(read(data / "masks/astronaut.png"), model)
    assert iou(found, read(data / f"masks/astronaut.{name}.png") > 0) > 0.995


@pytest.mark.parametrize("crop", [np.s_[:333], np.s_[:, 40:397]])
def test_pictures_that_are_not_square(project, data, crop):
    model = data / "masks/yolo11n-seg-dyn.onnx"
    picture = read(data / "masks/astronaut.png")[crop].astype(np.uint8)
    assert iou(project.search(picture, model), people(model, picture)) > 0.995


# Model-labelled points on the operator and boxes clear of him, as percentages of the panorama.
HEAD, GARDEN = [(5, 88), (97, 94)], [(0, 0, 100, 78)]
FUSION = [(57, 52), (60, 80), (73, 69), (80, 80), (40, 90), (22, 74), (28, 92), (13, 80), (12, 71)]
FRAMES = {f"seq_gopromax/GS018423_{n}": (HEAD, GARDEN) for n in (1, 2, 3, 4)} | {
    "photo/fusion_operator_3072": (
        [*FUSION, (85, 97), (5, 97), (50, 99)],
        [(0, 0, 75, 41), (27, 0, 52, 62), (63, 0, 75, 57)],
    )
}


def test_the_operator_is_masked_and_the_house_and_sky_are_not(project, data):
    (project / "01_frames").mkdir(parents=True)
    for name in FRAMES:
        shutil.copy(data / f"pano/{name}.jpg", project / "01_frames")
    fusion = Image.open(project / "01_frames/fusion_operator_3072.jpg")
    fusion.reduce(2).save(project / "01_frames/half.png")  # A view takes its lawn for a person.
    project.run("masks", "--mask-model", data / "masks/yolo11n-seg-dyn.onnx")
    for name, (points, clear) in [*FRAMES.items(), ("/half", FRAMES["photo/fusion_operator_3072"])]:
        found = project.excluded(f"02_masks/{name.split('/')[1]}.png")
        unit = np.array(found.shape[::-1]) / 100
        assert all(found[int(y * unit[1]), int(x * unit[0])] for x, y in points), name
        for x1, y1, x2, y2 in (np.array(clear) * np.tile(unit, 2)).astype(int):
            assert found[y1:y2, x1:x2].mean() <= (0.01 if name == "/half" else 0), name
