"""A reference and `validate` ask one judge, so they cannot disagree about an input."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import LOWER, becoming, encoding

import testbench as tb
from testbench.passes import Pipeline

SCALE = """func.func @main(%x: f32) -> f32 {
  %k = arith.constant 1.0 : f32
  %r = arith.mulf %x, %k : f32
  return %r : f32
}"""
SUM = """func.func @main(%a: f32, %b: f32, %c: f32) -> f32 {
  %s = arith.addf %a, %b fastmath<reassoc> : f32
  %t = arith.addf %s, %c fastmath<reassoc> : f32
  return %t : f32
}"""
REORDERED_SUM = SUM.replace("%a, %b fast", "%a, %c fast").replace("%s, %c", "%s, %b")
GLOBAL = """memref.global @g : memref<i32> = dense<0>
func.func @main(%x: i32) {
  %k = arith.constant 2 : i32
  %g = memref.get_global @g : memref<i32>
  %y = arith.muli %x, %k : i32
  memref.store %y, %g[] : memref<i32>
  return
}"""
LOOP = """func.func @main(%m: memref<64xf32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %sum = affine.for %i = 0 to 64 iter_args(%s = %zero) -> f32 {
    %v = affine.load %m[%i] : memref<64xf32>
    %t = arith.addf %s, %v : f32
    affine.yield %t : f32
  }
  return %sum : f32
}"""


def held(source, result, *args, lowering=LOWER, reference="interpreter", **options):
    outcome = tb.run(source, becoming(result) + lowering, args=args, reference=reference, **options)
    return outcome.status, outcome.culprit


@pytest.mark.parametrize("reference", ["interpreter", LOWER])
def test_a_factor_that_no_rounding_explains_is_a_mismatch(reference):
    assert held(SCALE, SCALE.replace("1.0", "1.00002"), 1.0, reference=reference) == ("mismatch", "edit")


@pytest.mark.parametrize("reference", ["interpreter", LOWER])
def test_a_legal_reordering_is_ok(reference):
    assert held(SUM, REORDERED_SUM, 1e8, 1.0, -1e8, reference=reference) == ("ok", None)


@pytest.mark.parametrize("reference", ["interpreter", LOWER])
def test_a_public_global_is_compared(reference):
    assert held(GLOBAL, GLOBAL.replace("constant 2", "constant 3"), 3, reference=reference) == ("mismatch", "edit")
    assert held(GLOBAL, GLOBAL, 3, reference=reference) == ("ok", None)


@pytest.mark.slow
@pytest.mark.parametrize("returns", ["", " -> i32"], ids=["nothing", "a value"])
def test_a_public_global_is_compared_without_the_interpreter(returns):
    source = GLOBAL.replace("%x: i32)", f"%x: i32){returns}").replace(
        "return", f"%t = call @rtclock() : () -> f64 return {'%x : i32' if returns else ''}"
    )
    source += "func.func private @rtclock() -> f64"
    assert held(source, source.replace("constant 2", "constant 3"), 3, reference=LOWER) == ("mismatch", "edit")
    assert held(source, source, 3, reference=LOWER) == ("ok", None)
    hidden = source.replace("memref.global", 'memref.global "private"')
    assert held(source, hidden, 3, reference=LOWER) == ("unsupported", None)


def test_tolerances_that_the_user_gives_decide():
    nudged = SCALE.replace("1.0", "1.00002")
    assert held(SCALE, nudged, 1.0, rtol=1e-4) == ("ok", None)
    assert held(SCALE, nudged, 1.0, rtol=1e-6) == ("mismatch", "edit")
    assert held(SUM, REORDERED_SUM, 1e8, 1.0, -1e8, rtol=0) == ("mismatch", "edit")


def test_a_sum_may_round_as_it_does_in_the_order_that_a_pass_gave_it():
    # In the source's order every sum is exact, and backwards the large term swallows the ones.
    terms = np.array([-(2.0**26), 2.0**26, *[1] * 62], np.float32)
    backwards = LOOP.replace("%m[%i]", "%m[63 - %i]")
    assert held(LOOP, backwards, terms) == ("ok", None)
    assert held(LOOP, backwards.replace("0 to 64", "0 to 63"), terms) == ("mismatch", "edit")


def test_a_wrong_sum_is_not_ok_where_rounding_could_explain_anything():
    source = """func.func @main(%v: vector<512xbf16>) -> bf16 {
      %sum = vector.reduction <add>, %v : vector<512xbf16> into bf16
      %k = arith.constant 1.0 : bf16
      %r = arith.mulf %sum, %k : bf16
      return %r : bf16
    }"""
    doubled = source.replace("1.0", "2.0")
    assert held(source, doubled, [1.5, 3] * 256, lowering="cse", interpret=True)[0] != "ok"
    assert tb.validate(source, against=doubled).status != "ok"


def test_a_huge_sparse_result_is_compared_by_its_entries():
    type_ = f"tensor<?x?xf32, {encoding('dcsr')}>"
    source = f"""func.func @main(%a: {type_}) -> {type_} {{
      %k = arith.constant 1.0 : f32
      %r = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}}
          outs(%a : {type_}) {{
      ^bb0(%v: f32):
        %p = arith.mulf %v, %k : f32
        linalg.yield %p : f32
      }} -> {type_}
      return %r : {type_}
    }}"""
    matrix = sp.coo_array((np.float32([3, 4]), ([5, 900_000], [7, 11])), shape=(10**6, 10**6))
    nudged = becoming(source.replace("1.0", "1.00002")) + "sparse-codegen"
    outcome = tb.run(source, nudged, args=(matrix,), reference="interpreter")
    assert (outcome.status, outcome.culprit, "[5, 7]" in outcome.message) == ("mismatch", "edit", True)


NUMBERS = {
    "f32": ["0.0", "-0.0", "1.0", "1.00002", "0.1", "3.0", "-2.5", "1.0e8"],
    "i8": ["0", "1", "2", "-1", "3", "127", "-128"],
}
OPERATIONS = {
    "f32": ["addf", "subf", "mulf", "maximumf", "addf fastmath<reassoc>"],
    "i8": ["addi", "subi", "muli", "divsi", "shli", "addi overflow<nsw>"],
}


@st.composite
def programs_with_a_change(draw):
    """A type, arguments, and two lists of steps of which the second has one operand or one operation changed."""
    type_ = draw(st.sampled_from(sorted(NUMBERS)))
    operands = st.sampled_from(["%a", "%b", "%c"])
    steps = st.tuples(st.sampled_from(OPERATIONS[type_]), operands)
    before = draw(st.lists(steps, min_size=1, max_size=3))
    changed = [*before[:-1], draw(steps)] if draw(st.booleans()) else draw(st.permutations(before))
    return type_, draw(st.lists(st.sampled_from(NUMBERS[type_]), min_size=3, max_size=3)), before, changed


def program(type_, steps, constants=None):
    """The function takes its three numbers as arguments, or else has them as constants and so has only one input."""
    names = ["%a", "%b", "%c"]
    parameters = "" if constants else ", ".join(f"{name}: {type_}" for name in names)
    lines = [f"{name} = arith.constant {one} : {type_}" for name, one in zip(names, constants or (), strict=False)]
    for number, (operation, operand) in enumerate(steps):
        name, _, flags = operation.partition(" ")
        lines.append(f"%v{number} = arith.{name} {f'%v{number - 1}' if number else '%a'}, {operand} {flags} : {type_}")
    lines.append(f"return %v{len(steps) - 1} : {type_}")
    return "\n".join([f"func.func @main({parameters}) -> {type_} {{", *lines, "}"])


@settings(max_examples=30)
@given(programs_with_a_change())
def test_a_reference_and_validate_give_one_answer_on_one_input(drawn):
    type_, numbers, before, after = drawn
    args = [float(one) if type_ == "f32" else int(one) for one in numbers]
    status, culprit = held(program(type_, before), program(type_, after), *args, lowering=Pipeline(), interpret=True)
    (function,) = tb.validate(program(type_, before, numbers), against=program(type_, after, numbers)).functions
    if status == "undefined" and culprit is None:
        # A user looks at the poison that a call returns, and so has no right result. Any result refines it.
        assert function.verdict in ("undefined", "agrees")
    else:
        assert function.verdict == ("differs" if culprit else {"ok": "agrees", "unsupported": "unsupported"}[status])
