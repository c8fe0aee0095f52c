"""Operations that make a sparse tensor, or that move entries from one tensor to another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import EITHER_ZERO, Data, computed, filled, format_of, moved, width_of
from testbench.interpret.dialects.sparse_tensor.constants import constant_operation, listed_elements
from testbench.interpret.dialects.sparse_tensor.lifetime import run_dense, sparse_operation
from testbench.interpret.elementwise import with_either_zero
from testbench.interpret.faults import require_equal, require_sizes
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.sparse import (
    Entries,
    SparseValue,
    encoding_of,
    entries_where,
    is_sparse,
    joined,
    nonzero,
    scattered,
)
from testbench.ir.types import FloatType, IndexType, IntegerType, TensorType, Type
from testbench.values.types import Array


def tensor_of(machine: Machine, type_: TensorType, shape: Sequence[int], entries: Entries) -> Value:
    """A tensor of this type, sparse or dense, that has these entries."""
    if not is_sparse(type_):
        require_equal("size-mismatch", "a result has the wrong shape", shape, type_.shape or ())
        return with_either_zero(machine, scattered(machine.checked_shape(shape), entries))
    require_sizes(shape)
    encoding, nodes = encoding_of(type_.encoding), 1
    for level, size in zip(encoding.levels, encoding.level_sizes(shape), strict=True):
        if level.has_positions:
            nodes = min(nodes * size, entries.values.shape[0])
        elif level.format != "singleton":
            nodes *= level.kept or size
        machine.checked_shape([nodes])
    return SparseValue.from_entries(type_, shape, entries)


def no_entries(type_: TensorType) -> Entries:
    indices = tuple(np.zeros(0, np.int64) for _ in type_.shape or ())
    return Entries(indices, filled(type_.element, (0,)))


def stored_entries(tensor: Value) -> Entries:
    """The entries of a sparse tensor, or the elements of a dense one that are not zero."""
    return tensor.unique_entries if isinstance(tensor, SparseValue) else entries_where(tensor, nonzero(tensor))


def as_dense(machine: Machine, value: Value) -> Value:
    """A sparse tensor with its zeros filled in. Any other value stays as it is."""
    if not isinstance(value, SparseValue):
        return value
    machine.checked_shape(value.shape)
    return value.dense()


def copied(tensor: SparseValue) -> SparseValue:
    """The same tensor, with a lifetime of its own."""
    return SparseValue(tensor.encoding, replace(tensor.contents), tensor.window)


@sparse_operation("sparse_tensor.convert")
def convert(machine: Machine, op: Operation, source: Value) -> Value:
    source_type = op.operand_types[0]
    require_equal("size-mismatch", "sparse_tensor.convert changes the shape", source.shape, op.type.shape)
    if source_type == op.type:
        # MLIR folds this away, so the result is not a second tensor to release.
        return source
    if source_type.encoding == op.type.encoding and source_type.element == op.type.element:
        return copied(source) if isinstance(source, SparseValue) else source
    if isinstance(source, SparseValue):
        indices, values = source.unique_entries
    elif is_sparse(op.type):
        indices, values = entries_where(source, _kept_by_conversion(machine, op, source))
    else:
        return _cast(source, source_type.element, op.type.element)
    values = _cast(values, source_type.element, op.type.element)
    return tensor_of(machine, op.type, source.shape, Entries(indices, values))


def _kept_by_conversion(machine: Machine, op: Operation, source: Data) -> Array:
    kept, listed = nonzero(source), listed_elements(constant_operation(op, op.operands[0]))
    if listed is None:
        return kept
    # The dialect promises a test for zero, but MLIR's own tests rely on a constant's zeros being stored.
    message = "a constant that lists a zero is converted to a sparse tensor"
    machine.require_if_strict(np.array_equal(kept, listed), "invalid-operand", message)
    return listed


def _cast(values: Data, old: Type, new: Type) -> Data:
    """Convert numbers to another element type. The dialect does not say how, so only a clear case is run."""
    if old == new:
        return values
    if isinstance(old, FloatType) and isinstance(new, FloatType):
        rounded = format_of(new).round(values.array)
        return computed(rounded, values).with_error_added(
            (values.error_bounds > EITHER_ZERO) * format_of(new).step_at(rounded)
        )
    are_integers = isinstance(old, IntegerType | IndexType) and isinstance(new, IntegerType | IndexType)
    if are_integers and (np.all(values.array >= 0) or width_of(new) <= width_of(old)):
        return computed(wrap(values.array, width_of(new)), values)
    raise unsupported(f"the interpreter has no sparse_tensor.convert of these elements from {old} to {new}")


@sparse_operation("sparse_tensor.reorder_coo")
def reorder_coo(machine: Machine, op: Operation, source: SparseValue) -> Value:
    return tensor_of(machine, op.type, source.shape, source.unique_entries)


@sparse_operation("sparse_tensor.reinterpret_map")
def reinterpret_map(machine: Machine, op: Operation, source: SparseValue) -> SparseValue:
    if source.window and source.encoding != encoding_of(op.type.encoding):
        raise unsupported("the interpreter has no sparse_tensor.reinterpret_map of a slice")
    result = SparseValue(encoding_of(op.type.encoding), source.contents, source.window)
    what = "sparse_tensor.reinterpret_map changes the sizes of the levels"
    require_equal("invalid-cast", what, source.level_sizes, result.level_sizes)
    require_equal("invalid-cast", "sparse_tensor.reinterpret_map has the wrong shape", result.shape, op.type.shape)
    return result


@sparse_operation("sparse_tensor.concatenate", "tensor.concat")
def concatenate(machine: Machine, op: Operation, *inputs: Value) -> Value:
    axis = op.integer("dimension", op.integer("dim"))
    shape: list[Any] = list(inputs[0].shape)
    shape[axis] = None
    for other in inputs:
        require_equal("size-mismatch", f"the operands of {op.name} differ in shape", other.shape, shape)
    if not is_sparse(op.type):
        whole = moved(lambda *arrays: np.concatenate(arrays, axis), *(as_dense(machine, one) for one in inputs))
        require_equal("size-mismatch", f"the result of {op.name} has the wrong shape", whole.shape, op.type.shape)
        return with_either_zero(machine, whole)
    parts, shape[axis] = [], 0
    for one in inputs:
        entries = stored_entries(one)
        indices, values = entries.picked(nonzero(entries.values))
        parts.append(Entries((*indices[:axis], indices[axis] + shape[axis], *indices[axis + 1 :]), values))
        shape[axis] += one.shape[axis]
    return tensor_of(machine, op.type, shape, joined(parts))


@sparse_operation("tensor.empty")
def empty(machine: Machine, op: Operation, *sizes: Data) -> Value:
    """Make a tensor that stores nothing. Unlike a dense one, it has known contents."""
    dynamic = iter(sizes)
    shape = [machine.index(next(dynamic)) if size is None else size for size in op.type.shape]
    return tensor_of(machine, op.type, shape, no_entries(op.type))


@sparse_operation("bufferization.alloc_tensor")
def alloc_tensor(machine: Machine, op: Operation, *operands: Value) -> Value:
    sizes, original, _size_hint = op.groups(operands)
    return copied(original[0]) if original else empty(machine, op, *sizes)


@sparse_operation("bufferization.materialize_in_destination")
def materialize_in_destination(machine: Machine, op: Operation, source: Value, destination: Value) -> Value:
    if not op.results:
        return run_dense(machine, op, as_dense(machine, source), destination)
    require_equal("size-mismatch", f"the operands of {op.name} differ in shape", source.shape, destination.shape)
    return tensor_of(machine, op.type, source.shape, stored_entries(source))


@sparse_operation("arith.constant")
def constant(machine: Machine, op: Operation) -> Value:
    value, listed = run_dense(machine, op), listed_elements(op)
    return tensor_of(machine, op.type, value.shape, entries_where(value, nonzero(value) if listed is None else listed))
