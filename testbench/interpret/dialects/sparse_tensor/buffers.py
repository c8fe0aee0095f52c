"""The operations on memrefs and storage specifiers from which the sparsifier builds a tensor's storage."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from testbench.interpret.data import UNINITIALISED, Data, filled, index, moved, width_of
from testbench.interpret.dialects.sparse_tensor.growing import inserted
from testbench.interpret.dialects.sparse_tensor.lifetime import sparse_operation
from testbench.interpret.faults import Undefined, require_within
from testbench.interpret.integers import exact
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View, allocate, holding
from testbench.interpret.program import Operation
from testbench.interpret.registry import BUILT_IN, operation
from testbench.interpret.sparse import SparseValue, encoding_of, has_duplicates
from testbench.ir.affine import evaluate
from testbench.ir.reader import read_attribute
from testbench.ir.types import IndexType, OtherType
from testbench.values.encoding import Encoding
from testbench.values.storage import dimension_indices

# The value of a storage specifier. Its keys are a kind of field, such as "lvl_sz", and a level.
Specifier = Mapping[tuple[str, int], Data]

_LENGTH_FIELDS = {"positions": "pos_mem_sz", "coordinates": "crd_mem_sz"}


def _part(view: View, start: int, count: int) -> View:
    """Some consecutive elements of a memref that has one dimension."""
    if start < 0 or count < 0 or start + count > view.shape[0]:
        message = f"{count} elements from {start} on are outside a buffer of {view.shape[0]}"
        raise Undefined("out-of-bounds", message, [(view.shape[0], start + count)])
    return View(view.buffer, view.offset + start * view.strides[0], (count,), view.strides)


@sparse_operation("sparse_tensor.expand")
def expand(machine: Machine, op: Operation, tensor: SparseValue) -> list[Value]:
    shape = machine.checked_shape(tensor.level_sizes[-1:])
    zeros = (holding(filled(type_.element, shape), type_, "borrowed", op) for type_ in op.result_types[:2])
    return [*zeros, allocate(op.result_types[2], shape, "borrowed", op), index(0)]


@sparse_operation("sparse_tensor.compress")
def compress(machine: Machine, op: Operation, *operands: Value) -> SparseValue:
    tensor: SparseValue
    values, is_filled, added, count, tensor, *outer = operands
    # The operation ends an expansion, and its lowering frees the buffers.
    makers = {made_by and made_by.name for made_by in (view.buffer.made_by for view in (values, is_filled, added))}
    machine.require(makers == {"sparse_tensor.expand"}, "invalid-operand", f"{op.name} ends no sparse_tensor.expand")
    listed = _part(added, 0, machine.index(count)).read()
    innermost = machine.concrete(listed, "is a coordinate of a sparse tensor").tolist()
    machine.charge(0, steps=len(innermost))
    for last in sorted(innermost) if tensor.encoding.levels[-1].ordered else innermost:
        coordinates = [*machine.indices(outer), last]
        require_within(coordinates, tensor.level_sizes)
        indices = dimension_indices(tensor.encoding, [np.array([one]) for one in coordinates])
        tensor = inserted(machine, tensor, [int(column[0]) for column in indices], values.load([last]))
        values.store([last], filled(values.buffer.element))
        is_filled.store([last], index(0))
    return tensor


@operation("sparse_tensor.push_back")
def push_back(machine: Machine, op: Operation, used: Data, buffer: View, value: Data, *repeats: Data) -> list[Value]:
    start, count = machine.index(used), machine.index(repeats[0]) if repeats else 1
    # The dialect rules out no elements, but the lowering of an empty tensor relies on that doing nothing.
    machine.require_if_strict(count > 0, "invalid-operand", f"{op.name} appends {count} elements", [(count, 1)])
    if start + count > buffer.shape[0] and not op.has("inbounds"):
        require_within([start], [buffer.shape[0] + 1])
        capacity = max(2 * buffer.shape[0], 1)
        while capacity < start + count:
            capacity *= 2
        larger = allocate(op.type, machine.checked_shape([capacity]), "heap", op)
        machine.allocated.append(larger.buffer)
        _part(larger, 0, buffer.shape[0]).write(buffer.read())
        buffer.buffer.free(op)
        buffer = larger
    _part(buffer, start, count).write(value)
    return [buffer, index(start + count)]


@operation("sparse_tensor.sort")
def sort(machine: Machine, op: Operation, length: Data, rows_view: View, *others: View) -> None:
    count, order_of_keys = machine.index(length), op.affine_map("perm_map")
    machine.require(op.integer("ny") >= 0, "invalid-operand", "a sort has a negative number of further columns")
    width = order_of_keys.dimensions + op.integer("ny")
    views = [_part(rows_view, 0, count * width), *(_part(view, 0, count) for view in others)]
    machine.charge(count * width)
    if count < 2:
        return
    rows, *payloads = (view.read().reshaped((count, -1)) for view in views)
    columns = machine.concrete(rows[:, : order_of_keys.dimensions], "decides the order of a sort").T
    unsigned = exact(columns, width_of(op.operand_types[1]), unsigned=True).astype(np.uint64)
    keys = [evaluate(key, unsigned) for key in order_of_keys.results]
    if "insertion_sort_stable" not in op.keywords("algorithm") and (others or op.integer("ny")):
        message = "a sort that need not be stable has equal keys"
        machine.require_if_strict(not has_duplicates(keys), "invalid-operand", message)
    order = np.lexsort(keys[::-1])
    for view, value in zip(views, (rows, *payloads), strict=True):
        view.write(moved(np.ravel, value[order]))


@dataclass(frozen=True)
class SpecifierType(OtherType):
    parameters: str

    @property
    def encoding(self) -> Encoding:
        return encoding_of(read_attribute(self.parameters))


_SPECIFIER = "!sparse_tensor.storage_specifier"
BUILT_IN.dialect_type(_SPECIFIER, lambda parameters: SpecifierType(f"{_SPECIFIER}<{parameters}>", parameters))


def _field(op: Operation) -> tuple[str, int]:
    """The field that an operation names. Levels that share a buffer share the first one's field for its length."""
    if op.memo is None:
        (kind,), level = op.keywords("specifierKind") - {"kind"}, op.integer("level")
        for buffer, levels in op.operand_types[0].encoding.index_buffers:
            if _LENGTH_FIELDS[buffer] == kind and level in levels:
                level = levels.start
        op.memo = kind, level
    return op.memo  # type: ignore[no-any-return]


@operation("sparse_tensor.storage_specifier.init")
def specifier_init(machine: Machine, op: Operation, *source: Specifier) -> Specifier:
    """Make a specifier whose lengths are zero, or those of the source. Its other fields are uninitialised."""
    return {field: source[0][field] if source else index(0) for field in length_fields(op.type.encoding)}


def length_fields(encoding: Encoding) -> list[tuple[str, int]]:
    """The fields that say how much of each buffer is in use, in the buffers' order."""
    return [*((_LENGTH_FIELDS[buffer], levels.start) for buffer, levels in encoding.index_buffers), ("val_mem_sz", 0)]


@operation("sparse_tensor.storage_specifier.get")
def specifier_get(machine: Machine, op: Operation, specifier: Specifier) -> Data:
    return specifier.get(_field(op)) or filled(IndexType(), (), UNINITIALISED)


@operation("sparse_tensor.storage_specifier.set")
def specifier_set(machine: Machine, op: Operation, specifier: Specifier, value: Data) -> Specifier:
    return {**specifier, _field(op): value}
