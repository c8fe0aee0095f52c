"""Inputs in which memref arguments are one buffer, or views that overlap."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from testbench.interpret.memory import Buffer, View
from testbench.ir.types import MemRefType
from testbench.model.comparison import Overlap
from testbench.refinement.subject import Subject

# By how many elements the second argument starts after the first.
_SHIFTS = (0, 1, -1, 2, -3)


def overlaps_to_try(subject: Subject, written: Collection[int]) -> Iterator[Overlap]:
    """Some ways in which two arguments may overlap. One buffer comes first."""
    for shift, pair in itertools.product(_SHIFTS, pairs_that_may_overlap(subject, written)):
        yield shifted_by(shift, *pair)


def shifted_by(shift: int, first: int, second: int) -> Overlap:
    return (first, max(-shift, 0)), (second, max(shift, 0))


def pairs_that_may_overlap(subject: Subject, written: Collection[int]) -> list[tuple[int, int]]:
    """The positions of two memref arguments, of which at least one is written."""
    if any(op.name.startswith("bufferization.") and op.has("restrict") for op in subject.operations):
        return []
    types = subject.function.function_type.inputs
    memrefs = {
        position: (type_.element, type_.memory_space)
        for position, type_ in enumerate(types)
        if isinstance(type_, MemRefType) and "llvm.noalias" not in subject.attributes_of(position)
    }
    return [
        (first, second)
        for first, second in itertools.combinations(memrefs, 2)
        if memrefs[first] == memrefs[second] and (first in written or second in written)
    ]


def in_one_memory(views: Mapping[int, View], overlap: Overlap) -> dict[int, View]:
    """Views with the same layouts whose buffers start where `overlap` says. A later one's contents win."""
    ends = [start + len(views[position].buffer.array) for position, start in overlap]
    whole = Buffer(views[overlap[0][0]].buffer.element, max(ends), "borrowed")
    shared = {}
    for (position, start), end in zip(overlap, ends, strict=True):
        shared[position] = replace(views[position], buffer=_part_of(whole, slice(start, end)))
        shared[position].write(views[position].read())
    for view in shared.values():
        view.buffer.is_written = False
    return shared


def _part_of(whole: Buffer, part: slice) -> Buffer:
    if (part.start, part.stop) == (0, len(whole.array)):
        return whole
    buffer = Buffer(whole.element, 0, "borrowed")
    buffer.cells = whole.cells.viewed(lambda array: array[part])
    return buffer


def in_words(overlap: Sequence[tuple[int, int]]) -> str:
    (first, low), (second, high) = sorted(overlap, key=lambda one: one[1])
    where = f"{high - low} element(s) after" if high > low else "at the same address as"
    return f"the buffer of argument {second + 1} starts {where} that of argument {first + 1}"
