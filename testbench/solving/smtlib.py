"""A condition as a query in SMT-LIB.

What SMT-LIB cannot say becomes an uninterpreted function. That allows more than the interpreter does, so `unsat` still
holds for the interpreter, and a model may not.
"""

import math
from collections.abc import Sequence

import numpy as np

from testbench.interpret.floats import FORMATS, round_half_away
from testbench.solving.terms import BOOL, Sort, Term, is_float

_MODES = {np.rint: "RNE", np.floor: "RTN", np.ceil: "RTP", np.trunc: "RTZ", round_half_away: "RNA"}
_WHOLE = {"floor": "RTN", "ceil": "RTP", "trunc": "RTZ", "round": "RNA"}
_WHOLE |= dict.fromkeys(("roundeven", "rint", "nearbyint"), "RNE")
# Each has its operands as {0}, {1} and {2}. Any other operator is SMT-LIB's own, and is written as it is.
_TEMPLATES = {
    **{f"fp.{name}": f"(fp.{name} RNE {{0}} {{1}})" for name in ("add", "sub", "mul", "div")},
    "maximum": "(ite (fp.isNaN {0}) {0} (ite (fp.eq {0} {1}) (ite (fp.isNegative {0}) {1} {0}) (ite (fp.gt {0} {1}) {0} {1})))",  # noqa: E501
    "minimum": "(ite (fp.isNaN {0}) {0} (ite (fp.eq {0} {1}) (ite (fp.isNegative {0}) {0} {1}) (ite (fp.lt {0} {1}) {0} {1})))",  # noqa: E501
    **{name: f"(fp.roundToIntegral {mode} {{0}})" for name, mode in _WHOLE.items()},
    "fma": "(fp.fma RNE {0} {1} {2})",
    "sqrt": "(fp.sqrt RNE {0})",
    "fabs": "(fp.abs {0})",
}
# These depend on the bits of a NaN or on which of two zeros is taken, and MLIR fixes neither.
_OPEN = ("to_bits", "copysign", "fp.max", "fp.min")


def _name(term: Term) -> str:
    return str(term.detail) if term.operator == "library" else term.operator


def is_open(term: Term) -> bool:
    return _name(term) in _OPEN


def is_uninterpreted(term: Term) -> bool:
    """The solver has only IEEE 754's usual formats. Numbers of the others are held as f32, like the interpreter's."""
    if term.operator in ("constant", "ite"):
        return False
    is_unknown = term.operator in ("library", "fmod") and _name(term) not in (*_TEMPLATES, *_OPEN)
    sorts = (term.sort, term.operands[0].sort) if term.operator == "to_bits" else (term.sort,)
    return is_unknown or any(is_float(sort) and not FORMATS[str(sort)].is_native for sort in sorts)


def _digits(sort: Sort) -> str:
    format_ = FORMATS[str(sort)] if FORMATS[str(sort)].is_native else FORMATS["f32"]
    return f"{format_.exponent_bits} {format_.fraction_bits + 1}"


def _sort(sort: Sort) -> str:
    return (
        f"(_ BitVec {sort})"
        if isinstance(sort, int)
        else BOOL
        if sort == BOOL
        else f"(_ FloatingPoint {_digits(sort)})"
    )


def _constant(number: float, sort: Sort) -> str:
    if isinstance(sort, int):
        return f"(_ bv{int(number) % (1 << sort)} {sort})"
    if sort == BOOL:
        return "true" if number else "false"
    format_ = FORMATS[sort] if FORMATS[sort].is_native else FORMATS["f32"]
    return f"((_ to_fp {_digits(sort)}) {_constant(int(format_.to_bits(number)), format_.width)})"


class Query:
    def __init__(self, terms: Sequence[Term]) -> None:
        """`terms` are a condition and all that it is made of, with operands first."""
        # The names do not depend on what was proved before, since they could change the solver's search.
        self.names = {term.serial: f"t{number}" for number, term in enumerate(terms)}
        self._functions: dict[tuple[object, ...], str] = {}
        self._lines: list[str] = []
        for term in terms:
            name, sort = self.names[term.serial], _sort(term.sort)
            if term.operator == "variable":
                self._lines.append(f"(declare-const {name} {sort})")
            else:
                body = self._body(term, [self.names[one.serial] for one in term.operands])
                self._lines.append(f"(define-fun {name} () {sort} {body})")
        self.text = "\n".join([*self._lines, f"(assert {self.names[terms[-1].serial]})"])

    def _body(self, term: Term, operands: list[str]) -> str:
        if term.is_constant:
            return _constant(term.detail, term.sort)
        name, sort, first, old = _name(term), term.sort, operands[0], term.operands[0].sort
        if is_uninterpreted(term):
            return self._uninterpreted(term, sort, operands)
        match name:
            case "resize" if int(sort) < int(old):
                return f"((_ extract {int(sort) - 1} 0) {first})"
            case "resize":
                return f"((_ {'zero' if term.detail else 'sign'}_extend {int(sort) - int(old)}) {first})"
            case "ctlz" | "cttz" | "ctpop":
                return _bit_count(name, first, int(sort))
            case "convert":
                return f"((_ to_fp {_digits(sort)}) {_MODES[term.detail]} {first})"
            case "to_float":
                return f"((_ to_fp{'_unsigned' if term.detail else ''} {_digits(sort)}) RNE {first})"
            case "from_bits":
                return f"((_ to_fp {_digits(sort)}) {first})"
            case "to_bits":
                bits = self._uninterpreted(term, sort, operands)
                self._lines.append(f"(assert (= ((_ to_fp {_digits(old)}) {bits}) {first}))")
                return bits
            case "fits" | "to_integer":
                width, unsigned = term.detail
                fits, whole = _fits(first, width, unsigned=unsigned), f"fp.to_{'u' if unsigned else 's'}bv {width}"
                return fits if name == "fits" else f"(ite {fits} ((_ {whole}) RTZ {first}) {_constant(0, width)})"
            case "copysign":
                sign = operands[1]
                is_negative = (
                    f"(ite (fp.isNaN {sign}) {self._uninterpreted(term, BOOL, operands)} (fp.isNegative {sign}))"
                )
                return f"(ite {is_negative} (fp.neg (fp.abs {first})) (fp.abs {first}))"
        return _TEMPLATES[name].format(*operands) if name in _TEMPLATES else f"({name} {' '.join(operands)})"

    def _uninterpreted(self, term: Term, sort: Sort, operands: list[str]) -> str:
        sorts = [one.sort for one in term.operands]
        if (key := (term.operator, term.detail, sort, *sorts)) not in self._functions:
            self._functions[key] = name = f"f{len(self._functions)}"
            self._lines.append(f"(declare-fun {name} ({' '.join(map(_sort, sorts))}) {_sort(sort)})")
        return f"({self._functions[key]} {' '.join(operands)})"


def _fits(number: str, width: int, *, unsigned: bool) -> str:
    whole = f"(fp.roundToIntegral RTZ ((_ to_fp {_digits('f64')}) RNE {number}))"
    lowest = 0.0 if unsigned else -math.ldexp(1, width - 1)
    return f"(and (fp.geq {whole} {_constant(lowest, 'f64')}) (fp.lt {whole} {_constant(lowest + 2.0**width, 'f64')}))"


def _bit_count(name: str, number: str, width: int) -> str:
    count = _constant(0 if name == "ctpop" else width, width)
    for place in reversed(range(width)) if name == "cttz" else range(width):
        bit = f"((_ extract {place} {place}) {number})"
        if name == "ctpop":
            count = f"(bvadd {count} ((_ zero_extend {width - 1}) {bit}))"
        else:
            count = f"(ite (= {bit} #b1) {_constant(place if name == 'cttz' else width - 1 - place, width)} {count})"
    return count
