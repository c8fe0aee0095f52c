"""The `complex` dialect. A complex number has one error bound, which holds for each of its parts."""

import functools
from typing import Any

import numpy as np

from testbench.interpret import constants, rounding
from testbench.interpret.bits import from_bits, to_bits
from testbench.interpret.data import ANYTHING, Data, computed, dtype_of, element_of
from testbench.interpret.dialects.arith.floating import addf, mulf, subf
from testbench.interpret.domain import Primitive
from testbench.interpret.elementwise import elementwise, float_result, integer_result, with_either_zero
from testbench.interpret.floats import widened
from testbench.interpret.integers import from_truth
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation
from testbench.interpret.rounding import LIBRARY_ULPS, Accuracy
from testbench.ir.types import ComplexType, Type


def _joined(real: Any, imaginary: Any, dtype: Any = np.complex128) -> Any:
    # The sum `real + 1j * imaginary` would spoil infinities and the signs of zeros.
    array = np.empty(np.broadcast_shapes(np.shape(real), np.shape(imaginary)), dtype)
    array.real, array.imag = real, imaginary
    return array


def _parts(value: Data) -> tuple[Data, Data]:
    return computed(value.array.real, value), computed(value.array.imag, value)


@operation("complex.constant", lanes=True)
def constant(machine: Machine, op: Operation) -> Data:
    return Data(constants.numbers([part.literal for part in op.attribute("value").items], op.type).reshape(()))


@elementwise("complex.create")
def create(machine: Machine, op: Operation, real: Data, imaginary: Data) -> Data:
    return computed(_joined(real.array, imaginary.array, dtype_of(element_of(op.type))), real, imaginary)


@elementwise("complex.re", "complex.im")
def part(machine: Machine, op: Operation, value: Data) -> Data:
    return _parts(value)[op.name == "complex.im"]


@elementwise("complex.conj")
def conj(machine: Machine, op: Operation, value: Data) -> Data:
    return float_result(machine, op, np.conj, value)


@elementwise("complex.add", "complex.sub")
def part_by_part(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    combine = functools.partial(addf if op.name == "complex.add" else subf, machine, op)
    return create(machine, op, *map(combine, _parts(left), _parts(right)))


@elementwise("complex.mul")
def mul(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    (left_real, left_imaginary), (right_real, right_imaginary) = _parts(left), _parts(right)
    times = functools.partial(mulf, machine, op)
    real = subf(machine, op, times(left_real, right_real), times(left_imaginary, right_imaginary))
    imaginary = addf(machine, op, times(left_imaginary, right_real), times(left_real, right_imaginary))
    product = create(machine, op, real, imaginary)
    # Some lowerings recover an infinity from a product whose parts are NaN, and some do not.
    return product.with_error(~np.isfinite(product.array), ANYTHING) if machine.settings.tracks_rounding else product


@elementwise("complex.eq", "complex.neq")
def equality(machine: Machine, op: Operation, left: Data, right: Data) -> Data:
    test = np.equal if op.name == "complex.eq" else np.not_equal
    result = integer_result(machine, op, lambda one, other: from_truth(test(one, other)), left, right)
    return result.with_error(rounding.may_meet(left, right, scale=2), ANYTHING)


@elementwise("complex.bitcast")
def bitcast(machine: Machine, op: Operation, value: Data) -> Data:
    source: Type = op.operand_types[0]
    if source == op.type:
        return value
    if any(isinstance(type_, ComplexType) and dtype_of(type_) != np.complex64 for type_ in (source, op.type)):
        raise op.lacking(f"from {source} to {op.type}")
    if isinstance(source, ComplexType):
        low, high = (to_bits(machine, part, source.element) for part in _parts(value))
        return from_bits(machine, computed((high.array << 32) | (low.array & 0xFFFFFFFF), low, high), op.type)
    bits = to_bits(machine, value, source)
    halves = (from_bits(machine, computed(bits.array >> shift, bits), op.type.element) for shift in (0, 32))
    return create(machine, op, *halves)


def _inexact(name: str, function: Primitive, is_open: Primitive | None = None, slack: Primitive | None = None) -> None:
    """Register a function that libraries compute in different ways. The three functions take complex128.

    `is_open` says for which operands, with their bounds, the definition fixes no result. `slack` takes the result and
    the operands, and gives the size of the largest intermediate number that a fair formula loses digits of.
    """

    @elementwise(name)
    def execute(machine: Machine, op: Operation, *operands: Data) -> Data:
        primitive = machine.domain.library_function(name, function)
        result = float_result(machine, op, primitive, *operands, accuracy=Accuracy(LIBRARY_ULPS, has_pole=True))
        if not machine.settings.tracks_rounding:
            return result
        format_ = op.format
        wide = [widened(value.array) for value in (result, *operands)]
        if slack is not None:
            result = result.with_error_added(LIBRARY_ULPS * format_.step_at(slack(*wide)))
        for numbers in (one for one in wide if one.dtype.kind in "fc"):
            # The usual formulas square the parts, and so overflow or underflow long before the result does.
            size = np.abs(numbers)
            is_moderate = (size < format_.largest**0.5) & ((size == 0) | (size > 2 * format_.largest**-0.5))
            result = result.with_error(~is_moderate, ANYTHING)
        if is_open is not None:
            result = result.with_error(is_open(*operands), ANYTHING)
        return with_either_zero(machine, result)


def _is_on_cut(value: Data, end: float = 0.0) -> Any:
    """Whether a number could lie on the real axis at or below `end`, where roots and logarithms jump."""
    return (value.array.real - value.error_bounds <= end) & (np.abs(value.array.imag) <= value.error_bounds)


def _expm1(number: Any) -> Any:
    real = np.expm1(number.real) * np.cos(number.imag) - 2 * np.sin(number.imag / 2) ** 2
    return _joined(real, np.where(number.imag == 0, number.imag, np.exp(number.real) * np.sin(number.imag)))


def _log1p(number: Any) -> Any:
    near_zero = np.log1p(number.real * (2 + number.real) + number.imag**2) / 2
    real = np.where(np.abs(number) < 0.5, near_zero, np.log(np.hypot(1 + number.real, number.imag)))
    return _joined(real, np.arctan2(number.imag, 1 + number.real))


def _is_log1p_open(value: Data) -> Any:
    # Near -1, the usual formula cancels to the logarithm of zero.
    return _is_on_cut(value, end=-1.0) | (np.abs(1 + value.array) < np.finfo(value.array.dtype).eps ** 0.5)


def _sign(number: Any) -> Any:
    size = np.abs(number)
    return np.where(number == 0, number, _joined(number.real / size, number.imag / size))


def _atan2(y: Any, x: Any) -> Any:
    """Compute `-i log((x + iy) / sqrt(x^2 + y^2))`. With no root in the imaginary part, a zero there is exact."""
    imaginary = np.log(np.abs(x - 1j * y) / np.abs(x + 1j * y)) / 2
    return _joined(np.angle((x + 1j * y) / np.sqrt(x * x + y * y)), imaginary)


def _is_atan2_open(y: Data, x: Data) -> Any:
    wide_y, wide_x = widened(y.array), widened(x.array)
    squares, sizes = wide_x**2 + wide_y**2, np.abs(wide_x) ** 2 + np.abs(wide_y) ** 2
    # The formula has two branch cuts, and loses its digits where the squares cancel.
    margin = 1e-3
    is_near_cut = (np.abs(np.angle(squares)) > np.pi - margin) | (np.abs(_atan2(wide_y, wide_x).real) > np.pi - margin)
    return is_near_cut | (16 * np.abs(squares) <= sizes)


def _power(base: Any, power: Any) -> Any:
    return np.power(base, power.astype(np.complex128))


def _slack_of_power(result: Any, base: Any, power: Any) -> Any:
    return np.abs(result) * (1 + np.abs(power.astype(np.complex128)) * (1 + np.abs(np.log(base))))


def _is_power_open(base: Data, power: Data) -> Any:
    # The usual formula has a factor for each part of the power, and either may leave the range of the type.
    logarithm = np.log(widened(base.array))
    exponents = np.abs(power.array.real * logarithm.real) + np.abs(power.array.imag * logarithm.imag)
    return _is_on_cut(base) | (exponents > -np.log(np.finfo(base.array.dtype).tiny))


def _slack_of_tangent(result: Any, _angle: Any) -> Any:
    return 1 + np.abs(result) ** 2


def _is_beyond_exp(part: Any) -> Any:
    """Whether the square of this number's exponential overflows, which ruins formulas that divide by it."""
    return 4 * np.abs(part) > np.log(np.finfo(part.dtype).max)


_inexact("complex.abs", np.abs)
_inexact("complex.angle", np.angle, is_open=_is_on_cut)
_inexact("complex.atan2", _atan2, is_open=_is_atan2_open, slack=lambda result, _y, _x: 16 + np.abs(result))
_inexact("complex.cos", np.cos, slack=lambda _result, angle: np.cosh(angle.imag))
_inexact("complex.div", np.divide)
_inexact("complex.exp", np.exp)
_inexact("complex.expm1", _expm1, slack=lambda *_: 1.0)
_inexact("complex.log", np.log, is_open=_is_on_cut, slack=lambda *_: 1.0)
_inexact("complex.log1p", _log1p, is_open=_is_log1p_open, slack=lambda _result, number: 1 + 1 / np.abs(1 + number))
_inexact("complex.pow", _power, is_open=_is_power_open, slack=_slack_of_power)
_inexact("complex.powi", _power, is_open=lambda base, _power: base.array == 0, slack=_slack_of_power)
_inexact("complex.rsqrt", lambda number: 1 / np.sqrt(number), is_open=_is_on_cut)
_inexact("complex.sign", _sign)
_inexact("complex.sin", np.sin, slack=lambda _result, angle: np.cosh(angle.imag))
_inexact("complex.sqrt", np.sqrt, is_open=lambda value: _is_on_cut(value) & (value.array != 0))
_inexact("complex.tan", np.tan, is_open=lambda value: _is_beyond_exp(value.array.imag), slack=_slack_of_tangent)
_inexact("complex.tanh", np.tanh, is_open=lambda value: _is_beyond_exp(value.array.real), slack=_slack_of_tangent)
