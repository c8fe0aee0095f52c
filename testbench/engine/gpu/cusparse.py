"""Upstream's cuSPARSE and cuSPARSELt wrappers, which no binary build has, over NVIDIA's Python bindings.

Unlike upstream's, these run on the stream that the code names.
"""

import ctypes
from typing import Any

import numpy as np
from cuda.pathfinder import DynamicLibNotFoundError
from nvmath.bindings import cusparse, cusparseLt
from nvmath.bindings._internal import cusparse as cusparse_symbols

from testbench.errors import Halt, Status, unsupported

_ZERO_BASED = _DEFAULT_ALGORITHM = 0
_ROW_MAJOR = int(cusparse.Order.ROW)
_LT_ALIGNMENT = 16
# The number 1 in each cudaDataType_t, to pass as alpha and beta. The last entry has the bits of bfloat16's 1.
_ONES = {
    0: np.ones(1, "float32"),
    1: np.ones(1, "float64"),
    2: np.ones(1, "float16"),
    4: np.ones(1, "complex64"),
    5: np.ones(1, "complex128"),
    10: np.ones(1, "int32"),
    14: np.full(1, 0x3F80, "uint16"),
}
_Word, _Int = ctypes.c_size_t, ctypes.c_int
_WorkEstimation = ctypes.CFUNCTYPE(_Int, _Word, _Int, _Int, *[_Word] * 5, _Int, _Int, _Word, _Word, _Word)


class Cusparse:
    def __init__(self) -> None:
        self._handle = self._lt_handle = 0
        # Both are keyed by the address that the code gives a cuSPARSELt matrix. The first has its descriptor and data.
        self._lt_matrices: dict[int, tuple[int, int]] = {}
        self._plans: dict[int, int] = {}

    def call(self, method: str, *arguments: int) -> int | None:
        try:
            result: int | None = getattr(self, method)(*arguments)
        except DynamicLibNotFoundError as missing:
            raise unsupported(f"cuSPARSE needs the `cuda` extra in the toolchain's Python: {missing}") from None
        except (cusparse.cuSPARSEError, cusparseLt.cuSPARSELtError) as error:
            if "NOT_SUPPORTED" in str(error) or "ARCH_MISMATCH" in str(error):
                raise unsupported(f"this cuSPARSE or device cannot do {method}: {error}") from None
            raise Halt(Status.CRASH, f"{method} failed with {error}") from None
        return result

    def _product_arguments(self, *words: int) -> tuple[int, ...]:
        """The arguments that every product begins with, from a wrapper's modes, matrices, type and stream."""
        *modes, a, b, c, type_, stream = words
        if type_ not in _ONES:
            raise unsupported(f"cuSPARSE computes in no type with the code {type_}")
        self._handle = self._handle or cusparse.create()
        cusparse.set_stream(self._handle, stream)
        one = _ONES[type_].ctypes.data
        return self._handle, *modes, one, a, b, one, c, type_, _DEFAULT_ALGORITHM

    def _do_nothing(self) -> None:
        """Do nothing. The environments are made on first use, because the lowering never asks for them."""

    create_sparse_env = destroy_sparse_env = create_sparse_lt_env = destroy_sparse_lt_env = _do_nothing

    def create_dn_vec(self, size: int, data: int, type_: int, _stream: int) -> Any:
        return cusparse.create_dn_vec(size, data, type_)

    def create_dn_mat(self, rows: int, columns: int, data: int, type_: int, _stream: int) -> Any:
        return cusparse.create_dn_mat(rows, columns, columns, data, type_, _ROW_MAJOR)

    def create_coo(self, *arguments: int) -> Any:
        return cusparse.create_coo(*arguments[:-2], _ZERO_BASED, arguments[-2])

    def create_csr(self, *arguments: int) -> Any:
        return cusparse.create_csr(*arguments[:-2], _ZERO_BASED, arguments[-2])

    def create_csc(self, *arguments: int) -> Any:
        return cusparse.create_csc(*arguments[:-2], _ZERO_BASED, arguments[-2])

    def create_bsr(self, *arguments: int) -> Any:
        return cusparse.create_bsr(*arguments[:-2], _ZERO_BASED, arguments[-2], _ROW_MAJOR)

    def destroy_dn_vec(self, handle: int, _stream: int) -> None:
        cusparse.destroy_dn_vec(handle)

    def destroy_dn_mat(self, handle: int, _stream: int) -> None:
        cusparse.destroy_dn_mat(handle)

    def destroy_sp_mat(self, handle: int, _stream: int) -> None:
        cusparse.destroy_sp_mat(handle)

    def sp_mv_buffer_size(self, *arguments: int) -> Any:
        return cusparse.sp_mv_buffer_size(*self._product_arguments(*arguments))

    def sp_mv(self, *arguments: int) -> None:
        cusparse.sp_mv(*self._product_arguments_with_workspace(*arguments))

    def sp_mm_buffer_size(self, *arguments: int) -> Any:
        return cusparse.sp_mm_buffer_size(*self._product_arguments(*arguments))

    def sp_mm(self, *arguments: int) -> None:
        cusparse.sp_mm(*self._product_arguments_with_workspace(*arguments))

    def sddmm_buffer_size(self, *arguments: int) -> int:
        size = ctypes.c_size_t()
        cusparse.sddmm_buffer_size(*self._product_arguments(*arguments), ctypes.addressof(size))
        return size.value

    def sddmm(self, *arguments: int) -> None:
        cusparse.sddmm(*self._product_arguments_with_workspace(*arguments))

    def _product_arguments_with_workspace(self, *words: int) -> tuple[int, ...]:
        *product, workspace, stream = words
        return *self._product_arguments(*product, stream), workspace

    def sp_gemm_create_descr(self, _stream: int) -> Any:
        return cusparse.sp_gemm_create_descr()

    def sp_gemm_destroy_descr(self, descriptor: int, _stream: int) -> None:
        cusparse.sp_gemm_destroy_descr(descriptor)

    def _run_spgemm_step(self, step: Any, descriptor: int, *words: int) -> int:
        """Run a step of SpGEMM that takes the size of a workspace, and return the size that it asks for."""
        *product, given, workspace, stream = words
        size = ctypes.c_size_t(given)
        step(*self._product_arguments(*product, stream), descriptor, ctypes.addressof(size), workspace)
        return size.value

    def sp_gemm_work_estimation(self, *arguments: int) -> int:
        # The binding takes the size as an output alone, but the second call has to pass it in.
        native = _WorkEstimation(cusparse_symbols._inspect_function_pointer("__cusparseSpGEMM_workEstimation"))
        return self._run_spgemm_step(lambda *words: cusparse.check_status(native(*words)), *arguments)

    def sp_gemm_compute(self, *arguments: int) -> int:
        return self._run_spgemm_step(cusparse.sp_gemm_compute, *arguments)

    def sp_gemm_copy(self, descriptor: int, *arguments: int) -> None:
        cusparse.sp_gemm_copy(*self._product_arguments(*arguments), descriptor)

    def sp_mat_get_size(self, handle: int, rows: int, columns: int, count: int, _stream: int) -> None:
        for address, number in zip((rows, columns, count), cusparse.sp_mat_get_size(handle), strict=True):
            ctypes.c_int64.from_address(address).value = number

    def set_csr_pointers(self, *arguments: int) -> None:
        cusparse.csr_set_pointers(*arguments[:-1])

    def _create_lt_matrix(self, initialise: Any, arguments: tuple[int, ...], *extra: int) -> None:
        handle, rows, columns, data, type_, _ = arguments
        self._lt_handle = self._lt_handle or cusparseLt.init()
        descriptor = initialise(self._lt_handle, rows, columns, columns, _LT_ALIGNMENT, type_, _ROW_MAJOR, *extra)
        self._lt_matrices[handle] = descriptor, data

    def create_cu_sparse_lt_dn_mat(self, *arguments: int) -> None:
        self._create_lt_matrix(cusparseLt.dense_descriptor_init, arguments)

    def cusparse_lt_create2_to4_sp_mat(self, *arguments: int) -> None:
        self._create_lt_matrix(
            cusparseLt.structured_descriptor_init, arguments, cusparseLt.Sparsity.SPARSITY_50_PERCENT
        )

    def destroy_cu_sparse_lt_dn_mat(self, handle: int, _stream: int) -> None:
        if plan := self._plans.pop(handle, 0):
            cusparseLt.matmul_plan_destroy(plan)
        cusparseLt.mat_descriptor_destroy(self._lt_matrices.pop(handle)[0])

    destroy_cu_sparse_lt_sp_mat = destroy_cu_sparse_lt_dn_mat

    def cu_sparse_lt_sp_mm_buffer_size(self, sizes: int, mode_a: int, mode_b: int, *rest: int) -> None:
        # The code's compute type is from an older numbering, and current libraries multiply f16 only in f32.
        a, b, c, _old_compute_type, prune, stream = rest
        library, descriptors = self._lt_handle, [self._lt_matrices[handle][0] for handle in (a, b, c, c)]
        product = cusparseLt.matmul_descriptor_init(
            library, mode_a, mode_b, *descriptors, cusparseLt.ComputeType.COMPUTE_32F
        )
        selection = cusparseLt.matmul_alg_selection_init(library, product, _DEFAULT_ALGORITHM)
        plan = self._plans[a] = cusparseLt.matmul_plan_init(library, product, selection)
        if prune:
            data = self._lt_matrices[a][1]
            cusparseLt.sp_mma_prune(library, product, data, data, cusparseLt.PruneAlg.SPMMA_STRIP, stream)
        needed = [cusparseLt.matmul_get_workspace(library, plan), *cusparseLt.sp_mma_compressed_size(library, plan)]
        (ctypes.c_int64 * 3).from_address(sizes)[:] = needed

    def cu_sparse_lt_sp_mm(self, a: int, b: int, c: int, *rest: int) -> None:
        workspace, compressed, scratch, stream = rest
        library, plan, one, streams = self._lt_handle, self._plans[a], _ONES[0].ctypes.data, ctypes.c_void_p(stream)
        left, right, result = (self._lt_matrices[handle][1] for handle in (a, b, c))
        cusparseLt.sp_mma_compress(library, plan, left, compressed, scratch, stream)
        cusparseLt.matmul(
            library, plan, one, compressed, right, one, result, result, workspace, ctypes.addressof(streams), 1
        )
