"""The arithmetic from which TOSA's operators are made."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from testbench.interpret.data import EITHER_ZERO, Data, computed, element_of, filled, format_of, splat, width_of
from testbench.interpret.dialects.arith import combining
from testbench.interpret.dialects.arith.integer import overflows
from testbench.interpret.dialects.arith.reordering import Reduction
from testbench.interpret.dialects.tosa.operands import case_of, is_float, is_unsigned, require, scalar
from testbench.interpret.elementwise import float_result, with_either_zero
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.rounding import Accuracy
from testbench.ir.types import IntegerType, Type

I32, I64 = IntegerType(32), IntegerType(64)


def number(value: Any, type_: Type) -> Data:
    """A Python number, or an array of them, as a value of this type's elements."""
    return Data(
        format_of(type_).round(np.asarray(value, np.float64)) if is_float(type_) else wrap(value, width_of(type_))
    )


def applied(machine: Machine, name: str, type_: Type, *operands: Data | int) -> Data:
    """Apply an operation of `arith`, which is named without its dialect. A Python integer is a constant."""
    values = (number(one, type_) if isinstance(one, int) else one for one in operands)
    return combining.apply(machine, f"arith.{name}", element_of(type_), *values)


def converted(machine: Machine, op: Operation, value: Data, old: Type, new: Type, *, unsigned: bool = False) -> Data:
    """Change a number's precision. Both types are floats, or both are integers."""
    if not is_float(old):
        return computed(
            machine.domain.resize(value.array, width_of(old), width_of(new), unsigned=unsigned or is_unsigned(old)),
            value,
        )
    if element_of(old) == element_of(new):
        return value
    return float_result(machine, op, np.asarray, value, accuracy=Accuracy(1, np.equal), format_=format_of(new))


def holds(machine: Machine, predicate: str, type_: Type, left: Data, right: Data | int) -> Any:
    """The condition that two integers compare in this way, such as "slt"."""
    other = number(right, type_) if isinstance(right, int) else right
    return machine.domain.bit_vectors(width_of(type_))(f"bv{predicate}", left.array, other.array)


def without_overflow(machine: Machine, op: Operation, name: str, type_: Type, left: Data, right: Data) -> Data:
    """The sum ("add") or the difference ("sub") of integers, which must fit their type."""
    result, width = applied(machine, f"{name}i", type_, left, right), width_of(type_)
    has_overflowed = overflows(
        machine, f"bv{name}", width, result.array, left.array, right.array, unsigned=is_unsigned(type_)
    )
    machine.require(~has_overflowed, "overflow", f"{op.name} overflows")
    return result


def range_of(width: int, *, unsigned: bool = False) -> tuple[int, int]:
    return (0, (1 << width) - 1) if unsigned else (-(1 << width - 1), (1 << width - 1) - 1)


def narrowed(machine: Machine, op: Operation, value: Data, old: Type, new: Type) -> Data:
    """An integer in a narrower type, which it must fit."""
    lowest, highest = range_of(width_of(new))
    fits = holds(machine, "sge", old, value, lowest) & holds(machine, "sle", old, value, highest)
    machine.require(fits, "overflow", f"{op.name} overflows")
    return converted(machine, op, value, old, new)


def clipped(machine: Machine, op: Operation, value: Data, old: Type, new: Type, *, unsigned: bool = False) -> Data:
    """The nearest integer that a type of at most this width has."""
    lowest, highest = range_of(width_of(new), unsigned=unsigned)
    if width_of(new) < width_of(old):
        value = applied(machine, "minsi", old, applied(machine, "maxsi", old, value, lowest), highest)
    return converted(machine, op, value, old, new)


def extreme(machine: Machine, op: Operation, which: str, type_: Type, left: Data, right: Data) -> Data:
    """The larger ("max") or the smaller ("min") number. The sign of a zero counts for nothing."""
    if not is_float(type_):
        return applied(machine, f"{which}{'u' if is_unsigned(type_) else 's'}i", type_, left, right)
    kind = "numf" if case_of(op, "nan_mode") == "IGNORE" else "imumf"
    result = applied(machine, f"{which}{kind}", type_, left, right)
    return (
        result.with_error((left.array == 0) & (right.array == 0), EITHER_ZERO)
        if machine.settings.tracks_rounding
        else result
    )


def zero_point(machine: Machine, op: Operation, tensor: Data, own: Type, wide: Type) -> Data:
    """A zero point in a wide type. Only an 8-bit integer may have one that is not zero."""
    point = scalar(machine, op, tensor)
    if is_float(own) or width_of(own) != 8:
        is_zero = machine.domain.floating("fp.eq") if is_float(own) else machine.domain.equal
        require(machine, op, is_zero(point.array, number(0, own).array), "has a zero point, which its type cannot have")
    return converted(machine, op, point, own, wide)


def centred(machine: Machine, op: Operation, value: Data, point: Data, own: Type, wide: Type) -> Data:
    """A tensor in its accumulator's type, less its zero point."""
    value, point = converted(machine, op, value, own, wide), zero_point(machine, op, point, own, wide)
    return value if is_float(own) else applied(machine, "subi", wide, value, point)


def added(machine: Machine, op: Operation, type_: Type, left: Data, right: Data) -> Data:
    if is_float(type_):
        return applied(machine, "addf", type_, left, right)
    return without_overflow(machine, op, "add", type_, left, right)


def summed(machine: Machine, op: Operation, type_: Type, shape: tuple[int, ...], terms: Iterable[Data]) -> Data:
    """A sum from zero. That of floats may be taken in any order."""
    total = filled(element_of(type_), machine.checked_shape(shape))
    in_any_order = Reduction(machine, "addf" if is_float(type_) else None, total)
    for term in terms:
        machine.charge(total.array.size, steps=2)
        total = added(machine, op, type_, total, term)
        in_any_order.take(splat(term, shape))
    return with_either_zero(machine, in_any_order.with_bound(total, type_))


def product(machine: Machine, type_: Type, left: Data, right: Data) -> Data:
    return applied(machine, "mulf" if is_float(type_) else "muli", type_, left, right)


def scaled(
    machine: Machine, op: Operation, value: Data, multiplier: Data, shift: Data, *, is_32_bit: bool, rounds_twice: bool
) -> Data:
    """Multiply and shift right, with rounding. All three are i64, and the result is i32."""
    compute = functools.partial(applied, machine)
    test = functools.partial(holds, machine)
    require(machine, op, test("sge", I64, multiplier, 0), "has a negative multiplier")
    require(
        machine, op, test("sge", I64, shift, 2) & test("sle", I64, shift, 62), "has a shift that is not from 2 to 62"
    )
    if is_32_bit:
        half = compute("shli", I64, 1, compute("subi", I64, shift, 1))
        is_small = test("sge", I64, value, compute("subi", I64, 0, half)) & test("slt", I64, value, half)
        require(machine, op, is_small, "scales a number that is too large for its shift")
    return narrowed(
        machine, op, shifted_product(machine, value, multiplier, shift, rounds_twice=rounds_twice), I64, I32
    )


def shifted_product(machine: Machine, value: Data, multiplier: Data, shift: Data, *, rounds_twice: bool) -> Data:
    """What `scaled` computes, in i64 and with none of its requirements."""
    domain, compute = machine.domain, functools.partial(applied, machine)
    half = compute("shrui", I64, compute("shli", I64, 1, shift), 1)
    if rounds_twice:
        nudge = domain.ite(holds(machine, "sge", I64, value, 0), domain.typed(wrap(1 << 30, 64), I64), -(1 << 30))
        half = compute(
            "addi", I64, half, Data(domain.ite(holds(machine, "sgt", I64, shift, 31), domain.typed(nudge, I64), 0))
        )
    return compute("shrsi", I64, compute("addi", I64, compute("muli", I64, value, multiplier), half), shift)
