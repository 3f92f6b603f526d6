import os

import pytest
from graphs import make_model
from scenes import MaskedProject


@pytest.fixture(autouse=True)
def no_installed_model(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(gnomon, tmp_path):
    return MaskedProject(gnomon, tmp_path / "project")


@pytest.fixture(scope="session")
def runtime(gnomon, tmp_path_factory):
    """Skips without ONNX Runtime, except in CI. Gives a folder to work in."""
    folder = tmp_path_factory.mktemp("runtime")
    model = make_model(folder / "probe.onnx")
    result = gnomon("masks", "--project-dir", folder / "p", "--mask-model", model, code=1)
    if "ONNX Runtime" in result.stderr:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(result.stderr)
    return folder


@pytest.fixture(scope="session")
def red(runtime):
    """Options for a model that takes red for people, and blue for traffic lights."""
    return "--mask-model", make_model(runtime / "red.onnx"), "--mask-imgsz", 256
