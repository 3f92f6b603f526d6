"""Reading arrays that are not in memory, a block at a time."""

import itertools
import math
import mmap
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _base

BLOCK_BYTES = 32 << 20

Index = tuple[slice, ...]


def mapping_of(array: object) -> mmap.mmap | None:
    """That of a large memory map, unless it is copy-on-write, and so has pages to lose."""
    if not isinstance(array, np.ndarray) or array.nbytes <= BLOCK_BYTES:
        return None
    while isinstance(array, np.ndarray) and not isinstance(array.base, mmap.mmap):
        array = array.base
    shared = isinstance(array, np.memmap) and array.mode != "c"
    return array.base if shared else None  # type: ignore[attr-defined]


def is_chunked(array: object) -> bool:
    if isinstance(array, np.ndarray | np.generic):
        return mapping_of(array) is not None
    has_type = isinstance(getattr(array, "dtype", None), np.dtype)
    return has_type and hasattr(array, "__getitem__") and bool(getattr(array, "shape", None))


def with_mask(value: Any, name: str = "an array") -> tuple[NDArray[Any], Any]:
    """The mask is None unless the value is a masked array."""
    if hasattr(value, "__dask_graph__"):  # Converting it would drop its mask.
        value = value.compute()
    mask = getattr(value, "mask", None) if hasattr(value, "filled") else None
    return _base.numeric(value, name), mask


def nan_where(mask: Any, array: NDArray[Any]) -> NDArray[Any]:
    return np.where(mask, np.array(np.nan, np.promote_types(array.dtype, np.float32)), array)


def in_memory(value: object) -> NDArray[Any]:
    """Masked elements become NaN."""
    array, mask = with_mask(value)
    return nan_where(mask, array) if np.any(mask) else array


class Blocks:
    """Cuts an array of h5py, Zarr, Dask or the like into blocks of whole chunks."""

    def __init__(self, array: Any, reduced: Sequence[int]) -> None:
        self.array, self.mapping = array, mapping_of(array)
        self.shape = [_base.integer(n, "the length of an axis", 0, 2**62) for n in array.shape]
        if 0 in self.shape:
            raise ValueError("the array is empty")
        # The axes that are nearest together in storage come first.
        axes = list(range(len(self.shape)))[::-1]
        if self.mapping is not None:
            axes.sort(key=lambda axis: abs(array.strides[axis]))
        self.block = self._chunk()
        self._grow([axis for axis in axes if axis in reduced])
        self.reduced = reduced
        self.integers = True  # Whether the blocks that were read held only those.
        self.whole = all(self.block[axis] >= self.shape[axis] for axis in reduced)
        self._grow(axes if self.whole else [])

    def _chunk(self) -> list[int]:
        chunks = getattr(self.array, "chunks", None)
        if not isinstance(chunks, tuple) or len(chunks) != len(self.shape):
            return [1] * len(self.shape)
        sides = [int(np.max(side)) for side in chunks]  # Dask lists the length of each.
        return [max(min(side, n), 1) for side, n in zip(sides, self.shape, strict=True)]

    def _grow(self, axes: Iterable[int]) -> None:
        for axis in axes:
            room = BLOCK_BYTES // (math.prod(self.block) * max(self.array.dtype.itemsize, 1))
            self.block[axis] = min(self.block[axis] * max(room, 1), self.shape[axis])

    def indices(self, axes: Iterable[int], within: Index | None = None) -> Iterator[Index]:
        """Those of the blocks along `axes`. The other axes are as in `within`, or whole."""
        choices = [[part] for part in within or [slice(0, n) for n in self.shape]]
        for axis in axes:
            n, step = self.shape[axis], self.block[axis]
            choices[axis] = [slice(at, min(at + step, n)) for at in range(0, n, step)]
        return itertools.product(*choices)

    def read(self, index: Index) -> NDArray[Any]:
        if self.mapping is not None:  # The pages stay in the system's cache, but not with us.
            self.mapping.madvise(mmap.MADV_DONTNEED)
        block, mask = with_mask(self.array[index])
        self.integers &= block.dtype.kind != "f"  # netCDF4 scales the integers that it stores.
        if mask is not None:  # Even if nothing is masked here, so that all blocks have one type.
            block = nan_where(mask, block)
        if block.shape != tuple(part.stop - part.start for part in index):
            raise ValueError(f"the array gave a block of shape {block.shape} for {index}")
        return block
