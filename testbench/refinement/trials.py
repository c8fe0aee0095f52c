"""The inputs to try on a function: a first one that is defined, variations on it, and simpler forms of a bad one."""

import itertools
import random
from collections.abc import Iterator, Sequence

from testbench.model.comparison import Effort, Style, Trial
from testbench.refinement.flow import is_loop
from testbench.refinement.inputs import Parameter
from testbench.refinement.numbers import STYLES_WITH_EDGES, UNIFORM_EXTREMES, integer_edges
from testbench.refinement.search import Numbers, defined_near, first_numbers
from testbench.refinement.source import DefinedRun, InterpretedSource, Run
from testbench.refinement.subject import Subject

_STYLES: tuple[Style, ...] = (
    *("signed", "fine", "specials", "edges", "plain"),
    *("edges", "close", "signed", "specials", "bits", "edges"),
)
# If the numbers in an array are indices or divisors, the first input needs another style than the plain one.
_FIRST_STYLES: tuple[Style, ...] = ("plain", "bits", "plain", "zeros")
_RUNS_FOR_A_FIRST_INPUT = 150
_RUNS_FOR_A_SMALLER_INPUT = 30
_RUNS_FOR_A_REPAIR = 6
_VSCALES = (2, 1, 4, 2, 3)
_LARGEST_VARIED_SIZE = 70
_SHARE_OF_EXTREMES = 2 / 3
_FIRST_ROUNDING_SEED = 2**32
_NARROW_WIDTHS = (8, 16)
_MOST_LIMITS, _LARGEST_LIMIT, _LARGEST_OLD_LIMIT = 8, 1 << 16, 1 << 10
_DENSITIES = (1 / 2, 1 / 8, 1 / 64, 0.0)


class _Chance(random.Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._unused_edges: dict[int, list[int]] = {}

    def edge(self, width: int, constants: tuple[int | float, ...]) -> int:
        """An integer at an edge. None comes twice before all have come, so that a few dozen inputs miss none."""
        if not self._unused_edges.get(width):
            edges = list(dict.fromkeys(integer_edges(width, constants).tolist()))
            self._unused_edges[width] = self.sample(edges, len(edges))
        return self._unused_edges[width].pop()


def first_run(source: InterpretedSource, effort: Effort, constants: tuple[int | float, ...]) -> Run:
    """A defined run with ordinary numbers, or else the first that was tried."""
    stopped = []
    for number, style in enumerate(_FIRST_STYLES):
        numbers = first_numbers(source.inputs.parameters)
        trial = Trial(numbers, style, _seed(effort, number), constants, effort.finite, vscale=_VSCALES[0])
        run = defined_near(source, trial, _RUNS_FOR_A_FIRST_INPUT // (number + 1), effort.steps_in_a_run)
        if isinstance(run, DefinedRun):
            return run
        stopped.append(run)
        if source.steps > min(effort.total_steps, effort.steps_in_a_run) or not source.inputs.can_vary:
            break
    return stopped[0]


def smaller_run(source: InterpretedSource, run: Run, largest: int) -> Run:
    """A run near this one in which no parameter is above `largest`, unless it must be for the source to be defined."""
    numbers = tuple(min(number, largest) for number in run.trial.numbers)
    return defined_near(
        source, run.trial._replace(numbers=numbers), _RUNS_FOR_A_SMALLER_INPUT, run.machine.settings.most_steps
    )


def extreme_runs(source: InterpretedSource, first: Run, effort: Effort) -> Iterator[Run]:
    """Runs on the first input with extremes among its integers and sizes."""
    extremes = _extremes(source.inputs.parameters, first.trial.numbers)[: int(effort.trials * _SHARE_OF_EXTREMES)]
    for number, numbers in enumerate(extremes, start=1):
        # The first input's arrays are kept only if the source is known to be defined on them.
        seed = first.trial.seed if isinstance(first, DefinedRun) else _seed(effort, -number)
        yield source.run(first.trial._replace(numbers=numbers, seed=seed), _most_steps(first, effort))


def _most_steps(first: Run, effort: Effort) -> float:
    """An extreme integer can make a loop endless, and that input is not worth waiting for."""
    return min(effort.steps_in_a_run, 8 * first.machine.steps + effort.steps_in_a_run / 40)


def varied_runs(source: InterpretedSource, first: Run, effort: Effort) -> Iterator[Run]:
    """Runs on variations of the first input, without end."""
    parameters, chance = source.inputs.parameters, _Chance(effort.seed)
    most_steps = _most_steps(first, effort)
    ordinary = [first.trial.numbers]
    for number in itertools.count():
        style = _STYLES[number % len(_STYLES)]
        if first.trial.style != "plain" and number % 3 == 2:
            style = first.trial.style
        trial = first.trial._replace(
            numbers=_varied(chance.choice(ordinary), parameters, first.trial, style, chance) if number else ordinary[0],
            style=style,
            seed=_seed(effort, len(_FIRST_STYLES) + number),
            gap=chance.choice((0, 1, 3)) if number else 2,
            vscale=_VSCALES[number % len(_VSCALES)],
        )
        run = defined_near(source, trial, _RUNS_FOR_A_REPAIR if any(k.is_size for k in parameters) else 1, most_steps)
        if isinstance(run, DefinedRun) and all(0 < one <= _LARGEST_VARIED_SIZE for one in run.trial.numbers):
            ordinary.append(run.trial.numbers)
        yield run


def _extremes(parameters: Sequence[Parameter], defined: Numbers) -> list[Numbers]:
    """Ordinary numbers with an extreme in the place of one or of all. These are not left to luck.

    Zeros and equal integers give loops of no trips. The search for a defined input may have cut a loop short, so the
    numbers that it started from get a zero too.
    """
    integers = [position for position, parameter in enumerate(parameters) if not parameter.is_size]
    sizes = {number for number, parameter in zip(defined, parameters, strict=True) if parameter.is_size}
    lowest = {position: -(1 << parameters[position].width - 1) for position in integers}
    zeros, minus_ones = dict.fromkeys(integers, 0), dict.fromkeys(integers, -1)
    highest = {position: ~number for position, number in lowest.items()}
    changes: list[dict[int, int]] = [{position: 0} for position in reversed(integers)]
    changes += [
        {p: 0 for p, one in enumerate(defined) if one == size and parameters[p].is_size} for size in sorted(sizes)
    ]
    changes += [{position: extreme[position]} for extreme in (lowest, minus_ones, highest) for position in integers]
    changes += [lowest, highest, minus_ones, zeros]
    changes += [dict.fromkeys(range(len(defined)), 0)]
    changes += [zeros | {position: 1} for position in integers]
    changes += [minus_ones | {position: lowest[position]} for position in integers]
    found = [tuple(change.get(position, one) for position, one in enumerate(defined)) for change in changes]
    start = first_numbers(parameters)
    found += [(*start[:position], 0, *start[position + 1 :]) for position in reversed(integers)]
    return [numbers for numbers in dict.fromkeys(found) if numbers != defined]


def large_trials(source: InterpretedSource, result: Subject, ordinary: Trial) -> Iterator[Trial]:
    """Inputs in which one size or trip count is just past a constant, or past what a narrow index type holds."""
    parameters, subjects = source.inputs.parameters, (source.subject, result)
    has_loops = any(is_loop(op) or op.name.endswith(("alloc", "empty")) for op in source.subject.operations)
    counts = [n for n, one in enumerate(parameters) if one.is_size or (has_loops and one.width > _NARROW_WIDTHS[0])]
    limits = [number for number in ordinary.constants if isinstance(number, int) and 1 < number <= _LARGEST_LIMIT]
    widths = [
        width
        for width in _NARROW_WIDTHS
        if any(
            one.casts_indices_to(width) or one.casts_indices_to(width, ("trunci", "llvm.trunc", "scf.for"))
            for one in subjects
        )
    ]
    # What only the result has is the likeliest limit of its own.
    is_new = [number not in source.subject.constants for number in limits]
    new = sorted([*itertools.compress(limits, is_new), *(1 << width - signed for width in widths for signed in (1, 0))])
    old = sorted((number for number in limits if number not in new), reverse=True)
    sizes = dict.fromkeys(
        [*new[-_MOST_LIMITS:], *(number for number in old[:_MOST_LIMITS] if number <= _LARGEST_OLD_LIMIT)]
    )
    # Parameters that are equal probably have to be, so they change together.
    groups = dict.fromkeys(ordinary.numbers[position] for position in reversed(counts))
    for limit, group in itertools.product(sizes, groups):
        numbers = (
            limit + 1 if number == group and n in counts else number for n, number in enumerate(ordinary.numbers)
        )
        yield ordinary._replace(numbers=tuple(numbers), is_extra=True)


def rounding_trials(first: Trial, effort: Effort) -> Iterator[Trial]:
    """Inputs whose floats use all their digits. Another order of two sums shows on only one such input in four."""
    for number in range(effort.trials // 2):
        yield first._replace(style="fine", seed=_seed(effort, _FIRST_ROUNDING_SEED + number))


def uniform_trials(ordinary: Trial) -> Iterator[Trial]:
    """Inputs whose arrays have one extreme throughout."""
    return (ordinary._replace(style="extreme", seed=number, is_extra=True) for number in range(UNIFORM_EXTREMES))


def exact_trials(first: Trial) -> Iterator[Trial]:
    """Inputs whose floats are zeros and ones, and ever fewer ones. Even a narrow type sums some of these exactly."""
    for number, density in enumerate(_DENSITIES, start=1):
        yield first._replace(density=density, seed=first.seed + number)


def _seed(effort: Effort, number: int) -> int:
    return random.Random(f"{effort.seed} {number}").getrandbits(32)


def _varied(numbers: Numbers, parameters: Sequence[Parameter], first: Trial, style: Style, chance: _Chance) -> Numbers:
    integers = [position for position, parameter in enumerate(parameters) if not parameter.is_size]
    if not parameters:
        return numbers
    if integers and chance.random() < (0.5 if len(integers) < len(parameters) else 0.8):
        # Changing every integer at once would nearly always leave one that is an index out of bounds.
        turned = chance.sample(integers, chance.choice((1, min(2, len(integers)), len(integers))))
        varied = list(numbers)
        for position in turned:
            is_copy = chance.random() < 0.1
            varied[position] = (
                varied[chance.choice(integers)] if is_copy else _integer(parameters[position], first, style, chance)
            )
        return tuple(varied)
    # Parameters that are equal probably have to be, so they change together.
    distinct = list(dict.fromkeys(numbers))
    if chance.random() < 0.3:
        changes = dict(zip(distinct, chance.sample(range(1, len(distinct) + 4), len(distinct)), strict=True))
    else:
        changes = {chance.choice(distinct): _size(first, chance)}
    varied = [changes.get(number, number) for number in numbers]
    if chance.random() < 0.2:
        varied[chance.randrange(len(varied))] = _size(first, chance)
    return tuple(varied)


def _size(first: Trial, chance: random.Random) -> int:
    """A size at an edge: none, one, or about a constant of the function, which may be the size of a tile."""
    own = [number for number in first.constants if isinstance(number, int) and 1 < number <= _LARGEST_VARIED_SIZE]
    if own and chance.random() < 0.4:
        return chance.choice(own) * chance.choice((1, 1, 2)) + chance.choice((-1, 0, 1))
    return chance.choice((0, 0, 1, 1, chance.randint(2, 8), chance.randint(2, 8), chance.randint(9, 19)))


def _integer(parameter: Parameter, first: Trial, style: Style, chance: _Chance) -> int:
    half = 1 << (parameter.width - 1)
    if style in STYLES_WITH_EDGES:
        return chance.edge(parameter.width, first.constants)
    if style == "fine":
        return chance.randrange(-half, half) >> chance.choice((0, 0, parameter.width // 2))
    if style == "signed":
        return chance.randint(-9, 9)
    return _size(first, chance)


def simpler(trial: Trial) -> Iterator[Trial]:
    """Inputs that a person would find easier to follow."""
    if trial.overlap:
        yield trial._replace(overlap=())
    if trial.gap:
        yield trial._replace(gap=0)
    if trial.style != "plain":
        yield trial._replace(style="plain")
    for number in sorted(set(trial.numbers), key=abs, reverse=True):
        for smaller in dict.fromkeys((1, 2, max(number, -1), int(number / 2), number - 1)):
            if 0 < abs(smaller) < abs(number):
                yield trial._replace(numbers=tuple(smaller if one == number else one for one in trial.numbers))
