"""The solver's processes. They are the caller's, because a toolchain's Python need not have the solver."""

import atexit
import contextlib
import importlib.util
import json
import os
import select
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from testbench.errors import Halt, Status
from testbench.isolation.watch import POLL_SECONDS
from testbench.model.comparison import Solve, Solved

_idle: list["subprocess.Popen[bytes]"] = []


def solve(query: Solve, wait: Callable[[], None]) -> Solved:
    """`wait` is called again and again meanwhile. If it raises, the solver is killed."""
    try:
        process = _idle.pop()
    except IndexError:
        spec = importlib.util.find_spec("bitwuzla")
        if spec is None or spec.origin is None:
            return Solved("no solver")
        script, folder = Path(__file__).with_name("solver_main.py"), Path(spec.origin).parent
        command = [sys.executable, "-I", "-S", str(script), str(folder)]
        pipe = subprocess.PIPE
        # In a session of its own, so that Ctrl-C reaches the caller alone.
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True)
    try:
        line = _exchange(process, json.dumps([query.text, query.most_polls]), wait)
    except BaseException:
        _stop(process)
        raise
    if not line:
        # It has passed its limit on memory or on time.
        _stop(process)
        return Solved("unknown")
    _idle.append(process)
    result, polls, values = json.loads(line)
    if result not in ("sat", "unsat", "unknown"):
        raise Halt(Status.INTERNAL_ERROR, f"the solver {result}")
    return Solved(result, polls, {name: int(bits, 2) for name, bits in values.items()})


def _exchange(process: "subprocess.Popen[bytes]", line: str, wait: Callable[[], None]) -> bytes:
    assert process.stdin and process.stdout
    with contextlib.suppress(BrokenPipeError):
        process.stdin.write(f"{line}\n".encode())
        process.stdin.flush()
    poller = select.poll()
    poller.register(process.stdout, select.POLLIN)
    while not poller.poll(1000 * POLL_SECONDS):
        wait()
    return process.stdout.readline()


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(BrokenPipeError), process:
        process.kill()


@atexit.register
def _stop_all() -> None:
    while _idle:
        _stop(_idle.pop())


os.register_at_fork(after_in_child=_idle.clear)
