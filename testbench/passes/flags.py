"""The command lines of `mlir-opt` and `mlir-runner`, as LLVM splits them. lit and `replay` both read them here."""

import re
from collections.abc import Sequence
from typing import NamedTuple

PIPELINE_FLAGS = ("pass-pipeline", "p")

# The flags whose value may be the next word.
_TAKES_A_VALUE = re.compile(
    r"o|p|pass-pipeline|output-split-marker|load-\w+-plugin|irdl-file|debug-only|mlir-[\w-]+-if-larger"
    r"|e|entry-point-result|shared-libs"
)
_NAMES_A_PATH = re.compile(
    r"o|shared-libs|load-\w+-plugin|log-actions-to|(?!split-input).*-(reproducer|dir|file|filename)"
)
# Every other flag of mlir-opt is taken for a pass, until MLIR says that it is none.
_OPTS_OWN = re.compile(
    r"mlir-.*|debug.*|verify-.*|no-\S+|dump-pass-pipeline|emit-bytecode.*|color|stats"
    r"|allow-unregistered-dialect|split-input-file|output-split-marker"
)


class Flag(NamedTuple):
    # The name has no dashes in front.
    name: str
    # The value is None if the flag has none, which is not the same as an empty one.
    value: str | None
    # This is the name as it was typed, with its dashes.
    written: str

    def __str__(self) -> str:
        return self.written if self.value is None else f"{self.written}={self.value}"

    @property
    def pipeline(self) -> str:
        """The text of the passes that this flag asks for, if it names a pass or gives a pipeline."""
        return self.value or "" if self.name in PIPELINE_FLAGS else f"{self.name}{{{self.value or ''}}}"

    @property
    def lacks_its_value(self) -> bool:
        return self.value is None and bool(_TAKES_A_VALUE.fullmatch(self.name))

    @property
    def names_a_path(self) -> bool:
        return bool(_NAMES_A_PATH.fullmatch(self.name)) and self.name != "run-reproducer"

    @property
    def is_pass(self) -> bool:
        """Whether this flag of mlir-opt names a pass. If so, its value is the text of the pass's options."""
        return not (self.name in PIPELINE_FLAGS or _NAMES_A_PATH.fullmatch(self.name) or _OPTS_OWN.fullmatch(self.name))

    @property
    def gives_passes(self) -> bool:
        return self.is_pass or self.name in PIPELINE_FLAGS


class CommandLine(NamedTuple):
    flags: list[Flag]
    # These are the words that are not flags. A dash stands for standard input.
    inputs: list[str]

    @property
    def input_name(self) -> str | None:
        """The name of its one input, or None if it has several."""
        return (self.inputs or ["-"])[0] if len(self.inputs) <= 1 else None


def read_command_line(arguments: Sequence[str]) -> CommandLine:
    """Split the words after a program's name into flags and inputs."""
    line = CommandLine([], [])
    words = iter(arguments)
    for word in words:
        if word == "-" or not word.startswith("-"):
            line.inputs.append(word)
            continue
        written, equals, value = word.partition("=")
        flag = Flag(written.removeprefix("-").removeprefix("-"), value if equals else None, written)
        line.flags.append(flag._replace(value=next(words, None)) if flag.lacks_its_value else flag)
    return line
