"""Pipelines as values: typed builders that compose with `+` and print as text that mlir-opt accepts."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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
    from testbench.passes.pipeline import OptProgram, Pass, Pipeline
    from testbench.passes.sparse import Sparsifier

__all__ = [
    "BufferDeallocationSimplification",
    "ExpandRealloc",
    "LowerDeallocations",
    "LowerGpuToNVVM",
    "LowerToLLVM",
    "OneShotBufferize",
    "OptProgram",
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

# Each name is loaded on first use, because the fork server and most commands need only this package's syntax.
# These modules are searched in order, and the first has the names that are needed most often.
_MODULES = ("pipeline", "custom", "lowering", "bufferization", "sparse", "gpu")

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'testbench.passes' has no attribute {name!r}")
        modules = (import_module(f"testbench.passes.{module}") for module in _MODULES)
        globals()[name] = next(getattr(module, name) for module in modules if hasattr(module, name))
        return globals()[name]

    def __dir__():
        return __all__
