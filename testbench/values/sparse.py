"""Sparse arguments and results: SciPy and dense arrays to and from level storage."""

import math
from typing import Any

import numpy as np

from testbench.errors import Misfit, malformed
from testbench.values.dense import as_carrier, check_shape, checked_array, contiguous
from testbench.values.elements import check_dtype, decode_array, from_numbers
from testbench.values.encoding import storage_encoding
from testbench.values.scipy_matrices import is_canonical, stored_entries
from testbench.values.storage import Storage, dimension_indices, expand, narrowed, pack
from testbench.values.types import Array, SparseTensor, fits
from testbench.values.untyped import MOST_DENSE_ELEMENTS, Untyped, is_sparse

_NOT_IN_SCIPY = ("f16", "bf16")
# A result that has no format of SciPy's comes back dense, or in COO if it has more elements than this.
_LARGEST_DENSE_RESULT = 1 << 30
# SciPy's formats, by the format, dimension and split of each level.
_FORMATS = {
    (("dense", 0, None), ("compressed", 1, None)): "csr",
    (("dense", 1, None), ("compressed", 0, None)): "csc",
    (("compressed", 0, None), ("compressed", 1, None)): "dcsr",
    (("compressed", 0, None), ("singleton", 1, None)): "coo",
    (
        ("dense", 0, "floordiv"),
        ("compressed", 1, "floordiv"),
        ("dense", 0, "mod"),
        ("dense", 1, "mod"),
    ): "bsr",
}


def _scipy_format(type_: SparseTensor) -> str | None:
    """The name of the format in `_FORMATS` that the type has, or None if SciPy cannot stand for the type."""
    if type_.element.text in _NOT_IN_SCIPY:
        return None
    return _FORMATS.get(
        tuple((level.format, level.dimension, level.split) for level in storage_encoding(type_.encoding).levels)
    )


def encode_sparse(value: Any, type_: SparseTensor) -> Storage:
    """Build the storage of a sparse tensor from a SciPy array, a file's entries or a dense array."""
    if isinstance(value, Untyped) and is_sparse(value.matrix) and value.matrix.ndim == len(type_.shape):
        entries = _entries_without_duplicates(value.fitted(type_.shape), type_)
        storage = _check_and_pack(type_, entries.shape, entries.coords, from_numbers(entries.data, type_.element))
    elif is_sparse(value):
        check_dtype(value.dtype, type_.element)
        storage = _from_scipy(value, type_)
    else:
        array = contiguous(checked_array(value, type_))
        indices = np.nonzero(array)
        storage = _check_and_pack(type_, array.shape, indices, array[indices])
    storage["values"] = as_carrier(storage["values"], type_)
    return narrowed(storage, storage_encoding(type_.encoding))


def _from_scipy(matrix: Any, type_: SparseTensor) -> Storage:
    check_shape(matrix.shape, type_)
    if matrix.format in ("csr", "csc") and matrix.format == _scipy_format(type_) and is_canonical(matrix):
        stored = matrix.indptr[-1]
        return Storage(
            level_sizes=storage_encoding(type_.encoding).level_sizes(matrix.shape),
            positions=[None, matrix.indptr],
            coordinates=[None, matrix.indices[:stored]],
            values=matrix.data[:stored],
        )
    entries = _entries_without_duplicates(matrix, type_)
    return _check_and_pack(type_, entries.shape, entries.coords, entries.data)


def _entries_without_duplicates(matrix: Any, type_: SparseTensor) -> Any:
    check_shape(matrix.shape, type_)
    entries = stored_entries(matrix)
    entries.sum_duplicates()
    return entries


def _check_and_pack(type_: SparseTensor, shape: tuple[int, ...], indices: tuple[Array, ...], values: Array) -> Storage:
    encoding = storage_encoding(type_.encoding)
    for level in encoding.levels:
        if shape[level.dimension] % level.block:
            raise Misfit(f"has shape {shape}, which blocks of {level.block} do not divide")
    sizes = zip(encoding.levels, encoding.level_sizes(shape), strict=True)
    if math.prod(size for level, size in sizes if level.format == "dense") > MOST_DENSE_ELEMENTS:
        raise Misfit(f"has shape {shape}, which is too large for the encoding's dense levels")
    return pack(encoding, shape, indices, values)


def decode_sparse(storage: Storage, type_: SparseTensor) -> Any:
    """Check a result's storage, and convert it to a SciPy array, or to a dense one where SciPy has no such format."""
    encoding = storage_encoding(type_.encoding)
    shape = encoding.shape(storage["level_sizes"])
    if min(storage["level_sizes"]) < 0 or not fits(shape, type_.shape):
        raise malformed(f"its shape is {shape}, and its type is {type_.text}")
    columns, carried = expand(encoding, storage)
    indices, values = dimension_indices(encoding, columns), decode_array(carried, type_.element)
    format_ = _scipy_format(type_)
    if format_ is None and (math.prod(shape) <= _LARGEST_DENSE_RESULT or type_.element.text in _NOT_IN_SCIPY):
        dense = np.zeros(shape, values.dtype)
        np.add.at(dense, indices, values)
        return dense

    from scipy.sparse import coo_array

    listed: Any = values, tuple(indices)
    entries = coo_array(listed, shape=shape)
    if format_ == "bsr":
        return entries.tobsr(blocksize=(encoding.levels[0].block, encoding.levels[1].block))
    if format_ in ("coo", None):
        return entries
    return entries.tocsc() if format_ == "csc" else entries.tocsr()
