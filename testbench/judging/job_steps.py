"""Judging the IR that one step of a pipeline left: does it still give the baseline's result?"""

import functools
import re
import sys
from dataclasses import replace

from testbench.errors import Status, UsageError
from testbench.judging.agreement import difference
from testbench.judging.reference import held_to, went_wrong_at_run_time
from testbench.model.case import Case, Probes
from testbench.model.outcome import Outcome, Snapshot
from testbench.passes.finishing import finishing_pipeline
from testbench.passes.pipeline import Pipeline, reading_in
from testbench.running.interpreting import AFFORDABLE_STEPS, interpreted
from testbench.running.runner import rerun
from testbench.toolchain import builds

_TO_TENSOR_WITHOUT_RESTRICT = re.compile(r"bufferization\.to_tensor %[\w#]++(?! restrict)")
# A step may take this many times the steps that the source took on the interpreter.
_SLOWER = 4
_OUR_FINISHING = "finishing it for the JIT"
_REFERENCE = "the reference pipeline"


class StepJudge:
    """Judges the steps of a job that went wrong at run time, and whose reference gave a baseline."""

    def __init__(self, outcome: Outcome) -> None:
        assert outcome._case and outcome._baseline is not None
        self._outcome, self._case, self._baseline = outcome, outcome._case, outcome._baseline
        self._is_too_slow_to_interpret = False
        self._compiled_runs: dict[tuple[str, Pipeline], Outcome | str] = {}

    def judge(self, step: Snapshot, before: Snapshot) -> Outcome | str:
        """The verdict on a step's IR, or why there is none. `before` has what the step was given."""
        reference = self._case.reference
        if isinstance(reference, Pipeline):
            return self._finished(step, reference, _REFERENCE)
        by_interpreter = self.interpreted(step, is_strict=False)
        if isinstance(by_interpreter, Outcome):
            return by_interpreter
        by_jit = self._finished_by_us(step, before)
        return by_jit if isinstance(by_jit, Outcome) else f"{by_interpreter}, and {by_jit}"

    def interpreted(self, step: Snapshot, *, is_strict: bool) -> Outcome | str:
        """The interpreter's verdict on a step's IR, or why it has none."""
        # Lowering only adds steps, so after one step has run out of them the later ones are not tried.
        if self._is_too_slow_to_interpret:
            return "the interpreter would take too long"
        most_steps = max(AFFORDABLE_STEPS, _SLOWER * self._baseline._interpreter_steps)
        case = _finished_in_the_bindings(self._case, step, Pipeline())
        try:
            run = interpreted(case, is_strict=is_strict, most_steps=most_steps, declared=self._baseline._declared)
        except UsageError as mistake:
            return _first_sentence(mistake)
        if run.status in (Status.RESOURCE_LIMIT, Status.TIMEOUT):
            self._is_too_slow_to_interpret = True
            return "the interpreter would take too long"
        if run.status is Status.OK or went_wrong_at_run_time(run):
            return held_to(run, self._baseline)
        if run.status is Status.UNSUPPORTED:
            return run.message.partition("\n")[0]
        return f"the interpreter ends as {run._headline()}"

    def is_wrong_once_compiled(self, step: Snapshot) -> bool:
        compiled = self._finished(step, finishing_pipeline(step.ir), _OUR_FINISHING)
        return isinstance(compiled, Outcome) and compiled.status is not Status.OK

    def _finished_by_us(self, step: Snapshot, before: Snapshot) -> Outcome | str:
        """Nobody has vouched for these passes, so a wrong result counts only if they do not get it without the step."""
        pipeline, name = finishing_pipeline(step.ir), _OUR_FINISHING
        after = self._finished(step, pipeline, name)
        if isinstance(after, Outcome) and after.status is not Status.OK:
            without = self._finished(before, pipeline, name)
            if isinstance(without, Outcome) and without.status is not Status.OK:
                return f"{name} gives a wrong result without this step too"
        return after

    def _finished(self, step: Snapshot, pipeline: Pipeline, name: str) -> Outcome | str:
        """Lower a step's IR with a pipeline, which messages call `name`, and run it."""
        plain = self._compiled(step, pipeline, name)
        if not isinstance(plain, str) or not _TO_TENSOR_WITHOUT_RESTRICT.search(step.ir):
            return plain
        # Halfway through the sparsifier there are `to_tensor`s that bufferization takes only with `restrict`. That
        # promise is ours, so it must not get a pass blamed for anything but the very result that we are looking for.
        with_promise = replace(step, ir=_TO_TENSOR_WITHOUT_RESTRICT.sub(r"\g<0> restrict", step.ir))
        promised = self._compiled(with_promise, pipeline, name)
        if isinstance(promised, str):
            return promised
        is_the_fault = promised.signature == self._outcome.signature and difference(promised, self._outcome) is None
        return promised if promised.status is Status.OK or is_the_fault else plain

    def _compiled(self, step: Snapshot, pipeline: Pipeline, name: str) -> Outcome | str:
        if (step.ir, pipeline) not in self._compiled_runs:
            self._compiled_runs[step.ir, pipeline] = self._compile_and_run(step, pipeline, name)
        return self._compiled_runs[step.ir, pipeline]

    def _compile_and_run(self, step: Snapshot, pipeline: Pipeline, name: str) -> Outcome | str:
        probes = Probes(declared=self._baseline._declared, memory=self._compiled_case.probes.memory)
        case = replace(self._compiled_case, reference=None, probes=probes)
        if name == _OUR_FINISHING:
            case = _finished_in_the_bindings(case, step, pipeline)
        else:
            is_its_own = step.program == builds.locate(case.toolchain) and not pipeline._first_program
            case = case.with_text(step.ir, pipeline=pipeline if is_its_own else reading_in(step.program) + pipeline)
        try:
            run = rerun(case)
        except UsageError as mistake:
            return _first_sentence(mistake)
        if run.status is Status.OK or went_wrong_at_run_time(run):
            return held_to(run, self._baseline)
        return f"{name} ends as {run._headline()}"

    @functools.cached_property
    def _compiled_case(self) -> Case:
        """The Case for compiled runs of the steps.

        It has the memory checker on if the job's code has a bad access, whose effect differs from run to run.
        """
        case = self._case if isinstance(self._case.reference, Pipeline) else replace(self._case, interpret=False)
        if case.sanitize or case.interpret:
            return case
        checked = replace(case, sanitize=True).with_memory(ignores_leaks=True)
        return checked if rerun(checked.unchecked()).status is Status.MEMORY_ERROR else case


def _finished_in_the_bindings(case: Case, step: Snapshot, passes: Pipeline) -> Case:
    """The job in which a step's own compiler reads its IR, and the bindings run these passes, which that may lack."""
    python = builds.bindings_for(builds.locate(case.toolchain)) or sys.executable
    return case.with_text(step.ir, pipeline=reading_in(step.program) + passes, toolchain=python)


def _first_sentence(mistake: UsageError) -> str:
    return str(mistake).partition(". ")[0]
