import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from programs import COMPILER_CRASH, FAULTS, LOWER, SCALE, script

import testbench as tb

X = np.float32([1, 2])


def test_calls_do_not_accumulate_and_are_safe_from_threads(isolate):
    with tb.jit(SCALE, "end-to-end", isolate=isolate) as module, ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: module.scale(X, k), range(200)))
        module.outcome.assert_filecheck("CHECK: llvm.func @scale")
    assert np.array_equal(results, np.outer(range(200), X))


def test_what_a_call_prints_reaches_the_callers_output(isolate, capfd):
    with tb.jit(FAULTS, LOWER, isolate=isolate) as module:
        assert module.fine() == module["fine"]() == 1
        assert module.insist(True) is None
    assert capfd.readouterr().out == "77"


def test_a_failed_compile_raises():
    with pytest.raises(tb.Failed) as failure:
        tb.jit(*COMPILER_CRASH)
    assert failure.value.outcome.status == "crash"


def test_a_crashed_module_stays_failed():
    with tb.jit(FAULTS, LOWER) as module:
        module.fine()
        with pytest.raises(tb.Failed) as failure:
            module.segfault()
        outcome = failure.value.outcome
        assert (outcome.status, outcome.phase, outcome.stdout) == ("crash", "run", "7")
        with pytest.raises(tb.Failed, match="earlier call"):
            module.fine()


@pytest.mark.slow
def test_each_call_has_its_own_time_limit():
    with tb.jit(FAULTS, LOWER, timeout=2) as module:
        time.sleep(2)
        assert module.hog(1 << 26).all()
        with pytest.raises(tb.Failed, match="timeout"):
            module.spin()


def test_mistakes_leave_the_module_usable():
    with tb.jit(SCALE, "end-to-end") as module:
        with pytest.raises(tb.UsageError, match="did you mean 'scale'"):
            module.scal(X, 1)
        with pytest.raises(tb.UsageError, match="dtype"):
            module.scale(np.ones(2), 1)
        assert not hasattr(module, "_repr_html_")
        assert module.scale(X, 2).tolist() == [2, 4]
    with pytest.raises(tb.UsageError, match="closed"):
        module.scale(X, 2)


def test_closing_runs_the_modules_destructors_as_run_does(capsys):
    source = """
    llvm.func @printNewline()
    llvm.func @f() { llvm.return }
    llvm.func @goodbye() { llvm.call @printNewline() : () -> () llvm.return }
    llvm.mlir.global_dtors """
    ending = "dtors = [@goodbye], priorities = [0 : i32], data = [#llvm.zero]"
    if tb.run(source + ending).status != "ok":
        ending = "{dtors = [@goodbye], priorities = [0 : i32]}"
    assert tb.run(source + ending, entry="f").stdout == "\n"
    tb.jit(source + ending).close()
    assert capsys.readouterr().out == "\n"


@pytest.mark.slow
def test_after_a_fork_the_child_gets_right_values_or_a_refusal_and_the_parent_goes_on(isolate):
    done = script(f"""
import multiprocessing
import testbench as tb

module = tb.jit("func.func @f(%a: i64) -> i64 {{ return %a : i64 }}", "lower-to-llvm", isolate={isolate})

def call(number):
    try:
        return "right" if module.f(number) == number else "wrong"
    except tb.UsageError as refusal:
        module.close()
        return str(refusal)

with multiprocessing.get_context("fork").Pool(2) as pool:
    print(*set(pool.map(call, range(200))), call(7), sep="\\n")
""")
    in_children, in_parent = done.stdout.splitlines()
    assert "Call jit in this process" in in_children if isolate else in_children == "right"
    assert (in_parent, done.stderr) == ("right", "")
