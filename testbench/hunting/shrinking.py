"""Making a faulty case as small as it can be, which also tells what its fault needs."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from testbench.errors import Failed, Halt, Status, UsageError
from testbench.hunting.features import features_of, plainer_texts
from testbench.hunting.validated import HUNTING_EFFORT, validated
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

_HURRIED_SECONDS = 1.0
_OPERATION = re.compile(r'^[^"\n]*"([\w.]+)"\(', re.MULTILINE)
# Nearly every program has these, so they tell no fault from another.
_SCAFFOLDING = re.compile(r"builtin\.module|func\.(func|return)|\w+\.(yield|constant|empty|alloca?)|transform\..*")
_STORAGE = re.compile(r"\b(singleton|loose_compressed|nonordered|structured(?=\[)|batch|soa|floordiv(?= \d+ :))\b")


def reduced_compiler_failure(outcome: Outcome, workers: int | None) -> Outcome:
    """The Outcome of the smallest case on which the passes fail or hang in the same way."""
    case = outcome._case
    with contextlib.suppress(UsageError, Failed, Halt):
        if outcome.status is not Status.TIMEOUT:
            return reduce_case(case, workers, keeps_best=False)
        # Every try that still hangs takes the whole limit, so only the last is given the real one.
        hurried = replace(case.limits, timeout=min(case.limits.timeout, _HURRIED_SECONDS))
        small = reduce_case(replace(case, limits=hurried), workers, keeps_best=False)._case
        patient = rerun(replace(small, limits=case.limits))
        return patient if patient.signature == outcome.signature else outcome
    return outcome


def reduced_difference(found: Outcome) -> Outcome:
    """The smallest function and pipeline that still differ after the same pass. Its Outcome says what it needs."""
    # The comparer is one process, which takes one candidate at a time.
    with Comparer(found._case) as comparer, Pool(1) as pool:
        problem = _Difference(found, comparer)
        search = Search(problem, pool, None)
        search.run()
        while plainer := next(_plainer_with_the_fault(problem, search.best), None):
            search.best = plainer
            search.run()
        tried = problem.shows_the_fault(search.best)
    smallest = found if tried is None else tried
    assert search.best.tree
    origin = smallest._verdict.origin
    needs = sorted([*_needs(search.best, origin.result.decode() if origin else ""), *symptom_words(smallest)])
    return replace(smallest, _needs=", ".join(needs) or "nothing")


def _plainer_with_the_fault(problem: Problem, best: Candidate) -> Iterator[Candidate]:
    """The reducer would not take these, since a step of 1 is no shorter than a step of 2."""
    candidates = map(best.with_generic_text, plainer_texts(best.text))
    return (one for one in candidates if problem.shows_the_fault(one) is not None)


def symptom_words(found: Outcome) -> list[str]:
    """What marks a difference that is second best: one that stock tools may not show, or one of a very common kind."""
    marks = {
        "an empty loop": found._verdict.skips_a_loop,
        "an undefined result": found._verdict.reason is Reason.UNDEFINED_RESULT,
    }
    return [words for words, holds in marks.items() if holds]


def traits_of(found: Outcome, generic_text: str) -> frozenset[str]:
    """All that `reduced_difference` could find that this function needs."""
    options = (name for step in leaves(found._case.pipeline._steps) for name in split_options(step.options))
    in_the_text = [*_OPERATION.findall(generic_text), *_STORAGE.findall(generic_text), *features_of(generic_text)]
    return frozenset([*in_the_text, *options, *symptom_words(found)])


def _needs(smallest: Candidate, result: str) -> Iterator[str]:
    """The operations that the pipeline rewrote, or all of them if it only moved some. Then all else."""
    before, after = (Counter(_OPERATION.findall(text)) for text in (smallest.text, result))
    telling = [name for name in before if not _SCAFFOLDING.fullmatch(name)]
    yield from [name for name in telling if after[name] < before[name]] or telling
    yield from {*_STORAGE.findall(smallest.text), *features_of(smallest.text)}
    yield from {name for step in leaves(smallest.steps) if not step.payload for name in split_options(step.options)}


class _Difference(Problem):
    """A function that differs after a pass, on whatever input validation finds for each candidate."""

    def __init__(self, found: Outcome, comparer: Comparer) -> None:
        self.first, self.case, self.culprit = found, found._case, found.culprit
        self.is_judged = True
        self._entry, self._comparer = str(found._verdict.name), comparer
        self._declarations: set[str] = set()
        # The input that showed the fault may come later for a smaller function, so each gets more than in the hunt.
        effort = origin.effort if (origin := found._verdict.origin) else HUNTING_EFFORT
        full = effort._replace(trials=3 * effort.trials, total_steps=3 * effort.total_steps)
        # Most candidates lack the fault, and would spend most of their time on a proof and on large inputs.
        brief = full._replace(proof_steps=0, large_input_steps=0)
        is_enough = validated(self.case, self._entry, brief, comparer).signature == found.signature
        self._effort = brief if is_enough else full

    def start(self) -> Candidate:
        self._comparer.load_source(self.case.source.data, self.case.source.name)
        whole = Candidate("", self.case.pipeline._steps, self.culprit).with_generic_text(self._comparer.extract(None))
        self._declarations = _declarations_in(whole.tree) if whole.tree else set()
        # Without the later passes, the result can mostly be interpreted, which is much quicker than the JIT.
        cut = replace(whole, steps=through(self.case.pipeline, self.culprit or "")._steps)
        return whole if self.shows_the_fault(cut) is None else cut

    def shows_the_fault(self, candidate: Candidate) -> Outcome | None:
        """The verdict on a candidate if it differs after the same pass, or else None."""
        if candidate.tree is None or has_a_placeholder(candidate.tree) or not candidate.steps:
            return None
        # Stock tools cannot run a call of a function that has lost its body, so no test would confirm the fault.
        if not _declarations_in(candidate.tree) <= self._declarations:
            return None
        try:
            verdict = validated(self.case_of(candidate), self._entry, self._effort, self._comparer)
        except UsageError:
            return None
        # A fault must not give way to a second-best one, which most smaller programs have too.
        is_worse = not set(symptom_words(verdict)) <= set(symptom_words(self.first))
        return verdict if verdict.signature == self.first.signature and not is_worse else None


def _declarations_in(tree: Op) -> set[str]:
    return {op.symbol for op in tree.walk() if op.name == "func.func" and not op.blocks}


def has_a_placeholder(tree: Op) -> bool:
    """The reducer makes a value out of nothing where it has no constant for it, and that cannot be run."""
    return any(op.name == "builtin.unrealized_conversion_cast" and not op.operands for op in tree.walk())
