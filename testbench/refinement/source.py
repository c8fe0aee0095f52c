"""Running the source, which is held to the strictest reading of MLIR's documents."""

from dataclasses import dataclass

from testbench.interpret.faults import Exhausted, Undefined
from testbench.interpret.machine import Machine
from testbench.interpret.memory import View
from testbench.interpret.program import Operation
from testbench.interpret.sparse import SparseValue
from testbench.model.comparison import Trial
from testbench.refinement.behaviour import (
    Behaviour,
    contents_of,
    final_contents,
    final_globals,
    new_machine,
    passed_as,
    run_function,
)
from testbench.refinement.externals import Recorder
from testbench.refinement.inputs import Input, Inputs, require_makeable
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
    """Its constructor raises `Lacks` if the function cannot be interpreted."""

    def __init__(self, subject: Subject) -> None:
        subject.require_interpretable()
        for type_ in subject.function.function_type.results:
            require_makeable(type_)
        self.subject = subject
        self.inputs = Inputs(subject)
        # The work of all its runs so far, and the operations that any defined run reached.
        self.steps = 0.0
        self.reached: set[Operation] = set()

    def run(self, trial: Trial, most_steps: float, **settings: bool) -> DefinedRun | StoppedRun:
        """`settings` are further fields of the machine's Settings."""
        machine = new_machine(
            self.subject, trial, most_steps, is_strict=True, has_invented_inputs=self.inputs.can_vary, **settings
        )
        try:
            given = self.inputs.make(trial, machine)
            return DefinedRun(trial, machine, given, self._behaviour(machine, trial, given))
        except (Undefined, Exhausted) as fault:
            return StoppedRun(trial, machine, fault.with_traceback(None))
        finally:
            self.steps += machine.steps + _STEPS_AROUND_A_RUN

    def _behaviour(self, machine: Machine, trial: Trial, given: Input) -> Behaviour:
        subject = self.subject
        typed = zip(given.arguments, subject.function.function_type.inputs, strict=True)
        arguments = [passed_as(contents, type_, trial.gap) for contents, type_ in typed]
        machine.call_external = recorder = Recorder(trial)
        results = run_function(machine, subject, arguments, given)
        for result in results:
            if isinstance(result, SparseValue):
                # It is compared as a dense array, however little it stores.
                machine.checked_shape(result.shape)
        views = {position: value for position, value in enumerate(arguments) if isinstance(value, View)}
        return Behaviour(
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
