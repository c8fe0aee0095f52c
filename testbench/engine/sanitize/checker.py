"""The memory checker of one loaded module: it judges what the woven checks cannot, and each call's end."""

import ctypes
import functools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from testbench.engine.execute.descriptors import NOT_OURS_TO_FREE, described_bytes, span, strided_at, words_at
from testbench.engine.execute.guard import Guard
from testbench.engine.execute.sparse_runtime import SparseRuntime
from testbench.engine.sanitize.arguments import LentArguments
from testbench.engine.sanitize.editor import Sites, is_write
from testbench.engine.sanitize.heap import Heap
from testbench.engine.sanitize.ledger import Buffer, BufferKind, Ledger
from testbench.engine.sanitize.report import Findings, described
from testbench.engine.sanitize.tensors import Tensors
from testbench.engine.sanitize.weave import Hook, weave
from testbench.errors import Halt
from testbench.model.findings import POISON, MemoryProbes, MemoryUse
from testbench.values.types import Array

# The site of whatever the caller does with a result.
_CALLER = 0
_SCRATCH_ALIGNMENT = 4096
# Gives the bytes that a strided access really touches. It is a function because they are seldom needed.
Touched = Callable[[], Array]


class DeviceRules(Protocol):
    """What a GPU adds to the checker's rules."""

    def before_host_access(self, root: int, address: int, size: int, site: int) -> bool:
        """Check an access by host code. Returns whether later ones to this memory may go unchecked by the device."""

    def after_call(self) -> None: ...

    def end_call(self, *, look_for_leaks: bool) -> None: ...


class Checker:
    def __init__(self, runtime: Callable[[], SparseRuntime], probes: MemoryProbes) -> None:
        self.fill = POISON if probes.fill is None else probes.fill
        self._skips_bad_accesses = probes.skips_bad_accesses
        # Skipped accesses go to the last of these buffers. A smaller one may still be in use, so none is freed.
        self._scratch = [ctypes.create_string_buffer(_SCRATCH_ALIGNMENT)]
        self.guard = Guard()
        self.sites = Sites()
        self.device: DeviceRules | None = None
        self._reports_leaks = not probes.ignores_leaks
        # Whether any call has leaked a heap buffer, even if that was not reported.
        self.has_leaked = False
        self.report = Findings(self.sites)
        self.ledger = Ledger()
        self.heap = Heap(self.ledger, self.report, self.fill)
        self.tensors = Tensors(self.ledger, self.heap, self.report, runtime)
        self.arguments = LentArguments(self.ledger)
        self._mutable_globals: list[Buffer] = []
        # How many copies have run, and their bytes. The woven code adds to these itself.
        self._copied = (ctypes.c_int64 * 2)()

    def weave(self, module: Any) -> None:
        hooks: dict[str, Hook] = {
            "access": (self._check_access, "ppww", "p"),
            "derived": (self._add_derived_pointer, "pp", ""),
            "allocate": (self.heap.allocate, "www", "p"),
            "calloc": (self.heap.allocate_zeros, "www", "p"),
            "realloc": (self.heap.reallocate, "pww", "p"),
            "free": (self.heap.free, "pw", ""),
            "new_tensor": (self.tensors.created, "pww", ""),
            "tensor_buffer": (self.tensors.exposed, "ppww", ""),
            "free_tensor": (self.tensors.free, "pw", ""),
            "global": (self._add_global, "ppw", ""),
            "copy": (self._check_copy, "wppw", ""),
            "print": (self._check_unranked, "wpww", ""),
        }
        table = self.ledger.cache.address
        weave(
            module,
            self.sites,
            table,
            hooks,
            self.guard,
            fill=self.fill,
            redirects=self._skips_bad_accesses,
            copy_counters=ctypes.addressof(self._copied),
        )
        if not module.operation.verify():
            raise RuntimeError("the memory checker made the module invalid")

    def _check_access(self, root: int, address: int, size: int, site: int, touched: Touched | None = None) -> int:
        """Judge an access that the bounds cache could not allow, and cache its buffer's bounds if that is safe.

        Returns the address to use: `address` itself, or scratch memory for a bad access that is to be skipped.
        """
        if not size:
            return address
        may_cache = not self.device or self.device.before_host_access(root, address, size, site)
        buffer = self.ledger.find(root)
        try:
            if buffer:
                self.judge(buffer, address, size, site, touched)
        except Halt:
            # The caller and the sparse runtime would use the real address all the same.
            if not self._skips_bad_accesses or site == _CALLER or (buffer and buffer.kind is BufferKind.SPARSE_TENSOR):
                raise
            return self._scratch_address(size)
        if may_cache and buffer is None:
            self.ledger.admit_unknown(root)
        elif may_cache and buffer and buffer.kind is not BufferKind.STACK:
            self.ledger.admit(buffer, root)
        return address

    def _scratch_address(self, size: int) -> int:
        if len(self._scratch[-1]) < size + _SCRATCH_ALIGNMENT:
            self._scratch.append(ctypes.create_string_buffer(2 * size + _SCRATCH_ALIGNMENT))
        start = ctypes.addressof(self._scratch[-1])
        return start + -start % _SCRATCH_ALIGNMENT

    def _add_derived_pointer(self, root: int, shifted: int) -> None:
        # With a GPU, only an access can tell whether the host may use the memory freely.
        may_cache = self.device is None
        if self.ledger.derive(root, shifted, may_cache=may_cache) is None and may_cache:
            for pointer in (root, shifted):
                if self.ledger.find(pointer) is None:
                    self.ledger.admit_unknown(pointer)

    def judge(self, buffer: Buffer, address: int, size: int, site: int, touched: Touched | None = None) -> None:
        """Stop the code unless this access to this buffer is sound."""
        if site == _CALLER:
            action, preposition = "the result is", "in"
        elif buffer.kind is BufferKind.SPARSE_TENSOR:
            action, preposition = "a use", "of"
        else:
            unit = "byte" if size == 1 else "bytes"
            action, preposition = f"a {'write' if is_write(site) else 'read'} of {size} {unit}", "in"
        if buffer.freed is not None:
            message = f"{action} {preposition} {described(buffer)} that was freed"
            raise self.report.fatal("use-after-free", message, site or buffer.freed, buffer)
        # Addresses wrap around, so the difference is read as a signed 64-bit number.
        offset = (address - buffer.start + (1 << 63)) % (1 << 64) - (1 << 63)
        if offset < 0 or offset + size > buffer.size:
            side = "before the start" if offset < 0 else "past the end"
            message = f"{action} at offset {offset}, {side} of {described(buffer)}"
            raise self.report.fatal("out-of-bounds", message, site or buffer.site, buffer)
        written = buffer if is_write(site) else None
        if written and written.has_read_only_alias:
            written = self.arguments.read_only_among(strided_at(address, [size], [1]) if touched is None else touched())
        if written and written.read_only:
            message = f"{action} {preposition} {described(written)}, which is read-only"
            raise self.report.fatal("input-written", message, site, written)

    def _check_descriptor(self, words: Sequence[int], element_size: int, site: int) -> int | None:
        """Check an access to all the elements of a descriptor.

        Returns scratch memory if it is to be skipped, or None.
        """
        low, high = span(words, element_size)
        address = self._check_access(
            words[1], low, high - low, site, functools.partial(described_bytes, words, element_size)
        )
        return None if address == low else address

    def _check_unranked(self, rank: int, descriptor: int, element_size: int, site: int) -> None:
        words = words_at(descriptor, rank)
        if scratch := self._check_descriptor(words[:], element_size, site):
            # With strides of zero, every element lies at the start of the scratch memory.
            words[1], words[2], words[3 + rank :] = scratch, 0, [0] * rank

    def _check_copy(self, element_size: int, source: int, target: int, site: int) -> None:
        for unranked, writes in ((source, 0), (target, 1)):
            rank, descriptor = (ctypes.c_int64 * 2).from_address(unranked)[:]
            self._check_unranked(rank, descriptor, element_size, site + writes)
        self._copied[0] += 1
        self._copied[1] += math.prod(words_at(descriptor, rank)[3 : 3 + rank]) * element_size

    def _add_global(self, start: int, end: int, site: int) -> None:
        self.ledger.add_with_interior(buffer := Buffer(BufferKind.GLOBAL, start, end - start, site))
        # A global that is not constant is announced with the site of a write.
        if is_write(site):
            self._mutable_globals.append(buffer)

    def returned(self, words: Sequence[int], element_size: int) -> None:
        """Check a result's descriptor before it is read."""
        buffer = self.ledger.find(words[0]) if words[0] not in NOT_OURS_TO_FREE else None
        if buffer and buffer.kind is BufferKind.STACK:
            message = f"the result is {described(buffer)}, which ended with its function"
            raise self.report.fatal("use-after-free", message, buffer.site, buffer)
        self._check_descriptor(words, element_size, _CALLER)

    def returned_tensor(self, handle: int) -> None:
        self._check_access(handle, handle, 1, _CALLER)

    def end_call(self, *, finished: bool, look_for_leaks: bool) -> None:
        """Finish a call whose results have been freed, and raise Halt if it ran to its end with findings.

        What is still allocated after a call that was cut short is no leak.
        """
        self.arguments.take_back()
        if self.device:
            self.device.end_call(look_for_leaks=finished and self._reports_leaks)
        if finished and look_for_leaks:
            self.find_leaks()
        elif not finished:
            self._free_all_but(self._reachable_from_globals())
        if finished:
            self.report.require_none()

    def find_leaks(self) -> None:
        reachable = self._reachable_from_globals()
        self.has_leaked |= not reachable.issuperset(self.heap.live)
        lost: defaultdict[tuple[int, str], list[tuple[Buffer, int]]] = defaultdict(list)
        for start, buffer in self.heap.live.items():
            leaked = lost[buffer.site, "buffer"]
            if start not in reachable:
                leaked.append((buffer, buffer.size))
        for handle, (tensor, _) in self.tensors.live.items():
            leaked = lost[tensor.site, "sparse tensor"]
            if handle not in reachable:
                leaked.append((tensor, self.tensors.size(handle)))
        for (site, noun), leaked in lost.items():
            if leaked and self._reports_leaks:
                size, count = sum(size for _, size in leaked), len(leaked)
                what = f"{count} {noun}s of {size} bytes in all" if count > 1 else f"a {noun} of {size} bytes"
                self.report.add("leak", f"{what} never freed", site, leaked[0][0], size)
        self._free_all_but(reachable)
        self.report.require_none()

    def _free_all_but(self, keep: set[int]) -> None:
        """Free what is left, so that the next call starts clean."""
        for start in self.heap.live.keys() - keep:
            self.heap.free(start, _CALLER)
        for handle in self.tensors.live.keys() - keep:
            self.tensors.free(handle, _CALLER)

    def _reachable_from_globals(self) -> set[int]:
        """The live buffers and tensors that a global points to, directly or not. The code keeps those on purpose."""
        found: set[int] = set()
        pending = list(self._mutable_globals) if self.heap.live or self.tensors.live else []
        while pending:
            holder = pending.pop()
            words = set(memoryview(ctypes.string_at(holder.start, holder.size // 8 * 8)).cast("Q")) - found
            found |= words & self.tensors.live.keys()
            for start in words & self.heap.live.keys():
                found.add(start)
                pending.append(self.heap.live[start])
        return found

    def take_counts(self) -> MemoryUse:
        """What the code has allocated and copied since this method was last called."""
        use = MemoryUse(self.heap.allocations, self.heap.total_bytes, self.heap.peak_bytes, *self._copied)
        self._copied[:] = [0, 0]
        self.heap.reset_counts()
        return use
