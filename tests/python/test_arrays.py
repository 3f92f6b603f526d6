"""stats, colorize and raw, against NumPy, matplotlib and the command."""

import json
import pickle
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from conftest import Gnomon
from raw.dng import scene, write_dng

import gnomon
from gnomon import _chunks

TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


def samples(rng, shape, dtype):
    if dtype == "?":
        return rng.random(shape) < 0.3
    if dtype[0] == "f":
        return (rng.standard_normal(shape) * 100).astype(dtype)
    limits = np.iinfo(dtype)
    bits = int(rng.choice([7, 8, 9, 15, 16, 17, 31, 32, 33, 53])) if limits.bits == 64 else 32
    low = max(limits.min, -(2**bits) * int(rng.choice([0, 1, 1])))
    return rng.integers(low, min(limits.max + 1, 2**bits), shape, dtype)


def scattered(rng, array):
    """The same values at other strides, alignment and byte order."""
    order = rng.permutation(array.ndim)
    steps = rng.choice([1, 1, 1, -1, 2, -3], array.ndim)
    stored = array.dtype.newbyteorder(rng.choice(["=", "S"]))
    record = np.dtype([("gap", "u1", (int(rng.choice([0, 0, 1])),)), ("value", stored)])
    sides = [array.shape[axis] * abs(steps[axis]) + rng.integers(2) for axis in order]
    view = np.ones(sides, record)["value"].transpose(np.argsort(order))
    view = view[(*(slice(None, None, step) for step in steps), ...)]
    view = view[(*map(slice, array.shape), ...)]
    view[...] = array
    return view


def check(s, array, percentiles=(1, 99)):
    finite = array[np.isfinite(array)].astype("f8")
    low, high = np.percentile(finite, percentiles, method="lower")
    assert (s.min, s.max) == (finite.min(), finite.max())
    assert s.limits == ((low, high) if low < high else (s.min, s.max))
    assert (s.count, s.nonfinite) == (finite.size, array.size - finite.size)
    tolerance = 1e-9 * np.abs(finite).max()
    assert s.mean == pytest.approx(finite.mean(), abs=tolerance)
    assert s.std == pytest.approx(finite.std(), abs=1000 * tolerance)
    assert s.histogram.sum() == s.count
    if s.min == s.max:
        return
    if array.dtype.kind == "f":  # A sample next to an edge may land on either side.
        below = np.searchsorted(
            np.sort(finite), s.edges[1:-1] + np.c_[[-1e-5, 1e-5]] * np.ptp(finite)
        )
        assert np.all(
            (below[0] <= s.histogram.cumsum()[:-1]) & (s.histogram.cumsum()[:-1] <= below[1])
        )
    else:
        bins = (finite.astype("i8") - s.min) * 256 // (s.max - s.min)
        assert np.array_equal(s.histogram, np.bincount(bins.clip(0, 255), minlength=256))


def same(a, b):
    return all(np.array_equal(value, vars(b)[name]) for name, value in vars(a).items())


@pytest.mark.parametrize("dtype", TYPES)
def test_any_layout_and_axes(dtype):
    rng = np.random.default_rng(TYPES.index(dtype))
    for _ in range(60):
        array = np.asarray(samples(rng, rng.choice([1, 2, 3, 5, 21], rng.integers(4)), dtype))
        view = scattered(rng, array)
        percentiles = rng.uniform(0, 40), rng.uniform(60, 100)
        check(gnomon.stats(view, percentiles), array, percentiles)
        assert gnomon.limits(view, percentiles) == gnomon.stats(array, percentiles).limits
        assert np.array_equal(gnomon.colorize(view, (0, 1)), gnomon.colorize(array, (0, 1)))

        axis = tuple(i - array.ndim for i in range(array.ndim) if i == 1 or rng.random() < 0.6)
        s = gnomon.stats(view, axis=axis)
        assert np.array_equal(s.min, array.min(axis)) and np.array_equal(s.max, array.max(axis))
        assert np.array_equal(gnomon.limits(view, axis=axis), s.limits)
        if s.shape:
            at = tuple(rng.integers(s.shape))
            check(s[at], np.moveaxis(array, axis, range(-len(axis), 0))[(*at, ...)])


@pytest.mark.parametrize("dtype", [">f4", "i8", "u2"])
def test_more_than_is_gathered_at_once(dtype):
    array = samples(np.random.default_rng(1), (1100, 2000), dtype.lstrip(">")).astype(dtype)
    s = gnomon.stats(array[::-1, ::2])
    check(s, array[:, ::2])
    assert gnomon.limits(array[::-1, ::2]) == gnomon.limits(array[:, ::2].copy()) == s.limits


def test_an_array_is_not_copied():
    array = np.zeros((1000, 1000), ">f4")[:, ::-1].T
    gnomon.stats(array[:2])
    tracemalloc.start()
    gnomon.stats(array)
    assert tracemalloc.get_traced_memory()[1] < 100_000
    tracemalloc.stop()


def test_what_is_no_sample():
    array = np.array([1, np.nan, 5, -np.inf, 3], "f4")
    check(gnomon.stats(array), array)
    assert gnomon.stats(array[1:2]).count == 0
    masked = gnomon.stats(np.ma.masked_equal([7, -9999, 2, 4], -9999))
    assert (masked.min, masked.max, masked.nonfinite) == (2, 7, 1)
    with pytest.raises(ValueError, match=r"2\^53"):
        gnomon.stats([0, 2**60])
    assert gnomon.stats(np.arange(1001), (99.9, 100)).limits == (999, 1000)
    with pytest.raises(ValueError, match="0.1 apart"):
        gnomon.stats(array, (99.95, 99.99))
    with pytest.raises(ValueError, match="empty"):
        gnomon.stats(np.zeros((3, 0)))


def chunked_forms(array, chunks, folder):
    import dask.array
    import h5py
    import zarr

    file = h5py.File(folder / "a.h5", "w")
    yield file.create_dataset("chunked", data=array, chunks=chunks)
    yield file.create_dataset("plain", data=array)
    yield zarr.array(array, chunks=chunks)
    yield dask.array.from_array(array, chunks)
    np.save(folder / "a.npy", np.asfortranarray(array))
    yield np.load(folder / "a.npy", "r")


@pytest.mark.parametrize("dtype", [">f4", "i8"])
def test_chunked_arrays_are_exact(dtype, tmp_path, monkeypatch):
    array = samples(np.random.default_rng(2), (3, 40, 50), dtype.lstrip(">")).astype(dtype)
    for form in chunked_forms(array, (2, 30, 32), tmp_path):
        for room, axis in (3000, None), (3000, (1, 2)), (array.nbytes - 1, (1, 2)), (9000, 1):
            monkeypatch.setattr(_chunks, "BLOCK_BYTES", room)
            assert same(gnomon.stats(form, axis=axis), gnomon.stats(array, axis=axis)), form


def test_a_dask_array_keeps_its_mask(monkeypatch):
    import dask.array

    array = np.arange(40, dtype="i2")
    array[33] = -9999
    lazy = dask.array.ma.masked_equal(dask.array.from_array(array, 10), -9999)
    monkeypatch.setattr(_chunks, "BLOCK_BYTES", 20)
    s = gnomon.stats(lazy)
    assert (s.min, s.max, s.nonfinite) == (0, 39, 1)
    assert np.array_equal(gnomon.colorize(lazy), gnomon.colorize(lazy.compute()))


def test_blocks_need_not_be_of_the_stored_type():
    class Scaled:
        shape, dtype = (4,), np.dtype("i2")

        def __getitem__(self, index):
            return np.array([0.25, 0.5, 0.75, 1.5])[index]

    assert gnomon.limits(Scaled(), (0, 100)) == (0.25, 1.5)


def test_a_chunked_array_is_read_in_small_blocks():
    class Ramp:
        shape, dtype, largest = (4, 6000, 6000), np.dtype("u1"), 0

        def __getitem__(self, index):
            shape = [part.stop - part.start for part in index]
            self.largest = max(self.largest, np.prod(shape))
            return np.full(shape, index[0].start, "u1")

    ramp = Ramp()
    s = gnomon.stats(ramp, (30, 70))
    assert (s.limits, s.mean, s.count) == ((1, 2), 1.5, 144_000_000)
    assert ramp.largest <= 32 << 20


def test_a_private_map_keeps_its_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(_chunks, "BLOCK_BYTES", 1000)
    np.save(tmp_path / "a.npy", np.zeros(10000, "u1"))
    for mode in "c", "r+":
        array = np.load(tmp_path / "a.npy", mode)
        array[5000] = 9
        assert gnomon.stats(array).max == array[5000] == 9


def test_files(tmp_path):
    array = samples(np.random.default_rng(3), (2, 3, 20, 30), "u2")
    path = tmp_path / "cells.ome.tif"
    tifffile.imwrite(path, array, metadata={"axes": "CZYX"}, photometric="minisblack")
    for axis in None, (2, 3), (1, 2, 3), (0, 2, 3):
        assert same(gnomon.stats(path, axis=axis), gnomon.stats(array, axis=axis))
    with pytest.raises(ValueError, match="CZYX"):
        gnomon.stats(path, axis=0)
    with pytest.raises(FileNotFoundError):
        gnomon.stats(tmp_path / "none.tif")
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(ValueError, match="cells.ome.tif"):
        gnomon.stats(str(path))


def test_a_files_axes_go_by_position_not_by_name(tmp_path):
    array, path = samples(np.random.default_rng(5), (3, 3, 3, 3), "u2"), tmp_path / "a.tif"
    tifffile.imwrite(path, array[0], metadata={"axes": "YXZ"}, photometric="minisblack")
    assert same(gnomon.stats(path, axis=(1, 2)), gnomon.stats(array[0], axis=(1, 2)))
    with pytest.raises(ValueError, match="YXZ"):
        gnomon.stats(path, axis=(0, 1))
    tifffile.imwrite(path, array, metadata={"axes": "CYXS"}, photometric="rgb")
    with pytest.raises(ValueError, match="CYXS"):
        gnomon.stats(path, axis=(0, 1, 2))


@pytest.mark.parametrize("name", ["magma", "viridis_r", "RdBu_r"])
def test_colours(name):
    from matplotlib import colormaps

    array = np.random.default_rng(4).integers(-50, 400, (300, 200))
    expected = colormaps[name](np.clip(array - 10, 0, 255), bytes=True)[..., :3]
    assert np.abs(gnomon.colorize(array, (10, 265), name) - expected.astype(int)).max() <= 1


def test_raw_agrees_with_the_command(tmp_path):
    path = tmp_path / "<a>.dng"
    write_dng(path, scene((64, 96), 4))
    report = gnomon.raw(path, black=(500, 510, 520))
    said = json.loads(Gnomon()("raw", "--json", "--black=500,510,520", path, code=None).stdout)
    assert report.verdict == said["verdict"] == "overexposed"
    assert [c.clipped_share for c in report.channels] == pytest.approx(said["clipped_share"])
    assert [c.black for c in report.channels] == [500, 510, 520]
    assert report.histogram[1].tolist() == said["histogram"]["green"]
    assert gnomon.raw(path, max_clipped=100).verdict == "ok"
    assert report.preview(24).shape == (16, 24, 3)
    assert "<a>.dng" in "".join(ElementTree.fromstring(report._repr_html_()).itertext())
    with pytest.raises(TypeError, match="Did you mean 'max_clipped'"):
        gnomon.raw(path, max_cliped=1)
    with pytest.raises(ValueError, match="max_clipped must be from 0 to 100"):
        gnomon.raw(path, max_clipped=101)
    assert "max_headroom : float, default 3" in gnomon.raw.__doc__


def test_results_show_themselves_and_travel():
    for s in gnomon.stats(np.arange(101)), gnomon.stats(np.eye(3), axis=0), gnomon.stats([np.nan]):
        assert "limits" in "".join(ElementTree.fromstring(s._repr_html_()).itertext())
        assert repr(pickle.loads(pickle.dumps(s))) == repr(s)
    assert "limits=(1, 99)" in repr(gnomon.stats(np.arange(101)))
