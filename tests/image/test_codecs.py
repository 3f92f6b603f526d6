"""Each codec against Pillow, imagecodecs, tifffile and NumPy."""

import struct
import subprocess
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps


@pytest.fixture
def transcode(gnomon, tmp_path):
    def run(source, name="out.npy", *wish, fails=None):
        out = tmp_path / name
        command = [gnomon.build / "tests/image/test-transcode", source, out, *map(str, wish)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert result.returncode == (1 if fails else 0), result.stderr
        if fails:
            assert fails in result.stderr and not out.exists()
            return result.stderr
        return np.load(out) if out.suffix == ".npy" else out

    return run


def noise(channels, dtype="u1", size=(23, 37)):
    shape = size if channels == 1 else (*size, channels)
    rng = np.random.default_rng(channels)
    if np.dtype(dtype).kind == "f":
        return rng.normal(size=shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def saved(folder, array):
    np.save(folder / "in.npy", array)
    return folder / "in.npy"


def same(got, want):
    np.testing.assert_array_equal(got, np.asarray(want), strict=True)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("kind", ["png u1", "png u2", "tif i2", "tif f4"])
def test_lossless_files_hold_the_samples(transcode, tmp_path, channels, kind):
    extension, dtype = kind.split()
    array = noise(channels, dtype)
    out = transcode(saved(tmp_path, array), f"out.{extension}")
    same(imagecodecs.png_decode(out.read_bytes()) if "png" in kind else tifffile.imread(out), array)
    same(transcode(out), array)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("extension", ["bmp", "webp"])
def test_eight_bit_files_hold_the_samples(transcode, tmp_path, channels, extension):
    array = noise(channels)
    out = transcode(saved(tmp_path, array), f"out.{extension}")
    same(np.asarray(Image.open(out).convert(Image.fromarray(array).mode)), array)
    same(transcode(out, "back.npy", channels), array)


@pytest.mark.parametrize("seed", range(6))
def test_png_codes_runs_and_rare_bytes_across_bands(transcode, tmp_path, seed):
    rng = np.random.default_rng(seed)
    width = int(rng.choice([1, 7, 1500, 600_000]))
    runs = rng.geometric(rng.choice([0.9, 0.02, 0.002]), 1_200_000)
    runs = runs[runs.cumsum() < 1_200_000]
    values = rng.geometric(0.5, len(runs)).astype("u1")
    array = np.resize(values.repeat(runs), (1_200_000 // width, width))
    out = transcode(saved(tmp_path, array), "out.png")
    same(imagecodecs.png_decode(out.read_bytes()), array)
    same(transcode(out), array)


@pytest.mark.parametrize(("channels", "dtype"), [(1, "u1"), (3, "u1"), (4, "u2")])
@pytest.mark.parametrize("name", ["NONE", "SUB", "UP", "AVG", "PAETH"])
def test_every_png_filter_is_undone(transcode, tmp_path, channels, dtype, name):
    array = noise(channels, dtype, (90, 100))
    array[45:] %= 4  # Ties between Paeth's three.
    chosen = imagecodecs.PNG.FILTER[name]
    (tmp_path / "in.png").write_bytes(imagecodecs.png_encode(array, filter=chosen))
    same(transcode(tmp_path / "in.png"), array)


@pytest.mark.parametrize("mode", ["1", "P", "RGB", "L"])
@pytest.mark.parametrize("extension", ["png", "bmp", "tif", "webp"])
def test_pillows_files_read_alike(transcode, tmp_path, mode, extension):
    path = tmp_path / f"in.{extension}"
    Image.fromarray(noise(3)).convert(mode).save(path)
    same(transcode(path, "out.npy", 3), Image.open(path).convert("RGB"))


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_reads_and_writes(transcode, tmp_path, mode, progressive):
    path = tmp_path / "in.jpg"
    smooth = Image.fromarray(noise(3, size=(2, 2))).resize((67, 45), Image.BILINEAR)
    smooth.convert(mode).save(path, progressive=progressive)
    want = np.asarray(Image.open(path).convert("L" if mode == "L" else "RGB"), int)
    assert np.abs(transcode(path) - want).max() <= 1
    assert np.abs(np.asarray(Image.open(transcode(path, "out.jpg"))) - want).mean() < 1.5


def test_bmp_runs(transcode, tmp_path):
    runs = bytes([3, 1, 0, 3, 2, 0, 1, 0, 0, 0, 6, 2, 0, 1])
    palette = bytes([0, 0, 0, 0, 30, 20, 10, 0, 60, 50, 40, 0])
    info = struct.pack("<IiiHHIIiiII", 40, 6, 2, 1, 8, 1, len(runs), 0, 0, 3, 0)
    path = tmp_path / "in.bmp"
    path.write_bytes(struct.pack("<2sIII", b"BM", 80, 0, 66) + info + palette + runs)
    same(transcode(path), Image.open(path).convert("RGB"))


@pytest.mark.parametrize(
    ("orientation", "extension"), list(enumerate(["jpg", "png", "webp", "tif"] * 2, 1))
)
def test_orientation_is_applied(transcode, tmp_path, orientation, extension):
    picture = Image.fromarray(noise(3, size=(70, 90)))
    picture.save(tmp_path / f"plain.{extension}")
    exif = Image.Exif()
    exif[274] = orientation
    picture.save(tmp_path / f"turned.{extension}", exif=exif)
    want = Image.fromarray(transcode(tmp_path / f"plain.{extension}"))
    want.getexif()[274] = orientation
    same(transcode(tmp_path / f"turned.{extension}"), ImageOps.exif_transpose(want))


def test_conversions(transcode, tmp_path):
    rgb = noise(3)
    same(transcode(saved(tmp_path, rgb), "o.npy", 1), Image.fromarray(rgb).convert("L"))
    same(transcode(saved(tmp_path, rgb), "o.npy", 4), Image.fromarray(rgb).convert("RGBA"))
    deep = noise(3, "u2")
    same(transcode(saved(tmp_path, deep), "o.npy", 0, "u8"), np.round(deep / 257).astype("u1"))
    half = noise(1, "f2")
    same(transcode(saved(tmp_path, half), "o.npy", 3), np.dstack([half] * 3))
    want = np.floor(half.astype(float).clip(0, 1) * 255 + 0.5).astype("u1")
    same(transcode(saved(tmp_path, half), "o.npy", 0, "u8"), want)
    same(transcode(saved(tmp_path, np.asfortranarray(deep.astype(">u2")))), deep)
    transcode(saved(tmp_path, half), "o.png", fails="PNG cannot hold f16")


@pytest.mark.parametrize("extension", ["png", "jpg", "bmp", "tif", "webp", "npy"])
def test_truncated_files_are_errors(transcode, tmp_path, extension):
    transcode(saved(tmp_path, noise(3)), f"cut.{extension}")
    path = tmp_path / f"cut.{extension}"
    whole = path.read_bytes()
    for size in (20, len(whole) // 2, len(whole) - 30):
        path.write_bytes(whole[:size])
        assert str(path) in transcode(path, "never.npy", fails="truncated")


@pytest.mark.parametrize(("side", "cause"), [(40000, "over the limit"), (30000, "truncated")])
def test_a_png_that_lies_about_its_size_is_refused(transcode, tmp_path, side, cause):
    path = transcode(saved(tmp_path, noise(3)), "big.png")
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    transcode(path, fails=cause)
