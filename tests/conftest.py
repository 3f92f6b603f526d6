"""Fixtures that all the script tests share."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("GNOMON_BUILD", Path(__file__).parent.parent / "build"))
sys.path.insert(0, str(BUILD / "python"))  # The binding.


class Gnomon:
    """Runs the built command. The exit code must be `code`, unless that is None."""

    build = BUILD
    path = BUILD / "gnomon"
    sanitized = os.environ.get("GNOMON_SANITIZER", "none") != "none"

    def __call__(self, *args, code=0, env=None, timeout=300, **kwargs):
        result = subprocess.run(
            [self.path, *map(str, args)],
            capture_output=True,
            text=True,
            errors="replace",
            env={**os.environ, **(env or {})},
            timeout=timeout,
            **kwargs,
        )
        assert code in (None, result.returncode), result.stdout + result.stderr
        return result

    def cap(self, megabytes=1024, seconds=10, memory=resource.RLIMIT_DATA):
        """Arguments for a run that may take no more. The seconds are the processor's."""

        def set_limits():
            resource.setrlimit(resource.RLIMIT_CPU, (seconds * (6 if self.sanitized else 1),) * 2)
            if not self.sanitized:  # Their shadow memory would count.
                resource.setrlimit(memory, (megabytes << 20,) * 2)

        return {"preexec_fn": set_limits, "timeout": 120}


@pytest.fixture(scope="session")
def gnomon():
    return Gnomon()


@pytest.fixture
def project(gnomon, tmp_path):
    from capture.projects import Project  # Here, since only capture's tests need what it loads.

    return Project(gnomon, tmp_path / "project")


@pytest.fixture
def other(project):
    """A second project of the same kind."""
    return type(project)(project.gnomon, project.path.with_name("other"))


@pytest.fixture(scope="session")
def data():
    """The folder of real files."""
    if "GNOMON_TEST_DATA" not in os.environ:
        pytest.skip("GNOMON_TEST_DATA is not set")
    return Path(os.environ["GNOMON_TEST_DATA"])


@pytest.fixture(scope="session")
def comma_locale(tmp_path_factory):
    """The environment of a user who writes a half as 0,5."""
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"], check=True)
    return {"LOCPATH": str(folder), "LC_ALL": "de_DE"}


def pytest_collection_modifyitems(items):
    """Each run is slow under TSan, so of cases that differ only in their data it takes the last."""
    if os.environ.get("GNOMON_SANITIZER") != "thread":
        return

    def kind(item):
        case = getattr(item, "callspec", None)
        return item.function, case and case.indices.get("fault")

    items[:] = {kind(item): item for item in items}.values()
