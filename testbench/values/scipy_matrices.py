"""Reading a SciPy matrix without trusting it. Its arrays can be edited in place, and its flags then go stale."""

from typing import Any

import numpy as np

from testbench.errors import UsageError


def stored_entries(matrix: Any) -> Any:
    """A new matrix in COO format with every stored entry, zeros and duplicates too."""
    if matrix.format in ("csr", "csc"):
        _check_compressed(matrix)
    try:
        entries = _dia_to_coo(matrix) if matrix.format == "dia" else matrix.tocoo(copy=True)
    except ValueError as error:
        raise UsageError(f"is not a valid sparse matrix: {error}") from None
    entries.has_canonical_format = False
    return entries


def is_canonical(matrix: Any) -> bool:
    """Whether the indices in each row of a CSR matrix, or each column of a CSC one, rise strictly."""
    from scipy.sparse import csr_array

    _check_compressed(matrix)
    # SciPy remembers its answer, so it is asked about a new matrix that shares the indices and needs no values.
    no_values = np.broadcast_to(False, matrix.indices.shape)
    pattern = csr_array((no_values, matrix.indices, matrix.indptr), shape=_major_and_minor_size(matrix))
    return bool(pattern.has_canonical_format)


def _major_and_minor_size(matrix: Any) -> tuple[int, int]:
    """The number of rows and of columns of a CSR matrix, or of columns and of rows of a CSC one."""
    # A one-dimensional array is stored as a single row.
    rows, columns = (1, *matrix.shape)[-2:]
    return (rows, columns) if matrix.format == "csr" else (columns, rows)


def _check_compressed(matrix: Any) -> None:
    """Raise UsageError if the pointers or indices of a CSR or CSC matrix are invalid.

    SciPy lets a matrix hold indices out of range, and the crash would be blamed on the compiler.
    """
    major, minor = _major_and_minor_size(matrix)
    pointers, stored = matrix.indptr, min(len(matrix.indices), len(matrix.data))
    if len(pointers) != major + 1 or pointers[0] != 0 or pointers[-1] > stored or np.any(pointers[1:] < pointers[:-1]):
        raise UsageError("has an invalid indptr")
    # Seen as unsigned, a negative index is a large one, so one pass checks both ends.
    indices = matrix.indices[: pointers[-1]].view(f"u{matrix.indices.itemsize}")
    if indices.size and indices.max() >= minor:
        raise UsageError(f"has an index outside its shape {matrix.shape}")


def _dia_to_coo(matrix: Any) -> Any:
    """Convert a DIA matrix to COO with its zeros.

    SciPy's own conversion drops them, though it counts them as stored.
    """
    from scipy.sparse import coo_array

    columns = np.broadcast_to(np.arange(matrix.data.shape[1]), matrix.data.shape)
    rows = columns - matrix.offsets[:, None]
    inside = (rows >= 0) & (rows < matrix.shape[0]) & (columns < matrix.shape[1])
    return coo_array((matrix.data[inside], (rows[inside], columns[inside])), shape=matrix.shape)
