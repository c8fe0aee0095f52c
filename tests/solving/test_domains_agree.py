"""Each scalar operation gives on terms what it gives on numbers, both as we evaluate terms and as the solver does."""

import itertools
import random

import numpy as np
import pytest
from interpret.snippets import IS_RECENT
from mlir import ir

from testbench.engine.execute.interpreted import program_of
from testbench.interpret.data import Data, format_of, width_of
from testbench.interpret.faults import Undefined
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Machine, Settings
from testbench.interpret.memory import holding_terms
from testbench.ir.types import FloatType
from testbench.isolation.solver import solve
from testbench.model.comparison import Solve, Trial
from testbench.refinement.variables import variables
from testbench.solving import smtlib
from testbench.solving.machine import SymbolicMachine
from testbench.solving.paths import explore
from testbench.solving.solver import Solver
from testbench.solving.terms import BOOL, FALSE, TRUE, applied, as_term, sort_of, substituted, variable, within

pytest.importorskip("bitwuzla")
pytestmark = pytest.mark.skipif(not IS_RECENT, reason="older versions of MLIR lack some of these operations")

INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = ("oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une", "uno")
INTEGER_BODIES = [
    *(
        f"%r = arith.{name}i %a, %b : T"
        for name in ("and", "or", "xor", "shrs", "shru", "maxs", "maxu", "mins", "minu")
    ),
    *(
        f"%r = arith.{name}i %a, %b {flag} : T"
        for name in ("add", "sub", "mul", "shl")
        for flag in ("", "overflow<nsw>", "overflow<nuw>")
    ),
    *(
        f"%r = arith.{name}i %a, %b : T"
        for name in ("divs", "divu", "rems", "remu", "floordivs", "ceildivs", "ceildivu")
    ),
    *(f"%r = arith.{name}i %a, %b exact : T" for name in ("divs", "divu", "shrs", "shru")),
    *(f"%r = math.{name} %a : T" for name in ("absi", "ctlz", "cttz", "ctpop")),
    "%r = math.ipowi %a, %b : T",
    *(f"%low, %r = arith.mul{sign}i_extended %a, %b : T" for sign in "su"),
    "%low, %c = arith.addui_extended %a, %b : T, i1 %r = arith.extsi %c : i1 to T",
    *(f"%c = arith.cmpi {name}, %a, %b : T %r = arith.extui %c : i1 to T" for name in INTEGER_PREDICATES),
    *(f"%c = arith.trunci %a overflow<{flag}> : T to i3 %r = arith.extsi %c : i3 to T" for flag in ("nsw", "nuw")),
    "%p = arith.shli %a, %b : T %c = arith.cmpi ne, %a, %b : T %r = arith.select %c, %p, %a : T",
    """%p = arith.shli %a, %b : T %c = arith.trunci %p : T to i1
       %r = scf.if %c -> T { scf.yield %a : T } else { scf.yield %b : T }""",
    """%t = arith.constant dense<[3, 5]> : tensor<2xT> %i = arith.index_cast %a : T to index
       %r = tensor.extract %t[%i] : tensor<2xT>""",
    "cf.switch %a : T, [default: ^end(%a : T), 1: ^end(%b : T)]\n^end(%r: T):",
    *(
        f"""%i = arith.index_cast %a : T to index %j = arith.index_cast %b : T to index
        %k = affine.apply affine_map<(i)[j] -> ({expression})>(%i)[%j] %r = arith.index_cast %k : index to T"""
        for expression in (
            "i ceildiv 3",
            "i floordiv 3",
            "i mod 3",
            "(i * 5 - j) floordiv 2",
            "i mod j",
            "-i ceildiv j",
        )
    ),
    *(f"%f = arith.{sign}itofp %a : T to f16 %r = arith.fpto{sign}i %f : f16 to T" for sign in "su"),
    """%v = vector.broadcast %a : T to vector<1xT> %w = vector.bitcast %v : vector<1xT> to vector<2xHALF>
       %s = vector.shuffle %w, %w [1, 0] : vector<2xHALF>, vector<2xHALF>
       %u = vector.bitcast %s : vector<2xHALF> to vector<1xT> %r = vector.extract %u[0] : T from vector<1xT>""",
]
FLOAT_BODIES = [
    *(
        f"%r = arith.{name}f %a, %b : T"
        for name in ("add", "sub", "mul", "div", "rem", "maximum", "minimum", "maxnum", "minnum")
    ),
    *(f"%r = math.{name} %a : T" for name in ("absf", "sqrt", "exp", "floor", "ceil", "trunc", "round", "roundeven")),
    "%r = arith.negf %a : T",
    "%r = math.copysign %a, %b : T",
    "%r = math.clampf %a to [%b, %b] : T",
    "%r = arith.divf %a, %b fastmath<nnan,ninf> : T",
    "%r = math.fma %a, %b, %a : T",
    "%i = arith.constant 3 : i32 %r = math.fpowi %a, %i : T, i32",
    *(f"%c = arith.cmpf {name}, %a, %b : T %r = arith.uitofp %c : i1 to T" for name in FLOAT_PREDICATES),
    *(f"%c = math.is{name} %a : T %r = arith.sitofp %c : i1 to T" for name in ("nan", "inf", "finite", "normal")),
    *(
        f"%i = arith.fpto{sign}i %a : T to i{bits} %r = arith.{sign}itofp %i : i{bits} to T"
        for sign in "su"
        for bits in (8, 64)
    ),
    *(
        f"%h = arith.truncf %a {mode} : T to {narrow} %r = arith.extf %h : {narrow} to T"
        for narrow in ("f16", "bf16")
        for mode in ("", "downward", "upward", "toward_zero", "to_nearest_away")
    ),
    "%i = arith.bitcast %a : T to iWIDTH %s = arith.shrui %i, %i : iWIDTH %r = arith.bitcast %s : iWIDTH to T",
]
FLOATS = [0.0, -0.0, 0.1, -2.5, 0.5, 300, 65520, 1e-7, 1e-40, 3e38, 2.0**63, -(2.0**63), np.inf, -np.inf, np.nan]


def arguments_for(type_, seed):
    """All pairs at 4 bits, and else a seeded sample of the edges."""
    if isinstance(type_, FloatType):
        numbers = list(format_of(type_).round(np.array(FLOATS)))
    else:
        half = 1 << (type_.width - 1)
        edges = range(-8, 8) if type_.width == 4 else (-half, 1 - half, -3, -1, 0, 1, 2, 63, 64, half - 1)
        numbers = [wrap(number, type_.width) for number in edges]
    pairs = list(itertools.product(numbers, repeat=2))
    return pairs if len(numbers) == 16 else random.Random(seed).sample(pairs, 60)


def on_numbers(program, pair):
    """The result, or None if it is poison. It raises Undefined."""
    (result,) = Machine(program, Settings()).run(program.functions["f"], list(map(Data, pair)))
    return None if result.is_poison else np.asarray(result.array).item()


def on_terms(program, type_):
    """For each path: its condition, and the result and its poison unless the path is undefined."""
    found = []

    def run(path):
        given = [variables(name, type_, (), Trial(path=path)) for name in "ab"]
        try:
            (result,) = SymbolicMachine(program, Settings(), path).run(program.functions["f"], given)
            ending = as_term(result.array[()], sort_of(type_)), as_term(result.mark(0)[()], BOOL)
        except Undefined:
            ending = None
        found.append((path.condition, ending))

    with holding_terms():
        assert not any(path.bounded for path in explore(Solver(lambda query: solve(query, list), 1e7), 2, run))
    return found


def disagreement(program, paths, pair, type_):
    """The condition that the paths end in another way than the run on these numbers does."""
    try:
        expected, is_undefined = on_numbers(program, pair), False
    except Undefined:
        expected, is_undefined = None, True
    wrong, is_covered = FALSE, FALSE
    for condition, ending in paths:
        is_covered |= condition
        if is_undefined or ending is None:
            wrong |= condition & (is_undefined != (ending is None))
        elif expected is None:
            wrong |= condition & ~ending[1]
        else:
            wrong |= condition & (ending[1] | ~applied("=", BOOL, ending[0], as_term(expected, sort_of(type_))))
    return wrong | ~is_covered


def cases(bodies, quick, *slow):
    return [
        pytest.param(one, body, marks=[pytest.mark.slow] * (one != quick)) for one in (quick, *slow) for body in bodies
    ]


@pytest.mark.parametrize(
    ("text", "body"), cases(INTEGER_BODIES, "i4", "i64", "i100") + cases(FLOAT_BODIES, "f32", "f64")
)
def test_terms_end_as_numbers_do(text, body):
    body = body.replace("WIDTH", text[1:]).replace("HALF", f"i{int(text[1:]) // 2}")
    with ir.Context():
        module = f"func.func @f(%a: T, %b: T) -> T {{ {body}\n return %r : T }}".replace("T", text)
        program = program_of(ir.Module.parse(module))
    (type_,) = program.functions["f"].function_type.results
    paths, width, cases_for_the_solver = on_terms(program, type_), width_of(type_), FALSE
    for pair in arguments_for(type_, body):
        bits = [int(format_of(type_).to_bits(one)) if isinstance(type_, FloatType) else int(one) for one in pair]
        given = {variable((name, 0), width): as_term(number, width) for name, number in zip("ab", bits, strict=True)}
        wrong = disagreement(program, paths, pair, type_)
        assert substituted(wrong, {one.serial: number for one, number in given.items()}) is FALSE, pair
        is_open = isinstance(type_, FloatType) and (np.isnan(pair[1]) or pair[0] == pair[1] == 0)
        terms = within([wrong])
        if not any(smtlib.is_uninterpreted(one) or (is_open and smtlib.is_open(one)) for one in terms):
            (one, first), (other, second) = given.items()
            cases_for_the_solver |= (one == first) & (other == second) & wrong
            if width > 4:
                assert_unsatisfiable(cases_for_the_solver, pair)
                cases_for_the_solver = FALSE
    assert_unsatisfiable(cases_for_the_solver, "all pairs")


def assert_unsatisfiable(condition, about):
    assert condition is not TRUE
    if condition is not FALSE:
        answer = solve(Solve(smtlib.Query(within([condition])).text, 10**7), list)
        assert answer.result == "unsat", (about, answer)


def test_a_wrong_translation_would_show(monkeypatch):
    monkeypatch.setitem(smtlib._TEMPLATES, "bvashr", "(bvlshr {0} {1})")
    with pytest.raises(AssertionError, match="sat"):
        test_terms_end_as_numbers_do("i4", "%r = arith.shrsi %a, %b : T")
