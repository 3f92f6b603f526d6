"""Every file on a card is either read rightly or named."""

import struct

import numpy as np
import tifffile
from capture.projects import read, write
from PIL import PngImagePlugin
from scenes import MP4, film, panorama


def test_unread_files_are_named(project, tmp_path):
    still = write(tmp_path / "in/a.jpg", panorama(64))
    (tmp_path / "in/b.36P").write_bytes(still.read_bytes())
    write(tmp_path / "in/more/c.jpg", panorama(64))
    strays = ["d.EXR", "e.avif", "f.heic", "g1.dng", "h.mp4", "no-extension"]
    for name in [*strays, "g2.dng", "a.xmp", "Thumbs.db"]:
        (tmp_path / "in" / name).write_bytes(b"?")
    said = project.run("extract", "--images", tmp_path / "in")
    assert (project / "01_frames/b.jpg").read_bytes() == still.read_bytes()
    assert all(f"Left out {tmp_path}/in/{name}" in said for name in [*strays, "more"])
    assert "g1.dng and 1 more" in said and said.count("Left out") == len(strays) + 1


def test_proxies_are_left_out(project, other, tmp_path):
    video = film(tmp_path / "VID_20240101_120000_00_007.mp4", panorama(64), options=MP4)
    proxies = [tmp_path / n for n in ("LRV_20240101_120000_11_007.mp4", "GS010001.LRV", "a.LRF")]
    for proxy in proxies:
        proxy.write_bytes(video.read_bytes())
    assert project.run("extract", "--video", *proxies, video).count("Left out") == 3
    assert len(project.names()) == 1
    assert "proxy" in other.run("extract", "--video", proxies[0]) and len(other.names()) == 1


def profile(gamma):
    curve = b"curv" + struct.pack(">4xIH2x", 1, round(gamma * 256))
    return bytes(128) + struct.pack(">I4sII", 1, b"rTRC", 144, len(curve)) + curve


def test_linear_light_gets_the_srgb_curve(project, tmp_path):
    grey, folder = np.full((32, 64, 3), 0.18), tmp_path / "in"
    gamma = PngImagePlugin.PngInfo()
    gamma.add(b"gAMA", struct.pack(">I", 100000))
    write(folder / "gamma.png", (255 * grey).round(), pnginfo=gamma)
    write(folder / "profile.png", (255 * grey).round(), icc_profile=profile(1))
    tifffile.imwrite(folder / "float.tif", grey.astype("f4"), photometric="rgb")
    tifffile.imwrite(folder / "half.tif", grey[..., 0].astype("f2"))
    for name, pixels, exponent in [
        ("deep", (65535 * grey).astype("u2"), 1),
        ("curved", (grey * 0 + 118 / 255).astype("f4"), 2.2),
    ]:
        tifffile.imwrite(
            folder / f"{name}.tif", pixels, photometric="rgb", iccprofile=profile(exponent)
        )
    project.run("all", "--images", folder)
    faces = list(project.path.glob("03_cubemap/images/*_F.*"))
    assert len(faces) == 6 and all((read(face) == 118).all() for face in faces)
    assert (read(project / "01_frames/float.tif") == 118).all()
