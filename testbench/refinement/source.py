"""Running the source, which is held to the strictest reading of MLIR's documents."""

import math
from dataclasses import dataclass
from typing import Any

from testbench.interpret.faults import Exhausted, Undefined
from testbench.interpret.machine import Machine
from testbench.interpret.memory import View, contents_of
from testbench.interpret.program import Operation
from testbench.model.comparison import Trial
from testbench.model.messages import Call
from testbench.refinement.behaviour import (
    Behaviour,
    final_contents,
    final_globals,
    given_views,
    new_machine,
    passed_as,
    run_function,
)
from testbench.refinement.externals import Recorder
from testbench.refinement.inputs import GivenInputs, Input, Inputs, require_makeable, stored_values
from testbench.refinement.subject import Subject

# Making an input and comparing what comes of it take about as long as this many steps.
_STEPS_AROUND_A_RUN = 30


@dataclass
class DefinedRun:
    trial: Trial
    machine: Machine
    input: Input
    behaviour: Behaviour


@dataclass
class StoppedRun:
    trial: Trial
    machine: Machine
    fault: Undefined | Exhausted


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
            self._settings = {"is_strict": True, "has_invented_inputs": self.inputs.can_vary}
        self.is_given = call is not None
        self._given_runs: dict[frozenset[tuple[str, bool]], DefinedRun | StoppedRun] = {}
        # The work of all its runs so far, and the operations that any defined run reached.
        self.steps = 0.0
        self.reached: set[Operation] = set()

    def run(self, trial: Trial, most_steps: float, **settings: bool) -> DefinedRun | StoppedRun:
        """`settings` are further fields of the machine's Settings."""
        if not self.is_given:
            return self._run(trial, most_steps, settings)
        # Each step of a pipeline is compared with the same few runs.
        if (key := frozenset(settings.items())) not in self._given_runs:
            self._given_runs[key] = self._run(trial, most_steps, settings)
        return self._given_runs[key]

    def _run(self, trial: Trial, most_steps: float, settings: dict[str, bool]) -> DefinedRun | StoppedRun:
        machine = new_machine(self.subject, trial, most_steps, **self._settings, **settings)
        try:
            given = self.inputs.make(trial, machine)
            return DefinedRun(trial, machine, given, self._behaviour(machine, trial, given))
        except (Undefined, Exhausted) as fault:
            return StoppedRun(trial, machine, fault.with_traceback(None))
        finally:
            self.steps += machine.steps + _STEPS_AROUND_A_RUN

    def _behaviour(self, machine: Machine, trial: Trial, given: Input) -> Behaviour:
        subject = self.subject
        types = subject.function.function_type.inputs
        views = given_views(given, types)
        typed = enumerate(zip(given.arguments, types, strict=True))
        arguments = [views.get(position) or passed_as(*pair, trial.gap) for position, pair in typed]
        recorder = Recorder(trial)
        # Nothing may be made up in a run on the user's input.
        machine.call_external = None if given.call else recorder
        results = run_function(machine, subject, arguments, given)
        views = {position: value for position, value in enumerate(arguments) if isinstance(value, View)}
        behaviour = Behaviour(
            results=list(map(contents_of, results)),
            memrefs={position: final_contents(view) for position, view in views.items()},
            globals=final_globals(machine, subject.module, list(subject.mutable_globals)),
            printed="".join(machine.printed),
            calls=recorder.calls,
            returned_arguments={
                number: position
                for number, result in enumerate(results)
                for position, view in views.items()
                if isinstance(result, View) and result == view
            },
        )
        if given.call:
            _require_known(behaviour)
        return behaviour


def _require_known(behaviour: Behaviour) -> None:
    """A user looks at all that a call gives them, so poison there leaves the job without a right result."""
    for contents in filter(None, (*behaviour.results, *behaviour.memrefs.values())):
        stored_values(contents).require_defined("is returned")
