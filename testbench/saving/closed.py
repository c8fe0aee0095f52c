"""Writing a call's arguments and results into the program, so that stock `mlir-runner` can repeat it."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from testbench.checks.placement import PLACEMENT
from testbench.errors import Halt, Status, UsageError
from testbench.judging.agreement import standard_between_runs
from testbench.model.case import Case
from testbench.model.outcome import Outcome
from testbench.running.runner import rerun
from testbench.saving.harness import Harness, Inexact
from testbench.values.types import parse_type


@dataclass(frozen=True)
class Closed:
    """A job whose entry takes and returns nothing, because its arguments and results are in the program."""

    case: Case
    # What it must print, if that is known.
    wanted: str | None


def closed(outcome: Outcome) -> Closed | None:
    """The Outcome's job as a program that makes its own arguments and prints its results.

    Return None if no such program does just what the Outcome records: a harness can hide a fault, or meet another.
    """
    case, declared = outcome._case, outcome._declared
    assert case and case.entry
    right = _correct_outcome(outcome)
    if declared == ([], []):
        # FileCheck knows no tolerance, and would fail a job whose last digits are rightly not the reference's.
        is_only_close = right is not None and outcome.status is Status.OK and not _prints_the_same(outcome, right)
        return None if is_only_close else Closed(case, None if right is None else right.stdout)
    if declared is None or case.check is not None or (case.rtol, case.atol) != (None, None):
        return None
    module = _reprinted(case)
    signed_zeros = case.reference is not None and case.expect is None and standard_between_runs(case).signed_zeros
    if not module:
        return None
    expected = case.expect or (None if right is None else right.values)
    for assembles, lists in itertools.product((False, True), repeat=2):
        try:
            harness = Harness(
                *([parse_type(text) for text in side] for side in declared),
                assembles=assembles,
                lists=lists,
                signed_zeros=signed_zeros,
            )
            if form := _closed_if_faithful(outcome, harness, module, expected):
                return form
        except (Inexact, UsageError, Halt):
            continue
    return None


def _correct_outcome(outcome: Outcome) -> Outcome | None:
    """The run that shows the right behaviour: its reference run if it has one, or else this one if it is `ok`."""
    return outcome if outcome.status is Status.OK and outcome._baseline is None else outcome._baseline


def _prints_the_same(one: Outcome, other: Outcome) -> bool:
    return PLACEMENT.sub("", one.stdout) == PLACEMENT.sub("", other.stdout)


def _reprinted(case: Case) -> str | None:
    """The source as MLIR prints it with no pass run, or None if it does not parse."""
    return rerun(case.compile_only(pipeline=case.pipeline._without_passes())).ir


def _closed_if_faithful(
    outcome: Outcome, harness: Harness, module: str, expected: Sequence[Any] | None
) -> Closed | None:
    """Add the harness to `module` and run it. Return that job if it ends as `outcome` did, and None if not."""
    case = outcome._case
    assert case and case.entry
    name = "main" if not re.search(r"@main\b", module) else "drive"
    function = harness.function(name, case.entry, case.args, outcome.values or expected)
    end = module.rindex("\n}\n")
    text = _reprinted(case.with_text(f"{module[:end]}\n{function}{module[end:]}"))
    if text is None:
        return None
    right = _correct_outcome(outcome)
    wanted = None if expected is None else (outcome if right is None else right).stdout + harness.output(expected)
    form = Closed(case.with_text(text, entry=name, args=(), expect=None), wanted)
    got = rerun(form.case)
    if outcome.status is Status.OK or outcome.phase == "check":
        same = got.status is Status.OK and got.stdout == outcome.stdout + harness.output(outcome.values, exactly=False)
        return form if same and (got.stdout == wanted) == (outcome.status is Status.OK) else None
    if outcome.status is Status.MISMATCH:
        # A malformed result, which has no values to compare.
        return form if got.phase == "run" and wanted is not None and got.stdout != wanted else None
    same_findings = [finding.kind for finding in got.findings] == [finding.kind for finding in outcome.findings]
    return form if got.status == outcome.status and got.phase == outcome.phase and same_findings else None
