"""The Pipeline value."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from testbench.errors import UsageError
from testbench.ir.source import read_source
from testbench.passes.named import named_pipelines, read_pipeline_file
from testbench.passes.programs import NO_PASS, in_program, pipe_text, program_name, split_pipe
from testbench.passes.syntax import CARRIERS, PYTHON_PASS, TRANSFORM, Step, leaves, parse
from testbench.plumbing.displayable import Displayable

PipelineLike: TypeAlias = "Pipeline | str | os.PathLike[str]"

_RENAMED = {"sparse-compiler": "sparsifier"}


class Pipeline(Displayable):
    """Passes in order. Each part is a Pipeline, a name from `pipelines/`, MLIR's text, or a `.toml` or `.mlir` file."""

    def __init__(self, *parts: PipelineLike) -> None:
        self._held = tuple(step for part in parts for step in _steps_of(part))

    @property
    def _steps(self) -> tuple[Step, ...]:
        return self._held

    @property
    def _first_program(self) -> str | None:
        """The program that reads the source, or None if the job's toolchain does."""
        return self._steps[0].program if self._steps else None

    @property
    def _has_passes(self) -> bool:
        return any(leaves(self._steps))

    @property
    def _has_python_passes(self) -> bool:
        return any(step.name == PYTHON_PASS for step in self._steps)

    def _without_passes(self) -> "Pipeline":
        """A pipeline that only reads the source, in the program that knows its dialects."""
        return reading_in(self._first_program)

    def nested(self, operation: str) -> "Pipeline":
        """These passes, run on each `operation` (such as "func.func") in the module."""
        if any(step.payload for step in self._steps):
            raise UsageError("a PythonPass or a Transform runs on the whole module, so it cannot be nested")
        groups = itertools.groupby(self._steps, key=lambda step: step.program)
        anchored = [Step(operation, children=tuple(group), program=program) for program, group in groups]
        return Pipeline(pipe_text(anchored or [Step(operation, children=())]))

    def __add__(self, other: PipelineLike) -> "Pipeline":
        return Pipeline(self, other)

    def __radd__(self, other: PipelineLike) -> "Pipeline":
        return Pipeline(other, self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pipeline) and self._steps == other._steps

    def __hash__(self) -> int:
        return hash(self._steps)

    def __str__(self) -> str:
        return pipe_text(self._steps)

    def __repr__(self) -> str:
        return f"Pipeline({str(self)!r})"


class Pass(Pipeline):
    """Any registered pass: `Pass("canonicalize", max_iterations=3)`."""

    def __init__(self, name: str, /, **options: object) -> None:
        super().__init__(str(Step(name, format_options(options))))


class OptProgram(Pipeline):
    """Passes that run in an `*-opt` program: `OptProgram("my-opt", "my-pass", Pass("cse"))`.

    `program` is a path, or a name on the PATH. With no parts, it only reads the IR and prints it.
    """

    def __init__(self, program: str | os.PathLike[str], *parts: PipelineLike) -> None:
        self._held = in_program(program_name(program), Pipeline(*parts)._steps or (NO_PASS,))


def reading_in(program: str | None) -> Pipeline:
    """The pipeline without passes in which this program reads the source. For None, the job's toolchain reads it."""
    return OptProgram(program) if program else Pipeline()


def from_steps(steps: Iterable[Step]) -> Pipeline:
    pipeline = Pipeline()
    pipeline._held = tuple(steps)
    return pipeline


def transform_step(schedule: object) -> Step:
    return Step(TRANSFORM, payload=read_source(schedule).data)


def format_options(options: Mapping[str, object]) -> str:
    """Python keywords as MLIR's option text. None leaves an option at the toolchain's default."""
    given = {name.replace("_", "-"): value for name, value in options.items() if value is not None}
    return " ".join(f"{name}={_format_value(value)}" for name, value in given.items())


def _format_value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list):
        return ",".join(map(_format_value, value)) or "{}"
    text = str(value)
    return text if re.fullmatch(r"[^\s{}'\"]+", text) else f"{{{text}}}"


def _steps_of(part: object) -> Iterable[Step]:
    if isinstance(part, Pipeline):
        return part._steps
    if isinstance(part, str) and (pieces := list(split_pipe(part))) != [(None, part)]:
        return [step for program, passes in pieces for step in _steps_in(program, passes.strip())]
    if isinstance(part, os.PathLike | str) and os.fspath(part).lower().endswith((".mlir", ".transform")):
        return (transform_step(Path(part)),)
    if isinstance(part, os.PathLike) or (isinstance(part, str) and part.lower().endswith(".toml")):
        return map(_renamed, parse(read_pipeline_file(Path(part)).text))
    if isinstance(part, str):
        return (step for written in parse(part) for step in _expanded(_renamed(written)))
    if isinstance(part, type) and issubclass(part, Pipeline):
        raise UsageError(f"a pipeline must be an instance: write {part.__name__}()")
    raise UsageError(f"a pipeline must be a Pipeline, a str or a Path, not {type(part).__name__}")


def _steps_in(program: str | None, passes: str) -> Iterable[Step]:
    if program is None:
        return _steps_of(passes)
    return (OptProgram(program, passes) if passes else OptProgram(program))._steps


def _expanded(step: Step) -> tuple[Step, ...]:
    """The steps of the named pipeline that `step` names, or the step itself if it names none."""
    named = named_pipelines().get(step.name)
    if named is None:
        return (step,)
    if step != Step(step.name):
        raise UsageError(f"the named pipeline '{step.name}' takes no options; write out its text instead")
    return named.steps


def _renamed(step: Step) -> Step:
    if step.children is not None:
        return replace(step, children=tuple(map(_renamed, step.children)))
    if step.name in CARRIERS:
        raise UsageError(f"'{step.name}' only stands for a PythonPass or a Transform: pass that value, not its text")
    return replace(step, name=_RENAMED.get(step.name, step.name))
