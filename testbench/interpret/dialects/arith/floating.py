"""Arithmetic on floats. Each function also serves operations of other dialects that combine floats in the same way."""

import functools
from typing import Any

import numpy as np

from testbench.interpret import rounding
from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data
from testbench.interpret.elementwise import elementwise, float_result, integer_result
from testbench.interpret.liberties import fast_math
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.rounding import TO_THE_BIT, Accuracy

# These are in the order of the numbers that `arith.cmpf` has for them.
_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)
_COMPARISONS = {"eq": "fp.eq", "ne": "fp.eq", "gt": "fp.gt", "ge": "fp.geq", "lt": "fp.lt", "le": "fp.leq"}


def _primitive(name: str, accuracy: Accuracy, machine: Machine, op: Operation, *operands: Data) -> Data:
    return float_result(machine, op, machine.domain.floating(name), *operands, accuracy=accuracy)


addf = elementwise("arith.addf")(functools.partial(_primitive, "fp.add", Accuracy(1, rounding.is_exact_sum)))
subf = elementwise("arith.subf")(functools.partial(_primitive, "fp.sub", Accuracy(1, rounding.is_exact_difference)))
mulf = elementwise("arith.mulf")(functools.partial(_primitive, "fp.mul", Accuracy(1, rounding.is_exact_product)))
maximumf = elementwise("arith.maximumf")(functools.partial(_primitive, "maximum", TO_THE_BIT))
minimumf = elementwise("arith.minimumf")(functools.partial(_primitive, "minimum", TO_THE_BIT))
elementwise("arith.remf")(functools.partial(_primitive, "fmod", Accuracy(has_pole=True)))
elementwise("arith.negf", "complex.neg")(functools.partial(_primitive, "fp.neg", TO_THE_BIT))


@elementwise("arith.divf")
def divf(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    # With these flags it may become a product with the reciprocal, which rounds twice.
    accuracy = Accuracy(2) if fast_math(op) & {"arcp", "reassoc", "afn"} else Accuracy(1, rounding.is_exact_quotient)
    quotient = _primitive("fp.div", accuracy, machine, op, left, right)
    return quotient if right.marks.error is None else quotient.with_error(rounding.may_be_zero(right), ANYTHING)


@elementwise("arith.maxnumf", "arith.minnumf")
def extreme_number(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    result = _primitive("fp.max" if "max" in op.name else "fp.min", TO_THE_BIT, machine, op, left, right)
    if not machine.settings.tracks_rounding:
        return result
    are_both_zeros = (left.array == 0) & (right.array == 0) & (np.signbit(left.array) != np.signbit(right.array))
    return result.with_error(are_both_zeros, EITHER_ZERO)


@elementwise("arith.cmpf")
def cmpf(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    domain, predicate = machine.domain, _PREDICATES[op.integer("predicate")]

    def holds(one: Any, other: Any) -> Any:
        is_unordered = domain.floating("fp.isNaN")(one) | domain.floating("fp.isNaN")(other)
        when_ordered = predicate in ("true", "ord")
        if comparison := _COMPARISONS.get(predicate[1:]):
            when_ordered = domain.floating(comparison)(one, other) ^ (predicate[1:] == "ne")
        return domain.from_truth((is_unordered & (predicate[0] in "ut")) | (~is_unordered & when_ordered))

    result = integer_result(machine, op, holds, left, right)
    if machine.settings.tracks_rounding and predicate[1:] in ("eq", "ne"):
        return result.with_error(rounding.may_meet(left, right), ANYTHING)
    return result
