"""Seeing a value's bits as those of another type. The first element has the lowest bits."""

import functools
import math
from typing import Any

import numpy as np

from testbench.errors import Halt
from testbench.interpret.data import ANYTHING, Data, Marks, dtype_of, element_of, format_of, width_of
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Machine
from testbench.interpret.rounding import is_open
from testbench.ir.types import ComplexType, FloatType, ScalarType, Type, VectorType
from testbench.values.types import Array


def to_bits(machine: Machine, value: Data, type_: Type) -> Data:
    """The bits of each element, as an integer of its width."""
    if not isinstance(element_of(type_), FloatType):
        return value
    bits = Data(machine.domain.to_bits(value.array, format_of(type_)), value.marks)
    if not machine.settings.tracks_rounding:
        return bits
    # A NaN's payload never counts.
    error = np.where(np.isnan(value.array) | is_open(value), ANYTHING, 0.0)
    return Data(bits.array, bits.marks._replace(error=error))


def from_bits(machine: Machine, bits: Data, type_: Type) -> Data:
    """The elements of this type that have these bits."""
    is_float = isinstance(element_of(type_), FloatType)
    return Data(machine.domain.from_bits(bits.array, format_of(type_)), bits.marks) if is_float else bits


def size_in_bits(type_: Type) -> tuple[int, int] | None:
    """The bits of a scalar or a vector, and how many of its dimensions scale. It is None for any other type."""
    if not isinstance(type_, ScalarType | VectorType) or isinstance(element_of(type_), ComplexType):
        return None
    try:
        dtype_of(element_of(type_))
    except Halt:
        return None
    return math.prod(getattr(type_, "shape", ())) * width_of(type_), sum(getattr(type_, "scalable", ()))


def have_same_bits(one: Type, other: Type) -> bool:
    return size_in_bits(one) is not None and size_in_bits(one) == size_in_bits(other)


def reinterpreted(machine: Machine, value: Data, old: Type, new: Type, shape: tuple[int, ...]) -> Data:
    """The value of this shape that has the same bits. A new element is poison if any that gave it a bit is."""
    if element_of(old) == element_of(new):
        return value.reshaped(shape)
    integers, widths = to_bits(machine, value, old), (width_of(old), width_of(new))
    if widths[0] == widths[1] or 0 in shape:
        return from_bits(machine, integers.reshaped(shape), new)
    common = math.gcd(*widths)
    machine.checked_shape((*shape, widths[1] // common))

    def joined(join: np.ufunc, mark: Array | None) -> Any:
        return None if mark is None else join.reduce(np.repeat(mark, widths[0] // common).reshape(*shape, -1), axis=-1)

    regrouped = functools.partial(_regrouped, machine, *widths, shape)
    poison, mask, error = integers.marks
    marks = Marks(joined(np.bitwise_or, poison), None if mask is None else regrouped(mask), joined(np.maximum, error))
    return from_bits(machine, Data(regrouped(integers.array), marks), new)


def _regrouped(machine: Machine, old_width: int, new_width: int, shape: tuple[int, ...], numbers: Array) -> Array:
    """Cut integers into pieces whose width divides both widths, and join those again."""
    domain, common = machine.domain, math.gcd(old_width, new_width)
    old, new = domain.bit_vectors(old_width), domain.bit_vectors(new_width)
    shifted = old("bvlshr", np.reshape(numbers, (-1, 1)), wrap(np.arange(0, old_width, common), old_width))
    pieces = domain.resize(domain.resize(shifted, old_width, common), common, new_width, unsigned=True)
    rows = pieces.reshape(-1, new_width // common)
    in_place = (new("bvshl", rows[:, number], number * common) for number in range(rows.shape[1]))
    return np.reshape(functools.reduce(functools.partial(new, "bvor"), in_place), shape)
