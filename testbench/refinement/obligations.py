"""The condition under which a result's behaviour on terms is not one that the source's allows."""

import functools

import numpy as np

from testbench.interpret.data import Data
from testbench.interpret.liberties import REGROUPING, fast_math
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.refinement.behaviour import Behaviour
from testbench.refinement.difference import Allowance, observations, paired, printed_difference
from testbench.refinement.subject import Subject
from testbench.solving import smtlib
from testbench.solving.machine import SymbolicMachine
from testbench.solving.paths import Path
from testbench.solving.polynomials import Polynomials
from testbench.solving.solver import NoProof, Obstacle
from testbench.solving.terms import BOOL, FALSE, TRUE, Sort, Term, applied, as_term, is_float, sort_of, within

# With these an operation may give other numbers than the interpreter's. The other flags only make poison.
_LOOSE_FLAGS = frozenset({"reassoc", "nsz", "arcp", "contract", "afn"})
_REORDERABLE = ("arith.addf", "arith.subf", "arith.mulf", "math.fma", "vector.fma", "vector.outerproduct")
_EXACTLY = Allowance(signed_zeros=True, result_has_bounds=False, is_tame=False)


class Obligations:
    """Those of one path."""

    def __init__(self, subject: Subject, path: Path, source: Machine) -> None:
        assert isinstance(source, SymbolicMachine)
        self._subject, self._path, self._source = subject, path, source
        # Whether any two floats are equal only as polynomials, and whether any two are left out of the violation,
        # because the solver would only find another rounding.
        self.has_reordered = self.has_unlike_floats = False

    def require_no_new_flags(self, result: Machine) -> None:
        """A flag that only the result has lets later passes change its numbers, which its terms do not show."""
        assert isinstance(result, SymbolicMachine)
        if not any(fast_math(op) & _LOOSE_FLAGS for op, _ in result.float_results):
            return
        before, after = map(_flags_of_terms, (self._source, result))
        anywhere = frozenset().union(*before.values())
        for serial, flags in after.items():
            if new := flags - before.get(serial, anywhere):
                raise NoProof(Obstacle.NO_SYMBOLIC_FORM, f"the result's fast-math flag {min(new)}")

    def violation(self, source: Behaviour, result: Behaviour) -> Term:
        if len(result.calls) < len(source.calls) or printed_difference(source, result, _EXACTLY):
            return TRUE
        violation, unlike = FALSE, []
        for _, type_, expected, got in observations(self._subject, source, result):
            if expected is None:
                continue
            if got is None or expected.shape != got.shape:
                return TRUE
            for is_known, is_lost, wanted, actual in self._elements(*paired(expected, got)[:2], sort_of(type_)):
                violation |= is_known & is_lost
                unlike += [] if wanted is actual else [(is_known, wanted, actual)]
        reordered = (
            [self._polynomials.may_reorder(wanted) for _, wanted, _ in unlike] if self._may_reorder(unlike) else []
        )
        for number, (is_known, wanted, actual) in enumerate(unlike):
            if reordered and self._polynomials.form_of(wanted) is self._polynomials.form_of(actual):
                self.has_reordered = True
            elif (reordered and reordered[number]) or _have_other_functions(wanted, actual):
                self.has_unlike_floats = True
            else:
                violation |= is_known & ~self._is_same(wanted, actual)
        return violation

    def _elements(self, expected: Data, got: Data, sort: Sort) -> list[tuple[Term, Term, Term, Term]]:
        """For each element that may be wrong: whether the source's is known and the result's is not, and the two."""
        found, simplified = [], self._path.simplified
        arrays = (np.asarray(one.array, object).flat for one in (expected, got))
        for wanted, actual, is_open, is_lost in zip(*arrays, _unknown(expected), _unknown(got), strict=True):
            wanted, actual = as_term(wanted, sort), as_term(actual, sort)
            if wanted is not actual or (is_lost is not is_open and is_lost is not FALSE):
                found.append((~simplified(is_open), simplified(is_lost), simplified(wanted), simplified(actual)))
        return [one for one in found if one[0] is not FALSE]

    def _is_same(self, wanted: Term, actual: Term) -> Term:
        same = applied("=", BOOL, wanted, actual)
        return same | (wanted == actual) if self._subject.is_sparse and is_float(wanted.sort) else same

    def _may_reorder(self, unlike: list[tuple[Term, Term, Term]]) -> bool:
        """A sum that has no terms on this path may still have become one that starts from zero."""
        if not unlike or not (self._source.float_results or any(is_float(one.sort) for _, one, _ in unlike)):
            return False
        operations = [*(op for op, _ in self._source.float_results), *self._subject.operations]
        return self._subject.is_sparse or any(map(self._is_reorderable, dict.fromkeys(operations)))

    def _is_reorderable(self, op: Operation) -> bool:
        # An operation without a parent is one that a reduction implies.
        return op.like in _REORDERABLE and (
            op.parent is None or bool(self._source.settings.liberty_of(op) & REGROUPING)
        )

    @functools.cached_property
    def _polynomials(self) -> Polynomials:
        arrays = (array for op, array in self._source.float_results if self._is_reorderable(op))
        terms = (self._path.simplified(one) for array in arrays for one in array.flat if isinstance(one, Term))
        return Polynomials(terms, is_sparse=self._subject.is_sparse)


def _have_other_functions(wanted: Term, actual: Term) -> bool:
    """Whether only one of two floats comes from some function of which the solver knows nothing."""
    one, other = (
        {part.detail for part in within([term]) if part.operator == "library" and smtlib.is_uninterpreted(part)}
        for term in (wanted, actual)
    )
    return is_float(wanted.sort) and one != other


def _unknown(value: Data) -> list[Term]:
    """For each element, the condition that it is poison or has an uninitialised bit."""
    if value.is_exact:
        return [FALSE] * np.size(value.array)
    pairs = zip(value.mark(0).flat, value.uninitialised_bits.flat, strict=True)
    return [as_term(poison, BOOL) | (mask != 0) for poison, mask in pairs]


def _flags_of_terms(machine: SymbolicMachine) -> dict[int, frozenset[str]]:
    flags: dict[int, frozenset[str]] = {}
    for op, array in machine.float_results:
        for serial in (one.serial for one in array.flat if isinstance(one, Term)):
            flags[serial] = flags.get(serial, frozenset()) | (fast_math(op) & _LOOSE_FLAGS)
    return flags
