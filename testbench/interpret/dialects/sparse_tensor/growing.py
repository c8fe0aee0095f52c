"""A sparse tensor in the middle of a chain of insertions."""

import functools
from collections.abc import Sequence

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data, moved
from testbench.interpret.faults import listed
from testbench.interpret.machine import Machine
from testbench.interpret.sparse import Contents, Entries, SparseValue, joined, packed
from testbench.values.encoding import Encoding


class Growing(SparseValue):
    """A tensor with one more entry. Its storage is built only when it is read, so an insertion takes constant time."""

    def __init__(self, before: SparseValue, indices: Sequence[int], value: Data) -> None:
        self.encoding, self.shape, self.window = before.encoding, before.shape, None
        self.before, self.indices, self.value = before, tuple(indices), value

    @functools.cached_property
    def contents(self) -> Contents:  # type: ignore[override]
        newest: dict[tuple[int, ...], Data] = {}
        tensor: SparseValue = self
        while isinstance(tensor, Growing):
            if tensor.indices in newest and not self.encoding.levels[-1].unique:
                raise unsupported("the interpreter has no meaning for an element that a sparse tensor stores twice")
            newest.setdefault(tensor.indices, tensor.value)
            tensor = tensor.before
        old = _without_filling(tensor)
        old = old.picked(np.array([place not in newest for place in zip(*old.indices, strict=True)], bool))
        columns = np.array(list(reversed(newest)), np.int64).T
        added = Entries(tuple(columns), moved(lambda *numbers: np.stack(numbers), *reversed(newest.values())))
        return packed(self.encoding, self.shape, joined([old, added]))


def _without_filling(tensor: SparseValue) -> Entries:
    """Its entries, less the zeros that only fill up the groups of a structured level and give way to new entries."""
    entries = tensor.unique_entries
    if tensor.encoding.levels[-1].format != "structured":
        return entries
    return entries.picked((entries.values.array != 0) | entries.values.is_unknown | (entries.values.error_bounds > 0))


def inserted(machine: Machine, tensor: SparseValue, indices: Sequence[int], value: Data) -> Growing:
    if tensor.window:
        raise unsupported("the interpreter cannot insert into a slice of a sparse tensor")
    if any(level.has_coordinates for level in tensor.encoding.levels):
        if isinstance(tensor, Growing):
            _require_order(machine, tensor.encoding, tensor.indices, indices)
        else:
            message = "an entry is inserted into a sparse tensor that is finished"
            machine.require_if_strict(_without_filling(tensor).values.shape == (0,), "invalid-operand", message)
    return Growing(tensor, indices, value)


def _require_order(machine: Machine, encoding: Encoding, previous: Sequence[int], indices: Sequence[int]) -> None:
    """Require that an entry comes after the one before it in each ordered level, since insertion appends."""
    message = f"the entry {listed(indices)} is inserted into a sparse tensor after {listed(previous)}"
    for number, level in enumerate(encoding.levels):
        before, now = level.coordinates(previous[level.dimension]), level.coordinates(indices[level.dimension])
        if now > before or not level.ordered:
            return
        if now < before:
            is_dense_inside = not any(inner.has_coordinates for inner in encoding.levels[number:])
            machine.require(is_dense_inside, "invalid-operand", message)
            break
    # Only one of MLIR's two lowerings can go back within dense innermost levels, or to the same entry.
    machine.require_if_strict(False, "invalid-operand", message)
