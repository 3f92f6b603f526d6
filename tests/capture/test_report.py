import base64
import io
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from projects import Project, noise, read, write


class Report(HTMLParser):
    def __init__(self, project):
        super().__init__()
        self.tags, self.sources, self.words = set(), [], []
        self.feed((project / "report.html").read_text())
        self.text = " ".join(self.words)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.words += data.split()

    def picture(self, index):
        kind, data = self.sources[index].split(",")
        assert kind == "data:image/jpeg;base64"
        return read(io.BytesIO(base64.b64decode(data)))


def strip_of_faces(project, stem):
    """The faces side by side, half magenta where masked."""
    cells = []
    for camera in "FRBL":
        face, mask = (
            Image.open(project / f"03_cubemap/{kind}/{stem}_{camera}.{extension}")
            for kind, extension in [("images", "jpg"), ("masks", "png")]
        )
        face = np.asarray(face.resize((96, 96), Image.BOX), float)
        masked = np.asarray(mask.resize((96, 96), Image.NEAREST))[..., None] == 0
        cells.append(np.where(masked, (face + (255, 0, 200)) / 2, face))
    return np.hstack(cells)


def test_it_accounts_for_every_frame(project, clip):
    project.run("all", "--video", clip, "--extract-chunk-size", 10)
    sharpness = project.scores("walk")[:, 1]
    limit = round(np.median(sharpness), 3)
    project.run("all", "--extract-min-sharpness", limit)
    dropped = project.picks()[0]
    project.run("all", "--drop", f"walk_{dropped:06}")
    report, picked = Report(project), len(project.picks())
    assert f"{picked} picked {', '.join(map(str, project.picks()))} " in report.text
    assert f"1 dropped deleted, or named by --drop {dropped} " in report.text
    blurred = np.flatnonzero(sharpness < limit)
    reason = f"sharpness below {limit} (--extract-min-sharpness)"
    assert f"{len(blurred)} blurred {reason} {blurred[0]}" in report.text
    assert f"{60 - len(blurred) - picked - 1} passed over" in report.text
    assert re.search(r"extract \d+\.\d\d .*cubemap \d.* masks – not run rig \d", report.text)
    assert "colmap rig_configurator --database_path ./04_colmap/database.db" in report.text
    assert len(report.sources) == picked and "svg" in report.tags


def test_thumbnails_show_the_faces_and_masks_from_memory_or_from_files(project, clip):
    masks = ["--no-skip-masks", "--mask-nadir", 70]
    project.run("all", "--video", clip, "--cubemap-face-size", 192, *masks)
    for _ in range(2):
        for index, name in enumerate(project.names()):
            error = abs(Report(project).picture(index) - strip_of_faces(project, name[:-4]))
            assert error.mean() < 6
        (project / "report.html").unlink()
        assert "Wrote 1 file " in project.run("all", *masks)


def test_names_stay_text(gnomon, tmp_path):
    name = '<script>alert("\'&amp;")<!--'
    project = Project(gnomon, tmp_path / name)
    write(tmp_path / "stills" / f"{name}.png", noise(16, 32, 3))
    write(tmp_path / "stills" / "<iframe src=x>.png", noise(16, 16, 3))
    project.run("all", "--images", tmp_path / "stills")
    report = Report(project)
    assert not report.tags & {"script", "iframe"} and len(report.sources) == 1
    assert report.text.count(name) >= 3 and "<iframe src=x>.png" in report.text


def test_only_a_change_rewrites_it_and_never_over_an_edit(project, clip):
    project.run("all", "--video", clip)
    path = project / "report.html"
    first = path.read_bytes()
    assert "up to date" in project.run("all") and path.read_bytes() == first
    project.run("cubemap", "--cubemap-skip-faces", "none")
    assert "12 faces" in Report(project).text
    path.write_text("my notes")
    assert "report.html is yours" in project.run("all", "--cubemap-face-size", 16)
    assert path.read_text() == "my notes" and not (project / "kept").exists()


def test_the_run_that_gathers_shards_writes_it(project, clip):
    for share in "1/2", "2/2":
        project.run("all", "--video", clip, "--shard", share, "--cubemap-face-size", 32)
        assert not (project / "report.html").exists()
    project.run("rig")
    assert len(Report(project).sources) == 2


def test_it_stays_small_whatever_the_run(project, tmp_path):
    if project.gnomon.sanitized:
        pytest.skip("slow under sanitizers")
    for i in range(64):
        write(tmp_path / f"stills/{i}.bmp", noise(128, 256, 3, seed=i) // 128 * 255)
    project.run(
        "all", "--images", tmp_path / "stills", "--layout", "overlap12", "--cubemap-face-size", 96
    )
    assert 2e6 < (project / "report.html").stat().st_size < 5e6
    assert f"A sample of {len(Report(project).sources)} of the 64 frames" in Report(project).text


def test_every_stage_keeps_it_current(project, clip):
    project.run("all", "--video", clip)
    project.run("extract", "--extract-chunk-size", 15)
    assert "4 frames , 8 faces" in Report(project).text
    path = project / "report.html"
    path.write_text(path.read_text().replace("<h1>", "<h1>My "))
    assert "report.html is yours" in project.run("cubemap")
