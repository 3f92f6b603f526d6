"""Fixtures that all the script tests share."""

import os
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("GNOMON_BUILD", Path(__file__).parent.parent / "build"))


class Gnomon:
    """Runs the built command. The exit code must be `code`, unless that is None."""

    build = BUILD
    path = BUILD / "gnomon"
    sanitized = os.environ.get("GNOMON_SANITIZER", "none") != "none"

    def __call__(self, *args, code=0, env=None, **kwargs):
        result = subprocess.run(
            [self.path, *map(str, args)],
            capture_output=True,
            text=True,
            errors="replace",
            env={**os.environ, **(env or {})},
            timeout=300,
            **kwargs,
        )
        assert code in (None, result.returncode), result.stdout + result.stderr
        return result


@pytest.fixture(scope="session")
def gnomon():
    return Gnomon()


@pytest.fixture(scope="session")
def data():
    """The folder of real files."""
    if "GNOMON_TEST_DATA" not in os.environ:
        pytest.skip("GNOMON_TEST_DATA is not set")
    return Path(os.environ["GNOMON_TEST_DATA"])
