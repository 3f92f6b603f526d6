"""What files say of their samples: series, axes, blanks, sign, polarity and alpha."""

import struct

import mrcfile
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image
from stack.oracle import check, noise

PACKINGS = [{}, {"compression": "zlib"}]


def pooled(arrays):
    return np.concatenate([array.ravel() for array in arrays])


def test_all_hdus_are_pooled_unless_one_is_chosen(stats, gnomon, tmp_path):
    path = tmp_path / "a.fits"
    arrays = [noise("u2", (4, 9)), noise("f4", (2, 5, 6)), noise("i2", (7, 8)), noise("u1", (7, 8))]
    hdus = [
        fits.PrimaryHDU(arrays[0]),
        fits.ImageHDU(arrays[1], name="SCI", ver=1),
        fits.BinTableHDU.from_columns([fits.Column("a", "J", array=[1])]),
        fits.CompImageHDU(arrays[2], name="SCI"),
        fits.CompImageHDU(arrays[3], name="DQ"),
        fits.CompImageHDU(arrays[3], name="MASK", compression_type="PLIO_1"),
    ]
    fits.HDUList(hdus).writeto(path)
    result = stats(path)
    check(result, pooled(arrays))
    assert [series["hdu"] for series in result["series"] if series["measured"]] == [0, 1, 3, 4]
    assert "left out HDU 5 (MASK)" in gnomon("stats", path).stderr
    check(stats(path, "--per-plane")[2], arrays[1][1])
    for flag, want in [("--hdu=0", 0), ("--hdu=3", 2), ("--hdu=sci,1", 1), ("--series=3", 3)]:
        result = stats(path, flag)
        check(result, arrays[want])
        assert result["shape"] == list(arrays[want].shape)
    check(stats(path, "--hdu=SCI"), pooled(arrays[1:3]))
    assert (
        "they are in 0 (PRIMARY), 1 (SCI,1), 3" in gnomon("stats", path, "--hdu=2", code=1).stderr
    )

    path.write_bytes(path.read_bytes()[: 3 * 2880 + 10])
    assert "truncated" in gnomon("stats", path, code=1).stderr
    check(stats(path, "--hdu=0"), arrays[0])


@pytest.mark.parametrize(
    ("dtypes", "name", "options"),
    [
        ("u1 u2 u1", "u16", {"metadata": None}),
        ("i1 u2", "i32", {"compression": "zlib"}),
        ("u4 i2", "i64", {}),
        ("f2 u1 i4", "f64", {"metadata": None, "compression": "zlib"}),
    ],
)
def test_pages_of_different_types(stats, tmp_path, dtypes, name, options):
    path, pages = tmp_path / "a.tif", [noise(dtype, (9, 11)) for dtype in dtypes.split()]
    with tifffile.TiffWriter(path, byteorder=">") as tiff:
        for page in pages:
            tiff.write(page, **options)
    result = stats(path)
    check(result, np.array(pages))
    assert result["type"] == name
    check(stats(path, "--series=1"), tifffile.imread(path, series=1))


@pytest.mark.parametrize("ome", [False, True])
def test_series_with_different_channels(stats, tmp_path, ome):
    path = tmp_path / "a.tif"
    arrays = {"CZYX": noise("u2", (2, 5, 8, 9)), "YXS": noise("u1", (12, 10, 3))}
    with tifffile.TiffWriter(path, ome=ome) as tiff:
        for axes, array in arrays.items():
            tiff.write(array, compression="zlib", metadata={"axes": axes, "Name": axes})
    check(stats(path), pooled(arrays.values()))
    for number, (axes, array) in enumerate(arrays.items()):
        result = stats(path, f"--series={axes if ome else number}")
        assert (result["axes"], result["shape"]) == (axes, list(array.shape))
        check(result["channels"][1], array.take(1, axes.index("S" if number else "C")))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("options", PACKINGS)
@pytest.mark.parametrize(
    ("axes", "shape"),
    [
        ("TCZYX", (2, 5, 6, 8, 9)),
        ("CZYX", (2, 4, 8, 9)),
        ("ZCYX", (5, 4, 8, 9)),
        ("ZYXC", (2, 8, 9, 5)),
        ("YXC", (8, 9, 4)),
    ],
)
def test_the_axes_that_tifffile_notes(stats, tmp_path, axes, shape, options):
    array = noise("u2", shape)
    tifffile.imwrite(tmp_path / "a.tif", array, metadata={"axes": axes}, **options)
    result = stats(tmp_path / "a.tif")
    assert (result["axes"], result["shape"]) == (axes, list(shape))
    for got, want in zip(result["channels"], np.moveaxis(array, axes.index("C"), 0), strict=True):
        check(got, want)


@pytest.mark.parametrize("options", [{}, {"planarconfig": 2, "compression": "zlib"}])
@pytest.mark.parametrize("kind", ["mask", "data", "data that saturates", "four masks"])
def test_an_alpha_that_is_no_mask_is_data(stats, tmp_path, options, kind):
    array = noise("u2", (9, 10, 4)) // 2
    if kind != "data":
        array[0, 0, 3] = 65535
    if kind == "mask":
        array[1:5, :, 3], array[5:, :, 3] = 65535, 0
    if kind == "four masks":
        array = array % 2 * 65535
    stored = np.moveaxis(array, 2, 0) if options else array
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", **options)
    check(stats(tmp_path / "a.tif"), array[..., : 3 if kind == "mask" else 4])


@pytest.mark.parametrize("options", [{}, {"metadata": None}, {"extrasamples": ["assocalpha"]}])
def test_a_fourth_channel_that_saturates_is_data_and_a_fade_is_not(stats, tmp_path, options):
    array = noise("u1", (20, 30, 4))
    array[:2, :, 3] = 255
    tifffile.imwrite(tmp_path / "a.tif", array, photometric="rgb", **options)
    check(stats(tmp_path / "a.tif"), array)
    array[..., 3] = np.linspace(0, 255, 30)
    tifffile.imwrite(tmp_path / "a.tif", array, photometric="rgb", **options)
    check(stats(tmp_path / "a.tif"), array[..., :3])


def test_no_data_that_only_the_first_page_states(stats, tmp_path):
    array = noise("u1", (5, 8, 9)).astype("i2")
    array[:, :2] = -9999
    tifffile.imwrite(
        tmp_path / "a.tif", array, metadata=None, extratags=[(42113, "s", 0, "-9999", True)]
    )
    check(stats(tmp_path / "a.tif"), array[:, 2:].ravel(), blanks=5 * 2 * 9)


def test_a_mask_page_is_named(gnomon, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(noise("u2", (8, 9)))
        tiff.write(np.ones((8, 9), bool), subfiletype=4, photometric="mask")
    assert "its mask page is not applied" in gnomon("stats", tmp_path / "a.tif").stderr


@pytest.mark.parametrize(
    ("dtype", "text", "value"),
    [
        ("f4", "-9999.9", -9999.9),
        ("f4", "-3.40282e+38", np.finfo("f4").min),
        ("f8", "-1.79769313486232e+308", np.finfo("f8").min),
        ("f8", "1.79769e+308", np.finfo("f8").max),
        ("f8", "-3.40282346638529e+38", np.finfo("f4").min),
        ("f8", "1e+100", 1e100),
        ("f2", "0.1", 0.1),
        ("i2", "-32768", -32768),
        ("u1", "255", 255),
        ("u4", "0", 0),
        ("i8", str(-(2**63)), -(2**63)),
    ],
)
def test_no_data_is_no_sample(stats, render, tmp_path, dtype, text, value):
    path, array = tmp_path / "a.tif", noise(dtype.replace("i8", "i4"), (30, 40)).astype(dtype)
    array[3:11], array[20, ::3] = value, value
    tifffile.imwrite(path, array, extratags=[(42113, "s", 0, text, True)])
    blank = (array == array[3, 0]) | ~np.isfinite(array)
    result = stats(path)
    check(result, array[~blank], blanks=blank.sum())
    assert result["type"] == f"{dtype[0]}{8 * array.itemsize}"
    assert ((np.ptp(render(path), axis=2) > 0) == blank).all()


def test_blank_pixels_are_not_black(stats, tmp_path):
    rgb = noise("u1", (20, 30, 3))
    rgb[:5] = 0
    tifffile.imwrite(tmp_path / "a.tif", rgb, extratags=[(42113, "s", 0, "0", True)])
    display = stats(tmp_path / "a.tif")["display"]
    assert (display["black"], sum(display["luma"])) == (0, rgb.all(2).sum())


def test_white_is_zero(stats, render, tmp_path):
    array = np.arange(256, dtype="u1").reshape(16, 16)
    tifffile.imwrite(tmp_path / "a.tif", array, photometric="miniswhite")
    assert stats(tmp_path / "a.tif")["inverted"]
    shown = np.asarray(Image.open(tmp_path / "a.tif"))
    assert (render(tmp_path / "a.tif", "--percentile=0,100")[..., 0] == shown).all()


def test_signed_samples_of_imagej(stats, tmp_path):
    array = noise("i2", (8, 9))
    description = "ImageJ=1.54f\ncf=0\nc0=-32768.0\nc1=1.0\nvunit=Gray Value\n"
    stored = (array.astype(int) + 32768).astype("u2")
    tifffile.imwrite(tmp_path / "a.tif", stored, description=description, metadata=None)
    check(stats(tmp_path / "a.tif"), array)


def test_the_planes_of_metamorph(stats, tmp_path):
    path, array = tmp_path / "a.stk", noise("u2", (5, 8, 9))
    tifffile.imwrite(path, array[0], metadata=None, extratags=[(33629, 5, 5, [1] * 10, True)])
    path.write_bytes(path.read_bytes() + array[1:].tobytes())
    check(stats(path), array)


def write_mrc(path, samples, shape, mode, imod_flags=None, ends=(0, -1)):
    with mrcfile.new(path, np.zeros((1, 1), "i1")) as mrc:
        header = mrc.header.copy()
    header.nz, header.ny, header.nx = shape
    header.mode, header.dmin, header.dmax = mode, *ends
    start = bytearray(header.tobytes())
    if imod_flags is not None:
        start[152:160] = struct.pack("<4si", b"IMOD", imod_flags)
    path.write_bytes(start + samples.tobytes())


@pytest.mark.parametrize(
    ("dtype", "shape", "mode", "header"),
    [
        ("u1", (2, 6, 7), 0, {"imod_flags": 0}),
        ("i1", (2, 6, 7), 0, {"imod_flags": 1, "ends": (0, 255)}),
        ("u1", (2, 6, 7), 0, {"ends": (0, 255)}),
        ("u2", (2, 6, 7), 1, {"ends": (3, 65000)}),
        ("u1", (2, 6, 7, 3), 16, {}),
    ],
)
def test_the_sign_and_colours_of_mrc(stats, tmp_path, dtype, shape, mode, header):
    array = noise(dtype, shape)
    write_mrc(tmp_path / "a.mrc", array, shape[:3], mode, **header)
    check(stats(tmp_path / "a.mrc", "--per-plane")[1], array[1])


@pytest.mark.parametrize(("width", "mode"), [(7, 101), (8, 101), (8, 0)])
def test_four_bit_mrc(stats, tmp_path, width, mode):
    array = noise("u1", (3, 5, 8)) >> 4
    packed = array[..., ::2] | array[..., 1::2] << 4
    write_mrc(tmp_path / "a.mrc", packed, (3, 5, width if mode else 4), mode, imod_flags=16)
    result = stats(tmp_path / "a.mrc")
    check(result, array[..., :width], ceiling=15)
    assert result["shape"] == [3, 5, width]


def test_an_animation_is_not_taken_for_a_picture_in_silence(gnomon, tmp_path):
    frames = [Image.new("L", (4, 4), value) for value in (1, 2)]
    frames[0].save(tmp_path / "a.png", save_all=True, append_images=frames[1:])
    assert "first picture of an animation" in gnomon("stats", tmp_path / "a.png").stderr
