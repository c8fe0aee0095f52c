import json

import pytest
from programs import COMPILER_CRASH, EXAMPLES, SCALE, command, spmv

import testbench as tb


def test_it_sees_inside_the_sparsifier():
    traced = tb.trace(spmv(), "sparsifier")
    steps = {step.name: step for step in traced.steps}
    assert traced.steps[0].operations["linalg.matvec"] == 1
    assert steps["sparsification"].operations["scf.for"] == 2
    assert steps["sparsification"].seconds > 0
    assert traced.steps[-1].ir == traced.outcome.ir == tb.run(spmv(), "sparsifier").ir


def test_passes_that_changed_nothing_are_folded():
    traced = tb.trace(SCALE, "cse,symbol-dce,bufferize")
    assert [step.changed for step in traced.steps[1:]] == [False, False, True]
    assert str(traced).startswith("=== no change: cse, symbol-dce\n=== one-shot-bufferize")


def test_a_crash_keeps_all_that_came_before():
    file, culprit = COMPILER_CRASH
    traced = tb.trace(file.read_text() + SCALE, f"bufferize,func.func({culprit}),cse")
    assert [step.name for step in traced.steps[1:]] == ["one-shot-bufferize"]
    assert (traced.outcome.status, traced.outcome.culprit) == ("crash", culprit)


def test_the_command_shows_diffs():
    arguments = ("trace", EXAMPLES / "chain.mlir", "-p", "bufferize,dealloc")
    assert "\n+    memref.dealloc" in command(*arguments).stdout
    assert json.loads(command(*arguments, "--json").stdout)["steps"][1]["operations"]["memref.alloc"] == 2


LEAKS = "func.func @NAME() { %m = memref.alloc() : memref<2xf32> return }\n"
FREES = "func.func @frees(%m: memref<2xf32>) { memref.dealloc %m : memref<2xf32> return }\n"
DEALLOCATE = "ownership-based-buffer-deallocation"


@pytest.mark.parametrize(("count", "passes"), [(1, DEALLOCATE), (70, f"loop-invariant-code-motion,{DEALLOCATE}")])
def test_a_failure_on_one_function_keeps_the_step_of_those_before(count, passes):
    source = "".join(LEAKS.replace("NAME", f"f{n}") for n in range(count)) + FREES + LEAKS
    traced = tb.trace(source, f"func.func({passes})")
    last = traced.steps[-1]
    assert (traced.outcome.status, last.ir) == ("rejected", traced.outcome.ir_before)
    assert (f"f{count - 1}" in last.functions, last.operations["bufferization.dealloc"]) == (True, count)
    assert DEALLOCATE in last.name


def test_a_crash_on_one_function_keeps_the_step_of_those_before():
    file, culprit = COMPILER_CRASH
    hoists = (
        "func.func @first(%n: index) { scf.for %i = %n to %n step %n { %m = memref.alloc() : memref<2xi8> } return }"
    )
    traced = tb.trace(f"{hoists}\n{file.read_text()}", f"func.func({culprit})")
    assert (traced.outcome.status, traced.steps[-1].ir) == ("crash", traced.outcome.ir_before)
    assert [(step.changed, step.functions) for step in traced.steps[1:]] == [(True, ("first",))]


def test_a_program_keeps_that_step_too(opt_program):
    traced = tb.trace(LEAKS + FREES, f"{opt_program}::func.func({DEALLOCATE})")
    assert [step.operations.get("bufferization.dealloc") for step in traced.steps] == [None, 1]
