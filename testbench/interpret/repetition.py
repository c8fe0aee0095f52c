"""Noticing that a loop has come back to a state that it was in, and so never ends."""

from collections.abc import Sequence
from typing import Any

from testbench.interpret.data import Data
from testbench.interpret.faults import Endless
from testbench.interpret.memory import EFFECTS, View

# A loop that repeats itself also does so at every 16th trip, and looking no more often costs next to nothing.
TRIPS_BETWEEN_LOOKS = 16


class Repetition:
    """Compares each state with one that it kept. As in Brent's algorithm, it keeps each for twice as long."""

    def __init__(self) -> None:
        self._looks, self._effects = 0, -1
        self._kept: Sequence[Any] = ()

    def look_at(self, state: Sequence[Any]) -> None:
        """Raise `Endless` if these values are the kept ones, and nothing has been written or called since."""
        is_comparable = self._effects == EFFECTS.count and len(state) == len(self._kept)
        if is_comparable and all(map(_is_same, state, self._kept)):
            raise Endless
        self._looks += 1
        if self._looks.bit_count() == 1:
            self._kept, self._effects = state, EFFECTS.count


def _is_same(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if isinstance(one, Data) and isinstance(other, Data):
        pairs = zip((one.array, *one.marks), (other.array, *other.marks), strict=True)
        return one.shape == other.shape and all(_bits(mine) == _bits(theirs) for mine, theirs in pairs)
    return isinstance(one, View) and one == other


def _bits(array: Any) -> object:
    if array is None:
        return None
    return list(map(repr, array.flat)) if array.dtype.hasobject else array.tobytes()
