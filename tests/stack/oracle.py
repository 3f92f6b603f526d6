"""What `gnomon stats --json` must say of an array."""

import numpy as np

CURVES = {"asinh": lambda t: np.arcsinh(10 * t) / np.arcsinh(10), "sqrt": np.sqrt}


def noise(dtype, shape, finite=False):
    rng, dtype = np.random.default_rng(len(shape)), np.dtype(dtype)
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, endpoint=True).astype(dtype)
    array = rng.normal(3, 10, shape).astype(dtype)
    if not finite:
        array.flat[[1, 5]] = np.nan, -np.inf
    return array


def check(result, array, percentiles=(1, 99), scale="linear", blanks=0, ceiling=None):
    finite = np.sort(array[np.isfinite(array)].astype(float))
    low, high = finite[0], finite[-1]
    assert (result["count"], result["nonfinite"]) == (
        finite.size,
        blanks + array.size - finite.size,
    )
    assert (result["min"], result["max"]) == (low, high)
    assert abs(result["mean"] - finite.mean()) <= 1e-13 * max(-low, high)
    assert abs(result["std"] - finite.std()) <= 1e-11 * finite.std()
    if ceiling:
        assert result["saturated"] == (finite == ceiling).sum()
    limits = [finite[int((finite.size - 1) * (p / 100))] for p in percentiles]
    assert result["limits"] == (limits if limits[0] < limits[1] else [low, high])

    def running_totals(positions):
        return np.bincount(positions.astype(int).clip(0, 255), minlength=256).cumsum()

    x = np.sign(finite) * np.log1p(np.abs(finite)) if scale == "log" else finite
    places = 256 * (x - x[0]) / (x[-1] - x[0]) if low < high else np.full(x.size, 128)
    places = 256 * CURVES.get(scale, lambda t: t)(places / 256)
    slack = 0.001 if scale != "linear" or array.dtype.kind == "f" else 0
    totals = np.cumsum(result["histogram"])
    assert (running_totals(places + slack) <= totals).all()
    assert (totals <= running_totals(places - slack)).all()
