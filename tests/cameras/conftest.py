import pytest
from capture.projects import Project


@pytest.fixture
def project(gnomon, tmp_path):
    return Project(gnomon, tmp_path / "project")


@pytest.fixture
def other(gnomon, tmp_path):
    return Project(gnomon, tmp_path / "other")
