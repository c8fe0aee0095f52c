"""Who owns which memory after a call: the buffers that it leaked, and those that its results share."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from testbench.interpret.alignment import allocated_alignment
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View
from testbench.model.verdict import Judgement, Reason
from testbench.passes.freeing import Freeing
from testbench.refinement.subject import Subject

_A_GLOBAL = "a global"
_ALIGNMENT_OF_MALLOC = 16
_FREES = re.compile(r'"(?:memref|bufferization)\.dealloc"|callee = @free\b')
_ALLOCATES = re.compile(r'"memref\.alloc"|callee = @(?:malloc|aligned_alloc)\b')


class Ownership(NamedTuple):
    # The operation that made a buffer which was neither freed nor returned, if there is one.
    leak: str | None = None
    # By the number of a returned memref, what it shares its buffer with. One of which that is not known is left out.
    sharing: Mapping[int, frozenset[str]] = {}
    # By the same numbers, the alignment in bytes that each is known to have.
    alignments: Mapping[int, int] = {}


def ownership_after(
    machine: Machine, results: Iterable[Value], memrefs: Mapping[int, View], arguments: Mapping[int, View]
) -> Ownership:
    """`memrefs` and `arguments` have those results and arguments that are memrefs in the source, by position."""
    returned = {result.buffer.owner for result in results if isinstance(result, View)}
    leaked = (one.made_by.name for one in machine.allocated if not one.freed_by and one not in returned and one.made_by)
    owners = {number: view.buffer.owner for number, view in memrefs.items() if _has_an_identity(view)}
    others = {f"argument {position + 1}": view.buffer.owner for position, view in arguments.items()}
    in_globals = [number for number, owner in owners.items() if owner.storage_class == "global"]
    alignments = {number: allocated_alignment(owner) for number, owner in owners.items() if owner.made_by}
    return Ownership(next(leaked, None), shared_among(owners, others, in_globals), alignments)


def shared_among(
    results: Mapping[int, object], arguments: Mapping[str, object], in_globals: Iterable[int]
) -> dict[int, frozenset[str]]:
    """For each result, the names of what has the same buffer. The mappings' values identify the buffers."""
    named = {**arguments, **{f"returned value {number + 1}": buffer for number, buffer in results.items()}}
    sharing = {
        number: frozenset(name for name, other in named.items() if other == buffer) - {f"returned value {number + 1}"}
        for number, buffer in results.items()
    }
    # Which global it is does not count, since a pass may merge or rename the constant ones.
    return sharing | dict.fromkeys(in_globals, frozenset({_A_GLOBAL}))


def _has_an_identity(view: View) -> bool:
    """A clone may be its source, a tensor's buffer may be any, and nobody can write to an empty one."""
    made_by = view.buffer.owner.made_by
    return 0 not in view.shape and not (made_by and made_by.name.startswith("bufferization."))


class OwnershipRules:
    """What a result must keep of the source's ownership, given what its pipeline does about freeing."""

    def __init__(self, source: Subject, result: Subject, freeing: Freeing) -> None:
        def has_more(pattern: re.Pattern[str]) -> bool:
            return len(pattern.findall(result.text)) > len(pattern.findall(source.text))

        self._deallocates = freeing is Freeing.DONE or has_more(_FREES)
        # A lowered clone looks like any other copy, and nothing says which passes gave this result.
        self._may_hide_deallocation = freeing is Freeing.UNKNOWN and result.function.name == "llvm.func"
        # A pass that we do not know by name has bufferized, and left the freeing to a later one.
        has_only_bufferized = "tensor<" in source.text and has_more(_ALLOCATES) and not self._deallocates
        # A tensor's buffer may be the one that it was made from, or a copy.
        self._judges_sharing = "bufferization.to_tensor" not in source.operation_names
        self._frees_all = freeing is Freeing.DONE and "manual_deallocation" not in source.text
        # The interpreter's sparse tensors have no memory, so nothing tells whether the source frees what holds them.
        self._may_leak_storage = source.is_sparse and has_more(_ALLOCATES) and freeing is not Freeing.DONE
        has_no_free_to_lose = self._may_leak_storage and not _FREES.search(source.text)
        self._judges_leaks = not (freeing is Freeing.LEFT or has_only_bufferized or has_no_free_to_lose)

    def forbids_leaks(self, source: Ownership) -> bool:
        return self._judges_leaks and (source.leak is None or self._frees_all)

    def broken_by(self, source: Ownership, result: Ownership) -> Judgement | None:
        for number in sorted(source.sharing.keys() & result.sharing.keys()) if self._judges_sharing else ():
            before, after, what = source.sharing[number], result.sharing[number], f"returned value {number + 1}"
            if gained := after - before:
                return Judgement(
                    Reason.NEW_ALIAS, f"{what} shares memory with {min(gained)}, and does not in the source"
                )
            if (lost := before - after) and not self._deallocates:
                message = f"{what} is a copy, and shares memory with {min(lost)} in the source"
                if self._may_hide_deallocation:
                    return Judgement(Reason.INCONCLUSIVE, f"{message}\nbut deallocation may have made that copy")
                return Judgement(Reason.LOST_ALIAS, message)
            had, has = source.alignments.get(number, 1), result.alignments.get(number, math.inf)
            if max(has, _ALIGNMENT_OF_MALLOC) < had and not before:
                return Judgement(Reason.LOST_ALIGNMENT, f"{what} is aligned to {has} bytes, and to {had} in the source")
        if result.leak and self.forbids_leaks(source):
            why = "deallocation should have freed it" if source.leak else "the source leaks nothing"
            message = f"the result leaks a buffer from {result.leak}, and {why}"
            if self._may_leak_storage:
                return Judgement(Reason.INCONCLUSIVE, f"{message}\nbut that buffer may hold a sparse tensor")
            return Judgement(Reason.LEAK, message)
        return None
