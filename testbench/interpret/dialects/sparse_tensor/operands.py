"""The operands of a sparse kernel, and the iterations in which they have entries.

A set of iterations is an array with a row for each loop, and a column for each iteration.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from testbench.interpret.data import Data, moved, splat
from testbench.interpret.dialects.linalg.loops import direct_loops
from testbench.interpret.faults import Exhausted
from testbench.interpret.machine import Machine
from testbench.interpret.sparse import SparseValue
from testbench.ir.affine import AffineMap, evaluate
from testbench.values.types import Array


def flattened(indices: Sequence[Array], shape: Sequence[int], count: int) -> Array:
    """The places in row-major order of `count` elements."""
    if math.prod(shape) >= 2**63:
        raise Exhausted(f"it needs to number {math.prod(shape):,} elements")
    places = np.zeros(count, np.int64)
    for column, size in zip(indices, shape, strict=True):
        places = places * size + column
    return places


@dataclass(frozen=True)
class Operand:
    value: Data | SparseValue
    map: AffineMap

    @functools.cached_property
    def loops(self) -> list[int] | None:
        """The loop behind each dimension, or None unless each dimension has a loop of its own."""
        loops = direct_loops(self.map)
        return loops if len(set(loops)) == len(self.map.results) else None

    def indices(self, iterations: Array) -> tuple[Array, ...]:
        return tuple(np.broadcast_to(evaluate(one, list(iterations)), iterations.shape[1:]) for one in self.map.results)

    def places(self, iterations: Array) -> Array:
        return flattened(self.indices(iterations), self.value.shape, iterations.shape[1])

    def read(self, iterations: Array) -> tuple[Data, Array]:
        """The element that each iteration sees, which is zero where it is absent, and whether it is absent."""
        count = iterations.shape[1]
        if isinstance(self.value, Data):
            return splat(self.value[self.indices(iterations)], (count,)), np.zeros(count, bool)
        indices, values = self.value.unique_entries
        stored, wanted = flattened(indices, self.value.shape, values.shape[0]), self.places(iterations)
        order = np.argsort(stored)
        # One more entry, which is a zero at no place, serves all the iterations that find none.
        found = np.append(order, -1)[np.searchsorted(stored[order], wanted)]
        is_absent = np.append(stored, -1)[found] != wanted
        found[is_absent] = -1
        return moved(lambda array: np.append(array, np.zeros(1, array.dtype))[found], values), is_absent

    def count_with_entry(self, sizes: Sequence[int]) -> int:
        """How many iterations `with_entry` gives."""
        assert isinstance(self.value, SparseValue) and self.loops is not None
        others = (size for loop, size in enumerate(sizes) if loop not in self.loops)
        return self.value.entries.values.shape[0] * math.prod(others)

    def with_entry(self, machine: Machine, sizes: Sequence[int]) -> Array:
        """The iterations in which this sparse operand is present."""
        assert isinstance(self.value, SparseValue) and self.loops is not None
        indices, values = self.value.entries
        others = [loop for loop in range(len(sizes)) if loop not in self.loops]
        machine.checked_shape([len(sizes), self.count_with_entry(sizes)])
        entry, *rest = every_iteration(machine, [values.shape[0], *(sizes[loop] for loop in others)])
        rows = dict(zip([*self.loops, *others], [*(column[entry] for column in indices), *rest], strict=True))
        return np.stack([rows[loop] for loop in range(len(sizes))])


def every_iteration(machine: Machine, sizes: Sequence[int]) -> Array:
    if 0 in sizes:
        return np.zeros((len(sizes), 0), np.int64)
    machine.checked_shape([len(sizes), *sizes])
    return np.indices(sizes).reshape(len(sizes), math.prod(sizes))
