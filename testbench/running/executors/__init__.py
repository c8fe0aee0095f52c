"""The part of a job that runs the final IR. A new one is a file here, and a line in `choice.py`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from testbench.isolation.protocol import Record
from testbench.model.messages import Declared, MemoryReport
from testbench.running.compilers.chain import Chain
from testbench.values.signature import Arguments


@dataclass(frozen=True)
class Compiled:
    """What an executor is given."""

    ir: str
    # An executor that shares the process of its last compiler finds the module there. Any other is handed it.
    chain: Chain
    # The functions' types in the source, which the passes may have changed since.
    signatures: Mapping[str, Declared]
    # For each function, the parameters that it must not write. It is None where the executor has seen the source.
    read_only: Mapping[str, list[bool]] | None


class Executor(Protocol):
    """Runs the final IR of one Case. Its constructor raises `unsupported` if the Case asks for what it cannot do."""

    @property
    def record(self) -> Record: ...

    @property
    def description(self) -> str:
        """What it is, for the Outcome."""

    def load(self, compiled: Compiled) -> None: ...

    def call(self, name: str, arguments: Arguments) -> list[Any]:
        """The results as `Signature.decode` takes them. The memref arguments show what the code wrote."""

    def kernel_seconds(self, name: str) -> float:
        """The time of the last call, without the packing of its arguments and results."""

    def take_report(self) -> MemoryReport | None:
        """The findings and the counts since the last report, if it keeps any."""

    def unload(self) -> None:
        """Run the module's destructors."""
