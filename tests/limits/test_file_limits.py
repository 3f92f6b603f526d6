"""Images, raw files and sidecars at their limits, under a cap on memory and time."""

import io
import json
import os
import struct
import zlib

import numpy as np
import pytest
import tifffile
from limits.inputs import chunk, deflated_zeros, png, sparse, tiff
from PIL import Image
from raw.dng import write_dng

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


def npy(shape, descr="|u1", data=b"\0", padding=0):
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}" + " " * padding
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header.encode() + data


def fits(**cards):
    text = "".join(f"{key:8}= {value:<70}" for key, value in {"SIMPLE": "T", **cards}.items())
    return (text + "END").ljust(2880).encode()


def tiles(*lengths, method="RICE_1", **cards):
    axes = {f"ZNAXIS{i}": length for i, length in enumerate(lengths, 1)}
    image = {"ZIMAGE": "T", "ZCMPTYPE": f"'{method}'", "ZBITPIX": 8, "ZNAXIS": len(lengths)}
    return fits(BITPIX=8, NAXIS=0, **image, **axes, **cards)


def jpeg(**options):
    file = io.BytesIO()
    Image.new("L", (16, 16)).save(file, "JPEG", **options)
    return file.getvalue()


def jpeg_scans(count):
    whole = jpeg(progressive=True)
    first = whole.index(b"\xff\xda")
    scan = bytearray(whole[first : whole.index(b"\xff\xc4", first)])
    scan[9] = 0  # With all their bits, the same coefficients may come again.
    return whole[:first] + scan * count + b"\xff\xd9"


def webp(side):
    return b"RIFF\x16\0\0\0WEBPVP8X\x0a\0\0\0\2\0\0\0" + (side - 1).to_bytes(3, "little") * 2


def bmp(width, height):
    return struct.pack("<2sIIIIiiHHI", b"BM", 0, 0, 54, 40, width, height, 1, 8, 1).ljust(99, b"\0")


PIXELS = "over the limit of 1073741824 pixels"
IMAGES = {
    "pixels.png": (png(32769, 32768), PIXELS),
    "pixels.jpg": (jpeg().replace(b"\x08\0\x10\0\x10", b"\x08\x80\1\x80\0"), PIXELS),
    "pixels.webp": (webp(32769), PIXELS),
    "pixels.bmp": (bmp(32769, 32768), PIXELS),
    "hollow.png": (png(32768, 32768), "truncated"),
    "hollow.bmp": (bmp(32768, 32768), "truncated"),
    "hollow.tif": (tiff(32768, 32768), "truncated"),
    "hollow.npy": (npy((5, 48, 60_000_000)), "truncated"),
    "hollow.fits": (fits(BITPIX=8, NAXIS=1, NAXIS1=6_000_000_000), "truncated"),
    "hollow.fz": (tiles(32768, 32768), "truncated"),
    "hollow.mrc": (struct.pack("<3i1012x", 2**31 - 1, 2**31 - 1, 5), "truncated"),
    "text.png": (png(1, 1, chunk(b"zTXt", b"a\0\0x\x9c" + deflated_zeros(257))), "256 MiB"),
    "chunks.png": (png(1, 1, chunk(b"tEXt", b"a\0b") * 1001), "1000 chunks"),
    "scans.jpg": (jpeg_scans(501), "500 JPEG scans"),
    "strip.tif": (tiff(65537, 65536), "strip or tile is over the limit of 4 GiB"),
    "shared.tif": (tiff(8000, 8000, pages=100), "65536 times its size"),
    "channels.tif": (tiff(1, 1, t277=257), "256 channels"),
    "axes.npy": (npy((1,) * 33), "32 axes"),
    "axes.fits": (fits(BITPIX=8, NAXIS=33), "32 axes"),
    "header.npy": (npy((1,), padding=65536), "65536 bytes"),
    "high.npy": (npy((1,), "<i8", struct.pack("<q", 2**53)), "limit of 2^53"),
    "low.npy": (npy((1,), "<i8", struct.pack("<q", -(2**53) - 1)), "limit of 2^53"),
    "unsigned.npy": (npy((1,), "<u8", struct.pack("<Q", 2**64 - 1)), "limit of 2^53"),
    "large.fits.gz": (
        b"\x1f\x8b\x08\0\0\0\0\0\0\3" + deflated_zeros(4097) + struct.pack("<HII", 3, 0, 1 << 20),
        "over 4 GiB",
    ),
    "large.fz": (tiles(65536, 65536), "limit of 4 GiB"),
    "tile.fz": (tiles(2**27 + 1), "limit of 134217728 samples"),
    "no-tile.fz": (tiles(8, 8, ZTILE2=0), "no valid ZTILE2"),
    "axes.fz": (tiles(*[1] * 7), "limit of 6 axes"),
    "method.fz": (tiles(8, 8, method="HCOMPRESS_1"), "funpack"),
}


def causes_by_file(run):
    assert not run.stdout
    return dict(line.split(": ", 2)[1:] for line in run.stderr.splitlines())


def test_images_past_a_limit_are_refused(gnomon, tmp_path):
    for name, (content, _) in IMAGES.items():
        (tmp_path / name).write_bytes(content)
    run = gnomon("stats", "--workers=2", *IMAGES, cwd=tmp_path, code=1, **gnomon.cap())
    causes = causes_by_file(run)
    assert {name: causes[name] for name in IMAGES if IMAGES[name][1] not in causes[name]} == {}


def test_images_just_within_the_limits_are_read(gnomon, tmp_path):
    within = {
        "scans.jpg": jpeg_scans(500),
        "markers.jpg": b"\xff\xd8" + b"\xff\xe1\0\2" * 500_000 + jpeg()[2:],
        "axes.npy": npy((1,) * 32),
        "text.png": png(1, 1, chunk(b"zTXt", b"a\0\0" + zlib.compress(b"a" * 2**22))),
        "channels.tif": tiff(1, 1, t277=256, t259=1),
    }
    for name, content in within.items():
        (tmp_path / name).write_bytes(content)
    run = gnomon("stats", "--json", "--workers=2", *within, cwd=tmp_path, **gnomon.cap())
    assert [json.loads(line)["count"] for line in run.stdout.splitlines()] == [256, 256, 1, 1, 256]


def test_a_tiff_of_too_many_pages(gnomon, tmp_path):
    (tmp_path / "a.tif").write_bytes(tiff(1, 1, pages=1_000_001, t259=1))
    run = gnomon("stats", tmp_path / "a.tif", code=1, **gnomon.cap(seconds=3))
    assert "a.tif: over the limit of 1000000 pages" in run.stderr


def test_a_plane_too_large_to_render(gnomon, tmp_path):
    if gnomon.sanitized:
        pytest.skip("too slow under sanitizers")
    (tmp_path / "a.npy").write_bytes(npy((32768, 32769)))
    sparse(tmp_path / "a.npy", 2**30 + 2**16)
    run = gnomon("stats", "a.npy", "--render=a.png", cwd=tmp_path, code=1, **gnomon.cap())
    assert f"a.npy: 32769x32768 is {PIXELS}" in run.stderr


@pytest.mark.parametrize(
    ("sizes", "body"),
    [
        ('SizeC="2" SizeZ="1028"', '<TiffData IFD="0" PlaneCount="2056"/>' * 200),
        ('SizeC="257" SizeZ="8"', ""),
    ],
)
def test_an_ome_description_past_a_limit_leaves_plain_planes(gnomon, tmp_path, sizes, body):
    xml = f'<OME><Pixels DimensionOrder="XYCZT" {sizes}>{body}</Pixels></OME>'
    pages = np.zeros((2056, 2, 2), "u1")
    tifffile.imwrite(tmp_path / "a.tif", pages, description=xml, metadata=None)
    result = json.loads(gnomon("stats", "--json", tmp_path / "a.tif", **gnomon.cap()).stdout)
    assert result["planes"] == 2056 and "channels" not in result


@pytest.mark.parametrize(("command", "extension"), [("stats", "tif"), ("raw", "dng")])
def test_what_is_no_file_is_refused_without_waiting(gnomon, tmp_path, command, extension):
    os.mkfifo(tmp_path / f"pipe.{extension}")
    (tmp_path / f"device.{extension}").symlink_to("/dev/zero")
    (tmp_path / f"loop.{extension}").symlink_to(f"loop.{extension}")
    (tmp_path / f"folder.{extension}").symlink_to(".")
    flags = ["--json", "--recursive"]
    assert causes_by_file(gnomon(command, ".", *flags, cwd=tmp_path, code=1, **gnomon.cap())) == {
        f"./pipe.{extension}": "not a regular file",
        f"./device.{extension}": "not a regular file",
        f"./loop.{extension}": "Too many levels of symbolic links",
        f"left out ./folder.{extension}": "links to folders are not followed",
    }


def test_raw_files_past_a_limit_are_refused(gnomon, tmp_path):
    def claim(name, side, compression):
        with tifffile.TiffFile(write_dng(tmp_path / name, np.ones((64, 64))), mode="r+") as file:
            for tag, value in {256: side, 257: side, 278: side, 259: compression}.items():
                file.pages.first.tags[tag].overwrite(value)

    claim("large.dng", 33000, 7)
    write_dng(tmp_path / "pattern.dng", np.ones((64, 64)), black=np.arange(100).reshape(10, 10))
    write_dng(tmp_path / "colours.dng", np.ones((64, 64)), "RGBRGBRGB " * 4)
    run = gnomon("raw", ".", "--json", cwd=tmp_path, code=1, **gnomon.cap())
    assert causes_by_file(run) == {
        "./colours.dng": "the pattern of colours is damaged, or over the limit of 16 photosites",
        "./large.dng": "over LibRaw's limit of 2 GiB of samples",
        "./pattern.dng": "the pattern of colours and black levels is too large",
    }


def test_sidecars_past_a_limit_stay_as_they_are(gnomon, tmp_path):
    def packet(attributes="", body=""):
        return f'<r:RDF xmlns:r="{RDF}"><r:Description {attributes}>{body}</r:Description></r:RDF>'

    sidecars = {
        "deep": (packet(body="<a>" * 255 + "</a>" * 255), "256 nested"),
        "wide": (packet(" ".join(f'xmlns:xmp{i}="a"' for i in range(1024))), "1024 namespaces"),
        "entities": ('<!DOCTYPE a [<!ENTITY b "c">]>' + packet(), "not XMP"),
        "large": ("", "limit of 268435456 bytes"),
        "pipe": (None, "not a regular file"),
    }
    for name, (text, _) in sidecars.items():
        write_dng(tmp_path / f"{name}.dng", np.full((32, 32), 600))
        path = tmp_path / f"{name}.xmp"
        os.mkfifo(path) if text is None else path.write_text(text)
    sparse(tmp_path / "large.xmp", 2**28 + 1)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    errors = gnomon("raw", tmp_path, "--xmp", code=1, **gnomon.cap()).stderr.splitlines()
    for line, name in zip(errors, sorted(sidecars), strict=True):
        assert f"{name}.xmp: " in line and sidecars[name][1] in line
    assert {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "words", ["stats --workers=1025", "stats --channel=256", "raw --max-headroom=101"]
)
def test_options_past_their_range(gnomon, words):
    option = words.split()[1].split("=")[0]
    assert f"{option} must be from" in gnomon(*words.split(), "a", code=1, **gnomon.cap()).stderr
