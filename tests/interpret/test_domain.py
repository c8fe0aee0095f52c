"""Scalar semantics and control flow reach a value only through the domain and the machine.

The domain here hides each number in a term that NumPy cannot compute with, and that Python cannot branch on.
"""

import itertools
import operator

import numpy as np
import pytest
from mlir import ir

from testbench.engine.execute.interpreted import program_of
from testbench.interpret.data import Data, Marks
from testbench.interpret.domain import Domain
from testbench.interpret.faults import Undefined
from testbench.interpret.machine import Machine, Settings


class Term:
    def __init__(self, hidden):
        self.hidden = hidden

    def __bool__(self):
        raise AssertionError("only the machine may decide a term")

    def __eq__(self, other):
        raise AssertionError("only the domain may compare terms")


def revealed(one):
    if isinstance(one, np.ndarray) and one.dtype.hasobject and isinstance(one[()], Term):
        one = one[()]
    return one.hidden if isinstance(one, Term) else one


def hidden(result):
    if isinstance(result, tuple):
        return tuple(map(hidden, result))
    return on_terms(result) if callable(result) else np.asarray(Term(result), object)


def on_terms(primitive):
    return lambda *arguments, **keywords: hidden(primitive(*map(revealed, arguments), **keywords))


def _connective(function):
    return lambda *terms: Term(function(*(np.asarray(revealed(term), bool) for term in terms)))


Term.__and__ = Term.__rand__ = _connective(operator.and_)
Term.__or__ = Term.__ror__ = _connective(operator.or_)
Term.__xor__ = Term.__rxor__ = _connective(operator.xor)
Term.__invert__ = _connective(operator.invert)


class Terms:
    def __getattr__(self, name):
        return on_terms(getattr(Domain(), name))


def as_numbers(value):
    return Data(np.asarray(revealed(value.array)), Marks(*map(revealed, value.marks)))


class TermMachine(Machine):
    domain = Terms()

    def decide(self, condition):
        return super().decide(revealed(condition))

    def require_known(self, value, purpose):
        super().require_known(as_numbers(value), purpose)

    def concrete(self, value, purpose):
        return super().concrete(as_numbers(value), purpose)


def outcome(machine, arguments):
    try:
        (result,) = map(as_numbers, machine.run(machine.program.functions["f"], list(map(Data, arguments))))
    except Undefined as fault:
        return fault.kind
    return "poison" if result.is_poison else str(result.array)


INTEGER_BODIES = [
    *(f"%r = arith.{name}i %a, %b : i4" for name in ("and", "or", "xor", "shrs", "shru", "maxs", "minu")),
    *(f"%r = arith.{name}i %a, %b overflow<nsw, nuw> : i4" for name in ("add", "sub", "mul", "shl")),
    *(f"%r = arith.{name}i %a, %b : i4" for name in ("divs", "divu", "rems", "floordivs", "ceildivs", "ceildivu")),
    *(f"%r = math.{name} %a : i4" for name in ("absi", "ctlz", "cttz", "ctpop")),
    "%low, %r = arith.mulsi_extended %a, %b : i4",
    "%c = arith.cmpi ult, %a, %b : i4 %r = arith.extui %c : i1 to i4",
    "%p = arith.shli %a, %b : i4 %c = arith.cmpi ne, %a, %b : i4 %r = arith.select %c, %p, %a : i4",
    """%p = arith.shli %a, %b : i4 %c = arith.trunci %p : i4 to i1
       %r = scf.if %c -> i4 { scf.yield %a : i4 } else { scf.yield %b : i4 }""",
    """%one = arith.constant 1 : i4
       %r = scf.for %i = %a to %b step %one iter_args(%sum = %a) -> i4 : i4 {
         %next = arith.addi %sum, %i : i4
         scf.yield %next : i4 }""",
    """%t = arith.constant dense<[3, 5]> : tensor<2xi4> %i = arith.index_cast %a : i4 to index
       %r = tensor.extract %t[%i] : tensor<2xi4>""",
    "cf.switch %a : i4, [default: ^end(%a : i4), 1: ^end(%b : i4)]\n^end(%r: i4):",
]
FLOAT_BODIES = [
    *(f"%r = arith.{name}f %a, %b : f32" for name in ("add", "sub", "mul", "div", "rem", "maximum", "minnum")),
    *(f"%r = math.{name} %a : f32" for name in ("absf", "sqrt", "exp", "floor")),
    "%r = arith.divf %a, %b fastmath<nnan,ninf> : f32",
    "%r = math.fma %a, %b, %a : f32",
    *(f"%c = arith.cmpf {name}, %a, %b : f32 %r = arith.uitofp %c : i1 to f32" for name in ("olt", "une", "ord")),
    "%i = arith.fptosi %a : f32 to i8 %r = arith.sitofp %i : i8 to f32",
    "%h = arith.truncf %a : f32 to bf16 %r = arith.extf %h : bf16 to f32",
    "%i = arith.bitcast %a : f32 to i32 %r = arith.bitcast %i : i32 to f32",
]
NUMBERS = {"i4": np.int64([-8, -3, -1, 0, 1, 2, 7]), "f32": np.float32([-0.0, 0.1, -2.5, 300, np.inf, np.nan])}


@pytest.mark.parametrize(("type_", "body"), [*(("i4", b) for b in INTEGER_BODIES), *(("f32", b) for b in FLOAT_BODIES)])
def test_a_run_on_terms_ends_as_one_on_numbers_does(type_, body):
    text = f"func.func @f(%a: {type_}, %b: {type_}) -> {type_} {{ {body}\n return %r : {type_} }}"
    with ir.Context():
        program = program_of(ir.Module.parse(text))
    for pair in itertools.product(NUMBERS[type_], repeat=2):
        expected = outcome(Machine(program, Settings()), pair)
        assert outcome(TermMachine(program, Settings()), map(hidden, pair)) == expected, pair
