"""What `gnomon stats --json` must say of an array."""

import numpy as np


def noise(dtype, shape, finite=False):
    rng, dtype = np.random.default_rng(len(shape)), np.dtype(dtype)
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, endpoint=True).astype(dtype)
    array = rng.normal(3, 10, shape).astype(dtype)
    if not finite:
        array.flat[[1, 5]] = np.nan, -np.inf
    return array


def check(result, array, percentiles=(1, 99), log=False):
    finite = np.sort(array[np.isfinite(array)].astype(float))
    low, high = finite[0], finite[-1]
    assert (result["count"], result["nonfinite"]) == (finite.size, array.size - finite.size)
    assert (result["min"], result["max"]) == (low, high)
    limits = [finite[int((finite.size - 1) * (p / 100))] for p in percentiles]
    assert result["limits"] == (limits if limits[0] < limits[1] else [low, high])

    def running_totals(positions):
        return np.bincount(positions.astype(int).clip(0, 255), minlength=256).cumsum()

    x = np.sign(finite) * np.log1p(np.abs(finite)) if log else finite
    places = 256 * (x - x[0]) / (x[-1] - x[0]) if low < high else np.full(x.size, 128)
    slack = 0.001 if log or array.dtype.kind == "f" else 0
    totals = np.cumsum(result["histogram"])
    assert (running_totals(places + slack) <= totals).all()
    assert (totals <= running_totals(places - slack)).all()
