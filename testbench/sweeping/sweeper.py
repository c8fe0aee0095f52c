"""Running a sweep's configurations, and judging what they give."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from testbench.errors import Misfit, NotLowered, Status, UsageError
from testbench.judging.blame import with_culprit
from testbench.judging.definedness import source_on_the_interpreter
from testbench.judging.reference import verdict, went_wrong_at_run_time
from testbench.model.budget import Budget
from testbench.model.case import INTERPRETER, Case
from testbench.model.outcome import Outcome
from testbench.running.interpreting import AFFORDABLE_STEPS, interpreted
from testbench.running.pool import Pool, in_order
from testbench.running.runner import refused
from testbench.sweeping.axes import Axes
from testbench.sweeping.causes import Result, label
from testbench.sweeping.combinations import Values
from testbench.sweeping.majority import by_majority, without_a_rival


@dataclass(frozen=True, eq=False)
class Configuration:
    values: Mapping[str, str]
    _case: Case = field(repr=False)
    _misfit: str | None = field(repr=False)
    # The Outcome of its reference, if that is known already.
    _baseline: Outcome | None = field(default=None, repr=False)

    def run(self) -> Outcome:
        """Run this configuration and judge it.

        The Outcome is `unsupported` if the values do not suit the data, as when blocks do not divide its shape.
        """
        return self._tried()[0]

    def _tried(self) -> tuple[Outcome, bool]:
        """The Outcome, and whether these values make a program that could be run at all."""
        if self._misfit:
            return refused(self._case, self._misfit), False
        try:
            return with_culprit(verdict(self._case, self._baseline)), True
        except (Misfit, NotLowered) as mistake:
            return refused(self._case, str(mistake)), False

    def __str__(self) -> str:
        return label(self.values)


def configured(axes: Axes, rows: Sequence[Values]) -> list[Configuration]:
    return [Configuration(values, axes.case_for(values), axes.misfit(values)) for values in rows]


class Sweeper:
    """Runs configurations, and holds them to what the case expects, or else to the interpreter.

    Where that cannot run the source, the majority of the planned configurations judges.
    """

    def __init__(self, case: Case, axes: Axes, pool: Pool, report: Callable[[str], None]) -> None:
        self._axes = axes
        self._pool = pool
        self._report = report
        checks = [name for name in ("expect", "check", "reference") if getattr(case, name) is not None]
        self.name = " and ".join(checks) or None
        self._needs_a_judge = not checks and case.entry is not None
        # By the text of a source, its Outcome on the interpreter, or None if that is no judge of it.
        self._truths: dict[bytes, Outcome | None] = {}
        self._voters: list[tuple[Outcome, str | None]] = []
        self._unjudged: set[Outcome] = set()
        # By final IR, the pass after which the program is first wrong.
        self._culprits: dict[str | None, str | None] = {}

    def planned(self, rows: Sequence[Values]) -> list[Result]:
        outcomes, alone = self._run(rows, "configurations"), []
        judges = [INTERPRETER] if any(truth is not None for truth in self._truths.values()) else []
        if self._needs_a_judge and any(one._has_output and one._reference is None for one in outcomes):
            judges.append("majority")
            self._voters = [(outcome, row.get("encoding")) for outcome, row in zip(outcomes, rows, strict=True)]
            alone = without_a_rival(*zip(*self._voters, strict=True))
            outcomes = by_majority(*zip(*self._voters, strict=True))
        self.name = self.name or " and ".join(judges) or None
        results = self._results(rows, outcomes)
        return [replace(one, unchecked="not compared") if one.outcome in alone else one for one in results]

    def further(self, rows: Sequence[Values]) -> list[Result]:
        """Run configurations that lie close to a failure. Each is judged by the planned ones alone."""
        outcomes = self._run(rows, "further configurations")
        if self._voters:
            ballots = ([*self._voters, (one, row.get("encoding"))] for one, row in zip(outcomes, rows, strict=True))
            outcomes = [by_majority(*zip(*ballot, strict=True))[-1] for ballot in ballots]
        return self._results(rows, outcomes)

    def _run(self, rows: Sequence[Values], what: str) -> list[Outcome]:
        outcomes, configurations = [], configured(self._axes, rows)
        if self._needs_a_judge:
            configurations = self._held_to_the_interpreter(configurations)
        tried = in_order(self._pool, Configuration._tried, configurations, 2 * self._pool.size)
        for outcome, is_a_program in tried:
            outcomes.append(outcome)
            if is_a_program and outcome.status is Status.UNSUPPORTED:
                self._unjudged.add(outcome)
            self._report(f"{len(outcomes)} of {len(rows)} {what}")
        return outcomes

    def _held_to_the_interpreter(self, configurations: list[Configuration]) -> list[Configuration]:
        """Give each the interpreter as its reference, if that can run its source. Each source is run once."""
        cases = {one._case.source.data: one._case for one in configurations if not one._misfit}
        new = {text: case for text, case in cases.items() if text not in self._truths}
        self._truths.update(zip(new, in_order(self._pool, _truth_of, list(new.values()), self._pool.size), strict=True))

        def held(one: Configuration) -> Configuration:
            truth = None if one._misfit else self._truths[one._case.source.data]
            if truth is None:
                return one
            # What an undefined source means for a job depends on what that job gives.
            baseline = truth if truth.status is Status.OK else None
            return replace(one, _case=replace(one._case, reference=INTERPRETER), _baseline=baseline)

        return list(map(held, configurations))

    def _results(self, rows: Sequence[Values], outcomes: Sequence[Outcome]) -> list[Result]:
        """Make the results, with a culprit for each wrong one, since wrong numbers look alike whatever their cause."""
        unblamed = {one.ir: one for one in outcomes if _lacks_a_culprit(one) and one.ir not in self._culprits}
        found = in_order(self._pool, _culprit_by_the_interpreter, list(unblamed.values()), 2 * self._pool.size)
        for number, (ir, culprit) in enumerate(zip(unblamed, found, strict=True), start=1):
            self._culprits[ir] = culprit
            self._report(f"{number} of {len(unblamed)} failures traced to a pass")
        results = []
        for values, outcome in zip(rows, outcomes, strict=True):
            blamed = replace(outcome, culprit=self._culprits[outcome.ir]) if _lacks_a_culprit(outcome) else outcome
            results.append(
                Result(values, blamed, None, None, unchecked="unsupported" if outcome in self._unjudged else None)
            )
        return results


def _truth_of(case: Case) -> Outcome | None:
    """The Outcome of the source on the interpreter, or None if that cannot run it or has nothing to compare."""
    try:
        truth = lenient = source_on_the_interpreter(case)
        if truth.status is Status.UNDEFINED:
            lenient = interpreted(case.unchecked(), is_strict=False, most_steps=AFFORDABLE_STEPS)
    except Misfit:
        return None
    return (
        truth if lenient.status is Status.UNDEFINED or (lenient.status is Status.OK and lenient._has_output) else None
    )


def _lacks_a_culprit(outcome: Outcome) -> bool:
    return outcome._has_an_entry and outcome._reference is None and went_wrong_at_run_time(outcome)


def _culprit_by_the_interpreter(outcome: Outcome) -> str | None:
    """The pass that makes the result wrong, or None if the source itself fails the check, as on a wrong `expect`."""
    case = replace(outcome._case, budget=Budget())
    try:
        is_checked = case.expect is not None or case.check is not None
        if is_checked and outcome.status is interpreted(case, is_strict=False).status is Status.MISMATCH:
            return None
        return with_culprit(verdict(case.unchecked(reference=INTERPRETER))).culprit
    except UsageError:
        # The entry gives nothing that the interpreter's run could be compared with.
        return None
