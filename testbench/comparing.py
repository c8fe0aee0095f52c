"""`compare`: one case on several toolchains."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np

from testbench.errors import Lacking, Status, UsageError
from testbench.judging.agreement import difference
from testbench.judging.blame import with_culprit
from testbench.judging.reference import verdict
from testbench.model.case import Case, PathName, make_case
from testbench.model.keywords import RunOptions
from testbench.model.outcome import Outcome
from testbench.passes.pipeline import PipelineLike
from testbench.plumbing.diffs import unified
from testbench.plumbing.displayable import Displayable
from testbench.plumbing.tables import table
from testbench.replaying.replay import is_report, replay_source
from testbench.running.runner import refused
from testbench.toolchain import builds as known
from testbench.values.untyped import is_sparse

_DIFF_LINES = 200


@dataclass(frozen=True, eq=False)
class Comparison(Displayable):
    # There is one Outcome for each toolchain, in order.
    outcomes: tuple[Outcome, ...]
    # If the source is a bug report, these say what was brought up to date or left out.
    changes: tuple[str, ...] = ()

    @property
    def differences(self) -> list[str]:
        """A line for each toolchain that behaves otherwise than the first. Different IR alone does not count."""
        first, *others = self.outcomes
        found = ((number, _difference(other, first)) for number, other in enumerate(others, start=2))
        return [f"toolchain {number} against 1: {text}" for number, text in found if text]

    @property
    def agree(self) -> bool:
        undecided = (Status.UNSUPPORTED, Status.INTERNAL_ERROR)
        return not self.differences and self.outcomes[0].status not in undecided

    def _rows(self) -> list[list[str]]:
        """A table with a column for each toolchain, without the rows that would be empty."""
        columns = [_column(outcome) for outcome in self.outcomes]
        labels = dict.fromkeys(label for column in columns for label, text in column.items() if text)
        numbers = ["", *(str(number) for number in range(1, len(columns) + 1))]
        return [numbers, *([label, *(column.get(label, "") for column in columns)] for label in labels)]

    def _diffs(self) -> dict[int, list[str]]:
        """The diff of each toolchain's final IR against the first's, by the toolchain's number, where they differ."""
        first = self.outcomes[0].ir
        diffs = {}
        for number, other in enumerate(self.outcomes[1:], start=2):
            if first and other.ir and (lines := unified(first, other.ir)):
                diffs[number] = lines
        return diffs

    def __str__(self) -> str:
        lines = [*self.changes, table(self._rows())]
        for number, diff in self._diffs().items():
            more = [f"and {len(diff) - _DIFF_LINES} more lines"] if len(diff) > _DIFF_LINES else []
            lines += ["--- IR of toolchain 1", f"+++ IR of toolchain {number}", *diff[:_DIFF_LINES], *more]
        return "\n".join([*lines, *self.differences, "the toolchains agree" if self.agree else "no agreement"])


def _column(outcome: Outcome) -> dict[str, str]:
    """The cells that describe one toolchain's Outcome, by the label of their row."""
    cells = {"toolchain": str(outcome.toolchain or ""), "status": outcome.status, "signature": outcome.signature or ""}
    cells |= {"message": outcome.message[:600], "printed": outcome.stdout[:600].rstrip(), "gpu": str(outcome.gpu or "")}
    for label, value in outcome._labelled_values.items():
        small = value.toarray() if is_sparse(value) and math.prod(value.shape) < 1e6 else value
        cells[label] = repr(small) if is_sparse(small) else np.array2string(np.asarray(small), threshold=40)
    return cells


def _difference(outcome: Outcome, first: Outcome) -> str | None:
    # The whole signature is not compared, because one fault is an assertion on one build and a segfault on another.
    if outcome._headline() != first._headline():
        return f"{outcome._headline()}, not {first._headline()}"
    return difference(outcome, first) if outcome.status is Status.OK or outcome.phase == "check" else None


def compare(
    source: object,
    pipeline: "PipelineLike | None" = None,
    *,
    toolchains: Sequence[PathName | None],
    **options: Unpack[RunOptions],
) -> Comparison:
    """Run a case on each toolchain, where None is the default one. Without a pipeline, `source` may be a report."""
    if isinstance(toolchains, str | os.PathLike) or len(toolchains) < 2 or options.get("toolchain"):
        raise UsageError("toolchains must be a list of two or more, and cannot be combined with the toolchain option")
    for toolchain in toolchains:
        known.locate(toolchain)
    case = make_case(source, pipeline, options)
    if is_report(case, has_pipeline=pipeline is not None):
        replays = [replay_source(case.source, pipeline, options | {"toolchain": one}) for one in toolchains]
        changes = (f"toolchain {n}: {change}" for n, replay in enumerate(replays, start=1) for change in replay.changes)
        return Comparison(tuple(replay.outcome for replay in replays), tuple(changes))
    return Comparison(tuple(_run_or_refuse(replace(case, toolchain=toolchain)) for toolchain in toolchains))


def _run_or_refuse(case: Case) -> Outcome:
    try:
        return with_culprit(verdict(case))
    except Lacking as lack:
        return refused(case, str(lack))
