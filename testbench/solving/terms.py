"""Terms: expressions over variables, with SMT-LIB's operators. Two that are built alike are the same object."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, Final, TypeAlias

import numpy as np

from testbench.interpret.data import element_of, width_of
from testbench.ir.types import FloatType, Type
from testbench.solving import evaluation

# The width of a bit vector, the name of a float type, or BOOL.
Sort: TypeAlias = int | str
BOOL: Final = "Bool"

_COMMUTATIVE = frozenset(
    {"and", "or", "xor", "=", "bvadd", "bvmul", "bvand", "bvor", "bvxor"}
    | {"fp.add", "fp.mul", "fp.eq", "fp.max", "fp.min", "maximum", "minimum"}
)
# A second operand with which each operator gives its first.
_NEUTRAL = {"and": True, "or": False, "xor": False, "bvmul": 1, "bvand": -1}
_NEUTRAL |= dict.fromkeys(("bvadd", "bvsub", "bvor", "bvxor", "bvshl", "bvlshr", "bvashr"), 0)
_ABSORBING = {"and": False, "or": True, "bvmul": 0, "bvand": 0, "bvor": -1}

_serials = itertools.count()
_made: dict[tuple[Any, ...], "Term"] = {}
# Python asks this for the truth of a condition, as when NumPy tests an array of terms for zeros.
deciding: ContextVar[Callable[["Term"], bool]] = ContextVar("deciding")


class Term:
    """A variable, a constant, or an operator with its operands. `detail` is a name, a value or a rounding mode.

    It has no arithmetic and converts to no number. So semantics that are not written for terms raise a TypeError,
    and cannot give a wrong term.
    """

    __slots__ = ("detail", "operands", "operator", "serial", "sort")

    def __init__(self, operator: str, sort: Sort, operands: tuple["Term", ...] = (), detail: Any = None) -> None:
        self.operator, self.sort, self.operands, self.detail = operator, sort, operands, detail
        # It is larger than that of each operand.
        self.serial = next(_serials)

    @property
    def is_constant(self) -> bool:
        return self.operator == "constant"

    def __repr__(self) -> str:
        return f"<term {self.serial}>"

    def __bool__(self) -> bool:
        condition = self if self.sort == BOOL else self != 0
        return bool(condition.detail) if condition.is_constant else deciding.get()(condition)

    def __eq__(self, other: object) -> "Term":  # type: ignore[override]
        return self._with("fp.eq" if is_float(self.sort) else "=", other, BOOL)

    def __ne__(self, other: object) -> "Term":  # type: ignore[override]
        return NotImplemented if isinstance(other, np.ndarray) else ~(self == other)

    def __invert__(self) -> "Term":
        return applied("not", BOOL, as_term(self, BOOL))

    def __and__(self, other: object) -> "Term":
        return self._with("and", other, BOOL, BOOL)

    def __or__(self, other: object) -> "Term":
        return self._with("or" if self.sort == BOOL else "bvor", other, self.sort)

    def __xor__(self, other: object) -> "Term":
        return self._with("xor", other, BOOL, BOOL)

    __rand__, __ror__, __rxor__, __hash__ = __and__, __or__, __xor__, object.__hash__

    def _with(self, operator: str, other: object, sort: Sort, operands_sort: Sort | None = None) -> "Term":
        if isinstance(other, np.ndarray):
            return NotImplemented  # type: ignore[no-any-return]
        return applied(operator, sort, as_term(self, operands_sort or self.sort), as_term(other, self.sort))


TRUE, FALSE = Term("constant", BOOL, detail=True), Term("constant", BOOL, detail=False)


def forget_terms() -> None:
    """Free the terms of earlier proofs. None of them may be used again."""
    _made.clear()


def count_of_terms() -> int:
    return len(_made)


def is_float(sort: Sort) -> bool:
    return isinstance(sort, str) and sort != BOOL


def sort_of(type_: Type) -> Sort:
    element = element_of(type_)
    return element.name if isinstance(element, FloatType) else width_of(element)


def shared(operator: str, sort: Sort, operands: tuple[Term, ...], detail: Any = None) -> Term:
    """The one term that has these parts, with no simplification."""
    # The text tells the two zeros apart, and makes all NaNs one.
    key = operator, sort, repr(detail) if type(detail) is float else detail, *[one.serial for one in operands]
    if (term := _made.get(key)) is None:
        term = _made[key] = Term(operator, sort, operands, detail)
    return term


def variable(name: Any, width: int) -> Term:
    return shared("variable", width, (), name)


def as_term(value: Any, sort: Sort) -> Term:
    """A term as it is, or the constant for a number."""
    if isinstance(value, Term):
        if value.sort != sort:
            raise TypeError(f"a term of the sort {value.sort} is used as {sort}")
        return value
    if isinstance(sort, int):
        half = 1 << (sort - 1)
        return shared("constant", sort, (), (int(value) + half) % (2 * half) - half)
    return (TRUE if value else FALSE) if sort == BOOL else shared("constant", sort, (), float(value))


def applied(operator: str, sort: Sort, *operands: Term, detail: Any = None) -> Term:
    """The term for an operator on these operands, or a simpler one that is equal to it for all values."""
    constants = sum(one.operator == "constant" for one in operands)
    if constants == len(operands):
        numbers = [evaluation.held(one.detail, one.sort) for one in operands]
        return as_term(evaluation.computed(Term(operator, sort, operands, detail), numbers), sort)
    if operator in _COMMUTATIVE:
        left, right = operands
        if left.is_constant or (not constants and left.serial > right.serial):
            operands = right, left
    simpler = _simplified(operator, sort, operands)
    return shared(operator, sort, operands, detail) if simpler is None else simpler


def _simplified(operator: str, sort: Sort, operands: tuple[Term, ...]) -> Term | None:
    first, last = operands[0], operands[-1]
    if operator == "ite":
        if first.is_constant or operands[1] is last:
            return operands[1] if first is TRUE else last
        return applied("ite", sort, first.operands[0], last, operands[1]) if first.operator == "not" else None
    if (operator, first.operator) in (("not", "not"), ("to_bits", "from_bits")):
        return first.operands[0]
    if first is last and operator in ("=", "and", "or"):
        return TRUE if operator == "=" else first
    if not last.is_constant:
        return None
    if operator in _NEUTRAL and last.detail == _NEUTRAL[operator]:
        return first
    if operator in _ABSORBING and last.detail == _ABSORBING[operator]:
        return last
    if operator == "xor":
        return ~first
    if operator == "=" and first.operator == "ite" and all(one.is_constant for one in first.operands[1:]):
        # This turns an `i1` back into the condition that it was made from.
        condition, chosen, other = first.operands
        return condition if chosen is last else ~condition if other is last else FALSE
    return None


def all_of(conditions: Iterable[Any]) -> Term:
    conjunction = TRUE
    for condition in conditions:
        conjunction &= condition
    return conjunction


def within(roots: Iterable[Term], known: Mapping[int, object] = {}) -> list[Term]:
    """These terms and all that they are made of, with operands first. Those with a serial in `known` are left out."""
    found: dict[int, Term] = {}
    pending = list(roots)
    while pending:
        term = pending.pop()
        if term.serial not in found and term.serial not in known:
            found[term.serial] = term
            pending += term.operands
    return [found[serial] for serial in sorted(found)]


def variables_in(roots: Iterable[Term]) -> list[Term]:
    return [term for term in within(roots) if term.operator == "variable"]


def rebuilt(term: Term, replacements: Mapping[int, Term]) -> Term:
    """The term on the replacements of its operands, which are given by serial."""
    operands = [replacements[one.serial] for one in term.operands]
    is_same = all(new is old for new, old in zip(operands, term.operands, strict=True))
    return term if is_same else applied(term.operator, term.sort, *operands, detail=term.detail)


def substituted(root: Term, replacements: dict[int, Term]) -> Term:
    """Replace the terms with these serials throughout. Each term that is met on the way is added to `replacements`."""
    for term in within([root], replacements):
        new = rebuilt(term, replacements)
        replacements[term.serial] = replacements.get(new.serial, new)
    return replacements[root.serial]
