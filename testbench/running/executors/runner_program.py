"""The executor that is a toolchain's `mlir-runner` program. It can call only an entry that takes and gives nothing."""

from __future__ import annotations

import re
from typing import Any

from testbench.errors import Halt, NotLowered, Status, unsupported
from testbench.isolation.command import run_program
from testbench.isolation.protocol import Transcript
from testbench.model.case import Case
from testbench.model.toolchain import Toolchain
from testbench.passes.advice import left_over
from testbench.passes.lowering import needed_libraries
from testbench.running.executors import Compiled
from testbench.values.signature import Arguments

_NOT_LOWERED = re.compile(r"for custom op '(\S+)'|for op: (\S+)|operation being parsed with an unreg")
_CANNOT_LINK = re.compile(r"^(JIT session error|Error): ", re.MULTILINE)


class RunnerExecutor:
    def __init__(self, case: Case, toolchain: Toolchain, runner: str) -> None:
        self.record = Transcript()
        self.description = runner
        self._case = case
        self._toolchain = toolchain
        self._runner = runner
        self._command: list[str] = []
        self._ir = ""

    def load(self, compiled: Compiled) -> None:
        case = self._case
        runtime = needed_libraries(lambda prefix: f"@{prefix}" in compiled.ir, self._toolchain.runtime_libraries)
        self._command = [self._runner, "--entry-point-result=void", f"-O{case.opt_level}"]
        # The runner aborts on a library that it is given twice.
        self._command += [f"--shared-libs={library}" for library in dict.fromkeys([*case.shared_libs, *runtime])]
        self._ir = compiled.ir

    def call(self, name: str, arguments: Arguments) -> list[Any]:
        done = run_program([*self._command, f"-e={name}"], self._ir.encode(), self._case.limits)
        if left := _NOT_LOWERED.search(done.stderr):
            what = left[1] or left[2] or "other operations"
            raise NotLowered(left_over([what], self._case.pipeline, has_tensors="tensor<" in self._ir))
        self.record.printed.update({1: [done.stdout], 2: [done.stderr]})
        if done.exit_code == 1 and _CANNOT_LINK.search(done.stderr):
            raise Halt(Status.REJECTED, f"the JIT cannot link @{name}")
        if not done.is_ok:
            raise done.death or done.as_crash()
        return []

    def kernel_seconds(self, name: str) -> float:
        raise unsupported(f"{self._runner} cannot time a kernel")

    def take_report(self) -> None:
        """Return no report, since the program has no memory checker."""

    def unload(self) -> None:
        """Do nothing, since the destructors ran when the program ended."""
