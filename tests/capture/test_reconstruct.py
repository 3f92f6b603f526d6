"""From video to dataset with the built-in engine, on a generated walk whose truth is known."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from models import load, misfit, table
from projects import X264, Project, ffmpeg, make_clip, not_for_races

WALK = "--place room --surfaces natural --route line --length 4 --operator no --passers 0"
CAMERA = "--height 1.5 --tilt 25 --blur 0"
OPTIONS = "--extract-every", "0.5s", "--camera-height", 1.5, "--cubemap-skip-faces", "B,L,U,D"


@pytest.fixture(scope="module")
def video(gnomon, tmp_path_factory):
    path = tmp_path_factory.mktemp("walk") / "walk.mp4"
    film = Path(__file__).parents[2] / "tools/film-walk", path, "512", "90", "steady"
    env = {**os.environ, "GNOMON_BUILD": str(gnomon.build)}
    subprocess.run([*film, *WALK.split(), *CAMERA.split()], check=True, env=env)
    return path


@pytest.fixture(scope="module")
def whole(gnomon, video):
    """An unbroken run, with nothing on PATH. Gives the project and all that was printed."""
    project = Project(gnomon, video.with_name("whole"))
    words = "reconstruct", "--video", video, *OPTIONS, "--gui-log-output"
    return project, project.run(*words, env={"PATH": "/nowhere", "XDG_DATA_HOME": "/nowhere"})


def results(project):
    paths = [*project.path.glob("poses.*"), *(project / "05_dataset").rglob("*.*")]
    return {path.relative_to(project.path): path.read_bytes() for path in paths}


def test_one_command_makes_an_upright_dataset_in_metres(whole, video):
    project, output = whole
    assert "Verdict: good. 6 of 6 frames" in output and "nobody was searched for" in output
    assert output.splitlines()[-1].startswith("  ns-train") and "colmap mapper" not in output
    assert "[progress] bridges" not in output, "the video was decoded twice"
    model, rows = load(project / "05_dataset"), table(project).values()
    assert model.cameras[1].width == int(512 / np.pi) and model.num_points3D() > 200
    assert model.compute_mean_reprojection_error() < 0.5
    truth = np.loadtxt(video.with_suffix(".poses.csv"), delimiter=",", skiprows=1)[project.picks()]
    found, true = np.array([[r[a] for a in "xyz"] for r in rows], float), truth[:, 1:4]
    assert misfit(found, true) < 0.02
    assert np.abs(found[:, 1] - (true - true[0])[:, 1]).max() < 0.06
    assert np.linalg.norm(found[-1]) == pytest.approx(np.linalg.norm(true[-1] - true[0]), rel=0.05)
    assert [float(r["time"]) for r in rows] == pytest.approx(truth[:, 0] / 30, abs=1e-3)
    report = (project / "report.html").read_text()
    assert report.index("verdict good") < report.index("<svg class=map") < report.index("<h2>")
    assert all(f"{r['name']}: {r['points']} points" in report for r in rows)


@not_for_races
def test_a_pass_of_its_own_and_a_kill_give_the_same_bytes(whole, video, project):
    project.run("extract", "--video", video, "--extract-chunk-size", 15)
    with project.start("reconstruct", *OPTIONS[2:], "--workers", 3) as process:
        assert any("[progress] bridges" in line for line in process.stdout)
        process.send_signal(signal.SIGKILL)
    project.run("reconstruct", "--workers", 1)
    assert results(project) == results(whole[0])


@not_for_races
def test_one_frame_that_is_left_of_a_model_is_no_dataset(whole, project):
    shutil.copytree(whole[0].path, project.path, symlinks=True, dirs_exist_ok=True)
    drops = [word for name in list(table(project))[1:] for word in ("--drop", name)]
    assert "Verdict: good" not in project.run("reconstruct", *drops, code=1)
    assert not (project / "05_dataset/sparse/0/images.bin").exists()


@not_for_races
def test_poses_without_axes_reach_no_dataset(whole, project):
    shutil.copytree(whole[0].path, project.path, symlinks=True, dirs_exist_ok=True)
    names = list(table(project))
    project.run("reconstruct", "--distance", f"{names[0]},{names[3]},2")
    project.run("reconstruct", "--drop", names[0], "--solve-again", code=1)
    model = (project / "05_dataset/sparse/0/points3D.bin").read_bytes()
    assert "stale" in project.run("all", "--drop", names[5])
    assert (project / "05_dataset/sparse/0/points3D.bin").read_bytes() == model


@not_for_races
def test_shards_find_the_features(whole, video, project):
    for shard in ("2/2", "1/2"):
        project.run("reconstruct", "--video", video, *OPTIONS, "--shard", shard)
    cached = {path: path.stat().st_ino for path in (project / ".gnomon/features").iterdir()}
    assert not (project / "poses.bin").exists()
    project.run("reconstruct")
    used = {path: path.stat().st_ino for path in (project / ".gnomon/features").iterdir()}
    assert len(used.items() - cached.items()) <= 1  # A bridge where the shares meet.
    assert results(project) == results(whole[0])


@not_for_races
def test_a_dark_stretch_is_named_by_its_time(video, project, tmp_path):
    dark = tmp_path / "dark.mp4"
    ffmpeg("-i", video, "-vf lutyuv=y=16:u=128:v=128:enable=gte(n\\,60)", X264, dark)
    project.run("all", "--video", dark, "--extract-chunk-size", 15)
    dark.unlink()
    result = json.loads(project.run("reconstruct", "--json", "--quiet", code=3))
    notes = "\n".join(result["notes"])
    assert (result["verdict"], result["lost"]) == ("partial", ["dark_000060", "dark_000075"])
    assert "Lost 2 frames of dark from 0:02.0 to 0:02.5: it is too dark. Remedy:" in notes
    assert "only its picks were matched" in notes and "--cubemap-skip-faces D adds" in notes
    assert load(project / "05_dataset").num_images() == 16
    report = (project / "report.html").read_text()
    assert "verdict warn" in report and report.count(": it is too dark</title>") == 2


@pytest.mark.parametrize(("source", "seconds"), [("color", 3), ("testsrc2", 1)])
@not_for_races
def test_footage_that_goes_nowhere_fails(project, tmp_path, source, seconds):
    clip = make_clip(tmp_path / "clip.mp4", seconds=seconds, source=source)
    printed = project.run("reconstruct", "--video", clip, "--json", "--quiet", code=1)
    result = json.loads(printed.splitlines()[0])
    assert (result["verdict"], result["posed"], len(result["lost"])) == ("failed", 0, seconds)
    assert len(project.names("03_cubemap/images")) == 6 * seconds
    assert "there is no dataset" in printed and not (project / "05_dataset").exists()
    assert "verdict bad" in (project / "report.html").read_text()


@not_for_races
def test_a_chunk_may_be_a_time(project, tmp_path):
    clip = tmp_path / "clip.mp4"
    ffmpeg("-f lavfi -i testsrc2=s=64x32:r=50:d=2", X264, clip)
    for options, count in [
        (["--extract-every", "0.5s"], 4),
        ([], 4),
        (["--extract-chunk-size", 50], 2),
        (["--extract-every", ".4"], 5),
    ]:
        project.run("extract", "--video", clip, *options)
        assert len(project.picks()) == count
    assert "takes a time" in project.run("extract", "--extract-every", "0,5", code=1)
