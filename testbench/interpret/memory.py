"""Buffers, and the strided views of them that memrefs are."""

import contextlib
import copy
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from testbench.errors import unsupported
from testbench.interpret import races
from testbench.interpret.data import EXACT, Data, Marks, dtype_of, mark_dtypes, width_of
from testbench.interpret.faults import Exhausted, Misfits, Undefined, listed, require_equal, require_within
from testbench.interpret.program import Operation
from testbench.interpret.races import Access
from testbench.ir.affine import AffineMap, evaluate, linear_form
from testbench.ir.attributes import Strided
from testbench.ir.types import Extents, MemRefType, Type, VectorType
from testbench.model.findings import Kind
from testbench.values.types import Array

# NumPy refuses much larger sizes than these, even for an array without elements.
LARGEST_ARRAY = 2**48

# Only a heap buffer may be freed by the program. A borrowed one is the caller's, or stands for a tensor.
StorageClass = Literal["heap", "stack", "global", "borrowed", "poison"]

_buffer_numbers = itertools.count(1)


@dataclass
class _Effects:
    # It grows with each write to memory and each call of an external function, in any run.
    count: int = 0


EFFECTS = _Effects()
_holds_terms = ContextVar("holds_terms", default=False)


@contextlib.contextmanager
def holding_terms() -> Iterator[None]:
    """Let the memory that is made meanwhile hold terms as well as numbers."""
    token = _holds_terms.set(True)
    try:
        yield
    finally:
        _holds_terms.reset(token)


class Cells:
    """The mutable counterpart of `Data`: an array for the numbers, and one for each field of their marks.

    A `view` is a function that gives a NumPy view of any of these arrays.
    """

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        """Make uninitialised cells."""
        # It is set if the cells may hold terms. Elements that are plain numbers are then read as this.
        self._dtype = dtype if _holds_terms.get() else None
        self.array: Array = np.zeros(shape, object if _holds_terms.get() else dtype)
        dtypes = (object, object, float) if _holds_terms.get() else mark_dtypes(self.array)
        self._marks: list[Array] = [np.zeros(shape, one) for one in dtypes]
        self._marks[1].fill(-1)
        if _holds_terms.get():
            self._marks[0].fill(False)
        # The fields that have ever been set. The others are still zero, and need be neither read nor written.
        self._used = {1}
        # If these are a view of other cells, those and the view.
        self._origin: tuple[Cells, Callable[[Array], Array]] | None = None
        self._times: list[Array] = []

    def _access_times(self) -> list[Array]:
        """The arrays of `races.py`, which are made only for memory that a parallel loop touches."""
        if not self._times and self._origin:
            self._times = list(map(self._origin[1], self._origin[0]._access_times()))
        elif not self._times:
            self._times = [np.zeros(self.array.shape, np.int64) for _ in Access]
        return self._times

    def note(self, access: Access, where: Any = ..., view: Callable[[Array], Array] = np.asarray) -> None:
        """Require that an access races with no other."""
        if loops := races.running.get():
            loops.note(access, list(map(view, self._access_times())), where)

    def read(self, where: Any = ..., view: Callable[[Array], Array] = np.asarray) -> Data:
        """A copy of the elements at `where`."""
        self.note(Access.READ, where, view)
        array, found = view(self.array)[where].copy(), {field: view(self._marks[field])[where] for field in self._used}
        if self._dtype is not None:
            with contextlib.suppress(TypeError):
                array = array.astype(self._dtype)
        is_set = np.count_nonzero if self._dtype is None else np.size
        marks = {Marks._fields[field]: one.copy() for field, one in found.items() if is_set(one)}
        return Data(array, Marks(**marks) if marks else EXACT)

    def element(self, place: int) -> Data:
        """Read one place, with a short cut for a scalar that has no marks."""
        if self.array.ndim == 1 and len(self._used) == 1 and self.array.dtype.kind != "O" and not self._marks[1][place]:
            if races.running.get():
                self.note(Access.READ, place)
            return Data(self.array[place])
        return self.read((place, ...))

    def write(self, where: Any, value: Data, view: Callable[[Array], Array] = np.asarray) -> None:
        self.note(Access.WRITE, where, view)
        EFFECTS.count += 1
        view(self.array)[where] = value.array[()]
        if value.marks is not EXACT:
            self._used.update(field for field, one in enumerate(value.marks) if one is not None)
        for field in self._used:
            view(self._marks[field])[where] = False if value.marks[field] is None else value.marks[field][()]

    def viewed(self, view: Callable[[Array], Array]) -> "Cells":
        """Other cells in the same memory, so that writing to either changes both."""
        other = copy.copy(self)
        other.array, other._marks = view(self.array), list(map(view, self._marks))
        other._origin, other._times = (self, view), []
        return other


class Buffer:
    def __init__(
        self, element: Type, count: int, storage_class: StorageClass, made_by: Operation | None = None
    ) -> None:
        """Make `count` uninitialised elements. Where they are vectors, the arrays have those dimensions too."""
        if isinstance(element, VectorType) and any(element.scalable):
            raise unsupported(f"the interpreter has no buffers of {element}")
        number, inner = (element.element, element.shape) if isinstance(element, VectorType) else (element, ())
        self.element = element
        self.cells = Cells((count, *inner), dtype_of(number))
        self.storage_class = storage_class
        self.made_by = made_by
        self.freed_by: Operation | None = None
        self.is_read_only = False
        self.is_written = False
        self.number = next(_buffer_numbers)
        # `memref.view` gives bytes another type by making a buffer that lives and dies with another, its owner.
        self.other_owner: Buffer | None = None
        self.retyped: list[tuple[range, Buffer]] = []
        # How many bytes after its owner's first element its own lies.
        self.start = 0
        self._shifted: dict[int, Buffer] = {}
        # Each is a buffer that `bufferization.clone` may have made one with this, and one that ends with that scope.
        self.twins: list[tuple[Buffer, Buffer]] = []

    @property
    def owner(self) -> "Buffer":
        # A reference to itself would keep its memory until the next collection of garbage.
        return self.other_owner or self

    def through(self, view: Callable[[Array], Array], start: int) -> "Buffer":
        """Another buffer in a part of the same memory, which begins `start` elements into this one."""
        other = copy.copy(self)
        other.cells, other.other_owner, other._shifted = self.cells.viewed(view), self.owner, {}
        other.start += start * byte_size(self.element)
        return other

    def shifted(self, count: int) -> "Buffer":
        """The same memory without its first `count` elements."""
        if count and count not in self._shifted:
            self._shifted[count] = self.through(lambda whole: whole[count:], count)
        return self._shifted.get(count, self)

    @property
    def array(self) -> Array:
        return self.cells.array

    def require_inside(self, first: int, last: int, accessor: object) -> None:
        """Require that it has the elements from `first` to `last`. The text of `accessor` starts the message."""
        count = len(self.cells.array)
        if first < 0 or last >= count:
            misfit = (first, 0) if first < 0 else (last, count - 1)
            message = f"{accessor} reaches element {misfit[0]} of a buffer of {count}"
            raise self.fault("out-of-bounds", message, [misfit])

    def require_alive(self) -> None:
        if self.storage_class == "poison":
            raise Undefined("poison", "a poison memref is accessed")
        if self.owner.freed_by is not None:
            how = "after its scope has ended" if self.owner.storage_class == "stack" else "after it was freed"
            raise self.fault("use-after-free", f"a buffer is used {how}")
        if self.retyped:
            raise unsupported("the interpreter cannot use bytes both as they are and through memref.view")

    def require_writable(self) -> None:
        if self.owner.is_read_only:
            raise self.fault("input-written", "a constant or read-only buffer is written")
        if self.owner.twins and any(not (twin.freed_by or scope.freed_by) for twin, scope in self.owner.twins):
            raise self.fault("input-written", "the operand or the result of bufferization.clone is written")
        self.is_written = self.owner.is_written = True

    def free(self, op: Operation) -> None:
        owner = self.owner
        if owner.storage_class != "heap":
            whose = "it does not own" if owner.storage_class == "borrowed" else f"is {owner.storage_class} memory"
            raise self.fault("invalid-free", f"the program frees a buffer that {whose}")
        if owner.freed_by is not None:
            raise self.fault("double-free", "a buffer is freed twice")
        owner.cells.note(Access.WRITE)
        owner.freed_by = op

    def fault(self, kind: Kind, message: str, misfits: Misfits = ()) -> Undefined:
        fault = Undefined(kind, message, misfits)
        fault.allocated_by, fault.freed_by = self.owner.made_by, self.owner.freed_by
        return fault


@dataclass(unsafe_hash=True, slots=True)
class View:
    """The value of a memref. Its offset and its strides count elements.

    It is never changed, but a frozen class takes twice as long to make.
    """

    buffer: Buffer
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def __str__(self) -> str:
        return f"a view of shape {listed(self.shape)}"

    def place_of(self, indices: Sequence[int]) -> int:
        """The position in the buffer of the element at these indices, which must lie inside this view."""
        self.buffer.require_alive()
        require_within(indices, self.shape)
        place: int = sum(map(operator.mul, indices, self.strides), self.offset)
        self.buffer.require_inside(place, place, self)
        return place

    def load(self, indices: Sequence[int]) -> Data:
        return self.buffer.cells.element(self.place_of(indices))

    def store(self, indices: Sequence[int], value: Data) -> None:
        place = self.place_of(indices)
        self.buffer.require_writable()
        self.buffer.cells.write(place, value)

    def require_accessible(self) -> None:
        """Require that its buffer is alive and has all its elements."""
        self.buffer.require_alive()
        if 0 not in self.shape:
            lowest, highest = reach(self.shape, self.strides)
            self.buffer.require_inside(self.offset + lowest, self.offset + highest, self)

    def numbers(self) -> Array:
        """NumPy's view of its elements, without their marks."""
        self.require_accessible()
        return self._strided(self.buffer.array)

    def read(self) -> Data:
        """A copy of all its elements."""
        self.require_accessible()
        return self.buffer.cells.read(..., self._strided)

    def write(self, value: Data) -> None:
        self.require_accessible()
        if 0 not in self.shape:
            self.buffer.require_writable()
        self.buffer.cells.write(..., value, self._strided)

    def places(self) -> Array:
        """The position in the buffer of each of its elements."""
        axes = np.indices(self.shape, sparse=True)
        steps = (axis * stride for axis, stride in zip(axes, self.strides, strict=True))
        return np.broadcast_to(sum(steps, np.int64(self.offset)), self.shape)

    def overlaps(self, other: "View") -> bool:
        if self.buffer is other.buffer:
            return bool(np.isin(self.places(), other.places()).any())
        # Arguments that overlap have buffers of their own, with different bases, on one array.
        may_overlap = np.may_share_memory(self.buffer.array, other.buffer.array)
        return may_overlap and np.shares_memory(self.numbers(), other.numbers())

    def is_same_memory(self, other: "View") -> bool:
        """Whether both have each element in the same place. They must overlap."""
        one, two = (view.numbers().__array_interface__ for view in (self, other))
        return bool(one == two)

    def _strided(self, flat: Array) -> Array:
        shape = self.shape + flat.shape[1:]
        # A view that is empty, or that repeats elements, can have far larger sizes than its buffer.
        if (count := math.prod(filter(None, shape))) > LARGEST_ARRAY:
            raise Exhausted(f"it needs an array of {count:,} elements")
        if 0 in self.shape:
            return np.empty(shape, flat.dtype)
        # A dimension of one element may have any stride, even one that is too large for NumPy.
        steps = zip(self.shape, self.strides, strict=True)
        strides = (*[stride * flat.strides[0] if size > 1 else 0 for size, stride in steps], *flat.strides[1:])
        if flat.dtype.hasobject:
            return np.lib.stride_tricks.as_strided(flat[self.offset :], shape, strides)
        return np.ndarray(shape, flat.dtype, flat, self.offset * flat.strides[0], strides)


def contents_of(value: View | Data) -> Data:
    """The elements of a memref, or a tensor as it is."""
    return value.read() if isinstance(value, View) else value


def delivered(result: Data, destination: View | Data) -> list[Data]:
    """The results of an operation that has a destination: none if that is a memref, which is written."""
    if isinstance(destination, View):
        destination.write(result)
        return []
    return [result]


@functools.cache
def byte_size(element: Type) -> int:
    """How far apart neighbouring elements lie. LLVM pads each, or each row of a vector, to a power of two."""
    *rows, length = (element.shape if isinstance(element, VectorType) else ()) or (1,)
    return math.prod(rows) << (-(-length * width_of(element) // 8) - 1).bit_length()


@functools.lru_cache(maxsize=256)
def reach(shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[int, int]:
    """How far the lowest and the highest element of a strided layout lie from its first."""
    distances = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    lowest = sum(distance for distance in distances if distance < 0)
    return lowest, sum(distances) - lowest


def row_major(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def layout_of(type_: MemRefType) -> Strided | None:
    """The strides and the offset that a type states, or None if it is held in row-major order.

    That goes for a layout that is not strided too, since a program can then only reach an element by its indices.
    """
    layout = type_.layout
    if layout is None or isinstance(layout, Strided):
        return layout
    if not isinstance(layout, AffineMap) or layout.symbols:
        raise unsupported(f"the interpreter cannot tell where the elements of {type_} lie")
    form = linear_form(layout.results[0], layout.dimensions) if len(layout.results) == 1 else None
    return form and Strided(form.coefficients, form.constant)


def is_strided(type_: MemRefType) -> bool:
    return type_.layout is None or layout_of(type_) is not None


def mapped_places(layout: AffineMap, shape: Sequence[int]) -> tuple[Array, ...]:
    """For each result of a layout's map, its value at each element."""
    indices = np.indices(shape, sparse=True)
    return tuple(np.broadcast_to(evaluate(result, indices), shape) for result in layout.results)


def allocate(
    type_: MemRefType, shape: Sequence[int], storage_class: StorageClass, made_by: Operation | None = None, gap: int = 0
) -> View:
    """A new buffer, seen as this type. An offset or a stride that it leaves open skips `gap` elements."""
    count, offset, strides = _placed(type_, tuple(shape), gap)
    return View(Buffer(type_.element, count, storage_class, made_by), offset, tuple(shape), strides)


@functools.lru_cache(maxsize=256)
def _placed(type_: MemRefType, shape: tuple[int, ...], gap: int) -> tuple[int, int, tuple[int, ...]]:
    """How many elements a new buffer needs, and the offset and the strides of the view of it."""
    layout = layout_of(type_)
    if layout is None and isinstance(type_.layout, AffineMap) and 0 not in shape:
        axes = [axis - axis.min() for axis in mapped_places(type_.layout, shape)]
        places = np.sort(functools.reduce(lambda outer, inner: outer * (inner.max() + 1) + inner, axes), axis=None)
        if np.any(places[1:] == places[:-1]):
            raise unsupported(f"the interpreter has no {type_}, in which several elements have one place")
    offset, strides = 0, row_major(shape)
    if layout is not None:
        offset = gap if layout.offset is None else layout.offset
        strides = _chosen_strides(shape, layout.strides, gap)
    lowest, highest = reach(shape, strides)
    if layout is not None and layout.offset is None:
        offset -= lowest
    return 0 if 0 in shape else max(offset + highest + 1, 0), offset, strides


def holding(
    value: Data, type_: MemRefType, storage_class: StorageClass, made_by: Operation | None = None, gap: int = 0
) -> View:
    """A new buffer with a copy of this value, seen as this type."""
    inner_rank = len(type_.element.shape) if isinstance(type_.element, VectorType) else 0
    view = allocate(type_, value.shape[: len(value.shape) - inner_rank], storage_class, made_by, gap)
    with races.unchecked():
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
