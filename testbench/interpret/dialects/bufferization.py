"""The `bufferization` dialect, which joins the tensors and the buffers of half-lowered IR."""

import contextlib
from collections.abc import Sequence

from testbench.interpret import races
from testbench.interpret.data import UNINITIALISED, Data, filled
from testbench.interpret.dialects.linalg.loops import inputs_and_outputs
from testbench.interpret.faults import Undefined, require_equal
from testbench.interpret.integers import from_truth
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import Buffer, View, delivered, holding, require_type
from testbench.interpret.program import Operation
from testbench.interpret.registry import Trait, operation
from testbench.ir.types import TensorType, Type

# These only read a tensor, give a part of it in place, or read their first operand and write their second.
_READERS = (
    "tensor.extract",
    "tensor.dim",
    "tensor.rank",
    "vector.transfer_read",
    "bufferization.to_buffer",
    "func.return",
)
_VIEWS = ("tensor.extract_slice", "tensor.cast", "tensor.collapse_shape", "tensor.expand_shape", "tensor.reshape")
_COPIERS = ("tensor.insert_slice", "tensor.parallel_insert_slice", "bufferization.materialize_in_destination")


class _TensorOfBuffer(Data):
    """A tensor that remembers its buffer, so that `to_buffer` can give that back as bufferization would."""

    __slots__ = ("is_writable", "type", "view")

    def __init__(self, view: View, type_: Type, *, is_writable: bool) -> None:
        self.type = type_
        contents = view.read()
        super().__init__(contents.array, contents.marks)
        self.view, self.is_writable = view, is_writable and not view.buffer.owner.is_read_only


@operation("bufferization.alloc_tensor")
def alloc_tensor(machine: Machine, op: Operation, *operands: Data) -> Data:
    sizes, copied, _size_hint = op.groups(operands)
    if copied:
        return Data(copied[0].array, copied[0].marks)
    return filled(op.type.element, machine.shape_of(op.type, sizes), UNINITIALISED)


@operation("bufferization.dealloc_tensor")
def dealloc_tensor(machine: Machine, op: Operation, tensor: Data) -> None:
    """Do nothing, since a dense tensor has no memory of its own here."""


@operation("bufferization.to_tensor")
def to_tensor(machine: Machine, op: Operation, view: View) -> Data:
    machine.checked_shape(view.shape)
    tensor = _TensorOfBuffer(view, op.operand_types[0], is_writable=op.has("writable"))
    if op.memo is None:
        op.memo = op.has("writable") and _may_be_written_in_place(op)
    if op.memo and machine.settings.is_strict and not view.buffer.owner.is_read_only:
        # Bufferization may now compute in this buffer, so nothing says what it will hold.
        with races.unchecked():
            view.write(Data(tensor.array, UNINITIALISED))
    return tensor


def _may_be_written_in_place(op: Operation) -> bool:
    """Whether an operation's result, or a part of it, may be the destination of another."""
    assert op.parent is not None
    for user in (one for one in op.parent.walk() if op.results[0] in one.operands):
        destinations: Sequence[str] = user.operands
        if user.name in _READERS or (user.name in _VIEWS and not _may_be_written_in_place(user)):
            continue
        if user.name in _COPIERS:
            destinations = user.operands[1:]
        elif user.name.startswith("linalg.") and user.regions:
            destinations = inputs_and_outputs(user, user.operands)[1]
        if op.results[0] in destinations:
            return True
    return False


@operation("bufferization.to_buffer", "bufferization.to_memref")
def to_buffer(machine: Machine, op: Operation, tensor: Data) -> View:
    if isinstance(tensor, _TensorOfBuffer):
        # Under another type it may be the buffer or a copy, which only a write could show.
        tensor.view.buffer.owner.is_read_only |= machine.settings.is_strict and tensor.type != op.type
        # Bufferization copies a buffer that does not have the layout that is asked for.
        with contextlib.suppress(Undefined):
            return require_type(tensor.view, op.type, "a buffer")
    machine.checked_shape(tensor.shape)
    view = holding(tensor, op.type, "borrowed", op)
    view.buffer.is_read_only = op.has("read_only")
    return view


@operation("bufferization.materialize_in_destination")
def materialize_in_destination(machine: Machine, op: Operation, source: Data, destination: Value) -> list[Data]:
    require_equal("size-mismatch", f"the operands of {op.name} differ in shape", source.shape, destination.shape)
    if isinstance(destination, _TensorOfBuffer) and destination.is_writable and _is_the_last_write(op):
        destination.view.write(source)
    return delivered(Data(source.array, source.marks), destination)


def _is_the_last_write(op: Operation) -> bool:
    """Whether its result is returned, so that no pass may remove it, and no later operation could reuse its buffer."""
    assert op.parent is not None
    block = op.parent.regions[0][-1]
    if Trait.FUNCTION not in op.parent.traits or op not in block.body:
        return False
    later = (inner for one in block.body[block.body.index(op) + 1 :] for inner in one.walk())
    makes_tensors = any(isinstance(type_, TensorType) for inner in later for type_ in inner.result_types)
    return op.results[0] in block.terminator.operands and not makes_tensors


@operation("bufferization.clone")
def clone(machine: Machine, op: Operation, view: View) -> View:
    # The two types need only be compatible, so a clone states sizes as a cast does.
    if op.type.shape is not None:
        require_equal("invalid-cast", f"the result of {op.name} has the wrong sizes", view.shape, op.type.shape)
    machine.checked_shape(view.shape)
    copy = holding(view.read(), op.type, "heap", op)
    machine.allocated.append(copy.buffer)
    if machine.settings.is_strict:
        # The two may be one buffer, so neither may be written. Deallocation returns a clone to a caller who may write
        # it, or frees the original at once, so the ban ends with the function or with either buffer.
        machine.stack_buffers.append(scope := Buffer(op.type.element, 0, "stack"))
        copy.buffer.twins.append((view.buffer.owner, scope))
        view.buffer.owner.twins.append((copy.buffer, scope))
    return copy


@operation("bufferization.dealloc")
def dealloc(machine: Machine, op: Operation, *operands: Value) -> list[Data]:
    views, conditions, retained = op.groups(operands)
    pairs = zip(views, conditions, strict=True)
    owned = dict.fromkeys(view.buffer.owner for view, is_owned in pairs if machine.branch(is_owned))
    kept = [view.buffer.owner for view in retained]
    for buffer in owned:
        if buffer not in kept:
            buffer.free(op)
    return [Data(from_truth(buffer in owned)) for buffer in kept]
