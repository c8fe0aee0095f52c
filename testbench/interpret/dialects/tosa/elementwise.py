"""The operators that work element by element, but for the conversions."""

import dataclasses
import functools
from typing import Any

import numpy as np

from testbench.interpret import constants
from testbench.interpret.data import ANYTHING, Data, computed, element_of, width_of
from testbench.interpret.dialects.arith import floating
from testbench.interpret.dialects.tosa import numbers
from testbench.interpret.dialects.tosa.numbers import I32, I64, applied, converted, holds
from testbench.interpret.dialects.tosa.operands import (
    broadcast,
    elementwise_operator,
    is_float,
    is_unsigned,
    operator,
    require,
    scalar,
)
from testbench.interpret.elementwise import float_result, integer_result, selected, with_either_zero
from testbench.interpret.floats import widened
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.real_functions import FUNCTIONS, RealFunction
from testbench.interpret.rounding import Accuracy, may_meet
from testbench.ir.types import IntegerType


def _like_arith(name: str, machine: Machine, op: Operation, *operands: Data) -> Data:
    return applied(machine, name, op.type, *operands)


for _name in ("and", "or", "xor"):
    elementwise_operator(f"bitwise_{_name}", f"logical_{_name}")(functools.partial(_like_arith, f"{_name}i"))
elementwise_operator("intdiv", "int_div")(functools.partial(_like_arith, "divsi"))
operator("bitwise_not", "logical_not")(lambda machine, op, value: applied(machine, "xori", op.type, value, -1))


@elementwise_operator("add", "sub")
def add_or_subtract(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    if is_float(op.type):
        # The specification checks these by their distance from the exact result, which leaves a zero's sign open.
        combine = floating.addf if op.name == "tosa.add" else floating.subf
        return with_either_zero(machine, combine(machine, op, left, right))
    return numbers.without_overflow(machine, op, op.name.removeprefix("tosa."), op.type, left, right)


@operator("mul")
def multiply(machine: Machine, op: Operation, left: Data, right: Data, shifts: Data | None = None) -> Data:
    # The shift was an attribute before LLVM 20.
    shift = numbers.number(op.integer("shift"), I64) if shifts is None else scalar(machine, op, shifts)
    shift, own = converted(machine, op, shift, IntegerType(8), I64), op.operand_types[0]
    left, right = broadcast(machine, op, (left, right))
    machine.require_known(shift, "is a shift")
    if machine.decide(machine.domain.equal(shift.array, 0)):
        if is_float(own):
            return with_either_zero(machine, floating.mulf(machine, op, left, right))
        return applied(machine, "muli", op.type, *(converted(machine, op, one, own, op.type) for one in (left, right)))
    require(
        machine, op, element_of(own) == I32 and holds(machine, "ule", I64, shift, 63), "has a shift that it cannot have"
    )
    whole = applied(machine, "muli", I64, *(converted(machine, op, one, own, I64) for one in (left, right)))
    half = applied(machine, "shli", I64, 1, applied(machine, "subi", I64, shift, 1))
    rounded = applied(machine, "shrsi", I64, numbers.without_overflow(machine, op, "add", I64, whole, half), shift)
    return numbers.narrowed(machine, op, rounded, I64, op.type)


@elementwise_operator("arithmetic_right_shift", "logical_right_shift", "logical_left_shift")
def shift_bits(machine: Machine, op: Operation, value: Data, amount: Data) -> Data:
    require(machine, op, holds(machine, "ult", op.type, amount, op.width), "shifts by its whole width or more")
    name = "shli" if "left" in op.name else "shrui" if "logical" in op.name else "shrsi"
    result = applied(machine, name, op.type, value, amount)
    if not op.integer("round"):
        return result
    # Doubling puts a zero below the lowest bit, so that a shift of nothing rounds nothing.
    doubled = applied(machine, "shli", op.type, value, 1)
    last_lost = applied(machine, "andi", op.type, applied(machine, "shrui", op.type, doubled, amount), 1)
    return applied(machine, "addi", op.type, result, last_lost)


@elementwise_operator("maximum", "minimum")
def extreme(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    return numbers.extreme(machine, op, op.name[5:8], op.type, left, right)


@operator("clamp")
def clamp(machine: Machine, op: Operation, value: Data) -> Data:
    if not op.has("min_val"):
        raise op.lacking("with the attributes that it had before LLVM 21")
    lowest, highest = (
        constants.constant(op.attribute(name), element_of(op.type), (), {}) for name in ("min_val", "max_val")
    )
    is_ordered = (
        lowest.array <= highest.array
        if is_float(op.type)
        else holds(machine, "ule" if is_unsigned(op.type) else "sle", op.type, lowest, highest)
    )
    require(machine, op, is_ordered, "has a minimum that is not below its maximum")
    above = numbers.extreme(machine, op, "max", op.type, value, lowest)
    return with_either_zero(machine, numbers.extreme(machine, op, "min", op.type, above, highest))


@elementwise_operator("equal", "greater", "greater_equal")
def compare(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    domain, own = machine.domain, op.operand_types[0]
    if is_float(own):
        test = domain.floating({"tosa.equal": "fp.eq", "tosa.greater": "fp.gt"}.get(op.name, "fp.geq"))
        result = integer_result(machine, op, lambda *pair: domain.from_truth(test(*pair)), left, right)
        return result.with_error(may_meet(left, right), ANYTHING) if machine.settings.tracks_rounding else result
    predicate = f"{'u' if is_unsigned(own) else 's'}{'gt' if op.name == 'tosa.greater' else 'ge'}"
    condition = (
        domain.equal(left.array, right.array)
        if op.name == "tosa.equal"
        else holds(machine, predicate, own, left, right)
    )
    return computed(domain.from_truth(condition), left, right)


@elementwise_operator("select")
def select(machine: Machine, op: Operation, condition: Data, chosen: Data, other: Data) -> Data:
    return selected(machine, condition, Data(machine.domain.typed(chosen.array, op.type), chosen.marks), other)


@operator("abs")
def absolute(machine: Machine, op: Operation, value: Data) -> Data:
    if is_float(op.type):
        return FUNCTIONS["fabs"].apply(machine, op, value)
    negated = numbers.without_overflow(machine, op, "sub", op.type, numbers.number(0, op.type), value)
    return applied(machine, "maxsi", op.type, value, negated)


@operator("negate")
def negate(machine: Machine, op: Operation, value: Data, *points: Data) -> Data:
    if not points:
        raise op.lacking("without its zero points")
    wide = op.type if is_float(op.type) or op.width >= 32 else I32
    value = numbers.centred(machine, op, value, points[0], op.type, wide)
    output_point = numbers.zero_point(machine, op, points[1], op.type, wide)
    if is_float(op.type):
        return float_result(machine, op, machine.domain.floating("fp.neg"), value)
    return numbers.clipped(
        machine, op, numbers.without_overflow(machine, op, "sub", wide, output_point, value), wide, op.type
    )


@operator("clz")
def count_leading_zeros(machine: Machine, op: Operation, value: Data) -> Data:
    return computed(machine.domain.count_bits("ctlz", value.array, op.width), value)


@operator("table")
def table(machine: Machine, op: Operation, value: Data, entries: Data) -> Data:
    width = width_of(op.operand_types[0])
    require(machine, op, (width, entries.shape) in ((8, (256,)), (16, (513,))), "has a table of the wrong size")
    places = machine.concrete(value, "is looked up in a table") + (1 << width - 1)
    if width == 8:
        return entries[places]
    low, high = (converted(machine, op, entries[(places >> 7) + step], IntegerType(16), I32) for step in (0, 1))
    slope = applied(machine, "subi", I32, high, low)
    numbers.narrowed(machine, op, slope, I32, IntegerType(16))
    return applied(
        machine,
        "addi",
        I32,
        applied(machine, "shli", I32, low, 7),
        applied(machine, "muli", I32, slope, Data(places & 127)),
    )


_SIGMOID = RealFunction("sigmoid", lambda number: 1 / (1 + np.exp(-number)))
# Each takes the result and the operands, and gives what is allowed beyond ulps, in relative steps of the type.
_FURTHER_ERROR: dict[str, Any] = {
    "exp": lambda result, number: np.abs(result) * (1 + 2 * np.abs(number)),
    "sigmoid": lambda result, number: np.abs(result) * 2 * (1 + np.abs(number)),
    "tanh": lambda result, number: np.maximum(np.abs(result), 0.5) * 4 * (1 + np.abs(number)),
    "log": lambda result, _: np.full(result.shape, 5.0),
    "pow": lambda result, base, power: np.abs(result) * 2 * (1 + np.abs(np.log(base) * power)),
}
_ULPS = {"log": 5, "erf": 5, "rsqrt": 2}


@elementwise_operator("ceil", "floor", "exp", "log", "erf", "sigmoid", "tanh", "rsqrt", "sin", "cos", "pow")
def real_function(machine: Machine, op: Operation, *operands: Data) -> Data:
    name, domain = op.name.removeprefix("tosa."), machine.domain
    if name == "pow":
        less, (base, power) = domain.floating("fp.lt"), (one.array for one in operands)
        are_finite = less(base, np.inf) & less(power, np.inf) & less(-np.inf, power)
        has_a_meaning = are_finite & domain.floating("fp.leq")(0.0, base) & (less(0.0, base) | less(0.0, power))
        machine.require_if_strict(has_a_meaning, "invalid-operand", f"{op.name} is given numbers outside its domain")
    function = _SIGMOID if name == "sigmoid" else FUNCTIONS[name]
    if function.accuracy.ulps:
        function = dataclasses.replace(function, accuracy=function.accuracy._replace(ulps=_ULPS.get(name, 1)))
    result = function.apply(machine, op, *operands)
    if not machine.settings.tracks_rounding:
        return result
    wide, step = [widened(one.array) for one in (result, *operands)], 2.0**-op.format.fraction_bits
    if name in ("sin", "cos"):
        error = step**0.5 * (np.abs(wide[1]) + (name == "cos"))
    else:
        error = step * _FURTHER_ERROR[name](*wide) if name in _FURTHER_ERROR else 0.0
    return result.with_error_added(np.where(np.isfinite(error), np.minimum(error, np.maximum(np.abs(wide[0]), 2)), 0.0))


@operator("reciprocal")
def reciprocal(machine: Machine, op: Operation, value: Data) -> Data:
    divide = machine.domain.floating("fp.div")
    return float_result(machine, op, divide, numbers.number(1, op.type), value, accuracy=Accuracy(1, has_pole=True))
