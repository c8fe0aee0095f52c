"""Transfers that run beside the program: `dma_start` and `dma_wait`, in the `memref` and `affine` dialects.

A lenient run copies at the start. In a strict one the target is uninitialised until the wait, so that a program which
does not wait is not taken for defined.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import UNINITIALISED, Data
from testbench.interpret.dialects.affine import mapped_indices
from testbench.interpret.faults import Undefined
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import Buffer, View, row_major
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.ir.attributes import Number
from testbench.ir.types import MemRefType


class _Place(NamedTuple):
    view: View
    indices: list[int]


class _Transfer(NamedTuple):
    source: View
    target: View
    value: Data


# For the buffer of a tag, and the tag's position in it, the transfers that have started and have not been waited for.
_PENDING: WeakKeyDictionary[Buffer, dict[int, list[_Transfer]]] = WeakKeyDictionary()


def _next_place(machine: Machine, op: Operation, role: str, operands: Iterator[Value]) -> _Place:
    """Take a memref and its indices off the operands."""
    view = next(operands)
    if op.name.startswith("memref."):
        return _Place(view, [machine.index(next(operands)) for _ in view.shape])
    map_ = op.affine_map(f"{role}_map")
    inputs = [next(operands) for _ in range(map_.dimensions + map_.symbols)]
    return _Place(view, mapped_indices(machine, op, f"{role}_map", inputs))


def _pending_on(tag: _Place) -> list[_Transfer]:
    return _PENDING.setdefault(tag.view.buffer, {}).setdefault(tag.view.place_of(tag.indices), [])


def _chunks(start: _Place, count: int, length: int, stride: int) -> View:
    """`count` runs of `length` consecutive elements, which begin `stride` elements apart."""
    view = start.view
    if view.strides != row_major(view.shape):
        raise unsupported("the interpreter has no transfer to or from a memref that is not contiguous")
    first, size = view.place_of(start.indices), math.prod(view.shape)
    end = first - view.offset + (count - 1) * stride + length
    if end > size:
        raise view.buffer.fault("out-of-bounds", f"a transfer reaches element {end - 1} of {size}", [(end, size)])
    return View(view.buffer, first, (count, length), (stride, 1))


def _memory_space(type_: MemRefType) -> int:
    if type_.memory_space is not None and not isinstance(type_.memory_space, Number):
        raise unsupported(f"the interpreter cannot tell whether {type_} is the slower side of a transfer")
    return int(type_.memory_space or 0)


def _sides(op: Operation, source: _Place, target: _Place, total: int, striding: Sequence[int]) -> tuple[View, View]:
    """The memory that is read and written. A stride applies to the slower one, whose space has the lower number."""
    if not striding:
        return _chunks(source, 1, total, total), _chunks(target, 1, total, total)
    stride, length = striding
    if not 0 < length <= stride or total % length:
        raise Undefined("invalid-operand", f"{total} elements are transferred {length} at a time, {stride} apart")
    source_space, target_space, _tag_space = (_memory_space(t) for t in op.operand_types if isinstance(t, MemRefType))
    if source_space == target_space:
        raise unsupported("the interpreter has no strided transfer within one memory space")
    strides = (stride, length) if source_space < target_space else (length, stride)
    return _chunks(source, total // length, length, strides[0]), _chunks(target, total // length, length, strides[1])


@operation("memref.dma_start", "affine.dma_start")
def dma_start(machine: Machine, op: Operation, *operands: Value) -> None:
    rest = iter(operands)
    origin, destination = _next_place(machine, op, "src", rest), _next_place(machine, op, "dst", rest)
    if op.name == "memref.dma_start":
        total, tag = machine.index(next(rest)), _next_place(machine, op, "tag", rest)
    else:
        tag, total = _next_place(machine, op, "tag", rest), machine.index(next(rest))
    machine.checked_shape([total])
    source, target = _sides(op, origin, destination, total, machine.indices(rest))
    machine.require(not source.overlaps(target), "invalid-operand", f"the source and the target of {op.name} overlap")
    value, pending = source.read(), _pending_on(tag)
    if machine.settings.is_strict:
        pending.append(_Transfer(source, target, value))
        value = Data(value.array, UNINITIALISED)
    target.write(value)


@operation("memref.dma_wait", "affine.dma_wait")
def dma_wait(machine: Machine, op: Operation, *operands: Value) -> None:
    rest = iter(operands)
    pending, total = _pending_on(_next_place(machine, op, "tag", rest)), machine.index(next(rest))
    started = sum(math.prod(transfer.source.shape) for transfer in pending)
    message = f"{op.name} waits for {total} elements, and {started} are on their way"
    machine.require_if_strict(started == total, "invalid-operand", message, [(total, started)])
    for source, target, value in pending:
        is_source_kept = np.array_equal(source.read().array, value.array, equal_nan=value.array.dtype.kind in "fc")
        are_kept = is_source_kept and target.read().is_uninitialised.all()
        message = "the source or the target of a transfer is written before it has ended"
        machine.require(are_kept, "missing-wait", message)
        target.write(value)
    pending.clear()
