"""Runs the manual's fenced blocks, each page's in order and in one folder.

    sh       A script that must succeed.
    console  Lines that start with "$ ", each followed by all that it prints.
    c        A whole program.
    python   Part of one script with the page's others, which runs after the rest.
    text     Not to be run.

bin/ has stand-ins for make and Slurm, and stand_ins/ one for napari.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import Gnomon
from desk import furnish
from gui.desktop import ENVIRONMENT, Screen
from manual import PAGES, ROOT, blocks

pytestmark = pytest.mark.skipif(Gnomon.sanitized, reason="the parts' own tests cover this code")


@pytest.fixture(scope="module")
def furnished(gnomon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    furnish(gnomon, folder)
    return folder


@pytest.fixture(scope="module")
def screen():
    server = Screen()
    yield server
    server.close()


@pytest.fixture
def shell(gnomon, furnished, screen, tmp_path):
    desk = shutil.copytree(furnished, tmp_path / "desk", symlinks=True)
    env = {
        **os.environ,
        **ENVIRONMENT,
        "DISPLAY": screen.name,
        "PATH": f"{ROOT}/tests/docs/bin:{os.environ['PATH']}",
        "GNOMON_BUILD": gnomon.build.resolve(),
        "PYTHONPATH": f"{gnomon.build.resolve()}/python:{ROOT}/tests/docs/stand_ins",
        "XDG_CONFIG_HOME": desk / "home",
        "XDG_DATA_HOME": desk / "home",
    }

    def run(script, stdin=""):
        words = ["bash", "-euo", "pipefail", "-c", f"exec 2>&1\n{script}"]
        result = subprocess.run(
            words, cwd=desk, env=env, input=stdin, stdout=subprocess.PIPE, text=True, timeout=120
        )
        if result.returncode and "ONNX Runtime" in result.stdout and not os.environ.get("CI"):
            pytest.skip(result.stdout)
        assert result.returncode == 0, f"{script}\n{result.stdout}"
        return result.stdout

    return run


def run_console(shell, text):
    for command, printed in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
        assert shell(command) == printed


def run_program(shell, text):
    libraries = [str(path) for path in Gnomon.build.resolve().glob("**/libgnomon-*.so")]
    paths = [f"-Wl,-rpath,{os.path.dirname(library)}" for library in libraries]
    flags = ["-Wall", "-Werror", f"-I{ROOT}/include", "-Wl,--as-needed", *libraries, *paths]
    assert shell(f"cc -x c - -x none {shlex.join(flags)} && ./a.out", stdin=text)


RUNNERS = {"sh": lambda shell, text: shell(text), "console": run_console, "c": run_program}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_examples(shell, page):
    for language, text in blocks(page):
        if language == "text":
            assert not re.search(r"^(\$ |gnomon |make )", text, re.M), "a command that is not run"
        elif language != "python":
            RUNNERS[language](shell, text)
    if script := "".join(text for language, text in blocks(page) if language == "python"):
        shell(shlex.quote(sys.executable), stdin=script)
