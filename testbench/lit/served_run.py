"""`testbench run` in a RUN line, without starting Python again.

It is a fork of the process that runs the test, which has the command loaded and a warm server at hand. A worker
cannot be the command, as it is for `mlir-opt`: another toolchain's Python has neither typer nor SciPy.
"""

import contextlib
import fcntl
import os
import signal
import stat
import sys
import tempfile
import warnings
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from testbench import cli
from testbench.errors import EXIT_CODES, Status
from testbench.lit.served import StandIn


def can_serve(words: list[str]) -> bool:
    # With --no-isolate the command loads MLIR itself, which a fork would not make faster.
    return words[1:2] == ["run"] and "--no-isolate" not in words


class ServedRun(StandIn):
    def __init__(self, words: list[str], cwd: str, env: Mapping[str, str], streams: list[Any]) -> None:
        self.returncode: int | None = None
        self.args = words
        _load_once_for_all_forks(words)
        with self._connected(streams) as theirs, warnings.catch_warnings():
            # Python warns of any fork beside a thread. lit's timer and pytest's messenger hold no lock that we need.
            warnings.simplefilter("ignore", DeprecationWarning)
            self.pid = os.fork()
            if self.pid == 0:
                _be_the_command(words[1:], cwd, env, theirs)

    def wait(self) -> int:
        if self.returncode is None:
            self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.returncode

    def close(self) -> None:
        if self.returncode is None:
            os.kill(self.pid, signal.SIGKILL)
            self.wait()
        super().close()


def _load_once_for_all_forks(words: list[str]) -> None:
    from testbench.cli.app import parser_for

    parser_for("run")
    modules = ["judging.run", "model.serialize", "checks.filecheck"]
    if any(word.startswith(("--entry", "--reference")) for word in words):
        modules += ["values.files", "values.signature", "checks.numeric", "judging.blame"]
    for module in modules:
        import_module(f"testbench.{module}")


def _be_the_command(arguments: list[str], cwd: str, env: Mapping[str, str], streams: dict[int, int]) -> NoReturn:
    code = EXIT_CODES[Status.INTERNAL_ERROR]
    try:
        _take_streams(streams)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        tempfile.tempdir = None
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        code = cli.exit_code(arguments)
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        # The exit handlers are lit's or pytest's, and must run in their own process alone.
        os._exit(code)


def _take_streams(streams: dict[int, int]) -> None:
    # The copies lie above 2, so that putting one stream in its place cannot replace the source of the next.
    copies = {number: fcntl.fcntl(descriptor, fcntl.F_DUPFD, 3) for number, descriptor in streams.items()}
    for number, descriptor in copies.items():
        os.dup2(descriptor, number)
    # A pipe that stayed open here would never end for its reader. Python's objects still own those descriptors, so
    # they are pointed elsewhere and not closed.
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in [int(entry.name) for entry in Path("/proc/self/fd").iterdir()]:
        with contextlib.suppress(OSError):
            if descriptor > 2 and stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                os.dup2(nowhere, descriptor)
    sys.stdout, sys.stderr = (os.fdopen(number, "w", errors="backslashreplace", closefd=False) for number in (1, 2))
