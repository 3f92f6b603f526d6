"""Small files under the names that the manual's examples use."""

import shutil
import subprocess

import mrcfile
import numpy as np
import tifffile
from astropy.io import fits
from cameras.scenes import MP4, film, lenses, panorama, strips
from capture.projects import write
from dm4 import write_dm4
from manual import ROOT
from masks.graphs import make_model
from raw.dng import scene, write_dng


def add_footage(desk):
    walk = "--place room --surfaces natural --route line --length 3 --operator no --passers 0"
    film_walk = ROOT / "tools/film-walk", desk / "walk.mp4", "512", "120", "steady", *walk.split()
    subprocess.run(film_walk, check=True)
    film(desk / "GS018423.360", *strips(), options=MP4)
    front, back = lenses(side=96)
    film(desk / "VID_20250816_103807_00_001.insv", front, options=MP4)
    film(desk / "VID_20250816_103807_10_001.insv", back, options=MP4)
    film(desk / "CAM_0007.OSV", front, back, options=MP4)
    (desk / "dlogm_to_709.cube").write_text("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n")
    fix = '<trkpt lat="51.5{0:04}" lon="0.1"><time>2025-08-16T10:38:{0:02}Z</time></trkpt>'
    track = "".join(map(fix.format, range(12)))
    (desk / "watch.gpx").write_text(f"<gpx><trk><trkseg>{track}</trkseg></trk></gpx>")
    write(desk / "photos/gate.jpg", panorama(128))
    write(desk / "drive/01_frames/road.jpg", panorama(128))
    (desk / "home/gnomon").mkdir(parents=True)
    make_model(desk / "home/gnomon/yolo11n-seg.onnx")


def add_measurements(desk):
    cells = np.random.default_rng(0).poisson(200, (8, 48, 64)).astype("u2")
    (desk / "movies").mkdir()
    (desk / "shoot").mkdir()
    for name in ("cells.tif", "movies/1.tif", "movies/2.tif"):
        tifffile.imwrite(desk / name, cells)
    fits.writeto(desk / "m31.fits", cells[0])
    write_dm4(desk / "lattice.dm4", cells[0])
    mrcfile.write(desk / "tomogram.mrc", cells)
    for name, peak in (("IMG_0412.CR2", 0.6), ("shoot/a.dng", 0.05), ("shoot/b.dng", 4)):
        write_dng(desk / name, scene((64, 96), peak))


def add_shaders(gnomon, desk):
    shutil.copytree(ROOT / "examples", desk / "examples")
    for shader in [
        *(ROOT / "examples/shaders").rglob("*.glsl"),
        ROOT / "examples/shaders/embers.json",
    ]:
        shutil.copy(shader, desk)
    shutil.copy(desk / "ripples.glsl", desk / "water.glsl")
    (desk / "tests").mkdir()
    for shader, target in (("disc.glsl", "logo.png"), ("sphere.glsl", "photo.jpg")):
        gnomon("shader", "render", desk / shader, "--size", "32x32", "-o", desk / target)


def furnish(gnomon, desk):
    add_footage(desk)
    add_measurements(desk)
    add_shaders(gnomon, desk)
    (desk / "build").symlink_to(ROOT / "tests/docs/bin")
