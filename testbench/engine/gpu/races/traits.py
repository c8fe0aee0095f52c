"""What each access of a kernel means for the order of threads."""

from enum import IntFlag, auto
from typing import Any

from testbench.engine.context import symbol_name
from testbench.engine.gpu.kernels.intrinsics import FENCES, ordering_of
from testbench.engine.sanitize.editor import Sites, producer, users
from testbench.engine.sanitize.roots import root_of

# In the LLVM dialect's numbering: acquire is 4, release 5, acq_rel 6 and seq_cst 7.
_ACQUIRING, _RELEASING = (4, 6, 7), (5, 6, 7)
# A value that goes to another block or function is not followed, and so may steer there.
_STEERING = ("llvm.cond_br", "llvm.switch", "llvm.br", "llvm.select", "llvm.return")


class Trait(IntFlag):
    ATOMIC = auto()
    ACQUIRES = auto()
    RELEASES = auto()
    # Any of the values that threads write here at once would do.
    ANY_VALUE = auto()


class KernelSites(Sites):
    """Numbers sites among the host's, and notes the traits of each."""

    def __init__(self, sites: Sites, operations: list[Any]) -> None:
        """`operations` are those of all kernels, before any has been replaced."""
        self._sites = sites
        self._has_fences = any(op.name in FENCES for op in operations)
        self._shuffles = {str(op.location) for op in operations if op.name == "nvvm.shfl.sync"} - {"loc(unknown)"}
        self.traits: dict[int, Trait] = {}
        # By site, the name of each global.
        self.globals: dict[int, str] = {}

    def add(self, operation: Any, *, writes: bool = False) -> int:
        site = self._sites.add(operation, writes=writes)
        if operation.name == "llvm.mlir.global":
            self.globals[site] = symbol_name(operation)
        elif traits := self._traits_of(operation):
            self.traits[site] = traits
        return site

    def ordering_atomics(self, operations: list[Any]) -> list[Any]:
        """The operations that acquire or release. If none acquires, they order nothing."""
        atomics = [(op, self._traits_of(op)) for op in operations if ordering_of(op)]
        if not any(traits & Trait.ACQUIRES for _, traits in atomics):
            return []
        return [op for op, traits in atomics if traits & (Trait.ACQUIRES | Trait.RELEASES)]

    def _traits_of(self, op: Any) -> Trait:
        if ordering := ordering_of(op):
            # A thread that decides nothing by what it read is not waiting for it, so its turn could have come first.
            acquires = _may_steer(op) and (ordering in _ACQUIRING or self._has_fences)
            releases = op.name != "llvm.load" and (ordering in _RELEASING or self._has_fences)
            return Trait(Trait.ATOMIC | Trait.ACQUIRES * acquires | Trait.RELEASES * releases)
        # A loop of compare-and-swap starts from a plain load, whose value is only a guess.
        if op.name == "llvm.load" and any(one.location == op.location for one in users(op.operands[0], "llvm.cmpxchg")):
            return Trait.ATOMIC
        # Only gpu.all_reduce becomes both shuffles and stores. Its last step has several lanes of one warp store to one
        # place, and for some counts of warps the values of the middle ones differ. That is not the user's doing.
        if op.name == "llvm.store" and self._shuffles and str(op.location) in self._shuffles:
            return Trait.ANY_VALUE if _stores_to(op, "llvm.mlir.addressof") else Trait(0)
        return Trait(0)


def _stores_to(store: Any, *makers: str) -> bool:
    """Whether one of these operations made the buffer that is written."""
    buffer = root_of(store.operands[1], through_descriptors=True)
    return any(producer(buffer, name) for name in makers)


def _may_steer(op: Any) -> bool:
    """Whether what an operation gives may decide which way its thread goes."""
    seen, pending = set(), list(op.results)
    while pending:
        for use in pending.pop().uses:
            user = use.owner.operation
            if user.name in _STEERING:
                return True
            # It may be read back from the stack, or from shared memory, as when a block learns that it is the last.
            if user.name == "llvm.store" and _stores_to(user, "llvm.alloca", "llvm.mlir.addressof"):
                return True
            if user not in seen:
                seen.add(user)
                pending += user.results
    return False
