"""The values of scalars, vectors and dense tensors: an array, with poison, uninitialised bits and error bounds."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.faults import Undecided, Undefined
from testbench.interpret.floats import Format, format_named
from testbench.ir.types import ComplexType, FloatType, IndexType, IntegerType, MemRefType, TensorType, Type, VectorType
from testbench.values.types import Array

# These are the smallest and the largest error bound. The first only leaves the sign of a zero open. It is also the
# bound of a number that needed no rounding, and might have needed some in another legal order.
EITHER_ZERO = 5e-324
ANYTHING = np.inf
_SHAPED = TensorType, MemRefType, VectorType


class Marks(NamedTuple):
    """What is known of each element besides its number. A field is None where it would be all zeros."""

    # Whether the element is poison.
    poison: Any = None
    # A mask of its uninitialised bits, held as an integer of its width is. So -1 stands for all of them.
    uninitialised: Any = None
    # How far a legal change of rounding could move it. Only a run that tracks rounding has this.
    error: Any = None


EXACT, POISON, UNINITIALISED = Marks(), Marks(poison=True), Marks(uninitialised=-1)


class Data:
    """An immutable array with its marks. Values can therefore share arrays.

    A scalar has no dimensions, except where the body of a structured operation runs on many elements at once. There a
    scalar is an array with one lane for each of them, and NumPy's broadcasting matches the lanes up.
    """

    __slots__ = ("array", "marks")

    def __init__(self, array: Any, marks: Marks = EXACT) -> None:
        if marks is not EXACT:
            array, marks = _normalised(array, marks)
        self.array: Array = array
        self.marks = marks

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    def mark(self, field: int) -> Array:
        """One field of the marks, with zeros in the place of None."""
        found: Array | None = self.marks[field]
        return _spread(np.zeros((), mark_dtypes(self.array)[field]), self.shape) if found is None else found

    @property
    def is_poison(self) -> Array:
        return np.asarray(self.mark(0), bool)

    @property
    def uninitialised_bits(self) -> Array:
        return self.mark(1)

    @property
    def error_bounds(self) -> Array:
        return self.mark(2)

    @property
    def is_uninitialised(self) -> Array:
        """Whether each element has any uninitialised bit."""
        return np.asarray(self.uninitialised_bits != 0)

    @property
    def is_unknown(self) -> Array:
        return np.asarray(self.is_poison | self.is_uninitialised)

    @property
    def is_exact(self) -> bool:
        """Whether every element is known, and has no error bound."""
        return self.marks is EXACT

    def __getitem__(self, where: Any) -> "Data":
        selected = self.array[where]
        if not isinstance(selected, np.ndarray | np.generic):
            selected = np.asarray(selected, object)
        if self.marks is EXACT:
            return Data(selected)
        return Data(selected, Marks(*[None if one is None else one[where] for one in self.marks]))

    def with_part(self, where: Any, part: "Data") -> "Data":
        """A copy in which `part` has replaced the elements at `where`."""

        def replaced(old: Array, new: Array) -> Array:
            copy = np.array(old)
            copy[where] = new[()]
            return copy

        return moved(replaced, self, part)

    def reshaped(self, shape: tuple[int, ...]) -> "Data":
        return self if self.shape == shape else moved(lambda array: np.reshape(array, shape), self)

    def transposed(self, axes: Any) -> "Data":
        return moved(lambda array: np.transpose(array, axes), self)

    def poisoned(self, where: Any) -> "Data":
        """Add poison at `where`."""
        if _is_zero(np.asarray(where)):
            return self
        return Data(self.array, self.marks._replace(poison=_joined(operator.or_, self.marks.poison, where)))

    def with_error(self, where: Any, bound: float) -> "Data":
        """Raise the error bound at `where` to at least `bound`."""
        error = _joined(np.maximum, self.marks.error, np.where(where, bound, 0.0))
        return Data(self.array, self.marks._replace(error=error))

    def with_error_added(self, amount: Any) -> "Data":
        return Data(self.array, self.marks._replace(error=_joined(operator.add, self.marks.error, amount)))

    def require_defined(self, purpose: str) -> None:
        """Require that nothing is poison or uninitialised. `purpose` ends the sentence "a poison value ..."."""
        if self.marks.uninitialised is not None and self.is_uninitialised.any():
            raise Undefined("uninitialised", f"an uninitialised value {purpose}")
        if self.marks.poison is not None and self.is_poison.any():
            raise Undefined("poison", f"a poison value {purpose}")

    def known(self, purpose: str) -> Array:
        """The array, for a use that needs every element to be exact. Semantics ask the machine for this."""
        if self.marks is not EXACT:
            self.require_defined(purpose)
            if self.marks.error is not None:
                raise Undecided
        return self.array


def mark_dtypes(array: Array) -> tuple[type, type, type]:
    return bool, object if array.dtype.hasobject else np.int64, float


def _normalised(array: Array, marks: Marks) -> tuple[Array, Marks]:
    """Drop the fields that are all zeros, and give the array and the others one shape."""
    shape, kept = array.shape, {}
    for field, mark, dtype in zip(Marks._fields, marks, mark_dtypes(array), strict=True):
        if mark is not None and not _is_zero(mark := _as_array(mark, dtype)):
            kept[field] = mark
            shape = shape if mark.shape in (shape, ()) else np.broadcast_shapes(shape, mark.shape)
    if not kept:
        return array, EXACT
    return _spread(array, shape), Marks(**{field: _spread(mark, shape) for field, mark in kept.items()})


def _as_array(mark: Any, dtype: type) -> Array:
    """A mark that has terms keeps them."""
    array = np.asarray(mark)
    return array if array.dtype.hasobject else np.asarray(array, dtype)


def _spread(array: Array, shape: tuple[int, ...]) -> Array:
    return array if array.shape == shape else np.broadcast_to(array, shape)


def _is_zero(mark: Array) -> bool:
    if mark.dtype.hasobject:
        # An object that is no number may stand for any.
        return all(isinstance(one, int | np.generic) and not one for one in mark.flat)
    return not (mark.any() if mark.ndim else mark)


def _joined(join: Callable[[Any, Any], Any], *marks: Any) -> Any:
    present = [one for one in marks if one is not None]
    return functools.reduce(join, present) if present else None


def moved(move: Callable[..., Any], *values: Data) -> Data:
    """Apply a function that only rearranges or picks elements, so that each element keeps its marks."""
    array = move(*_alike([value.array for value in values]))
    if _are_exact(values):
        return Data(array)
    used = {field for value in values for field, mark in enumerate(value.marks) if mark is not None}
    return Data(
        array, Marks(*[move(*_alike([one.mark(n) for one in values])) if n in used else None for n in range(3)])
    )


def _are_exact(values: tuple[Data, ...]) -> bool:
    for value in values:  # noqa: SIM110 (a generator takes longer than most operations)
        if value.marks is not EXACT:
            return False
    return True


def _alike(arrays: list[Array]) -> list[Array]:
    """If one array may hold terms, make them all able to."""
    if len(arrays) > 1 and any(array.dtype.hasobject for array in arrays):
        return [np.asarray(array, object) for array in arrays]
    return arrays


def computed(array: Any, *operands: Data, bits: Callable[..., Any] | None = None) -> Data:
    """Give a result the poison, and the largest error bound, of the elements that it is computed from.

    One uninitialised bit in those makes all of its own so, unless `bits` works its mask out from the operands' masks.
    """
    if _are_exact(operands):
        return Data(array)
    marked = [operand.marks for operand in operands if operand.marks is not EXACT]
    poisons, masks, errors = zip(*marked, strict=True)
    if bits and any(one is not None for one in masks):
        mask = bits(*[operand.uninitialised_bits for operand in operands])
    else:
        mask = _joined(operator.or_, *[None if one is None else np.where(one != 0, -1, 0) for one in masks])
    return Data(array, Marks(_joined(operator.or_, *poisons), mask, _joined(np.maximum, *errors)))


def index(number: int) -> Data:
    """The value of an `index`, or of any integer type that the number fits."""
    return Data(np.int64(number))


def splat(element: Data, shape: tuple[int, ...]) -> Data:
    return moved(lambda array: np.broadcast_to(array, shape), element)


def filled(element: Type, shape: tuple[int, ...] = (), marks: Marks = EXACT) -> Data:
    """A value of zeros, or with POISON or UNINITIALISED one of which nothing is known. It takes no memory."""
    return Data(_spread(np.zeros((), dtype_of(element)), shape), marks)


def element_of(type_: Type) -> Type:
    """The type of the numbers in a shaped type, or a scalar type itself."""
    return element_of(type_.element) if isinstance(type_, _SHAPED) else type_


@functools.cache
def dtype_of(element: Type) -> np.dtype[Any]:
    """The dtype that holds numbers of a scalar type."""
    if isinstance(element, IndexType) or (isinstance(element, IntegerType) and element.width):
        return np.dtype(np.int64 if width_of(element) <= 64 else object)
    if isinstance(element, FloatType):
        return np.dtype(format_named(element.name).dtype)
    if isinstance(element, ComplexType) and str(element.element) in ("f32", "f64"):
        return np.dtype(np.complex64 if str(element.element) == "f32" else np.complex128)
    raise unsupported(f"the interpreter has no elements of type {element}")


def width_of(type_: Type) -> int:
    """The number of bits in each element. An `index` has 64."""
    element = element_of(type_)
    if isinstance(element, IntegerType):
        return element.width
    if isinstance(element, ComplexType):
        return 2 * width_of(element.element)
    return 64 if isinstance(element, IndexType) else format_of(element).width


def format_of(type_: Type) -> Format:
    """The format of a type's floats, or of the parts of its complex numbers."""
    element = element_of(type_)
    return format_named(str(element.element if isinstance(element, ComplexType) else element))
