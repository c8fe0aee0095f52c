"""Seeing a buffer with other sizes, strides or elements."""

import itertools
import math

import numpy as np

from testbench.errors import unsupported
from testbench.interpret import constants, races, shapes
from testbench.interpret.data import Data, Marks, element_of, index, width_of
from testbench.interpret.dialects.tensor.slices import checked_reshape
from testbench.interpret.faults import require_sizes
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import Buffer, View, is_strided, layout_of, require_type, row_major
from testbench.interpret.program import Operation
from testbench.interpret.registry import BUILT_IN, operation
from testbench.ir.affine import evaluate
from testbench.ir.types import ComplexType, IntegerType, MemRefType


def _shows_its_layout(op: Operation) -> bool:
    return not all(
        is_strided(type_) for type_ in (*op.operand_types, *op.result_types) if isinstance(type_, MemRefType)
    )


_SHOWING_LAYOUTS = (
    "reinterpret_cast",
    "extract_",
    "cast",
    "reshape",
    "view",
    "subview",
    "expand",
    "collapse",
    "transpose",
    "dma",
)
BUILT_IN.variant(
    "with a layout that is not strided", tuple(f"memref.{name}" for name in _SHOWING_LAYOUTS), _shows_its_layout
)


def _typed(op: Operation, view: View) -> View:
    return require_type(view, op.type, f"the result of {op.name}")


@operation("memref.cast")
@operation("memref.memory_space_cast")
def cast(machine: Machine, op: Operation, view: View) -> View:
    return _typed(op, view)


@operation("memref.subview", steps=4)
def subview(machine: Machine, op: Operation, *operands: Value) -> View:
    (view,), *dynamic = op.groups(operands)
    part = shapes.slice_of(machine, op, dynamic, view.shape)
    offset = view.offset + sum(start * stride for start, stride in zip(part.offsets, view.strides, strict=True))
    strides = [step * stride for step, stride in zip(part.strides, view.strides, strict=True)]
    kept = _kept_by_subview(op, strides)
    return View(view.buffer, offset, tuple(part.sizes[axis] for axis in kept), tuple(strides[axis] for axis in kept))


def _kept_by_subview(op: Operation, strides: list[int]) -> list[int]:
    """The dimensions that a subview keeps. Among those of size 1, the strides in the result's type decide."""
    kept, sizes = shapes.kept_dimensions(op, op.type.shape), op.integers("static_sizes")
    layout = layout_of(op.type)
    if layout is None or len(kept) == len(sizes):
        return kept
    for choice in itertools.combinations(range(len(sizes)), len(kept)):
        has_sizes = [sizes[axis] for axis in choice] == [sizes[axis] for axis in kept]
        stated = zip(choice, layout.strides, strict=True)
        if has_sizes and all(stride in (None, strides[axis]) for axis, stride in stated):
            return list(choice)
    return kept


@operation("memref.reinterpret_cast")
def reinterpret_cast(machine: Machine, op: Operation, *operands: Value) -> View:
    (view,), offsets, sizes, strides = op.groups(operands)
    shape = machine.mixed(op, "static_sizes", sizes)
    require_sizes(shape)
    (offset,) = machine.mixed(op, "static_offsets", offsets)
    return _typed(op, View(view.buffer, offset, tuple(shape), tuple(machine.mixed(op, "static_strides", strides))))


@operation("memref.extract_strided_metadata")
def extract_strided_metadata(machine: Machine, op: Operation, view: View) -> list[Value]:
    layout = layout_of(op.operand_types[0])
    # An empty view, or a dimension of one element, can have been cast to a type that states other numbers.
    stated = (0, *row_major(view.shape)) if layout is None else (layout.offset, *layout.strides)
    actual = (view.offset, *view.strides)
    offset, *strides = (own if number is None else number for own, number in zip(actual, stated, strict=True))
    return [View(view.buffer, 0, (), ()), *map(index, (offset, *view.shape, *strides))]


@operation("memref.transpose")
def transpose(machine: Machine, op: Operation, view: View) -> View:
    order = op.affine_map("permutation").results
    shape, strides = (tuple(evaluate(axis, numbers) for axis in order) for numbers in (view.shape, view.strides))
    return View(view.buffer, view.offset, shape, strides)


@operation("memref.expand_shape")
def expand_shape(machine: Machine, op: Operation, view: View, *sizes: Data) -> View:
    shape = shapes.expanded_shape(machine, op, view.shape, sizes)
    strides = [1] * len(shape)
    for group, stride in zip(shapes.reassociation(op), view.strides, strict=True):
        for axis in group:
            strides[axis] = stride * math.prod(shape[axis + 1 : group[-1] + 1])
    return View(view.buffer, view.offset, shape, tuple(strides))


@operation("memref.collapse_shape")
def collapse_shape(machine: Machine, op: Operation, view: View) -> View:
    strides = []
    for group in shapes.reassociation(op):
        axes = [axis for axis in group if view.shape[axis] > 1] or group[-1:]
        for outer, inner in itertools.pairwise(axes):
            needed = view.strides[inner] * view.shape[inner]
            is_contiguous = view.strides[outer] == needed or 0 in view.shape
            message = "memref.collapse_shape joins dimensions that are not contiguous"
            machine.require(is_contiguous, "invalid-cast", message, [(view.strides[outer], needed)])
        strides.append(view.strides[axes[-1]])
    return View(view.buffer, view.offset, shapes.collapsed_shape(op, view.shape), tuple(strides))


@operation("memref.reshape")
def reshape(machine: Machine, op: Operation, view: View, sizes: View) -> View:
    shape = checked_reshape(machine, op, view.shape, sizes.read())
    return _typed(op, View(view.buffer, view.offset, shape, row_major(shape)))


@operation("memref.view")
def retyped(machine: Machine, op: Operation, view: View, shift: Data, *sizes: Data) -> View:
    """See bytes as another type. They get a buffer of that type, which later views of that type share.

    The shift moves the base, so the offset of the result is zero.
    """
    # A view of a view of bytes starts from the same bytes.
    whole = view.buffer.owner if view.buffer.start else view.buffer
    element, shape = op.type.element, machine.shape_of(op.type, sizes)
    if element != element_of(element) or width_of(element) not in (8, 16, 32, 64, 128):
        raise op.lacking(f"to {op.type}")
    size, skipped = width_of(element) // 8, machine.index(shift)
    start = view.buffer.start + view.offset + skipped
    used = range(start, start + math.prod(shape) * size)
    if skipped < 0 or skipped + len(used) > view.shape[0]:
        misfit = (skipped, 0) if skipped < 0 else (skipped + len(used), view.shape[0])
        raise whole.fault("out-of-bounds", "memref.view reaches outside its source", [misfit])
    if start % size:
        raise whole.fault("invalid-cast", "memref.view starts at a misaligned byte", [(start, start - start % size)])
    if element == whole.element:
        return View(whole.shifted(start), 0, shape, row_major(shape))
    for other_bytes, other in whole.retyped:
        if other.element != element and max(used.start, other_bytes.start) < min(used.stop, other_bytes.stop):
            raise unsupported("the interpreter cannot see the same bytes as two types through memref.view")
    with races.unchecked():
        typed = next((one for _, one in whole.retyped if one.element == element), None) or _converted(whole, op, size)
    whole.retyped.append((used, typed))
    return View(typed.shifted(start // size), 0, shape, row_major(shape))


def _converted(whole: Buffer, op: Operation, size: int) -> Buffer:
    element, count = op.type.element, len(whole.array) // size
    typed = Buffer(element, count, whole.storage_class, whole.made_by)
    typed.other_owner = whole.owner
    rows = whole.cells.read(slice(count * size)).reshaped((count, size))
    if isinstance(element, ComplexType):
        mask = np.where(rows.is_uninitialised.any(axis=1), -1, 0)
    else:
        mask = constants.from_bytes(rows.uninitialised_bits.astype(np.int8).tobytes(), IntegerType(8 * size))
    marks = Marks(rows.is_poison.any(axis=1), mask, rows.error_bounds.max(axis=1))
    typed.cells.write(..., Data(constants.from_bytes(rows.array.astype(np.int8).tobytes(), element), marks))
    return typed
