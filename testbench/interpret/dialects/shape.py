"""The `shape` dialect on tensors of extents and on indices. Its own types, which can hold an error, are left out."""

import math

import numpy as np

from testbench.interpret import constants
from testbench.interpret.data import Data, index
from testbench.interpret.dialects.arith import combining
from testbench.interpret.faults import require_equal
from testbench.interpret.integers import from_truth, wrap
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import BUILT_IN, Trait, operation
from testbench.ir.types import IndexType


def _has_its_own_types(op: Operation) -> bool:
    return any("!shape." in value.type for value in (*op.written.operands, *op.written.results))


BUILT_IN.variant("on the shape dialect's own types", ("shape.",), _has_its_own_types)
BUILT_IN.terminators("shape.yield")


def _extents(machine: Machine, shape: Data) -> list[int]:
    extents: list[int] = machine.concrete(shape, "is an extent").tolist()
    machine.require_if_strict(min(extents, default=0) >= 0, "invalid-operand", "a shape has a negative extent")
    return extents


def _as_result(op: Operation, extents: list[int], number: int = 0) -> Data:
    stated = getattr(op.result_types[number], "shape", None) or [None]
    require_equal("size-mismatch", f"the result of {op.name} has the wrong length", (len(extents),), stated)
    return Data(np.array(extents, np.int64))


def _broadcast(machine: Machine, shapes: tuple[Data, ...]) -> list[int] | None:
    """It is None if the shapes do not fit."""
    listed = [_extents(machine, shape) for shape in shapes]
    rank = max(map(len, listed))
    columns = [set(column) - {1} for column in zip(*([1] * (rank - len(one)) + one for one in listed), strict=True)]
    return None if any(len(column) > 1 for column in columns) else [max(column, default=1) for column in columns]


@operation("shape.add", "shape.mul")
def arithmetic(machine: Machine, op: Operation, *operands: Data) -> Data:
    return combining.apply(machine, f"arith.{op.name.removeprefix('shape.')}i", IndexType(), *operands)


@operation("shape.const_shape")
def constant(machine: Machine, op: Operation) -> Data:
    written = op.attribute("shape")
    return constants.constant(written, IndexType(), written.type.shape, machine.program.resources)


@operation("shape.shape_of")
def shape_of(machine: Machine, op: Operation, value: Value) -> Data:
    return _as_result(op, list(value.shape))


@operation("shape.to_extent_tensor", "shape.any")
def same_shape(machine: Machine, op: Operation, *shapes: Data) -> Data:
    first, *others = (_extents(machine, shape) for shape in shapes)
    machine.require(all(one == first for one in others), "invalid-operand", f"{op.name} is given shapes that differ")
    return _as_result(op, first)


@operation("shape.rank")
def rank(machine: Machine, op: Operation, shape: Data) -> Data:
    return index(shape.shape[0])


@operation("shape.num_elements")
def element_count(machine: Machine, op: Operation, shape: Data) -> Data:
    return Data(wrap(math.prod(_extents(machine, shape)), 64))


@operation("shape.get_extent", "shape.dim")
def extent(machine: Machine, op: Operation, value: Value, place: Data) -> Data:
    shape = Data(np.array(value.shape, np.int64)) if op.name == "shape.dim" else value
    return shape[machine.position([place], shape)]


@operation("shape.shape_eq")
def are_equal(machine: Machine, op: Operation, *shapes: Data) -> Data:
    return Data(from_truth(np.bool_(len({tuple(_extents(machine, shape)) for shape in shapes}) <= 1)))


@operation("shape.is_broadcastable")
def is_broadcastable(machine: Machine, op: Operation, *shapes: Data) -> Data:
    return Data(from_truth(np.bool_(_broadcast(machine, shapes) is not None)))


@operation("shape.broadcast")
def broadcast(machine: Machine, op: Operation, *shapes: Data) -> Data:
    extents = _broadcast(machine, shapes)
    machine.require(extents is not None, "invalid-operand", f"{op.name} is given shapes that do not fit")
    return _as_result(op, extents or [])


@operation("shape.split_at")
def split(machine: Machine, op: Operation, shape: Data, place: Data) -> list[Data]:
    extents, at = _extents(machine, shape), machine.index(place)
    machine.require(abs(at) <= len(extents), "invalid-operand", f"{op.name} splits a shape outside its rank")
    return [_as_result(op, part, number) for number, part in enumerate((extents[:at], extents[at:]))]


@operation("shape.reduce", traits=Trait.LOOP)
def reduce(machine: Machine, op: Operation, shape: Data, *carried: Value) -> list[Value]:
    values = list(carried)
    for place in range(shape.shape[0]):
        values = machine.run_region(op.regions[0], [index(place), shape[place], *values])
    return values
