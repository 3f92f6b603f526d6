"""Stage folders that are links to another disk."""

import tempfile
from pathlib import Path

import pytest
from projects import noise, read, write

JOB = ("--no-skip-masks", "--mask-nadir", 60)


@pytest.fixture
def far(tmp_path):
    shared = Path("/dev/shm")
    if not shared.is_dir() or shared.stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("no second file system")
    with tempfile.TemporaryDirectory(dir=shared) as folder:
        yield Path(folder)


def link_out(project, far, *folders):
    project.path.mkdir()
    for folder in folders:
        (far / folder).mkdir()
        (project / folder).symlink_to(far / folder)


@pytest.mark.parametrize(
    ("folders", "link"),
    [(("01_frames", "02_masks", "03_cubemap"), "hardlink"), (("04_colmap",), "symlink")],
)
def test_the_results_are_the_same(project, other, clip, far, folders, link):
    link_out(project, far, *folders)
    for each in project, other:
        each.run("all", "--video", clip, *JOB, "--rig-link", link)
    assert project.contents() == other.contents()
    assert "up to date" in project.run("all", *JOB)
    project.run("all", "--forget", "walk")
    assert not [path for path in far.rglob("*") if not path.is_dir()]


def test_an_edit_crosses_to_kept_and_back(project, clip, far):
    link_out(project, far, "01_frames")
    project.run("all", "--video", clip)
    name = project.names()[0]
    edited = write(project / "01_frames" / name, noise(32, 64)).read_bytes()
    project.run("all", "--drop", name)
    assert (project / "kept/01_frames" / name).read_bytes() == edited
    project.run("all", "--restore")
    assert (project / "01_frames" / name).read_bytes() == edited
    assert read(project / "04_colmap/images/F" / name).ndim == 2


def test_a_disk_that_is_unplugged_costs_nothing(project, clip, far):
    link_out(project, far, "01_frames")
    project.run("all", "--video", clip)
    (far / "01_frames").rename(far / "away")
    assert "where there is no folder" in project.run("all", code=1)
    (far / "01_frames").mkdir()  # A mount point.
    assert "which is empty" in project.run("all", code=1)
    (far / "away").rename(far / "01_frames")
    assert "up to date" in project.run("all")
