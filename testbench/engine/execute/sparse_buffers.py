"""Sparse tensors without the runtime library: a descriptor for each buffer, then the sizes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.engine.execute.descriptors import describe, read
from testbench.errors import malformed
from testbench.values.encoding import storage_encoding
from testbench.values.storage import Storage, from_arrays, index_arrays
from testbench.values.types import Array, SparseTensor


def buffers_of(storage: Storage, type_: SparseTensor) -> list[Array]:
    return [*index_arrays(storage, storage_encoding(type_.encoding)), storage["values"]]


def describe_buffers(buffers: Sequence[Array], level_sizes: Sequence[int]) -> list[Any]:
    """The arguments for one sparse tensor: each buffer's descriptor, then the level sizes and the buffers' lengths."""
    # A kernel that inserts into its argument rightly frees the buffers that it outgrows. A null `allocated`
    # pointer makes that harmless.
    words = [word for buffer in buffers for word in describe(buffer, allocated=0)]
    return [*words, *level_sizes, *map(len, buffers)]


def buffer_dtypes(type_: SparseTensor) -> list[np.dtype[Any]]:
    encoding = storage_encoding(type_.encoding)
    return [*(np.dtype(f"uint{encoding.width_of(buffer)}") for buffer in encoding.index_buffers), type_.element.carrier]


def read_buffers(descriptors: Sequence[Sequence[int]], sizes: Sequence[int], type_: SparseTensor) -> Storage:
    """Copy a returned sparse tensor. `sizes` has the level sizes, and then how much of each buffer is in use."""
    encoding = storage_encoding(type_.encoding)
    count, arrays = len(encoding.levels), []
    kinds = [*(buffer.kind for buffer in encoding.index_buffers), "values"]
    for kind, dtype, words, used in zip(kinds, buffer_dtypes(type_), descriptors, sizes[count:], strict=True):
        allocated, aligned, offset, capacity, stride = words
        if used > capacity:
            raise malformed(f"it claims {used} {kind} in a buffer of {capacity}")
        arrays.append(read([allocated, aligned, offset, used, stride], dtype))
    return from_arrays(encoding, sizes[:count], arrays[:-1], arrays[-1])
