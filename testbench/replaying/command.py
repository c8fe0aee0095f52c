"""What a pasted command asks for. It is only read: nothing that it names is started, loaded or written."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

from testbench.checks.directives import check_prefixes
from testbench.errors import UsageError
from testbench.passes.flags import Flag, read_command_line
from testbench.passes.syntax import Step, parse
from testbench.replaying.command_lines import pipes_in
from testbench.replaying.paths import without_paths

_OPT = re.compile(r".*-opt")
_RUNNER = re.compile(r"mlir-(cpu-)?runner")
_RUNTIME_LIBRARY = re.compile(r"mlir_(?:c_runner|runner|async_runtime|float16)[\w.]*$|^\s*$")
# With or without these, the passes do the same and the same is printed.
_MAKES_NO_DIFFERENCE = ("mlir-disable-threading", "mlir-timing", "mlir-timing-display", "color", "verify-each")
_PATHS_ARE_NOT_USED = "(a report's paths are not used)"


class Caveat(str):
    """A change to a command that could hide a fault."""


class NotRun(Caveat):
    """A change that leaves out a tool after the compilers. It still holds if the user gives other passes."""


@dataclass
class Command:
    """A pipe of tools, or several that hand files to one another."""

    text: str
    # The passes of each compiler in it.
    stages: list[list[Step]] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    inputs: list[str] = field(default_factory=list)
    # The file that it leaves for a later command.
    output: str | None = None
    splits: bool = False
    # Whether `mlir-translate` turns its result into LLVM IR.
    translates: bool = False
    # The prefixes of its FileCheck, or None if it has none.
    check_prefixes: list[str] | None = None
    # The words of a `testbench` command after its file, which `own_commands.py` reads.
    own_words: list[str] | None = None
    # Each line tells the user about something that was changed or left out.
    changes: list[str] = field(default_factory=list)

    @property
    def steps(self) -> list[Step]:
        return [step for stage in self.stages for step in stage]

    @property
    def caveats(self) -> list[str]:
        return [change for change in self.changes if isinstance(change, Caveat)]

    def drop(self, change: str) -> None:
        self.changes.append(change if isinstance(change, Caveat) else Caveat(change))


def read_commands(line: str) -> list[Command]:
    """A Command for each pipe in the line that has one of MLIR's tools. What cannot be read becomes a caveat."""
    try:
        pipes = list(pipes_in(line))
    except ValueError:
        return [Command(line, changes=[Caveat(f"not understood: a quote never closes in {line[:300]}")])]
    commands: list[Command] = []
    for pipe in pipes:
        command = _read_pipe(pipe)
        if command.stages or command.inputs or command.own_words or not commands:
            commands.append(command)
        else:
            # No tool of MLIR's is in it, and it may do anything with the result of the pipe before it.
            commands[-1].changes += command.changes
    return commands


def followed_by(first: Command, second: Command) -> Command:
    """The two as one, where the second reads the file that the first writes."""
    return Command(
        f"{first.text} && {second.text}",
        first.stages + second.stages,
        first.options | second.options,
        first.inputs,
        second.output,
        first.splits,
        first.translates or second.translates,
        second.check_prefixes,
        second.own_words,
        [change for change in first.changes if change != _left_out_output(first.output)] + second.changes,
    )


def _read_pipe(pipe: list[list[str]]) -> Command:
    command = Command(" | ".join(map(shlex.join, pipe)))
    for words in pipe:
        program, *arguments = _without_redirections(_without_time_limit(words, command), command) or [""]
        name = re.sub(r"(-\d+)?(\.exe)?$", "", PureWindowsPath(program).name)
        has_run = "entry" in command.options or command.translates
        if _OPT.fullmatch(name) and not has_run:
            _read_opt(arguments, command)
        elif _RUNNER.fullmatch(name):
            _read_runner(arguments, command)
        elif name == "mlir-translate" and not has_run:
            _read_translate(arguments, command)
        elif name == "lli":
            command.options["entry"] = "main"
            command.inputs += read_command_line(arguments).inputs
            command.changes.append(f"changed: MLIR's JIT runs the code in place of {shlex.join(words)}")
        elif name == "FileCheck":
            _read_filecheck(arguments, command)
        elif name == "testbench" and arguments[:1] in (["run"], ["validate"]):
            command.own_words = arguments
        else:
            if name in ("llc", "clang", "opt"):
                command.inputs += read_command_line(arguments).inputs
            command.drop(NotRun(f"not run: {shlex.join(words)}"))
    return command


def _without_time_limit(words: list[str], command: Command) -> list[str]:
    if words[0] != "timeout" or not re.fullmatch(r"[1-9]\d{0,2}(\.\d+)?|0\.\d*[1-9]", "".join(words[1:2])):
        return words
    command.options["timeout"] = float(words[1])
    return words[2:]


def _without_redirections(words: list[str], command: Command) -> list[str]:
    kept, remaining = [], iter(words)
    for word in remaining:
        if word in (">", ">>", "&>"):
            _note_output(next(remaining, ""), command)
        else:
            kept.append(word)
    return kept


def _note_output(file: str, command: Command) -> None:
    if file != "-":
        command.output = file
        command.changes.append(_left_out_output(file))


def _left_out_output(file: str | None) -> str:
    return f"left out: writing {file} {_PATHS_ARE_NOT_USED}"


def _flags_without_paths(words: Sequence[str], command: Command) -> Iterator[Flag]:
    """Yield the flags among `words` that name no path. The others, and the input file, are noted in `command`."""
    flags, inputs = read_command_line([re.sub(r"^---+", "--", word) for word in words])
    files = [word for word in inputs if re.search(r"\.\w+$|^%[st]|^-$", word)]
    # A tool takes one file. Any other word may be a part of a flag, or a variable that holds some.
    unread = [word for word in inputs if word not in files[:1] and (len(inputs) > 1 or re.search("[$%]", word))]
    if unread:
        command.drop(f"not understood: {shlex.join(unread)[:300]}")
    command.inputs += [word for word in inputs if word not in unread and word != "-"]
    for flag in flags:
        if flag.name == "o":
            _note_output(flag.value or "", command)
        elif flag.name == "shared-libs":
            _note_libraries(flag, command)
        elif flag.names_a_path:
            command.drop(f"left out: {flag.written} {flag.value or ''} {_PATHS_ARE_NOT_USED}")
        else:
            yield flag


def _note_libraries(flag: Flag, command: Command) -> None:
    """Leave out the libraries that a command names. MLIR's own are loaded anyway, from the toolchain."""
    if others := [path for path in (flag.value or "").split(",") if not _RUNTIME_LIBRARY.search(path)]:
        command.drop(f"left out: {flag.written} {','.join(others)} {_PATHS_ARE_NOT_USED}")


def _read_opt(words: list[str], command: Command) -> None:
    steps: list[Step] = []
    for flag in _flags_without_paths(words, command):
        if flag.gives_passes:
            steps += steps_in(flag.pipeline, command)
        elif flag.name == "allow-unregistered-dialect":
            command.options["allow_unregistered"] = True
        elif flag.name == "split-input-file":
            command.splits = True
        elif flag.name in _MAKES_NO_DIFFERENCE and flag.value not in ("0", "false"):
            command.changes.append(f"left out: --{flag.name} (it is not a pass)")
        else:
            command.drop(f"left out: --{flag.name} (it is not a pass)")
    command.stages.append(steps)


def steps_in(pipeline: str, command: Command) -> list[Step]:
    """The steps of a pipeline's text, without the options that name a file. It has none if it cannot be read."""
    left_out: list[str] = []
    try:
        steps = list(without_paths(parse(pipeline), left_out))
    except UsageError as mistake:
        steps, left_out = [], [f"not understood: {str(mistake)[:400]}"]
    for change in left_out:
        command.drop(change)
    return steps


def _read_runner(words: list[str], command: Command) -> None:
    command.options["entry"] = "main"
    for name, value, _ in _flags_without_paths(words, command):
        if name == "e":
            command.options["entry"] = value or ""
        elif re.fullmatch("O[0-3]", name):
            command.options["opt_level"] = int(name[1])
        elif name != "entry-point-result":
            command.drop(f"left out: the runner's --{name}")


def _read_translate(words: list[str], command: Command) -> None:
    for flag in _flags_without_paths(words, command):
        if flag.name == "mlir-to-llvmir":
            command.translates = True
        else:
            command.drop(NotRun(f"not run: mlir-translate {flag.written}"))


def _read_filecheck(words: list[str], command: Command) -> None:
    line = " ".join(words)
    command.check_prefixes = check_prefixes(line)
    for flag in re.findall(r"(?<!\S)--?(?!check-prefix|dump-input)\w\S*", line):
        command.drop(f"left out: FileCheck's {flag}")
