"""The ways in which a float operation may be allowed to round otherwise than the interpreter does."""

from enum import Flag, auto

from testbench.interpret.program import Operation

_ALL_FAST_MATH = frozenset({"reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"})


class Liberty(Flag):
    NONE = 0
    # The operation may keep more digits than its type has, or be fused with the next. Its own bound covers that.
    DIGITS = auto()
    # With these, a pass may put other operations in its place, whose rounding depends on the order that it chose.
    SUMS = auto()
    PRODUCTS = auto()
    FORMULAS = auto()


REGROUPING = Liberty.SUMS | Liberty.PRODUCTS | Liberty.FORMULAS


def fast_math(op: Operation) -> frozenset[str]:
    flags = op.keywords("fastmath") or op.keywords("fastmathFlags")
    return _ALL_FAST_MATH if "fast" in flags else flags
