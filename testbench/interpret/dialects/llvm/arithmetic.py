"""Arithmetic, casts and comparisons. Most mean what an operation of `arith` or `math` does."""

import numpy as np

from testbench.interpret.data import Data, computed, format_of, width_of
from testbench.interpret.dialects import math
from testbench.interpret.dialects.arith import combining
from testbench.interpret.dialects.arith.integer import overflows
from testbench.interpret.elementwise import elementwise, integer_result
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.real_functions import FUNCTIONS
from testbench.interpret.registry import BUILT_IN, operation

_ARITH = {
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "xor", "shl", "trunc")},
    **{f"f{name}": f"{name}f" for name in ("add", "sub", "mul", "div", "rem", "neg", "cmp")},
    **{name: name for name in ("select", "sitofp", "uitofp", "fptosi", "fptoui")},
    **{f"{sign}{name}": f"{name}{sign}i" for sign in "su" for name in ("div", "rem")},
    **{"ashr": "shrsi", "lshr": "shrui", "sext": "extsi", "zext": "extui", "fpext": "extf", "fptrunc": "truncf"},
    **{f"intr.{sign}{name}": f"{name}{sign}i" for sign in "su" for name in ("max", "min")},
    **{f"intr.{name}": f"{name}f" for name in ("maximum", "minimum", "maxnum", "minnum")},
    "icmp": "cmpi",
}
_MATH = {
    **{name: name for name in ("acos", "asin", "atan", "atan2", "ceil", "copysign", "cos", "cosh", "ctpop", "exp")},
    **{name: name for name in ("exp2", "floor", "fma", "log", "log10", "log2", "round", "roundeven", "sin", "sinh")},
    **{name: name for name in ("sqrt", "tan", "tanh", "trunc")},
    **{"fabs": "absf", "pow": "powf", "powi": "fpowi", "rint": "roundeven", "nearbyint": "roundeven"},
}
for _name, _like in _ARITH.items():
    BUILT_IN.alias(f"llvm.{_name}", f"arith.{_like}")
for _name, _like in _MATH.items():
    BUILT_IN.alias(f"llvm.intr.{_name}", f"math.{_like}")
BUILT_IN.alias("llvm.intr.fmuladd", "vector.fma")


@elementwise("llvm.or")
def bitwise_or(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    result = combining.apply(machine, "arith.ori", op.type, left, right)
    if not op.has("isDisjoint"):
        return result
    return result.poisoned(
        ~machine.domain.equal(machine.domain.bit_vectors(op.width)("bvand", left.array, right.array), 0)
    )


@elementwise("llvm.intr.abs")
def absolute(machine: Machine, op: Operation, value: Data) -> Data:
    is_lowest = op.integer("is_int_min_poison") != 0 and machine.domain.equal(value.array, -(1 << op.width - 1))
    return math.absi(machine, op, value).poisoned(is_lowest)


@elementwise("llvm.intr.ctlz", "llvm.intr.cttz")
def count_zeros(machine: Machine, op: Operation, value: Data) -> Data:
    is_zero = op.integer("is_zero_poison") != 0 and machine.domain.equal(value.array, 0)
    return math.count_bits(machine, op, value).poisoned(is_zero)


@operation(*(f"llvm.intr.{sign}{name}.with.overflow" for sign in "su" for name in ("add", "sub", "mul")))
def with_overflow(machine: Machine, op: Operation, left: Data, right: Data) -> tuple[Data, Data]:
    name, width = op.name.split(".")[2], width_of(op.operand_types[0])
    result = machine.domain.bit_vectors(width)(f"bv{name[1:]}", left.array, right.array)
    has_overflowed = overflows(
        machine, f"bv{name[1:]}", width, result, left.array, right.array, unsigned=name[0] == "u"
    )
    return computed(result, left, right), computed(machine.domain.from_truth(has_overflowed), left, right)


@operation("llvm.intr.sincos")
def sincos(machine: Machine, op: Operation, angle: Data) -> tuple[Data, ...]:
    format_ = format_of(op.operand_types[0])
    return tuple(FUNCTIONS[name].apply(machine, op, angle, format_=format_) for name in ("sin", "cos"))


@elementwise("llvm.intr.is.fpclass")
def is_of_class(machine: Machine, op: Operation, value: Data) -> Data:
    """The mask has a bit for each class: two kinds of NaN, and then eight that go from minus infinity up."""
    mask, domain, format_ = op.integer("bit"), machine.domain, format_of(op.operand_types[0])
    negative, positive = (format(mask >> start & 15, "04b") for start in (2, 6))
    if mask & 3 in (1, 2) or negative != positive[::-1]:
        raise op.lacking("that tells signs, or kinds of NaN, apart")

    def holds(number: np.ndarray) -> np.ndarray:
        size, less = domain.library_function("fabs", np.fabs)(number), domain.floating("fp.lt")
        is_zero, is_small = domain.floating("fp.eq")(size, 0.0), less(size, 2.0 ** (1 - format_.bias))
        is_infinite, is_nan = (domain.floating(test)(number) for test in ("fp.isInfinite", "fp.isNaN"))
        classes = (is_infinite, ~(is_small | is_infinite | is_nan), is_small & ~is_zero, is_zero)
        is_chosen = is_nan & bool(mask & 3)
        for bit, is_in_class in zip(positive, classes, strict=True):
            is_chosen = is_chosen | (is_in_class & (bit == "1"))
        return domain.from_truth(is_chosen)  # type: ignore[no-any-return]

    return integer_result(machine, op, holds, value)


@operation("llvm.intr.assume")
def assume(machine: Machine, op: Operation, condition: Data, *bundles: Data) -> None:
    if bundles:
        raise op.lacking("with operand bundles")
    machine.require(machine.branch(condition), "unreachable", "llvm.intr.assume is given false")
