"""From a model's outputs to a mask, and the models that are refused."""

import shutil

import numpy as np
import pytest
from capture.projects import make_clip, write
from graphs import EVERYWHERE, make_failing_model, make_model
from scenes import AS_IT_IS, BLUE, RED, angles_from, iou, scene

pytestmark = pytest.mark.usefixtures("runtime")


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"end_to_end": True},
        {"half": True},
        {"shape": [1, 3, 320, 320], "end_to_end": True, "half": True},
        {"shape": [3, 3, 192, 320]},
    ],
)
def test_every_form_of_model_finds_the_red(project, tmp_path, form):
    discs = {}
    for name, shape in {"square": (200, 200), "wide": (240, 400), "tall": (400, 200)}.items():
        y, x = np.indices(shape)
        discs[name] = np.hypot(x - 0.45 * shape[1], y - 0.6 * shape[0]) < 0.35 * min(shape)
    project.add(**{name: np.where(disc[..., None], RED, BLUE) for name, disc in discs.items()})
    project.run("masks", "--mask-model", make_model(tmp_path / "m.onnx", **form), *AS_IT_IS)
    for name, disc in discs.items():
        assert iou(project.excluded(f"02_masks/{name}.png"), disc) > 0.96, name


def boxes(*corners):
    inside = np.zeros((32, 64), bool)
    for x1, y1, x2, y2 in corners:
        inside[y1:y2, x1:x2] = True
    return inside


@pytest.mark.parametrize("end_to_end", [False, True])
def test_scores_classes_and_overlaps(project, tmp_path, end_to_end):
    objects = [
        ((2.4, 18.6, 11.6, 28.4), (0.9, 0, 0)),  # The picture starts at row 16.
        ((4, 19, 14, 28), (0.8, 0, 0)),  # Overlaps the first by 0.61.
        ((20, 20, 25, 25), (0.35, 0, 0)),
        ((30, 20, 35, 25), (0.5, 0.6, 0)),
        ((31, 20, 36, 25), (0, 0, 0.5)),
        ((60, 40, 99, 99), (0.4, 0, 0)),
    ]
    model = make_model(tmp_path / "m.onnx", [(*o, EVERYWHERE) for o in objects], end_to_end)
    first, second, last = (2, 3, 12, 12), (4, 3, 14, 12), (60, 24, 64, 32)

    def found(*args):
        return project.search(np.zeros((32, 64, 3)), model, "--mask-imgsz", 64, *args)

    assert (found() == boxes(first, last, *[second] * end_to_end)).all()
    loose = found("--mask-iou", 0.7, "--mask-conf", 0.3)
    assert (loose == boxes(first, second, (20, 4, 25, 9), last)).all()
    for classes in (["Traffic Light, 2"], ["1", "baker's van"], []):
        options = ["--mask-classes", *classes] if classes else []
        assert (found(*options) == boxes((30, 4, 36, 9))).all()


def test_the_sphere_puts_a_disc_where_it_is(project, red):
    discs = [(45, 0), (180, -20), (-120, -48), (10, -88), (-90, 25)]
    project.add(**{f"a{n}": scene((*disc, 15)) for n, disc in enumerate(discs)})
    project.mask(*red, "--mask-dilate", 0)
    for n, disc in enumerate(discs):
        found, away = project.excluded(f"02_masks/a{n}.png"), angles_from(*disc)
        assert found[away < 14].all() and not found[away > 16].any(), disc


def test_dense_views_see_the_zenith(project, red):
    project.add(a=scene((0, 90, 15))).mask(*red, "--mask-views", "dense")
    assert project.excluded("02_masks/a.png")[:20].all()


def test_only_small_holes_are_filled(project, red):
    project.add(a=scene((180, 0, 30), (180, 0, 6, BLUE), (0, 0, 35), (0, 0, 20, BLUE))).mask(*red)
    found = project.excluded("02_masks/a.png")
    assert found[angles_from(180, 0) < 29].all() and not found[angles_from(0, 0) < 17].any()


def test_dilation_crosses_a_faces_edge_only_on_the_sphere(project, red):
    project.add(a=scene((32, 0, 10))).mask(*red, "--mask-dilate", 4)
    found, away = project.excluded("02_masks/a.png"), angles_from(32, 0)
    reach = np.degrees(np.arctan(4 / 32))
    assert found[away < 9 + reach].all() and not found[away > 11.5 + reach].any()
    assert project.excluded("03_cubemap/masks/a_R.png").any()
    project.mask("--mask-projection", "cubemap")
    assert project.excluded("03_cubemap/masks/a_F.png")[32, -1]
    assert not project.excluded("03_cubemap/masks/a_R.png").any()
    assert not (project / "02_masks").exists()


@pytest.mark.parametrize("projection", ["sphere", "cubemap", "equirect"])
def test_only_the_named_faces_are_searched(project, red, projection):
    project.add(a=scene((45, 0, 20), (180, 0, 10), (-90, 0, 10)))
    project.mask(*red, "--mask-projection", projection, "--mask-faces", "F,b")
    masked = [f for f in "FRBL" if project.excluded(f"03_cubemap/masks/a_{f}.png").any()]
    assert masked == ["F", "B"]


def test_faces_need_no_frames(project, red):
    picture = np.zeros((128, 128, 3))
    picture[32:64, 16:96] = RED
    write(project / "03_cubemap/images/a_F.png", picture)
    write(project / "03_cubemap/images/a_D.png", picture * 0)
    project.run(
        "masks", *red, "--mask-projection", "cubemap", "--mask-nadir", 20, "--mask-dilate", 0
    )
    assert iou(project.excluded("03_cubemap/masks/a_F.png"), picture.any(2)) > 0.99
    cap = project.excluded("03_cubemap/masks/a_D.png").sum()
    assert cap == pytest.approx(np.pi * (63.5 * np.tan(np.radians(20))) ** 2, rel=0.04)


def test_a_model_is_found_and_remembered(project, other, tmp_path):
    home = tmp_path / "data/gnomon"
    home.mkdir(parents=True)
    make_model(home / "yolo26n-seg.onnx")
    assert "yolo26n-seg.onnx" in other.add(a=scene()).mask("--mask-imgsz", 64)
    shutil.move(home / "yolo26n-seg.onnx", tmp_path / "yolo11n-seg.onnx")
    project.add(a=scene((0, 0, 20))).mask("--mask-imgsz", 64, "--mask-nadir", 10)
    assert "All was up to date" in project.mask(cwd=home)
    assert "All was up to date" in project.mask("--mask-model", "yolo11n-seg.pt")


@pytest.fixture(scope="module")
def clip(runtime):
    make_model(runtime / "boxes.onnx", masks=False)
    make_model(runtime / "nameless.onnx", names=None)
    make_model(runtime / "good.onnx")
    (runtime / "cut.onnx").write_bytes((runtime / "good.onnx").read_bytes()[:3000])
    (runtime / "weights.pt").write_bytes(b"PK")
    return make_clip(runtime / "clip.mp4", seconds=0.1)


@pytest.mark.parametrize(
    "options, advice",
    [
        ("--mask-model boxes.onnx", ["boxes.onnx", "segmentation"]),
        ("--mask-model weights.pt", ["weights.pt", "yolo export"]),
        ("--mask-model cut.onnx --mask-nadir 20", ["cut.onnx", "export it again", "--skip-masks"]),
        ("--mask-model absent.onnx", ["absent.onnx", "No such file", "gnomon model"]),
        ("--mask-model nameless.onnx", ["'person'", "0 to 2"]),
        ("--mask-model good.onnx --mask-classes person,dog", ["'dog'", "traffic light"]),
        ("--mask-model good.onnx --mask-classes 3", ["'3'", "0 to 2"]),
        ("--mask-model good.onnx --mask-imgsz 650", ["multiple of 32", "640"]),
        ("--mask-model good.onnx --mask-faces X", ["--mask-faces", "F R B L U D"]),
        ("--mask-model good.onnx --mask-provider abacus", ["'abacus'", "cpu"]),
        ("--mask-static weights.pt", ["--mask-static", "weights.pt"]),
        ("", ["gnomon model", "--mask-nadir", "--skip-masks"]),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(gnomon, project, clip, options, advice):
    words = "all", "--project-dir", project.path, "--video", clip, *options.split()
    message = gnomon(*words, code=1, cwd=clip.parent).stderr
    assert all(piece in message for piece in advice) and message.count("\n") == 1, message
    assert ".. " not in message
    assert not (project / "01_frames").exists()


def test_the_loaders_error_is_shown(project, red):
    broken = {"GNOMON_ONNXRUNTIME": "/no/such/runtime.so"}
    message = project.add(a=scene()).mask(*red, env=broken, code=1)
    assert "/no/such/runtime.so" in message and "No such file" in message
    project.mask("--mask-nadir", 20, env=broken)


def test_a_plugin_that_cannot_load_is_named(project, red):
    broken = {"GNOMON_ONNXRUNTIME_PLUGINS": "/no/such/plugin.so"}
    assert "GNOMON_ONNXRUNTIME_PLUGINS" in project.add(a=scene()).mask(*red, env=broken, code=1)
    assert not (project / "03_cubemap").exists()


def test_a_model_that_fails_only_when_run_stops_the_job_first(gnomon, runtime, tmp_path):
    model = make_failing_model(tmp_path / "failing.onnx")
    write(tmp_path / "in/a.png", np.zeros((32, 64, 3)))
    words = ("--images", tmp_path / "in", "--project-dir", tmp_path / "p", "--mask-model", model)
    assert "not a model that can run" in gnomon("all", *words, code=1).stderr
    assert not (tmp_path / "p/01_frames").exists()
