"""Vectors as LLVM lays them out in memory.

The last dimension is an LLVM vector, and the others are arrays of those. Such a row is padded to a power of two bytes,
which is also its alignment. Each element of an `i1` vector takes one bit.
"""

import math

import numpy as np

from testbench.values.types import Array, Vector


def row_length(type_: Vector) -> int:
    """The size of the last dimension. A vector of rank 0 is lowered to a row of one element."""
    return type_.shape[-1] if type_.shape else 1


def row_bytes(type_: Vector) -> int:
    element_bits = 1 if type_.element.bits == 1 else 8 * type_.element.carrier.itemsize
    used = math.ceil(row_length(type_) * element_bits / 8)
    return 1 << (used - 1).bit_length()


def pack_vector(array: Array, type_: Vector) -> bytes:
    rows = array.reshape(-1, row_length(type_))
    used = np.packbits(rows, axis=1, bitorder="little") if type_.element.bits == 1 else rows.view(np.uint8)
    padded = np.zeros((len(rows), row_bytes(type_)), np.uint8)
    padded[:, : used.shape[1]] = used
    return padded.tobytes()


def unpack_vector(raw: bytes, type_: Vector) -> Array:
    padded = np.frombuffer(raw, np.uint8).reshape(-1, row_bytes(type_))
    is_packed = type_.element.bits == 1
    rows = np.unpackbits(padded, axis=1, bitorder="little") if is_packed else padded.view(type_.element.carrier)
    return rows[:, : row_length(type_)].reshape(type_.shape).copy()
