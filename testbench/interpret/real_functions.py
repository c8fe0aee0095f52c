"""The real functions that the `math` dialect and libm have in common, under libm's names for them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from testbench.interpret import rounding
from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data
from testbench.interpret.elementwise import float_result
from testbench.interpret.floats import Format, round_half_away, widened
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.rounding import AS_A_LIBRARY, LIBRARY_ULPS, TO_THE_BIT, Accuracy

# Trying the ends of an operand's bound shows how far a sine moves only while that bound is small beside its period.
_WIDEST_BOUND_IN_A_PERIOD = 0.25


@dataclass(frozen=True)
class RealFunction:
    name: str
    # It takes and gives float64.
    compute: Callable[..., Any]
    accuracy: Accuracy = AS_A_LIBRARY
    arity: int = 1
    is_periodic: bool = False
    # Whether MLIR defines it by a formula that adds or subtracts one, and lowers it so. Near zero that loses digits.
    passes_through_one: bool = False

    def apply(self, machine: Machine, op: Operation, *operands: Data, format_: Format | None = None) -> Data:
        """Compute in float64, and round once to `format_` or the operation's type."""
        function, format_ = machine.domain.library_function(self.name, self.compute), format_ or op.format
        result = float_result(machine, op, function, *operands, accuracy=self.accuracy, format_=format_)
        if self.passes_through_one and machine.settings.tracks_rounding:
            result = result.with_error_added(self.accuracy.ulps * format_.step_at(1.0))
        bound = operands[0].marks.error
        if not self.is_periodic or bound is None:
            return result
        is_unbounded = bound > _WIDEST_BOUND_IN_A_PERIOD
        if self.compute is np.tan:
            is_unbounded |= (bound > EITHER_ZERO) & (2 * bound >= np.abs(np.cos(widened(operands[0].array))))
        return result.with_error(is_unbounded, ANYTHING)


def _each(function: Callable[..., float]) -> Callable[..., Any]:
    """Lift a function of Python's floats, for which NumPy has none, to arrays."""
    return np.vectorize(function, otypes=[np.float64])


def _narrow_fma(left: Any, right: Any, addend: Any) -> Any:
    """Fuse numbers of at most 32 bits, whose product float64 holds.

    An inexact sum is moved to its odd neighbour, which rounds to a narrower format as the true sum does.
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


class _FusedMultiplyAdd(RealFunction):
    def apply(self, machine: Machine, op: Operation, *operands: Data, format_: Format | None = None) -> Data:
        """Round `left * right + addend` once. With a liberty, the bound covers rounding the product first."""
        format_ = format_ or op.format
        fuse = _each(_wide_fma) if format_.width == 64 else self.compute
        result = RealFunction(self.name, fuse, self.accuracy).apply(machine, op, *operands, format_=format_)
        if not machine.settings.tracks_rounding:
            return result
        if not machine.settings.liberty_of(op):
            # A narrow type may be computed in f32, and only this operation can show that it was rounded twice.
            wide = np.asarray(fuse(*(widened(operand.array) for operand in operands)))
            twice = format_.round(wide.astype(np.result_type(format_.dtype, np.float32)))
            return result.with_error_added(rounding.distance_between(twice, np.asarray(result.array)))
        left, right = (widened(operand.array) for operand in operands[:2])
        product = format_.round(np.asarray(left * right))
        is_exact = rounding.is_exact_product(widened(product), left, right) & np.isfinite(product)
        loss = np.where(np.isfinite(product), format_.step_at(product), ANYTHING)
        return result.with_error_added(np.where(np.isfinite(left) & np.isfinite(right) & ~is_exact, loss, 0.0))


_WITH_A_POLE = Accuracy(LIBRARY_ULPS, has_pole=True)
_FUNCTIONS = [
    _FusedMultiplyAdd("fma", _narrow_fma, Accuracy(1, _is_exact_fma), arity=3),
    *(RealFunction(name, getattr(np, name)) for name in ("cbrt", "cosh", "exp", "exp2", "sinh", "tanh")),
    *(RealFunction(f"a{name}", getattr(np, f"arc{name}")) for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh")),
    *(RealFunction(name, getattr(np, name), is_periodic=True) for name in ("cos", "sin", "tan")),
    *(RealFunction(name, getattr(np, name), _WITH_A_POLE) for name in ("log", "log10", "log2")),
    *(RealFunction(name, getattr(np, name), passes_through_one=True) for name in ("expm1", "log1p")),
    *(RealFunction(name, getattr(np, name), TO_THE_BIT) for name in ("ceil", "fabs", "floor", "trunc")),
    *(RealFunction(name, np.rint, TO_THE_BIT) for name in ("nearbyint", "rint", "roundeven")),
    *(RealFunction(name, _each(getattr(math, name))) for name in ("erf", "erfc")),
    RealFunction("atan2", np.arctan2, _WITH_A_POLE, arity=2),
    RealFunction("copysign", np.copysign, TO_THE_BIT, arity=2),
    RealFunction("fmod", np.fmod, Accuracy(has_pole=True), arity=2),
    RealFunction("hypot", np.hypot, arity=2),
    # Unlike `np.power`, this never takes a root for a power of a half, which differs at -0 and at minus infinity.
    RealFunction("pow", np.float_power, _WITH_A_POLE, arity=2),
    RealFunction("round", round_half_away, TO_THE_BIT),
    RealFunction("sqrt", np.sqrt, Accuracy(1, rounding.is_exact_root)),
    RealFunction("rsqrt", lambda numbers: 1 / np.sqrt(numbers), _WITH_A_POLE),
]
FUNCTIONS = {function.name: function for function in _FUNCTIONS}
