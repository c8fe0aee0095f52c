"""Running the source, which is held to the strictest reading of MLIR's documents."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

from testbench.interpret.data import Data
from testbench.interpret.faults import Exhausted, Undefined
from testbench.interpret.liberties import Liberty
from testbench.interpret.machine import Machine
from testbench.interpret.memory import View, contents_of
from testbench.interpret.program import Operation
from testbench.model.comparison import Trial
from testbench.model.messages import Call
from testbench.refinement.behaviour import (
    Behaviour,
    final_contents,
    final_globals,
    memref_arguments,
    new_machine,
    passed_as,
    run_function,
)
from testbench.refinement.externals import Recorder
from testbench.refinement.inputs import GivenInputs, Input, Inputs, require_makeable, stored_values
from testbench.refinement.liberties import SumWatcher, liberty_of
from testbench.refinement.ownership import ownership_after
from testbench.refinement.state import visible_globals
from testbench.refinement.subject import Subject

# Making an input and comparing what comes of it take about as long as this many steps.
_STEPS_AROUND_A_RUN = 30
# A function that writes a global is called this many more times, with each of these added to its integer arguments.
_SHIFTS_OF_LATER_CALLS = (0, 1, 0)


@dataclass
class DefinedRun:
    trial: Trial
    machine: Machine
    input: Input
    behaviour: Behaviour

    @property
    def work(self) -> float:
        return self.machine.steps + self.machine.elements

    @property
    def has_seen_an_address(self) -> bool:
        return any(op.name == "memref.extract_aligned_pointer_as_index" for op in self.machine.flagged)

    @property
    def skips_a_loop(self) -> bool:
        """Whether it came to a loop that never ran its body."""
        reached = self.machine.reached
        loops = (op for op in reached if op.like in ("scf.for", "affine.for"))
        return any(loop.regions[0][0].terminator not in reached for loop in loops)

    @property
    def calls(self) -> list[tuple[Input, Behaviour]]:
        """Each call of the function in turn."""
        return [(self.input, self.behaviour), *zip(self.input.later, self.behaviour.later, strict=True)]


@dataclass
class StoppedRun:
    trial: Trial
    machine: Machine
    fault: Undefined | Exhausted


Run = DefinedRun | StoppedRun


class _PoisonWatcher(Machine):
    has_seen_poison = False

    def evaluate(self, op: Operation) -> Any:
        outcome = super().evaluate(op)
        self.has_seen_poison |= isinstance(outcome, Data) and bool(outcome.is_poison.any())
        return outcome


class InterpretedSource:
    def __init__(self, subject: Subject, call: Call | None = None) -> None:
        """With `call`, that is its only input. Without, it raises `Lacks` if the function cannot be interpreted."""
        self.subject = subject
        self.inputs: Inputs | GivenInputs
        self._settings: dict[str, Any]
        if call:
            # A job's reference has said already whether the source is defined on the strictest reading.
            self.inputs, self._settings = GivenInputs(subject, call), {"most_elements": math.inf}
        else:
            subject.require_interpretable()
            for type_ in subject.function.function_type.results:
                require_makeable(type_)
            self.inputs = Inputs(subject)
            self._settings = {"is_strict": True}
        self._visible_globals = visible_globals(subject)
        self.is_given = call is not None
        self._given_runs: dict[frozenset[tuple[str, bool]], Run] = {}
        # The work of all its runs so far.
        self.steps = 0.0

    def run(self, trial: Trial, most_steps: float, **settings: bool) -> Run:
        """`settings` are further fields of the machine's Settings."""
        if not self.is_given:
            return self._run(trial, most_steps, settings)
        # Each step of a pipeline is compared with the same few runs.
        if (key := frozenset(settings.items())) not in self._given_runs:
            self._given_runs[key] = self._run(trial, most_steps, settings)
        return self._given_runs[key]

    def makes_poison(self, run: DefinedRun) -> bool:
        """Whether any operation gives poison on this run's input, even if nothing comes of it."""
        machine = new_machine(self.subject, run.trial, kind=_PoisonWatcher, **self._settings)
        assert isinstance(machine, _PoisonWatcher)
        self._run_on(machine, run.trial)
        return machine.has_seen_poison

    def _run(self, trial: Trial, most_steps: float, settings: dict[str, Any]) -> Run:
        kind = SumWatcher if settings.get("tracks_rounding") else Machine
        run = self._run_on(
            machine := new_machine(self.subject, trial, most_steps, kind, **self._settings, **settings), trial
        )
        if isinstance(machine, SumWatcher) and (idle := machine.idle_sums()):
            rules = functools.partial(liberty_of, self.subject.program, Liberty.NONE, idle=idle)
            return self._run_on(
                new_machine(self.subject, trial, most_steps, liberty_of=rules, **self._settings, **settings), trial
            )
        return run

    def _run_on(self, machine: Machine, trial: Trial) -> Run:
        try:
            given = self.inputs.make(trial, machine)
            given, behaviour = self._call(machine, trial, given)
            if not (self.is_given or trial.path) and any(view.buffer.is_written for view in machine.globals.values()):
                given, behaviour = self._with_later_calls(machine, trial, given, behaviour)
            return DefinedRun(trial, machine, given, behaviour)
        except (Undefined, Exhausted) as fault:
            return StoppedRun(trial, machine, fault.with_traceback(None))
        finally:
            self.steps += machine.steps + _STEPS_AROUND_A_RUN

    def _with_later_calls(
        self, machine: Machine, trial: Trial, given: Input, first: Behaviour
    ) -> tuple[Input, Behaviour]:
        """Call the function again on what it left in its globals, for as long as it is defined."""
        inputs, behaviours = [], [first]
        for number, shift in enumerate(_SHIFTS_OF_LATER_CALLS, start=1):
            pairs = zip(trial.numbers, self.inputs.parameters, strict=True)
            numbers = tuple(one if parameter.is_size else one + shift for one, parameter in pairs)
            again = trial._replace(numbers=numbers, seed=trial.seed + number)
            try:
                later, behaviour = self._call(machine, again, self.inputs.make(again, machine)._replace(globals={}))
            except Undefined:
                break
            inputs.append(later)
            behaviours.append(behaviour)
        printed, floats = behaviours[-1].printed, behaviours[-1].printed_floats
        return given._replace(later=inputs), replace(
            first, printed=printed, printed_floats=floats, later=behaviours[1:]
        )

    def _call(self, machine: Machine, trial: Trial, given: Input) -> tuple[Input, Behaviour]:
        """Call the function once. The Input comes back with what arguments that overlap really held."""
        subject, signature = self.subject, self.subject.function.function_type
        shared = memref_arguments(given, signature.inputs, trial)
        typed = enumerate(zip(given.arguments, signature.inputs, strict=True))
        arguments = [shared.get(position) or passed_as(*pair, trial.gap) for position, pair in typed]
        if trial.overlap:
            given = given._replace(arguments=list(map(contents_of, arguments)))
        recorder = Recorder(subject, trial)
        # Nothing may be made up in a run on the user's input.
        machine.call_external = None if given.call else recorder
        results = run_function(machine, subject, arguments, given)
        views, returned = (
            {position: value for position, value in enumerate(values) if isinstance(value, View)}
            for values in (arguments, results)
        )
        behaviour = Behaviour(
            results=list(map(contents_of, results)),
            memrefs={position: final_contents(view) for position, view in views.items()},
            globals=final_globals(machine, subject.module, self._visible_globals),
            printed="".join(machine.printed),
            printed_floats=list(machine.printed_floats or ()),
            calls=recorder.calls,
            returned_arguments={n: p for n, result in returned.items() for p, view in views.items() if result == view},
            written=[position for position, view in views.items() if view.buffer.is_written],
            # With arguments that overlap, it is open which of them a result shares.
            ownership=ownership_after(machine, results, {} if shared else returned, views),
        )
        if given.call:
            _require_known(behaviour)
        return given, behaviour


def _require_known(behaviour: Behaviour) -> None:
    """A user looks at all that a call gives them, so poison there leaves the job without a right result."""
    for contents in filter(None, (*behaviour.results, *behaviour.memrefs.values())):
        stored_values(contents).require_defined("is returned")
