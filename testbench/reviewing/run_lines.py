"""The pipelines that a test's RUN lines run on the test itself."""

import contextlib
import itertools
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from testbench.errors import UsageError
from testbench.ir.source import Source
from testbench.passes.flags import CommandLine, Flag, read_command_line
from testbench.passes.pipeline import Pipeline, from_steps
from testbench.passes.syntax import Step, parse
from testbench.replaying.command_lines import command_lines
from testbench.toolchain.programs import is_named_like_a_compiler

_REDIRECTIONS = ("<", ">", ">>", ">&")


class Command(NamedTuple):
    pipeline: Pipeline
    # Whether it takes each `// -----` chunk by itself.
    splits: bool = True
    # The flags with which an `*-opt` program runs the pipeline, if the test has them.
    flags: tuple[str, ...] | None = None


def commands_in(test: Source) -> list[Command]:
    """It raises UsageError for a pipeline that cannot be read."""
    lines, path = test.text.split("\n"), Path(test.name).absolute()
    found: dict[Pipeline, Command] = {}
    for line in (one for one in command_lines(test.text) if "RUN:" in lines[one.lines.start]):
        stages = list(itertools.takewhile(_is_a_compiler, _stages(line.text)))
        if stages and "%s" in stages[0]:
            command = _command([read_command_line([_with_paths(word, path) for word in one[1:]]) for one in stages])
            found |= {command.pipeline: command} if command.pipeline._has_passes else {}
    return list(found.values())


def _stages(line: str) -> Iterator[list[str]]:
    """The words of each command of a pipe. A file that is read from stays among them."""
    words = shlex.shlex(line, posix=True, punctuation_chars="|<>&;")
    words.whitespace_split, words.commenters = True, ""
    stage: list[str] = []
    with contextlib.suppress(ValueError):
        for word in words:
            if word in ("&&", "||", ";"):
                break
            if word == "|":
                yield stage
                stage = []
            elif word not in _REDIRECTIONS:
                stage.append(word)
        yield stage


def _is_a_compiler(stage: list[str]) -> bool:
    return bool(stage) and is_named_like_a_compiler(stage[0])


def _with_paths(word: str, test: Path) -> str:
    return word.replace("%S", str(test.parent)).replace("%p", str(test.parent)).replace("%s", str(test))


def _command(stages: list[CommandLine]) -> Command:
    passes = [flag for stage in stages for flag in stage.flags if flag.gives_passes]
    pipeline = from_steps(step for flag in passes for step in _steps(flag))
    splits = any(flag.name == "split-input-file" for flag in stages[0].flags)
    return Command(pipeline, splits, tuple(map(str, passes)) if len(stages) == 1 else None)


def _steps(flag: Flag) -> Iterator[Step]:
    try:
        yield from parse(flag.pipeline)
    except UsageError as error:
        raise UsageError(f"its flag {flag.written} cannot be read: {error}") from None
