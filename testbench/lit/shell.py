"""lit's own shell, with the starting of processes passed through us."""

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from lit import TestRunner

from testbench.errors import unsupported
from testbench.lit.served import ServedProcess
from testbench.lit.tools import SERVED
from testbench.lit.workspace import Workspace
from testbench.status import Status

# The exit codes of `testbench run` that say nothing about the compiler. `not` and XFAIL must not hide them.
_TESTBENCH_EVENTS = {3: "internal", 4: "unsupported"}


class Shell:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._served: list[ServedProcess] = []
        self._testbench_runs: list[subprocess.Popen[str]] = []
        self._real: list[str] = []

    def run(self, test: Any, lit_config: Any, lines: list[str]) -> Any:
        with self._hooked():
            return TestRunner._runShTest(test, lit_config, False, lines, TestRunner.getTempPaths(test)[1])

    @contextlib.contextmanager
    def _hooked(self) -> Iterator[None]:
        # Pipes, redirections, `env` and `not` all stay lit's, which has no other place to hook in.
        TestRunner.subprocess = SimpleNamespace(**vars(subprocess) | {"Popen": self.start})
        try:
            yield
        finally:
            TestRunner.subprocess = subprocess
            for process in self._served:
                process.close()

    def start(self, words: list[str], *, executable: str, **options: Any) -> Any:
        tools, program = self._workspace.tools, Path(executable)
        is_ours = program.parent == self._workspace.bin
        if program.name in SERVED and tools.toolchain and tools.toolchain.serves_tools and is_ours:
            streams = [options[name] for name in ("stdin", "stdout", "stderr")]
            self._served.append(ServedProcess(tools, program.name, words, options["cwd"], options["env"], streams))
            return self._served[-1]
        for tool in set(SERVED) & {Path(word).name for word in words[:3]}:
            if is_ours and tool not in tools.programs:
                raise unsupported(f"this build can serve no command, and has no {tool} program")
            self._real.append(f"{tool}: started by {program.name}" if program.name != tool else f"{tool}: not ours")
        process = subprocess.Popen(words, executable=executable, **options)
        if is_ours and program.name == "testbench":
            self._testbench_runs.append(process)
        return process

    def events(self) -> list[dict[str, Any]]:
        reported = [
            {"kind": kind, "reason": f"testbench ended with {Status.UNSUPPORTED if kind != 'internal' else 'an error'}"}
            for process in self._testbench_runs
            if (kind := _TESTBENCH_EVENTS.get(process.returncode))
        ]
        return reported + [event for process in self._served for event in process.events]

    def tally(self) -> list[str]:
        declined = ([e["reason"] for e in process.events if e["kind"] == "declined"] for process in self._served)
        return ["".join(reasons) for reasons in declined] + self._real
