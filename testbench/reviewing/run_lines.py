"""The pipelines that a test's RUN lines run on the test itself."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from testbench.errors import UsageError
from testbench.ir.source import Source
from testbench.passes.flags import CommandLine, read_command_line
from testbench.passes.pipeline import Pipeline, from_steps
from testbench.passes.syntax import parse
from testbench.replaying.command_lines import command_lines, pipes_in
from testbench.toolchain.programs import is_named_like_a_compiler
from testbench.validating.files import Unreadable

_REDIRECTIONS = (">", ">>", ">&")


class Command(NamedTuple):
    pipeline: Pipeline
    # Whether it takes each `// -----` chunk by itself.
    splits: bool = True
    # The flags with which an `*-opt` program runs the pipeline, if the test has them.
    flags: tuple[str, ...] | None = None


def commands_in(test: Source) -> list[Command | Unreadable]:
    """Each pipeline of the test once, and the reason for each command with passes that cannot be repeated."""
    lines, path = test.text.split("\n"), Path(test.name).absolute()
    found: dict[object, Command | Unreadable] = {}
    for line in (one for one in command_lines(test.text) if "RUN:" in lines[one.lines.start]):
        where = f"the RUN line at line {line.lines.start + 1}"
        try:
            for pipe in pipes_in(line.text):
                stages = [_bare(words) for words in pipe]
                for position, compilers in _runs_of_compilers(stages):
                    command = _command([_with_paths(one[1:], path) for one in compilers])
                    if not command.pipeline._has_passes:
                        continue
                    if position == 0 and "%s" in compilers[0]:
                        found[command.pipeline] = command
                    else:
                        found[where] = Unreadable(test.name, f"{where} runs passes on something other than %s")
        except (ValueError, UsageError) as error:
            found[where] = Unreadable(test.name, f"{where} cannot be read: {error}")
    return list(found.values())


def _bare(words: list[str]) -> list[str]:
    """The words of a command without lit's `not` in front, and without the signs of redirection."""
    return [word for word in itertools.dropwhile(("not", "--crash").__contains__, words) if word not in _REDIRECTIONS]


def _runs_of_compilers(stages: list[list[str]]) -> Iterator[tuple[int, list[list[str]]]]:
    """Yield each series of compilers in a pipe, with the number of the series of commands before it."""
    for position, (are_compilers, series) in enumerate(itertools.groupby(stages, _is_a_compiler)):
        if are_compilers:
            yield position, list(series)


def _is_a_compiler(stage: list[str]) -> bool:
    return bool(stage) and is_named_like_a_compiler(stage[0])


def _with_paths(words: list[str], test: Path) -> CommandLine:
    paths = {"%S": test.parent, "%p": test.parent, "%s": test}
    return read_command_line([re.sub("%[Sps]", lambda found: str(paths[found[0]]), word) for word in words])


def _command(stages: list[CommandLine]) -> Command:
    passes = [flag for stage in stages for flag in stage.flags if flag.gives_passes]
    pipeline = from_steps(step for flag in passes for step in parse(flag.pipeline))
    splits = any(flag.name == "split-input-file" for flag in stages[0].flags)
    return Command(pipeline, splits, tuple(map(str, passes)) if len(stages) == 1 else None)
