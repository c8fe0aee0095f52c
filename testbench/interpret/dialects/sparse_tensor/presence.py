"""Whether an operation's result is an entry, given which of its operands are. That decides what a sparse result stores.

An ordinary operation takes an absent operand for zero, and its result is absent only where it is sure to be zero too.
The one exception is a product, which an absent factor makes absent even if the other is infinite or NaN.
"""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from testbench.interpret.data import ANYTHING, Data, element_of, filled
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation, Region


class Presence(Enum):
    ABSENT = auto()
    # The rest are entries. This one is the output's element, still as it was.
    OUTPUT = auto()
    ZERO_CONSTANT = auto()
    NONZERO_CONSTANT = auto()
    COMPUTED = auto()


def _named(**dialects: str) -> frozenset[str]:
    return frozenset(f"{dialect}.{name}" for dialect, names in dialects.items() for name in names.split())


_PRODUCTS = _named(arith="mulf muli andi", complex="mul")
_SUMS = _named(arith="addf addi ori xori", complex="add")
_DIFFERENCES = _named(arith="subf subi", complex="sub")
_QUOTIENTS = _named(arith="divf divsi divui", complex="div")
_SHIFTS = _named(arith="shli shrsi shrui")
# Each of these gives zero when all its operands are zero.
_KEEPING_ZERO = _named(
    arith="negf extf truncf extsi extui trunci fptosi fptoui sitofp uitofp index_cast index_castui bitcast "
    "maximumf minimumf maxnumf minnumf maxsi minsi maxui minui",
    math="absf absi ceil floor round roundeven trunc sqrt cbrt expm1 log1p sin sinh tan tanh asin asinh atan atanh erf",
    complex="abs neg conj re im create sqrt expm1 log1p sin tan tanh",
)
# These are the numbers of the predicates that do not hold between equal operands.
_FALSE_IF_EQUAL = {"arith.cmpi": (1, 2, 4, 6, 8), "arith.cmpf": (0, 2, 4, 6, 9, 11, 13, 14)}


def of_constant(value: Data | None) -> Presence:
    """The presence of a scalar that is the same in all iterations. `value` is None unless it is a constant."""
    if value is None or value.array != value.array:
        return Presence.COMPUTED
    return Presence.ZERO_CONSTANT if value.array == 0 else Presence.NONZERO_CONSTANT


def of_ordinary(op: Operation, operands: Sequence[Presence]) -> Presence:
    if Presence.ABSENT not in operands:
        return Presence.COMPUTED
    are_all_absent = all(operand is Presence.ABSENT for operand in operands)
    if op.name in _SUMS or (op.name in _DIFFERENCES and operands[1] is Presence.ABSENT):
        if Presence.OUTPUT in operands:
            return Presence.OUTPUT
        is_absent = are_all_absent
    elif op.name in _QUOTIENTS:
        is_absent = operands[1] is Presence.NONZERO_CONSTANT
    elif op.name in _SHIFTS:
        is_absent = operands[0] is Presence.ABSENT
    elif op.name in _FALSE_IF_EQUAL:
        is_absent = are_all_absent and op.integer("predicate") in _FALSE_IF_EQUAL[op.name]
    elif op.name == "arith.select":
        is_absent = set(operands[1:]) <= {Presence.ABSENT, Presence.ZERO_CONSTANT}
    else:
        is_absent = op.name in _PRODUCTS or (op.name in _KEEPING_ZERO and are_all_absent)
    return Presence.ABSENT if is_absent else Presence.COMPUTED


def absent_result(machine: Machine, op: Operation, operands: Sequence[Data]) -> Data:
    """The zero that an absent result stands for. Code that does multiply by an infinity or a NaN is right too."""
    result = filled(element_of(op.type))
    if machine.settings.tracks_rounding:
        for operand in operands:
            result = result.with_error(operand.error_bounds == ANYTHING, ANYTHING)
            if op.name in _PRODUCTS and operand.array.dtype.kind in "fc":
                result = result.with_error(~np.isfinite(operand.array), ANYTHING)
    return result


class Branch(NamedTuple):
    """What `unary`, `binary`, `reduce` or `select` does: run a region on some operands, or else hand one of them on."""

    region: Region | None
    operands: Sequence[int]


def branch_of(op: Operation, operands: Sequence[Presence], output: str) -> Branch | None:
    """Choose the branch, or None where the operation has no value. `output` names the output's element."""
    present = [number for number, operand in enumerate(operands[:2]) if operand is not Presence.ABSENT]
    if op.name == "sparse_tensor.reduce":
        if len(present) == 2:
            return Branch(op.regions[0], present)
        if present and op.operands[present[0]] == output:
            return Branch(None, present)
        if present and output in op.operands[:2]:
            # The identity stands in for an element that the output does not store yet.
            return Branch(op.regions[0], [number if number in present else 2 for number in range(2)])
        return None
    if op.name == "sparse_tensor.unary":
        region = op.regions[0 if present else 1]
    elif len(present) == len(operands):
        region = op.regions[0]
    elif not present:
        return None
    elif op.has(("left_identity", "right_identity")[present[0]]):
        return Branch(None, present)
    else:
        region = op.regions[1 + present[0]]
    return Branch(region, present) if region else None
