"""A job's compilers, each of which hands its result to the next."""

import functools
from collections.abc import Callable, Collection
from dataclasses import replace

from testbench.errors import UsageError
from testbench.isolation.protocol import Record
from testbench.model.case import Case
from testbench.model.messages import Declared, Printing, Refusal, Transformed
from testbench.model.toolchain import Toolchain
from testbench.passes.programs import NO_PASS, in_program, pipe_text
from testbench.passes.syntax import Step, parse
from testbench.running import explain
from testbench.running.compilers import Compiler
from testbench.running.compilers.handoff import hand_over, prefers_generic_form
from testbench.running.compilers.stages import Stage, compiler_for, stages_of
from testbench.toolchain import builds, programs

# A function that loads a text, or returns why it cannot.
Load = Callable[[bytes], str | None]


class Chain:
    """Runs a job's compilers in turn. It is called with `prepare`, `parse`, and then `run_stage` until `is_done`."""

    def __init__(self, case: Case, located: str | None, *, executes: bool) -> None:
        self._case = case
        self._located = located
        self._executes = executes
        self._stages = stages_of(case, located)
        self._compilers: list[Compiler] = []
        # How many stages have run their passes, and the position of the one that is at work or was the last to be.
        self._finished = 0
        self.position = 0
        self._kernels: list[tuple[Compiler, str]] = []

    @property
    def records(self) -> list[Record]:
        return [compiler.record for compiler in self._compilers]

    @property
    def last(self) -> Compiler:
        return self._compilers[-1]

    @property
    def is_single(self) -> bool:
        return len(self._stages) == 1

    @property
    def is_done(self) -> bool:
        return self._finished == len(self._stages)

    def prepare(self) -> str:
        """Return the pipeline's text as it will run. It raises UsageError for a step that its compiler refuses."""
        accepted: list[Step] = []
        for position, stage in enumerate(self._stages):
            executes = self._executes and stage is self._stages[-1]
            compiler = compiler_for(stage, self._case_of(position), self._located, executes=executes)
            self._compilers.append(compiler)
            text = compiler.prepare()
            if isinstance(text, Refusal):
                raise self._refusal(stage, text.step, text.reason + compiler.record.output()[1])
            if self.is_single and not stage.named:
                return text
            accepted += in_program(stage.named, parse(text) or ([NO_PASS] if stage.named else []))
        return pipe_text(accepted)

    def _case_of(self, position: int) -> Case:
        """The Case as one stage sees it. Each prints what its reader wants, so that it seldom has to print twice."""
        case, stage, later = self._case, self._stages[position], self._stages[position + 1 :]
        probes = case.probes if position == case.probes.stop_stage else replace(case.probes, stop_before=None)
        if later:
            probes = replace(probes, generic=prefers_generic_form(stage.toolchain, later[0].toolchain), locations=True)
        elif stage.toolchain.opt and self._reports_lines:
            probes = replace(probes, locations=True)
        return case if probes == case.probes else replace(case, probes=probes)

    @property
    def _reports_lines(self) -> bool:
        """Whether the executor needs the source's locations, for its findings."""
        return self._executes and bool(self._case.sanitize or self._case.gpu or self._case.interpret)

    def _refusal(self, stage: Stage, step: str, reason: str) -> UsageError:
        opt = stage.toolchain.opt
        catalog = programs.catalog_of(opt) if opt else builds.catalog(builds.bindings_for(self._located))
        error = explain.refused_step(step, reason, catalog)
        return type(error)(f"{stage.named}: {error}") if stage.named else error

    def parse(self, *, wants_signatures: bool) -> dict[str, Declared]:
        return self._compilers[0].parse(wants_signatures=wants_signatures)

    def later_signatures(self, names: Collection[str]) -> dict[str, Declared]:
        """The types of these functions once they are all MLIR's own, as far as the stages that have begun can tell."""
        found: dict[str, Declared] = {}
        for compiler in self._compilers[: self.position + 1]:
            if wanted := set(names) - found.keys():
                found |= compiler.later_signatures(wanted)
        return found

    def run_stage(self) -> Transformed:
        """Run the next stage's passes. The last stage's IR is printed as the Case asks."""
        compiler = self._compilers[self._finished]
        if self._finished:
            self._hand_result(self._compilers[self.position], compiler.toolchain, compiler.adopt, locations=True)
            self.position += 1
        transformed = compiler.run_passes()
        self._finished += 1
        self._kernels += [(compiler, text) for text in transformed.kernels]
        if self.is_done and transformed.ir is not None:
            wanted = Printing(self._case.probes.generic, self._case.probes.locations)
            transformed.ir = compiler.result(wanted) or transformed.ir
        return transformed

    def hand_result_to(self, reader: Toolchain, load: Load) -> None:
        self._hand_result(self.last, reader, load, locations=self._reports_lines)

    def _hand_result(self, compiler: Compiler, reader: Toolchain, load: Load, *, locations: bool) -> None:
        def printed(generic: bool) -> bytes | None:
            text = compiler.result(Printing(generic, locations))
            return None if text is None else text.encode()

        hand_over(printed, compiler.toolchain, reader, load)

    def hand_source_to(self, reader: Toolchain, load: Load) -> None:
        _hand_text(self._compilers[0], self._case.source.data, reader, load)

    @property
    def kernels(self) -> tuple[str, ...]:
        return tuple(text for _, text in self._kernels)

    def hand_kernels_to(self, reader: Toolchain, load: Load, holder: Record) -> None:
        """Give the emulator each kernel that did not become a binary in `holder`, the executor's own process."""
        for compiler, text in self._kernels:
            if compiler.record is not holder:
                _hand_text(compiler, text.encode(), reader, load)


def _hand_text(compiler: Compiler, text: bytes, reader: Toolchain, load: Load) -> None:
    hand_over(functools.partial(compiler.reprinted, text), compiler.toolchain, reader, load)
