"""Loops over the entries of a tensor: `foreach`, and the operations on iteration spaces."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data, index
from testbench.interpret.dialects.sparse_tensor.constants import constant_operation, listed_elements
from testbench.interpret.dialects.sparse_tensor.lifetime import sparse_operation
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation, terminators
from testbench.interpret.sparse import SparseValue
from testbench.ir.affine import evaluate

terminators("sparse_tensor.yield")


class Cursor(NamedTuple):
    """The value of an iterator: its positions in a level. There are several if the level repeats its coordinate."""

    tensor: SparseValue
    positions: list[int]


# The value of an iteration space: for the coordinates of each point, in storage order, the iterator that is there.
Space = list[tuple[tuple[int, ...], Cursor]]


@sparse_operation("sparse_tensor.foreach")
def foreach(machine: Machine, op: Operation, tensor: Value, *initial: Value) -> list[Value]:
    carried = list(initial)
    for indices, value in _visited(machine, op, tensor):
        carried = machine.run_region(op.regions[0], [*map(index, indices), value, *carried])
    return carried


def _visited(machine: Machine, op: Operation, tensor: Value) -> Iterator[tuple[Sequence[int], Data]]:
    if isinstance(tensor, SparseValue):
        columns, values = tensor.entries
        return ((indices, values[place]) for place, indices in enumerate(np.stack(columns, axis=1).tolist()))
    stored = listed_elements(constant_operation(op, op.operands[0]))
    if stored is None:
        stored = np.ones(machine.checked_shape(tensor.shape), bool)
    # MLIR visits only the elements that a constant lists, though its type is that of a dense tensor.
    message = "sparse_tensor.foreach runs over a constant that leaves elements out"
    machine.require_if_strict(stored, "invalid-operand", message)
    places = np.argwhere(stored)
    if op.has("order"):
        places = places[np.lexsort([evaluate(key, list(places.T)) for key in reversed(op.affine_map("order").results)])]
    return ((indices, tensor[tuple(indices)]) for indices in places.tolist())


@sparse_operation("sparse_tensor.extract_iteration_space")
def extract_iteration_space(machine: Machine, op: Operation, tensor: SparseValue, *parent: Cursor) -> list[Space]:
    if tensor.window or not all(level.ordered for level in tensor.encoding.levels):
        raise unsupported("the interpreter has no iteration space of a slice, or of a level that is not ordered")
    space: Space = [((), parent[0] if parent else Cursor(tensor, [0]))]
    for level in range(op.integer("loLvl"), op.integer("hiLvl")):
        machine.charge(0, steps=len(space))
        space = [
            ((*outer, coordinate), Cursor(tensor, positions))
            for outer, cursor in space
            for coordinate, positions in _children(machine, tensor, level, cursor.positions).items()
        ]
    return [space]


def _children(machine: Machine, tensor: SparseValue, number: int, parents: Sequence[int]) -> dict[int, list[int]]:
    """For each coordinate that a level stores under these positions of the level above, where it does so."""
    level, contents = tensor.encoding.levels[number], tensor.contents
    bounds, coordinates = contents.positions[number], contents.coordinates[number]
    found: dict[int, list[int]] = {}
    for parent in parents:
        if bounds is None:
            width = 1 if level.format == "singleton" else level.kept or contents.level_sizes[number]
            children = range(parent * width, (parent + 1) * width)
        else:
            slot = 2 * parent if level.format == "loose_compressed" else parent
            children = range(*bounds[slot : slot + 2]) if slot + 1 < len(bounds) else range(0)
        is_own = coordinates is None or children.stop <= len(coordinates)
        machine.require(is_own, "out-of-bounds", "the iterator of the level above is not one of this tensor's")
        machine.charge(len(children))
        for child in children:
            coordinate = child - children.start if coordinates is None else int(coordinates[child])
            found.setdefault(coordinate, []).append(child)
    return found


@sparse_operation("sparse_tensor.extract_value")
def extract_value(machine: Machine, op: Operation, tensor: SparseValue, cursor: Cursor) -> Data:
    is_own = cursor.tensor.contents is tensor.contents
    machine.require(is_own, "invalid-operand", "an iterator of one sparse tensor is used on another")
    if len(cursor.positions) > 1:
        raise unsupported("the interpreter has no meaning for an element that a sparse tensor stores twice")
    return tensor.contents.values[cursor.positions[0]]


def _used_coordinates(op: Operation, coordinates: Sequence[int]) -> list[Data]:
    return [index(one) for level, one in enumerate(coordinates) if op.integer("crdUsedLvls") >> level & 1]


@operation("sparse_tensor.iterate")
def iterate(machine: Machine, op: Operation, space: Space, *initial: Value) -> list[Value]:
    if len(initial) != len(op.results):
        raise unsupported("the interpreter has no sparse_tensor.iterate whose results lack initial values")
    carried = list(initial)
    for coordinates, cursor in space:
        carried = machine.run_region(op.regions[0], [*carried, *_used_coordinates(op, coordinates), cursor])
    return carried


@operation("sparse_tensor.coiterate")
def coiterate(machine: Machine, op: Operation, *operands: Value) -> list[Value]:
    """Run at each point the case that names the most of the spaces which have that point, and no others."""
    listed, carried = op.groups(operands)
    spaces = [dict(space) for space in listed]
    cases = [{number for number in range(len(spaces)) if bits >> number & 1} for bits in op.integers("cases")]
    for coordinates in sorted(set().union(*spaces)):
        here = {number for number, space in enumerate(spaces) if coordinates in space}
        fitting = [case for case in cases if case <= here]
        if not fitting:
            continue
        case = max(fitting, key=len)
        message = "several cases of sparse_tensor.coiterate fit the same point"
        machine.require_if_strict(all(other <= case for other in fitting), "invalid-operand", message)
        cursors = [spaces[number][coordinates] for number in sorted(case)]
        arguments = [*carried, *_used_coordinates(op, coordinates), *cursors]
        carried = machine.run_region(op.regions[cases.index(case)], arguments)
    return list(carried)
