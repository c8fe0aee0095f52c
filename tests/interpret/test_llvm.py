"""The `llvm` dialect: its lowerings are proved, its poison counts, and its numbers are the JIT's."""

import numpy as np
import pytest
from interpret.snippets import functions, recent

import testbench as tb
from testbench.interpret.data import Data

pytestmark = recent
V, F = "vector<4xi8>", "vector<4xf32>"
ON_INTEGERS = [
    *(
        f"%r = llvm.{name} %a, %b : {V}"
        for name in ("add", "sub", "mul", "and", "or", "xor", "udiv", "sdiv", "urem", "srem")
    ),
    *(
        f"%k = llvm.mlir.constant(dense<[0, 1, 3, 7]> : {V}) : {V} %r = llvm.{name} %a, %k : {V}"
        for name in ("shl", "lshr", "ashr")
    ),
    *(f"%r = llvm.intr.{name}(%a, %b) : ({V}, {V}) -> {V}" for name in ("smax", "smin", "umax", "umin")),
    *(f'%r = "llvm.intr.{name}"(%a) <{{is_zero_poison = false}}> : ({V}) -> {V}' for name in ("ctlz", "cttz")),
    f'%r = "llvm.intr.abs"(%a) <{{is_int_min_poison = false}}> : ({V}) -> {V}',
    f"%r = llvm.intr.ctpop(%a) : ({V}) -> {V}",
    f"%r = llvm.shufflevector %a, %b [7, 0, 2, 4] : {V}",
    f"%i = llvm.bitcast %a : {V} to i32 %j = llvm.mul %i, %i : i32 %r = llvm.bitcast %j : i32 to {V}",
    *(
        f'%c = llvm.icmp "{name}" %a, %b : {V} %r = llvm.{extend} %c : vector<4xi1> to {V}'
        for name, extend in zip(("eq", "slt", "sge", "ule", "ugt"), ("zext", "sext") * 3, strict=False)
    ),
    *(
        f"""%s = "llvm.intr.{name}.with.overflow"(%a, %b) : ({V}, {V}) -> !llvm.struct<({V}, vector<4xi1>)>
        %v = llvm.extractvalue %s[0] : !llvm.struct<({V}, vector<4xi1>)>
        %o = llvm.extractvalue %s[1] : !llvm.struct<({V}, vector<4xi1>)>
        %r = llvm.select %o, %a, %v : vector<4xi1>, {V}"""
        for name in ("sadd", "uadd", "ssub", "usub", "smul", "umul")
    ),
    *(
        f"""%t = "llvm.intr.vector.reduce.{name}"(%a) : ({V}) -> i8 %i = llvm.mlir.constant(2 : i32) : i32
        %r = llvm.insertelement %t, %b[%i : i32] : {V}"""
        for name in ("add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin")
    ),
]
ON_FLOATS = [
    *(f"%r = llvm.f{name} %a, %b : {F}" for name in ("add", "sub", "mul", "div", "rem")),
    *(
        f"%r = llvm.intr.{name}(%a, %b) : ({F}, {F}) -> {F}"
        for name in ("maxnum", "minnum", "maximum", "minimum", "copysign")
    ),
    *(
        f"%r = llvm.intr.{name}(%a) : ({F}) -> {F}"
        for name in ("fabs", "ceil", "floor", "round", "roundeven", "trunc", "rint")
    ),
    *(
        f'%c = llvm.fcmp "{name}" %a, %b : {F} %r = llvm.sitofp %c : vector<4xi1> to {F}'
        for name in ("olt", "uge", "one", "uno")
    ),
    *(
        f'%c = "llvm.intr.is.fpclass"(%a) <{{bit = {mask} : i32}}> : ({F}) -> vector<4xi1> '
        f"%r = llvm.uitofp %c : vector<4xi1> to {F}"
        for mask in (3, 516, 504, 264, 96, 144)
    ),
    *(
        f"""%t = "llvm.intr.vector.reduce.{name}"(%a) : ({F}) -> f32 %i = llvm.mlir.constant(2 : i32) : i32
        %r = llvm.insertelement %t, %b[%i : i32] : {F}"""
        for name in ("fmax", "fmin", "fmaximum", "fminimum")
    ),
]
INPUTS = {
    V: [np.int8([[-128, 127, -3, 0], [3, 5, -100, -1]]), np.int8([[90, -1, 12, 7], [90, 2, -7, 100]])],
    F: [
        np.float32([[2.5, -0.0, np.nan, 1e-40], [1, 3, 2, -np.inf]]),
        np.float32([[np.inf, -3.5, 0.3, 7], [2, 1, np.nan, 7]]),
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize(("type_", "bodies"), [(V, ON_INTEGERS), (F, ON_FLOATS)], ids=["integers", "floats"])
def test_it_gives_the_numbers_that_the_jit_does(type_, bodies):
    signature = f"(%a: {type_}, %b: {type_}) -> {type_}"
    text = "".join(f"func.func @f{n}{signature} {{ {body} return %r : {type_} }}\n" for n, body in enumerate(bodies))
    interpreted = functions(text)
    with tb.jit(text, "convert-to-llvm") as compiled:
        for (number, body), pair in ((one, pair) for one in enumerate(bodies) for pair in INPUTS[type_]):
            (ours,) = interpreted(f"f{number}", *(Data(one.astype(np.int64) if type_ == V else one) for one in pair))
            np.testing.assert_array_equal(ours.array, compiled[f"f{number}"](*pair), body)


LOWERED = """func.func @f(%a: i32, %i: index, %v: vector<2x3xf32>) -> (i32, vector<2x3xf32>, index) {
  %sum = arith.addi %a, %a overflow<nsw> : i32  %less = arith.cmpi slt, %sum, %a : i32
  %square = arith.mulf %v, %v : vector<2x3xf32>  %j = index.shru %i, %i
  cf.cond_br %less, ^end(%a : i32), ^end(%sum : i32)
^end(%r: i32):
  return %r, %square, %j : i32, vector<2x3xf32>, index }"""


@pytest.mark.parametrize("pipeline", ["convert-to-llvm", "convert-arith-to-llvm"])
def test_a_lowering_without_pointers_is_proved(pipeline):
    (found,) = tb.validate(LOWERED, pipeline).functions
    assert (found.evidence, found.ran_on_jit) == ("proved", False), found


@pytest.mark.parametrize(("old", "new"), [("overflow<nsw>", "overflow<nuw>"), ("llvm.lshr", "llvm.lshr exact")])
def test_poison_that_the_jit_would_hide_differs(old, new):
    lowered = tb.run(LOWERED, "convert-to-llvm").ir
    assert tb.validate(LOWERED, against=lowered.replace(old, new)).functions[0].verdict == "differs"
