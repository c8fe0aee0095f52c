"""`run`: a Case is judged, against its reference if it has one."""

from typing import Unpack

from testbench.model.case import Case, make_case
from testbench.model.keywords import RunOptions
from testbench.model.outcome import Outcome
from testbench.passes.pipeline import PipelineLike
from testbench.running.runner import run_case


def run(source: object, pipeline: "PipelineLike | None" = None, **options: Unpack[RunOptions]) -> Outcome:
    """Run a pipeline on IR and, given an `entry`, JIT-compile the result and call it with `args`.

    `source` is IR in a str, the Path of a text or bytecode file, or an `mlir.ir.Module`. Whatever the
    compiler or the compiled code does comes back as an Outcome; only the caller's mistakes raise, as
    UsageError. docs/running.md lists the options.
    """
    return run_judged(make_case(source, pipeline, options))


def run_judged(case: Case) -> Outcome:
    """Run a Case. If it has a reference, compare the results and blame a pass for a wrong one."""
    if case.reference is None:
        return run_case(case)
    from testbench.judging.blame import with_culprit
    from testbench.judging.reference import verdict

    return with_culprit(verdict(case))
