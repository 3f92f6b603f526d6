"""Kills, cancels, full disks and rivals."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest
from projects import X264, Project, ffmpeg, make_clip

JOB = ("--extract-chunk-size", 3, "--cubemap-face-size", 48, "--workers", 3)


@pytest.fixture(scope="module")
def unbroken(gnomon, clip, tmp_path_factory):
    project = Project(gnomon, tmp_path_factory.mktemp("unbroken"))
    project.run("all", "--video", clip, *JOB)
    return project


@pytest.fixture(scope="module")
def long_clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    ffmpeg(
        "-stream_loop 500 -i",
        make_clip(folder / "a.mp4", X264 + " -crf 45"),
        "-c copy",
        folder / "long.mp4",
    )
    return folder / "long.mp4"


def record(project):
    """Without the project's place."""
    whole = json.loads((project / "gnomon.json").read_text())
    whole["inputs"]["walk"].pop("beside", None)
    return whole


def assert_finishes(project, unbroken, clip):
    """What is there is whole, and the same command adds the rest."""
    assert project.contents().items() <= unbroken.contents().items()
    before = project.stamps()
    project.run("all", "--video", clip, *JOB)
    assert project.contents() == unbroken.contents()
    assert before.items() <= project.stamps().items()
    assert record(project) == record(unbroken)
    assert set(project.names(".gnomon")) <= {"digests", "lock"} and not (project / "kept").exists()


def kill_at(project, clip, count, delay):
    """Whether the run was still at work when its folder had so many files."""
    with project.start("all", "--video", clip, *JOB) as process:
        while process.poll() is None and sum(len(f) for _, _, f in os.walk(project.path)) < count:
            pass
        time.sleep(delay)
        process.kill()
    return process.returncode == -signal.SIGKILL


@pytest.mark.parametrize("seed", range(4))
def test_kills_at_random_moments(project, unbroken, clip, seed):
    generator = random.Random(seed)
    for _ in range(20):  # On a busy machine a run may end before its kill.
        counts = sorted(generator.sample(range(181), 3))
        if all(kill_at(project, clip, count, generator.random() / 1000) for count in counts):
            break
        shutil.rmtree(project.path)
    else:
        pytest.fail("no three kills in a row landed")
    assert_finishes(project, unbroken, clip)


def test_ctrl_c_ends_a_run_and_a_rival_is_refused(project, long_clip):
    with project.start("all", "--video", long_clip) as process:
        assert process.stdout.readline().startswith("[progress] ")
        process.send_signal(signal.SIGSTOP)
        assert "another run" in project.run("rig", code=1)
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGCONT)
        assert process.wait(10 if project.gnomon.sanitized else 1) == 130
    assert not (project / "long.metadata.csv").exists()


@pytest.mark.parametrize("limit", [100, 6000, 16000])
def test_a_write_that_fails(project, unbroken, clip, limit):
    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    if project.gnomon.sanitized and limit < 1000:
        pytest.skip("the sanitizers write files of their own")
    output = project.run("all", "--video", clip, *JOB, code=1, preexec_fn=restrict)
    assert str(project.path) in output and "File too large" in output
    assert_finishes(project, unbroken, clip)


def test_a_full_disk(project, unbroken, clip):
    project.path.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=300k", "none", project.path], capture_output=True
    ).returncode:
        pytest.skip("cannot mount a small disk")
    try:
        assert "No space left" in project.run("all", "--video", clip, *JOB, code=1)
        subprocess.run(["mount", "-o", "remount,size=20m", project.path], check=True)
        assert_finishes(project, unbroken, clip)
    finally:
        subprocess.run(["umount", project.path], check=True)


def test_a_read_only_folder(project, clip):
    project.path.mkdir(0o555)
    plain_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] * (
        os.geteuid() == 0
    )
    command = [*plain_user, project.gnomon.path, *project.words("all", "--video", clip)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"{project.path}: cannot write to the project folder: Permission denied" in result.stderr
