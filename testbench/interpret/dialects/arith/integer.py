"""Constants, selection, and arithmetic on integers. The `index` dialect has most of the same operations."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from testbench.interpret import constants
from testbench.interpret.data import POISON, UNINITIALISED, Data, element_of, width_of
from testbench.interpret.elementwise import computed, elementwise, selected
from testbench.interpret.faults import Undefined, require_equal
from testbench.interpret.integers import choose, divide_towards_zero, exact, fits, from_truth, wrap
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.ir.types import IntegerType

Arithmetic = Callable[[Any, Any], Any]

# These are in the order of the numbers that `arith.cmpi` has for them.
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")


@operation("arith.constant", lanes=True)
def constant(machine: Machine, op: Operation) -> Data:
    shape = machine.shape_of(op.type)
    if op.memo is None or op.memo.shape != shape:
        op.memo = constants.constant(op.attribute("value"), element_of(op.type), shape, machine.program.resources)
    return op.memo  # type: ignore[no-any-return]


@operation("arith.select", lanes=True)
def select(machine: Machine, op: Operation, condition: Data, chosen: Value, other: Value) -> Value:
    is_scalar_condition = isinstance(op.operand_types[0], IntegerType)
    if not isinstance(chosen, Data) or (is_scalar_condition and op.type != element_of(op.type)):
        if isinstance(chosen, Data) and chosen.shape != other.shape:
            # The operation is also elementwise, and is lowered to one loop over both operands.
            misfits = [(one, two) for one, two in zip(other.shape, chosen.shape, strict=False) if one != two]
            machine.questionable("size-mismatch", "the operands of arith.select differ in shape", misfits)
        if condition.doubt is None or not isinstance(chosen, Data) or chosen.shape != other.shape:
            return chosen if condition.decides() else other
    elif not is_scalar_condition:
        for value in (chosen, other):
            require_equal("size-mismatch", "the operands of arith.select differ in shape", value.shape, condition.shape)
    return selected(condition, chosen, other)


def _wrapping(name: str, index_name: str, function: Arithmetic) -> None:
    @elementwise(name, index_name)
    def meaning(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
        width = width_of(op.type)
        result = computed(wrap(function(left.array, right.array), width), left, right)
        return _poisoned_by_overflow(op, result, function, left, right)


def _poisoned_by_overflow(op: Operation, result: Data, function: Arithmetic, left: Data, right: Data) -> Data:
    width = width_of(op.type)
    for flag in op.keywords("overflowFlags") - {"none"}:
        unsigned = flag == "nuw"
        true_result = function(
            exact(left.array, width, unsigned=unsigned), exact(right.array, width, unsigned=unsigned)
        )
        result = result.marked(~fits(true_result, width, unsigned=unsigned), POISON)
    return result


_wrapping("arith.addi", "index.add", operator.add)
_wrapping("arith.subi", "index.sub", operator.sub)
_wrapping("arith.muli", "index.mul", operator.mul)
_wrapping("arith.xori", "index.xor", operator.xor)


def _masking(name: str, index_name: str, function: Arithmetic, decisive: int) -> None:
    @elementwise(name, index_name)
    def meaning(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
        result = computed(wrap(function(left.array, right.array), width_of(op.type)), left, right)
        if result.doubt is None:
            return result
        # Uninitialised bits, unlike poison, do not matter where the other operand decides the result alone.
        doubt = result.doubt
        for one, other in ((left, right), (right, left)):
            is_decided = (one.array == decisive) & (one.doubts == 0) & (other.doubts == UNINITIALISED)
            doubt = np.where(is_decided, 0.0, doubt)
        return Data(result.array, doubt)


_masking("arith.andi", "index.and", operator.and_, decisive=0)
_masking("arith.ori", "index.or", operator.or_, decisive=-1)


def extreme(left: Data, right: Data, width: int, *, largest: bool, unsigned: bool) -> Data:
    """The larger or the smaller of each two integers."""
    is_less = compare("ult" if unsigned else "slt", left.array, right.array, width)
    return computed(np.where(is_less != largest, left.array, right.array), left, right)


def _extreme(name: str, index_name: str) -> None:
    @elementwise(name, index_name)
    def meaning(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
        return extreme(left, right, width_of(op.type), largest="max" in name, unsigned=name.endswith("ui"))


_extreme("arith.maxsi", "index.maxs")
_extreme("arith.maxui", "index.maxu")
_extreme("arith.minsi", "index.mins")
_extreme("arith.minui", "index.minu")


def _division(*names: str, function: Arithmetic, unsigned: bool = False) -> None:
    @elementwise(*names)
    def meaning(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
        width = width_of(op.type)
        dividend = exact(left.array, width, unsigned=unsigned)
        divisor = exact(right.known("is a divisor"), width, unsigned=unsigned)
        if np.any(divisor == 0):
            raise Undefined("division-by-zero", f"{op.name} divides by zero", [(0, 1)])
        if not unsigned and np.any((dividend == -(1 << (width - 1))) & (divisor == -1)):
            message = f"{op.name} divides the smallest integer by -1"
            if "rem" not in op.name:
                raise Undefined("overflow", message)
            # The dialect does not rule this remainder out, but LLVM does.
            machine.questionable("overflow", message)
        result = computed(wrap(function(dividend, divisor), width), left)
        return result.marked(dividend % divisor != 0, POISON) if op.has("isExact") else result


def _remainder(dividend: Any, divisor: Any) -> Any:
    return dividend - divide_towards_zero(dividend, divisor) * divisor


def _divide_upwards(dividend: Any, divisor: Any) -> Any:
    return -(-dividend // divisor)


_division("arith.divsi", "index.divs", function=divide_towards_zero)
_division("arith.divui", "index.divu", function=operator.floordiv, unsigned=True)
_division("arith.remsi", "index.rems", function=_remainder)
_division("arith.remui", "index.remu", function=operator.mod, unsigned=True)
_division("arith.floordivsi", "index.floordivs", function=operator.floordiv)
_division("arith.ceildivsi", "index.ceildivs", function=_divide_upwards)
_division("arith.ceildivui", "index.ceildivu", function=_divide_upwards, unsigned=True)


@elementwise("arith.shli", "arith.shrsi", "arith.shrui", "index.shl", "index.shrs", "index.shru")
def shift(machine: Machine, op: Operation, value: Data, amount: Data) -> Data:
    width = width_of(op.type)
    places = exact(amount.array, width, unsigned=True)
    is_too_far = places >= width
    places = choose(is_too_far, 0, places)
    number = exact(value.array, width, unsigned="shru" in op.name)
    if "shl" in op.name:
        result = computed(wrap(number << places, width), value, amount)
        for flag in op.keywords("overflowFlags") - {"none"}:
            unsigned = flag == "nuw"
            shifted = exact(value.array, width, unsigned=unsigned) << places
            result = result.marked(~fits(shifted, width, unsigned=unsigned), POISON)
    else:
        result = computed(wrap(number >> places, width), value, amount)
        if op.has("isExact"):
            result = result.marked((number >> places) << places != number, POISON)
    return result.marked(is_too_far, POISON)


def compare(predicate: str, left: Any, right: Any, width: int) -> Any:
    """Whether each two integers satisfy one of the PREDICATES."""
    if predicate.startswith("u"):
        left, right = exact(left, width, unsigned=True), exact(right, width, unsigned=True)
    return np.asarray(getattr(operator, predicate[-2:])(left, right), bool)


@elementwise("arith.cmpi")
def cmpi(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    truth = compare(PREDICATES[op.integer("predicate")], left.array, right.array, width_of(op.operand_types[0]))
    return computed(from_truth(truth), left, right)


@elementwise("arith.addui_extended")
def addui_extended(machine: Machine, op: Operation, left: Data, right: Data) -> list[Data]:
    width = width_of(op.type)
    total = exact(left.array, width, unsigned=True) + exact(right.array, width, unsigned=True)
    return [computed(wrap(total, width), left, right), computed(wrap(total >> width, 1), left, right)]


@elementwise("arith.mulsi_extended", "arith.mului_extended")
def mul_extended(machine: Machine, op: Operation, left: Data, right: Data) -> list[Data]:
    width, unsigned = width_of(op.type), "mului" in op.name
    product = exact(left.array, width, unsigned=unsigned) * exact(right.array, width, unsigned=unsigned)
    return [computed(wrap(half, width), left, right) for half in (product, product >> width)]
