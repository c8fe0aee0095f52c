"""Buffers, and the strided views of them that memrefs are."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import UNINITIALISED, Data, dtype_of
from testbench.interpret.faults import Undefined, listed, require_equal, require_within
from testbench.interpret.program import Operation
from testbench.ir.affine import AffineMap, linear_form
from testbench.ir.attributes import Strided
from testbench.ir.types import Extents, MemRefType, Type, VectorType
from testbench.model.findings import Kind
from testbench.values.types import Array

# Only a heap buffer may be freed by the program. A borrowed one is the caller's, or stands for a tensor.
StorageClass = Literal["heap", "stack", "global", "borrowed"]

_buffer_numbers = itertools.count(1)


class Buffer:
    def __init__(
        self, element: Type, count: int, storage_class: StorageClass, made_by: Operation | None = None
    ) -> None:
        """Make `count` uninitialised elements. Where they are vectors, the arrays have those dimensions too."""
        if isinstance(element, VectorType) and any(element.scalable):
            raise unsupported(f"the interpreter has no buffers of {element}")
        number, inner = (element.element, element.shape) if isinstance(element, VectorType) else (element, ())
        self.element = element
        self.array: Array = np.zeros((count, *inner), dtype_of(number))
        self.doubt: Array = np.full((count, *inner), UNINITIALISED)
        self.storage_class = storage_class
        self.made_by = made_by
        self.freed_by: Operation | None = None
        self.is_read_only = False
        self.is_written = False
        self.number = next(_buffer_numbers)
        # `memref.view` gives bytes another type by making a buffer that lives and dies with this one.
        self.owner = self
        self.retyped: list[tuple[range, Buffer]] = []

    def require_alive(self) -> None:
        if self.owner.freed_by is not None:
            how = "after its scope has ended" if self.owner.storage_class == "stack" else "after it was freed"
            raise self.fault("use-after-free", f"a buffer is used {how}")
        if self.retyped:
            raise unsupported("the interpreter cannot use bytes both as they are and through memref.view")

    def require_writable(self) -> None:
        if self.owner.is_read_only:
            raise self.fault("input-written", "a constant or read-only buffer is written")
        self.is_written = self.owner.is_written = True

    def free(self, op: Operation) -> None:
        owner = self.owner
        if owner.storage_class != "heap":
            whose = (
                "that it does not own" if owner.storage_class == "borrowed" else f"that is {owner.storage_class} memory"
            )
            raise self.fault("invalid-free", f"the program frees a buffer {whose}")
        if owner.freed_by is not None:
            raise self.fault("double-free", "a buffer is freed twice")
        owner.freed_by = op

    def fault(self, kind: Kind, message: str, misfits: Sequence[tuple[int, int]] = ()) -> Undefined:
        fault = Undefined(kind, message, misfits)
        fault.allocated_by, fault.freed_by = self.owner.made_by, self.owner.freed_by
        return fault


@dataclass(frozen=True, slots=True)
class View:
    """The offset and the strides count elements."""

    buffer: Buffer
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def place_of(self, indices: Sequence[int]) -> int:
        """The position in the buffer of the element at these indices, which must lie inside this view."""
        self.buffer.require_alive()
        require_within(indices, self.shape)
        place = self.offset
        for index, stride in zip(indices, self.strides, strict=True):
            place += index * stride
        self._require_in_buffer(place, place)
        return place

    def load(self, indices: Sequence[int]) -> Data:
        place, buffer = self.place_of(indices), self.buffer
        if buffer.array.ndim > 1 or buffer.array.dtype.hasobject:
            return Data(buffer.array[place, ...].copy(), buffer.doubt[place, ...].copy())
        return Data(buffer.array[place], buffer.doubt[place] or None)

    def store(self, indices: Sequence[int], value: Data) -> None:
        place, buffer = self.place_of(indices), self.buffer
        buffer.require_writable()
        buffer.array[place] = value.array[()]
        buffer.doubt[place] = 0.0 if value.doubt is None else value.doubt

    def arrays(self) -> tuple[Array, Array]:
        """NumPy's views of its elements and of their doubts. Writing to them writes to the buffer."""
        self.buffer.require_alive()
        if 0 not in self.shape:
            reaches = [(size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True)]
            backwards = sum(reach for reach in reaches if reach < 0)
            self._require_in_buffer(self.offset + backwards, self.offset + sum(reaches) - backwards)
        return self._strided(self.buffer.array), self._strided(self.buffer.doubt)

    def read(self) -> Data:
        """A copy of all its elements."""
        array, doubt = self.arrays()
        return Data(array.copy(), doubt.copy() if doubt.any() else None)

    def write(self, value: Data) -> None:
        array, doubt = self.arrays()
        if array.size:
            self.buffer.require_writable()
        array[...] = value.array
        doubt[...] = 0.0 if value.doubt is None else value.doubt

    def places(self) -> Array:
        """The position in the buffer of each of its elements."""
        axes = np.indices(self.shape, sparse=True)
        steps = (axis * stride for axis, stride in zip(axes, self.strides, strict=True))
        return np.broadcast_to(sum(steps, np.int64(self.offset)), self.shape)

    def overlaps(self, other: "View") -> bool:
        if self.buffer is other.buffer:
            return bool(np.isin(self.places(), other.places()).any())
        # Arguments that overlap have buffers of their own, with different bases, on one array.
        return np.may_share_memory(self.buffer.doubt, other.buffer.doubt) and np.shares_memory(
            self.arrays()[1], other.arrays()[1]
        )

    def _strided(self, flat: Array) -> Array:
        shape = self.shape + flat.shape[1:]
        if 0 in self.shape:
            return np.empty(shape, flat.dtype)
        # A dimension of one element may have any stride, even one that is too large for NumPy.
        strides = [
            stride * flat.strides[0] if size > 1 else 0 for size, stride in zip(self.shape, self.strides, strict=True)
        ]
        if flat.dtype.hasobject:
            return np.lib.stride_tricks.as_strided(flat[self.offset :], shape, (*strides, *flat.strides[1:]))
        return np.ndarray(shape, flat.dtype, flat, self.offset * flat.strides[0], (*strides, *flat.strides[1:]))

    def _require_in_buffer(self, first: int, last: int) -> None:
        count = len(self.buffer.array)
        if first < 0 or last >= count:
            misfit = (first, 0) if first < 0 else (last, count - 1)
            message = f"a view of shape {listed(self.shape)} reaches element {misfit[0]} of a buffer of {count}"
            raise self.buffer.fault("out-of-bounds", message, [misfit])


def row_major(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def layout_of(type_: MemRefType) -> Strided | None:
    """The strides and the offset that a type states, or None for the identity layout."""
    if type_.layout is None or isinstance(type_.layout, Strided):
        return type_.layout
    layout = type_.layout
    is_one_address = isinstance(layout, AffineMap) and len(layout.results) == 1
    if isinstance(layout, AffineMap) and is_one_address and (form := linear_form(layout.results[0], layout.dimensions)):
        return Strided(form.coefficients, form.constant)
    raise unsupported(f"the interpreter has only strided layouts, and not that of {type_}")


def allocate(
    type_: MemRefType, shape: Sequence[int], storage_class: StorageClass, made_by: Operation | None = None, gap: int = 0
) -> View:
    """A new buffer, seen as this type. An offset or a stride that it leaves open skips `gap` elements."""
    layout = layout_of(type_)
    offset, strides = 0, row_major(shape)
    if layout is not None:
        offset = gap if layout.offset is None else layout.offset
        strides = _chosen_strides(shape, layout.strides, gap)
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    backwards = -sum(reach for reach in reaches if reach < 0)
    if layout is not None and layout.offset is None:
        offset += backwards
    count = 0 if 0 in shape else max(offset + sum(reaches) + backwards + 1, 0)
    return View(Buffer(type_.element, count, storage_class, made_by), offset, tuple(shape), strides)


def holding(
    value: Data, type_: MemRefType, storage_class: StorageClass, made_by: Operation | None = None, gap: int = 0
) -> View:
    """A new buffer with a copy of this value, seen as this type."""
    inner_rank = len(type_.element.shape) if isinstance(type_.element, VectorType) else 0
    view = allocate(type_, value.shape[: len(value.shape) - inner_rank], storage_class, made_by, gap)
    view.write(value)
    view.buffer.is_written = False
    return view


def _chosen_strides(shape: Sequence[int], stated: Extents, gap: int) -> tuple[int, ...]:
    """The stated strides, and in the place of each dynamic one a stride that steps over all that is inside it."""
    strides = [stride or 0 for stride in stated]
    span = 1 + sum(max(size - 1, 0) * abs(stride) for size, stride in zip(shape, strides, strict=True))
    for axis in reversed(range(len(shape))):
        if stated[axis] is None:
            strides[axis] = span + gap
            span = strides[axis] * max(shape[axis], 1)
    return tuple(strides)


def require_type(view: View, type_: Any, what: str) -> View:
    """Require that a view has the sizes, strides and offset that a memref type states."""
    if type_.shape is None:
        return view
    require_equal("invalid-cast", f"{what} has the wrong sizes", view.shape, type_.shape)
    if 0 in view.shape:
        return view
    layout = layout_of(type_) or Strided(row_major(view.shape))
    # No element's address depends on the stride of a dimension that has only one.
    strides = [stride if size > 1 else None for size, stride in zip(view.shape, layout.strides, strict=True)]
    require_equal("invalid-cast", f"{what} has the wrong strides", view.strides, strides)
    require_equal("invalid-cast", f"{what} has the wrong offset", [view.offset], [layout.offset])
    return view
