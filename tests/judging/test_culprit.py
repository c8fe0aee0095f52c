import pickle

import pytest
from interpret.snippets import recent
from programs import CASES, COMPILER_CRASH, EXAMPLES, LOWER, SCALE, becoming, lit_verdict, pipeline_of, replaced

import testbench as tb
from testbench.passes import PythonPass

HOISTED = CASES / "wrong-result" / "loop-fresh-tensor-hoisted.mlir"


def test_the_ir_before_the_culprit_crashes_that_pass_alone():
    file, culprit = COMPILER_CRASH
    source = file.read_text().replace("  return", "  %unused = arith.constant 41 : i8\n  return")
    outcome = tb.run(source, f"cse,func.func({culprit})")
    assert (outcome.status, outcome.culprit) == ("crash", culprit)
    assert "41 : i8" not in outcome.ir_before
    assert tb.run(outcome.ir_before, f"func.func({culprit})").signature == outcome.signature


def test_an_outcome_that_went_well_has_no_culprit():
    outcome = tb.run(SCALE, "bufferize")
    assert (outcome.culprit, outcome.ir_before, outcome.signature) == (None, None, None)


def test_a_pickled_outcome_still_finds_the_ir_before(assertions):
    outcome = pickle.loads(pickle.dumps(tb.run(EXAMPLES / "abort.mlir", "sparsifier")))
    assert outcome.culprit == "sparse-tensor-conversion"
    assert "@no_flags" in outcome.ir_before


def test_wrong_numbers_are_laid_to_the_first_pass_after_which_they_are_wrong():
    outcome = tb.run(HOISTED, "sparsifier", reference="end-to-end")
    assert (outcome.status, outcome.culprit) == ("mismatch", "sparsification-and-bufferization")
    assert "205" in outcome.message
    assert tb.run(outcome.ir_before, "end-to-end", entry="main").stdout == "15\n"


def test_numbers_that_agree_with_the_reference_are_ok():
    outcome = tb.run(HOISTED, "cse,end-to-end", reference="end-to-end")
    assert (outcome.status, outcome.phase) == ("ok", "check")


def test_a_reference_that_fails_is_no_judge():
    outcome = tb.run(HOISTED, "end-to-end", reference=PythonPass(lambda module: 1 / 0) + "end-to-end")
    assert outcome.status == "unsupported"
    assert "no judge" in outcome.message


def test_a_reference_needs_something_to_compare():
    with pytest.raises(tb.UsageError, match="would check nothing"):
        tb.run("func.func @main() { return }", "lower-to-llvm", reference="lower-to-llvm")


@pytest.mark.slow
@pytest.mark.parametrize("case", sorted((CASES / "crash").iterdir()), ids=lambda case: case.stem)
def test_an_opt_program_blames_the_same_pass(case, assertions, opt_program):
    by_bindings, by_program = (tb.run(case, pipeline_of(case), toolchain=one) for one in (None, opt_program))
    assert (by_program.status, by_program.culprit) == ("crash", by_bindings.culprit)
    assert by_program.toolchain.opt == opt_program


def matvec_into(destination):
    return f"""
    func.func @main() -> tensor<8xf32> {{
      %a = arith.constant dense<1.0> : tensor<8x8xf32>
      %x = arith.constant dense<1.0> : tensor<8xf32>
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty() : tensor<8xf32>
      %other = bufferization.alloc_tensor() : tensor<8xf32>
      %zeros = linalg.fill ins(%zero : f32) outs(%other : tensor<8xf32>) -> tensor<8xf32>
      %r = linalg.matvec ins(%a, %x : tensor<8x8xf32>, tensor<8xf32>)
        outs({destination} : tensor<8xf32>) -> tensor<8xf32>
      return %r : tensor<8xf32>
    }}"""


def test_a_program_that_reads_an_empty_tensor_blames_no_pass_on_any_run():
    for _ in range(4):
        outcome = tb.run(matvec_into("%empty"), "end-to-end", reference="sparsifier")
        assert (outcome.status, outcome.culprit) == ("unsupported", None)
        assert "undefined behaviour, so no pass is blamed: uninitialised" in outcome.message
    tb.run(matvec_into("%zeros"), "end-to-end", reference="sparsifier").assert_ok()


@pytest.mark.parametrize("can_be_interpreted", [True, False], ids=["interpreted", "compiled"])
@pytest.mark.parametrize(
    ("lines", "kind", "named"),
    [
        (
            "%v = memref.load %m[%zero, %n] : memref<2x2xindex>",
            "out-of-bounds",
            "an index of memref.load is out of bounds",
        ),
        ("%v = memref.load %m[%n, %n] : memref<2x2xindex>", "out-of-bounds", "<source>:7: %v = memref.load"),
        ("%far = arith.muli %n, %wide : index %v = arith.shli %n, %far : index", "poison", "arith.shli shifts by"),
        ("%u = memref.alloca() : memref<index> %v = memref.load %u[] : memref<index>", "uninitialised", "never set"),
    ],
)
def test_other_undefined_behaviour_blames_no_pass(lines, kind, named, can_be_interpreted):
    source = f"""
    func.func @main(%m: memref<2x2xindex>, %n: index) -> index {{
      %zero = arith.constant 0 : index
      %wide = arith.constant 33 : index
      %more = arith.constant 1000 : index
      {"" if can_be_interpreted else "%lacking = llvm.mlir.constant(0 : i8) : i8"}
      {lines}
      %r = arith.addi %v, %more : index
      return %r : index
    }}"""
    outcome = tb.run(source, replaced("1000", "1001") + LOWER, args=([[1, 2], [3, 4]], 2), reference=LOWER)
    assert (outcome.status, outcome.culprit) == ("unsupported", None)
    assert (f"blamed: {kind}" if can_be_interpreted else named) in outcome.message


def test_a_pass_that_loses_an_initialisation_is_blamed_on_every_run():
    loses_the_fill = replaced("outs(%2 :", "outs(%0 :") + "end-to-end"
    outcomes = [tb.run(matvec_into("%zeros"), loses_the_fill, reference="end-to-end") for _ in range(3)]
    assert {(outcome.status, outcome.culprit) for outcome in outcomes} == {("mismatch", "edit")}


def test_a_pass_that_reads_out_of_bounds_is_blamed_whatever_lies_there():
    source = """
    func.func @main(%m: memref<?xi32>) -> i32 {
      %at = arith.constant 1 : index
      %v = memref.load %m[%at] : memref<?xi32>
      return %v : i32
    }"""
    outcome = tb.run(source, replaced("constant 1", "constant 2") + LOWER, args=([5, 6],), reference=LOWER)
    assert (outcome.status, outcome.culprit) == ("mismatch", "edit")


def test_a_saved_test_of_a_lost_initialisation_does_not_pass_by_luck(tmp_path):
    outcome = tb.run(matvec_into("%empty"), "end-to-end", entry="main", expect=([8] * 8,), sanitize=True)
    tb.save(outcome, test := tmp_path / "t.mlir")
    assert lit_verdict(test) == "FAIL"
    test.write_text(test.read_text().replace("outs(%empty", "outs(%zeros"))
    assert lit_verdict(test) == "PASS"


def timed(signature, lines, more=""):
    """A program that reads the clock, which the interpreter cannot do."""
    clock = "%t = call @rtclock() : () -> f64"
    return f"func.func @main{signature} {{ {clock} {lines} }} {more} func.func private @rtclock() -> f64"


def blamed(source, pipeline, *args, reference=LOWER):
    outcome = tb.run(source, pipeline + reference, args=args, reference=reference)
    return outcome.status, outcome.culprit


def editing(source, old, new):
    return becoming(source.replace(old, new))


@pytest.mark.slow
@recent
def test_a_pass_may_rely_on_a_flag_that_the_program_breaks():
    source = timed(
        "(%x: i8, %k: i8) -> i8",
        "%p = arith.muli %x, %k overflow<nsw> : i8 %r = call @divide(%p, %k) : (i8, i8) -> i8 return %r : i8",
        "func.func private @divide(%p: i8, %k: i8) -> i8 { %r = arith.divsi %p, %k : i8 return %r : i8 }",
    )
    assert blamed(source, "inline,", 100, 3) == ("unsupported", None)
    assert blamed(source, "inline,", 10, 3) == ("ok", None)
    assert blamed(source, editing(source, "arith.divsi", "arith.remsi"), 10, 3) == ("mismatch", "edit")


@pytest.mark.slow
@pytest.mark.parametrize(("floats", "integers"), [("f32", "i8"), ("vector<2x1xf32>", "vector<2x1xi8>")])
def test_a_float_that_its_integer_cannot_hold_blames_no_pass(floats, integers):
    lines = f"%n = arith.fptosi %x : {floats} to {integers} %r = arith.addi %n, %n : {integers} return %r : {integers}"
    source = timed(f"(%x: {floats}) -> {integers}", lines)
    too_large, fitting = (number if floats == "f32" else [[3], [number]] for number in (301.0, -127.0))
    assert blamed(source, editing(source, "addi", "subi"), too_large) == ("unsupported", None)
    assert blamed(source, editing(source, "addi", "subi"), fitting) == ("mismatch", "edit")


@pytest.mark.slow
def test_operands_whose_sizes_disagree_blame_no_pass():
    type_ = "tensor<?xf32>"
    source = timed(f"(%a: {type_}, %b: {type_}) -> {type_}", f"%r = arith.addf %a, %b : {type_} return %r : {type_}")
    edit = editing(source, "addf", "subf")
    assert blamed(source, edit, [1, 2], [3, 4, 5], reference="end-to-end") == ("unsupported", None)
    assert blamed(source, edit, [1, 2], [3, 4], reference="end-to-end") == ("mismatch", "edit")
