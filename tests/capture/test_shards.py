"""Several runs on one folder give the bytes of one."""

import shlex
import shutil
import subprocess

import pytest
from projects import X264, make_clip, noise, write


@pytest.mark.parametrize(
    "options",
    [
        ("--extract-chunk-size", 7, "--extract-max-motion", 2.4),
        ("--extract-selection", "spread", "--extract-target-count", 4),
    ],
)
def test_shards_under_gnu_parallel(project, other, clip, tmp_path, options):
    if not shutil.which("parallel"):
        pytest.skip("GNU parallel is not installed")
    for i in range(4):
        write(tmp_path / f"stills/{i}.png", noise(32, 64, seed=i))
    one_key = make_clip(tmp_path / "b.mkv", X264 + " -g 999", seconds=5)
    job = ("all", "--video", clip, one_key, "--images", tmp_path / "stills", *options)
    command = shlex.join([str(project.gnomon.path), *project.words(*job)]) + " --shard {}/3"
    subprocess.run(["parallel", "--will-cite", "-j3", command, ":::", "1", "2", "3"], check=True)
    frames = project.stamps()
    project.run("rig")
    other.run(*job)
    assert project.contents() == other.contents()
    made_by_shards = {n: v for n, v in project.stamps().items() if n.startswith(("01", "03"))}
    assert made_by_shards.items() <= frames.items()
    assert set(project.names(".gnomon")) <= {"digests", "lock"}


def test_missing_shards_are_named(project, other, clip):
    job = ("all", "--video", clip, "--extract-chunk-size", 5, "--cubemap-face-size", 16)
    project.run(*job, "--shard", "2/3")
    assert project.picks() and all(20 <= n < 40 for n in project.picks())
    assert "have not finished: 1/3 3/3" in project.run("rig", code=1)
    project.run(*job, "--shard", "3/3")
    project.run(*job, "--shard", "1/3")
    project.run("rig")
    other.run(*job)
    assert project.contents() == other.contents()


def test_a_shard_leaves_a_deleted_frame_away(project, clip):
    project.run("all", "--video", clip)
    (project / "01_frames" / project.names()[0]).unlink()
    assert "--drop needs the whole" in project.run("all", "--drop", "x", "--shard", "1/1", code=1)
    project.run("all", "--shard", "1/1")
    project.run("rig")
    assert len(project.names()) == len(project.names("04_colmap/images/F")) == 1


def test_the_last_run_takes_the_scores_from_the_shards(project, other, clip):
    job = ("all", "--video", clip, "--extract-chunk-size", 7)
    for shard in "1/3", "2/3", "3/3":
        project.run(*job, "--shard", shard)
    pieces = sorted(project.path.glob(".gnomon/scores-*/*"))
    whole = {path: path.read_bytes() for path in pieces}
    assert whole and "from frame" not in project.run("rig", "--verbose")
    other.run(*job)
    assert project.contents() == other.contents()

    (csv,) = project.path.glob("*.metadata.csv")
    csv.unlink()
    pieces[0].parent.mkdir()
    for path, content in whole.items():  # As a power cut may leave them.
        path.write_bytes(content[:-24] + bytes(16) + content[-8:])
    assert "from frame" in project.run("all", "--verbose")
    assert project.contents() == other.contents()
