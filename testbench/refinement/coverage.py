"""What the inputs that showed no fault add up to, and whether that is enough for `agrees`."""

from collections.abc import Collection

from testbench.interpret.program import Operation
from testbench.model.comparison import Trial
from testbench.model.verdict import Judgement, Reason, Verdict
from testbench.refinement.comparison import is_tame
from testbench.refinement.source import DefinedRun, InterpretedSource

_MOST_INPUTS_TO_ALIAS = 3


class Coverage:
    def __init__(self, source: InterpretedSource) -> None:
        self._parameters = source.inputs.parameters
        self.agreed = 0
        # The operations that the inputs which agreed have reached.
        self.reached: set[Operation] = set()
        self.first: DefinedRun | None = None
        # Of those inputs, the first that reached the most operations.
        self.widest: DefinedRun | None = None
        # A few of them, each with the arguments that it wrote. Inputs whose arguments overlap are made from these.
        self.ordinary: list[tuple[Trial, Collection[int]]] = []
        # Whether one of them has no size of zero.
        self.has_full_input = False
        # Whether rounding has hidden anything, so that inputs are needed on which nothing rounds.
        self.has_rounded = False
        # The first comparison that proved nothing.
        self.excuse: Judgement | None = None
        # The operations that any input reached. An empty input that passes some by is no substitute for the others.
        self.attempted: set[Operation] = set()
        # Whether even an ordinary input has proved nothing.
        self._is_in_doubt = False
        self._needs_exact_input = self._has_exact_input = False

    @property
    def is_enough(self) -> bool:
        lacks_exact_input = self._needs_exact_input and not self._has_exact_input
        return bool(self.agreed) and not (self._is_in_doubt or lacks_exact_input) and self.attempted <= self.reached

    def excuse_with(self, excuse: Judgement) -> None:
        self.excuse = self.excuse or excuse

    def note(self, run: DefinedRun, outcome: Judgement) -> None:
        """Take in a comparison that showed no fault."""
        self.has_rounded |= outcome.has_rounded or outcome.reason is Reason.ROOM_FOR_ROUNDING
        if outcome.verdict is Verdict.AGREES:
            self._note_agreement(run)
        elif outcome.reason is Reason.ROOM_FOR_ROUNDING:
            self.excuse_with(outcome)
            self._needs_exact_input |= is_tame(run)
        elif outcome.reason is Reason.UNSEEN_ON_JIT or (is_tame(run) and outcome.reason is not Reason.TOO_LARGE):
            self.excuse, self._is_in_doubt = outcome, True
        else:
            self.excuse_with(outcome)

    def _note_agreement(self, run: DefinedRun) -> None:
        self.agreed += 1
        self.first = self.first or run
        if not self.widest or len(run.machine.reached) > len(self.widest.machine.reached):
            self.widest = run
        self._has_exact_input |= run.trial.density is not None
        numbers = list(zip(run.trial.numbers, self._parameters, strict=False))
        self.has_full_input |= all(one for one, kind in numbers if kind.is_size)
        # Aliasing shows where indices coincide, and in code that the first input does not reach.
        integers = [one for one, kind in numbers if not kind.is_size]
        is_new = not self.reached.issuperset(run.machine.reached) or (len(integers) > 1 and not any(integers))
        if is_new and len(self.ordinary) < _MOST_INPUTS_TO_ALIAS:
            self.ordinary.append((run.trial, run.behaviour.written))
        self.reached |= run.machine.reached
