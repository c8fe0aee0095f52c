"""`trace`: the IR after each pass."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Unpack

from testbench.judging.run import run_judged
from testbench.model.case import Case, Probes, make_case
from testbench.model.keywords import RunOptions
from testbench.model.outcome import Outcome, Snapshot
from testbench.passes.pipeline import PipelineLike
from testbench.plumbing.diffs import unified
from testbench.plumbing.displayable import Displayable
from testbench.running.runner import rerun

_COUNTS_SHOWN = 6


@dataclass(frozen=True)
class Change:
    """A step that changed the IR, and the steps before it that did not."""

    folded: tuple[Snapshot, ...]
    before: Snapshot
    step: Snapshot

    @property
    def counts(self) -> str:
        """The number of operations before and after the step, with the kinds whose count changed most."""
        old, new = self.before.operations, self.step.operations
        moved = {name: new.get(name, 0) - old.get(name, 0) for name in {**old, **new}}
        most = sorted((name for name in moved if moved[name]), key=lambda name: -abs(moved[name]))
        listed = [f"{name} {moved[name]:+}" for name in most[:_COUNTS_SHOWN]]
        if len(most) > _COUNTS_SHOWN:
            listed.append("...")
        return f"{sum(old.values())} -> {sum(new.values())} operations" + (f" ({', '.join(listed)})" if listed else "")


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Displayable):
    # The first is the input. After a crash or a failure, the last is the last that went well.
    steps: tuple[Snapshot, ...]
    outcome: Outcome

    def _changes(self) -> tuple[list[Change], tuple[Snapshot, ...]]:
        """A Change for each step that changed the IR, and the steps that come after the last of them."""
        at = [position for position, step in enumerate(self.steps) if step.changed]
        changes = [Change(self.steps[a + 1 : b], self.steps[a], self.steps[b]) for a, b in itertools.pairwise(at)]
        return changes, self.steps[at[-1] + 1 :] if at else ()

    def _lines(self, *, diffs: bool) -> Iterator[str]:
        changes, rest = self._changes()
        for change in changes:
            yield from _no_change_lines(change.folded)
            yield f"=== {change.step._title}: {change.step.seconds * 1000:.2f} ms, {change.counts}"
            if diffs:
                yield from unified(change.before.ir, change.step.ir)
        yield from _no_change_lines(rest)

    def __str__(self) -> str:
        return "\n".join([*self._lines(diffs=False), str(self.outcome)])

    def __repr__(self) -> str:
        return f"<Trace of {max(0, len(self.steps) - 1)} steps: {self.outcome._headline()}>"


def _no_change_lines(steps: tuple[Snapshot, ...]) -> list[str]:
    # A nested pass runs once for each function.
    names = dict.fromkeys(step.name for step in steps)
    return [f"=== no change: {', '.join(names)}"] if names else []


def trace(source: object, pipeline: "PipelineLike | None" = None, **options: Unpack[RunOptions]) -> Trace:
    """Do what `run` does, and record the IR after each pass, also inside registered pipelines like `sparsifier`."""
    return trace_case(make_case(source, pipeline, options))


def trace_case(given: Case) -> Trace:
    outcome = run_judged(replace(given, probes=replace(given.probes, trace=True, measures=True)))
    case = replace(outcome._case, probes=Probes())
    return Trace(_steps(given, outcome), replace(outcome, _probed=outcome._probed._replace(snapshots=()), _case=case))


def _steps(case: Case, outcome: Outcome) -> tuple[Snapshot, ...]:
    """The job's steps, with what a pass did to other functions before it failed on one.

    The bindings print the IR only once a pass has run on all the functions, so that takes a run which stops in time.
    """
    steps, until_culprit = outcome._probed.snapshots, outcome._probed.until_culprit
    if until_culprit is None:
        return steps
    probes = replace(until_culprit, trace=True, measures=True)
    again = rerun(case.compile_only(isolate=True, probes=probes))._probed.snapshots
    return again if len(again) > len(steps) and again[-1].program is None else steps
