"""The stack and raw libraries in a program that is short of memory, or has a decimal comma."""

import gzip
import os
import subprocess

import numpy as np
import pytest
import tifffile
from limits.test_file_limits import fits
from PIL import Image
from raw.dng import scene, write_dng


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, ramp = tmp_path_factory.mktemp("files"), np.arange(96).reshape(2, 6, 8)
    scaled = fits(BITPIX=16, NAXIS=1, NAXIS1=96, BSCALE=0.25, BZERO="1.5D0")
    (folder / "a.fits.gz").write_bytes(gzip.compress(scaled + ramp.astype(">i2").tobytes()))
    np.save(folder / "b.npy", np.asfortranarray(ramp / 8, ">f4"))
    tifffile.imwrite(folder / "c.tif", ramp.astype("u2"), imagej=True, resolution=(0.5, 0.5))
    units = {"axes": "CYX", "PhysicalSizeX": 0.5}
    tifffile.imwrite(folder / "d.ome.tif", ramp.astype("u1"), metadata=units, compression="zlib")
    for name in "e.png", "f.jpg", "g.webp", "h.bmp":
        exif = Image.Exif()
        exif[274] = 6
        Image.new("RGB", (8, 6), "white").save(folder / name, exif=exif)
    write_dng(folder / "i.dng", scene((40, 60), 2), tags=[(33437, "2I", 1, (56, 10))])
    write_dng(folder / "j.dng", (scene((40, 60)) / 2e4).astype("f2"), black=0, white=1)
    return sorted(folder.iterdir())


def host(gnomon, mode, folder, files, env):
    folder.mkdir()
    command = [gnomon.build / "tests/limits/test-host", mode, folder, *files]
    run = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    return run.stdout.splitlines()


def test_each_allocation_may_fail(gnomon, tmp_path, files):
    counts = host(gnomon, "starve", tmp_path / "out", files, {"G_SLICE": "always-malloc"})
    assert len(counts) == len(files) and min(map(int, counts)) >= 5


def test_the_libraries_ignore_a_decimal_comma(gnomon, tmp_path, files, comma_locale):
    files = files[:4] + files[-2:-1]
    lines = host(gnomon, "show", tmp_path / "de", files, comma_locale)
    assert lines == ["1 25000", "1 11750", "2 94000", "2 94000", "f/5.6", "0,5"]
    host(gnomon, "show", tmp_path / "c", files, {"LC_ALL": "C"})
    de, c = ({p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in ("de", "c"))
    assert len(de) == 6 and de == c


@pytest.mark.parametrize("form", ["--json", "--csv"])
def test_the_commands_ignore_a_decimal_comma(gnomon, files, comma_locale, form):
    for words in ["stats", "--percentile=0.5,99.5"], ["raw", "--max-clipped=0.5"]:
        plain, german = (gnomon(*words, form, files[0].parent, env=e) for e in ({}, comma_locale))
        assert german.stdout == plain.stdout != ""
