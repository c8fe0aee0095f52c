"""Bounds on the rounding of a sum or a product that hold for every order and grouping of its terms.

The bound that a run adds up step by step holds only for its own order. That is enough when both programs are
interpreted, but code on the JIT brings no bound with it.
"""

from typing import Any

import numpy as np

from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data, format_of
from testbench.interpret.floats import Format, widened
from testbench.interpret.liberties import Liberty
from testbench.interpret.machine import Machine
from testbench.interpret.program import Block
from testbench.ir.types import Type
from testbench.values.types import Array

_FLOAT64_DIGITS = 53


def _magnitudes(terms: Array, neutral: float) -> Array:
    """The size of each term, with `neutral` for zeros, infinities and NaNs, which need no rounding."""
    return np.where(np.isfinite(terms) & (terms != 0), np.abs(widened(terms)), neutral)


def _lowest_bits(magnitudes: Array) -> Array:
    """The largest power of two that divides each number, and infinity for zero."""
    fractions, exponents = np.frexp(magnitudes)
    digits = np.ldexp(fractions, _FLOAT64_DIGITS).astype(np.int64)
    return np.where(digits == 0, np.inf, np.ldexp((digits & -digits).astype(np.float64), exponents - _FLOAT64_DIGITS))


class _Sum:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._reach, self._count, self._lowest_bit = np.zeros(shape), np.zeros(shape), np.full(shape, np.inf)

    def take(self, terms: Array, where: Any) -> None:
        magnitudes = _magnitudes(terms, 0.0)
        self._reach[where] += magnitudes
        self._count[where] += magnitudes != 0
        self._lowest_bit[where] = np.minimum(self._lowest_bit[where], _lowest_bits(magnitudes))

    def bound(self, format_: Format) -> Array:
        # Every partial sum is a multiple of the lowest bit of any term, and is no larger than the reach.
        is_exact = self._reach < self._lowest_bit * 2.0 ** (format_.fraction_bits + 1)
        bound = np.where(is_exact, 0.0, np.maximum(self._count - 1, 0) * format_.step_at(self._reach) / 2)
        return np.where(self._reach > format_.largest, ANYTHING, bound)


class _Product:
    def __init__(self, shape: tuple[int, ...]) -> None:
        # These are the products of the terms' odd parts, of the terms above one, and of those below.
        self._odd, self._large, self._small = np.ones(shape), np.ones(shape), np.ones(shape)
        self._count, self._is_special = np.zeros(shape), np.zeros(shape, bool)

    def take(self, terms: Array, where: Any) -> None:
        magnitudes = _magnitudes(terms, 1.0)
        self._odd[where] *= magnitudes / _lowest_bits(magnitudes)
        self._large[where] *= np.maximum(magnitudes, 1.0)
        self._small[where] *= np.minimum(magnitudes, 1.0)
        self._count[where] += 1
        self._is_special[where] |= ~np.isfinite(terms) | (terms == 0)

    def bound(self, format_: Format) -> Array:
        # A product needs as many digits as that of its terms' odd parts has.
        is_exact = self._is_special | (self._odd < 2.0 ** (format_.fraction_bits + 1))
        bound = np.where(is_exact, 0.0, self._count * format_.step_at(self._large * self._small))
        may_leave_range = (self._large > format_.largest) | (self._small < 2.0 ** (1 - format_.bias))
        return np.where(may_leave_range, ANYTHING, bound)


# No other kind of reduction rounds.
_KINDS: dict[str, type[_Sum | _Product]] = {"addf": _Sum, "subf": _Sum, "mulf": _Product}


class Reduction:
    """Gathers the terms of many reductions side by side. It does nothing unless they round and the run tracks that."""

    def __init__(self, machine: Machine, kind: str | None, start: Data) -> None:
        """`kind` names the operation of `arith` that combines the terms, and `start` has the shape of the totals."""
        self._terms = _KINDS[kind](start.shape) if machine.settings.tracks_rounding and kind in _KINDS else None
        if self._terms:
            machine.liberties |= Liberty.PRODUCTS if kind == "mulf" else Liberty.SUMS
        self.take(start)

    def take(self, terms: Data, where: Any = ...) -> None:
        """Give one more term to each of the totals at `where`."""
        if self._terms:
            self._terms.take(np.asarray(terms.array), where)

    def with_bound(self, totals: Data, type_: Type) -> Data:
        """Add to the totals the error bound that covers every order."""
        if not self._terms:
            return totals
        return totals.with_error_added(self._terms.bound(format_of(type_))).with_error(True, EITHER_ZERO)


def accumulation(body: Block, total: str, yielded: str) -> tuple[str | None, str]:
    """The kind of reduction by which a loop's body gets from one total to the next, and the name of its term.

    The kind is None if the body does not yield the total combined with one other value.
    """
    for op in body.body:
        if op.results == [yielded] and len(op.operands) == 2 and op.operands.count(total) == 1:
            return op.name.removeprefix("arith."), op.operands[1 - op.operands.index(total)]
    return None, yielded
