import itertools
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parent.parent / "capture"))

from projects import Project

FACES = ("--cubemap-face-size", 37, "--cubemap-skip-faces", "none")


@pytest.fixture
def job(gnomon, tmp_path):
    """Runs all the stages in a new project. Returns its files, and what was printed."""
    numbers = itertools.count()

    def run(*args, **options):
        project = Project(gnomon, tmp_path / f"project{next(numbers)}")
        output = project.run("all", *FACES, "--extract-chunk-size", 7, *args, **options)
        return project.contents(), output

    return run


@pytest.fixture(scope="session")
def vulkan(gnomon):
    """The environment for runs on Vulkan, under validation."""
    if "vulkan:0" not in gnomon("devices").stdout:
        pytest.skip("there is no Vulkan device")
    return {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}
