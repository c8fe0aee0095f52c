"""Running a Case's source on the interpreter with no pass in between, which gives its right result."""

import math
from dataclasses import replace

from testbench.model.case import Case, Probes
from testbench.model.findings import InterpreterProbes
from testbench.model.outcome import Outcome
from testbench.running.runner import rerun

# The interpreter takes a few seconds for this many steps. Where the JIT could answer too, it is given no more.
AFFORDABLE_STEPS = 300_000


def interpreted(
    case: Case,
    *,
    is_strict: bool,
    most_steps: float = math.inf,
    records_values: bool = False,
) -> Outcome:
    """The Outcome of the Case's call on the interpreter, under the Case's checks. It never falls back on the JIT."""
    asked = InterpreterProbes(is_strict, most_steps, falls_back=False, records_values=records_values)
    reader = case.pipeline._without_passes()
    uncompiled = replace(case, pipeline=reader, reference=None, sanitize=False, gpu=None, shared_libs=())
    return rerun(replace(uncompiled, interpret=True, timing=False, probes=Probes(interpreter=asked)))
