"""Arguments, output and the example program."""

import contextlib
import json
import os
import pty
import shlex
import shutil
import subprocess

import pytest


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("--extract-chunk-size", 0), "--extract-chunk-size must be from 1"),
        (("--extract-format", "gif"), "jpg|png"),
        (("--cubemap-skip-faces", "U,X"), "no face 'X'"),
        (("--cubemap-skip-faces", "F"), "--rig-ref-face"),
        (("--cubemap-skip-faces", "F,R,B,L,U,D"), "leaves no face"),
        (("--rotate", "1,2"), "YAW,PITCH,ROLL"),
        (("--start", "soon"), "--start takes"),
        (("--start", 9, "--end", 9), "no frame lies between"),
        (("--shard", "0/2"), "K/N"),
        (("--device", "abacus"), "abacus"),
        (("--colour",), "unknown option --colour"),
        (("--workers",), "--workers needs a value"),
    ],
)
def test_wrong_options_stop_the_run_before_it_starts(project, clip, args, cause):
    assert cause in project.run("all", "--video", clip, *args, code=1)
    assert not project.path.exists()


def test_missing_arguments(gnomon, project):
    assert "--project-dir" in gnomon("extract", code=1).stderr
    assert "--video" in project.run("all", code=1)
    assert "no frames" in project.run("cubemap", code=1)
    assert "usage" in gnomon(code=1).stderr


def test_help_comes_from_the_table(gnomon):
    text = " ".join(gnomon("all", "--help").stdout.split())
    assert "--extract-chunk-size N Frames in a chunk [30]" in text
    assert "gui-log-output" not in text


def test_quiet(project, clip):
    assert project.run("all", "--video", clip, "--quiet") == ""


def test_line_protocol(gnomon, project, clip, tmp_path):
    video = shutil.copy(clip, tmp_path / "a\n[progress] b.mp4")
    project.path = tmp_path / "c\n[progress] d"
    result = gnomon("--gui-log-output", *project.words("all", "--video", video))
    progress = [line for line in result.stdout.splitlines() if line.startswith("[progress]")]
    assert "100% 60/60 frames" in "".join(progress) and not result.stderr
    assert {line.split()[1].rstrip(":") for line in progress} == {"extract", "cubemap", "rig"}
    result = gnomon(*project.words("extract", "--video", f"{video}\r"), "--gui-log-output", code=1)
    assert len(result.stdout.splitlines()) == 1 and result.stdout.startswith("error: ")


def test_a_terminal_gets_a_bar(project, clip):
    terminal, child = pty.openpty()
    shown = b""
    with subprocess.Popen(
        [project.gnomon.path, *project.words("all", "--video", clip)], stderr=child
    ):
        os.close(child)
        with contextlib.suppress(OSError):
            while chunk := os.read(terminal, 4096):
                shown += chunk
    assert "extract walk " + "█" * 20 + " 100% 60/60 frames" in shown.decode()


def test_printed_commands_keep_paths_whole(project, clip):
    project.path = project.path.with_name("it's $HOME")
    commands = [
        shlex.split(line)
        for line in project.run("all", "--video", clip).splitlines()
        if line.startswith("  colmap")
    ]
    assert [c[1] for c in commands] == [
        "feature_extractor",
        "rig_configurator",
        "sequential_matcher",
        "mapper",
    ]
    assert all(c[3] == str(project / "04_colmap/database.db") for c in commands)


def test_example_program(project, clip):
    example = project.gnomon.build / "examples/example-capture"
    assert "8 faces of 2 frames" in subprocess.check_output(
        [example, clip, project.path], text=True
    )
    assert len(project.names("04_colmap/images/F")) == 2


def test_json(gnomon, project, clip):
    def result(*args, code=0):
        (line,) = gnomon(*project.words(*args), "--json", code=code).stdout.splitlines()
        return json.loads(line)

    first = result("all", "--video", clip)
    assert (first["done"], first["frames"], first["faces"]) == (True, 2, 8)
    assert first["seconds"]["extract"] > 0 and first["commands"][0].startswith("colmap ")
    assert first["files_written"] > 8 and result("rig")["files_written"] == 0
    assert not result("extract", "--video", "gone.mp4", code=1)["done"]
