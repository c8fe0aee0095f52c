"""The IR between the passes of a pipeline, in a form that the comparer's bindings can read."""

from collections.abc import Callable
from dataclasses import replace

from testbench.errors import Halt, UsageError
from testbench.model.case import Case, Probes
from testbench.model.outcome import Outcome
from testbench.model.verdict import Judgement, Reason
from testbench.passes.freeing import Freeing, deallocates, freeing_after
from testbench.passes.pipeline import reading_in
from testbench.passes.syntax import Step
from testbench.running.runner import rerun


def read_for_the_bindings(case: Case) -> Outcome:
    """Have the compiler that reads the Case's source hand it to the bindings. The Outcome's IR has its locations."""
    probes = Probes(generic=True, locations=True, ends_in_bindings=True)
    # The comparer takes any dialect, since a semantics file may give it a meaning.
    return rerun(case.compile_only(pipeline=case.pipeline._without_passes(), probes=probes, allow_unregistered=True))


def readable(ir: bytes, program: str | None, case: Case) -> bytes:
    """What a program has printed, as the bindings print it. It raises a Halt if that cannot be done."""
    if program is None:
        return ir
    read = read_for_the_bindings(replace(case, source=replace(case.source, data=ir), pipeline=reading_in(program)))
    if read.ir is None:
        raise Halt(read.status, read.message)
    return read.ir.encode()


class Steps:
    """The steps of a Case's pipeline that change the IR. It has none if the pipeline cannot be traced."""

    def __init__(self, case: Case) -> None:
        self._case = case
        try:
            outcome = rerun(case.compile_only(probes=Probes(trace=True)))
            self._traced, self._kernels, message = outcome._probed.snapshots, outcome._probed.kernels, outcome.message
        except UsageError as mistake:
            self._traced, self._kernels, message = (), (), str(mistake)
        # Why there is no trace, or None if there is one.
        self.failure = None if self._traced else message
        self.changing = [step for step in self._traced[1:] if step.changed]
        self._texts: dict[int, bytes] = {}

    def judged(self, position: int, compare: Callable[[bytes, tuple[str, ...]], Judgement]) -> Judgement:
        """The verdict on a step. `compare` is given its text, and the kernels that the pipeline made."""
        try:
            return compare(self.text(position), self._kernels)
        except Halt as halt:
            return Judgement(Reason.UNREADABLE_RESULT, halt.message)

    def freeing_after(self, position: int) -> Freeing:
        """A trace has no options, so `expand-realloc` is taken to leave the freeing to a later pass."""
        return freeing_after(Step(step.name, "emit-deallocs=false") for step in self.changing[: position + 1])

    @property
    def last_deallocation(self) -> str | None:
        """The last pass that should free buffers, whether it changed anything or not."""
        return next((step.name for step in reversed(self._traced) if deallocates(step.name)), None)

    def ir_before(self, position: int) -> str:
        return (self.changing[position - 1] if position else self._traced[0]).ir

    def names(self, start: int, stop: int) -> str:
        return ", ".join(dict.fromkeys(step.name for step in self.changing[start:stop]))

    def text(self, position: int) -> bytes:
        """It raises a Halt if the bindings cannot read this step."""
        if position not in self._texts:
            step = self.changing[position]
            self._texts[position] = readable(step.ir.encode(), step.program, self._case)
        return self._texts[position]
