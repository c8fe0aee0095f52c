"""`reduce`: try smaller candidates, several at a time, and keep the first of them that still fails."""

import contextlib
import itertools
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Unpack

from testbench.errors import Failed, Halt, UsageError
from testbench.judging.blame import with_culprit
from testbench.judging.reference import verdict
from testbench.model.case import Case
from testbench.model.keywords import RunOptions
from testbench.model.outcome import Outcome
from testbench.passes.pipeline import PipelineLike
from testbench.reducing import passes
from testbench.reducing.candidate import Candidate
from testbench.reducing.problem import JobProblem, Problem
from testbench.replaying.replay import case_for_triage
from testbench.running.pool import Pool, in_order
from testbench.running.runner import reprinted

Progress = Callable[[str], None]


def reduce(
    source: object,
    pipeline: "PipelineLike | None" = None,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Unpack[RunOptions],
) -> Outcome:
    """Shrink a failing case while its signature holds, and return the Outcome of the smallest.

    That Outcome's `source` and `pipeline` are the reduced ones. Ctrl-C returns the best so far. `progress` is
    called with a line of text after each try. Without a pipeline, `source` may be a report or a test.
    """
    try:
        return reduce_case(case_for_triage(source, pipeline, options), workers, progress)
    except Halt as halt:
        return Outcome(halt.status, "parse", halt.message)
    except Failed as failure:
        return failure.outcome


def reduce_case(
    case: Case, workers: int | None, progress: Progress | None = None, *, keeps_best: bool = True
) -> Outcome:
    """Reduce a Case and return its Outcome. With `keeps_best`, Ctrl-C ends the search and is not raised."""
    with Pool(workers) as pool:
        problem = JobProblem(case)
        search = Search(problem, pool, progress)
        with contextlib.suppress(KeyboardInterrupt) if keeps_best else contextlib.nullcontext():
            search.run()
    return _final_outcome(problem, search.best)


def _final_outcome(problem: JobProblem, best: Candidate) -> Outcome:
    case = replace(problem.case_of(best), limits=problem.limits)
    outcome = verdict(case)
    if outcome._baseline is not None and (objection := problem.objection(best, outcome)):
        raise UsageError(f"the input may have undefined behaviour, so the fault may be its own: {objection}")
    if best.tree and (pretty := reprinted(case, generic=False)):
        readable = verdict(case.with_text(pretty))
        outcome = readable if readable.signature == outcome.signature else outcome
    return with_culprit(outcome)


class Search:
    """The search for the smallest candidate, which is in `best` at any time."""

    def __init__(self, problem: Problem, pool: Pool, progress: Progress | None) -> None:
        self._problem, self._pool, self._progress = problem, pool, progress
        self._first = self.best = problem.start()
        self._refused: set[int] = set()
        self._tries = 0

    def run(self) -> None:
        while self._improves(passes.removing) or self._improves(passes.polishing):
            pass
        self._report()

    def _improves(self, make: Callable[[Problem, Callable[[], Candidate]], Iterable[passes.Pass]]) -> bool:
        """Run each reduction pass that `make` gives until it is spent. Return whether any found a smaller case."""
        before = self.best
        for reduction in make(self._problem, lambda: self.best):
            position: int | None = 0
            while position is not None:
                position = self._first_success(reduction, position)
        return self.best is not before

    def _first_success(self, reduction: passes.Pass, start: int) -> int | None:
        """Try a pass's offers from `start` on, and make the first that shows the fault the best candidate.

        Return the position to go on from, or None if no offer did. Offers count in their order, whichever finishes
        first, so that the result is the same for any number of workers.
        """
        best = self.best
        offers = itertools.islice(reduction(best), start, None)
        with contextlib.closing(
            in_order(self._pool, lambda offer: self._try(offer, best), offers, self._pool.size)
        ) as tried:
            for position, candidate in enumerate(tried, start):
                self.best = candidate or best
                self._report()
                if candidate:
                    # Among the offers of the new best candidate, those that were still to come begin about here.
                    return max(start, position - 1)
        return None

    def _try(self, offer: passes.Offer, best: Candidate) -> Candidate | None:
        """The offered candidate if it is smaller than `best` and still shows the fault, or else None."""
        candidate = offer()
        if candidate is None or candidate.size >= best.size:
            return None
        key = hash((candidate.text, candidate.steps))
        if key in self._refused:
            return None
        self._tries += 1
        if self._problem.shows_the_fault(candidate) is not None:
            return candidate
        self._refused.add(key)
        return None

    def _report(self) -> None:
        if self._progress:
            unit = "operations" if self.best.tree else "lines"
            self._progress(f"{self._first.operations} -> {self.best.operations} {unit}, {self._tries} tries")
