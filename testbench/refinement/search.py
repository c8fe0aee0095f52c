"""Searching for an input on which the source is defined.

Each fault says which number was wrong and which would have been right. The search changes the parameters that have
those numbers, and keeps whatever gets the program further. It starts from parameters that all differ, and makes two of
them equal only when a fault asks for that, since equal sizes would hide a transposition.
"""

import heapq
import itertools
from collections.abc import Iterator, Sequence

from testbench.interpret.faults import Undefined
from testbench.model.comparison import Trial
from testbench.refinement.inputs import Parameter
from testbench.refinement.source import DefinedRun, InterpretedSource, Run, StoppedRun

Numbers = tuple[int, ...]

_LARGEST_NUMBER = 1 << 16


def first_numbers(parameters: Sequence[Parameter]) -> Numbers:
    """Small numbers, of which no two sizes are the same. Integers are the smallest, since most of them are indices."""
    integers = itertools.cycle((1, 2, 3))
    has_integers = any(not parameter.is_size for parameter in parameters)
    sizes = itertools.count(4 if has_integers else 2)
    return tuple(next(sizes if parameter.is_size else integers) for parameter in parameters)


def defined_near(source: InterpretedSource, start: Trial, most_runs: int, most_steps: float) -> Run:
    """A defined run with numbers near the trial's, or else the run that got furthest."""
    best = source.run(start, most_steps)
    if isinstance(best, DefinedRun):
        return best
    steps_at_most, order, tried = source.steps + most_steps, itertools.count(), {start.numbers}
    frontier = [(_distance(best), next(order), best, _moves(best, source.inputs.parameters))]
    while frontier and len(tried) < most_runs and source.steps < steps_at_most:
        _, _, stopped, moves = frontier[0]
        numbers = next(moves, None)
        if numbers is None:
            heapq.heappop(frontier)
            continue
        for _ in range(2):
            if (
                numbers is None
                or numbers in tried
                or not _is_sensible(numbers, start.numbers, source.inputs.parameters)
            ):
                break
            tried.add(numbers)
            run = source.run(start._replace(numbers=numbers), most_steps)
            if isinstance(run, DefinedRun):
                return run
            heapq.heappush(frontier, (_distance(run), next(order), run, _moves(run, source.inputs.parameters)))
            best = min(best, run, key=_distance)
            numbers = _extrapolated(stopped, run)
    return best


def _misfits(run: StoppedRun) -> Sequence[tuple[int, int]]:
    return run.fault.misfits if isinstance(run.fault, Undefined) else ()


def _distance(run: StoppedRun) -> tuple[float, ...]:
    """How far the run is from being defined. Less is better."""
    if not isinstance(run.fault, Undefined):
        return (1, sum(map(abs, run.trial.numbers)))
    gap = sum(abs(got - wanted) for got, wanted in _misfits(run))
    return (-len(run.machine.reached), len(_misfits(run)), gap, -run.machine.steps)


def _is_sensible(numbers: Numbers, start: Numbers, parameters: Sequence[Parameter]) -> bool:
    """An empty array makes nearly any program defined and shows nothing, so no size is lowered to zero."""
    changed = ((new, parameter) for new, old, parameter in zip(numbers, start, parameters, strict=True) if new != old)
    return all(int(parameter.is_size) <= number <= _LARGEST_NUMBER for number, parameter in changed)


def _moves(run: StoppedRun, parameters: Sequence[Parameter]) -> Iterator[Numbers]:
    """Other numbers to try, the most promising first."""
    numbers = run.trial.numbers
    if not isinstance(run.fault, Undefined):
        yield tuple(min(number, max(number // 2, 2)) for number in numbers)
        yield tuple(min(number, 1) for number in numbers)
        return
    groups = _groups(numbers, parameters)
    for got, wanted in _misfits(run)[:1]:
        # Two numbers have to be the same, or an index has to lie below a size.
        swaps = sorted([(got, wanted), (wanted, got)], reverse=True)
        if run.fault.kind == "out-of-bounds":
            swaps = [(wanted + 1, 2 * got + 1), (wanted + 1, got + 1), (got, wanted), (wanted, got)]
        for (old, new), group in itertools.product(swaps, groups):
            if numbers[group[0]] == old:
                yield _with(numbers, group, new)
    for group in groups:
        yield _with(numbers, group, numbers[group[0]] + 1)
    sizes = [position for position, parameter in enumerate(parameters) if parameter.is_size]
    integers = [position for position, parameter in enumerate(parameters) if not parameter.is_size]
    yield tuple(
        number * 2 if parameter.is_size else number for number, parameter in zip(numbers, parameters, strict=True)
    )
    for number, position in itertools.product((0, 1), integers):
        yield _with(numbers, [position], number)
    yield from (_with(numbers, integers, 0), _with(numbers, integers, 1), _with(numbers, sizes, 1))
    own = [number for number in run.trial.constants if isinstance(number, int)]
    for number, group in itertools.product([*own, 1, 4, 16], groups):
        yield _with(numbers, group, number)


def _groups(numbers: Numbers, parameters: Sequence[Parameter]) -> list[tuple[int, ...]]:
    """The parameters to turn together: those with one number, then just the sizes among them, then each by itself."""
    by_number = [tuple(p for p, other in enumerate(numbers) if other == number) for number in dict.fromkeys(numbers)]
    sizes = [tuple(position for position in group if parameters[position].is_size) for group in by_number]
    alone = [(position,) for position in range(len(numbers))]
    return [group for group in dict.fromkeys([*by_number, *sizes, *alone]) if group]


def _with(numbers: Numbers, positions: Sequence[int], number: int) -> Numbers:
    return tuple(number if position in positions else old for position, old in enumerate(numbers))


def _extrapolated(before: StoppedRun, after: StoppedRun) -> Numbers | None:
    """If a move changed the misfit at one operation, repeat it as often as would close the gap."""
    if not (_misfits(before) and _misfits(after)) or getattr(before.fault, "at", 0) is not getattr(
        after.fault, "at", 0
    ):
        return None
    old_gap, new_gap = (got - wanted for got, wanted in (_misfits(before)[0], _misfits(after)[0]))
    if old_gap == new_gap:
        return None
    repeats = -(-old_gap // (old_gap - new_gap))
    pairs = zip(before.trial.numbers, after.trial.numbers, strict=True)
    return tuple(old + (new - old) * repeats for old, new in pairs)
