"""The library in a program whose locale has a decimal comma, as the window's may."""

import os
import re
import subprocess

from projects import Project, make_clip, noise, write

JOB = "project-dir p cubemap-face-size 16 cubemap-fov 92.5 mask-nadir 50.5 rotate 1.5,0,0"


def host(gnomon, folder, env, words):
    folder.mkdir(exist_ok=True)
    command = [gnomon.build / "tests/capture/test-capture-host", "mask-model", "", *words.split()]
    return subprocess.check_output(
        command, cwd=folder, env=os.environ | env, text=True
    ).splitlines()


def test_all_is_as_in_the_c_locale(gnomon, tmp_path, comma_locale):
    make_clip(tmp_path / "a.mp4", size="64x32", seconds=0.2)
    write(tmp_path / "yard/b.png", noise(32, 64, 3))
    (tmp_path / "dim.cube").write_text("LUT_1D_SIZE 2\n0.1 0.1 0.1\n0.75 0.5 0.25\n")
    results = []
    for name, env, half in ("c", {"LC_ALL": "C"}, "0.5"), ("de", comma_locale, "0,5"):
        said, project = [], Project(gnomon, tmp_path / name / "p")
        for more in (
            "images ../yard lut ../dim.cube",
            "video ../a.mp4 tone-map hlg",
            "mask-conf 1.5",
        ):
            *lines, shown = host(gnomon, tmp_path / name, env, f"{JOB} {more}")
            said += lines
            assert shown == half
        page = (project / "report.html").read_text()
        timeless = re.sub(r"<td>\d+\.\d\d<|seal \w+", "", page)
        results.append((said, timeless, (project / "gnomon.json").read_text(), project.contents()))
    assert results[0] == results[1] and results[0][0].count("done") == 2
