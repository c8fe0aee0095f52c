"""What the memory checker, the GPU wrappers and the interpreter report."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

# How `testbench lit -Dsanitize=1`, `-Dgpu=...` and `-Dvalidate=1` reach the commands that its tests start.
SANITIZE_VARIABLE = "TESTBENCH_SANITIZE"
GPU_VARIABLE = "TESTBENCH_GPU"
VALIDATE_VARIABLE = "TESTBENCH_VALIDATE"
# It is set for a test that looks for the message of a kernel's failed assertion.
EXPECTS_ASSERTION_VARIABLE = "TESTBENCH_EXPECTS_ASSERTION"

# The byte that the memory checker fills fresh memory with. It makes a NaN of any float, and -1 of any integer.
POISON = 0xFF

Kind = Literal[
    "leak",
    "double-free",
    "invalid-free",
    "use-after-free",
    "out-of-bounds",
    "input-written",
    "host-access",
    "device-access",
    "missing-wait",
    "data-race",
    "divergent-barrier",
    "misaligned",
    # Only the interpreter finds these.
    "division-by-zero",
    "overflow",
    "size-mismatch",
    "invalid-cast",
    "invalid-operand",
    "poison",
    "uninitialised",
    "unreachable",
]


@dataclass(frozen=True)
class MemoryProbes:
    """What triage asks of a job's memory, beyond what users can."""

    # The byte that fresh memory holds, with or without the checker.
    fill: int | None = None
    ignores_leaks: bool = False
    # Report a bad access, send it to scratch memory, and run on. That shows the faults which it would have hidden.
    skips_bad_accesses: bool = False
    # Report what the public globals hold after a call on the JIT.
    reads_globals: bool = False


class InterpreterProbes(NamedTuple):
    """What triage asks of the interpreter, beyond what users can."""

    # Take for undefined whatever MLIR's documents leave open.
    is_strict: bool = False
    most_steps: float = math.inf
    # Whether IR with operations of the `llvm` dialect runs on the JIT, or is `unsupported`.
    falls_back: bool = True
    # Whether to report the first value that each operation gave.
    records_values: bool = False


# A file as MLIR names it, and a line.
Line = tuple[str, int]


class RawFinding(NamedTuple):
    """A finding as the engine reports it, without the text of the source."""

    kind: Kind
    message: str
    size: int | None
    at: Line | None
    allocated: Line | None
    freed: Line | None
    other: Line | None = None


@dataclass(frozen=True)
class Finding:
    kind: Kind
    message: str
    # Of the buffer in bytes, or of all that one line leaked. None if it is not known.
    size: int | None
    file: str | None
    # The line that caused it: for a leak, the allocation's.
    line: int | None
    allocation_line: int | None
    free_line: int | None
    # Each of those lines with its text, for people.
    excerpt: str
    # In a kernel: the line of the other thread.
    other_line: int | None = None

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}\n{self.excerpt}".rstrip()


@dataclass(frozen=True)
class MemoryUse:
    """What the compiled code allocated and copied in one call, the buffers that it returned included."""

    allocations: int
    total_bytes: int
    peak_bytes: int
    copies: int = 0
    copied_bytes: int = 0

    def __str__(self) -> str:
        allocated = f"{self.allocations} allocation(s), {self.total_bytes} bytes, peak {self.peak_bytes}"
        return f"{allocated}; {self.copies} {'copy' if self.copies == 1 else 'copies'}, {self.copied_bytes} bytes"


@dataclass(frozen=True)
class GpuUse:
    backend: Literal["emulated", "cuda"]
    # The names of the wrappers that one call reached, in order.
    calls: Sequence[str] = ()
    bytes_to_device: int = 0
    bytes_to_host: int = 0

    def __str__(self) -> str:
        where = "emulated, not run on a device" if self.backend == "emulated" else "cuda"
        moved = f"{self.bytes_to_device} bytes to the device, {self.bytes_to_host} to the host"
        return f"{where}; {len(self.calls)} wrapper call(s), {moved}"


def finding_from(raw: RawFinding, locate: Callable[[str, int], tuple[str, str]]) -> Finding:
    """Make a Finding of a worker's report. `locate` gives the name to show for a file, and the text of its line."""
    # A leak is found at its allocation, so that line is shown once.
    places = {"here": None if raw.kind == "leak" else raw.at, "other": raw.other}
    places |= {"allocated": raw.allocated, "freed": raw.freed}
    rows = []
    for label, place in places.items():
        if place:
            name, text = locate(*place)
            rows.append(f"  {label:>9}  {name}:{place[1]}: {text.strip()[:160]}".rstrip(": "))
    at, allocated, freed, other = (
        place[1] if place else None for place in (raw.at, raw.allocated, raw.freed, raw.other)
    )
    file = locate(*raw.at)[0] if raw.at else None
    return Finding(raw.kind, raw.message, raw.size, file, at, allocated, freed, "\n".join(rows), other)
