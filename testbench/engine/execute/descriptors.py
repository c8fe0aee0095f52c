"""Memref descriptors, as lists of 64-bit words: allocated, aligned, offset, sizes and strides."""

import ctypes
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from testbench.errors import malformed
from testbench.ir.types import Extents
from testbench.values.types import Array

_ZEROS = ctypes.create_string_buffer(64)
# The `allocated` pointer of a dense argument. The buffer is the caller's, so freeing it is a fault of the
# compiled code. `free` aborts on this pointer, where NumPy's own would corrupt the heap in silence.
BORROWED = ctypes.addressof(_ZEROS) + 33
# The lowering gives a `memref.global` this `allocated` pointer.
GLOBAL = 0xDEADBEEF
NOT_OURS_TO_FREE = frozenset({0, GLOBAL, BORROWED})


def address_of(array: Array) -> int:
    try:
        # This is three times as fast as `array.ctypes`, but works only for writable, contiguous, nonempty arrays.
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data))
    except (TypeError, ValueError):
        return array.ctypes.data


def describe(array: Array, allocated: int) -> list[int]:
    """The descriptor of a contiguous array under the identity layout.

    The strides are computed from the shape, because NumPy's are arbitrary where a size is 0 or 1.
    """
    shape = array.shape
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return [allocated, address_of(array), 0, *shape, *strides]


def describe_strided(array: Array, strides: Extents, offset: int | None) -> list[int]:
    """The descriptor of an array under a strided layout. Dynamic strides are the array's, and a dynamic offset is 0."""
    size = array.itemsize
    steps = [own // size if static is None else static for own, static in zip(array.strides, strides, strict=True)]
    return [BORROWED, address_of(array) - (offset or 0) * size, offset or 0, *array.shape, *steps]


def words_at(address: int, rank: int) -> "ctypes.Array[ctypes.c_int64]":
    """The descriptor that lies at an address, in its own memory."""
    return (ctypes.c_int64 * (3 + 2 * rank)).from_address(address)


def layout(words: Sequence[int], element_size: int) -> tuple[int, list[int], list[int]]:
    """The address of a descriptor's first element, its shape, and its strides in bytes."""
    _, aligned, offset, *extents = words
    rank = len(extents) // 2
    return aligned + offset * element_size, extents[:rank], [stride * element_size for stride in extents[rank:]]


def strided_at(address: int, shape: Sequence[int], strides: Sequence[int], typestr: str = "|u1") -> Array:
    """A read-only array on the memory at an address. Nothing checks that the memory is there to be read."""
    interface = {"version": 3, "typestr": typestr, "data": (address, True), "shape": (*shape,), "strides": (*strides,)}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def read(words: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """A copy of what a descriptor points to."""
    first, shape, strides = layout(words, dtype.itemsize)
    if shape and min(shape) < 0:
        raise malformed(f"its shape is {tuple(shape)}")
    if 0 in shape:
        return np.empty(shape, dtype)
    if not words[1]:
        raise malformed("its data pointer is null")
    try:
        return strided_at(first, shape, strides, dtype.str).copy()
    except (ValueError, OverflowError):
        raise malformed(f"its shape is {tuple(shape)} and its strides are {tuple(words[3 + len(shape) :])}") from None


def span(words: Sequence[int], element_size: int) -> tuple[int, int]:
    """The first byte that a descriptor covers, and the one after its last."""
    first, shape, strides = layout(words, element_size)
    if min(shape, default=1) <= 0:
        return words[1], words[1]
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    low = first + sum(reach for reach in reaches if reach < 0)
    return low, low + sum(map(abs, reaches)) + element_size


def described_bytes(words: Sequence[int], element_size: int) -> Array:
    """An array that stands for the bytes of a descriptor's elements, for questions of overlap. It must not be read."""
    first, shape, strides = layout(words, element_size)
    return strided_at(first, [*shape, element_size], [*strides, 1])
