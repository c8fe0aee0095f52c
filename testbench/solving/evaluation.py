"""The value of a term's operator on numbers. It comes from the interpreter's own primitives, so the two agree."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from testbench.interpret.domain import Domain, Primitive
from testbench.interpret.floats import FORMATS
from testbench.interpret.integers import wrap
from testbench.interpret.rounding import distance_between

if TYPE_CHECKING:
    from testbench.solving.terms import Sort, Term

_NUMBERS = Domain()
_CONNECTIVES = {"not": np.logical_not, "and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}
# What computes each library function, by its name and the float type that it gives.
LIBRARY: dict[tuple[str, "Sort"], Primitive] = {}


def held(number: Any, sort: "Sort") -> Any:
    """A number, or an array of integers, in the form in which the interpreter holds this sort."""
    if isinstance(sort, int):
        return wrap(number, sort)
    return FORMATS[sort].dtype(number) if sort in FORMATS else np.bool_(number)


def computed(term: "Term", numbers: Sequence[Any]) -> Any:
    """Apply the term's operator to numbers for its operands. Each may be an array of lanes."""
    operator, sort, first = term.operator, term.sort, numbers[0]
    operands_sort = term.operands[0].sort
    if operator in _CONNECTIVES:
        return _CONNECTIVES[operator](*numbers)
    if operator == "ite":
        return np.where(*numbers)
    with np.errstate(all="ignore"):
        if operator == "=":
            return distance_between(*map(np.asarray, numbers)) == 0
        if isinstance(operands_sort, int):
            return _on_integers(term, operands_sort, numbers)
        if operator == "to_bits":
            return _NUMBERS.to_bits(first, FORMATS[operands_sort])
        if operator in ("to_integer", "fits"):
            width, unsigned = term.detail
            return _NUMBERS.to_integer(first, width, unsigned=unsigned)[operator == "fits"]
        if operator == "convert":
            return _NUMBERS.round(first, FORMATS[str(sort)], term.detail)
        if operator == "library":
            result = _NUMBERS.library_function(term.detail, LIBRARY[term.detail, sort])(*numbers)
        else:
            result = _NUMBERS.floating(operator)(*numbers)
        return _NUMBERS.round(result, FORMATS[sort]) if sort in FORMATS else result


def _on_integers(term: "Term", width: int, numbers: Sequence[Any]) -> Any:
    operator, sort, first = term.operator, term.sort, numbers[0]
    if operator == "resize":
        return _NUMBERS.resize(first, width, int(sort), unsigned=term.detail)
    if operator == "to_float":
        return _NUMBERS.to_float(first, width, FORMATS[str(sort)], unsigned=term.detail)
    if operator == "from_bits":
        return _NUMBERS.from_bits(first, FORMATS[str(sort)])
    if len(numbers) == 1:
        return _NUMBERS.count_bits(operator, first, width)
    # The semantics rule out a divisor of zero and a shift that is too far, so any value will do there.
    second, bv = numbers[1], _NUMBERS.bit_vectors(width)
    if operator.endswith(("div", "rem")):
        second = np.where(second == 0, held(1, width), second)
    elif operator.endswith(("shl", "shr")):
        second = np.where(bv("bvuge", second, width), held(0, width), second)
    return bv(operator, first, second)
