"""Splitting a pipeline into the stages that each run in one compiler."""

from dataclasses import replace
from typing import NamedTuple

from testbench.errors import UsageError
from testbench.model.case import Case
from testbench.model.toolchain import Toolchain
from testbench.passes.pipeline import from_steps
from testbench.passes.programs import NO_PASS, in_program
from testbench.passes.syntax import PYTHON_PASS, TRANSFORM, Step
from testbench.running.compilers import Compiler
from testbench.running.compilers.bindings import BindingsCompiler
from testbench.toolchain import builds, programs


class Stage(NamedTuple):
    toolchain: Toolchain
    # The program as the pipeline names it, or None where the pipeline names none.
    named: str | None
    steps: tuple[Step, ...]


def stages_of(case: Case, located: str | None) -> list[Stage]:
    """Split a Case's pipeline. `located` is the job's toolchain, which runs each step that names no program."""
    stages: list[Stage] = []
    for step in case.pipeline._steps:
        toolchain = _toolchain_for(step, located)
        (plain,) = in_program(None, [step])
        steps = () if plain == NO_PASS and step.program else (plain,)
        last = stages[-1] if stages else None
        if last and (last.toolchain, last.named) == (toolchain, step.program) and not _stands_alone(last, step):
            stages[-1] = last._replace(steps=last.steps + steps)
        else:
            stages.append(Stage(toolchain, step.program, steps))
    stages = stages or [Stage(builds.probe(located), None, ())]
    if case.probes.ends_in_bindings and stages[-1].toolchain.opt:
        stages.append(Stage(builds.probe(builds.bindings_for(located)), None, ()))
    if not case.isolate and any(stage.toolchain.opt for stage in stages):
        raise UsageError("isolate=False runs in this process, so its pipeline cannot name a program")
    return stages


def _toolchain_for(step: Step, located: str | None) -> Toolchain:
    if step.program:
        return programs.probe_program(builds.locate_program(step.program))
    return builds.probe(builds.bindings_for(located) if step.name == PYTHON_PASS else located)


def _stands_alone(stage: Stage, step: Step) -> bool:
    """Whether the step cannot join the stage. A program keeps each script that it loads, and two would clash."""
    return bool(stage.toolchain.opt) and any(one.name == TRANSFORM for one in (*stage.steps, step))


def compiler_for(stage: Stage, case: Case, located: str | None, *, executes: bool) -> Compiler:
    """Make the compiler of a stage. `executes` is for one whose process may go on to run the code."""
    case = replace(case, pipeline=from_steps(stage.steps))
    if stage.toolchain.opt:
        from testbench.running.compilers.opt_program import ProgramCompiler

        return ProgramCompiler(case, stage.toolchain)
    return BindingsCompiler(case, stage.toolchain, builds.bindings_for(located), executes=executes)
