"""Which of the source's external calls each of the result's stands for, where parallel loops leave their order open."""

import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from testbench.interpret.rounding import distance_between
from testbench.model.verdict import Reason
from testbench.refinement.behaviour import ExternalCall, Misbehaved
from testbench.refinement.inputs import Contents, as_dense
from testbench.solving.terms import Term
from testbench.values.types import Array


def key_of(label: str, values: Iterable[Contents]) -> str:
    """A text that is the same for two calls if they have the same callee and the same values."""
    arrays = (np.asarray(as_dense(value).array) for value in values)
    return f"{label}{list(map(_elements, arrays))}"


def _elements(array: Array) -> object:
    if array.dtype.hasobject:
        return [f"term {n.serial}" if isinstance(n, Term) else n for n in array.ravel().tolist()]
    return array.ravel().tolist()


def _key(call: ExternalCall) -> str:
    return key_of(call.callee.label, call.arguments)


def _by_loop(calls: Sequence[ExternalCall], positions: Iterable[int], level: int) -> list[list[int]]:
    """Group positions by an entry of their calls' `loops`. A call that lacks the entry is a group by itself."""
    groups = itertools.groupby(positions, lambda n: calls[n].loops[level : level + 1] or n)
    return [list(group) for _, group in groups]


def in_canonical_order(calls: Sequence[ExternalCall]) -> list[ExternalCall]:
    """Sort the calls within each parallel loop, so that two runs of one program can be compared."""
    groups = _by_loop(calls, range(len(calls)), 0)
    return [call for group in groups for call in sorted((calls[n] for n in group), key=_key if group[1:] else id)]


def _are_concurrent(one: ExternalCall, other: ExternalCall) -> bool:
    """The entries of `loops` are a loop and its iteration in turn."""
    pairs = enumerate(zip(one.loops, other.loops, strict=False))
    return next((level for level, (own, others) in pairs if own != others), 0) % 2 == 1


class Matcher:
    def __init__(self, expected: Sequence[ExternalCall]) -> None:
        self._expected = expected
        self._groups = {n: group for group in _by_loop(expected, range(len(expected)), 0) for n in group}
        # For each of the result's calls so far, the position of the source's.
        self.matched: list[int] = []
        # Those of the running parallel loop's calls that the result has yet to make.
        self._waiting: dict[str, deque[int]] = {}

    def match(self, label: str, arguments: Sequence[Contents]) -> ExternalCall:
        """The source's call for the result's next one. If none is like it, this is the nearest."""
        position = len(self.matched)
        if len(group := self._groups[position]) > 1:
            if position == group[0]:
                self._waiting = defaultdict(deque)
                for number in group:
                    self._waiting[_key(self._expected[number])].append(number)
            like = self._waiting[key_of(label, arguments)] or min(
                filter(None, self._waiting.values()),
                key=lambda ones: _distance(self._expected[ones[0]], label, arguments),
            )
            position = like.popleft()
        self.matched.append(position)
        return self._expected[position]

    def require_allowed_order(self, made: Sequence[ExternalCall]) -> None:
        """Raise Misbehaved unless the source allows the order of the calls that the result has made."""
        expected, order = self._expected, self.matched
        if order != sorted(order):
            if _has_two_answers(expected):
                raise _undecided()
            order = next((one for one in (order, self._by_whole_iterations()) if self._is_allowed(one)), [])
            if not order and len(set(map(_key, expected))) < len(expected):
                raise _undecided()
            if not order:
                raise Misbehaved("makes the external calls of one iteration of a parallel loop in another order")
        for (one, other), (first, second) in zip(itertools.pairwise(made), itertools.pairwise(order), strict=True):
            if _are_concurrent(one, other) and not _are_concurrent(expected[first], expected[second]):
                raise Misbehaved(f"makes external calls {first + 1} and {second + 1} in parallel iterations")

    def _is_allowed(self, order: Sequence[int]) -> bool:
        times = {position: time for time, position in enumerate(order)}

        def keeps_order(positions: Iterable[int], level: int) -> bool:
            parts = _by_loop(self._expected, positions, level)
            spans = [[times[position] for position in part] for part in parts]
            is_in_order = level % 2 == 1 or all(max(one) < min(other) for one, other in itertools.pairwise(spans))
            return is_in_order and all(keeps_order(part, level + 1) for part in parts if len(part) > 1)

        return len(times) == len(self._expected) and keeps_order(sorted(times), 0)

    def _by_whole_iterations(self) -> list[int]:
        """Match again, an iteration at a time. Iterations may begin with the same call, and differ only later."""
        keys = [(self._groups[n][0], _key(call)) for n, call in enumerate(self._expected)]
        waiting: dict[tuple[Hashable, ...], deque[list[int]]] = defaultdict(deque)
        for _, group in itertools.groupby(range(len(keys)), lambda n: self._expected[n].loops or n):
            positions = list(group)
            waiting[tuple(keys[n] for n in positions)].append(positions)
        made, lengths = [keys[n] for n in self.matched], sorted({len(one) for one in waiting}, reverse=True)
        order: list[int] = []
        while like := next(filter(None, (waiting[tuple(made[len(order) :][:length])] for length in lengths)), None):
            order += like.popleft()
        return order


def _distance(call: ExternalCall, label: str, arguments: Sequence[Contents]) -> tuple[float, float]:
    """How many elements cannot be the same but for rounding, and how far apart the others are."""
    pairs = [[np.asarray(as_dense(one).array) for one in pair] for pair in zip(call.arguments, arguments, strict=False)]
    if call.callee.label != label or any(one.shape != other.shape for one, other in pairs):
        return np.inf, 0
    numbers = (pair for pair in pairs if not any(one.dtype.hasobject for one in pair))
    apart = np.concatenate([np.zeros(0), *(np.ravel(distance_between(*pair)) for pair in numbers)])
    return np.isinf(apart).sum(), apart[np.isfinite(apart)].sum()


def _has_two_answers(calls: Sequence[ExternalCall]) -> bool:
    """Whether calls that are alike got different answers in several iterations, which another order could mix up."""
    parallel = [(call.loops[0], _key(call), call) for call in calls if call.loops]
    answers = Counter(one[:2] for one in {(loop, key, key_of("", call.results)) for loop, key, call in parallel})
    iterations = Counter(one[:2] for one in {(loop, key, call.loops) for loop, key, call in parallel})
    return any(count > 1 and iterations[like] > 1 for like, count in answers.items())


def _undecided() -> Misbehaved:
    message = "makes a parallel loop's external calls in another order, and those that are alike cannot be told apart"
    return Misbehaved(message, reason=Reason.INCONCLUSIVE)
