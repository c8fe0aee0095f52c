"""The primitives in which scalar semantics are written, computed with NumPy. Most are named as in SMT-LIB.

A primitive takes and gives the arrays of `Data`, and takes Python's integers as literals. A test gives a *condition*,
which is combined with `&`, `|`, `^` and `~`, and which only the machine may turn into a `bool`. So a subclass can put
terms in the arrays, and the semantics stay as they are.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from testbench.interpret.floats import Format, widened
from testbench.interpret.integers import exact, from_truth, wrap
from testbench.ir.types import Type

Primitive = Callable[..., Any]

_FLOAT64_DIGITS = 53


def _remainder(dividend: Any, divisor: Any) -> Any:
    """The remainder that has the sign of the dividend."""
    return abs(dividend) % abs(divisor) * (1 - 2 * (dividend < 0))


# These do not depend on whether their operands are signed, and may overflow int64.
_WRAPPING = {f"bv{name.strip('_')}": getattr(operator, name) for name in ("add", "sub", "mul", "and_", "or_", "xor")}
_SIGNED: dict[str, Primitive] = {
    "bvsdiv": lambda dividend, divisor: (dividend - _remainder(dividend, divisor)) // divisor,
    "bvsrem": _remainder,
    "bvshl": operator.lshift,
    "bvashr": operator.rshift,
}
_UNSIGNED = {"bvudiv": operator.floordiv, "bvurem": operator.mod, "bvlshr": operator.rshift}


def _on_integers(width: int, name: str, left: Any, right: Any) -> Any:
    if name in _WRAPPING:
        return wrap(_WRAPPING[name](left, right), width)
    unsigned = name.startswith(("bvu", "bvl"))
    function = _SIGNED.get(name) or _UNSIGNED.get(name)
    if function or unsigned:
        left, right = exact(left, width, unsigned=unsigned), exact(right, width, unsigned=unsigned)
    return wrap(function(left, right), width) if function else np.bool_(getattr(operator, name[3:])(left, right))


_BIT_COUNTS: dict[str, Callable[[int, int], int]] = {
    "ctlz": lambda bits, width: width - bits.bit_length(),
    "cttz": lambda bits, width: (bits & -bits).bit_length() - 1 if bits else width,
    "ctpop": lambda bits, _width: bits.bit_count(),
}


def _maximum(left: Any, right: Any) -> Any:
    """IEEE 754's maximum, which is NaN if either operand is, and for which -0 is less than +0."""
    return np.where(left == right, np.where(np.signbit(left), right, left), np.maximum(left, right))


_ON_FLOATS: dict[str, Primitive] = {
    **{f"fp.{name}": getattr(operator, name) for name in ("add", "sub", "mul", "neg", "eq", "lt", "gt")},
    "fp.div": operator.truediv,
    "fp.leq": operator.le,
    "fp.geq": operator.ge,
    "fp.max": np.fmax,
    "fp.min": np.fmin,
    # A fast-math flag asks these two of every operand, and they do not hold of an integer.
    "fp.isNaN": lambda number: number.dtype.kind in "fc" and np.isnan(number),
    "fp.isInfinite": lambda number: number.dtype.kind in "fc" and np.isinf(number),
    # SMT-LIB lacks these.
    "fmod": np.fmod,
    "maximum": _maximum,
    "minimum": lambda left, right: -_maximum(-left, -right),
}


def _with_sticky_bit(number: int) -> int:
    """Shorten an integer to what float64 holds, in such a way that rounding it again is like rounding it once."""
    dropped = max(abs(number).bit_length() - _FLOAT64_DIGITS, 0)
    kept, rest = divmod(abs(number), 1 << dropped)
    magnitude = (kept | (rest != 0)) << dropped
    return -magnitude if number < 0 else magnitude


class Domain:
    def ite(self, condition: Any, chosen: Any, other: Any) -> Any:
        return np.where(condition, chosen, other)

    def typed(self, number: Any, type_: Type) -> Any:
        """Say of which type these numbers are. `ite` needs that to choose between two literals in one term."""
        return number

    def equal(self, left: Any, right: Any) -> Any:
        """Whether two integers are equal."""
        return np.bool_(left == right)

    def from_truth(self, condition: Any) -> Any:
        """The `i1` of a condition."""
        return from_truth(condition)

    def bit_vectors(self, width: int) -> Primitive:
        """A function that applies a binary primitive, such as "bvadd" or "bvult", to integers of this width.

        The caller rules out a divisor of zero, and a shift by the width or more.
        """
        return functools.partial(_on_integers, width)

    def resize(self, number: Any, old_width: int, new_width: int, *, unsigned: bool = False) -> Any:
        """Truncate an integer, or extend it with zeros or with its sign."""
        return wrap(exact(number, old_width, unsigned=True) if unsigned else number, new_width)

    def count_bits(self, name: str, number: Any, width: int) -> Any:
        """The number of leading zeros ("ctlz"), of trailing zeros ("cttz") or of ones ("ctpop")."""
        return wrap(np.frompyfunc(_BIT_COUNTS[name], 2, 1)(exact(number, width, unsigned=True), width), width)

    def to_int(self, number: Any) -> Any:
        """An `index` as a mathematical integer, on which Python's operators work. Lanes stay in int64."""
        return number if number.shape else int(number)

    def from_int(self, number: Any) -> Any:
        return wrap(number, 64)

    def floating(self, name: str) -> Primitive:
        """A primitive on floats, such as "fp.add" or "fp.lt". A float that it gives goes through `round` next."""
        return _ON_FLOATS[name]

    def library_function(self, name: str, compute: Primitive) -> Primitive:
        """A function such as "exp", which `compute` defines in double precision. The name identifies it."""
        return lambda *numbers: compute(*map(widened, numbers))

    def round(self, number: Any, format_: Format, to_whole: Primitive = np.rint) -> Any:
        """Convert a float, or each part of a complex number, to a format. `Format.round` explains `to_whole`."""
        number = np.asarray(number)
        if number.dtype.kind == "c":
            return number.astype(np.result_type(format_.dtype, np.complex64), copy=False)
        return format_.round(number, to_whole)

    def to_float(self, number: Any, width: int, format_: Format, *, unsigned: bool) -> Any:
        number = exact(number, width, unsigned=unsigned)
        if width > _FLOAT64_DIGITS and format_.width < 64:
            number = np.frompyfunc(_with_sticky_bit, 1, 1)(number)
        return format_.round(np.asarray(number).astype(np.float64))

    def to_integer(self, number: Any, width: int, *, unsigned: bool) -> tuple[Any, Any]:
        """Round a float towards zero. Return the integer, and the condition that it fits the width."""
        whole, lowest = np.trunc(widened(number)), 0.0 if unsigned else -(2.0 ** (width - 1))
        fits = (whole >= lowest) & (whole < lowest + 2.0**width)
        whole = np.where(fits, whole, 0.0)
        return wrap(whole.astype(np.int64) if width < 64 else np.frompyfunc(int, 1, 1)(whole), width), fits

    def to_bits(self, number: Any, format_: Format) -> Any:
        return wrap(format_.to_bits(number).astype(np.int64), format_.width)

    def from_bits(self, bits: Any, format_: Format) -> Any:
        return format_.from_bits(bits)
