import pickle

import pytest
from programs import CASES, COMPILER_CRASH, EXAMPLES, SCALE, pipeline_of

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


@pytest.mark.parametrize("case", sorted((CASES / "crash").iterdir()), ids=lambda case: case.stem)
def test_an_opt_program_blames_the_same_pass(case, assertions, opt_program):
    by_bindings, by_program = (tb.run(case, pipeline_of(case), toolchain=one) for one in (None, opt_program))
    assert (by_program.status, by_program.culprit) == ("crash", by_bindings.culprit)
    assert by_program.toolchain.opt == opt_program


def test_what_needs_bindings_says_so(opt_program):
    outcome = tb.run(SCALE, "end-to-end", entry="scale", args=([1.0], 2.0), toolchain=opt_program)
    assert outcome.status == "unsupported"
    assert "bindings" in outcome.message
