"""The ways in which a run ends early, and the checks of shapes and strides, which are always concrete numbers."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from testbench.model.findings import Kind

if TYPE_CHECKING:
    from testbench.interpret.program import Operation

# Each is a number that the program had, and the nearest one that would have been defined. The search for defined
# inputs steers by them.
Misfits = Sequence[tuple[int, int]]


class Undefined(Exception):
    """The program has undefined behaviour on this input."""

    def __init__(self, kind: Kind, message: str, misfits: Misfits = ()) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.misfits = misfits
        # The machine fills this in, with the innermost operation that was running.
        self.at: Operation | None = None
        self.allocated_by: Operation | None = None
        self.freed_by: Operation | None = None


class Undecided(Exception):
    """A legal change of rounding could send the program another way from here, so this input proves nothing."""


class Exhausted(Exception):
    """The run needs more steps or more memory than it was given."""


class OutOfSteps(Exhausted):
    def __init__(self, message: str, steps: float) -> None:
        """The run takes more than `steps`."""
        super().__init__(message)
        self.steps = steps


class Endless(OutOfSteps):
    """The run has come back to a state that it was in."""

    def __init__(self) -> None:
        super().__init__("a loop comes back to a state that it was in", math.inf)


def require_equal(kind: Kind, what: str, got: Sequence[int], wanted: Sequence[int | None]) -> None:
    """Require that two shapes or lists of strides are the same. None in `wanted` stands for any number."""
    if got == wanted:
        return
    if len(got) != len(wanted):
        raise Undefined(kind, f"{what}: the rank is {len(got)}, and must be {len(wanted)}", [(len(got), len(wanted))])
    misfits = [(one, other) for one, other in zip(got, wanted, strict=True) if other is not None and one != other]
    if misfits:
        raise Undefined(kind, f"{what}: {listed(got)} is not {listed(wanted)}", misfits)


def misfits_outside(indices: Iterable[int], sizes: Iterable[int]) -> list[tuple[int, int]]:
    """Each index that lies outside its dimension, with the nearest one that lies inside."""
    return [(at, min(max(at, 0), size - 1)) for at, size in zip(indices, sizes, strict=False) if not 0 <= at < size]


def require_within(indices: Sequence[int], sizes: Sequence[int]) -> None:
    """Require that each index lies in its dimension."""
    for axis, index in enumerate(indices):
        if not 0 <= index < sizes[axis]:
            message = f"the index {listed(indices)} is outside the shape {listed(sizes)}"
            raise Undefined("out-of-bounds", message, misfits_outside(indices, sizes))


def require_sizes(sizes: Sequence[int]) -> None:
    if min(sizes, default=0) < 0:
        misfits = [(size, 1) for size in sizes if size < 0]
        raise Undefined("invalid-operand", f"the shape {listed(sizes)} has a negative size", misfits)


def listed(numbers: Iterable[int | None]) -> str:
    return f"[{', '.join('?' if number is None else str(number) for number in numbers)}]"
