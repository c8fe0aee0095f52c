"""cuSPARSE and cuSPARSELt, served by SciPy. As in upstream's wrappers, alpha and beta are both 1."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from testbench.engine.gpu.emulated_core import EmulatedCore
from testbench.engine.gpu.library_rules import check_product, checked_matrix
from testbench.engine.gpu.operands import Dense, Part, Sparse, indices, library_error, transposed, values
from testbench.errors import unsupported

# The size of a workspace is not zero, so that the code has a real workspace to allocate and free.
_WORKSPACE = 64
_SAMPLES_AT_ONCE = 1 << 14
# The cudaDataType_t of f16.
_F16 = 2


class EmulatedLibrary(EmulatedCore):
    def _enqueue_computation(
        self, stream: int, what: str, reads: Sequence[Any], writes: Sequence[Part], run: Callable[[], None]
    ) -> None:
        """Put `run` on the stream, as work that reads all the arrays of the matrices `reads` and writes `writes`."""
        touches = [
            self._device_touch(part.address, part.size, writes=False) for operand in reads for part in operand.parts()
        ]
        touches += [self._device_touch(part.address, part.size, writes=True) for part in writes]
        self._enqueue(stream, what, touches, run)

    def _product_operands(self, modes: tuple[int, int], *handles: int) -> tuple[Any, Any, Any]:
        """The matrices A, B and C behind three handles, checked to have shapes for C = A @ B after any transposes."""
        a, b, c = map(self._object_of, handles)
        left = a.shape[::-1] if modes[0] else a.shape
        right = b.shape[::-1] if modes[1] else b.shape
        if left[1] != right[0] or (left[0], *right[1:]) != c.shape:
            raise library_error(f"a product of shapes {left} and {right} does not have the shape {c.shape}")
        return a, b, c

    def create_dn_vec(self, size: int, data: int, type_: int, _stream: int) -> int:
        return self._new_handle(Dense((size,), values(data, size, type_)))

    def create_dn_mat(self, rows: int, columns: int, data: int, type_: int, _stream: int) -> int:
        return self._new_handle(Dense((rows, columns), values(data, rows * columns, type_)))

    def create_coo(self, *arguments: int) -> int:
        rows, columns, count, row_data, column_data, data, index_type, type_, _ = arguments
        coordinates = indices(row_data, count, index_type), indices(column_data, count, index_type)
        return self._new_handle(
            checked_matrix(Sparse("coo", (rows, columns), *coordinates, values(data, count, type_)))
        )

    def _create_compressed(self, format_: str, block: tuple[int, int], *arguments: int) -> int:
        rows, columns, count, positions, coordinates, data, position_type, index_type, type_, _ = arguments
        major = indices(positions, (columns if format_ == "csc" else rows) + 1, position_type)
        stored = indices(coordinates, count, index_type), values(data, count * block[0] * block[1], type_)
        shape = rows * block[0], columns * block[1]
        return self._new_handle(checked_matrix(Sparse(format_, shape, major, *stored, block)))

    def create_csr(self, *arguments: int) -> int:
        return self._create_compressed("csr", (1, 1), *arguments)

    def create_csc(self, *arguments: int) -> int:
        return self._create_compressed("csc", (1, 1), *arguments)

    def create_bsr(self, rows: int, columns: int, count: int, height: int, width: int, *rest: int) -> int:
        return self._create_compressed("bsr", (height, width), rows, columns, count, *rest)

    destroy_dn_vec = destroy_dn_mat = destroy_sp_mat = sp_gemm_destroy_descr = EmulatedCore._destroy
    destroy_cu_sparse_lt_dn_mat = destroy_cu_sparse_lt_sp_mat = EmulatedCore._destroy

    def _workspace_size(self, *_: int) -> int:
        return _WORKSPACE

    sp_mv_buffer_size = sp_mm_buffer_size = sddmm_buffer_size = sp_gemm_work_estimation = _workspace_size

    def sp_mv(self, mode: int, a: int, x: int, y: int, type_: int, _workspace: int, stream: int) -> None:
        check_product("SpMV", self._product_operands((mode, 0), a, x, y), type_)
        self._accumulate("an SpMV", (mode, 0), (a, x, y), stream)

    def sp_mm(self, mode_a: int, mode_b: int, a: int, b: int, c: int, type_: int, _workspace: int, stream: int) -> None:
        check_product("SpMM", self._product_operands((mode_a, mode_b), a, b, c), type_)
        self._accumulate("an SpMM", (mode_a, mode_b), (a, b, c), stream)

    def _accumulate(self, what: str, modes: tuple[int, int], handles: Sequence[int], stream: int) -> None:
        """Put C += A @ B on the stream. `handles` are those of A, B and C, and `modes` transpose A and B."""
        a, b, c = self._product_operands(modes, *handles)

        def run() -> None:
            product = transposed(a.matrix(), modes[0]) @ transposed(b.matrix(), modes[1])
            np.add(c.values.array(), product.ravel(), out=c.values.array(), casting="unsafe")

        self._enqueue_computation(stream, what, [a, b], [c.values], run)

    def sddmm(self, mode_a: int, mode_b: int, *arguments: int) -> None:
        a, b, c = self._product_operands((mode_a, mode_b), *arguments[:3])
        check_product("SDDMM", (a, b, c), arguments[3])

        def run() -> None:
            (height, width), pattern = c.block, c.matrix()
            left, right = transposed(a.matrix(), mode_a), transposed(b.matrix(), mode_b).T
            left = left.reshape(len(left) // height, height, left.shape[1])
            right = right.reshape(len(right) // width, width, right.shape[1])
            rows = np.repeat(np.arange(len(left)), np.diff(pattern.indptr))
            stored = c.values.array().reshape(-1, height, width)
            for start in range(0, len(rows), _SAMPLES_AT_ONCE):
                some = slice(start, start + _SAMPLES_AT_ONCE)
                stored[some] = stored[some] + np.einsum("nhk,nwk->nhw", left[rows[some]], right[pattern.indices[some]])

        self._enqueue_computation(arguments[-1], "an SDDMM", [a, b, c], [c.values], run)

    def sp_gemm_create_descr(self, _stream: int) -> int:
        return self._new_handle({})

    def sp_gemm_compute(self, descriptor: int, mode_a: int, mode_b: int, *arguments: int) -> int:
        a, b, c = self._product_operands((mode_a, mode_b), *arguments[:3])
        *_, workspace, stream = arguments
        check_product("SpGEMM", (a, b, c), arguments[3])
        if mode_a or mode_b:
            raise library_error("SpGEMM takes no transposes")
        if workspace:
            state = self._object_of(descriptor)
            self._enqueue_computation(
                stream, "an SpGEMM", [a, b], [], lambda: state.update(product=_spgemm(a.matrix(), b.matrix()))
            )
            # The size of the product is known on the host when the real call returns.
            self._streams.wait(stream)
            count = state["product"].nnz
            c.minor, c.values = replace(c.minor, count=count), replace(c.values, count=count)
        return _WORKSPACE

    def sp_mat_get_size(self, handle: int, rows: int, columns: int, count: int, _stream: int) -> None:
        matrix = self._object_of(handle)
        for address, number in zip((rows, columns, count), (*matrix.shape, matrix.minor.count), strict=True):
            ctypes.c_int64.from_address(address).value = number

    def set_csr_pointers(self, handle: int, positions: int, coordinates: int, data: int, _stream: int) -> None:
        matrix = self._object_of(handle)
        moved = zip(matrix.parts(), (positions, coordinates, data), strict=True)
        matrix.major, matrix.minor, matrix.values = (replace(part, address=address) for part, address in moved)

    def sp_gemm_copy(self, descriptor: int, *arguments: int) -> None:
        product, parts = self._object_of(descriptor).get("product"), self._object_of(arguments[4]).parts()
        if product is None:
            raise library_error("an SpGEMM is copied before it is computed")

        def run() -> None:
            for part, array in zip(parts, (product.indptr, product.indices, product.data), strict=True):
                part.array()[:] = array

        self._enqueue_computation(arguments[-1], "an SpGEMM's copy", [], parts, run)

    def create_cu_sparse_lt_dn_mat(self, handle: int, rows: int, columns: int, data: int, type_: int, _: int) -> None:
        if type_ != _F16:
            raise unsupported("the emulated cuSPARSELt has only f16")
        self._objects[handle] = Dense((rows, columns), values(data, rows * columns, type_))

    cusparse_lt_create2_to4_sp_mat = create_cu_sparse_lt_dn_mat

    def cu_sparse_lt_sp_mm_buffer_size(self, sizes: int, mode_a: int, mode_b: int, *arguments: int) -> None:
        *handles, _type, prune, stream = arguments
        a, _, _ = self._product_operands((mode_a, mode_b), *handles)
        if mode_a or mode_b or a.shape[1] % 4:
            raise unsupported("the emulated cuSPARSELt takes no transposes, and only whole groups of four")
        if prune:
            self._enqueue_computation(
                stream, "a pruning", [], [a.values], lambda: _prune(a.values.array().reshape(-1, 4))
            )
        (ctypes.c_int64 * 3).from_address(sizes)[:] = [_WORKSPACE, a.values.size, _WORKSPACE]

    def cu_sparse_lt_sp_mm(self, a: int, b: int, c: int, *rest: int) -> None:
        matrix = self._object_of(a)

        def check() -> None:
            if np.any(np.count_nonzero(matrix.values.array().reshape(-1, 4), axis=1) > 2):
                raise library_error("a matrix that was not pruned is not 2:4")

        self._enqueue_computation(rest[-1], "a 2:4 product", [matrix], [], check)
        self._accumulate("a 2:4 product", (0, 0), (a, b, c), rest[-1])


def _spgemm(a: Any, b: Any) -> Any:
    """Multiply two CSR matrices as cuSPARSE does. It keeps an entry whose terms cancel, which SciPy drops."""
    ones = [sp.csr_array((np.ones(m.nnz), m.indices, m.indptr), m.shape) for m in (a, b)]
    pattern = ones[0] @ ones[1]
    pattern.sort_indices()
    data = (a @ b)[pattern.tocoo().coords] if pattern.nnz else np.zeros(0, a.dtype)
    return sp.csr_array((data, pattern.indices, pattern.indptr), pattern.shape)


def _prune(groups: Any) -> None:
    """Zero all but the two largest magnitudes in each row of four, in place, as cuSPARSELt's strip pruning does."""
    np.put_along_axis(groups, np.argsort(-np.abs(groups), axis=1, kind="stable")[:, 2:], 0, axis=1)
