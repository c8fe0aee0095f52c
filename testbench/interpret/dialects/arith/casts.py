"""Conversions between integers, indices and floats."""

from typing import Any

import numpy as np

from testbench.interpret.data import ANYTHING, POISON, Data, element_of, format_of, width_of
from testbench.interpret.elementwise import computed, decided, elementwise, float_result
from testbench.interpret.integers import exact, fits, wrap
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import BUILT_IN
from testbench.interpret.rounding import widened
from testbench.ir.types import FloatType, MemRefType, Type

# Each rounds to an integer. They are in the order of the numbers that `arith.truncf` has for its rounding modes.
_ROUNDING_MODES = (np.rint, np.floor, np.ceil, np.trunc, lambda number: np.trunc(number + np.copysign(0.5, number)))
_FLOAT64_DIGITS = 53

BUILT_IN.variant("on memrefs", ("arith.index_cast",), lambda op: isinstance(op.type, MemRefType))


@elementwise("arith.extsi", "arith.index_cast", "index.casts")
def signed_cast(machine: Machine, op: Operation, value: Data) -> Data:
    return computed(wrap(value.array, width_of(op.type)), value)


@elementwise("arith.extui", "arith.index_castui", "index.castu")
def unsigned_cast(machine: Machine, op: Operation, value: Data) -> Data:
    number = exact(value.array, width_of(op.operand_types[0]), unsigned=True)
    return _poisoned_if_negative(op, computed(wrap(number, width_of(op.type)), value), value)


def _poisoned_if_negative(op: Operation, result: Data, value: Data) -> Data:
    return result.marked(value.array < 0, POISON) if op.has("nonNeg") else result


@elementwise("arith.trunci")
def trunci(machine: Machine, op: Operation, value: Data) -> Data:
    result = signed_cast(machine, op, value)
    for flag in op.keywords("overflowFlags") - {"none"}:
        number = exact(value.array, width_of(op.operand_types[0]), unsigned=flag == "nuw")
        result = result.marked(~fits(number, width_of(op.type), unsigned=flag == "nuw"), POISON)
    return result


@elementwise("arith.extf")
def extf(machine: Machine, op: Operation, value: Data) -> Data:
    return float_result(machine, op, widened, value)


@elementwise("arith.truncf")
def truncf(machine: Machine, op: Operation, value: Data) -> Data:
    format_, to_whole = format_of(op.type), _ROUNDING_MODES[op.integer("roundingmode")]
    result = float_result(machine, op, lambda array: widened(format_.round(np.asarray(array), to_whole)), value)
    if format_.specials != "ieee" and machine.settings.tracks_rounding:
        # A type without infinities may saturate or give NaN, and MLIR's lowerings do both.
        result = result.marked(~(np.abs(widened(value.array)) <= format_.largest) & ~np.isnan(value.array), ANYTHING)
    return result.marked(np.isnan(value.array), POISON) if format_.specials == "finite" else result


@elementwise("arith.sitofp", "arith.uitofp")
def to_float(machine: Machine, op: Operation, value: Data) -> Data:
    width, format_ = width_of(op.operand_types[0]), format_of(op.type)
    number = exact(value.array, width, unsigned=op.name == "arith.uitofp")
    if width > _FLOAT64_DIGITS and format_.width < 64:
        number = np.frompyfunc(_with_sticky_bit, 1, 1)(number)
    result = computed(format_.round(np.asarray(number).astype(np.float64)), value)
    return _poisoned_if_negative(op, result, value)


def _with_sticky_bit(number: int) -> int:
    """Shorten an integer to what float64 holds, in such a way that rounding it again is like rounding it once."""
    dropped = max(abs(number).bit_length() - _FLOAT64_DIGITS, 0)
    kept, rest = divmod(abs(number), 1 << dropped)
    magnitude = (kept | (rest != 0)) << dropped
    return -magnitude if number < 0 else magnitude


@elementwise("arith.fptosi", "arith.fptoui")
def to_integer(machine: Machine, op: Operation, value: Data) -> Data:
    width = width_of(op.type)
    lowest = 0.0 if op.name == "arith.fptoui" else -(2.0 ** (width - 1))

    def is_in_range(array: Any) -> Any:
        whole = np.trunc(widened(array))
        return (whole >= lowest) & (whole < lowest + 2.0**width)

    def truncated(array: Any) -> Any:
        whole = np.where(is_in_range(array), widened(array), 0.0)
        return wrap(whole.astype(np.int64) if width < 64 else np.frompyfunc(int, 1, 1)(whole), width)

    return decided(machine, op, truncated, value).marked(~is_in_range(value.array), POISON)


def to_bits(machine: Machine, value: Data, type_: Type) -> Data:
    """The bits of each element, as an integer of its width."""
    if not isinstance(element_of(type_), FloatType):
        return value
    bits = Data(wrap(format_of(type_).to_bits(value.array).astype(np.int64), width_of(type_)), value.doubt)
    if not machine.settings.tracks_rounding:
        return bits
    # A NaN's payload never counts.
    return bits.marked(np.isnan(value.array) | (value.doubts > 0), ANYTHING)


def from_bits(bits: Data, type_: Type) -> Data:
    """The elements of this type that have these bits."""
    is_float = isinstance(element_of(type_), FloatType)
    return Data(format_of(type_).from_bits(bits.array), bits.doubt) if is_float else bits


@elementwise("arith.bitcast")
def bitcast(machine: Machine, op: Operation, value: Data) -> Data:
    if isinstance(op.type, MemRefType):
        raise op.lacking("on a memref")
    return from_bits(to_bits(machine, value, op.operand_types[0]), op.type)
