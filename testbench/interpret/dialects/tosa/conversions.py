"""Casts, and the rescaling of quantized numbers."""

import functools

import numpy as np

from testbench.interpret.data import ANYTHING, Data, computed, element_of, format_of, moved, width_of
from testbench.interpret.dialects.tosa import numbers
from testbench.interpret.dialects.tosa.numbers import I32, I64, applied, converted
from testbench.interpret.dialects.tosa.operands import case_of, is_float, is_unsigned, operator, require, scalar
from testbench.interpret.elementwise import integer_result
from testbench.interpret.faults import require_equal
from testbench.interpret.floats import widened
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.ir.types import FloatType, Type


@operator("cast")
def cast(machine: Machine, op: Operation, value: Data) -> Data:
    domain, old = machine.domain, op.operand_types[0]
    machine.checked_shape(value.shape)
    unsigned = is_unsigned(old) or width_of(old) == 1
    if op.width == 1:
        is_zero = domain.floating("fp.eq") if is_float(old) else domain.equal
        return integer_result(
            machine, op, lambda one: domain.from_truth(~is_zero(one, numbers.number(0, old).array)), value
        )
    if is_float(old) and not is_float(op.type):
        return _to_integer(machine, op, value)
    if not is_float(op.type) or is_float(old):
        result = converted(machine, op, value, old, op.type, unsigned=unsigned)
    else:
        result = computed(domain.to_float(value.array, width_of(old), op.format, unsigned=unsigned), value)
    if is_float(op.type) and op.format.width <= 8 and machine.settings.tracks_rounding:
        # Versions of the specification differ on whether these types saturate.
        return result.with_error(np.abs(widened(value.array)) > op.format.largest, ANYTHING)
    return result


def _to_integer(machine: Machine, op: Operation, value: Data) -> Data:
    """Round to the nearest integer that the type has."""
    domain, unsigned = machine.domain, is_unsigned(op.type)
    require(machine, op, ~domain.floating("fp.isNaN")(value.array), "converts a NaN to an integer")
    lowest, highest = (
        domain.typed(wrap(end, op.width), op.type) for end in numbers.range_of(op.width, unsigned=unsigned)
    )

    def nearest(number: np.ndarray) -> np.ndarray:
        whole, fits = domain.to_integer(
            domain.library_function("roundeven", np.rint)(number), op.width, unsigned=unsigned
        )
        return domain.ite(fits, whole, domain.ite(domain.floating("fp.lt")(number, 0.0), lowest, highest))  # type: ignore[no-any-return]

    return integer_result(machine, op, nearest, value)


def _rounds_twice(op: Operation) -> bool:
    mode = case_of(op, "rounding_mode")
    if mode == "INEXACT_ROUND":
        raise op.lacking("with INEXACT_ROUND, which may give either of two integers")
    return mode == "DOUBLE_ROUND" or bool(op.integer("double_round"))


@operator("rescale")
def rescale(machine: Machine, op: Operation, value: Data, *others: Data) -> Data:
    if len(others) != 4:
        raise op.lacking("with the attributes that it had before LLVM 21")
    multipliers, shifts, input_point, output_point = others
    old, is_32_bit, rounds_twice = op.operand_types[0], bool(op.integer("scale32")), _rounds_twice(op)
    from_unsigned = bool(op.integer("input_unsigned")) or is_unsigned(old)
    to_unsigned = bool(op.integer("output_unsigned")) or is_unsigned(op.type)
    is_wide = max(width_of(old), op.width) > 16
    is_allowed = not ((from_unsigned and to_unsigned) or (is_wide and (from_unsigned or to_unsigned)))
    machine.require_if_strict(is_allowed, "invalid-operand", f"{op.name} cannot be unsigned with these types")
    require(machine, op, width_of(old) <= 32 if is_32_bit else not rounds_twice, "has a scale that does not suit it")
    channels = value.shape[-1:] if op.integer("per_channel") else (1,)
    for one in (multipliers, shifts):
        require_equal("size-mismatch", f"{op.name} has the wrong number of scales", one.shape, channels)
    scale = [
        converted(machine, op, one if channels != (1,) else one[0], type_, I64)
        for one, type_ in zip(others[:2], op.operand_types[1:], strict=False)
    ]
    machine.checked_shape(value.shape)
    value = converted(machine, op, value, old, I64, unsigned=from_unsigned)
    value = applied(machine, "subi", I64, value, _zero_point(machine, op, input_point, old, unsigned=from_unsigned))
    result = converted(
        machine,
        op,
        numbers.scaled(machine, op, value, *scale, is_32_bit=is_32_bit, rounds_twice=rounds_twice),
        I32,
        I64,
    )
    result = applied(
        machine, "addi", I64, result, _zero_point(machine, op, output_point, op.type, unsigned=to_unsigned)
    )
    numbers.narrowed(machine, op, result, I64, I32)
    return numbers.clipped(machine, op, result, I64, op.type, unsigned=to_unsigned)


def _zero_point(machine: Machine, op: Operation, tensor: Data, type_: Type, *, unsigned: bool) -> Data:
    point = converted(machine, op, scalar(machine, op, tensor), type_, I64, unsigned=unsigned)
    if width_of(type_) != 8:
        is_allowed = machine.domain.equal(point.array, 0) | machine.domain.equal(
            point.array, 32768 * (unsigned and width_of(type_) == 16)
        )
        require(machine, op, is_allowed, "has a zero point, which its type cannot have")
    return point


@operation("tosa.apply_scale", lanes=True)
def apply_scale(machine: Machine, op: Operation, *operands: Data) -> Data:
    """The step of `rescale` that lowerings share. They also use it for `mul`, whose operands may be negative."""
    value, multiplier, shift = map(functools.partial(converted, machine, op), operands, op.operand_types, [I64] * 3)
    if machine.settings.is_strict:
        is_32_bit = width_of(op.operand_types[0]) <= 32
        result = numbers.scaled(
            machine, op, value, multiplier, shift, is_32_bit=is_32_bit, rounds_twice=_rounds_twice(op)
        )
        return converted(machine, op, result, I32, op.type)
    return converted(
        machine,
        op,
        numbers.shifted_product(machine, value, multiplier, shift, rounds_twice=_rounds_twice(op)),
        I64,
        op.type,
    )


def unscaled(machine: Machine, op: Operation, data: Data, scales: Data, type_: Type, wide: Type) -> Data:
    """Numbers in blocks along the last dimension, each times its block's scale."""
    if not isinstance(element_of(type_), FloatType):
        raise op.lacking(f"on {element_of(type_)}")
    block = int("".join(filter(str.isdigit, str(op.attribute("block_size")).partition("<")[2])))
    whole = moved(lambda array: np.repeat(array, block, axis=-1), scales)
    require_equal("size-mismatch", f"the scales of {op.name} do not fit its data", whole.shape, data.shape)
    factors = (computed(machine.domain.round(one.array, format_of(wide)), one) for one in (data, whole))
    return numbers.product(machine, wide, *factors)


@operator("cast_from_block_scaled")
def cast_from_block_scaled(machine: Machine, op: Operation, data: Data, scales: Data) -> Data:
    return unscaled(machine, op, data, scales, op.operand_types[0], op.type)
