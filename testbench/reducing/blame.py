"""Keeping a candidate defined, and a wrong result the fault of the same pass."""

from dataclasses import replace

from testbench.errors import Status
from testbench.judging.agreement import difference
from testbench.judging.blame import goes_wrong_in
from testbench.judging.definedness import source_on_the_interpreter
from testbench.judging.reference import run_reference_pipeline
from testbench.model.case import INTERPRETER, Case
from testbench.model.outcome import Outcome
from testbench.passes.pipeline import Pipeline, from_steps
from testbench.passes.syntax import PYTHON_PASS, Step, leaves, split_options
from testbench.running.interpreting import interpreted

# A candidate may loop for ever, so it gets this many times the input's steps, plus some to spare.
_SLOWER, _SPARE_STEPS = 10, 10_000


class Truth:
    """What the interpreter says of the candidates, for an input that it finds defined.

    Many candidates in a row differ only in their pipelines, so it keeps its answer for the last program.
    """

    def __init__(self, case: Case, of_input: Outcome) -> None:
        self._reference = case.reference
        self._most_steps = _SLOWER * of_input._probed.interpreter_steps + _SPARE_STEPS
        self._last: tuple[bytes, Outcome] = (case.source.data, of_input)
        self._confirmed = b""

    @classmethod
    def about(cls, case: Case) -> "Truth | None":
        """Interpret the input, and return its Truth, or None if it is undefined or cannot be interpreted."""
        is_the_judge = case.reference == INTERPRETER
        outcome = interpreted(case, is_strict=True) if is_the_judge else source_on_the_interpreter(case)
        return cls(case, outcome) if outcome.status is Status.OK else None

    def of(self, case: Case) -> Outcome | None:
        """The Outcome of a candidate's source on the interpreter, or None unless that is found to be defined."""
        source, outcome = self._last
        if source != case.source.data:
            outcome = interpreted(case, is_strict=True, most_steps=self._most_steps)
            self._last = (case.source.data, outcome)
        return outcome if outcome.status is Status.OK else None

    def is_shared_by_the_reference(self, case: Case, truth: Outcome) -> bool:
        """Whether the user's reference gives the same, so that the interpreter can judge in its place."""
        if not isinstance(self._reference, Pipeline) or self._confirmed == case.source.data:
            return True
        baseline = run_reference_pipeline(replace(case, reference=self._reference))
        if baseline.status is not Status.OK or difference(baseline, truth):
            return False
        self._confirmed = case.source.data
        return True


class Blame:
    """The test of whether a candidate's result goes wrong in the same pass as the input's."""

    def __init__(self, first: Outcome, culprit: str) -> None:
        self._culprit = culprit
        self._confirmed: tuple[bytes, Pipeline] | None = None
        # The passes after the culprit are left out of each trace, unless the input's fault needs them to be seen.
        self._stops_at_the_culprit = True
        self._stops_at_the_culprit = self.holds_for(first)

    def holds_for(self, outcome: Outcome) -> bool:
        case = outcome._case
        if self._stops_at_the_culprit:
            case = replace(case, pipeline=through(case.pipeline, self._culprit))
        if (case.source.data, case.pipeline) == self._confirmed:
            return True
        if not goes_wrong_in(outcome, self._culprit, case.pipeline):
            return False
        self._confirmed = (case.source.data, case.pipeline)
        return True


def through(pipeline: Pipeline, name: str) -> Pipeline:
    """The pipeline up to the last pass of this name, or all of it if that pass lies inside a registered pipeline."""
    steps = pipeline._steps
    ends = (end for end in range(len(steps), 0, -1) if name in map(_name_in_a_trace, leaves([steps[end - 1]])))
    return from_steps(steps[: next(ends, len(steps))])


def _name_in_a_trace(step: Step) -> str:
    return split_options(step.options)["name"] if step.name == PYTHON_PASS else step.name
