"""The interpreter's primitives on arrays that may hold terms. An array without any is left to NumPy."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from testbench.interpret.domain import Domain, Primitive
from testbench.interpret.floats import FORMATS, Format
from testbench.ir.types import Type
from testbench.solving.evaluation import LIBRARY
from testbench.solving.integers import Integer, resized
from testbench.solving.terms import BOOL, FALSE, Sort, Term, applied, as_term, is_float, sort_of

_NAMES = {format_: name for name, format_ in FORMATS.items()}
_FLOAT_TESTS = ("fp.eq", "fp.lt", "fp.gt", "fp.leq", "fp.geq", "fp.isNaN", "fp.isInfinite")
# A float that is a plain number has no format of its own, and this one holds that of any other.
_WIDEST_FLOAT = "f64"


def _may_have_terms(arrays: Sequence[Any]) -> bool:
    return any(isinstance(one, Term | Integer) or getattr(one, "dtype", None) == np.dtype(object) for one in arrays)


def _each(build: Callable[..., Any], *arrays: Any) -> Any:
    """Apply a function to each element. A constant that it gives becomes a plain number again."""

    def element(*operands: Any) -> Any:
        built = build(*operands)
        return built.detail if isinstance(built, Term) and built.is_constant and built.sort != BOOL else built

    results = np.asarray(np.frompyfunc(element, len(arrays), 1)(*arrays), object)
    # Python's own booleans would not do among terms, since `~True` is -2.
    is_known = all(isinstance(one, Term) and one.is_constant for one in results.flat)
    return results.astype(bool) if is_known and results.size else results


def _sort_among(elements: Sequence[Any]) -> Sort | None:
    return next((one.sort for one in elements if isinstance(one, Term)), None)


def _chosen(condition: Any, chosen: Any, other: Any) -> Any:
    sort = _sort_among((chosen, other)) or (BOOL if isinstance(chosen, bool | np.bool_) else None)
    if sort is None:
        # Two plain numbers have no sort to make a term in, so the path decides between them.
        return chosen if repr(chosen) == repr(other) or condition else other
    return applied("ite", sort, as_term(condition, BOOL), as_term(chosen, sort), as_term(other, sort))


def _is_equal(left: Any, right: Any) -> Term:
    return as_term(left == right, BOOL)


def _on_floats(name: str, *elements: Any) -> Term:
    sort = _sort_among(elements) or _WIDEST_FLOAT
    if isinstance(sort, int):
        # A fast-math flag asks whether an integer is NaN.
        return FALSE
    return applied(name, BOOL if name in _FLOAT_TESTS else sort, *[as_term(one, sort) for one in elements])


def _rounded(sort: str, to_whole: Primitive, number: Any) -> Term:
    if isinstance(number, Term) and number.sort == sort:
        return number
    return applied("convert", sort, as_term(number, _sort_among([number]) or _WIDEST_FLOAT), detail=to_whole)


def _of_library(name: str, compute: Primitive, *elements: Any) -> Term:
    sort = _sort_among([one for one in elements if isinstance(one, Term) and is_float(one.sort)]) or _WIDEST_FLOAT
    LIBRARY[name, sort] = compute
    # The second operand of `powi` is the only integer that any of them takes.
    sorts = (sort, _sort_among(elements[1:]) or 64) if name == "powi" else (sort,) * len(elements)
    return applied("library", sort, *map(as_term, elements, sorts), detail=name)


def _either(on_numbers: Primitive, on_terms: Primitive) -> Primitive:
    return lambda *arrays: _each(on_terms, *arrays) if _may_have_terms(arrays) else on_numbers(*arrays)


class SymbolicDomain(Domain):
    def ite(self, condition: Any, chosen: Any, other: Any) -> Any:
        return _either(super().ite, _chosen)(condition, chosen, other)

    def typed(self, number: Any, type_: Type) -> Any:
        return np.asarray(np.frompyfunc(as_term, 2, 1)(number, np.array(sort_of(type_), object)), object)

    def equal(self, left: Any, right: Any) -> Any:
        return _either(super().equal, _is_equal)(left, right)

    def from_truth(self, condition: Any) -> Any:
        return _either(super().from_truth, lambda one: _chosen(one, as_term(-1, 1), 0))(condition)

    def bit_vectors(self, width: int) -> Primitive:
        on_numbers = super().bit_vectors(width)

        def primitive(name: str, left: Any, right: Any) -> Any:
            if not _may_have_terms((left, right)):
                return on_numbers(name, left, right)
            sort = BOOL if name[3:] in ("lt", "le", "gt", "ge") else width
            return _each(lambda *pair: applied(name, sort, *[as_term(one, width) for one in pair]), left, right)

        return primitive

    def resize(self, number: Any, old_width: int, new_width: int, *, unsigned: bool = False) -> Any:
        if not _may_have_terms([number]):
            return super().resize(number, old_width, new_width, unsigned=unsigned)
        return _each(lambda one: resized(as_term(one, old_width), new_width, unsigned=unsigned), number)

    def count_bits(self, name: str, number: Any, width: int) -> Any:
        if not _may_have_terms([number]):
            return super().count_bits(name, number, width)
        return _each(lambda one: applied(name, width, as_term(one, width)), number)

    def to_int(self, number: Any) -> Any:
        if not _may_have_terms([number]):
            return super().to_int(number)
        return np.frompyfunc(lambda one: Integer(one) if isinstance(one, Term) else int(one), 1, 1)(number)

    def from_int(self, number: Any) -> Any:
        return _either(super().from_int, lambda one: one.wrapped if isinstance(one, Integer) else as_term(one, 64))(
            number
        )

    def floating(self, name: str) -> Primitive:
        return _either(super().floating(name), functools.partial(_on_floats, name))

    def library_function(self, name: str, compute: Primitive) -> Primitive:
        on_numbers = super().library_function(name, compute)

        def on_elements(*elements: Any) -> Any:
            return _of_library(name, compute, *elements) if _sort_among(elements) else float(on_numbers(*elements))

        return _either(on_numbers, on_elements)

    def round(self, number: Any, format_: Format, to_whole: Primitive = np.rint) -> Any:
        if not _may_have_terms([number]):
            return super().round(number, format_, to_whole)
        return _each(functools.partial(_rounded, _NAMES[format_], to_whole), number)

    def to_float(self, number: Any, width: int, format_: Format, *, unsigned: bool) -> Any:
        if not _may_have_terms([number]):
            return super().to_float(number, width, format_, unsigned=unsigned)
        return _each(lambda one: applied("to_float", _NAMES[format_], as_term(one, width), detail=unsigned), number)

    def to_integer(self, number: Any, width: int, *, unsigned: bool) -> tuple[Any, Any]:
        if not _may_have_terms([number]):
            return super().to_integer(number, width, unsigned=unsigned)

        def part(name: str, sort: Sort, one: Any) -> Term:
            return applied(name, sort, as_term(one, _sort_among([one]) or _WIDEST_FLOAT), detail=(width, unsigned))

        whole, fits = functools.partial(part, "to_integer", width), functools.partial(part, "fits", BOOL)
        return _each(whole, number), _each(fits, number)

    def to_bits(self, number: Any, format_: Format) -> Any:
        if not _may_have_terms([number]):
            return super().to_bits(number, format_)
        return _each(lambda one: applied("to_bits", format_.width, as_term(one, _NAMES[format_])), number)

    def from_bits(self, bits: Any, format_: Format) -> Any:
        if not _may_have_terms([bits]):
            return super().from_bits(bits, format_)
        return _each(lambda one: applied("from_bits", _NAMES[format_], as_term(one, format_.width)), bits)
