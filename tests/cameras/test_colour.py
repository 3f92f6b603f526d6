"""Tone mapping against the standards' formulas, and LUTs against ffmpeg."""

import numpy as np
import pytest
from capture.projects import ffmpeg, noise, read, write
from PIL import PngImagePlugin
from scenes import extract, film, panorama

BT2020_FROM_709 = np.array(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
)
LUMA = np.array([0.2627, 0.6780, 0.0593])


def light_of(srgb):
    v = srgb / 255
    return np.where(v < 0.04045, v / 12.92, ((v + 0.055) / 1.055) ** 2.4)


def pq(nits):
    y = (nits / 10000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * y) / (1 + 18.6875 * y)) ** 78.84375


def hlg(nits):
    shown = nits / 1000
    e = shown * (np.maximum(shown @ LUMA, 1e-12) ** (1 / 1.2 - 1))[..., None]
    knee = 0.17883277 * np.log(np.maximum(12 * e - 0.28466892, 1e-9)) + 0.55991073
    return np.where(e <= 1 / 12, np.sqrt(3 * e), knee)


def film_hdr(path, signal, transfer):
    luma = signal @ LUMA
    blue, red = (signal[..., 2] - luma) / 1.8814, (signal[..., 0] - luma) / 1.4746
    planes = np.stack([64 + 876 * luma, 512 + 896 * blue, 512 + 896 * red]).round()
    raw = path.with_suffix(".yuv")
    planes.astype("<u2").tofile(raw)
    tags = f"-vf setparams=colorspace=bt2020nc:color_primaries=bt2020:color_trc={transfer}"
    ffmpeg("-f rawvideo -pix_fmt yuv444p10le -s 256x128 -i", raw, f"-c:v ffv1 {tags}", path)
    return path


@pytest.mark.parametrize(("curve", "transfer"), [(hlg, "arib-std-b67"), (pq, "smpte2084")])
def test_hdr_keeps_midtones_and_highlights(project, tmp_path, curve, transfer):
    wanted = panorama() * 0.7
    nits = 203 * light_of(wanted) @ BT2020_FROM_709.T
    nits[0] = np.linspace(100, 1000, 256)[:, None]
    clip = film_hdr(tmp_path / "a.mkv", curve(nits), transfer)
    frame, said = extract(project, "--video", clip)
    error = np.abs(frame - wanted)[1:]
    assert "tone-mapped" in said and error.mean() < 0.6 and np.percentile(error, 99.9) < 3
    ramp = frame[0, :, 1]
    assert (np.diff(ramp) >= 0).all() and 215 < ramp[29] < 235 and ramp[128] < ramp[-1] > 245
    assert np.abs(extract(project, "--tone-map", "off")[0] - 255 * curve(nits)).max() < 1.5


def test_hdr_stills(project, other, tmp_path):
    signal = 255 * pq(np.full((32, 64, 3), 203 * 0.18))
    tags = PngImagePlugin.PngInfo()
    tags.add(b"cICP", bytes([9, 16, 0, 1]))
    write(tmp_path / "tagged/a.png", signal.round(), pnginfo=tags)
    write(tmp_path / "bare/a.png", signal.round())
    frame, _ = extract(project, "--images", tmp_path / "tagged")
    assert np.abs(frame - 118).max() <= 1
    assert (extract(other, "--images", tmp_path / "bare", "--tone-map", "pq")[0] == frame).all()


def rows_of(size, grade):
    b, g, r = np.meshgrid(*[np.linspace(0, 1, size)] * 3, indexing="ij")
    return "".join(
        "{:.6f} {:.6f} {:.6f}\n".format(*c) for c in grade(np.stack([r, g, b], -1).reshape(-1, 3))
    )


def look(rgb):
    return np.sqrt(rgb[..., [1, 2, 0]] * 0.6 + rgb * rgb * 0.4)


@pytest.fixture
def stills(tmp_path):
    return write(tmp_path / "in/a.png", noise(67, 134, 3)).parent


@pytest.mark.parametrize("size", [2, 17, 33])
def test_lut_agrees_with_ffmpeg(project, tmp_path, stills, size):
    cube = tmp_path / "look.cube"
    cube.write_text(f"LUT_3D_SIZE {size}\n" + rows_of(size, look))
    raw = tmp_path / "a.raw"
    (read(stills / "a.png").transpose(2, 0, 1)[[1, 2, 0]] / 255).astype("<f4").tofile(raw)
    # FFmpeg 7.1's vector code gets the ends of these rows wrong.
    source = "-cpuflags 0 -f rawvideo -pix_fmt gbrpf32le -s 134x67 -i"
    deep = ffmpeg(source, raw, f"-vf lut3d={cube} -f rawvideo -")
    wanted = np.frombuffer(deep, "<f4").reshape(3, 67, 134)[[2, 0, 1]].transpose(1, 2, 0) * 255
    assert np.abs(extract(project, "--images", stills, "--lut", cube)[0] - wanted).max() < 0.9


def test_lut_on_halved_chroma_and_reruns(project, other, tmp_path):
    clip = film(tmp_path / "a.mkv", panorama(1042, 521), options="-c:v ffv1 -pix_fmt yuv420p10le")
    cube = tmp_path / "it's a: [look], é.cube"
    cube.write_text("LUT_3D_SIZE 2\n" + rows_of(2, lambda rgb: rgb))
    other.run("extract", "--video", clip)
    plain = read(other / "01_frames/a_000000.jpg")
    project.run("extract", "--video", clip, "--lut", cube)
    assert np.abs(read(project / "01_frames/a_000000.jpg") - plain).mean() < 0.6
    assert "up to date" in project.run("extract")
    cube.write_text("LUT_3D_SIZE 2\n" + rows_of(2, lambda rgb: 1 - rgb))
    project.run("extract")
    assert np.abs(255 - read(project / "01_frames/a_000000.jpg") - plain).mean() < 0.8
    project.run("extract", "--lut", "")
    assert project.contents() == other.contents()


HALF = rows_of(2, lambda rgb: rgb / 2)
WHOLE = rows_of(2, lambda rgb: rgb)


def test_cube_files_as_they_are_saved(project, tmp_path, stills):
    cube, scratch = tmp_path / "look.cube", tmp_path / "odd: [it's], here"
    scratch.mkdir()
    for text in [
        "\ufeffLUT_3D_SIZE 2\n" + HALF.replace("\n", "\r\n"),
        '# Made up\nTITLE "half"\n\n lut_3d_size\t2 \n\n' + HALF.replace(" ", "\t").strip(),
        "DOMAIN_MIN 0 0 0\nDOMAIN_MAX 2 2 2\nLUT_3D_SIZE 2\n" + WHOLE,
        "LUT_3D_SIZE 2\nLUT_3D_INPUT_RANGE 0.0 2.0\n" + WHOLE,
        "LUT_1D_SIZE 3\r0 0 0\r.25 .25 .25 # Middle\r5e-1 0.5 0.5\r",
    ]:
        cube.write_bytes(text.encode())
        frame, said = extract(
            project, "--images", stills, "--lut", cube, env={"TMPDIR": str(scratch)}
        )
        assert "graded" in said and np.abs(frame - read(stills / "a.png") / 2).max() < 0.8, text
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "LUT_3D_SIZE"),
        ("LUT_3D_SIZE 3\n" + HALF, "8 rows"),
        ("LUT_3D_SIZE 2\n" + HALF.replace(".", ","), "line 2"),
        ("LUT_3D_SIZE 100000\n", "2 to 129"),
        ("LUT_1D_SIZE 2\nLUT_3D_SIZE 2\n0 0 0\n1 1 1\n" + HALF, "shaper"),
        (None, "No such file"),
    ],
)
def test_bad_cube_files(project, tmp_path, stills, text, cause):
    if text is not None:
        (tmp_path / "bad.cube").write_text(text)
    said = project.run("extract", "--images", stills, "--lut", tmp_path / "bad.cube", code=1)
    assert "bad.cube" in said and cause in said and not (project / "gnomon.json").exists()


def test_filters_are_loaded_only_when_needed(project, other, stills):
    traced = {"LD_DEBUG": "files"}
    assert "libavfilter" not in project.run("extract", "--images", stills, env=traced)
    assert "libavfilter" in other.run(
        "extract", "--images", stills, "--tone-map", "hlg", env=traced
    )
