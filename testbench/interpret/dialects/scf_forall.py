"""`scf.forall`, whose iterations insert slices into the tensors that they share."""

from collections.abc import Sequence

import numpy as np

from testbench.errors import unsupported
from testbench.interpret import races
from testbench.interpret.data import Data
from testbench.interpret.dialects.scf import grid, trips_of
from testbench.interpret.dialects.tensor.slices import inserted
from testbench.interpret.faults import Undefined
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation, terminators
from testbench.interpret.shapes import slice_of
from testbench.interpret.sparse import has_sparse_tensors
from testbench.ir.types import MemRefType
from testbench.values.types import Array

# The loop runs these itself, since they change its results and not their operands.
terminators("tensor.parallel_insert_slice")

_WITH_EFFECTS = ("func.call", "vector.print", "memref.atomic_rmw", "memref.generic_atomic_rmw", "memref.realloc")


@operation("scf.forall")
def forall(machine: Machine, op: Operation, *operands: Value) -> list[Value]:
    *dynamic, shared = op.groups(operands)
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    bounds = (machine.mixed(op, name, values) for name, values in zip(names, dynamic, strict=True))
    axes = [trips_of(machine, *axis) for axis in zip(*bounds, strict=True)]
    # For each element of each output, the number of the iteration that inserts it, counted from 1.
    inserters = [np.zeros(tensor.shape, np.int64) for tensor in shared]
    results = _run_forall(machine, op, axes, shared, inserters)
    if any(len(axis) > 1 for axis in axes) and _may_read_other_slices(op):
        _require_own_reads(machine, op, axes, shared, inserters, results)
    return results


def _run_forall(
    machine: Machine,
    op: Operation,
    axes: Sequence[range],
    shared: Sequence[Data],
    inserters: Sequence[Array],
    *,
    poisons_others: bool = False,
) -> list[Data]:
    """Run the iterations, and fill `inserters`. If they are filled, each can be shown poison where others insert."""
    block = op.regions[0][0]
    names, outputs = block.arguments[len(axes) :], list(shared)
    with races.parallel_loop(op.name) as start_iteration:
        for number, point in enumerate(grid(machine, axes), 1):
            start_iteration()
            seen = outputs
            if poisons_others:
                seen = [one.poisoned((by != 0) & (by != number)) for one, by in zip(shared, inserters, strict=True)]
            machine.run_region(op.regions[0], [*point, *seen])
            for insertion in block.terminator.regions[0][0].operations:
                if insertion.name != "tensor.parallel_insert_slice" or has_sparse_tensors(insertion):
                    raise insertion.lacking("in scf.forall.in_parallel")
                which = names.index(insertion.operands[1])
                try:
                    outputs[which] = _insert(machine, insertion, outputs[which], inserters[which], number)
                except Undefined as fault:
                    fault.at = insertion
                    raise
    return outputs


def _insert(machine: Machine, insertion: Operation, output: Data, inserters: Array, number: int) -> Data:
    source, _, *place = machine.evaluate(insertion)
    result = inserted(machine, insertion, source, output, *place)
    taken = inserters[
        slice_of(machine, insertion, insertion.groups([source, output, *place])[2:], output.shape).selection
    ]
    message = "two iterations of scf.forall insert the same element"
    machine.require((taken == 0) | (taken == number), "data-race", message)
    taken[...] = number
    return result


def _may_read_other_slices(op: Operation) -> bool:
    """Whether an iteration takes more of a shared output than the slice that it inserts."""
    if op.memo is None:
        block = op.regions[0][0]
        shared = set(block.arguments[len(block.arguments) - len(op.results) :])
        insertions = block.terminator.regions[0][0].operations

        def slice_taken(user: Operation, skipped: int) -> object:
            return user.operands[skipped:], [user.integers(f"static_{one}") for one in ("offsets", "sizes", "strides")]

        own = [slice_taken(insertion, 1) for insertion in insertions]
        users = (one for one in op.walk() if not shared.isdisjoint(one.operands) and one not in insertions)
        op.memo = any(
            user.name != "tensor.dim" and (user.name != "tensor.extract_slice" or slice_taken(user, 0) not in own)
            for user in users
        )
    return bool(op.memo)


def _has_effects(op: Operation) -> bool:
    has_memrefs = any(isinstance(type_, MemRefType) for type_ in op.operand_types)
    return op.name.startswith(_WITH_EFFECTS) or (has_memrefs and not op.results)


def _require_own_reads(
    machine: Machine,
    op: Operation,
    axes: Sequence[range],
    shared: Sequence[Data],
    inserters: Sequence[Array],
    results: Sequence[Data],
) -> None:
    """Require that no iteration depends on what another inserts. Taking a slice does not yet read it."""
    if any(map(_has_effects, op.walk())):
        raise unsupported("the race check cannot run an scf.forall twice if it writes memory, prints or calls")
    message = "an iteration of scf.forall reads an element that another one inserts"
    try:
        again = _run_forall(machine, op, axes, shared, inserters, poisons_others=True)
    except Undefined as fault:
        raise Undefined("data-race", message) from fault
    for first, second in zip(results, again, strict=True):
        machine.require(first.is_unknown | ~second.is_poison, "data-race", message)
