"""Numbers, vectors and memrefs as text, in the form that MLIR's runner libraries give them."""

import math
from collections.abc import Sequence

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data, moved, width_of
from testbench.interpret.floats import widened
from testbench.interpret.machine import Machine
from testbench.ir.types import ComplexType, FloatType, IndexType, IntegerType, Type

PUNCTUATION = {"open": "( ", "close": " )", "comma": ", ", "newline": "\n"}
_PURPOSE = "is printed"


def number_text(value: Data, element_type: Type) -> str:
    """The text that `vector.print` gives one scalar. A complex number has the form that `printMemref` gives it."""
    if value.array.dtype.hasobject and width_of(element_type) <= 64:
        # A term has no digits, and is known by its name.
        return repr(value.known(_PURPOSE)[()])
    if isinstance(element_type, FloatType | ComplexType):
        value.require_defined(_PURPOSE)
        bound = float(value.error_bounds)
        real, imaginary = (_float_text(float(part), bound) for part in (value.array.real, value.array.imag))
        return real if isinstance(element_type, FloatType) else f"({real},{imaginary})"
    width = width_of(element_type)
    if width > 64:
        raise unsupported(f"the runner utilities cannot print a number of type {element_type}")
    number = int(value.known(_PURPOSE))
    return str(number % (1 << width) if _prints_unsigned(element_type) else number)


def _prints_unsigned(type_: Type) -> bool:
    if isinstance(type_, IntegerType):
        return type_.signedness == "u" or type_.width == 1
    return isinstance(type_, IndexType)


def _float_text(number: float, bound: float) -> str:
    """Format as C's `%g` does. In a run that tracks rounding, an inexact number is followed by `±` and its bound."""
    text = "-nan" if math.isnan(number) and math.copysign(1, number) < 0 else f"{number:g}"
    return f"{text}±{bound!r}" if bound > 0 else text


def for_printing(machine: Machine, value: Data) -> Data:
    """Charge for printing a value. A run that is to be compared drops the sign of each NaN, which never counts."""
    machine.charge(0, steps=math.prod(value.shape))
    if machine.printed_floats is not None and np.asarray(value.array).dtype.kind in "fc":
        machine.printed_floats.append(moved(lambda array: np.ravel(widened(array)), value))
    if not machine.settings.tracks_rounding or np.asarray(value.array).dtype.kind not in "fc":
        return value
    array = np.array(value.array)
    for part in (array.real, array.imag) if array.dtype.kind == "c" else (array,):
        part[np.isnan(part)] = np.nan
    return Data(array, value.marks)


def vector_text(value: Data, element_type: Type) -> str:
    """The text that `vector.print` gives a vector. One without dimensions has brackets too."""
    if len(value.shape) <= 1:
        items = [number_text(value[place], element_type) for place in np.ndindex(value.shape)]
    else:
        items = [vector_text(value[row], element_type) for row in range(value.shape[0])]
    return f"( {', '.join(items)} )"


def layout_text(offset: int, shape: Sequence[int], strides: Sequence[int]) -> str:
    """The line that comes before a memref's elements. Its address is always zero, so that runs can be compared."""
    return f"base@ = 0x0 rank = {len(shape)} offset = {offset} sizes = {list(shape)} strides = {list(strides)}"


def memref_text(value: Data, element_type: Type, rank: int) -> str:
    """A memref's elements. Where they are vectors, the value has more dimensions than `rank`."""

    def nested(part: Data, depth: int) -> str:
        if depth == rank:
            return _element_text(part, element_type)
        separator = (", \n" if depth + 1 < rank else ", ") + " " * (depth + 1)
        return f"[{separator.join(nested(part[row], depth + 1) for row in range(part.shape[0]))}]"

    return nested(value, 0) if rank else f"[{nested(value, 0)}]"


def _element_text(value: Data, element_type: Type) -> str:
    if value.shape:
        items = [_element_text(value[row], element_type) for row in range(value.shape[0])]
        indent = " " * (len(value.shape) - 1)
        middle = [2 * indent + item for item in items[1:-1]]
        return f"({', '.join([items[0], *middle, indent + items[-1]] if len(items) > 1 else items)})"
    if isinstance(element_type, IntegerType) and element_type.width == 8:
        # C++ streams take a byte for a character. One beyond ASCII is no text by itself.
        return bytes([int(value.known(_PURPOSE)) & 0xFF]).decode(errors="replace")
    return number_text(value, element_type)
