import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from programs import COMPILER_CRASH, FAULTS, LOWER, script

import testbench as tb
from testbench.isolation.client import server_for
from testbench.passes import PythonPass

PRELUDE = f"import testbench as tb\nFAULTS, LOWER = {FAULTS!r}, {LOWER!r}\n"


def fault(entry, *args, **options):
    return tb.run(FAULTS, LOWER, entry=entry, args=args, **options)


@pytest.mark.parametrize(
    ("entry", "args", "options", "status", "message"),
    [
        ("segfault", (), {}, "crash", "SIGSEGV"),
        ("leave", (0,), {}, "crash", "exit(0)"),
        ("leave", (3,), {}, "crash", "exit(3)"),
        ("spin", (), {"timeout": 3}, "timeout", "3 s"),
        ("hog", (1 << 31,), {"memory_limit": 200 << 20}, "resource-limit", "memory_limit"),
        ("hog", (1 << 60,), {}, "resource-limit", "too large"),
        ("chatter", (), {"output_limit": 1 << 20}, "resource-limit", "output_limit"),
    ],
)
def test_a_fault_is_an_outcome_with_the_output_so_far(entry, args, options, status, message):
    outcome = fault(entry, *args, **options)
    assert (outcome.status, outcome.phase, outcome.culprit) == (status, "run", None)
    assert message in outcome.message
    assert set(outcome.stdout) == {"7"}
    assert len(outcome.stdout) <= 1 << 20
    assert outcome.stack or entry == "leave"
    fault("fine").assert_close(1)


def test_a_crash_while_stdout_is_locked_leaves_its_output_and_stack():
    def lock_and_abort(_module):
        libc = ctypes.CDLL(None)
        libc.printf(b"7")
        locker = threading.Thread(target=libc.flockfile, args=[ctypes.c_void_p.in_dll(libc, "stdout")])
        locker.start()
        locker.join()
        os.abort()

    outcome = tb.run("", PythonPass(lock_and_abort), timeout=5)
    assert (outcome.status, outcome.stdout) == ("crash", "7")
    assert "abort" in outcome.stack


def test_a_stack_overflow():
    assert "SIGSEGV" in fault("recurse").message


def test_a_failed_assert_keeps_its_message():
    assert "the invariant broke" in fault("insist", False).message
    fault("insist", True).assert_ok()


def test_a_crash_in_the_parser():
    outcome = tb.run("module attributes {x.deep = " + "[" * 200_000 + "]" * 200_000 + "} {}")
    assert (outcome.status, outcome.phase) == ("crash", "parse")


def test_threads_each_get_their_own_result():
    with ThreadPoolExecutor(6) as pool:
        outcomes = pool.map(lambda n: fault("leave", n) if n % 2 else tb.run(*COMPILER_CRASH), range(24))
        for n, outcome in enumerate(outcomes):
            assert (f"exit({n})" if n % 2 else "SIGSEGV") in outcome.message


def test_no_descriptor_leaks():
    def descriptors():
        return len(list(Path("/proc/self/fd").iterdir()))

    fault("fine")
    before = descriptors()
    fault("segfault"), fault("fine"), tb.run("junk")
    with pytest.raises(tb.UsageError):
        fault("missing")
    assert descriptors() <= before


def test_a_killed_server_is_our_fault_and_is_replaced():
    with tb.jit(FAULTS, LOWER) as module:
        process = server_for(None)._process
        process.kill()
        process.wait()
        time.sleep(0.2)
        with pytest.raises(tb.Failed) as failure:
            module.fine()
    assert failure.value.outcome.status == "internal-error"
    fault("fine").assert_ok()


def test_a_job_sees_the_environment_as_it_is_now(monkeypatch):
    source = """
    llvm.mlir.global constant @name("TESTBENCH_NUMBER\\00")
    llvm.func @getenv(!llvm.ptr) -> !llvm.ptr
    llvm.func @atoi(!llvm.ptr) -> i32
    llvm.func @f() -> i32 {
      %name = llvm.mlir.addressof @name : !llvm.ptr
      %text = llvm.call @getenv(%name) : (!llvm.ptr) -> !llvm.ptr
      %number = llvm.call @atoi(%text) : (!llvm.ptr) -> i32
      llvm.return %number : i32
    }"""
    for number in (5, 6):
        monkeypatch.setenv("TESTBENCH_NUMBER", str(number))
        tb.run(source, entry="f").assert_close(number)


def test_scripts_without_a_main_guard_and_their_forks():
    done = script(
        PRELUDE
        + """
import multiprocessing
def job(n): return tb.run(FAULTS, LOWER, entry="leave", args=(n,)).message[:7]
print(job(0))
with multiprocessing.get_context("fork").Pool(2) as pool: print(*pool.map(job, [1, 2]))
print(job(3))
"""
    )
    assert (done.stdout.split(), done.stderr) == (["exit(0)", "exit(1)", "exit(2)", "exit(3)"], "")


def marked_processes(mark):
    def has_mark(path):
        try:
            return mark.encode() in path.read_bytes()
        except OSError:
            return False

    return [path for path in Path("/proc").glob("[0-9]*/environ") if has_mark(path)]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_to_the_caller_leaves_no_process(number, tmp_path):
    text = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
module = tb.jit(FAULTS, LOWER)
try:
    print(flush=True)
    module.spin()
except KeyboardInterrupt:
    print(tb.run(FAULTS, LOWER, entry="fine").status)
"""
    environment = os.environ | {"TESTBENCH_MARK": str(tmp_path)}
    words = [sys.executable, "-c", PRELUDE + text]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment, start_new_session=True) as caller:
        caller.stdout.readline()
        time.sleep(0.3)
        assert len(marked_processes(str(tmp_path))) >= 3
        os.killpg(caller.pid, number)
        assert caller.stdout.read() == ("ok\n" if number == signal.SIGINT else "")
    deadline = time.monotonic() + 20
    while marked_processes(str(tmp_path)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not marked_processes(str(tmp_path))


def test_without_isolation_the_job_runs_in_the_caller():
    source = (
        "llvm.func @getpid() -> i32 llvm.func @f() -> i32 { %p = llvm.call @getpid() : () -> i32 llvm.return %p : i32 }"
    )
    assert tb.run(source, entry="f", isolate=False).values == (os.getpid(),)
    assert tb.run(source, entry="f").values != (os.getpid(),)
