import json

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
