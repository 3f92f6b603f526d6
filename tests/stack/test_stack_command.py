"""The flags, outputs and pictures of `gnomon stats`."""

import csv
import io
import json
import subprocess

import numpy as np
import pytest
import tifffile
from PIL import Image
from stack.oracle import CURVES, check, noise


@pytest.fixture
def ramp(tmp_path):
    """Three planes: 0 to 99, 100 to 199, 200 to 299."""
    np.save(tmp_path / "ramp.npy", np.arange(300, dtype="u2").reshape(3, 10, 10))
    return tmp_path / "ramp.npy"


def gray(samples, low, high):
    return np.floor(255 * ((samples - low) / (high - low)).clip(0, 1))


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_scale_and_percentiles(gnomon, tmp_path, device):
    if gnomon.sanitized and device != "cpu":
        pytest.skip("the library's tests run Vulkan under sanitizers")
    array = noise("f4", (50, 60))
    np.save(tmp_path / "a.npy", array)
    flags = ["--json", "--scale=log", "--percentile=5,80", "--device", device]
    check(json.loads(gnomon("stats", tmp_path / "a.npy", *flags).stdout), array, (5, 80), "log")


@pytest.mark.parametrize("scale", CURVES)
def test_curves_do_not_depend_on_the_unit(stats, render, tmp_path, scale):
    array = np.arange(100, dtype="f4").reshape(10, 10) * 1e-6
    np.save(tmp_path / "a.npy", array)
    check(stats(tmp_path / "a.npy", "--scale", scale), array, scale=scale)
    want = 255 * CURVES[scale]((array / array.flat[98]).clip(0, 1))
    got = render(tmp_path / "a.npy", "--scale", scale, "--origin=lower")[::-1, :, 0]
    assert abs(got + 0.5 - want).max() < 0.51


def test_log_says_when_it_does_nothing(gnomon, tmp_path, ramp):
    np.save(tmp_path / "a.npy", np.linspace(0, 0.01))
    assert "--scale asinh" in gnomon("stats", tmp_path / "a.npy", "--scale=log").stderr
    assert not gnomon("stats", ramp, "--scale=log").stderr


@pytest.mark.parametrize(("dtype", "size"), [("f4", 70001), ("u2", 9000), ("f8", 333), ("f4", 4)])
def test_zscale(stats, tmp_path, dtype, size):
    from astropy.visualization import ZScaleInterval  # Slow to import.

    rng = np.random.default_rng(size)
    array = (rng.normal(500, 20, size) + rng.pareto(1, size).clip(0, 6e4)).astype(dtype)
    if dtype[0] == "f":
        array[::7] = np.nan
    np.save(tmp_path / "a.npy", array)
    want = ZScaleInterval().get_limits(array)
    assert stats(tmp_path / "a.npy", "--zscale")["limits"] == pytest.approx(want, rel=1e-6)


def test_saturated_samples_are_counted(gnomon, stats, tmp_path):
    np.save(tmp_path / "a.npy", np.array([[[1, 32767, 32767]], [[7, 9, 9]]], "i2"))
    assert [plane["saturated"] for plane in stats(tmp_path / "a.npy", "--per-plane")] == [2, 0]
    assert "2 at the type's maximum (33.3%)" in gnomon("stats", tmp_path / "a.npy").stdout


def test_the_summary_for_people(gnomon, ramp):
    text = gnomon("stats", ramp).stdout
    assert "NumPy, u16, 3 × 10 × 10, 3 planes" in text and "█" in text
    assert "300 samples; range 0 to 299; limits 2 to 296 (1% to 99%)" in text
    assert "plane 2: 100 samples; range 200 to 299" in gnomon("stats", ramp, "--per-plane").stdout


def test_a_folder_is_done_in_order_despite_a_bad_file(gnomon, tmp_path):
    for n in range(1, 13):
        np.save(tmp_path / f"a{n}.npy", np.full((4, 4), n, "u1"))
    (tmp_path / "a5.npy").write_text("this is no array at all")
    (tmp_path / "notes.txt").write_text("nor is this, but it does not claim to be")
    result = gnomon("stats", tmp_path, "--json", "--workers=4", code=1)
    assert [json.loads(line)["max"] for line in result.stdout.splitlines()] == [
        1,
        2,
        3,
        4,
        *range(6, 13),
    ]
    assert result.stderr.count("error") == 1 and "a5.npy: not a TIFF" in result.stderr


def test_what_a_folder_holds_besides_is_named_or_searched(gnomon, tmp_path):
    for name in ["a.npy", "b/2/c.npy", "b/10/c.npy", ".trash/d.npy"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / name, np.eye(2))
    for name in ["x.fits.bz2", "notes.txt", *(f"b/{n}.dm4" for n in range(7))]:
        (tmp_path / name).write_text("?")
    (tmp_path / "b/loop").symlink_to(tmp_path)
    flat = gnomon("stats", ".", "--json", cwd=tmp_path)
    assert json.loads(flat.stdout)["file"] == "./a.npy"
    assert "./b: add --recursive" in flat.stderr and "x.fits.bz2" in flat.stderr
    deep = gnomon("stats", ".", "--json", "--recursive", cwd=tmp_path)
    files = [json.loads(line)["file"] for line in deep.stdout.splitlines()]
    assert files == ["./a.npy", "./b/2/c.npy", "./b/10/c.npy"]
    assert "4.dm4 and 2 more" in deep.stderr and "b/loop" in deep.stderr
    assert "notes" not in deep.stderr


def test_pictures_written_into_a_folder_are_not_its_images(gnomon, tmp_path):
    for name in ["a.npy", "b/a.npy"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, np.eye(2))
    Image.new("L", (2, 2)).save(tmp_path / "mine.render.png")
    flags = ["--json", "--recursive", "--render=out", "--plot=."]
    first, again = (gnomon("stats", ".", *flags, cwd=tmp_path).stdout for _ in range(2))
    assert first == again and first.count("\n") == 3
    assert gnomon("stats", "out/a.npy.render-2.png", cwd=tmp_path).stdout


def test_compressed_tiles_are_unpacked_on_many_threads(gnomon, tmp_path):
    from astropy.io import fits  # Slow to import.

    fits.CompImageHDU(noise("f4", (600, 500)), quantize_method=1).writeto(tmp_path / "a.fz")
    lines = gnomon("stats", "--json", "--workers=4", *[tmp_path / "a.fz"] * 3).stdout.splitlines()
    assert len(set(lines)) == 1
    check(json.loads(lines[0]), fits.getdata(tmp_path / "a.fz"))


def test_names_stay_text(gnomon, tmp_path):
    name = '=1+2,"\n\x1b[31m.npy'
    np.save(tmp_path / name, np.array([0.1, 0.7]))
    (row,) = csv.DictReader(gnomon("stats", name, "--csv", cwd=tmp_path).stdout.splitlines(True))
    assert (row["file"], row["min"], row["count"]) == ("'" + name, "0.1", "2")
    assert json.loads(gnomon("stats", name, "--json", cwd=tmp_path).stdout)["file"] == name
    assert "\x1b" not in gnomon("stats", name, cwd=tmp_path).stdout


def test_odd_names_make_one_row_each(gnomon, tmp_path, ramp):
    names = ["+a", "-a", "@a", " =a", "\ta", "\ra", "a;b", "a\udcff"]
    for name in names:
        (tmp_path / name).symlink_to(ramp)
    shown = [name.replace("\udcff", "\ufffd") for name in names]

    def output(form):
        command = [gnomon.path, "stats", form, "--", *names]
        return io.StringIO(subprocess.check_output(command, cwd=tmp_path).decode(), newline="")

    assert [json.loads(line)["file"] for line in output("--json")] == shown
    rows = csv.DictReader(output("--csv"))
    assert [row["file"] for row in rows] == ["'" + name for name in shown[:6]] + shown[6:]


def test_a_plane_is_rendered_through_the_chosen_limits(render, ramp):
    plane = np.load(ramp)[1].astype(float)
    for flags, limits in [
        ([], (2, 296)),
        (["--per-plane"], (100, 198)),
        (["--limits=120,157"], (120, 157)),
    ]:
        assert (render(ramp, "--plane=1", *flags) == gray(plane, *limits)[..., None]).all()
    assert render(ramp, "--colormap=magenta", "--plane=2")[-1, -1].tolist() == [255, 0, 255]


def test_channels_have_limits_of_their_own(render, tmp_path):
    dim = np.arange(100, dtype="u2").reshape(10, 10)
    tifffile.imwrite(tmp_path / "a.tif", np.stack([dim, dim.T * 500]), imagej=True)
    want = gray(dim.astype(float), 0, 98)
    assert (render(tmp_path / "a.tif") == np.dstack([want.T, want, want.T])).all()
    assert (
        render(tmp_path / "a.tif", "--colormap=gray")[..., 0] == np.hstack([want, want.T])
    ).all()
    assert (render(tmp_path / "a.tif", "--channel=1")[..., 1] == want.T).all()


def test_a_photograph_keeps_its_colours(render, tmp_path):
    rgb = noise("u1", (20, 30, 3)) // np.array([1, 2, 4], "u1")
    Image.fromarray(rgb).save(tmp_path / "a.png")
    assert (render(tmp_path / "a.png", "--percentile=0,100") == gray(rgb * 1.0, 0, rgb.max())).all()


def test_the_plot_shows_where_the_samples_are(gnomon, tmp_path):
    np.save(tmp_path / "a.npy", np.r_[0, 255, np.repeat(np.arange(60, 70), 50)].astype("u1"))
    gnomon("stats", tmp_path / "a.npy", "--plot", tmp_path / "plot.png", "--percentile=0,100")
    row = np.asarray(Image.open(tmp_path / "plot.png").convert("L"))[150, 50:-50]
    lit = (np.flatnonzero(row > 80) + 6) // 4
    assert 59 <= lit.min() <= 60 and 69 <= lit.max() <= 70


def test_several_files_get_a_picture_each(gnomon, tmp_path, ramp):
    (tmp_path / "more").mkdir()
    np.save(tmp_path / "more/ramp.npy", np.eye(3))
    gnomon("stats", ramp, tmp_path / "more", "--render", tmp_path / "out")
    sizes = {path.name: Image.open(path).size for path in (tmp_path / "out").iterdir()}
    assert sizes == {"ramp.npy.render.png": (10, 10), "ramp.npy.render-2.png": (3, 3)}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--percentile=1", "two finite numbers"),
        ("--percentile=90,10", "must rise"),
        ("--limits=nan,1", "two finite numbers"),
        ("--limits=5,5", "must increase"),
        ("--limits=5.1,5.2 --render=x.png", "limits"),
        ("--plane=3", "planes are 0 to 2"),
        ("--channel=1 --render=x.png", "no channel 1"),
        ("--hdu=1", "only FITS"),
        ("--series=1", "no series 1"),
        ("--json --csv", "not both"),
        ("--render=ramp.npy", "is an input"),
        ("--render=x.png ramp.npy", "name a folder"),
        ("--plot=x.gif", "name a .png"),
        ("missing.tif", "missing.tif: No such file"),
    ],
)
def test_refusals(gnomon, ramp, flags, cause):
    before = ramp.read_bytes()
    assert cause in gnomon("stats", ramp.name, *flags.split(), code=1, cwd=ramp.parent).stderr
    assert list(ramp.parent.iterdir()) == [ramp] and ramp.read_bytes() == before
