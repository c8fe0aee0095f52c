"""Which programs a corpus hunt mutates next.

It favours those that the pipeline changes, and most of all those on which it did something rare or new. Cases are
planned a round at a time, from what the earlier rounds showed, so that the number of workers changes nothing.
"""

import itertools
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from testbench.hunting.corpus.survey import Program, Seed

CASES_IN_A_ROUND = 100
_MOST_MUTANTS = 400
# The functions that the pipeline leaves as they are share this much energy, and at least this part of the whole. A
# mutant of one may be new to the pipeline, and they take over when the others are spent. They never take over wholly,
# since a pass that changes few functions would then get no more cases.
_UNCHANGED_ENERGY, _UNCHANGED_SHARE, _MOST_UNCHANGED_SHARE = 4.0, 0.15, 0.75
_MUTANT_ENERGY, _LEAST_ENERGY = 1.0, 1e-4
# What is left of a parent's energy after a mutant of it did nothing new, and after one had a fault or could not be
# compared. More of that one's kind would mostly end in the same way.
_AFTER_NOTHING_NEW, _AFTER_A_FAILURE = 0.85, 0.4
_SMALL_PROGRAM_LINES, _LARGEST_MUTANT_LINES = 20, 50


@dataclass(frozen=True)
class Offspring:
    """What one case has shown."""

    # It is None unless the pipeline changed the mutant, and rightly so.
    program: Program | None = None
    effects: frozenset[int] = frozenset()


class Population:
    def __init__(self, seeds: Sequence[Seed], seed: int, state: dict[str, Any]) -> None:
        """`state` is changed in place, and is all that a hunt must store to resume. It is empty at first."""
        self._seeds, self._seed, self._state = seeds, seed, state
        frequency = Counter(effect for one in seeds for effect in one.effects or ())
        self._first_energy = [
            max((1 / frequency[effect] for effect in one.effects or ()), default=0.5) * _thrift(one.program)
            for one in seeds
        ]
        self._seen = {*frequency, *state.setdefault("new_effects", [])}
        # Members go by keys that are strings, as JSON's are: "s3" for a seed, and "m57" for the mutant of case 57.
        self._mutants: dict[str, list[str]] = state.setdefault("mutants", {})
        self._energy: dict[str, float] = state.setdefault("energy", {})

    def parents(self, index: int) -> tuple[Program, Program]:
        """The program to mutate for this case, and another to take parts from. All earlier rounds must be recorded."""
        number, position = divmod(index, CASES_IN_A_ROUND)
        if self._state.get("round") != number:
            self._state |= {"round": number, "plan": self._planned(number)}
        parent, donor = self._state["plan"][position]
        return self._program(parent), self._program(donor)

    def record(self, index: int, offspring: Offspring, *, has_failed: bool) -> None:
        parent = self._state["plan"][index % CASES_IN_A_ROUND][0]
        new_effects = sorted(offspring.effects - self._seen)
        if has_failed or not new_effects or offspring.program is None:
            self._energy[parent] = self._energy_of(parent) * (_AFTER_A_FAILURE if has_failed else _AFTER_NOTHING_NEW)
            return
        self._seen.update(new_effects)
        self._state["new_effects"] += new_effects
        if offspring.program.text.count("\n") <= _LARGEST_MUTANT_LINES:
            self._mutants[f"m{index}"] = list(offspring.program)
            # A line of mutants grows with each step, and most of what it gains has nothing to do with the pipeline.
            self._energy[f"m{index}"] = _MUTANT_ENERGY * _thrift(offspring.program) ** 2

    def _planned(self, number: int) -> list[list[str]]:
        for spent in sorted(self._mutants, key=self._energy_of, reverse=True)[_MOST_MUTANTS:]:
            del self._mutants[spent], self._energy[spent]
        chance = random.Random(f"corpus/{self._seed}/round {number}")
        changed = [*(f"s{n}" for n, one in enumerate(self._seeds) if one.effects is not None), *self._mutants]
        unchanged = [f"s{n}" for n, one in enumerate(self._seeds) if one.effects is None]
        weights, others = (list(map(self._energy_of, members)) for members in (changed, unchanged))
        others_total = max(_UNCHANGED_ENERGY, sum(weights) * _UNCHANGED_SHARE / (1 - _UNCHANGED_SHARE))
        if changed:
            others_total = min(others_total, sum(weights) * _MOST_UNCHANGED_SHARE / (1 - _MOST_UNCHANGED_SHARE))
        scale = others_total / sum(others) if others else 0
        weights += [scale * energy for energy in others]
        members, totals = [*changed, *unchanged], list(itertools.accumulate(weights))
        return [chance.choices(members, cum_weights=totals, k=2) for _ in range(CASES_IN_A_ROUND)]

    def _energy_of(self, member: str) -> float:
        energy = self._energy[member] if member in self._energy else self._first_energy[int(member[1:])]
        return max(energy, _LEAST_ENERGY)

    def _program(self, member: str) -> Program:
        return Program(*self._mutants[member]) if member in self._mutants else self._seeds[int(member[1:])].program


def _thrift(program: Program) -> float:
    """A weight that favours small programs, which are quick to try, and in which a change is likelier to matter."""
    return min(1.0, _SMALL_PROGRAM_LINES / program.text.count("\n"))
