"""The part of a job that turns a source into its final IR.

A pipeline is a chain of stages, each of which is run by one Compiler. A new kind is a file here, and a line in
`stages.py`.
"""

from collections.abc import Collection
from typing import Protocol

from testbench.isolation.protocol import Record
from testbench.model.messages import Declared, Printing, Refusal, Transformed
from testbench.model.toolchain import Toolchain


class Compiler(Protocol):
    """Runs the pipeline of one Case. Its constructor raises `unsupported` if the Case asks for what it cannot do.

    It is called with `prepare`, then `parse` if it is a job's first and `adopt` if not, and then `run_passes`.
    Diagnostics and the steps of a trace go into its record's journal.
    """

    @property
    def record(self) -> Record: ...

    @property
    def toolchain(self) -> Toolchain: ...

    def prepare(self) -> str | Refusal:
        """The pipeline's text as it will run, or why a step of it cannot."""

    def parse(self, *, wants_signatures: bool) -> dict[str, Declared]:
        """The functions that the source defines. It raises a Halt if the source does not parse."""

    def adopt(self, text: bytes) -> str | None:
        """Take another compiler's result in place of the source, or return why it does not load."""

    def run_passes(self) -> Transformed: ...

    def later_signatures(self, names: Collection[str]) -> dict[str, Declared]:
        """The types that these functions have once the passes have turned them all into MLIR's own, if it can tell."""

    def result(self, printing: Printing) -> str | None:
        """The IR after the passes, printed in this way, or None if that cannot be done."""

    def reprinted(self, text: bytes, generic: bool) -> bytes | None:
        """IR that it can read, such as its source, with its locations and as another compiler can take it."""
