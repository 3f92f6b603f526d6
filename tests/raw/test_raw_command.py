"""Folders, outputs and sidecars of `gnomon raw`."""

import base64
import contextlib
import csv
import io
import json
import re
import resource
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urljoin
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from raw.dng import add_exif, colours_of, scene, write_dng

XMP, RDF = "http://ns.adobe.com/xap/1.0/", "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


@pytest.fixture
def shoot(tmp_path):
    """A frame of each verdict, and what else a card holds."""
    for name, peak in {"IMG_9": 0.6, "IMG_10": 3, "IMG_11": 0.03}.items():
        write_dng(tmp_path / f"{name}.DNG", scene((60, 80), peak))
    Image.new("RGB", (8, 8)).save(tmp_path / "IMG_9.JPG")
    (tmp_path / "._IMG_9.DNG").write_bytes(b"resource fork")
    return tmp_path


def results(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def test_a_folder_is_a_table_in_any_order(gnomon, shoot):
    orders = {
        "name": "9 10 11",
        "headroom": "10 9 11",
        "clipped": "10 9 11",
    }
    for key, order in orders.items():
        assert (
            re.findall(
                r"IMG_(\d+)", gnomon("raw", *sorted(shoot.glob("I*.DNG")), "--sort", key).stdout
            )
            == order.split()
        )
    rows = list(csv.DictReader(gnomon("raw", shoot, "--csv", "--workers=3").stdout.splitlines()))
    assert [row["verdict"] for row in rows] == ["ok", "overexposed", "underexposed"]
    assert (rows[0]["white_2"], rows[0]["channels"]) == ("16383", "RGB")


def test_one_file_has_its_histogram_in_stops(gnomon, tmp_path):
    settings = [(33434, "2I", 1, (1, 250)), (33437, "2I", 1, (56, 10))]
    path = write_dng(
        tmp_path / "a.dng", np.full((40, 40), 1100), black=0, white=16000, tags=settings
    )
    lines = gnomon("raw", path).stdout.splitlines()
    assert "Test, 1/250 s, f/5.6; 40 × 40 Bayer" in lines[0]
    assert lines[1].index("█") == lines[11].index("-4") + 2
    assert "underexposed: 0.00% clipped, 3.86 stops of headroom" in lines[-1]
    (result,) = results(gnomon("raw", path, "--json"))
    assert (result["iso"], result["shutter"], result["aperture"]) == (None, 0.004, 5.6)


@pytest.mark.parametrize(("fraction", "want"), [((0, 1), None), ((0, 0), None), ((1, 1), 1)])
def test_an_unknown_setting_is_not_taken_for_one(gnomon, tmp_path, fraction, want):
    exif = [(33434, "2I", 1, fraction), (33437, "2I", 1, fraction)]
    exif += [(37377, "2i", 1, (0, 1)), (37378, "2I", 1, (0, 1))]
    path = add_exif(write_dng(tmp_path / "a.dng", scene((40, 40))), exif)
    (result,) = results(gnomon("raw", path, "--json"))
    assert (result["shutter"], result["aperture"]) == (want, want)


def test_bursts_go_by_capture_time_and_camera(gnomon, tmp_path):
    shots = {  # Its time, and how sharp it is.
        "a": ("23:59:59.90", 1),
        "b": ("12:00:00.00", 2),
        "c": ("12:00:00.5", 3),
        "d": ("12:00:01.50", 1),
        "e": ("12:00:02.51", 4),
        "f": ("23:59:59.10", 2),
        "other": ("12:00:00.20", 5),
        "timeless": (None, 1),
        "timeless2": (None, 2),
    }
    for name, (time, contrast) in shots.items():
        stripes = np.tile(5000 + 500 * contrast * (np.arange(80) // 8 % 2), (60, 1))
        path = write_dng(tmp_path / f"{name}.dng", stripes)
        if time:
            whole, fraction = time.split(".")
            add_exif(path, [(36867, "s", 0, f"2024:03:10 {whole}"), (37521, "s", 0, fraction)])
        if name == "other":
            path.write_bytes(path.read_bytes().replace(b"Test", b"Best"))

    def bursts(*flags):
        found = results(gnomon("raw", tmp_path, "--json", *flags, env={"TZ": "EST5EDT"}))
        assert {r["captured"] for r in found} > {None, "2024-03-10T12:00:00.500"}
        return " ".join(f"{r['burst'] or '-'}{'*' * r['sharpest']}" for r in found)

    assert bursts() == "2 1 1* 1 - 2* - - -"
    assert bursts("--burst-gap=2") == "2 1 1 1 1* 2* - - -"
    assert bursts("--sort=sharpness") == "- - 1* 1 2* - 2 1 -"
    table = gnomon("raw", tmp_path, "--report", tmp_path / "r.html").stdout
    assert re.findall(r" (\d)\* .*/(\w)\.dng", table) == [("1", "c"), ("2", "f")]
    assert (tmp_path / "r.html").read_text().count("Sharpest of burst") == 2


def test_the_sheet_is_in_colour_and_links_to_its_files(gnomon, tmp_path):
    samples = np.where(colours_of("RG GB", (80, 160)) == 2, 9000, 2000)
    samples[:, 80:] = 16383
    (tmp_path / "card").mkdir()
    (tmp_path / "out").mkdir()
    path = write_dng(tmp_path / "card/a #1%.dng", samples)
    gnomon("raw", "card", "--report=out/r.html", cwd=tmp_path)
    page = (tmp_path / "out/r.html").read_text()
    (link,) = set(re.findall(r'href="([^"]*)"', page))
    assert urljoin((tmp_path / "out/r.html").as_uri(), link) == path.as_uri()
    assert 'id="bad"><label for="bad" class="bad">1 overexposed' in page
    jpeg = base64.b64decode(re.search(r'base64,([^"]*)', page)[1])
    red, _, blue = np.moveaxis(np.array(Image.open(io.BytesIO(jpeg)), int), 2, 0)
    assert (blue - red)[:, :30].min() > 50 and np.ptp(blue[:, 50:]) > 150


def test_the_sheet_replaces_only_a_sheet(gnomon, shoot):
    page, mine = shoot / "my.html", "<!DOCTYPE html>\n<title>Raw exposure</title>\n"
    page.write_text(mine)
    run = gnomon("raw", shoot, "--report", page, "--xmp", code=1)
    assert "my.html exists and is not a contact sheet" in run.stderr
    assert page.read_text() == mine and not list(shoot.glob("*.xmp"))
    page.write_text(  # As 0.1.0 began one.
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width">\n<style>html{color-scheme:dark}'
        "</style>\n<title>Raw exposure</title>\n</head>\n<body>\n<h1>Raw exposure</h1>\n"
    )
    for name in "IMG_9.DNG", "IMG_10.DNG":
        gnomon("raw", shoot / name, "--report", page)
        assert name in page.read_text()


def test_bad_files_are_reported_and_the_rest_is_done(gnomon, shoot):
    (shoot / "cut.dng").write_bytes((shoot / "IMG_9.DNG").read_bytes()[:-1])
    shutil.copy(shoot / "IMG_9.JPG", shoot / "jpeg.dng")
    Image.new("I;16", (64, 64)).save(shoot / "unknown.nef", "TIFF")
    write_dng(shoot / "zeros.dng", np.zeros((40, 40), int))
    run = gnomon("raw", shoot, "--json", code=1)
    assert len(results(run)) == 3
    causes = [
        "cut.dng: .*truncated",
        "jpeg.dng: a JPEG",
        r"unknown.nef: .*LibRaw 0\.\d+",
        "zeros.dng: .*all zeros",
    ]
    for line, cause in zip(run.stderr.splitlines(), causes, strict=True):
        assert re.search(cause, line)


def test_real_files_that_are_cut_short(gnomon, data, tmp_path):
    for path in (data / "raw").iterdir():
        for share in (0.3, 0.9):
            whole = path.read_bytes()
            (tmp_path / f"{share}{path.name}").write_bytes(whole[: int(len(whole) * share)])
    run = gnomon("raw", tmp_path, "--json", code=1)
    assert not run.stdout and run.stderr.count("truncated") == 10


def test_the_overlay_marks_clipping_by_channel_and_is_upright(gnomon, tmp_path):
    samples, colours = np.full((40, 80), 3000), colours_of("RG GB", (40, 80))
    samples[:20, :20][colours[:20, :20] == 0] = 16383
    samples[20:, 60:][colours[20:, 60:] > 0] = 16383
    path = write_dng(tmp_path / "a.dng", samples, tags=[(274, "H", 1, 6)])
    gnomon("raw", path, "--overlay", tmp_path / "o.png")
    overlay = np.rot90(Image.open(tmp_path / "o.png"))
    assert overlay.shape == (20, 40, 3)
    assert (overlay[:10, :10] == [255, 0, 0]).all() and (overlay[10:, 30:] == [0, 255, 255]).all()
    assert (np.ptp(overlay, axis=2) > 0).sum() == 200


def test_plots_go_to_a_folder_and_flag_clipping(gnomon, shoot):
    gnomon("raw", shoot, "--plot", shoot / "out", "--overlay", shoot / "out")
    assert len(list((shoot / "out").iterdir())) == 6
    for name, flagged in ("IMG_9", False), ("IMG_10", True):
        red, green, _ = Image.open(shoot / f"out/{name}.DNG.plot.png").getpixel((1075, 150))
        assert (red > 2 * green) == flagged


def test_names_stay_text(gnomon, shoot):
    name = '=cmd|"><script>&.dng'
    (shoot / "IMG_9.DNG").rename(shoot / name)
    (shoot / "<b>.dng").write_bytes(b"")
    run = gnomon(
        "raw", name, "<b>.dng", "IMG_10.DNG", "--csv", "--report=r.html", cwd=shoot, code=1
    )
    assert next(csv.DictReader(run.stdout.splitlines()))["file"] == "'" + name
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((shoot / "r.html").read_text())
    assert name in texts and "<b>.dng: the file is empty" in texts and "1 overexposed" in texts
    assert not any(tag in ("script", "link") for tag, _ in tags)
    images = [(a["alt"], a["src"][:27]) for tag, a in tags if tag == "img"]
    assert images == [(n, "data:image/jpeg;base64,/9j/") for n in (name, "IMG_10.DNG")]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--white=100", "not above the black level"),
        ("--black=1,2", "one for each channel"),
        ("--report=IMG_10.DNG", "name a .html file"),
        ("--plot=IMG_10.DNG", "name a .png"),
        ("--plot=a.png --overlay=a.png", "two pictures"),
    ],
)
def test_refusals(gnomon, shoot, flags, cause):
    assert cause in gnomon("raw", "IMG_9.DNG", *flags.split(), cwd=shoot, code=1).stderr


def label_of(path):
    descriptions = ElementTree.parse(path).findall(f".//{{{RDF}}}RDF/{{{RDF}}}Description")
    found = [d.get(f"{{{XMP}}}Label") or d.findtext(f"{{{XMP}}}Label") for d in descriptions]
    return "".join(filter(None, found))


def packet(body):
    return f"""\ufeff<?xpacket begin="" id="W5M0"?>\r\n<!-- é -->\r
<x:xmpmeta xmlns:x="adobe:ns:meta/">
<r:RDF xmlns:r="{RDF}" xmlns:c="urn:c">{body}</r:RDF></x:xmpmeta>
<?xpacket end="w"?>""".encode()


EDITS = f"""<r:Description xmlns:xap='{XMP}' xap:Rating = '4' c:Note='xap:Label="a" /> &amp;'>
  <c:Version><r:Description xap:Label="Green"/></c:Version></r:Description>"""


def test_labels_follow_the_verdict(gnomon, shoot):
    before = {path: path.read_bytes() for path in shoot.iterdir()}
    gnomon("raw", shoot, "--xmp")
    assert {p.name: label_of(p) for p in shoot.glob("*.xmp")} == {
        "IMG_10.xmp": "Red",
        "IMG_11.xmp": "Blue",
    }
    gnomon("raw", shoot, "--xmp", "--max-headroom=9")
    assert label_of(shoot / "IMG_11.xmp") == ""
    gnomon("raw", shoot, "--xmp=darktable")
    assert label_of(shoot / "IMG_10.DNG.xmp") == "Red"
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize(
    "body", [EDITS, '<r:Description xmlns:xmp="urn:other" xmp:Label="x"/>', ""]
)
def test_a_sidecar_keeps_every_byte(gnomon, shoot, body):
    (shoot / "real.xml").write_bytes(packet(body))
    (shoot / "real.xml").chmod(0o640)
    (shoot / "IMG_10.XMP").symlink_to("real.xml")
    gnomon("raw", shoot / "IMG_10.DNG", "--xmp")
    assert (
        label_of(shoot / "real.xml") == "Red"
        and (shoot / "real.xml").stat().st_mode & 0o777 == 0o640
    )
    added = rb' xmlns:xmp2?="http[^"]*" xmp2?:Label="Red"| xmlns:gnomon="[^"]*" gnomon:Label="Red"'
    assert re.sub(
        rb"<rdf:Description[^>]*>|" + added, b"", (shoot / "real.xml").read_bytes()
    ) == packet(body)


@pytest.mark.parametrize("form", ['xmp:Label="Green">', "><xmp:Label>Green</xmp:Label>"])
def test_their_own_label_stays(gnomon, shoot, form):
    theirs = packet(f'<r:Description/><r:Description xmlns:xmp="{XMP}" {form}</r:Description>')
    (shoot / "IMG_10.xmp").write_bytes(theirs)
    assert "stays" in gnomon("raw", shoot, "--xmp").stderr
    assert (shoot / "IMG_10.xmp").read_bytes() == theirs


@pytest.mark.parametrize(
    ("space", "element", "stays"),
    [
        ("http://darktable.sf.net/", "<colorlabels><r:Seq><r:li>0</r:li></r:Seq></colorlabels>", 1),
        ("http://darktable.sf.net/", "<colorlabels> <r:Seq/> </colorlabels>", 0),
        ("http://www.digikam.org/ns/1.0/", "<ColorLabel>4</ColorLabel>", 1),
        ("http://www.digikam.org/ns/1.0/", "<ColorLabel>0</ColorLabel>", 0),
    ],
)
def test_a_label_in_another_programs_words_stays(gnomon, shoot, space, element, stays):
    sidecar = shoot / "IMG_10.xmp"
    sidecar.write_bytes(packet(f'<r:Description xmlns="{space}">{element}</r:Description>'))
    gnomon("raw", shoot / "IMG_10.DNG", "--xmp")
    assert label_of(sidecar) == ("" if stays else "Red")


def test_a_label_that_was_cleared_stays_cleared(gnomon, shoot):
    gnomon("raw", shoot, "--xmp")
    sidecar = shoot / "IMG_10.xmp"
    sidecar.write_text(sidecar.read_text().replace('xmp:Label="Red"', ""))
    gnomon("raw", shoot, "--xmp")
    assert label_of(sidecar) == ""


def test_a_sidecar_survives_what_goes_wrong(gnomon, shoot):
    def cut_writes_short():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    sidecar = shoot / "IMG_10.xmp"
    for content, mode, limit, cause in [
        (packet(EDITS)[:-40], 0o644, None, "not XMP"),
        (packet(EDITS).decode().encode("utf-16"), 0o644, None, "UTF-8"),
        (packet(EDITS), 0o644, cut_writes_short, "cannot write"),
        (packet(EDITS), 0o444, None, "write-protected"),
    ]:
        sidecar.write_bytes(content)
        sidecar.chmod(mode)
        assert (
            cause in gnomon("raw", shoot / "IMG_10.DNG", "--xmp", code=1, preexec_fn=limit).stderr
        )
        assert sidecar.read_bytes() == content


def test_a_sidecar_survives_a_kill(gnomon, shoot):
    sidecar = shoot / "IMG_10.xmp"
    content = packet(EDITS + "\n" * 400_000)  # Long enough to be caught half written.
    sidecar.write_bytes(content)

    def is_writing(run):
        with contextlib.suppress(OSError):
            files = Path(f"/proc/{run.pid}/fd").iterdir()
            return any(f.readlink().parent == shoot and f.lstat().st_mode & 0o200 for f in files)

    before = set(shoot.iterdir())
    command = [gnomon.path, "raw", shoot / "IMG_10.DNG", "--xmp"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and not is_writing(run):
            pass
        run.kill()
    survivor = sidecar.read_bytes()
    assert {path for path in set(shoot.iterdir()) - before if path.name[0] != "."} == set()
    gnomon(*command[1:])
    assert label_of(sidecar) == "Red"
    assert survivor in (content, sidecar.read_bytes())


def test_raws_that_share_a_sidecar_are_not_labelled(gnomon, shoot):
    shutil.copy(shoot / "IMG_10.DNG", shoot / "IMG_10.nef")
    assert gnomon("raw", shoot, "--xmp", code=1).stderr.count("would share") == 2
    assert "IMG_10.nef" in gnomon("raw", shoot / "IMG_10.DNG", "--xmp", code=1).stderr
    assert [path.name for path in shoot.glob("*.xmp")] == ["IMG_11.xmp"]


def test_sidecars_that_would_differ_only_in_case_are_not_made(gnomon, shoot):
    shutil.copy(shoot / "IMG_10.DNG", shoot / "img_10.nef")
    (shoot / "img_11.Xmp").write_bytes(packet(EDITS))
    before = set(shoot.iterdir())
    errors = gnomon("raw", shoot, "--xmp", code=1).stderr
    assert errors.count("would share") == 2 and "img_11.Xmp is its sidecar" in errors
    assert set(shoot.iterdir()) == before
