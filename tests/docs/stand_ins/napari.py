"""Stands in for napari, which needs Qt and OpenGL."""


def imshow(data, *, contrast_limits):
    low, high = contrast_limits
    assert data.ndim >= 2 and float(low) < float(high)
