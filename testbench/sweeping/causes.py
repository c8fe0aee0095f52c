"""Sorting a sweep's failures by cause, and finding the further runs that confirm what each cause needs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from testbench.errors import Status
from testbench.model.fingerprint import first_error
from testbench.model.outcome import Outcome, Phase
from testbench.sweeping.combinations import Condition, Values, meets, needs, neighbours

# These signatures hold the compiler's own words, so one of them is one cause. The others name only a symptom.
_TELLING = (Status.CRASH, Status.REJECTED, Status.UNSUPPORTED)


def label(values: Values) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


@dataclass(frozen=True, eq=False)
class Result:
    values: Values
    outcome: Outcome
    # The values of the first configuration that gave the same final IR, if this is not that one.
    same_ir_as: Values | None
    # The best call, and how much slower a usual call can be.
    kernel_seconds: float | None
    kernel_spread: float | None = None
    # It is 1 for the fastest. Kernels whose times cannot be told apart share one.
    rank: int | None = None
    # Why it has neither failed nor passed all that was asked.
    unchecked: str | None = None


@dataclass(frozen=True, eq=False)
class Group:
    """The configurations that failed in one way."""

    signature: str
    results: tuple[Result, ...]
    # Each of its configurations meets one of these, and none that got past this failure does.
    needs: list[dict[str, list[str]]]

    @property
    def _needs_text(self) -> str:
        conditions = (label({name: "|".join(allowed) for name, allowed in one.items()}) for one in self.needs)
        return "\nor ".join(conditions) or "any configuration"


def groups_of(planned: Sequence[Result], further: Sequence[Result]) -> list[Group]:
    """The failures by cause, with the faults first. A further run is listed only if it alone shows a cause."""
    groups = []
    for signature, failing, passing in _by_signature([*planned, *further]):
        conditions = needs([result.values for result in failing], passing)
        if failing[0].outcome.status in _TELLING:
            parts = [(failing, conditions)]
        else:
            parts = [([], [condition]) for condition in conditions]
            for result in failing:
                next(results for results, (condition,) in parts if meets(result.values, condition)).append(result)
        for results, own in filter(lambda part: part[0], parts):
            groups.append(Group(signature, tuple([one for one in results if one not in further] or results), own))
    return sorted(groups, key=lambda group: not group.results[0].outcome.status.is_fault)


def _by_signature(results: Sequence[Result]) -> Iterator[tuple[str, list[Result], list[Values]]]:
    """Each signature, the results that have it, and the configurations that count as free of it.

    One that failed as early in another way may only have hidden it. Those count only where two signatures would
    otherwise seem to need the same values, and not if they would only cut a hole into a condition.
    """
    failures: defaultdict[str, list[Result]] = defaultdict(list)
    for result in results:
        if signature := _signature(result.outcome):
            failures[signature].append(result)
    ran = [result for result in results if result.outcome.status is not Status.UNSUPPORTED]
    free = {
        signature: [result.values for result in ran if _got_past(result.outcome, failing[0].outcome)]
        for signature, failing in failures.items()
    }
    conditions = {key: needs([result.values for result in failures[key]], free[key]) for key in failures}
    for signature, failing in failures.items():
        rivals = [condition for key in failures if key != signature for condition in conditions[key]]
        others = [result.values for result in ran if _signature(result.outcome) != signature]
        is_ambiguous = any(condition in rivals for condition in conditions[signature])
        if is_ambiguous and len(needs([result.values for result in failing], others)) <= len(conditions[signature]):
            yield signature, failing, others
        else:
            yield signature, failing, free[signature]


def _signature(outcome: Outcome) -> str | None:
    """The Outcome's signature. That of an `unsupported` one gets the reason added, since it has only the phase."""
    if outcome.status is Status.UNSUPPORTED:
        return f"{outcome.signature}: {first_error(outcome.message)}"
    return outcome.signature


def _got_past(outcome: Outcome, failure: Outcome) -> bool:
    phases = get_args(Phase)
    is_later = phases.index(outcome.phase) > phases.index(failure.phase)
    return outcome.signature != failure.signature and (
        outcome.status is Status.OK or failure.status is Status.UNSUPPORTED or is_later
    )


def wanted_runs(results: Sequence[Result], axes: Mapping[str, Sequence[str]]) -> list[Values]:
    """The untried configurations that differ in one value from a failure whose condition is not yet confirmed."""
    tried = {tuple(result.values.values()) for result in results}

    def untried_around(values: Values) -> list[Values]:
        return [near for near in neighbours(values, axes) if tuple(near.values()) not in tried]

    wanted: dict[tuple[str, ...], Values] = {}
    for _, failing, passing in _by_signature(results):
        if failing[0].outcome.status is Status.UNSUPPORTED:
            continue
        rows = [result.values for result in failing]
        for condition in needs(rows, passing):
            witnesses = [values for values in rows if meets(values, condition)]
            explored = [values for values in witnesses if not untried_around(values)]
            if not (explored and _is_confirmed(condition, witnesses, passing)):
                around = next(filter(None, map(untried_around, witnesses)), [])
                wanted |= {tuple(values.values()): values for values in around}
    return list(wanted.values())


def _is_confirmed(condition: Condition, failing: Sequence[Values], passing: Sequence[Values]) -> bool:
    """Whether for each axis that it names, changing that value alone has been seen to end the failure."""

    def without(name: str, rows: Sequence[Values]) -> set[tuple[str, ...]]:
        return {tuple(value for axis, value in values.items() if axis != name) for values in rows}

    return all(without(name, failing) & without(name, passing) for name in condition)
