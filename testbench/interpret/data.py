"""The values of scalars, vectors and dense tensors: an array, and for each element how far it can be trusted."""

from collections.abc import Callable
from typing import Any

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.faults import Undecided, Undefined
from testbench.interpret.floats import Format, format_named
from testbench.ir.types import ComplexType, FloatType, IndexType, IntegerType, MemRefType, TensorType, Type, VectorType
from testbench.values.types import Array

# An element's doubt is 0 if it is exact, or one of these.
POISON = -1.0
UNINITIALISED = -2.0
# Only in a run that tracks rounding, a positive doubt says how far a legal change of rounding could move the element.
# These are its two extremes.
EITHER_ZERO = 5e-324
ANYTHING = np.inf


class Data:
    """It is never changed once it is made, so values can share arrays.

    A scalar has no dimensions, except where the body of a structured operation runs on many elements at once. There a
    scalar is an array with one lane for each of them, and NumPy's broadcasting matches the lanes up.
    """

    __slots__ = ("array", "doubt")

    def __init__(self, array: Any, doubt: Any = None) -> None:
        if doubt is not None:
            if not np.any(doubt):
                doubt = None
            elif np.shape(doubt) != array.shape:
                array, doubt = np.broadcast_arrays(array, doubt)
        self.array: Array = array
        # None if every element is exact.
        self.doubt: Array | None = doubt

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def doubts(self) -> Array:
        """The doubt of every element, even where all are exact."""
        return np.broadcast_to(0.0, self.shape) if self.doubt is None else self.doubt

    @property
    def is_poison(self) -> Array:
        return np.asarray(self.doubts == POISON)

    @property
    def is_uninitialised(self) -> Array:
        return np.asarray(self.doubts == UNINITIALISED)

    @property
    def error_bounds(self) -> Array:
        """How far a legal change of rounding could move each element."""
        return np.asarray(np.maximum(self.doubts, 0.0))

    @property
    def is_exact(self) -> bool:
        """Whether every element is known, and has no error bound."""
        return self.doubt is None

    def __getitem__(self, where: Any) -> "Data":
        selected = self.array[where]
        if isinstance(selected, int):
            selected = np.asarray(selected, object)
        return Data(selected, None if self.doubt is None else self.doubt[where])

    def with_part(self, where: Any, part: "Data") -> "Data":
        """A copy in which `part` has replaced the elements at `where`."""
        array = np.array(self.array)
        array[where] = part.array[()]
        if self.doubt is None and part.doubt is None:
            return Data(array)
        doubt = np.array(self.doubts)
        doubt[where] = part.doubts
        return Data(array, doubt)

    def marked(self, where: Any, doubt: float) -> "Data":
        """The same value with this doubt on the elements at `where`, unless they have a worse one already."""
        if not np.any(where):
            return self
        return Data(self.array, worst(self.doubt, np.where(where, doubt, 0.0)))

    def known(self, purpose: str) -> Array:
        """The array, for a use that needs every element. `purpose` ends the sentence "a poison value ..."."""
        if self.doubt is None:
            return self.array
        if np.any(self.doubt == UNINITIALISED):
            raise Undefined("uninitialised", f"an uninitialised value {purpose}")
        if np.any(self.doubt == POISON):
            raise Undefined("poison", f"a poison value {purpose}")
        raise Undecided

    def __index__(self) -> int:
        """The number of an integer scalar that is used as an index, a size or a bound."""
        return int(self.known("decides an address, a size or a bound"))

    def decides(self) -> bool:
        """The truth of an `i1` that decides a branch."""
        return bool(self.known("decides a branch"))


def moved(move: Callable[..., Any], *values: Data) -> Data:
    """Apply a function that only rearranges or picks elements, so that each element keeps its doubt."""
    array = move(*(value.array for value in values))
    if all(value.doubt is None for value in values):
        return Data(array)
    return Data(array, move(*(value.doubts for value in values)))


def worst(*doubts: Array | None) -> Array | None:
    """The doubt of an element that is computed from elements with these doubts."""
    result = None
    for doubt in doubts:
        if doubt is not None and result is not None:
            lowest = np.minimum(result, doubt)
            result = np.where(lowest < 0, lowest, np.maximum(result, doubt))
        elif doubt is not None:
            result = doubt
    return result


def index(number: int) -> Data:
    """The value of an `index`, or of any integer type that the number fits."""
    return Data(np.int64(number))


def splat(element: Data, shape: tuple[int, ...]) -> Data:
    return moved(lambda array: np.broadcast_to(array, shape), element)


def unset(element: Type, shape: tuple[int, ...], doubt: float = UNINITIALISED) -> Data:
    """A value of which no element is known."""
    return Data(np.broadcast_to(np.zeros((), dtype_of(element)), shape), np.broadcast_to(doubt, shape))


def element_of(type_: Type) -> Type:
    """The type of the numbers in a shaped type, or a scalar type itself."""
    return element_of(type_.element) if isinstance(type_, TensorType | MemRefType | VectorType) else type_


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
