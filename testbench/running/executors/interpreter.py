"""The executor that is our own interpreter, in a worker or in the caller's own process."""

from __future__ import annotations

from testbench.errors import Halt, Status, UsageError, unsupported
from testbench.model import messages
from testbench.model.case import Case
from testbench.model.outcome import jit_of
from testbench.passes.finishing import finishing_pipeline
from testbench.running.compilers.chain import Chain
from testbench.running.executors import Compiled
from testbench.running.executors.jit import JitExecutor


class InterpreterExecutor(JitExecutor):
    """Interprets the final IR.

    IR that has the `llvm` dialect is finished, and runs on the JIT under the memory checker. Each call is then first
    interpreted, on that IR or else on the source, for its undefined behaviour alone.
    """

    def __init__(self, case: Case, chain: Chain, python: str | None) -> None:
        for option, is_asked in (("sanitize", case.sanitize), ("gpu", case.gpu), ("shared_libs", case.shared_libs)):
            if is_asked:
                raise unsupported(f"{option} is for compiled code, so it cannot be used with the interpreter")
        super().__init__(case.with_memory(ignores_leaks=True), chain, python)
        self.description = "the interpreter"

    def load(self, compiled: Compiled) -> None:
        case = self._case
        self._take_module(compiled.chain)
        request = messages.Interpret(compiled.signatures, case.probes.interpreter, case.source.data, case.semantics)
        if lacking := self.record.request(request):
            self.description = jit_of(self._toolchain)
            self._load_into_jit(compiled, lacking)

    def _load_into_jit(self, compiled: Compiled, lacking: str) -> None:
        """Finish the IR and compile it. Any failure is `unsupported`, because these passes are not the user's."""
        toolchain = self._toolchain
        lacks = f"the interpreter has no operation {lacking}"
        if not self._case.probes.interpreter.falls_back:
            raise unsupported(lacks)
        try:
            prepared = self.record.request(messages.Prepare(str(finishing_pipeline(compiled.ir))))
            if isinstance(prepared, messages.Refusal):
                raise unsupported(f"this toolchain refuses the pass {prepared.step}")
            passes = messages.RunPasses(toolchain.observes_passes and toolchain.has_i1_defect, toolchain.has_i1_defect)
            if self.record.request(passes).ir is None:
                raise unsupported("a pass failed")
            self._compile(compiled)
        except (Halt, UsageError) as error:
            if isinstance(error, Halt) and error.status is Status.INTERNAL_ERROR:
                raise
            reason = str(error).partition(". ")[0]
            raise unsupported(f"{lacks}, and the IR cannot be finished for the JIT: {reason}") from None
