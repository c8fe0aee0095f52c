"""Taking tensors apart, joining them and changing their shapes."""

import math

import numpy as np

from testbench.interpret import shapes
from testbench.interpret.bits import from_bits, to_bits
from testbench.interpret.data import UNINITIALISED, Data, filled, moved
from testbench.interpret.faults import Undefined, listed, require_equal, require_sizes
from testbench.interpret.lanes import generated
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation


def _reshaped(tensor: Data, shape: tuple[int, ...]) -> Data:
    if math.prod(shape) != math.prod(tensor.shape):
        raise Undefined("size-mismatch", f"a reshape of {list(tensor.shape)} to {list(shape)} changes the size")
    return tensor.reshaped(shape)


def of_result_type(op: Operation, tensor: Data) -> Data:
    """Require that a tensor has the static sizes of the operation's result."""
    if op.type.shape is not None:
        require_equal("invalid-cast", f"the result of {op.name} has the wrong shape", tensor.shape, op.type.shape)
    return tensor


@operation("tensor.cast")
def cast(machine: Machine, op: Operation, tensor: Data) -> Data:
    return of_result_type(op, tensor)


@operation("tensor.bitcast")
def bitcast(machine: Machine, op: Operation, tensor: Data) -> Data:
    return of_result_type(op, from_bits(machine, to_bits(machine, tensor, op.operand_types[0]), op.type))


@operation("tensor.extract_slice", steps=4)
def extract_slice(machine: Machine, op: Operation, *operands: Data) -> Data:
    (tensor,), *dynamic = op.groups(operands)
    part = shapes.slice_of(machine, op, dynamic, tensor.shape)
    shape = tuple(part.sizes[axis] for axis in shapes.kept_dimensions(op, op.type.shape))
    if 0 in shape:
        return of_result_type(op, filled(op.type.element, shape, UNINITIALISED))
    return of_result_type(op, _reshaped(tensor[part.selection], shape))


@operation("tensor.insert_slice", steps=4)
def inserted(machine: Machine, op: Operation, *operands: Data) -> Data:
    (source,), (destination,), *dynamic = op.groups(operands)
    part = shapes.slice_of(machine, op, dynamic, destination.shape)
    sizes = [part.sizes[axis] for axis in shapes.kept_dimensions(op, op.operand_types[0].shape)]
    require_equal("size-mismatch", f"the source of {op.name} does not have the slice's sizes", source.shape, sizes)
    if 0 in sizes:
        return destination
    machine.charge(destination.array.size)
    return destination.with_part(part.selection, _reshaped(source, tuple(part.sizes)))


@operation("tensor.collapse_shape")
def collapse_shape(machine: Machine, op: Operation, tensor: Data) -> Data:
    return of_result_type(op, _reshaped(tensor, shapes.collapsed_shape(op, tensor.shape)))


@operation("tensor.expand_shape")
def expand_shape(machine: Machine, op: Operation, tensor: Data, *sizes: Data) -> Data:
    return _reshaped(tensor, machine.checked_shape(shapes.expanded_shape(machine, op, tensor.shape, sizes)))


def checked_reshape(machine: Machine, op: Operation, old_shape: tuple[int, ...], sizes: Data) -> tuple[int, ...]:
    """The shape that a `reshape` is given as a value, which must hold as many elements as the old one."""
    shape = machine.checked_shape(machine.concrete(sizes, "decides a size").tolist())
    old, new = math.prod(old_shape), math.prod(shape)
    message = f"{op.name} from {listed(old_shape)} to {listed(shape)} changes the number of elements"
    machine.require(old == new, "size-mismatch", message, [(old, new)])
    return shape


@operation("tensor.reshape")
def reshape(machine: Machine, op: Operation, tensor: Data, sizes: Data) -> Data:
    return of_result_type(op, tensor.reshaped(checked_reshape(machine, op, tensor.shape, sizes)))


@operation("tensor.concat")
def concat(machine: Machine, op: Operation, *tensors: Data) -> Data:
    joined = op.integer("dim")
    others = [None if axis == joined else size for axis, size in enumerate(tensors[0].shape)]
    for tensor in tensors:
        require_equal("size-mismatch", "the operands of tensor.concat differ in shape", tensor.shape, others)
    machine.charge(sum(tensor.array.size for tensor in tensors))
    return of_result_type(op, moved(lambda *arrays: np.concatenate(arrays, joined), *tensors))


@operation("tensor.pad", steps=4)
def pad(machine: Machine, op: Operation, *operands: Data) -> Data:
    (tensor,), dynamic_low, dynamic_high = op.groups(operands)
    low, high = machine.mixed(op, "static_low", dynamic_low), machine.mixed(op, "static_high", dynamic_high)
    require_sizes([*low, *high])
    shape = machine.checked_shape([sum(parts) for parts in zip(low, tensor.shape, high, strict=True)])
    if shape == tensor.shape:
        return of_result_type(op, tensor)
    inside = tuple(slice(start, start + size) for start, size in zip(low, tensor.shape, strict=True))
    is_padding = np.ones(shape, bool)
    is_padding[inside] = False
    places = np.nonzero(is_padding)

    def assembled(contents: np.ndarray, padding: np.ndarray) -> np.ndarray:
        array = np.empty(shape, contents.dtype)
        array[inside], array[places] = contents, padding
        return array

    padding = generated(machine, op.regions[0], places, len(places[0]), op.type.element)
    return of_result_type(op, moved(assembled, tensor, padding))
