"""From a pipeline's steps to the stages that run them."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, Protocol

from mlir import passmanager

from testbench.engine.compile.instrumentation import Passes
from testbench.engine.compile.progress import Progress
from testbench.engine.context import new_context
from testbench.passes.nesting import accepted_text
from testbench.passes.syntax import CARRIERS, ROOT, Step, nest, parse


class RunnableStage(Protocol):
    def run(self, module: Any, progress: Progress | None) -> bool: ...


def build(
    steps: Sequence[Step], payloads: Sequence[bytes], context: Any, verifies: bool = True
) -> tuple[list[RunnableStage], str]:
    """Group the steps into stages. Returns the stages, and the text of the pipeline as MLIR accepted it.

    Each step whose name is in CARRIERS is a stage of its own, and takes the next payload.
    """
    stages: list[RunnableStage] = []
    accepted: list[Step] = []
    unused_payloads = iter(payloads)
    for has_payloads, group in itertools.groupby(steps, key=lambda step: step.name in CARRIERS):
        members = tuple(group)
        if has_payloads:
            from testbench.engine.compile.custom import CustomStage

            stages += [CustomStage(step, next(unused_payloads), verifies) for step in members]
        else:
            text = accepted_text(members, functools.partial(why_refused, context), _is_operation)
            manager = passmanager.PassManager.parse(text, context)
            manager.enable_verifier(verifies)
            stages.append(Passes(manager))
            members = parse(text)
        accepted += members
    return stages, nest(ROOT, accepted)


def why_refused(context: Any, text: str) -> str | None:
    """MLIR's error message for a pipeline that it cannot parse, or None if it accepts the text."""
    try:
        passmanager.PassManager.parse(text, context)
    except ValueError as error:
        return str(error)
    return None


def _is_operation(name: str) -> bool:
    # This uses a context of its own, because loading a dialect into the job's would change what passes do.
    context = new_context()
    try:
        context.dialects[name.partition(".")[0]]
    except (IndexError, KeyError):
        return False
    return bool(context.is_registered_operation(name))
