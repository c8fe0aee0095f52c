"""The structured operations of `linalg`, on sparse tensors.

They mean what they do on dense tensors, but for what `presence.py` says. Only the iterations that can change the output
are run. They run in rounds: the first iteration of every element of the output as lanes, then the second, and so on.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import ANYTHING, Data
from testbench.interpret.dialects.arith.reordering import Reduction, accumulation
from testbench.interpret.dialects.linalg.loops import indexing_maps, inputs_and_outputs, loop_sizes
from testbench.interpret.dialects.linalg.structured import LOOP_INDEX
from testbench.interpret.dialects.sparse_tensor.body import Body, Diverges
from testbench.interpret.dialects.sparse_tensor.constants import constant_number
from testbench.interpret.dialects.sparse_tensor.conversion import as_dense, no_entries, tensor_of
from testbench.interpret.dialects.sparse_tensor.lifetime import sparse_operation
from testbench.interpret.dialects.sparse_tensor.operands import Operand, every_iteration, flattened
from testbench.interpret.dialects.sparse_tensor.presence import Presence
from testbench.interpret.elementwise import with_either_zero
from testbench.interpret.faults import Undecided
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import Cells, contents_of
from testbench.interpret.program import Operation
from testbench.interpret.sparse import Entries, SparseValue, explicit_value, joined
from testbench.ir.types import TensorType
from testbench.values.types import Array

# Every combination of absent operands is looked at.
_MOST_SPARSE_OPERANDS = 10


@sparse_operation("linalg.*")
def structured(machine: Machine, op: Operation, *values: Value) -> Value:
    sparse_count = sum(isinstance(value, SparseValue) for value in values)
    is_simple = len(op.regions) == len(op.results) == len(inputs_and_outputs(op, values)[1]) == 1
    if not is_simple or sparse_count > _MOST_SPARSE_OPERANDS:
        raise op.lacking("on sparse tensors with such operands")
    if op.memo is None:
        op.memo = indexing_maps(op), Body(machine, op)
    maps, body = op.memo
    operands = list(map(Operand, map(contents_of, values), maps))
    sizes = loop_sizes(op, maps, [operand.value.shape for operand in operands])
    if broken := body.broken_rule():
        machine.require_if_strict(False, "invalid-operand", broken)
        raise unsupported(f"the interpreter has no meaning for this kernel: {broken}")
    if question := _open_question(machine, op, body, operands, sizes):
        machine.require_if_strict(False, "invalid-operand", question)
    if 0 in sizes:
        return _replaced(machine, op.type, values[-1], no_entries(op.type), np.zeros(0, bool))
    is_overwritten = not body.reads_output and operands[-1].loops is not None
    if is_overwritten:
        operands[-1] = Operand(tensor_of(machine, op.type, values[-1].shape, no_entries(op.type)), maps[-1])
    iterations = _iterations(machine, body, operands, sizes, is_overwritten)
    return _Rounds(machine, body, operands, iterations).result(op.type)


def _open_question(
    machine: Machine, op: Operation, body: Body, operands: Sequence[Operand], sizes: Sequence[int]
) -> str | None:
    """Why the dialect leaves the result of this kernel open, if it does."""
    output = operands[-1].value
    if math.prod(sizes) > math.prod(output.shape) and not body.accumulates():
        return "several iterations of a sparse kernel overwrite the same element, and any of them may be skipped"
    for operand, type_ in zip(operands, op.operand_types, strict=True):
        if isinstance(operand.value, SparseValue):
            stated = explicit_value(type_)
            if stated is not None and np.any(operand.value.entries.values.array != stated.array):
                return "a sparse tensor stores a value other than the explicitVal of its encoding"
    if isinstance(output, Data) or not any(level.has_coordinates for level in output.encoding.levels):
        for reduction in (one for one in body.set_operations if one.name == "sparse_tensor.reduce"):
            identity = constant_number(machine, op, reduction.operands[2]) or machine.values.get(reduction.operands[2])
            if identity is None or np.any(as_dense(machine, output).array != identity.array):
                return "a sparse_tensor.reduce may start from its identity or from the output's element, which differ"
    return None


def _iterations(
    machine: Machine, body: Body, operands: Sequence[Operand], sizes: Sequence[int], is_overwritten: bool
) -> Array:
    """The iterations that may change the output, in the order of the loops."""
    if machine.settings.tracks_rounding and _sees_infinity_or_nan(machine, body, operands):
        return every_iteration(machine, sizes)
    sparse = [number for number, operand in enumerate(operands) if isinstance(operand.value, SparseValue)]
    output_bit = 1 << (len(operands) - 1)

    def changes_output(pattern: int) -> bool:
        outcome = body.outcome(pattern)
        is_zero_already = is_overwritten or pattern & output_bit
        return outcome is not Presence.OUTPUT and not (outcome is Presence.ABSENT and is_zero_already)

    changing = list(filter(changes_output, map(_pattern, _subsets(sparse))))
    iterations = _covering(machine, operands, sizes, changing)
    absent = _patterns(operands[:-1], iterations)
    return iterations[:, np.isin(absent, [pattern & ~output_bit for pattern in changing])]


def _sees_infinity_or_nan(machine: Machine, body: Body, operands: Sequence[Operand]) -> bool:
    values = [one.value if isinstance(one.value, Data) else one.value.entries.values for one in operands]
    values += [machine.values.get(name) for name in body.used_names - set(body.block.arguments)]  # type: ignore[misc]
    floats = (value for value in values if isinstance(value, Data) and value.array.dtype.kind in "fc")
    return any(not np.all(np.isfinite(value.array) & (value.error_bounds != ANYTHING)) for value in floats)


def _subsets(numbers: Sequence[int]) -> Iterator[tuple[int, ...]]:
    return itertools.chain.from_iterable(itertools.combinations(numbers, size) for size in range(len(numbers) + 1))


def _pattern(absent: Sequence[int]) -> int:
    return sum(1 << number for number in absent)


def _patterns(operands: Sequence[Operand], iterations: Array) -> Array:
    patterns = np.zeros(iterations.shape[1], np.int64)
    for number, operand in enumerate(operands):
        if isinstance(operand.value, SparseValue):
            patterns |= operand.read(iterations)[1].astype(np.int64) << number
    return patterns


def _covering(machine: Machine, operands: Sequence[Operand], sizes: Sequence[int], patterns: Sequence[int]) -> Array:
    """As few iterations as the operands' entries lead to, among which are all that have one of these patterns."""
    last = len(operands) - 1
    usable = [n for n, operand in enumerate(operands) if isinstance(operand.value, SparseValue) and operand.loops]
    is_reduction = len(operands[last].map.results) < len(sizes)
    best, fewest = None, math.prod(sizes)
    for leaders in _subsets(usable):
        # In a reduction, the entries of other operands can give the output entries that it did not start with.
        misses_new_entries = is_reduction and last in leaders and len(leaders) > 1
        count = sum(operands[number].count_with_entry(sizes) for number in leaders)
        if count < fewest and not misses_new_entries and all(_pattern(leaders) & ~pattern for pattern in patterns):
            best, fewest = leaders, count
    if best is None:
        return every_iteration(machine, sizes)
    found = [operands[number].with_entry(machine, sizes) for number in best]
    iterations = np.concatenate([np.zeros((len(sizes), 0), np.int64), *found], axis=1)
    return iterations[:, np.unique(flattened(list(iterations), sizes, fewest), return_index=True)[1]]


class _Rounds:
    def __init__(self, machine: Machine, body: Body, operands: Sequence[Operand], iterations: Array) -> None:
        self._machine, self._body = machine, body
        *inputs, self._output = operands
        self._iterations = iterations[:, ::-1] if machine.settings.runs_backwards else iterations
        machine.charge(iterations.shape[1] * (len(operands) + len(body.block.operations)))
        self._inputs = [operand.read(self._iterations)[0] for operand in inputs]
        self._patterns = _patterns(inputs, self._iterations)
        # Each element of the output that an iteration writes has a slot in the arrays below.
        _, first, self._slots = np.unique(self._output.places(self._iterations), return_index=True, return_inverse=True)
        self._indices = self._output.indices(self._iterations[:, first])
        initial, self._is_absent = self._output.read(self._iterations[:, first])
        self._totals = Cells(initial.shape, initial.array.dtype)
        self._totals.write(..., initial)
        kind, self._term = accumulation(body.block, body.output, body.yielded)
        is_reduction = len(first) < len(self._slots)
        self._reduction = Reduction(machine, kind if is_reduction else None, initial)

    def result(self, type_: TensorType) -> Value:
        for lanes in self._rounds():
            patterns = self._patterns[lanes] | self._is_absent[self._slots[lanes]].astype(np.int64) << len(self._inputs)
            for pattern in set(patterns.tolist()):
                alike = lanes[patterns == pattern]
                for part in [alike] if self._body.takes_lanes else alike:
                    self._run(pattern, part)
        written = Entries(self._indices, self._reduction.with_bound(self._totals.read(), type_))
        return _replaced(self._machine, type_, self._output.value, written, self._is_absent)

    def _rounds(self) -> list[Array]:
        """For each round, the numbers of its iterations. No two of them write the same element."""
        counts = np.bincount(self._slots)
        turns = np.arange(len(self._slots)) - np.repeat(np.cumsum(counts) - counts, counts)
        by_turn = np.argsort(self._slots, kind="stable")[np.argsort(turns, kind="stable")]
        self._machine.afford(int(counts.max(initial=0)))
        return np.split(by_turn, np.cumsum(np.bincount(turns))[:-1])

    def _run(self, pattern: int, lanes: Array) -> None:
        machine, slots = self._machine, self._slots[lanes]
        current = self._totals.read((slots, ...))
        try:
            with machine.offering(LOOP_INDEX, lambda loop: Data(self._iterations[loop, lanes])):
                value, outcome = self._body.run(machine, pattern, [*(one[lanes] for one in self._inputs), current])
        except Diverges as split:
            self._run(pattern, lanes[split.is_kept])
            self._run(pattern, lanes[~split.is_kept])
            return
        if outcome is Presence.ABSENT and self._body.yields_set_operation():
            message = "a kernel that yields no value may keep the output's or erase it"
            machine.require_if_strict(current.array == 0, "invalid-operand", message)
        self._totals.write(slots, value)
        self._reduction.take(machine.values[self._term], slots)
        self._is_absent[slots] = outcome is Presence.ABSENT


def _replaced(machine: Machine, type_: TensorType, output: Value, written: Entries, is_absent: Array) -> Value:
    """The output with these elements in the place of its own. A sparse one does not store those that are absent."""
    if isinstance(output, Data):
        if not output.shape:
            return with_either_zero(machine, written.values[0] if len(is_absent) else output)
        machine.charge(output.array.size)
        return with_either_zero(machine, output.with_part(written.indices, written.values))
    if np.any(written.values.error_bounds[is_absent] == ANYTHING):
        raise Undecided
    old = output.unique_entries
    old_places, places = (flattened(one.indices, output.shape, one.values.shape[0]) for one in (old, written))
    indices, values = joined([old.picked(~np.isin(old_places, places)), written.picked(~is_absent)])
    return tensor_of(machine, type_, output.shape, Entries(indices, with_either_zero(machine, values)))
