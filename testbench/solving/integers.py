"""Mathematical integers on terms, for affine expressions, which compute with Python's operators."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from testbench.solving.terms import BOOL, Term, applied, as_term

_INDEX_WIDTH = 64


def resized(term: Term, width: int, *, unsigned: bool = False) -> Term:
    if term.sort == width:
        return term
    return applied("resize", width, term, detail=unsigned and width > int(term.sort))


def _binary(combine: Callable[["Integer", "Integer"], Any], *, is_reflected: bool = False) -> Callable[..., Any]:
    def method(self: "Integer", other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if not isinstance(other, Integer):
            other = Integer(as_term(other, int(other).bit_length() + 1))
        return combine(other, self) if is_reflected else combine(self, other)

    return method


def _ring(name: str, width_for: Callable[[int, int], int]) -> Callable[["Integer", "Integer"], "Integer"]:
    def combine(left: "Integer", right: "Integer") -> "Integer":
        width = width_for(left.width, right.width)
        exact = applied(name, width, resized(left.exact, width), resized(right.exact, width))
        return Integer(exact, applied(name, _INDEX_WIDTH, left.wrapped, right.wrapped))

    return combine


def _comparison(name: str) -> Callable[["Integer", "Integer"], Term]:
    def compare(left: "Integer", right: "Integer") -> Term:
        width = max(left.width, right.width)
        return applied(name, BOOL, resized(left.exact, width), resized(right.exact, width))

    return compare


def _divided(dividend: "Integer", divisor: "Integer") -> tuple["Integer", "Integer"]:
    """The quotient rounded down, and the remainder that goes with it."""
    is_positive = divisor.exact.is_constant and divisor.exact.detail > 0
    # The lowest number over -1 needs one more bit.
    width = max(dividend.width, divisor.width) + (not is_positive)
    left, right, zero = resized(dividend.exact, width), resized(divisor.exact, width), as_term(0, width)
    quotient, rest = (applied(name, width, left, right) for name in ("bvsdiv", "bvsrem"))
    is_rounded_up = (rest != 0) & (applied("bvslt", BOOL, rest, zero) ^ applied("bvslt", BOOL, right, zero))
    lower, larger_rest = applied("bvsub", width, quotient, as_term(1, width)), applied("bvadd", width, rest, right)
    return (
        Integer(applied("ite", width, is_rounded_up, lower, quotient)),
        Integer(applied("ite", width, is_rounded_up, larger_rest, rest)),
    )


_sum, _difference = (_ring(name, lambda *widths: max(widths) + 1) for name in ("bvadd", "bvsub"))
_product = _ring("bvmul", operator.add)


class Integer:
    """`exact` is wide enough that nothing overflows. `wrapped` is its low 64 bits, built as a lowering builds them."""

    def __init__(self, exact: Term, wrapped: Term | None = None) -> None:
        self.exact, self.width = exact, int(exact.sort)
        self.wrapped = resized(exact, _INDEX_WIDTH) if wrapped is None else wrapped

    __add__ = __radd__ = _binary(_sum)
    __mul__ = __rmul__ = _binary(_product)
    __sub__, __rsub__ = _binary(_difference), _binary(_difference, is_reflected=True)
    __divmod__ = _binary(_divided)
    __floordiv__ = _binary(lambda *pair: _divided(*pair)[0])
    __rfloordiv__ = _binary(lambda *pair: _divided(*pair)[0], is_reflected=True)
    __mod__ = _binary(lambda *pair: _divided(*pair)[1])
    __rmod__ = _binary(lambda *pair: _divided(*pair)[1], is_reflected=True)
    __lt__, __le__, __gt__, __ge__ = (_binary(_comparison(f"bvs{name}")) for name in ("lt", "le", "gt", "ge"))
    __eq__ = _binary(_comparison("="))
    __ne__ = _binary(lambda *pair: ~_comparison("=")(*pair))

    def __neg__(self) -> "Integer":
        return self * -1  # type: ignore[no-any-return]
