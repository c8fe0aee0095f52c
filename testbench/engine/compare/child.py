"""Running compiled code in a fork, so that each call starts from the same memory and a crash costs only that call."""

import os
import pickle
import resource
import signal
import tempfile
from collections.abc import Callable
from typing import TypeVar

from testbench.engine import native
from testbench.interpret.faults import Exhausted, OutOfSteps
from testbench.refinement.behaviour import Misbehaved

Value = TypeVar("Value")

# The limit is on the processor's time, so that a busy machine does not change a verdict.
_MOST_SECONDS = 2
# Even under the memory checker, compiled code does more than this many of the interpreter's steps in that time.
_STEPS_IN_THAT_TIME = 1e8
# Code that waits for ever uses no processor time.
_MOST_WAITING_SECONDS = 20
_MOST_PRINTED_BYTES = 1 << 26
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP, signal.SIGABRT)


def in_child(work: Callable[[], Value], slowdown: int = 1) -> tuple[Value, str]:
    """Return what `work` returns, and what it prints. Raises `Misbehaved` if it crashes, and `Exhausted` at a limit."""
    native.flush_output()
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as printed:
        if (pid := os.fork()) == 0:
            try:
                _prepare(printed.fileno(), slowdown)
                os.write(answer.fileno(), pickle.dumps(_outcome_of(work)))
                native.flush_output()
            finally:
                os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        answer.seek(0)
        printed.seek(0)
        pickled, text = answer.read(), printed.read().decode(errors="replace")
    if -code in _FAULTS:
        said = "".join(f" after printing {line[-200:]!r}" for line in text.strip().splitlines()[-1:])
        raise Misbehaved(f"crashes on the JIT with {signal.Signals(-code).name}{said}")
    if -code == signal.SIGPROF and slowdown == 1:
        raise OutOfSteps(f"it takes more than {_MOST_SECONDS} s on the JIT", _STEPS_IN_THAT_TIME)
    if code or not pickled:
        raise Exhausted(f"it takes more than {_MOST_SECONDS * slowdown} s on the JIT, or too much memory or output")
    value, error = pickle.loads(pickled)
    if error:
        raise error
    return value, text


def _prepare(output: int, slowdown: int) -> None:
    os.dup2(output, 1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    # LLVM's handlers would spend most of a second on a stack trace.
    for number in (*_FAULTS, signal.SIGPROF, signal.SIGALRM, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (_MOST_PRINTED_BYTES, _MOST_PRINTED_BYTES))
    signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS * slowdown)
    signal.alarm(_MOST_WAITING_SECONDS)


def _outcome_of(work: Callable[[], Value]) -> tuple[Value | None, Exception | None]:
    try:
        return work(), None
    except Exception as error:
        return None, error
