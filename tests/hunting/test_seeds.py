"""Tests that were written for FileCheck become programs that run, and a program's features can be taken away."""

import numpy as np
import pytest

import testbench as tb
from testbench.hunting.corpus.folding import folds
from testbench.hunting.corpus.seeds import runnable_forms, without_the_test_dialect
from testbench.hunting.corpus.survey import read_corpus, survey
from testbench.hunting.features import features_of, plainer_texts
from testbench.judging.comparer import Comparer
from testbench.model.case import make_case

RANGED = b"""
func.func @f() -> i8 {
  %0 = test.with_bounds { smin = -3 : i8, smax = 9 : i8 } : i8
  return %0 : i8
}"""
LONG_LOOP = """
func.func @f() {
  affine.for %i = 2 to 100000 step 3 {
    "some.use"(%i) : (index) -> ()
  }
  return
}"""
TO_FOLD_OR_REWRITE = """
func.func @repeated(%x: i32) -> (i32, i32) {
  %one = arith.xori %x, %x : i32
  %two = arith.xori %x, %x : i32
  return %one, %two : i32, i32
}
func.func @named(%x: i32, %m: memref<2xi32>) {
  linalg.fill ins(%x : i32) outs(%m : memref<2xi32>)
  return
}"""


def generic(text):
    with Comparer(make_case("", None, {"allow_unregistered": True})) as comparer:
        comparer.load_source(text.encode(), "test")
        return comparer.extract(None)


def test_a_range_of_the_test_dialect_becomes_a_clamp_of_a_parameter():
    text = generic(without_the_test_dialect(RANGED).decode())
    (program,) = runnable_forms(text, "f", ["any.value"])
    for number in (-128, -3, 4, 9, 127):
        assert tb.run(program, entry="f", args=[np.int8(number)], interpret=True).values[0] == np.clip(number, -3, 9)


def test_a_long_loop_is_cut_short_and_stores_what_it_gave_to_an_unknown_operation():
    (program,) = runnable_forms(generic(LONG_LOOP), "f", ["some.use"])
    record, wanted = np.zeros(17, np.int64), np.zeros(17, np.int64)
    wanted[2::3] = range(2, 17, 3)
    tb.run(program, entry="f", args=[record], interpret=True).assert_ok()
    assert record.tolist() == wanted.tolist()


def test_a_function_that_runs_as_it_is_has_no_other_form():
    assert runnable_forms(generic("func.func @f(%x: i8) -> i8 { return %x : i8 }"), "f", []) == []


@pytest.mark.parametrize(
    ("feature", "header", "index"),
    [
        ("a step", "0 to 4 step 2", "%i"),
        ("a lower bound", "1 to 4", "%i"),
        ("a variable bound", "0 to %n", "%i"),
        ("a variable bound", "%n to 4", "%i"),
        ("a divided index", "0 to 4", "%i floordiv 2"),
        ("index arithmetic", "0 to 4", "%i + 1"),
    ],
)
def test_a_feature_is_named_and_has_a_plainer_text(feature, header, index):
    body = f"affine.for %i = {header} {{ affine.store %n, %m[{index}] : memref<8xindex> }}"
    text = generic(f"func.func @f(%m: memref<8xindex>, %n: index) {{ {body} return }}")
    assert features_of(text) == {feature}
    assert [features_of(plainer) for plainer in plainer_texts(text)] == [set()]


@pytest.mark.parametrize(
    ("pipeline", "changed"),
    [("linalg-generalize-named-ops", {"named"}), ("canonicalize{enable-patterns=none}", set()), ("cse", {"repeated"})],
)
def test_a_function_that_is_only_folded_counts_as_unchanged(pipeline, changed, tmp_path):
    (tmp_path / "tests.mlir").write_text(TO_FOLD_OR_REWRITE)
    template = make_case("", pipeline, {})
    seeds = survey(read_corpus([tmp_path], tmp_path / "found"), template, None, folds(template), 1, lambda _: None)
    assert len(seeds) == 2
    assert {seed.program.entry for seed in seeds if seed.effects} == changed
