"""The compiler that is MLIR's Python bindings, in a worker or in the caller's own process."""

from collections.abc import Collection

from testbench.errors import unsupported
from testbench.model import messages
from testbench.model.case import Case
from testbench.model.messages import Printing
from testbench.model.toolchain import Toolchain
from testbench.passes.lowering import subgroup_operations
from testbench.running.workers import open_worker


class BindingsCompiler:
    def __init__(self, case: Case, toolchain: Toolchain, python: str | None, *, executes: bool) -> None:
        """`executes` is for a stage whose worker may go on to run the code."""
        if (case.timing or case.probes.trace) and not toolchain.observes_passes:
            raise unsupported(
                f"this build of MLIR hides the symbols that {'timing' if case.timing else 'a trace'} needs"
            )
        self._case = case
        self._results: dict[Printing, str | None] = {}
        self.toolchain = toolchain
        self.record = open_worker(case, python, executes=executes)

    def prepare(self) -> str | messages.Refusal:
        return self.record.request(prepare_request(self._case))

    def parse(self, *, wants_signatures: bool) -> dict[str, messages.Declared]:
        return self.record.request(parse_request(self._case, wants_signatures=wants_signatures))

    def adopt(self, text: bytes) -> str | None:
        # The worker has been waiting for the earlier stages, which had time limits of their own.
        self.record.restart()
        return self.record.request(messages.Adopt(text, self._case.sanitize, self._case.allow_unregistered))

    def run_passes(self) -> messages.Transformed:
        request = run_request(self._case, self.toolchain)
        transformed = self.record.request(request)
        self._results[request.printing] = transformed.ir
        return transformed

    def later_signatures(self, names: Collection[str]) -> dict[str, messages.Declared]:
        return {}

    def result(self, printing: Printing) -> str | None:
        if printing not in self._results:
            self._results[printing] = self.record.request(messages.Print(printing))
        return self._results[printing]

    def reprinted(self, text: bytes, generic: bool) -> bytes | None:
        """Return the text as it is, since only these same bindings take a source or a kernel from this compiler."""
        return text


def prepare_request(case: Case) -> messages.Prepare:
    payloads = [step.payload for step in case.pipeline._steps if step.payload is not None]
    return messages.Prepare(str(case.pipeline), payloads, case.probes.verifies)


def parse_request(case: Case, *, wants_signatures: bool) -> messages.Parse:
    return messages.Parse(case.source.data, wants_signatures, case.sanitize, case.allow_unregistered)


def run_request(case: Case, toolchain: Toolchain) -> messages.RunPasses:
    return messages.RunPasses(
        observe=toolchain.observes_passes,
        repair_i1=toolchain.has_i1_defect,
        keep_kernels=case.gpu == "emulated",
        subgroup_operations=subgroup_operations(str(case.pipeline)) if case.gpu else (),
        trace=case.probes.trace,
        printing=Printing(case.probes.generic, case.probes.locations),
        stop_before=case.probes.stop_before,
    )
