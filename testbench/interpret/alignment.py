"""The alignments that a program states. A buffer has no address here, only an alignment that it is known to have.

What a source states of a buffer's start is its assumption, and is taken to hold. A result may state only what its own
allocations give, or what the source assumed.
"""

from collections.abc import Iterable, Sequence

from testbench.interpret.data import Data, width_of
from testbench.interpret.machine import Machine
from testbench.interpret.memory import Buffer, View, byte_size
from testbench.interpret.program import Operation
from testbench.ir.types import ComplexType


def aligned_position(machine: Machine, op: Operation, view: View, indices: Sequence[Data]) -> tuple[int, ...]:
    """The indices of the element that a load or a store accesses, which must have the alignment that it states."""
    position = machine.position(indices, view)
    if op.attribute("alignment"):
        require_aligned(machine, op, view.buffer, [view.place_of(position)])
    return position


def require_aligned(machine: Machine, op: Operation, buffer: Buffer, places: Iterable[int]) -> None:
    """Check the operation's `alignment` against the elements at these places."""
    stated, size = op.integer("alignment"), byte_size(buffer.element)
    if stated <= _natural_alignment(buffer):
        return
    excesses = ((int(place), (buffer.start + int(place) * size) % stated) for place in places)
    misfits = [(place, place - excess // size) for place, excess in excesses if excess]
    message = f"{op.name} lacks the alignment of {stated} bytes that it states"
    assumed, origin = machine.settings.assumed_alignments, _origin(machine, buffer.owner)
    if assumed is None:
        machine.require_if_strict(not misfits, "misaligned", message, misfits)
        if stated > allocated_alignment(buffer.owner):
            machine.assumed_alignments[origin] = max(stated, machine.assumed_alignments.get(origin, 1))
        return
    machine.require(not misfits, "misaligned", message, misfits)
    known = max(allocated_alignment(buffer.owner), assumed.get(origin, 1))
    message = f"{op.name} states an alignment of {stated} bytes, which nothing allocates and the source does not assume"
    machine.require(stated <= known, "misaligned", message)


def allocated_alignment(owner: Buffer) -> int:
    return max(owner.made_by.integer("alignment", 1) if owner.made_by else 1, _natural_alignment(owner))


def _natural_alignment(buffer: Buffer) -> int:
    """Every element is aligned to its own size, or a complex number to that of a part."""
    return width_of(buffer.element) // 16 if isinstance(buffer.element, ComplexType) else byte_size(buffer.element)


def _origin(machine: Machine, owner: Buffer) -> str:
    """A name for a buffer that is the same in a source and its result. Their allocations cannot be matched up."""
    if owner in machine.argument_buffers:
        return f"argument {machine.argument_buffers.index(owner) + 1}"
    return f"@{owner.made_by.written.symbol}" if owner.made_by and owner.storage_class == "global" else "any other"
