"""What a sweep found."""

import functools
import textwrap
from collections import Counter
from dataclasses import dataclass, replace

from testbench.errors import Failed, Status
from testbench.model.outcome import Outcome
from testbench.plumbing.displayable import Displayable
from testbench.plumbing.tables import table
from testbench.sweeping.causes import Group, Result, groups_of


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Displayable):
    results: tuple[Result, ...]
    # What the numbers or the IR were held to, or None if only the statuses were looked at.
    judged_by: str | None
    # The runs that a pairwise sweep added to confirm what each failure needs, and whether they were enough.
    _further: tuple[Result, ...] = ()
    _is_confirmed: bool = True
    _allows_unchecked: bool = False

    @functools.cached_property
    def groups(self) -> list[Group]:
        """The configurations that did not end `ok`, grouped by cause, with the faults first."""
        return groups_of(self.results, self._further)

    def assert_ok(self) -> None:
        """Raise Failed if a configuration has a fault, is undefined or was not checked, or if none is `ok`."""
        __tracebackhide__ = True
        if (worst := self._worst()).status is not Status.OK:
            raise Failed(worst)

    def _worst(self) -> Outcome:
        """The Outcome that stands for the whole sweep: a failure, or else what was not checked, or else an `ok`."""

        def rank(outcome: Outcome) -> tuple[bool, ...]:
            status = outcome.status
            failures = (status is Status.INTERNAL_ERROR, status.is_fault, status is Status.UNDEFINED)
            return *failures, status is Status.OK, status is Status.REJECTED

        worst = max((result.outcome for result in (*self.results, *self._further)), key=rank)
        if worst.status is Status.OK and self._unchecked_text and not self._allows_unchecked:
            return replace(worst, status=Status.UNSUPPORTED, phase="check", message=self._unchecked_text)
        return worst

    @property
    def _unchecked_text(self) -> str:
        counts = Counter(result.unchecked for result in self.results if result.unchecked)
        reasons = ", ".join(f"{count} {reason}" for reason, count in counts.most_common())
        advice = "" if self._allows_unchecked else "; --allow-unchecked accepts that"
        return reasons and f"not checked: {reasons}{advice}"

    def _summary(self) -> str:
        outcomes = [result.outcome for result in self.results]
        ok_count = sum(result.outcome.status is Status.OK and not result.unchecked for result in self.results)
        repeats = sum(bool(result.same_ir_as) for result in self.results)
        lines = [f"{len(outcomes)} configurations: {ok_count} ok; {repeats} gave the same IR as an earlier one"]
        lines.append(f"judged by: {self.judged_by or 'nothing but the status, so no number was checked'}")
        if self._unchecked_text:
            lines.append(self._unchecked_text)
        if self._further:
            lines.append(
                f"{len(self._further)} more were run, each with one value changed, to see what a failure needs"
            )
        if not self._is_confirmed:
            lines.append("that was the limit, so a failure may not need all the values that are listed")
        if any(result.rank for result in self.results):
            lines.append("a time is the best call plus the spread; kernels that cannot be told apart share a rank")
        if any(outcome.gpu and outcome.gpu.backend == "emulated" for outcome in outcomes):
            lines.append("GPU results are emulated, and not timed")
        return "\n".join([*lines, f"toolchain: {outcomes[0].toolchain}"])

    def _group_rows(self) -> list[list[str]]:
        rows = [["count", "signature", "needs", "first message"]]
        for group in self.groups:
            message = textwrap.shorten(group.results[0].outcome.message.partition("\n")[0], 200, placeholder=" …")
            rows.append([str(len(group.results)), group.signature, group._needs_text, message])
        return rows

    def _rows(self) -> list[list[str]]:
        numbers = {id(result.values): number for number, result in enumerate(self.results, start=1)}
        is_timed = any(result.kernel_seconds is not None for result in self.results)
        header = ["", *self.results[0].values, "status", "same IR as"]
        if is_timed:
            header += ["kernel ms", "rank"]
        rows = [header]
        for number, result in enumerate(self.results, start=1):
            same_ir_as = str(numbers.get(id(result.same_ir_as), ""))
            row = [str(number), *result.values.values(), result.unchecked or result.outcome.status, same_ir_as]
            if is_timed:
                row += [time_text(result), str(result.rank or "")]
            rows.append(row)
        return rows

    def __str__(self) -> str:
        sections = [table(self._rows())]
        group_rows = self._group_rows()
        # The first row is only the header.
        if len(group_rows) > 1:
            sections.append(table(group_rows))
        return "\n\n".join([*sections, self._summary()])

    def __repr__(self) -> str:
        return f"<Sweep of {self._summary().partition(';')[0]}>"


def time_text(result: Result) -> str:
    """The kernel's time and its spread in milliseconds, or "" if it was not timed."""
    if result.kernel_seconds is None:
        return ""
    return f"{result.kernel_seconds * 1000:.4f} +{(result.kernel_spread or 0) * 1000:.4f}"
