"""Conversions between integers, indices and floats."""

import functools

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.bits import from_bits, to_bits
from testbench.interpret.data import ANYTHING, Data, computed, format_of, width_of
from testbench.interpret.dialects.arith.floating import mulf
from testbench.interpret.dialects.arith.integer import overflow_flags
from testbench.interpret.elementwise import elementwise, float_result, integer_result
from testbench.interpret.floats import ExponentFormat, round_half_away, widened
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import BUILT_IN
from testbench.interpret.rounding import Accuracy
from testbench.ir.types import MemRefType, Type

# Each rounds to an integer. They are in the order of the numbers that `arith.truncf` has for its rounding modes.
_ROUNDING_MODES = (np.rint, np.floor, np.ceil, np.trunc, round_half_away)
_LARGEST_SCALE_EXPONENT = 127

BUILT_IN.variant("on memrefs", ("arith.index_cast",), lambda op: isinstance(op.type, MemRefType))


@elementwise("arith.extsi", "arith.trunci", "arith.index_cast", "index.casts")
@elementwise("arith.extui", "arith.index_castui", "index.castu")
def resize(machine: Machine, op: Operation, value: Data) -> Data:
    domain, width, unsigned = machine.domain, width_of(op.operand_types[0]), op.like.endswith(("ui", "u"))
    cast = functools.partial(domain.resize, old_width=width, new_width=op.width, unsigned=unsigned)
    result = computed(cast(value.array), value, bits=cast)
    for is_nuw in overflow_flags(op):
        restored = domain.resize(result.array, op.width, width, unsigned=is_nuw)
        result = result.poisoned(~domain.equal(restored, value.array))
    return _poisoned_if_negative(machine, op, result, value)


def _poisoned_if_negative(machine: Machine, op: Operation, result: Data, value: Data) -> Data:
    if not op.has("nonNeg"):
        return result
    return result.poisoned(machine.domain.bit_vectors(width_of(op.operand_types[0]))("bvslt", value.array, 0))


@elementwise("arith.extf")
def extf(machine: Machine, op: Operation, value: Data) -> Data:
    return float_result(machine, op, np.asarray, value)


@elementwise("arith.truncf")
def truncf(machine: Machine, op: Operation, value: Data) -> Data:
    domain, format_, to_whole = machine.domain, op.format, _ROUNDING_MODES[op.integer("roundingmode")]
    accuracy = Accuracy(1, np.equal)
    result = float_result(machine, op, lambda number: domain.round(number, format_, to_whole), value, accuracy=accuracy)
    if isinstance(format_, ExponentFormat) and machine.settings.tracks_rounding:
        result = result.with_error(result.array != value.array, ANYTHING)
    if format_.specials != "ieee" and machine.settings.tracks_rounding:
        # A type without infinities may saturate or give NaN, and MLIR's lowerings do both.
        result = result.with_error(np.abs(widened(value.array)) > format_.largest, ANYTHING)
    return result.poisoned(domain.floating("fp.isNaN")(value.array)) if format_.specials == "finite" else result


def _scale_as(machine: Machine, type_: Type, scale: Data) -> Data:
    """Cut a scale down to a bare exponent. MLIR does not say how that rounds, so only a comparison guesses."""
    wide = widened(scale.array)
    bare = np.where(np.isfinite(wide) & (wide != 0), np.ldexp(0.5, np.frexp(wide)[1]), wide)
    result = computed(format_of(type_).round(bare), scale)
    is_exponent = (bare == wide) & (np.abs(np.log2(wide)) <= _LARGEST_SCALE_EXPONENT)
    is_guessed = ~(is_exponent | np.isnan(wide) | scale.is_unknown)
    if machine.call_external is None and np.any(is_guessed):
        raise unsupported("the interpreter has arith.scaling_extf and scaling_truncf only for powers of two")
    return result.poisoned(is_guessed) if machine.settings.is_strict else result


@elementwise("arith.scaling_extf")
def scaling_extf(machine: Machine, op: Operation, value: Data, scale: Data) -> Data:
    return mulf(machine, op, extf(machine, op, value), _scale_as(machine, op.type, scale))


@elementwise("arith.scaling_truncf")
def scaling_truncf(machine: Machine, op: Operation, value: Data, scale: Data) -> Data:
    type_ = op.operand_types[0]
    quotient = float_result(machine, op, np.divide, value, _scale_as(machine, type_, scale), format_=format_of(type_))
    return truncf(machine, op, quotient)


@elementwise("arith.sitofp", "arith.uitofp")
def to_float(machine: Machine, op: Operation, value: Data) -> Data:
    width, unsigned = width_of(op.operand_types[0]), op.like == "arith.uitofp"
    result = computed(machine.domain.to_float(value.array, width, op.format, unsigned=unsigned), value)
    return _poisoned_if_negative(machine, op, result, value)


@elementwise("arith.fptosi", "arith.fptoui")
def to_integer(machine: Machine, op: Operation, value: Data) -> Data:
    convert = functools.partial(machine.domain.to_integer, width=op.width, unsigned=op.like == "arith.fptoui")
    result = integer_result(machine, op, lambda number: convert(number)[0], value).poisoned(~convert(value.array)[1])
    # A source's float that may be anything may be one that does not fit.
    may_not_fit = machine.settings.is_strict and value.marks.error is not None
    return result.poisoned(value.error_bounds == ANYTHING) if may_not_fit else result


@elementwise("arith.bitcast")
def bitcast(machine: Machine, op: Operation, value: Data) -> Data:
    if isinstance(op.type, MemRefType):
        raise op.lacking("on a memref")
    return from_bits(machine, to_bits(machine, value, op.operand_types[0]), op.type)
