"""Making tensors, and reading and writing their elements."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from testbench.interpret.data import UNINITIALISED, Data, dtype_of, filled, index, moved, splat
from testbench.interpret.faults import listed, require_within
from testbench.interpret.lanes import generated
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import BUILT_IN, operation, terminators
from testbench.ir.types import TensorType, VectorType


def _has_tensors_of_vectors(op: Operation) -> bool:
    return any(isinstance(type_, TensorType) and isinstance(type_.element, VectorType) for type_ in op.operand_types)


BUILT_IN.variant("on tensors of vectors", ("tensor.", "linalg."), _has_tensors_of_vectors)
terminators("tensor.yield")


@operation("tensor.empty")
def empty(machine: Machine, op: Operation, *sizes: Data) -> Data:
    return filled(op.type.element, machine.shape_of(op.type, sizes), UNINITIALISED)


@operation("tensor.splat", "vector.splat", "vector.broadcast")
def broadcast(machine: Machine, op: Operation, element: Data, *sizes: Data) -> Data:
    # This refuses a tensor of vectors, whose dimensions would be taken for the tensor's.
    dtype_of(op.type.element)
    return splat(element, machine.shape_of(op.type, sizes))


@operation("tensor.from_elements", "vector.from_elements")
def from_elements(machine: Machine, op: Operation, *elements: Data) -> Data:
    zeros = filled(op.type.element, op.type.shape)
    return moved(lambda *arrays: np.stack(arrays).reshape(op.type.shape), *elements) if elements else zeros


@operation("tensor.generate")
def generate(machine: Machine, op: Operation, *sizes: Data) -> Data:
    shape = machine.shape_of(op.type, sizes)
    indices = [axis.ravel() for axis in np.indices(shape)]
    return generated(machine, op.regions[0], indices, math.prod(shape), op.type.element).reshaped(shape)


@operation("tensor.dim", "memref.dim")
def dim(machine: Machine, op: Operation, shaped: Value, dimension: Data) -> Data:
    axis, shape = machine.index(dimension, range(len(shaped.shape))), shaped.shape
    message = f"the shape {listed(shape)} has no dimension {axis}"
    machine.require(0 <= axis < len(shape), "out-of-bounds", message, [(axis, 0)])
    return index(shape[axis])


@operation("tensor.rank", "memref.rank")
def rank(machine: Machine, op: Operation, shaped: Value) -> Data:
    return index(len(shaped.shape))


def _checked(indices: Sequence[Any], shape: Sequence[int]) -> tuple[Any, ...]:
    """Require that all these indices lie inside the shape. Each may be an array."""
    if all(np.size(axis) for axis in indices):
        require_within([int(axis.min()) for axis in indices], shape)
        require_within([int(axis.max()) for axis in indices], shape)
    return tuple(indices)


@operation("tensor.extract", lanes=True)
def extract(machine: Machine, op: Operation, tensor: Data, *indices: Data) -> Data:
    places = [
        machine.concrete(axis, "decides an address", range(size))
        for axis, size in zip(indices, tensor.shape, strict=False)
    ]
    return tensor[_checked(places, tensor.shape)]


@operation("tensor.insert", steps=4)
def insert(machine: Machine, op: Operation, element: Data, tensor: Data, *indices: Data) -> Data:
    place = machine.position(indices, tensor)
    machine.charge(tensor.array.size)
    return tensor.with_part(place, element)


def _gathered_places(machine: Machine, op: Operation, name: str, indices: Data, shape: Sequence[int]) -> Any:
    """Index arrays that select a slice of `shape` for each list of coordinates in `indices`."""
    dimensions, coordinates = op.integers(name), machine.concrete(indices, "decides an address")
    places: list[Any] = list(np.indices(shape, sparse=True))
    for number, axis in enumerate(dimensions):
        places[axis] = coordinates[..., number].reshape(*coordinates.shape[:-1], *[1] * len(shape))
    lists = coordinates.reshape(-1, len(dimensions))
    repeats = op.has("unique") and len(np.unique(lists, axis=0)) < len(lists)
    machine.require(not repeats, "invalid-operand", f"the indices of {op.name} are not unique")
    return _checked(places, shape)


@operation("tensor.gather")
def gather(machine: Machine, op: Operation, source: Data, indices: Data) -> Data:
    slices = source[_gathered_places(machine, op, "gather_dims", indices, source.shape)]
    if len(slices.shape) == len(op.type.shape):
        return slices
    dropped = tuple(len(indices.shape) - 1 + axis for axis in op.integers("gather_dims"))
    return moved(lambda array: array.squeeze(dropped), slices)


@operation("tensor.scatter")
def scatter(machine: Machine, op: Operation, source: Data, destination: Data, indices: Data) -> Data:
    places = _gathered_places(machine, op, "scatter_dims", indices, destination.shape)
    shape = destination[places].shape
    counts = source.array.size, math.prod(shape)
    machine.require(counts[0] == counts[1], "size-mismatch", f"{op.name} has too many or too few elements", [counts])
    return destination.with_part(places, source.reshaped(shape))
