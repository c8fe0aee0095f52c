"""Poison and printed digits, which compiled code does not show by itself."""

import pytest
from interpret.snippets import recent
from programs import LOWER

import testbench as tb
from testbench.model.verdict import Reason

# Each has a type, and an operation in which FLAG stands for the flag that follows.
FLAGGED = {
    "add": ("i8", "arith.addi %a, %b FLAG", "overflow<nsw>"),
    "sub": ("i64", "arith.subi %a, %b FLAG", "overflow<nuw>"),
    "lanes": ("vector<2xi16>", "arith.muli %a, %b FLAG", "overflow<nsw>"),
    "shift": ("i8", "arith.shli %a, %b FLAG", "overflow<nsw, nuw>"),
    "division": ("i8", "arith.divui %a, %b FLAG", "exact"),
    "infinity": ("f32", "arith.addf %a, %b FLAG", "fastmath<ninf>"),
}


def function(type_, body):
    """It takes a memref, so that its lowering has pointers and runs on the JIT."""
    return f"func.func @f(%m: memref<i8>, %a: {type_}, %b: {type_}) -> {type_} {{ {body} return %r : {type_} }}"


def on_the_jit(source, result):
    (judged,) = tb.validate(source, against=tb.run(result, LOWER).ir, trials=40).functions
    assert judged.ran_on_jit, judged
    return judged


@recent
@pytest.mark.slow
@pytest.mark.parametrize("name", FLAGGED)
def test_a_flag_may_be_kept_and_not_added(name):
    type_, operation, flag = FLAGGED[name]
    plain, flagged = (function(type_, f"%r = {operation.replace('FLAG', one)} : {type_}") for one in ("", flag))
    assert on_the_jit(plain, flagged).verdict == "differs"
    assert on_the_jit(flagged, flagged).verdict == "agrees"


def test_poison_that_no_number_shows_is_not_checked():
    zero = "%k = arith.constant 4 : i8 %t = arith.shrui %s, %k : i8 %r = arith.shrui %t, %k : i8"
    plain = function("i8", f"%s = arith.addi %a, %b : i8 {zero}")
    assert on_the_jit(plain, plain.replace("%a, %b :", "%a, %b overflow<nsw> :")).reason is Reason.UNSEEN_ON_JIT


@pytest.mark.slow
@pytest.mark.parametrize(
    "printing",
    [
        "vector.print %y : f64",
        "%m = memref.alloca() : memref<f64> memref.store %y, %m[] : memref<f64>"
        " %u = memref.cast %m : memref<f64> to memref<*xf64> call @printMemrefF64(%u) : (memref<*xf64>) -> ()",
    ],
    ids=["scalar", "memref"],
)
def test_a_printed_float_counts_in_all_its_digits(printing):
    source = f"""func.func private @printMemrefF64(memref<*xf64>)
    func.func @f(%unused: memref<i8>) {{ %y = arith.constant 0.1 : f64 {printing} return }}"""
    assert on_the_jit(source, source).verdict == "agrees"
    assert "printed float 1 is 0.100000001" in on_the_jit(source, source.replace("0.1", "0.100000001")).message


def test_a_negative_stride_is_no_poison():
    backwards = "memref<2x2xi8, strided<[-2, -1], offset: 3>>"
    source = f"""func.func @f(%m: memref<4xi8>, %i: index) -> i8 {{
      %b = memref.reinterpret_cast %m to offset: [3], sizes: [2, 2], strides: [-2, -1] : memref<4xi8> to {backwards}
      %r = memref.load %b[%i, %i] : {backwards}
      return %r : i8
    }}"""
    assert on_the_jit(source, source).verdict == "agrees"
