"""The real functions that the `math` dialect and libm have in common, under libm's names for them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from testbench.interpret import rounding
from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data, format_of
from testbench.interpret.elementwise import float_result
from testbench.interpret.floats import widened
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.ir.types import Type

# Trying the ends of an operand's bound shows how far a sine moves only while that bound is small beside its period.
_WIDEST_BOUND_IN_A_PERIOD = 0.25


@dataclass(frozen=True)
class RealFunction:
    name: str
    # It takes and gives float64.
    compute: Callable[..., Any]
    arity: int = 1
    ulps: float = rounding.LIBRARY_ULPS
    has_pole: bool = False
    is_periodic: bool = False
    is_exact: Callable[..., Any] | None = None
    # Whether MLIR defines it by a formula that adds or subtracts one, and lowers it so. Near zero that loses digits.
    passes_through_one: bool = False

    def apply(self, machine: Machine, op: Operation, *operands: Data, type_: Type) -> Data:
        """Compute in float64, and round once to this type."""
        function, format_ = machine.domain.library_function(self.name, self.compute), format_of(type_)
        result = float_result(
            machine,
            op,
            function,
            *operands,
            ulps=self.ulps,
            is_exact=self.is_exact,
            has_pole=self.has_pole,
            format_=format_,
        )
        if self.passes_through_one and machine.settings.tracks_rounding:
            result = result.with_error_added(self.ulps * format_.step_at(1.0))
        bound = operands[0].marks.error
        if not self.is_periodic or bound is None:
            return result
        is_unbounded = bound > _WIDEST_BOUND_IN_A_PERIOD
        if self.compute is np.tan:
            is_unbounded |= (bound > EITHER_ZERO) & (2 * bound >= np.abs(np.cos(widened(operands[0].array))))
        return result.with_error(is_unbounded, ANYTHING)


def _each(function: Callable[..., float], arity: int = 1) -> Callable[..., Any]:
    """Lift a function of Python's floats, for which NumPy has none, to arrays."""
    lifted = np.frompyfunc(function, arity, 1)
    return lambda *arrays: np.asarray(lifted(*arrays), np.float64)


def _round_half_away(numbers: Any) -> Any:
    # Adding a half first would round twice.
    whole = np.trunc(numbers)
    return np.where(np.abs(numbers - whole) >= 0.5, whole + np.copysign(1.0, numbers), whole)


def _narrow_fma(left: Any, right: Any, addend: Any) -> Any:
    """For numbers of at most 32 bits, whose product float64 holds. An inexact sum is moved to its odd neighbour.

    Rounding that to a narrower format gives the same as rounding the true sum.
    """
    product = left * right
    total = np.asarray(product + addend)
    addends_share = total - product
    lost = (product - (total - addends_share)) + (addend - addends_share)
    must_move = np.isfinite(total) & (lost != 0) & (total.view(np.int64) & 1 == 0)
    return np.where(must_move, np.nextafter(total, np.copysign(np.inf, lost)), total)


def _wide_fma(left: float, right: float, addend: float) -> float:
    if not (math.isfinite(left) and math.isfinite(right)) or left == 0 or right == 0:
        return left * right + addend
    if not math.isfinite(addend):
        return addend
    total = Fraction(left) * Fraction(right) + Fraction(addend)
    try:
        return float(total)
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def _is_exact_fma(result: Any, left: Any, right: Any, addend: Any) -> Any:
    product = left * right
    return rounding.is_exact_product(product, left, right) & rounding.is_exact_sum(result, product, addend)


def fused_multiply_add(machine: Machine, op: Operation, left: Data, right: Data, addend: Data, type_: Type) -> Data:
    """`left * right + addend`, rounded once. Its bound also covers a program that rounds the product first."""
    format_ = format_of(type_)
    fuse = _each(_wide_fma, 3) if format_.width == 64 else _narrow_fma
    result = RealFunction("fma", fuse, 3, ulps=1, is_exact=_is_exact_fma).apply(
        machine, op, left, right, addend, type_=type_
    )
    if not machine.settings.tracks_rounding:
        return result
    factors = widened(left.array), widened(right.array)
    product = format_.round(np.asarray(factors[0] * factors[1]))
    is_rounded = np.isfinite(factors[0]) & np.isfinite(factors[1])
    is_rounded &= ~(rounding.is_exact_product(widened(product), *factors) & np.isfinite(product))
    loss = np.where(is_rounded, np.where(np.isfinite(product), format_.step_at(product), ANYTHING), 0.0)
    return result.with_error_added(loss)


_FUNCTIONS = [
    *(RealFunction(name, getattr(np, name)) for name in ("cbrt", "cosh", "exp", "exp2", "sinh", "tanh")),
    *(RealFunction(f"a{name}", getattr(np, f"arc{name}")) for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")),
    *(RealFunction(name, getattr(np, name), is_periodic=True) for name in ("cos", "sin", "tan")),
    *(RealFunction(name, getattr(np, name), has_pole=True) for name in ("log", "log10", "log2")),
    *(RealFunction(name, getattr(np, name), passes_through_one=True) for name in ("expm1", "log1p")),
    *(RealFunction(name, getattr(np, name), ulps=0) for name in ("ceil", "fabs", "floor", "sqrt", "trunc")),
    *(RealFunction(name, np.rint, ulps=0) for name in ("nearbyint", "rint", "roundeven")),
    *(RealFunction(name, _each(getattr(math, name))) for name in ("erf", "erfc")),
    RealFunction("atan2", np.arctan2, arity=2, has_pole=True),
    RealFunction("copysign", np.copysign, arity=2, ulps=0),
    RealFunction("fmod", np.fmod, arity=2, ulps=0, has_pole=True),
    RealFunction("hypot", np.hypot, arity=2),
    # Unlike `np.power`, this never takes a root for a power of a half, which differs at -0 and at minus infinity.
    RealFunction("pow", np.float_power, arity=2, has_pole=True),
    RealFunction("round", _round_half_away, ulps=0),
    RealFunction("rsqrt", lambda numbers: 1 / np.sqrt(numbers), has_pole=True),
]
FUNCTIONS = {function.name: function for function in _FUNCTIONS}
