"""The executor that is MLIR's ExecutionEngine, in a worker or in the caller's own process."""

from __future__ import annotations

import functools
from typing import Any, cast

from testbench.errors import Halt, Status
from testbench.isolation.protocol import Transport
from testbench.model import messages
from testbench.model.case import Case
from testbench.model.outcome import jit_of
from testbench.running.compilers.chain import Chain
from testbench.running.compilers.handoff import does_not_load
from testbench.running.executors import Compiled
from testbench.running.workers import open_worker
from testbench.toolchain import builds
from testbench.values.signature import Arguments


class JitExecutor:
    def __init__(self, case: Case, chain: Chain, python: str | None) -> None:
        """It takes over the last compiler's worker. After a program, it opens one with the bindings of `python`."""
        self._case = case
        self._toolchain = builds.probe(python)
        last = chain.last
        self.record = open_worker(case, python, executes=True) if last.toolchain.opt else cast("Transport", last.record)
        self.description = jit_of(self._toolchain)

    def _take_module(self, chain: Chain) -> None:
        """Give the worker the final IR, unless it made that itself."""
        if chain.last.record is not self.record:
            # The worker has been waiting for the compilers, which had time limits of their own.
            self.record.restart()
            # An operation that the pipeline left is named later, by whatever cannot run it.
            adopt = functools.partial(messages.Adopt, sanitize=self._case.sanitize, allow_unregistered=True)
            chain.hand_result_to(self._toolchain, lambda text: self.record.request(adopt(text)))

    def load(self, compiled: Compiled) -> None:
        self._take_module(compiled.chain)
        compiled.chain.hand_kernels_to(
            self._toolchain, lambda text: self.record.request(messages.AdoptKernels(text)), self.record
        )
        try:
            self._compile(compiled)
        except Halt as halt:
            compiler = compiled.chain.last.toolchain
            if halt.status not in (Status.REJECTED, Status.CRASH) or compiler.major == self._toolchain.major:
                raise
            # Another version's IR may need what this one's translation or runtime libraries lack.
            raise does_not_load(compiler, self._toolchain, halt.message) from None

    def _compile(self, compiled: Compiled) -> None:
        """Compile the module that the worker holds."""
        case = self._case
        request = messages.Load(
            entry=case.entry,
            opt_level=case.opt_level,
            shared_libs=case.shared_libs,
            runtime_libraries=self._toolchain.runtime_libraries,
            memory=case.probes.memory,
            gpu=case.gpu,
            signatures=compiled.signatures,
            read_only=compiled.read_only,
        )
        self.record.request(request)

    def call(self, name: str, arguments: Arguments) -> list[Any]:
        return self.record.call(name, arguments.encoded, arguments.memrefs, arguments.frozen)

    def kernel_seconds(self, name: str) -> float:
        return self.record.request(messages.KernelSeconds(name))

    def take_report(self) -> messages.MemoryReport | None:
        is_wanted = self._case.wants_a_report and self.record.is_open()
        return self.record.request(messages.TakeReport()) if is_wanted else None

    def unload(self) -> None:
        self.record.request(messages.Unload())
