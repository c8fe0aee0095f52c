"""Sources that share a worker get what each would get by itself."""

import contextlib

import pytest

import testbench as tb
from testbench.model.case import make_case
from testbench.running.runner import rerun
from testbench.running.series import Series

WEIGHTS = """
func.func @f() -> tensor<1xi32> {
  %w = arith.constant dense_resource<weights> : tensor<1xi32>
  return %w : tensor<1xi32>
}
{-# dialect_resources: { builtin: { weights: "0x040000000N000000" } } #-}
"""
SOUND = "func.func @f(%x: i32) -> i32 { %y = arith.subi %x, %x : i32 return %y : i32 }"
# buffer-loop-hoisting crashes on an allocation in a block that nothing reaches.
CRASHING = "func.func @f() { return ^dead: %m = memref.alloc() : memref<f32> cf.br ^dead }"


@pytest.fixture
def series():
    with contextlib.closing(Series()) as opened:
        yield opened


def case_of(source, pipeline="canonicalize"):
    return make_case(source, pipeline, {}).for_the_comparer()


def test_no_source_sees_the_resources_of_an_earlier_one(series):
    for number in "123":
        case = case_of(WEIGHTS.replace("N", number))
        shared, alone = series.compile(case), rerun(case)
        assert (shared.status, shared.ir, shared.pipeline) == ("ok", alone.ir, alone.pipeline)


@pytest.mark.parametrize(("source", "status"), [(CRASHING, "crash"), ("func.func @f(", "rejected")])
def test_a_failure_is_reported_in_full_and_costs_no_other_source(series, source, status):
    cases = [case_of(one, "func.func(buffer-loop-hoisting)") for one in (SOUND, source, SOUND)]
    outcomes = [series.compile(case) for case in cases]
    assert [one.status for one in outcomes] == ["ok", status, "ok"]
    assert outcomes[1].signature == rerun(cases[1]).signature


def test_a_python_pass_starts_afresh_for_each_chunk():
    def refuse_a_second_run(_module):
        import builtins

        assert not hasattr(builtins, "has_run")
        builtins.has_run = True

    found = tb.validate("\n// -----\n".join([SOUND] * 20), tb.passes.PythonPass(refuse_a_second_run), workers=1)
    assert [one.verdict for one in found.functions] == ["agrees"] * 20
