import pytest
from projects import Project, make_clip


@pytest.fixture
def project(gnomon, tmp_path):
    return Project(gnomon, tmp_path / "project")


@pytest.fixture
def other(gnomon, tmp_path):
    return Project(gnomon, tmp_path / "other")


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """60 frames of 256x128, with B frames and five key frames."""
    return make_clip(tmp_path_factory.mktemp("clips") / "walk.mp4")
