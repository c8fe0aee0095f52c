"""Trying the programs near those on which the builds differ. A mutant on which they still do becomes a parent."""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from testbench.errors import Halt, Status
from testbench.hunting.corpus.mutants import mutants
from testbench.hunting.corpus.survey import Program
from testbench.hunting.validated import HUNTING_EFFORT
from testbench.judging.chunk import Chunk, ChunkCheck
from testbench.model.comparison import Effort
from testbench.model.verdict import Judgement, Verdict
from testbench.reviewing.change import Look
from testbench.reviewing.sorting import Finding, Kind, Sorter, is_broken
from testbench.running.pool import Pool, in_order

# The chances of one, two and three mutations. Each further one is likelier to take the pattern's match away.
_STEPS = (6, 3, 1)
_BATCHES_IN_A_ROUND, _LARGEST_BATCH, _SMALLEST_BATCH = 8, 48, 8
_DRAWS_FOR_A_CASE = 4
_SHARE_FROM_THE_TEST = 0.5
_MOST_NEW_LINES = 15


def neighbours_effort(effort: Effort) -> Effort:
    own = {"seed": effort.seed, "finite": effort.finite, "alias": effort.alias, "lowering": effort.lowering}
    return HUNTING_EFFORT._replace(**own, prefers_wrong_values=False).proving(bool(effort.proof_steps))  # type: ignore[arg-type]


@dataclass(eq=False)
class Family:
    """A function of a test, and those of its mutants on which the builds differ."""

    origin: Finding
    parents: list[Program]
    seen: set[int] = field(default_factory=set)


class _Tried(NamedTuple):
    program: Program
    # It is None if the builds treat the program alike.
    judgement: Judgement | None = None
    finding: Finding | None = None


class Neighbourhood:
    def __init__(self, families: Sequence[Family], effort: Effort) -> None:
        self._families, self._effort = list(families), neighbours_effort(effort)
        self.counts: Counter[str] = Counter()

    def findings(self, pool: Pool, cases: int, progress: Callable[[str], object]) -> Iterator[Finding]:
        """Yield new faults and internal errors. A family ends with its first, since more would mostly be the same.

        Each round is drawn before it is run, so the number of workers changes nothing.
        """
        chance, families, drawn = random.Random(self._effort.seed), self._families, 0
        chance.shuffle(families)
        while families and self.counts["tried"] < cases and drawn < _DRAWS_FOR_A_CASE * cases:
            left = cases - self.counts["tried"]
            size = min(_LARGEST_BATCH, max(left // max(len(families), _BATCHES_IN_A_ROUND), min(_SMALLEST_BATCH, left)))
            turns = list(itertools.islice(itertools.cycle(families), min(_BATCHES_IN_A_ROUND, -(-left // size))))
            families = [one for one in families if one not in turns] + list(dict.fromkeys(turns))
            batches = ((family, self._batch(family, size, chance)) for family in turns)
            results = list(in_order(pool, lambda batch: self._tried(*batch), batches, _BATCHES_IN_A_ROUND))
            drawn += size * len(turns)
            for family, tried in ((family, one) for family, batch in zip(turns, results, strict=True) for one in batch):
                self._note(family, tried)
                if tried.finding and family in families:
                    families.remove(family)
                    yield tried.finding
            progress(
                f"{self.counts['tried']} of {cases} neighbours, on {self.counts['differ']} of which the builds differ"
            )

    def _batch(self, family: Family, size: int, chance: random.Random) -> list[Program]:
        batch = []
        for _ in range(size):
            parent = chance.choice(family.parents[:1] if chance.random() < _SHARE_FROM_THE_TEST else family.parents)
            mutant = next(mutants(parent, chance.choice(self._families).parents[0], chance, _STEPS))
            batch += [] if hash(mutant) in family.seen else [mutant]
            family.seen.add(hash(mutant))
        return batch

    def _note(self, family: Family, tried: _Tried) -> None:
        self.counts["tried"] += 1
        if tried.judgement:
            self.counts["differ"] += 1
            self.counts["compared"] += tried.judgement.is_compared
            is_small = tried.program.text.count("\n") <= family.parents[0].text.count("\n") + _MOST_NEW_LINES
            family.parents += [tried.program] if is_small and tried.judgement.verdict is Verdict.AGREES else []

    def _tried(self, family: Family, batch: list[Program]) -> list[_Tried]:
        """Mutants that are no valid programs are left out."""
        tried: list[_Tried] = []
        with Sorter(family.origin.change) as sorter:
            looks = _looks(sorter, [program.text.encode() for program in batch])
            for program, look in zip(batch, looks, strict=True):
                one = _Tried(program) if look is Look.SAME else self._judged(sorter, family.origin, program, look)
                tried += [one] if one else []
                if one and one.finding:
                    break
        return tried

    def _judged(self, sorter: Sorter, origin: Finding, program: Program, look: Look | bytes) -> _Tried | None:
        chunk = Chunk(replace(origin.chunk.source, data=program.text.encode(), is_original_text=True))
        try:
            if (
                look is Look.REFUSED
                or sorter.new.load_source(chunk.source.data, "<neighbour>").has_callers[program.entry]
            ):
                return None
        except Halt:
            return None
        base, new = sorter.checks(chunk, self._effort)
        if isinstance(look, bytes):
            new = ChunkCheck(chunk, sorter.change.new, self._effort, look, printed_by=str(sorter.change.new.toolchain))
        elif base.compile().ir == new.compile().ir and new.compile().status is Status.OK:
            return _Tried(program)
        judgement = new.loaded_function(sorter.new, program.entry, names_culprit=False)
        kind, judgement = sorter.whose(base, judgement) if is_broken(judgement) else (Kind.UNCHECKED, judgement)
        is_reported = kind is Kind.NEW or judgement.verdict is Verdict.INTERNAL_ERROR
        return _Tried(program, judgement, Finding(kind, judgement, sorter.change, chunk, True) if is_reported else None)


def _looks(sorter: Sorter, texts: list[bytes]) -> list[Look | bytes]:
    """A crash on one text hides the outputs of all, so such a batch is halved."""
    looks = sorter.change.looks_at(texts) if texts else []
    if len(texts) < _SMALLEST_BATCH or any(look is not Look.UNKNOWN for look in looks):
        return looks
    return _looks(sorter, texts[: len(texts) // 2]) + _looks(sorter, texts[len(texts) // 2 :])
