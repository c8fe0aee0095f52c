"""`lowering`: both sides are compared after a pipeline that is trusted."""

import os

import pytest
from interpret.snippets import recent
from programs import command, lit_verdict, replaced

import testbench as tb
from testbench.passes import PythonPass

pytestmark = recent
# The interpreter lacks `quant`, and MLIR lowers it.
SOURCE = """
!half = !quant.uniform<i8:f32, 0.5>
func.func @f(%a: i8) -> f32 {
  %one = arith.constant 1.0 : f32
  %stored = quant.scast %a : i8 to !half
  %number = quant.dcast %stored : !half to f32
  %same = arith.mulf %number, %one : f32
  %less = arith.negf %same : f32
  return %less : f32
}
func.func @g(%a: i8) -> f32 {
  %stored = quant.scast %a : i8 to !half
  %number = quant.dcast %stored : !half to f32
  return %number : f32
}
"""
LOWERING = "func.func(lower-quant-ops),canonicalize"


def test_the_verdict_says_what_was_trusted():
    assert tb.validate(SOURCE, "canonicalize").status == "unsupported"
    changed, unchanged = tb.validate(SOURCE, "canonicalize", lowering=LOWERING).functions
    assert (changed.evidence, unchanged.evidence) == ("proved", "unchanged")
    assert f"trusted: builtin.module({LOWERING})" in changed.message


def test_the_wrong_pass_is_named_and_its_test_keeps_the_lowering(tmp_path):
    pipeline = "canonicalize" + replaced("arith.negf", "math.absf") + "cse"
    wrong, _ = tb.validate(SOURCE, pipeline, lowering=LOWERING, out=tmp_path).functions
    assert (wrong.verdict, wrong.culprit) == ("differs", "edit")
    assert lit_verdict(wrong.reproducer) == "FAIL"


def test_a_crash_of_the_lowering_costs_one_function_and_blames_no_pass():
    def crash(module):
        if "negf" in str(module):
            os.abort()

    crashed, other = tb.validate(SOURCE, "canonicalize", lowering=PythonPass(crash) + LOWERING).functions
    assert (crashed.verdict, crashed.culprit, other.verdict) == ("unsupported", None, "agrees")
    assert "the lowering fails" in crashed.message


def test_what_it_leaves_is_unsupported_and_what_the_pipeline_drops_has_failed():
    assert tb.validate(SOURCE, "canonicalize", lowering="cse").status == "unsupported"
    _, dropped = tb.validate(SOURCE, against=SOURCE.partition("func.func @g")[0], lowering=LOWERING).functions
    assert dropped.verdict == "failed"


@pytest.mark.parametrize("lowering", ["no-such-pass", "builtin.module()"])
def test_a_mistake_in_it_is_a_clear_error(lowering):
    done = command("validate", "-", "-p", "cse", "--lowering", lowering, input=SOURCE)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)


@pytest.mark.slow
def test_lit_takes_it(tmp_path):
    (tmp_path / "t.mlir").write_text(f"// RUN: mlir-opt %s --canonicalize\n{SOURCE}")
    assert command("lit", tmp_path, "-Dvalidate=1").returncode != 0
    assert command("lit", tmp_path, "-Dvalidate=1", f"-Dlowering={LOWERING}").returncode == 0
