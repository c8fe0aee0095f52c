"""A new fault as a small program, and as a test that fails on the new build and passes on the base."""

import contextlib
from dataclasses import replace
from pathlib import Path

from testbench.errors import Halt
from testbench.hunting.shrinking import has_a_placeholder
from testbench.judging.chunk import Chunk
from testbench.model.comparison import Effort
from testbench.model.outcome import Outcome
from testbench.model.verdict import Judgement, Origin, Reason, Verdict
from testbench.passes.pipeline import from_steps
from testbench.reducing.candidate import Candidate
from testbench.reducing.driver import Search
from testbench.reducing.problem import Problem
from testbench.reviewing.neighbours import neighbours_effort
from testbench.reviewing.sorting import Finding, Kind, Sorter
from testbench.running.pool import Pool
from testbench.running.runner import reprinted
from testbench.saving.function_test import with_its_test


def reduced(finding: Finding, effort: Effort) -> Finding:
    """The smallest program with such a fault, or the finding as it is if none is found."""
    # Each try of a program that hangs would take the whole time limit.
    if finding.judgement.name is None or finding.judgement.reason is Reason.TIMEOUT:
        return finding
    with Sorter(finding.change) as sorter, Pool(1) as pool, contextlib.suppress(Halt):
        problem = _NewFault(finding, sorter, neighbours_effort(effort))
        search = Search(problem, pool, None)
        search.run()
        text = search.best.text
        for one in (reprinted(finding.change.new.with_text(text)) or text, text):
            # The saved test runs with the full effort.
            if found := problem.finding_in(one, effort):
                return found
    return finding


def saved(finding: Finding, effort: Effort, folder: Path) -> Judgement:
    """The finding's verdict with its test."""
    judgement, source = finding.judgement, finding.chunk.source
    origin = judgement.origin or Origin(replace(finding.change.new, source=source), b"", effort)
    return with_its_test(replace(judgement, origin=origin), source, effort.flags, folder)


class _NewFault(Problem):
    def __init__(self, finding: Finding, sorter: Sorter, effort: Effort) -> None:
        self._finding, self._sorter, self._effort = finding, sorter, effort
        self.case, self.culprit = replace(finding.change.new, source=finding.chunk.source), finding.judgement.culprit
        self.is_judged = finding.judgement.verdict is Verdict.DIFFERS
        self.first = Outcome(finding.judgement.reason.status, "check" if self.is_judged else "passes", "")

    def start(self) -> Candidate:
        comparer, empty = self._sorter.new, Candidate("", self.case.pipeline._steps, self.culprit)
        comparer.load_source_of(self.case)
        alone, whole = (comparer.extract(name) for name in (self._finding.judgement.name, None))
        return empty.with_generic_text(alone if self.finding_in(alone, self._effort) else whole)

    def shows_the_fault(self, candidate: Candidate) -> Outcome | None:
        """The pipeline stays, since it is the one that the user's test runs."""
        if (
            candidate.tree is None
            or has_a_placeholder(candidate.tree)
            or from_steps(candidate.steps) != self.case.pipeline
        ):
            return None
        return self.first if self.finding_in(candidate.text, self._effort) else None

    def finding_in(self, text: str, effort: Effort) -> Finding | None:
        """The finding on a program that has the fault in the new build, and no fault at all in the base."""
        sorter, fault = self._sorter, self._finding.judgement
        chunk = Chunk(replace(self.case.source, data=text.encode(), is_original_text=True))
        base, new = sorter.checks(chunk, effort)
        if new.load(sorter.new) or fault.name not in new.entries:
            return None
        now = new.loaded_function(sorter.new, str(fault.name), names_culprit=effort is not self._effort)
        if now.reason is not fault.reason or sorter.whose(base, now)[0] is not Kind.NEW:
            return None
        earlier = base.load(sorter.base) or base.loaded_function(sorter.base, str(fault.name), names_culprit=False)
        is_right = earlier.verdict is Verdict.AGREES or earlier.reason in (Reason.DECLINED, Reason.UNREADABLE_SOURCE)
        return replace(self._finding, judgement=now, chunk=chunk, is_reduced=True) if is_right else None
