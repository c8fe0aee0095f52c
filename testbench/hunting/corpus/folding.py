"""Telling a pipeline's own work from the folding that MLIR's greedy driver does on the side.

A pass that uses the driver changes nearly every function, so without this a hunt would spend its cases on folds.
"""

from dataclasses import replace

from testbench.errors import UsageError
from testbench.model.case import Case
from testbench.passes.pipeline import Pipeline
from testbench.running.runner import rerun

# No pattern has this label, so the pass only folds and removes what is dead.
_ONLY_FOLDING = Pipeline("canonicalize{enable-patterns=none}")
_FOLDABLE = """
func.func @f(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = arith.addi %x, %zero : i32
  return %sum : i32
}"""


def only_folding(case: Case) -> Case:
    return replace(case, pipeline=_ONLY_FOLDING)


def folds(template: Case) -> bool:
    """Whether the Case's pipeline does to a foldable function just what folding does."""
    probe = template.with_text(_FOLDABLE)
    try:
        folded = rerun(only_folding(probe)).ir
        return folded is not None and rerun(probe).ir == folded
    except UsageError:
        # The user's own compiler need not have `canonicalize`.
        return False
