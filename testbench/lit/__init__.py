"""A lit test format whose `mlir-opt` and `mlir-runner` commands are served by the bindings."""

from testbench.lit.format import MlirTest

__all__ = ["MlirTest"]
