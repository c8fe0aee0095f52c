"""A command line in LLVM's style, with its input and output."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from testbench.engine import native
from testbench.passes.flags import Flag, read_command_line

_KERNELS = b"// testbench kernels: "
_BOOLEANS = {None: True, "": True, "1": True, "true": True, "0": False, "false": False}


class Declined(Exception):
    """Raised, with the reason, when the bindings cannot serve a command faithfully."""


class Invocation:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self.input_name = "-"
        # Kept for the real program, if the command is declined after standard input was read.
        self.consumed_input: bytes | None = None

    def flags(self) -> list[Flag]:
        """Read the command line. The one word that is no flag becomes `input_name`."""
        line = read_command_line(self.words[1:])
        for flag in line.flags:
            if flag.lacks_its_value:
                raise Declined(f"{flag.written} has no value")
        if line.input_name is None:
            raise Declined("there is more than one input")
        self.input_name = line.input_name
        return line.flags

    def read(self) -> tuple[str, bytes]:
        """Read the input. Returns the name that LLVM gives it, and its bytes."""
        if self.input_name == "-":
            self.consumed_input = sys.stdin.buffer.read()
            return "<stdin>", self.consumed_input
        try:
            return self.input_name, Path(self.input_name).read_bytes()
        except OSError as error:
            raise Declined(f"{self.input_name}: {error.strerror}") from None


def boolean(name: str, value: str | None) -> bool:
    if value not in _BOOLEANS:
        raise Declined(f"the value of --{name}={value}")
    return _BOOLEANS[value]


def write_output(data: bytes) -> None:
    """Write to standard output through LLVM's stream, so that it interleaves with what passes print as in mlir-opt."""
    native.write_to_stream(native.llvm_outs(), data, len(data))


def kernels_comment(kernels: Mapping[str, str]) -> bytes:
    """Encode the emulator's kernels as a comment, which no parser or check acts on, to hand them down a pipe."""
    return _KERNELS + json.dumps(kernels).encode().hex().encode() + b"\n" if kernels else b""


def kernels_in(data: bytes) -> dict[str, str]:
    """The text of each kernel, by name, from the comments that `kernels_comment` put in the data."""
    comments = (line.removeprefix(_KERNELS) for line in data.splitlines() if line.startswith(_KERNELS))
    return {name: text for comment in comments for name, text in json.loads(bytes.fromhex(comment.decode())).items()}
