"""Running one of a toolchain's programs within a job's limits."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from testbench.errors import Halt, Status, UsageError
from testbench.isolation.postmortem import Remains, examine
from testbench.isolation.watch import GRACE_SECONDS, POLL_SECONDS, Watch
from testbench.model.limits import Limits

_FATAL = (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGKILL, signal.SIGSEGV, signal.SIGTRAP)
# When the real program dies of a signal, a shell script around it exits with 128 more, and a Python one with 256 less.
_SIGNAL_BEHIND_A_SCRIPT = {code: -number for number in _FATAL for code in (128 + number, 256 - number)}
# The dynamic loader and the shell exit with these when they cannot start a program.
_CANNOT_START = (126, 127)
_SECONDS_BETWEEN_LOOKS = 0.001


@dataclass(frozen=True)
class Done:
    stdout: str
    stderr: str
    _remains: Remains
    _limit: Halt | None

    @property
    def exit_code(self) -> int:
        return self._remains.exit_code

    @property
    def is_ok(self) -> bool:
        return self.exit_code == 0 and self._limit is None

    @property
    def has_timed_out(self) -> bool:
        return self._limit is not None and self._limit.status is Status.TIMEOUT

    @property
    def did_not_start(self) -> bool:
        return self.exit_code in _CANNOT_START

    @property
    def death(self) -> Halt | None:
        """Say why the program died, or return None if it ended by itself, with success or with an error message."""
        reported = self.exit_code == 1 and "LLVM ERROR" not in self.stderr
        return None if self._limit is None and (self.exit_code == 0 or reported) else self.as_crash()

    def as_crash(self) -> Halt:
        return examine(self._remains, self._limit, in_our_code=False)


class Started:
    """A program that runs while its caller does something else. Leaving the `with` block kills it."""

    def __init__(self, command: Sequence[str], stdin: bytes = b"", limits: Limits | None = None) -> None:
        self._limit: Halt | None = None
        with contextlib.ExitStack() as unless_refused, tempfile.TemporaryFile() as file:
            self._watch = unless_refused.enter_context(contextlib.closing(Watch(limits or Limits())))
            file.write(stdin)
            file.seek(0)
            try:
                self._process = subprocess.Popen(
                    command,
                    stdin=file,
                    stdout=self._watch.stdout,
                    stderr=self._watch.stderr,
                    env=os.environ | {"LLVM_DISABLE_SYMBOLIZATION": "1"},
                    process_group=0,
                )
            except OSError as error:
                raise UsageError(f"cannot run {command[0]}: {_reason(command[0], error)}") from None
            unless_refused.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()
        self._watch.close()

    def has_ended(self) -> bool:
        """Wait a moment for the program to end. If it has passed a limit, it is stopped."""
        if self._ends_within(POLL_SECONDS):
            return True
        self._limit = self._watch.passed_output_limit() or self._watch.passed_limit(*_family_of(self._process.pid))
        if self._limit:
            self._signal(signal.SIGABRT)
            self._ends_within(GRACE_SECONDS)
            self._kill()
        return self._limit is not None

    def stderr_so_far(self) -> str:
        return self._watch.output()[1]

    def wait(self) -> Done:
        while not self.has_ended():
            pass
        return self.stop()

    def stop(self) -> Done:
        """Kill the program if it still runs, and give what it has printed."""
        self._kill()
        code, watch = self._process.returncode, self._watch
        remains = watch.remains(_SIGNAL_BEHIND_A_SCRIPT.get(code, code))
        return Done(*watch.output(), remains, self._limit or watch.passed_output_limit())

    def _ends_within(self, seconds: float) -> bool:
        # `Popen.wait` with a timeout sleeps in ever longer steps, which a program that takes 30 ms would double.
        end = time.monotonic() + seconds
        while self._process.poll() is None and time.monotonic() < end:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        return self._process.returncode is not None

    def _kill(self) -> None:
        self._signal(signal.SIGKILL)
        self._process.wait()

    def _signal(self, number: int) -> None:
        # The whole group gets it, because the program may be a script around the real one.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)


def run_program(command: Sequence[str], stdin: bytes = b"", limits: Limits | None = None) -> Done:
    with Started(command, stdin, limits) as started:
        return started.wait()


def cannot_start(program: str, done: Done) -> UsageError:
    """The error for a program that does not work at all, with its loader's or its script's own words."""
    return UsageError(f"{program} cannot start: {done.stderr.strip()[-2000:] or done.as_crash().message}")


def _reason(program: str, error: OSError) -> str:
    if isinstance(error, FileNotFoundError) and Path(program).exists():
        return f"{error.strerror} (the interpreter on its #! line, or its dynamic loader)"
    return str(error.strerror)


def _family_of(pid: int) -> list[int]:
    """A process and all that it has started."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        children = []
    return [pid, *(member for child in children for member in _family_of(int(child)))]
