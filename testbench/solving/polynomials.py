"""A normal form for floats whose sums and products may be reordered.

Terms are gathered and sorted, and never cancelled or multiplied out. So two floats have one form only if they differ in
the order and the grouping of their terms, in terms that are zero, and in which products are fused.
"""

from collections.abc import Iterable
from fractions import Fraction
from math import isfinite

from testbench.solving.terms import Term, applied, as_term, rebuilt, shared, within


def _is_sum(term: Term) -> bool:
    return term.operator in ("fp.add", "fp.sub", "fp.neg") or (term.operator, term.detail) == ("library", "fma")


def _is_zero(term: Term) -> bool:
    return term.is_constant and term.detail == 0


class Polynomials:
    def __init__(self, reorderable: Iterable[Term], *, is_sparse: bool) -> None:
        """`reorderable` has the source's sums and products that may be reordered.

        In sparse code an absent entry is a zero, which a sum or a product may leave out.
        """
        self._reorderable = {term.serial: term for term in reorderable}
        self._has_products = any(term.operator == "fp.mul" for term in self._reorderable.values())
        self._is_sparse = is_sparse
        # The source's terms in which nothing may be reordered. They stay as they are on both sides.
        self._fixed: dict[int, Term] = {}
        self._forms: dict[int, Term] = {}

    def may_reorder(self, source: Term) -> bool:
        """Whether anything in a term of the source may be reordered. Its terms must all be shown here first."""
        for term in within([source], self._forms):
            has_zero = self._is_sparse and term.operator.startswith("fp.") and any(map(_is_zero, term.operands))
            is_free = has_zero or term.serial in self._reorderable
            if is_free or any(one.serial not in self._fixed for one in term.operands):
                self._forms[term.serial] = self._gathered(term)
            else:
                self._forms[term.serial] = self._fixed[term.serial] = term
        return source.serial not in self._fixed

    def form_of(self, root: Term) -> Term:
        for term in within([root], self._forms):
            self._forms[term.serial] = self._gathered(term)
        return self._forms[root.serial]

    def _gathered(self, term: Term) -> Term:
        operands = [self._forms[one.serial] for one in term.operands]
        if term.operator == "fp.mul":
            return self._product(*operands)
        if term.operator == "fp.neg":
            return _sum([_negated(one) for one in _parts("sum", operands[0])], term)
        if _is_sum(term):
            *others, last = operands
            left = self._product(*others) if len(others) == 2 else others[0]
            right = [_negated(one) if term.operator == "fp.sub" else one for one in _parts("sum", last)]
            return _sum([*_parts("sum", left), *right], term)
        return rebuilt(term, self._forms)

    def _product(self, left: Term, right: Term) -> Term:
        if self._is_sparse and (_is_zero(left) or _is_zero(right)):
            return as_term(0, left.sort)
        plain = applied("fp.mul", left.sort, left, right)
        if not self._has_products or plain.serial in self._fixed or plain.is_constant:
            return plain
        factors = (*_parts("product", left), *_parts("product", right))
        return _sorted("product", [one for one in factors if not (one.is_constant and one.detail == 1)], left)


def _parts(operator: str, form: Term) -> tuple[Term, ...]:
    return form.operands if form.operator == operator else (form,)


def _negated(form: Term) -> Term:
    return form.operands[0] if form.operator == "fp.neg" else applied("fp.neg", form.sort, form)


def _sum(terms: list[Term], like: Term) -> Term:
    """Constants of one sign are added up, since a run has done that wherever two of them met."""
    numbers = [Fraction(one.detail) for one in terms if one.is_constant and isfinite(one.detail)]
    totals = (sum(one for one in numbers if one * sign > 0) for sign in (1, -1))
    parts = [one for one in terms if not (one.is_constant and isfinite(one.detail))]
    parts += [as_term(total, like.sort) for total in totals if total]
    return _sorted("sum", parts or [as_term(0, like.sort)], like)


def _sorted(operator: str, parts: list[Term], like: Term) -> Term:
    return (
        parts[0] if len(parts) == 1 else shared(operator, like.sort, tuple(sorted(parts, key=lambda one: one.serial)))
    )
