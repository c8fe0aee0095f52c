"""Constants, selection, and arithmetic on integers. The `index` dialect has most of the same operations."""

import functools
from typing import Any

from testbench.interpret import constants
from testbench.interpret.data import Data, computed, element_of, width_of
from testbench.interpret.domain import Primitive
from testbench.interpret.elementwise import elementwise, selected
from testbench.interpret.faults import require_equal
from testbench.interpret.machine import Machine, Value
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.ir.types import IntegerType

# These are in the order of the numbers that `arith.cmpi` has for them.
_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")


@operation("arith.constant", lanes=True)
def constant(machine: Machine, op: Operation) -> Data:
    shape = machine.shape_of(op.type)
    if op.memo is None or op.memo.shape != shape:
        op.memo = constants.constant(op.attribute("value"), element_of(op.type), shape, machine.program.resources)
    return op.memo  # type: ignore[no-any-return]


@operation("arith.select", lanes=True)
def select(machine: Machine, op: Operation, condition: Data, chosen: Value, other: Value) -> Value:
    is_scalar_condition = isinstance(op.operand_types[0], IntegerType)
    message = "the operands of arith.select differ in shape"
    if not isinstance(chosen, Data) or (is_scalar_condition and op.type != element_of(op.type)):
        if isinstance(chosen, Data):
            # The operation is also elementwise, and is lowered to one loop over both operands.
            misfits = [(one, two) for one, two in zip(other.shape, chosen.shape, strict=False) if one != two]
            machine.require_if_strict(chosen.shape == other.shape, "size-mismatch", message, misfits)
        if condition.is_exact or not isinstance(chosen, Data) or chosen.shape != other.shape:
            return chosen if machine.branch(condition) else other
    elif not is_scalar_condition:
        for value in (chosen, other):
            require_equal("size-mismatch", message, value.shape, condition.shape)
    chosen = Data(machine.domain.typed(chosen.array, op.type), chosen.marks)
    return selected(machine, condition, chosen, other)


def overflow_flags(op: Operation) -> list[bool]:
    """For each of `nsw` and `nuw` that the operation has, whether it is the unsigned one."""
    if bits := op.integer("overflowFlags"):
        # The `llvm` dialect prints them as a number.
        return [is_nuw for is_nuw in (False, True) if bits >> is_nuw & 1]
    return [flag == "nuw" for flag in op.keywords("overflowFlags")]


def overflows(machine: Machine, name: str, width: int, result: Any, left: Any, right: Any, *, unsigned: bool) -> Any:
    """Whether a primitive has overflowed, which shows when it is done again with twice the bits."""
    extend = functools.partial(machine.domain.resize, old_width=width, new_width=2 * width, unsigned=unsigned)
    return ~machine.domain.equal(
        extend(result), machine.domain.bit_vectors(2 * width)(name, extend(left), extend(right))
    )


def _poisoned_by_overflow(machine: Machine, op: Operation, name: str, result: Data, left: Any, right: Any) -> Data:
    if op.memo is None:
        op.memo = overflow_flags(op)
    for unsigned in op.memo:
        result = result.poisoned(overflows(machine, name, op.width, result.array, left, right, unsigned=unsigned))
    return result


def _uninitialised_bits(bv: Primitive, name: str, left: Any, right: Any, left_mask: Any, right_mask: Any) -> Any:
    """The bits of a result that depend on those in the operands' masks."""
    if name in ("bvadd", "bvsub", "bvxor"):
        mask = bv("bvor", left_mask, right_mask)
    else:
        # A bit has no effect where it meets a known zero, or in an `or` a known one.
        meet, flip = ("bvand", -1) if name == "bvor" else (name, 0)
        left, right = bv("bvor", bv("bvxor", left, flip), left_mask), bv("bvor", bv("bvxor", right, flip), right_mask)
        mask = bv("bvor", bv(meet, left_mask, right), bv(meet, right_mask, left))
    # A carry reaches every higher bit, and no lower one.
    return bv("bvor", mask, bv("bvsub", 0, mask)) if name in ("bvadd", "bvsub", "bvmul") else mask


def _wrapping(name: str, machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    bv = machine.domain.bit_vectors(op.width)
    bits = functools.partial(_uninitialised_bits, bv, name, left.array, right.array)
    result = computed(bv(name, left.array, right.array), left, right, bits=bits)
    return _poisoned_by_overflow(machine, op, name, result, left.array, right.array)


def _shift(name: str, machine: Machine, op: Operation, value: Data, amount: Data) -> Data:
    domain, bv = machine.domain, machine.domain.bit_vectors(op.width)
    is_too_far = bv("bvuge", amount.array, op.width)
    places = domain.ite(is_too_far, 0, amount.array)

    def bits(mask: Any, amounts_mask: Any) -> Any:
        return domain.ite(domain.equal(amounts_mask, 0), bv(name, mask, places), -1)

    result = computed(bv(name, value.array, places), value, amount, bits=bits).poisoned(is_too_far)
    if op.has("isExact"):
        result = result.poisoned(~domain.equal(bv("bvshl", result.array, places), value.array))
    return _poisoned_by_overflow(machine, op, name, result, value.array, places)


def _division(kind: str, sign: str, machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    domain, bv = machine.domain, machine.domain.bit_vectors(op.width)
    machine.require_known(right, "is a divisor")
    dividend, divisor = left.array, right.array
    machine.require(~domain.equal(divisor, 0), "division-by-zero", f"{op.name} divides by zero", [(0, 1)])
    if sign == "s":
        is_too_large = domain.equal(dividend, -(1 << (op.width - 1))) & domain.equal(divisor, -1)
        # The dialect does not rule this remainder out, but LLVM does.
        require = machine.require_if_strict if kind == "rem" and op.like == op.name else machine.require
        require(~is_too_large, "overflow", f"{op.name} divides the smallest integer by -1")
    result = bv(f"bv{sign}{'rem' if kind == 'rem' else 'div'}", dividend, divisor)
    if kind in ("div", "rem") and not op.has("isExact"):
        return computed(result, left)
    is_rounded = ~domain.equal(bv(f"bv{sign}rem", dividend, divisor), 0)
    is_negative = bv(f"bv{sign}lt", dividend, 0) ^ bv(f"bv{sign}lt", divisor, 0)
    if kind == "floordiv":
        return computed(domain.ite(is_rounded & is_negative, bv("bvsub", result, 1), result), left)
    if kind == "ceildiv":
        return computed(domain.ite(is_rounded & ~is_negative, bv("bvadd", result, 1), result), left)
    return computed(result, left).poisoned(is_rounded)


def extreme(predicate: str, machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    """`left` where the predicate holds of the two, and else `right`."""
    holds = machine.domain.bit_vectors(op.width)(f"bv{predicate}", left.array, right.array)
    return computed(machine.domain.ite(holds, left.array, right.array), left, right)


for _name in ("add", "sub", "mul", "and", "or", "xor"):
    elementwise(f"arith.{_name}i", f"index.{_name}")(functools.partial(_wrapping, f"bv{_name}"))
for _name, _primitive in (("shl", "bvshl"), ("shrs", "bvashr"), ("shru", "bvlshr")):
    elementwise(f"arith.{_name}i", f"index.{_name}")(functools.partial(_shift, _primitive))
for _name in ("divs", "divu", "rems", "remu", "floordivs", "ceildivs", "ceildivu"):
    elementwise(f"arith.{_name}i", f"index.{_name}")(functools.partial(_division, _name[:-1], _name[-1]))
for _name, _predicate in (("maxs", "sgt"), ("maxu", "ugt"), ("mins", "slt"), ("minu", "ult")):
    elementwise(f"arith.{_name}i", f"index.{_name}")(functools.partial(extreme, _predicate))


@elementwise("arith.cmpi", "index.cmp")
def compare(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    domain = machine.domain
    (predicate,) = op.keywords("pred").intersection(_PREDICATES) or [_PREDICATES[op.integer("predicate")]]
    if predicate in ("eq", "ne"):
        holds = domain.equal(left.array, right.array) ^ (predicate == "ne")
    else:
        holds = domain.bit_vectors(width_of(op.operand_types[0]))(f"bv{predicate}", left.array, right.array)
    return computed(domain.from_truth(holds), left, right)


@elementwise("arith.addui_extended", "arith.mulsi_extended", "arith.mului_extended")
def extended(machine: Machine, op: Operation, left: Data, right: Data) -> list[Data]:
    """Compute with twice the bits, and give the low and the high half. The high half of a sum is one bit."""
    domain, wide = machine.domain, 2 * op.width
    operands = (domain.resize(one.array, op.width, wide, unsigned="ui_" in op.name) for one in (left, right))
    whole = domain.bit_vectors(wide)("bvadd" if "add" in op.name else "bvmul", *operands)
    halves = zip((whole, domain.bit_vectors(wide)("bvlshr", whole, op.width)), op.result_types, strict=True)
    return [computed(domain.resize(half, wide, width_of(type_)), left, right) for half, type_ in halves]
