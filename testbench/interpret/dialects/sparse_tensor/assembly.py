"""Building a sparse tensor from its buffers, and copying them out of one."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from testbench.interpret.data import Data, moved, width_of
from testbench.interpret.dialects.sparse_tensor import batches
from testbench.interpret.dialects.sparse_tensor.lifetime import sparse_operation
from testbench.interpret.faults import Undefined, require_equal
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.sparse import Contents, SparseValue, encoding_of
from testbench.values.encoding import Encoding
from testbench.values.types import Array


@sparse_operation("sparse_tensor.assemble")
def assemble(machine: Machine, op: Operation, *buffers: Data) -> SparseValue:
    encoding = encoding_of(op.type.encoding)
    sizes = encoding.level_sizes(op.type.shape)
    shape = batches.batch_shape(op.type, sizes)
    for buffer in buffers:
        require_equal("size-mismatch", "a buffer has the wrong batches", buffer.shape[: len(shape)], shape)
        machine.charge(buffer.array.size)
    machine.charge(0, steps=math.prod(shape))
    own_sizes = [1] * len(shape) + sizes[len(shape) :]
    parts = [
        _contents(encoding, own_sizes, [moved(np.ravel, buffer[batch]) for buffer in buffers])
        for batch in np.ndindex(shape)
    ]
    whole = replace(batches.put_together(parts, sizes), level_sizes=sizes)
    return SparseValue.from_storage(op.type, whole.holding(whole.values.array), whole.values.marks)


def _contents(encoding: Encoding, level_sizes: list[int], buffers: Sequence[Data]) -> Contents:
    """Cut each buffer to the number of nodes in its level, since it may be longer than the tensor needs."""
    given: dict[tuple[str, int], Data] = {}
    for (kind, levels), buffer in zip(encoding.index_buffers, buffers[:-1], strict=True):
        given |= {(kind, number): buffer[offset :: len(levels)] for offset, number in enumerate(levels)}
    positions, coordinates, count = [], [], 1
    for number, (level, size) in enumerate(zip(encoding.levels, level_sizes, strict=True)):
        bounds = indices = None
        if level.has_positions:
            length = 2 * count if level.format == "loose_compressed" else count + 1
            bounds = _unsigned(_first(given["positions", number], length), encoding.position_width)
            count = int(bounds.max(initial=0))
            if level.format == "compressed" and bounds[0] != 0:
                raise Undefined("invalid-operand", "the positions of a compressed level do not start at zero")
        elif level.format != "singleton":
            count *= level.kept or size
        if level.has_coordinates:
            indices = _unsigned(_first(given["coordinates", number], count), encoding.coordinate_width)
        positions.append(bounds)
        coordinates.append(indices)
    return Contents(level_sizes, positions, coordinates, _first(buffers[-1], count))


def _first(buffer: Data, count: int) -> Data:
    """The first elements of a flat buffer, which must have that many."""
    if (size := np.size(buffer.array)) < count:
        message = f"a buffer of a sparse tensor has {size} elements, and needs {count}"
        raise Undefined("out-of-bounds", message, [(size, count)])
    return buffer[:count]


def _unsigned(indices: Data, width: int) -> Array:
    array = indices.known("is a position or a coordinate of a sparse tensor")
    return array & ((1 << width) - 1) if 0 < width < 64 else array


@sparse_operation("sparse_tensor.disassemble")
def disassemble(machine: Machine, op: Operation, tensor: SparseValue, *destinations: Data) -> list[Data]:
    if batches.batch_shape(op.operand_types[0], tensor.level_sizes) or tensor.window:
        raise op.lacking("on a slice, or on a tensor with a batch level")
    filled, lengths = [], []
    length_types = op.result_types[len(destinations) :]
    for buffer, destination, type_ in zip(_used_buffers(tensor), destinations, length_types, strict=True):
        (count,) = buffer.shape
        flat = moved(np.ravel, destination)
        _first(flat, count)
        filled.append(flat.with_part(slice(count), buffer).reshaped(destination.shape))
        lengths.append(Data(np.asarray(wrap(count, width_of(type_)))))
    return [*filled, *lengths]


def _used_buffers(tensor: SparseValue) -> list[Data]:
    """Its buffers, without the position that insertion leaves after the last pair of a loose level."""
    *buffers, stored = tensor.buffers()
    for number, (kind, levels) in enumerate(tensor.encoding.index_buffers):
        if kind == "positions" and tensor.encoding.levels[levels.start].format == "loose_compressed":
            buffers[number] = buffers[number][: buffers[number].shape[0] // 2 * 2]
    return [*buffers, stored]
