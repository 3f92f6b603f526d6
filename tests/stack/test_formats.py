"""`gnomon stats` on each format, against tifffile, astropy, mrcfile, NumPy and Pillow."""

import gzip
import itertools
import json
import resource
import struct
import subprocess

import imagecodecs
import mrcfile
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image
from stack.oracle import check, noise


def check_stack(stats, path, array, planes=None, channel_axis=None):
    """`planes` is the array as a list of planes, if that is not all but its last two axes."""
    result = stats(path)
    assert result["shape"] == list(array.shape)
    check(result, array)
    if channel_axis is None:
        assert "channels" not in result
    else:
        for got, want in zip(result["channels"], np.moveaxis(array, channel_axis, 0), strict=True):
            check(got, want)
    planes = array.reshape(-1, *array.shape[-2:]) if planes is None else planes
    for got, want in zip(stats(path, "--per-plane"), planes, strict=True):
        check(got, want)
    return result


TIFF_LAYOUTS = {
    "plain": {},
    "big-endian": {"byteorder": ">"},
    "bigtiff": {"bigtiff": True, "rowsperstrip": 5},
    "tiles": {"tile": (16, 16), "byteorder": ">"},
    "predictor": {"compression": "zlib", "predictor": True, "rowsperstrip": 7},
    "lzw tiles": {"compression": "lzw", "tile": (16, 32)},
    "one directory": {"truncate": True},
}


@pytest.mark.parametrize(
    ("layout", "dtype"),
    list(zip([*TIFF_LAYOUTS] * 2, itertools.cycle(["i1", "u2", "f2", "i4", "f8"]))),
)
def test_tiff(stats, tmp_path, dtype, layout):
    array = noise(dtype, (2, 3, 21, 37))
    tifffile.imwrite(tmp_path / "a.tif", array, photometric="minisblack", **TIFF_LAYOUTS[layout])
    check_stack(stats, tmp_path / "a.tif", array)


@pytest.mark.parametrize("bits", [1, 4, 12, 20])
def test_tiff_packed_bits(stats, tmp_path, bits):
    array = (noise("u4", (9, 13)) >> 32 - bits).astype(np.min_scalar_type(2**bits - 1))
    rows = (array[..., None] >> np.arange(bits)[::-1] & 1).reshape(9, -1).astype("u1")
    tags = {256: 13, 257: 9, 258: bits, 262: 1, 273: 86, 279: np.packbits(rows, 1).size}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    path = tmp_path / "a.tif"
    path.write_bytes(b"II*\0\x08\0\0\0\6\0" + entries + bytes(4) + np.packbits(rows, 1).tobytes())
    check_stack(stats, path, array)


@pytest.mark.parametrize("layout", ["plain", "lzw tiles"])
def test_tiff_colour(stats, tmp_path, layout):
    path, rgba = tmp_path / "a.tif", noise("u2", (2, 20, 35, 4))
    rgba[..., 3] = np.where(rgba[..., 3] > 9999, 65535, 0)
    tifffile.imwrite(path, rgba, photometric="rgb", **TIFF_LAYOUTS[layout])
    check_stack(stats, path, rgba[..., :3], rgba[..., :3], channel_axis=3)
    planar = np.moveaxis(rgba, 3, 1)
    tifffile.imwrite(path, planar, photometric="rgb", planarconfig=2, **TIFF_LAYOUTS[layout])
    check_stack(stats, path, planar[:, :3], planar[:, :3], channel_axis=1)


def test_tiff_pages_of_different_sizes_without_thumbnails(stats, tmp_path):
    pages = [noise("u2", (20, 30)), noise("u2", (40, 10))]
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(np.zeros((4, 4), "u2"), subfiletype=1)
        for page in pages:
            tiff.write(page, compression="zlib")
        tiff.write(np.zeros((4, 6, 3), "u1"))
    check(stats(tmp_path / "a.tif"), np.concatenate([page.ravel() for page in pages]))
    for got, want in zip(stats(tmp_path / "a.tif", "--per-plane"), pages, strict=True):
        check(got, want)


@pytest.mark.parametrize("options", [{}, {"truncate": True}, {"compression": "zlib"}])
def test_imagej(stats, tmp_path, options):
    array = noise("f4", (2, 3, 2, 10, 12))
    tifffile.imwrite(tmp_path / "a.tif", array, imagej=True, byteorder=">", **options)
    check_stack(stats, tmp_path / "a.tif", array, array.reshape(6, -1), channel_axis=2)


@pytest.mark.parametrize("axes", ["TZCYX", "CZTYX", "TCZYX"])
def test_ome(stats, tmp_path, axes):
    path, array, at = tmp_path / "a.ome.tif", noise("u2", (2, 3, 4, 10, 12)), axes.index("C")
    names = [f"<dye {c}>" for c in range(array.shape[at])]
    tifffile.imwrite(
        path, array, photometric=1, metadata={"axes": axes, "Channel": {"Name": names}}
    )
    planes = np.moveaxis(array, at, 2).reshape(24 // len(names), -1)
    result = check_stack(stats, path, array, planes, channel_axis=at)
    assert [channel["name"] for channel in result["channels"]] == names


def test_ome_planes_in_their_own_order(stats, tmp_path):
    array, channels = noise("u1", (4, 8, 9)), [1, 0, 0, 1]
    places = "".join(
        f'<TiffData IFD="{i}" FirstC="{c}" FirstZ="{i // 2}"/>' for i, c in enumerate(channels)
    )
    pixels = f'<Pixels DimensionOrder="XYCZT" SizeC="2" SizeZ="2">{places}</Pixels>'
    xml = b"\xef\xbb\xbf<OME><Image Name='5 \xb5m'>" + pixels.encode() + b"</Image></OME>"
    tifffile.imwrite(tmp_path / "a.tif", array, photometric=1, description=xml, metadata=None)
    check(stats(tmp_path / "a.tif")["channels"][0], array[1:3])


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "<u4", ">f2", ">f4", "<f8", "<i8", ">u8"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy(stats, tmp_path, dtype, order):
    source = {"?": "u1", "<i8": "i4", ">u8": "u4"}.get(dtype, dtype)
    array = noise(source, (2, 3, 5, 4))
    array = np.asarray(array > 99 if dtype == "?" else array, dtype, order)
    with open(tmp_path / "a.npy", "wb") as file:
        np.lib.format.write_array(file, array, version=(1 + array.itemsize % 3, 0))
    check_stack(stats, tmp_path / "a.npy", array)


@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_colour_and_few_axes(stats, tmp_path, order):
    array = np.asarray(noise("f4", (2, 33, 40, 3)), order=order)
    np.save(tmp_path / "a.npy", array)
    check_stack(stats, tmp_path / "a.npy", array, array, channel_axis=3)
    for few in (array[0, 0, :, 0], np.float32(3).reshape(())):
        np.save(tmp_path / "a.npy", few)
        check_stack(stats, tmp_path / "a.npy", few, [few])


@pytest.mark.parametrize(
    ("dtype", "stamp"),
    [("i1", None), ("<i2", b"\x11\x11\0\0"), (">f4", None), (">u2", bytes(4)), ("<f2", b"DA\0\0")],
)
def test_mrc(stats, tmp_path, dtype, stamp):
    path, array = tmp_path / "a.mrc", noise(dtype, (3, 10, 7), finite=True)
    with mrcfile.new(path, array) as mrc:
        mrc.set_extended_header(np.full(37, 255, "u1"))
    if stamp:
        path.write_bytes(path.read_bytes()[:212] + stamp + path.read_bytes()[216:])
    check_stack(stats, path, array)


FITS_SCALINGS = [
    ("u1", {}), ("i1", {}), ("i2", {}), ("u2", {}), ("u4", {}), ("f4", {}), ("f8", {}),
    ("i2", {"BSCALE": 0.37, "BZERO": 5.5}),
    ("i4", {"BSCALE": 1e-3}),
    ("f4", {"BZERO": 2}),
    ("i2", {"BLANK": 7}),
]  # fmt: skip


@pytest.mark.parametrize(("dtype", "cards"), FITS_SCALINGS)
def test_fits(stats, tmp_path, dtype, cards):
    array = noise(dtype, (3, 10, 7))
    array[0, 0, :3] = 7, 0, 7
    image = fits.ImageHDU(array)
    image.header.update(cards)
    table = fits.BinTableHDU.from_columns([fits.Column("a", "PJ()", array=[[1] * 900, [2]])])
    fits.HDUList([fits.PrimaryHDU(), table, image]).writeto(tmp_path / "a.fits")
    want = fits.getdata(tmp_path / "a.fits", 2)
    check_stack(stats, tmp_path / "a.fits", want)
    if cards:
        (tmp_path / "a.fits.gz").write_bytes(gzip.compress((tmp_path / "a.fits").read_bytes()))
        check(stats(tmp_path / "a.fits.gz"), want)


@pytest.mark.parametrize(
    ("dtype", "shape", "cards", "options"),
    [
        ("u2", (11, 50), {}, {}),
        ("i2", (3, 10, 7), {"BLANK": 7}, {"compression_type": "GZIP_2", "tile_shape": (2, 4, 4)}),
        ("i4", (1, 2, 30, 7), {"BSCALE": 0.5}, {}),
        ("u1", (3, 40, 30), {}, {"tile_shape": (1, 16, 16)}),
        ("f4", (3, 10, 70), {}, {"quantize_method": 1}),
        ("f8", (3, 10, 7), {}, {"compression_type": "GZIP_1", "quantize_level": 0}),
    ],
)
def test_fits_in_compressed_tiles(stats, tmp_path, dtype, shape, cards, options):
    path, array = tmp_path / "a[1].fits.fz", noise(dtype, shape, finite=True)
    array.flat[3] = np.nan if dtype[0] == "f" else 7
    image = fits.CompImageHDU(array, **options)
    image.header.update(cards)
    image.writeto(path)
    check_stack(stats, path, fits.getdata(path))


@pytest.mark.parametrize(("low", "high"), [(-1, 2**31), (-(2**53), 2**53 - 1), (2**40, 2**40)])
def test_integers_past_32_bits_are_exact(stats, tmp_path, low, high):
    edges = [low + (high - low) * i // 256 for i in range(257)]
    values = [min(edge + step, high) for edge in edges for step in (0, 1)]
    halves = [values, [max(value // 2, low) for value in values]]
    array = np.array(halves).T[None]
    tifffile.imwrite(tmp_path / "a.tif", array, photometric=1, planarconfig=1)
    result = stats(tmp_path / "a.tif")
    for got, want in zip([result, *result["channels"]], [sum(halves, []), *halves], strict=True):
        want = sorted(want)
        span = want[-1] - want[0]
        bins = [min((value - want[0]) * 256 // span, 255) if span else 128 for value in want]
        assert got["histogram"] == np.bincount(bins, minlength=256).tolist()
        assert repr([got["min"], got["max"], got["type"]]) == repr([want[0], want[-1], "i64"])
        assert got["limits"] == [want[int((len(want) - 1) * p)] for p in (0.01, 0.99)]


@pytest.mark.parametrize("name", ["RGBA.png", "P.png", "RGB.jpg", "RGBA.webp", "P.bmp"])
def test_pictures(stats, tmp_path, name):
    Image.fromarray(noise("u1", (70, 90, 4))).convert("RGB").convert(name.split(".")[0]).save(
        tmp_path / name
    )
    rgb = np.asarray(Image.open(tmp_path / name).convert("RGB"))
    display = check_stack(stats, tmp_path / name, rgb, [rgb], channel_axis=2)["display"]
    assert display["green"] == np.bincount(rgb[..., 1].ravel(), minlength=256).tolist()
    assert display["clipped"] == (rgb == 255).any(2).sum()
    assert sum(display["luma"]) == 70 * 90


def test_deep_png_with_alpha(stats, tmp_path):
    array = noise("u2", (10, 12, 2))
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(array))
    check_stack(stats, tmp_path / "a.png", array[..., 0])


def test_real_files(gnomon, data):
    def read_tiff(path):
        with tifffile.TiffFile(path) as tiff:
            return np.concatenate([page.asarray().ravel() for page in tiff.pages])

    def read_fits(path):
        with fits.open(path) as hdus:
            return np.array([hdu.data for hdu in hdus[1:]])

    readers = {".tif": read_tiff, ".map": mrcfile.read, ".fits": read_fits, ".npy": np.load}
    paths = sorted((data / "sci").iterdir())
    assert len(paths) > 10
    for line, path in zip(
        gnomon("stats", "--json", *paths).stdout.splitlines(), paths, strict=True
    ):
        check(json.loads(line), readers[path.suffix](path))


WRITERS = {
    "a.npy": np.save,
    "a.tif": lambda path, array: tifffile.imwrite(path, array, imagej=True, truncate=True),
    "z.tif": lambda path, array: tifffile.imwrite(path, array, compression="zlib"),
    "a.mrc": mrcfile.write,
    "a.fits": fits.writeto,
}


@pytest.mark.parametrize("name", WRITERS)
def test_truncated_files_are_errors(gnomon, tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path, noise("u2", (5, 48, 60)))
    whole = path.read_bytes()
    cuts = {tmp_path / f"{size}{name}": size for size in (40, len(whole) // 2, len(whole) - 300)}
    for cut, size in cuts.items():
        cut.write_bytes(whole[:size])
    result = gnomon("stats", *cuts, code=1)
    for line, cut in zip(result.stderr.splitlines(), cuts, strict=True):
        assert f"{cut}: " in line and "truncated" in line and not result.stdout


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}], object), "Python objects"),
        (np.zeros(3, "c8"), "not a real number"),
        (np.zeros(3, "i4,f4"), "records"),
        (np.zeros((0, 3)), "empty"),
    ],
)
def test_npy_refusals(gnomon, tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    assert cause in gnomon("stats", tmp_path / "a.npy", code=1).stderr


def test_a_stack_of_over_four_billion_samples_streams(gnomon, tmp_path):
    if gnomon.sanitized:
        pytest.skip("too slow under sanitizers")
    array = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", "u1", (4100, 1024, 1024))
    array[-1, -1, -2:] = 100, 200
    del array
    command = [gnomon.path, "stats", "--json", "--workers=2", tmp_path / "a.npy"]
    result = json.loads(subprocess.check_output(command, **gnomon.cap(600, 60, resource.RLIMIT_AS)))
    (tmp_path / "a.npy").unlink()
    assert [result["histogram"][i] for i in (0, 128, 255)] == [4100 * 2**20 - 2, 1, 1]


@pytest.mark.parametrize("shape", [(70, 1024, 1024), (2, 6000, 6000)])
def test_a_compressed_stack_is_decoded_in_parts(gnomon, tmp_path, shape):
    if gnomon.sanitized:
        pytest.skip("too slow under sanitizers")
    array = np.zeros(shape, "u4")
    array[-1, -1, -2:], array[0, 0, 0] = (100, 200), 50
    tifffile.imwrite(tmp_path / "a.tif", array, compression="zstd", tile=(512, 512))
    command = [gnomon.path, "stats", "--json", "--workers=2", tmp_path / "a.tif"]
    result = json.loads(subprocess.check_output(command))
    assert [result["histogram"][i] for i in (0, 64, 128, 255)] == [array.size - 3, 1, 1, 1]


@pytest.mark.parametrize("layout", [{"tile": (16, 16, 16)}, {"tile": (1, 16, 16)}, {}])
def test_a_page_with_a_depth_is_not_taken_for_its_first_slice(gnomon, tmp_path, layout):
    volume = np.zeros((5, 32, 32), "u2")
    tifffile.imwrite(tmp_path / "a.tif", volume, volumetric=True, **layout)
    assert "with a depth" in gnomon("stats", tmp_path / "a.tif", code=1).stderr
