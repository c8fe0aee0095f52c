"""The `math` dialect."""

import dataclasses
import functools
from typing import Any

import numpy as np

from testbench.interpret import rounding
from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data, computed, format_of
from testbench.interpret.dialects.arith.floating import maximumf, minimumf
from testbench.interpret.elementwise import elementwise, integer_result
from testbench.interpret.floats import widened
from testbench.interpret.integers import wrap
from testbench.interpret.liberties import fast_math
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.real_functions import FUNCTIONS, RealFunction
from testbench.interpret.rounding import Accuracy

# These operations have the names of libm's functions.
_AS_IN_LIBM = (
    *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "cos", "cosh", "erf", "erfc"),
    *("exp", "exp2", "expm1", "floor", "fma", "log", "log10", "log1p", "log2", "round", "roundeven", "rsqrt"),
    *("sin", "sinh", "sqrt", "tan", "tanh", "trunc"),
)


def _real(function: RealFunction, machine: Machine, op: Operation, *operands: Data) -> Data:
    if function.name == "sqrt" and "afn" in fast_math(op):
        function = dataclasses.replace(function, accuracy=Accuracy(1))
    return function.apply(machine, op, *operands)


for _name, _in_libm in ({name: name for name in _AS_IN_LIBM} | {"absf": "fabs", "powf": "pow"}).items():
    elementwise(f"math.{_name}")(functools.partial(_real, FUNCTIONS[_in_libm]))


@elementwise("math.copysign")
def copysign(machine: Machine, op: Operation, magnitude: Data, sign: Data) -> Data:
    result = FUNCTIONS["copysign"].apply(machine, op, magnitude, sign)
    if not machine.settings.tracks_rounding:
        return result
    # The sign of a NaN is part of its payload, which never counts.
    return result.with_error(np.isnan(sign.array) | ((sign.array == 0) & ("nsz" in fast_math(op))), ANYTHING)


@elementwise("math.sincos")
def sincos(machine: Machine, op: Operation, angle: Data) -> list[Data]:
    return [FUNCTIONS[name].apply(machine, op, angle) for name in ("sin", "cos")]


@elementwise("math.clampf")
def clampf(machine: Machine, op: Operation, value: Data, lowest: Data, highest: Data) -> Data:
    result = maximumf(machine, op, minimumf(machine, op, value, highest), lowest)
    if not machine.settings.tracks_rounding:
        return result
    # The definition does not say which kind of maximum it means, or what an empty range gives.
    is_open = np.isnan(value.array) | ~(lowest.array <= highest.array)
    return result.with_error(is_open, ANYTHING).with_error(result.array == 0, EITHER_ZERO)


@elementwise("math.fpowi")
def fpowi(machine: Machine, op: Operation, base: Data, power: Data) -> Data:
    def raised(numbers: Any, powers: Any) -> Any:
        # A float cannot tell whether a very large power is odd.
        magnitude = np.float_power(np.abs(numbers), np.asarray(powers).astype(np.float64))
        return np.where(np.signbit(numbers) & np.asarray(powers & 1 != 0, bool), -magnitude, magnitude)

    result = dataclasses.replace(FUNCTIONS["pow"], name="powi", compute=raised).apply(machine, op, base, power)
    if not machine.settings.tracks_rounding:
        return result
    # It may be computed by repeated products, each of which rounds, and any of which may leave the normal range.
    format_ = op.format
    count = np.abs(np.asarray(power.array).astype(np.float64))
    loss = np.where(np.isfinite(result.array), count * format_.step_at(result.array), 0.0)
    unsigned_power = np.float_power(np.abs(widened(base.array)), count)
    is_extreme = (unsigned_power > format_.largest) | (unsigned_power < 2.0 ** (1 - format_.bias))
    return result.with_error_added(loss).with_error(is_extreme & np.isfinite(base.array) & (base.array != 0), ANYTHING)


@elementwise("math.isfinite", "math.isinf", "math.isnan")
def classify(machine: Machine, op: Operation, value: Data) -> Data:
    def holds(number: Any) -> Any:
        is_infinite, is_nan = (machine.domain.floating(test)(number) for test in ("fp.isInfinite", "fp.isNaN"))
        is_finite = ~(is_infinite | is_nan)
        return machine.domain.from_truth({"math.isinf": is_infinite, "math.isnan": is_nan}.get(op.name, is_finite))

    return integer_result(machine, op, holds, value)


@elementwise("math.isnormal")
def isnormal(machine: Machine, op: Operation, value: Data) -> Data:
    smallest = 2.0 ** (1 - format_of(op.operand_types[0]).bias)
    domain = machine.domain

    def holds(number: Any) -> Any:
        is_large = domain.floating("fp.geq")(domain.library_function("fabs", np.fabs)(number), smallest)
        return domain.from_truth(is_large & ~domain.floating("fp.isInfinite")(number))

    result = integer_result(machine, op, holds, value)
    if value.marks.error is None:
        return result
    return result.with_error(rounding.may_be_zero(value), ANYTHING)


@elementwise("math.absi")
def absi(machine: Machine, op: Operation, value: Data) -> Data:
    bv = machine.domain.bit_vectors(op.width)
    return computed(machine.domain.ite(bv("bvslt", value.array, 0), bv("bvsub", 0, value.array), value.array), value)


@elementwise("math.ctlz", "math.cttz", "math.ctpop")
def count_bits(machine: Machine, op: Operation, value: Data) -> Data:
    return computed(machine.domain.count_bits(op.name.rpartition(".")[2], value.array, op.width), value)


@elementwise("math.ipowi")
def ipowi(machine: Machine, op: Operation, base: Data, power: Data) -> Data:
    """Square and multiply. A negative power is a quotient, which is rounded towards zero."""
    domain, bv = machine.domain, machine.domain.bit_vectors(op.width)
    both, is_negative = computed(base.array, base, power), bv("bvslt", power.array, 0)
    is_pole = domain.equal(base.array, 0) & is_negative & ~both.is_unknown & (both.error_bounds == 0)
    machine.require(~is_pole, "division-by-zero", "math.ipowi raises zero to a negative power", [(0, 1)])
    result, square = domain.typed(wrap(1, op.width), op.type), base.array
    # Most powers are small, and lanes of wide integers are slow.
    for bit in range(op.width):
        rest = bv("bvlshr", power.array, bit)
        if rest.dtype != object and not rest.any():
            break
        result = domain.ite(domain.equal(bv("bvand", rest, 1), 0), result, bv("bvmul", result, square))
        square = bv("bvmul", square, square)
    is_unit = domain.equal(base.array, 1) | domain.equal(base.array, -1)
    return computed(domain.ite(is_negative & ~is_unit, 0, result), base, power)
