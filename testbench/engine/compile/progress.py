"""Following a pipeline as it runs: which pass is running, which failed, and how long each took."""

import os
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from testbench.engine.compile import i1_repair, subgroup_repair
from testbench.engine.context import select, symbol_name
from testbench.model.journal import Journal, PassedStep
from testbench.model.messages import PassRun, RunPasses


def kernel_texts(root: Any) -> dict[str, str]:
    """The text of each `gpu.module` under an operation, by name."""
    modules = select(root, lambda name: name == "gpu.module")
    return {symbol_name(module): module.get_asm(enable_debug_info=True, use_local_scope=True) for module in modules}


class Progress:
    def __init__(self, journal: Journal, request: RunPasses) -> None:
        self._request = request
        self._runs: Counter[str] = Counter()
        # For the GPU emulator: each `gpu.module` as it last stood before it became a binary.
        self.kernels: dict[str, str] = {}
        self._journal = journal
        self._running: list[PassRun] = []
        self._since = 0.0
        # A pass's own time, without the passes that it runs inside itself.
        self.seconds: dict[str, float] = {}
        self.failed: PassRun | None = None

    def before(self, name: str, operation: Callable[[], Any]) -> None:
        self._charge_time_to_running_pass()
        self._runs[name] += 1
        run = PassRun(name, self._runs[name])
        if run == self._request.stop_before:
            self._record_ir(name, operation().operation)
            # An instrumentation has no other way to end the run.
            os._exit(0)
        if self._request.repair_i1 and name in i1_repair.DEFECTIVE_PASSES:
            i1_repair.repair(operation(), self._journal)
        if self._request.subgroup_operations and name == "convert-gpu-to-nvvm":
            subgroup_repair.repair(operation(), self._request.subgroup_operations, self._journal)
        if self._request.keep_kernels and name == "gpu-module-to-binary":
            self.kernels |= kernel_texts(operation().operation)
        self._running.append(run)
        self.seconds.setdefault(name, 0.0)
        self._journal.set_activity(*run)
        self._since = time.perf_counter()

    def after(self, name: str, failed: bool) -> None:
        self._charge_time_to_running_pass()
        run = self._running.pop()
        if failed and self.failed is None:
            self.failed = run
        if self._running:
            self._journal.set_activity(*self._running[-1])
        else:
            self._journal.set_activity("", 0)
        self._since = time.perf_counter()

    def before_nested(self) -> None:
        """Called when passes are about to run on each function, or on each other operation of one kind."""

    def after_nested(self) -> None:
        """Called when the passes that ran on each operation of one kind have ended."""

    def _record_ir(self, name: str, operation: Any) -> None:
        while operation.parent is not None:
            operation = operation.parent
        self._journal.record(PassedStep(name, operation.get_asm(binary=True).decode(errors="replace")))

    def _charge_time_to_running_pass(self) -> None:
        if self._running:
            self.seconds[self._running[-1].name] += time.perf_counter() - self._since
