"""Making a faulty case as small as it can be, which also tells what its fault needs."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from testbench.errors import Failed, Halt, Status, UsageError
from testbench.hunting.validated import Validated, validated
from testbench.ir.tree import Op
from testbench.judging.comparer import Comparer
from testbench.model.outcome import Outcome
from testbench.model.verdict import Reason
from testbench.passes.syntax import leaves, split_options
from testbench.reducing.blame import through
from testbench.reducing.candidate import Candidate
from testbench.reducing.driver import Search, reduce_case
from testbench.reducing.problem import Problem
from testbench.running.pool import Pool
from testbench.running.runner import rerun

UNDEFINED_TRAIT = "an undefined result"
_HURRIED_SECONDS = 1.0
_OPERATION = re.compile(r'^[^"\n]*"([\w.]+)"\(', re.MULTILINE)
# Nearly every program has these, so they tell no fault from another.
_SCAFFOLDING = re.compile(r"builtin\.module|func\.(func|return)|\w+\.(yield|constant|empty|alloca?)|transform\..*")
_STORAGE = re.compile(r"\b(singleton|loose_compressed|nonordered|structured(?=\[)|batch|soa|floordiv(?= \d+ :))\b")


def reduced_compiler_failure(outcome: Outcome, workers: int | None) -> Outcome:
    """The Outcome of the smallest case on which the passes fail or hang in the same way."""
    case = outcome._case
    assert case
    with contextlib.suppress(UsageError, Failed, Halt):
        if outcome.status is not Status.TIMEOUT:
            return reduce_case(case, workers, keeps_best=False)
        # Every try that still hangs takes the whole limit, so only the last is given the real one.
        hurried = replace(case.limits, timeout=min(case.limits.timeout, _HURRIED_SECONDS))
        small = reduce_case(replace(case, limits=hurried), workers, keeps_best=False)._case
        assert small
        patient = rerun(replace(small, limits=case.limits))
        return patient if patient.signature == outcome.signature else outcome
    return outcome


def reduced_difference(found: Validated) -> Validated:
    """The smallest function and pipeline that still differ after the same pass. Its Outcome says what it needs."""
    assert found.outcome._case
    # The comparer is one process, which takes one candidate at a time.
    with Comparer(found.outcome._case) as comparer, Pool(1) as pool:
        problem = _Difference(found, comparer)
        search = Search(problem, pool, None)
        search.run()
        smallest = problem.tried(search.best) or found
    assert search.best.tree
    needs = sorted([*_needs(search.best, smallest.checked.result.decode()), *_symptom_words(smallest)])
    return replace(smallest, outcome=replace(smallest.outcome, _needs=", ".join(needs) or "nothing"))


def _symptom_words(found: Validated) -> list[str]:
    return [UNDEFINED_TRAIT] if found.reason is Reason.UNDEFINED_RESULT else []


def traits_of(found: Validated, generic_text: str) -> frozenset[str]:
    """All that `reduced_difference` could find that this function needs."""
    assert found.outcome._case
    options = (name for step in leaves(found.outcome._case.pipeline._steps) for name in split_options(step.options))
    in_the_text = [*_OPERATION.findall(generic_text), *_STORAGE.findall(generic_text)]
    return frozenset([*in_the_text, *options, *_symptom_words(found)])


def _needs(smallest: Candidate, result: str) -> Iterator[str]:
    """The operations that the pipeline rewrote, or all of them if it only moved some. Then storage and options."""
    before, after = (Counter(_OPERATION.findall(text)) for text in (smallest.text, result))
    telling = [name for name in before if not _SCAFFOLDING.fullmatch(name)]
    yield from [name for name in telling if after[name] < before[name]] or telling
    yield from set(_STORAGE.findall(smallest.text))
    yield from {name for step in leaves(smallest.steps) if not step.payload for name in split_options(step.options)}


class _Difference(Problem):
    """A function that differs after a pass, on whatever input validation finds for each candidate."""

    def __init__(self, found: Validated, comparer: Comparer) -> None:
        assert found.outcome._case
        self.first, self.case, self.culprit = found.outcome, found.outcome._case, found.outcome.culprit
        self.is_judged = True
        self._may_be_undefined = found.reason is Reason.UNDEFINED_RESULT
        self._entry, self._comparer = found.entry, comparer
        # The input that showed the fault may come later for a smaller function, so each gets more than in the hunt.
        self._effort = found.effort._replace(trials=3 * found.effort.trials, total_steps=3 * found.effort.total_steps)

    def start(self) -> Candidate:
        self._comparer.load_source(self.case.source.data, self.case.source.name)
        whole = Candidate("", self.case.pipeline._steps, self.culprit).with_generic_text(self._comparer.extract(None))
        # Without the later passes, the result can mostly be interpreted, which is much quicker than the JIT.
        cut = replace(whole, steps=through(self.case.pipeline, self.culprit or "")._steps)
        return cut if self.tried(cut) else whole

    def tried(self, candidate: Candidate) -> Validated | None:
        """The verdict on a candidate if it differs after the same pass, or else None."""
        if candidate.tree is None or _has_a_placeholder(candidate.tree) or not candidate.steps:
            return None
        try:
            verdict = validated(self.case_of(candidate), self._entry, self._effort, self._comparer)
        except UsageError:
            return None
        # Wrong values can be shown with stock tools, so they must not give way to undefined behaviour.
        is_worse = verdict.reason is Reason.UNDEFINED_RESULT and not self._may_be_undefined
        return verdict if verdict.outcome.signature == self.first.signature and not is_worse else None

    def shows_the_fault(self, candidate: Candidate) -> Outcome | None:
        return verdict.outcome if (verdict := self.tried(candidate)) else None


def _has_a_placeholder(tree: Op) -> bool:
    """The reducer makes a value out of nothing where it has no constant for it, and that cannot be run."""
    return any(op.name == "builtin.unrealized_conversion_cast" and not op.operands for op in tree.walk())
