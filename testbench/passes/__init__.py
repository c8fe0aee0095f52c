"""Pipelines as values: typed builders that compose with `+` and print as text that mlir-opt accepts."""

from testbench.passes.bufferization import (
    BufferDeallocationSimplification,
    ExpandRealloc,
    LowerDeallocations,
    OneShotBufferize,
    OwnershipBasedBufferDeallocation,
    OwnershipDealloc,
)
from testbench.passes.custom import PythonPass, Transform
from testbench.passes.gpu import LowerGpuToNVVM, SparseGpuKernels, SparseGpuLibgen
from testbench.passes.lowering import LowerToLLVM
from testbench.passes.pipeline import Pass, Pipeline
from testbench.passes.sparse import Sparsifier

__all__ = [
    "BufferDeallocationSimplification",
    "ExpandRealloc",
    "LowerDeallocations",
    "LowerGpuToNVVM",
    "LowerToLLVM",
    "OneShotBufferize",
    "OwnershipBasedBufferDeallocation",
    "OwnershipDealloc",
    "Pass",
    "Pipeline",
    "PythonPass",
    "SparseGpuKernels",
    "SparseGpuLibgen",
    "Sparsifier",
    "Transform",
]
