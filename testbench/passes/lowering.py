"""The typed builder of the lowering to LLVM, and what lowered code needs."""

import re
from collections.abc import Callable, Mapping

from testbench.passes.builder import Builder
from testbench.passes.pipeline import Pipeline
from testbench.passes.syntax import Step

# Code needs each of these runtime libraries only if it declares a function whose name begins so.
_ON_DEMAND = {"async_runtime": "mlirAsync", "apfloat_wrappers": "_mlir_apfloat_"}


class LowerToLLVM(Builder):
    """Lowers bufferized linalg, vector, math, complex, affine and scf to the LLVM dialect.

    It never bufferizes: a program on tensors needs `OneShotBufferize()` in front.
    """

    @property
    def _steps(self) -> tuple[Step, ...]:
        return Pipeline("lower-to-llvm")._steps


def subgroup_operations(pipeline: str) -> tuple[str, ...]:
    """The operations on subgroups for which this pipeline's convert-gpu-to-nvvm has no patterns."""
    lowers_reductions = re.search(r"has-redux(?!=(?:false|0))", pipeline)
    places = ("gpu.subgroup_id", "gpu.subgroup_size", "gpu.num_subgroups")
    return places if lowers_reductions else (*places, "gpu.subgroup_reduce")


def needed_libraries(declares: Callable[[str], object], available: Mapping[str, str]) -> list[str]:
    """The paths of the runtime libraries to link. `declares` says whether the code has a function with a prefix."""
    wanted = ["c_runner_utils", "runner_utils", *(name for name, prefix in _ON_DEMAND.items() if declares(prefix))]
    return [available[name] for name in wanted if name in available]
