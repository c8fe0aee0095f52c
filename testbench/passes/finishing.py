"""The passes that take half-lowered IR the rest of the way to the JIT, where the interpreter cannot run it."""

import re

from testbench.passes.pipeline import Pipeline

_TENSOR_TYPE = re.compile(r"\btensor<")
_BUFFERIZATION = (
    "convert-elementwise-to-linalg",
    "one-shot-bufferize{bufferize-function-boundaries=true function-boundary-type-conversion=identity-layout-map}",
)


def finishing_pipeline(ir: str) -> Pipeline:
    """Only the passes that this IR needs, since any of them could have the fault that is being looked for.

    For that reason the sparsifier is never among them, and only what it leaves behind is lowered.
    """
    steps = []
    if "sparse_tensor." in ir:
        steps.append("sparse-buffer-rewrite")
    if _has_tensor_values(ir):
        steps += _BUFFERIZATION
    if "sparse_tensor." in ir:
        steps.append("sparse-storage-specifier-to-llvm")
    return Pipeline(*steps, "lower-to-llvm")


def _has_tensor_values(ir: str) -> bool:
    """Whether the IR needs bufferizing. A global of the `llvm` dialect may have a tensor type, and does not."""
    return any(_TENSOR_TYPE.search(line) and "llvm.mlir." not in line for line in ir.splitlines())
