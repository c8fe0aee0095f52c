"""From pipeline text to a PassManager, nesting passes as mlir-opt nests its flags."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mlir import passmanager

from testbench.engine.context import new_context
from testbench.errors import UsageError, suggestion
from testbench.passes.syntax import ROOT, Step, nest

_RESTRICTED = re.compile(r"restricted to '([^']+)'")
_USUAL_ANCHORS = (ROOT, "any", "func.func", "llvm.func", "gpu.module", "gpu.func")


class RefusedStep(Exception):
    def __init__(self, step: Step, reason: str) -> None:
        super().__init__(reason)
        self.step = step
        self.reason = reason


def build(steps: Sequence[Step], context: Any) -> tuple[Any, str]:
    """The PassManager, and the text that it was made from."""
    _check_anchors(steps)
    text = nest(ROOT, steps)
    try:
        return passmanager.PassManager.parse(text, context), text
    except ValueError:
        text = nest(ROOT, [nested(step, ROOT, context) for step in steps])
        return passmanager.PassManager.parse(text, context), text


def nested(step: Step, anchor: str, context: Any) -> Step:
    if step.children is not None:
        return replace(step, children=tuple(nested(child, step.name, context) for child in step.children))
    try:
        passmanager.PassManager.parse(nest(anchor, [step]), context)
    except ValueError as error:
        restricted = _RESTRICTED.search(str(error))
        if not restricted or restricted[1] == ROOT:
            raise RefusedStep(step, str(error)) from None
        return Step(restricted[1], children=(step,))
    return step


def _check_anchors(steps: Sequence[Step]) -> None:
    """MLIR runs nothing under a misspelt anchor, and says nothing."""
    for step in steps:
        if step.children is None:
            continue
        if step.name not in _USUAL_ANCHORS and not _is_operation(step.name):
            hint = suggestion(step.name, _USUAL_ANCHORS) or "; a pass takes its options in braces"
            raise UsageError(f"'{step.name}' is no operation, so no pass can be nested under it{hint}")
        _check_anchors(step.children)


def _is_operation(name: str) -> bool:
    # A context of its own, because loading a dialect into the job's would change what passes do.
    context = new_context()
    try:
        context.dialects[name.partition(".")[0]]
    except (IndexError, KeyError):
        return False
    return bool(context.is_registered_operation(name))
