"""Operations that show a sparse tensor's levels and buffers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data, computed, index, width_of
from testbench.interpret.dialects.sparse_tensor import batches
from testbench.interpret.dialects.sparse_tensor.conversion import copied
from testbench.interpret.dialects.sparse_tensor.lifetime import record_of, sparse_operation
from testbench.interpret.faults import Undefined
from testbench.interpret.integers import from_truth, wrap
from testbench.interpret.machine import Machine
from testbench.interpret.memory import View, holding
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.interpret.sparse import Contents, SparseValue, encoding_of
from testbench.values.storage import interleaved
from testbench.values.types import Array


def _lent(machine: Machine, op: Operation, tensor: SparseValue, buffer_of: Callable[[Contents], Data]) -> View:
    """The memref for one of a tensor's buffers, which is the same each time that a run asks for it."""
    views, key = record_of(machine, tensor).views, (op.name.removeprefix("sparse_tensor."), op.integer("level"))
    if key not in views:
        shape = batches.batch_shape(op.operand_types[0], tensor.contents.level_sizes)
        value = batches.stacked([buffer_of(part) for part in batches.taken_apart(tensor, shape)], shape)
        machine.checked_shape(value.shape)
        # Where the type leaves the stride open, a strict run shows up code that takes it for 1.
        views[key] = holding(value, op.type, "borrowed", op, gap=int(machine.settings.is_strict))
        # The dialect forbids all writes, but the sparsifier's own code updates the values in place.
        views[key].buffer.is_read_only = key[0] != "values" or machine.settings.is_strict
    return views[key]


def _indices(op: Operation, array: Array | None) -> Data:
    if array is None:
        raise Undefined("invalid-operand", f"{op.name} asks for a buffer that level {op.integer('level')} lacks")
    return Data(wrap(array, width_of(op.type)))


@sparse_operation("sparse_tensor.positions", "sparse_tensor.coordinates")
def level_buffer(machine: Machine, op: Operation, tensor: SparseValue) -> View:
    kind = op.name.removeprefix("sparse_tensor.")
    return _lent(machine, op, tensor, lambda part: _indices(op, getattr(part, kind)[op.integer("level")]))


@sparse_operation("sparse_tensor.coordinates_buffer")
def coordinates_buffer(machine: Machine, op: Operation, tensor: SparseValue) -> View:
    _kind, levels = tensor.encoding.index_buffers[-1]
    return _lent(machine, op, tensor, lambda part: _indices(op, interleaved(part.holding(part.values.array), levels)))


@sparse_operation("sparse_tensor.values")
def values(machine: Machine, op: Operation, tensor: SparseValue) -> View:
    return _lent(machine, op, tensor, lambda part: part.values)


@sparse_operation("sparse_tensor.load")
def load(machine: Machine, op: Operation, tensor: SparseValue) -> SparseValue:
    view = record_of(machine, tensor).views.get(("values", 0))
    if view is None or not view.buffer.is_written:
        return copied(tensor)
    if len(view.shape) > 1:
        raise unsupported("the interpreter cannot update the values of a tensor with a batch level")
    updated = replace(tensor.contents, values=view.read())
    # The operand keeps its own values, as any tensor does. It is bufferization's job to copy it if it is used again.
    view.write(tensor.contents.values)
    view.buffer.is_written = False
    return SparseValue(tensor.encoding, updated, tensor.window)


@sparse_operation("sparse_tensor.number_of_entries")
def number_of_entries(machine: Machine, op: Operation, tensor: SparseValue) -> Data:
    message = "the entries of a slice are counted, or else those of its source"
    machine.require_if_strict(not tensor.window, "invalid-operand", message)
    shape = batches.batch_shape(op.operand_types[0], tensor.contents.level_sizes)
    message = "the entries of all batches are counted, or else those of one"
    machine.require_if_strict(not shape, "invalid-operand", message)
    return index(max(part.values.shape[0] for part in batches.taken_apart(tensor, shape)))


@sparse_operation("sparse_tensor.lvl")
def lvl(machine: Machine, op: Operation, tensor: SparseValue, level: Data) -> Data:
    sizes = Data(np.array(tensor.level_sizes, np.int64))
    return sizes[machine.position([level], sizes)]


@sparse_operation("sparse_tensor.slice.offset", "sparse_tensor.slice.stride")
def slice_bound(machine: Machine, op: Operation, tensor: SparseValue) -> Data:
    if tensor.window is None:
        raise op.lacking("on a slice that was built from its storage")
    return index((tensor.window.offsets if op.name.endswith("offset") else tensor.window.strides)[op.integer("dim")])


@operation("sparse_tensor.crd_translate", lanes=True)
def crd_translate(machine: Machine, op: Operation, *given: Data) -> list[Data]:
    encoding = encoding_of(op.attribute("encoder"))
    if "dim_to_lvl" in op.keywords("direction"):
        return [computed(level.coordinates(given[level.dimension].array), *given) for level in encoding.levels]
    indices: list[Array] = [np.zeros((), np.int64)] * encoding.rank
    for level, coordinate in zip(encoding.levels, given, strict=True):
        scale = level.block if level.split == "floordiv" else 1
        indices[level.dimension] = indices[level.dimension] + coordinate.array * scale
    return [computed(one, *given) for one in indices]


@operation("sparse_tensor.has_runtime_library")
def has_runtime_library(machine: Machine, op: Operation) -> Data:
    machine.require_if_strict(False, "invalid-operand", f"the result of {op.name} depends on the pipeline")
    return Data(from_truth(False))
