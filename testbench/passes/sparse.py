"""The typed builder of the sparsifier."""

from dataclasses import dataclass
from typing import Literal

from testbench.passes.builder import Builder

Parallelization = Literal[
    "none", "dense-outer-loop", "any-storage-outer-loop", "dense-any-loop", "any-storage-any-loop"
]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sparsifier(Builder):
    """`sparsifier`: from linalg on sparse tensors all the way to the LLVM dialect."""

    _name = "sparsifier"

    enable_runtime_library: bool | None = None
    enable_buffer_initialization: bool | None = None
    create_sparse_deallocs: bool | None = None
    parallelization_strategy: Parallelization | None = None
    sparse_emit_strategy: Literal["functional", "sparse-iterator", "debug-interface"] | None = None
    test_bufferization_analysis_only: bool | None = None
    vl: int | None = None
    reassociate_fp_reductions: bool | None = None
    enable_index_optimizations: bool | None = None
    enable_amx: bool | None = None
    enable_arm_neon: bool | None = None
    enable_arm_sve: bool | None = None
    enable_x86vector: bool | None = None
    enable_gpu_libgen: bool | None = None
    gpu_triple: str | None = None
    gpu_chip: str | None = None
    gpu_features: str | None = None
    gpu_format: Literal["offloading", "llvm", "assembly", "isa", "binary", "bin", "fatbinary", "fatbin"] | None = None
