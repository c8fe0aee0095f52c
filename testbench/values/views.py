"""Arrays that keep their strides, and the memory that they share, on the way to another process."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from testbench.values.types import Array

# Position, region, byte offset, dtype, shape and strides.
View = tuple[int, int, int, str, Sequence[int], Sequence[int]]


def to_regions(arrays: Mapping[int, Array]) -> tuple[list[Array], list[View]]:
    """Copy the arrays into flat regions, one for each group whose memory overlaps."""
    spans: list[list[int]] = []
    views: list[View] = []
    bounds = {position: np.lib.array_utils.byte_bounds(array) for position, array in arrays.items()}
    for position in sorted(arrays, key=bounds.__getitem__):
        array, (low, high) = arrays[position], bounds[position]
        if not spans or low >= spans[-1][1]:
            # Starting on a multiple of 64 keeps whatever alignment the caller's array has.
            spans.append([low - low % 64, high])
        spans[-1][1] = max(spans[-1][1], high, array.ctypes.data)
        offset = array.ctypes.data - spans[-1][0] if array.size else 0
        views.append((position, len(spans) - 1, offset, array.dtype.str, array.shape, array.strides))
    regions: list[Array] = [np.zeros(high - low, np.uint8) for low, high in spans]
    for position, view in from_regions(regions, views).items():
        view[...] = arrays[position]
    return regions, views


def from_regions(regions: Sequence[Array], views: Sequence[Any]) -> dict[int, Array]:
    return {
        position: np.ndarray(shape, dtype, regions[region], offset, strides if all(shape) else None)
        for position, region, offset, dtype, shape, strides in views
    }
