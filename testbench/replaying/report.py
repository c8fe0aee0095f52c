"""A whole report, read into its programs, its commands and its symptom, and the pairings that it suggests."""

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from testbench.errors import UsageError
from testbench.ir.source import Source
from testbench.passes.syntax import Step, leaves
from testbench.replaying import pasted
from testbench.replaying.command import Caveat, Command, NotRun, followed_by, read_commands
from testbench.replaying.command_lines import PastedLine, command_lines, flags_alone
from testbench.replaying.own_commands import read_own_words
from testbench.replaying.pasted import Piece
from testbench.replaying.symptom import symptom_in

# A word could be a pass if it has dashes in front or a hyphen inside, is in backticks, or is in a dump's header.
_MENTION = re.compile(r"(?<![\w/.-])(?:--?([a-z][\w-]*)|([a-z]\w*(?:-\w+)+))|`([a-z]\w*)`|IR Dump \w+ \w+ \((\w+)\)")
_STRAY_FLAG = re.compile(r"""\s*(?://\s*)?["']?--[a-z]|\s*\|\s*\S*mlir-""")
_MOST_GUESSED_PASSES = 3


@dataclass(frozen=True)
class Pairing:
    command: Command
    piece: Piece
    # Whether the piece is more likely a result or a quotation than an input. Only the reported fault counts on it.
    is_long_shot: bool = False

    def __str__(self) -> str:
        command = self.command.text if len(self.command.text) < 200 else f"{self.command.text[:200]}..."
        return f"{command}, on the IR at line {self.piece.lines.start + 1}"


class Report:
    def __init__(self, source: Source) -> None:
        self.name = source.name
        self.text = text = pasted.plain_text(source.text)
        self.pieces = pasted.pieces_of_ir(text)
        self._lines = command_lines(text)
        self.has_command = bool(self._lines)
        if not (self._lines or pasted.is_patch(text)):
            self._lines = flags_alone(text)
        file = Path(source.name) if not source.name.startswith(("<", "/dev/")) else None
        self.commands = _commands(self._lines, file)
        self._command_lines = {number for line in self._lines for number in line.lines}
        self._ir_lines = {number for piece in self.pieces for number in piece.lines}
        self.symptom = symptom_in(text, self._ir_lines)

    @property
    def has_prose(self) -> bool:
        return any(line.strip() for number, line in enumerate(self.text.split("\n")) if number not in self._ir_lines)

    def pairings(self, commands: list[Command]) -> list[Pairing]:
        """Each command with each piece of IR, the likeliest first."""
        found = [pairing for command in commands for pairing in self._pairings_of(command)]
        return sorted(found, key=lambda pairing: pairing.is_long_shot)

    def _pairings_of(self, command: Command) -> Iterator[Pairing]:
        whole = [piece for piece in self.pieces if piece.is_whole] or self.pieces
        files = [PureWindowsPath(file).name for file in command.inputs if "." in file]
        named = [piece for piece in whole if any(_names(piece, file) for file in files)]
        inputs = [piece for piece in whole if not self.is_a_result(piece)] or whole[:1]
        likely = [*named, *(piece for piece in inputs if piece not in named)]
        yield from (Pairing(command, piece) for piece in likely)
        yield from (Pairing(command, piece, is_long_shot=True) for piece in whole if piece not in likely)

    def is_a_result(self, piece: Piece) -> bool:
        """Whether words introduce it as a result, or it follows a command as that command's output does."""
        follows_a_command = piece.lines.start - 1 in self._command_lines and piece.text.startswith(("module", "#"))
        # A comment with the command may stand between the two.
        is_below_its_input = piece.lines.start in self._command_lines and any(
            other.lines.stop == piece.lines.start for other in self.pieces
        )
        return piece.is_introduced_as_a_result or follows_a_command or is_below_its_input

    def unread(self, passes: Collection[str]) -> tuple[list[str], list[str]]:
        """Which of these passes the report speaks of and no command has, and its lines of flags that are in none."""
        in_commands = {word for command in self.commands for word in re.findall(r"[a-z][\w-]*", command.text)}
        in_commands |= {step.name for command in self.commands for step in leaves(command.steps)}
        mentioned: dict[str, None] = {}
        strays = []
        for number, line in enumerate(self.text.split("\n")):
            if re.match(r" *#\d+ +0x", line):
                continue
            words = line[:5000].partition("//")[2] if number in self._ir_lines else line[:5000]
            found = (mention[mention.lastindex or 0] for mention in _MENTION.finditer(words))
            mentioned |= dict.fromkeys(name for name in found if name in passes and name not in in_commands)
            if number not in self._command_lines and _STRAY_FLAG.match(line):
                strays.append(line.strip()[:200])
        return list(mentioned), strays

    def guessed_commands(self, mentioned: list[str]) -> list[Command]:
        """The first command with a pass in front that the report only speaks of, as in "the same with --cse".

        The pass is also tried alone, since the command may be unable to lower what the pass makes.
        """
        guesses = []
        bases = [*self.commands[:1], Command("mlir-opt", [[]])]
        for base, name in itertools.product(bases, mentioned[:_MOST_GUESSED_PASSES]):
            change = f"changed: {name} was put first, since the report speaks of it and no command has it"
            stages = [[Step(name)], *base.stages]
            guesses.append(replace(base, stages=stages, changes=[*base.changes, Caveat(change)]))
        return guesses


def _names(piece: Piece, file: str) -> bool:
    """Whether a piece is given as the file of this name, in the words before it or in a comment at its top."""
    in_label = any(file in line and "-opt" not in line for line in piece.label.split("\n"))
    return in_label or bool(re.match(rf"//.{{0,40}}{re.escape(file)}\W*\n", piece.text))


def _commands(lines: list[PastedLine], report: Path | None) -> list[Command]:
    """The distinct commands. One that reads what an earlier one wrote is joined to it."""
    commands: list[Command] = []
    continued: set[int] = set()
    for line in sorted(lines, key=lambda line: line.is_from_a_dump):
        for command in read_commands(line.text):
            if command.own_words:
                _read_own(command, report)
            writer = next((one for one in reversed(commands) if one.output in command.inputs), None)
            if writer:
                continued.add(id(writer))
                commands.append(followed_by(writer, command))
            elif not (line.is_from_a_dump and any(_is_part_of(command, other) for other in commands)):
                commands.append(command)
    kept = [command for command in commands if id(command) not in continued]
    has_compiler = any(command.stages for command in kept)
    distinct = {
        _what_it_does(command): command
        for command in reversed(kept)
        if command.stages or command.caveats or not has_compiler
    }
    return [command for command in kept if any(command is one for one in distinct.values())]


def _read_own(command: Command, report: Path | None) -> None:
    try:
        read_own_words(command, report)
    except UsageError as mistake:
        command.stages.clear()
        command.drop(NotRun(f"not run: {mistake}"))


def _what_it_does(command: Command) -> str:
    return repr(
        (command.stages, command.options, command.splits, command.translates, command.check_prefixes, command.caveats)
    )


def _is_part_of(dumped: Command, typed: Command) -> bool:
    """Whether a stack dump only repeats a tool of a command, perhaps with its quotes lost."""
    names = [[step.name for step in leaves(stage)] for stage in dumped.stages]
    typed_names = [[step.name for step in leaves(stage)] for stage in typed.stages]
    are_beginnings = all(some == whole[: len(some)] for some, whole in itertools.product(names, typed_names))
    is_same = all(stage in typed.stages for stage in dumped.stages)
    return is_same or (bool(dumped.caveats) and are_beginnings)
