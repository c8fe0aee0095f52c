"""The allocations and copies in bufferized IR, each with the operand of the source that it was made for."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from testbench.copying.analysis import Use, is_tensor, out_of_place
from testbench.ir.reader import read_type
from testbench.ir.tree import Op, Value
from testbench.ir.types import ComplexType, FloatType, IndexType, IntegerType, MemRefType, TensorType, Type

_ALLOCATIONS = ("memref.alloc", "memref.alloca")
CLONE = "bufferization.clone"


class Made(NamedTuple):
    kind: Literal["copy", "allocation"]
    op: Op
    type: str
    # The operation before bufferization that it was made for, if its location tells.
    source: Op | None
    # The operand that it gives a new buffer to, where the analysis decided on one.
    use: Use | None = None
    is_onto_itself: bool = False
    # The call or the return that needs it, because that takes another layout than the tensor's buffer has.
    for_layout_of: Op | None = None


def made_in(bufferized: Op, source_of: Callable[[Op], Op | None]) -> Iterator[Made]:
    definers = {value.name: op for op in bufferized.walk() for value in op.results}
    relaid = _relaid_buffers(bufferized)
    # By a source operation's origin, the positions of the operands that have been matched with an allocation.
    served: defaultdict[int, set[int]] = defaultdict(set)
    # By the name of such an allocation, its operand. Only the first copy into it brings that operand's contents.
    unfilled: dict[str, Use] = {}
    for op in bufferized.walk():
        if op.name in _ALLOCATIONS:
            source, buffer = source_of(op), op.results[0]
            waiting = (
                [use for use in out_of_place(source) if use.position not in served[source.origin]] if source else []
            )
            use = next((use for use in waiting if _could_hold(buffer, use)), None)
            if use:
                served[use.op.origin].add(use.position)
                unfilled[buffer.name] = use
            yield Made("allocation", op, buffer.type, source, use, for_layout_of=relaid.get(buffer.name))
        elif op.name == "memref.copy":
            source, (read, written) = source_of(op), op.operands
            use = unfilled.pop(written.name, None)
            is_onto_itself = _are_one_view(read, written, definers)
            own_use = use if use and use.op is source else None
            yield Made("copy", op, written.type, source, own_use, is_onto_itself, relaid.get(written.name))
        elif op.name == CLONE:
            yield Made("allocation", op, op.results[0].type, source_of(op))
            yield Made("copy", op, op.results[0].type, source_of(op))


def with_clones(final: Sequence[Made], earlier: Sequence[Made]) -> list[Made]:
    """Put each clone of an earlier IR in place of the allocation and the copy that it became, since it tells why."""

    def key(made: Made) -> tuple[object, ...]:
        return made.kind, made.source and made.source.origin, made.use is None, _shape_and_element(made.type)

    clones = defaultdict(list)
    for made in earlier:
        if made.op.name == CLONE:
            clones[key(made)].append(made)
    return [clones[key(made)].pop(0) if clones[key(made)] else made for made in final]


def _relaid_buffers(bufferized: Op) -> dict[str, Op]:
    """By name, the buffers that are filled from one with another layout, each with the call or return that takes it."""
    copies = (op.operands for op in bufferized.walk() if op.name == "memref.copy")
    filled = {written.name for read, written in copies if read.type != written.type}
    takers = (op for op in bufferized.walk() if op.name in ("func.call", "func.return"))
    return {value.name: op for op in takers for value in op.operands if value.name in filled}


def _could_hold(buffer: Value, use: Use) -> bool:
    """Whether the buffer fits the operand or the result. Of a view, MLIR copies the result, which may be smaller."""
    tensors = (use.value, *filter(is_tensor, use.op.results[:1]))
    return _shape_and_element(buffer.type) in (_shape_and_element(tensor.type) for tensor in tensors)


def _shape_and_element(text: str) -> tuple[object, Type] | None:
    type_ = read_type(text)
    return (type_.shape, type_.element) if isinstance(type_, TensorType | MemRefType) else None


def _are_one_view(one: Value, other: Value, definers: dict[str, Op]) -> bool:
    if one == other:
        return True
    first, second = definers.get(one.name), definers.get(other.name)
    if first is None or second is None or not first.name == second.name == "memref.subview":
        return False
    return (first.operands, first.properties) == (second.operands, second.properties)


def described(memref: str) -> tuple[str, int | None]:
    """A buffer's shape and element as MLIR writes them, and its bytes if its type fixes those."""
    type_ = read_type(memref)
    if not isinstance(type_, MemRefType):
        return memref, None
    text = str(TensorType(type_.shape, type_.element)).removeprefix("tensor<")[:-1]
    element = _bytes_of(type_.element)
    if type_.shape is None or None in type_.shape or element is None:
        return text, None
    return text, math.prod(size or 0 for size in type_.shape) * element


def _bytes_of(element: Type) -> int | None:
    if isinstance(element, ComplexType):
        return 2 * (_bytes_of(element.element) or 0) or None
    if isinstance(element, IndexType):
        return 8
    if isinstance(element, IntegerType):
        return {1: 1, 8: 1, 16: 2, 32: 4, 64: 8}.get(element.width)
    return {"f16": 2, "bf16": 2, "f32": 4, "f64": 8}.get(element.name) if isinstance(element, FloatType) else None
