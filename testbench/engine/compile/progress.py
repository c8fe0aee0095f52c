"""Following a pipeline as it runs: which pass is running, which failed, and how long each took."""

import time
from collections.abc import Callable
from typing import Any

from testbench.engine.compile import i1_repair
from testbench.engine.context import select, symbol_name
from testbench.journal import Journal


class Progress:
    def __init__(self, journal: Journal, *, repair_i1: bool, keep_kernels: bool = False) -> None:
        self._keep_kernels = keep_kernels
        # For the GPU emulator: each `gpu.module` as it last stood before it became a binary.
        self.kernels: dict[str, str] = {}
        self._journal = journal
        self._repair_i1 = repair_i1
        self._running: list[str] = []
        self._since = 0.0
        # A pass's own time, without the passes that it runs inside itself.
        self.seconds: dict[str, float] = {}
        self.failed: str | None = None

    def before(self, name: str, operation: Callable[[], Any]) -> None:
        self._charge()
        if self._repair_i1 and name in i1_repair.DEFECTIVE_PASSES:
            i1_repair.repair(operation(), self._journal)
        if self._keep_kernels and name == "gpu-module-to-binary":
            for kernels in select(operation().operation, "gpu.module".__eq__):
                self.kernels[symbol_name(kernels)] = kernels.get_asm(enable_debug_info=True, use_local_scope=True)
        self._running.append(name)
        self.seconds.setdefault(name, 0.0)
        self._journal.set_activity(name)
        self._since = time.perf_counter()

    def after(self, name: str, failed: bool) -> None:
        self._charge()
        if failed and self.failed is None:
            self.failed = name
        self._running.pop()
        self._journal.set_activity(self._running[-1] if self._running else "")
        self._since = time.perf_counter()

    def _charge(self) -> None:
        if self._running:
            self.seconds[self._running[-1]] += time.perf_counter() - self._since
