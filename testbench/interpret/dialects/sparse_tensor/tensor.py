"""The operations of the `tensor` dialect, on sparse tensors. Their dense semantics work out and check the shapes."""

import math

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data, filled
from testbench.interpret.dialects.sparse_tensor.conversion import as_dense, stored_entries, tensor_of
from testbench.interpret.dialects.sparse_tensor.growing import inserted
from testbench.interpret.dialects.sparse_tensor.lifetime import run_dense, sparse_operation
from testbench.interpret.elementwise import with_either_zero
from testbench.interpret.faults import require_equal
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.shapes import written_slice
from testbench.interpret.sparse import Entries, SparseValue, Window, is_sparse

sparse_operation("tensor.dim", "tensor.rank")(run_dense)


@sparse_operation("tensor.cast")
def cast(machine: Machine, op: Operation, source: Value) -> Value:
    if op.type.shape is None or op.operand_types[0].shape is None:
        raise unsupported("the interpreter has no tensor.cast between a sparse and an unranked tensor")
    require_equal("invalid-cast", "tensor.cast has the wrong sizes", source.shape, op.type.shape)
    if op.type.encoding == op.operand_types[0].encoding:
        return source
    return tensor_of(machine, op.type, source.shape, stored_entries(source))


@sparse_operation("tensor.extract")
def extract(machine: Machine, op: Operation, tensor: SparseValue, *indices: Data) -> Data:
    place = machine.position(indices, tensor)
    columns, values = tensor.unique_entries
    machine.charge(values.shape[0])
    found = np.flatnonzero(np.all([column == one for column, one in zip(columns, place, strict=True)], axis=0))
    return with_either_zero(machine, values[found[0]] if found.size else filled(op.type))


@sparse_operation("tensor.insert")
def insert(machine: Machine, op: Operation, value: Data, tensor: SparseValue, *indices: Data) -> SparseValue:
    return inserted(machine, tensor, machine.position(indices, tensor), value)


@sparse_operation("tensor.collapse_shape", "tensor.expand_shape", "tensor.reshape")
def reshape(machine: Machine, op: Operation, source: Value, *sizes: Value) -> Value:
    if not isinstance(source, SparseValue) or not is_sparse(op.type):
        return through_dense(machine, op, source, *sizes)
    if math.prod(source.shape) >= 2**60:
        raise unsupported(f"the interpreter has no {op.name} of a tensor with so many elements")
    shape = run_dense(machine, op, filled(op.operand_types[0].element, source.shape), *sizes).shape
    indices, values = source.unique_entries
    if values.shape[0]:
        indices = np.unravel_index(np.ravel_multi_index(indices, source.shape), shape)
    else:
        indices = tuple(np.zeros(0, np.int64) for _ in shape)
    return tensor_of(machine, op.type, shape, Entries(indices, values))


@sparse_operation("tensor.extract_slice")
def extract_slice(machine: Machine, op: Operation, source: Value, *bounds: Data) -> Value:
    if not isinstance(source, SparseValue) or not is_sparse(op.type) or len(op.type.shape) != len(source.shape):
        return through_dense(machine, op, source, *bounds)
    run_dense(machine, op, filled(op.operand_types[0].element, source.shape), *bounds)
    window = Window(*map(tuple, written_slice(machine, op, op.groups((source, *bounds))[1:])))
    if min(window.strides) < 1:
        raise unsupported("the interpreter has only slices of sparse tensors whose strides are positive")
    if not any(op.type.encoding.slices):
        return tensor_of(machine, op.type, window.sizes, window.shown(source.unique_entries))
    if source.window:
        raise unsupported("the interpreter has no slice of a slice of a sparse tensor")
    for stated, *actual in zip(op.type.encoding.slices, *window, strict=True):
        require_equal("invalid-cast", "a slice does not have its type's offset, size and stride", actual, stated)
    return SparseValue(source.encoding, source.contents, window)


@sparse_operation("tensor.pad", "tensor.insert_slice", "tensor.from_elements", "tensor.generate", "tensor.splat")
def through_dense(machine: Machine, op: Operation, *operands: Value) -> Value:
    """Run the operation on dense copies. Nothing says which zeros its result stores, so it stores none."""
    result = run_dense(machine, op, *(as_dense(machine, operand) for operand in operands))
    if not is_sparse(op.type):
        return with_either_zero(machine, result)
    return tensor_of(machine, op.type, result.shape, stored_entries(result))
