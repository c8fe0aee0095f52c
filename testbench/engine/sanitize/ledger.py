"""Every buffer that the checker knows, and finding the one that a pointer belongs to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

from testbench.engine.sanitize.bounds_cache import EVERYTHING, BoundsCache

# This many spare bytes follow each heap buffer, so that a pointer just past its end belongs to no other.
SLACK = 16
_PAGE_BITS = 14
_LARGE, _ANY_PAGE = 1 << 18, -1


class BufferKind(Enum):
    """Each has the words that messages call it by."""

    HEAP = "a heap buffer"
    STACK = "a stack buffer"
    GLOBAL = "a global"
    ARGUMENT = "an argument"
    SPARSE_TENSOR = "a sparse tensor"
    OF_A_SPARSE_TENSOR = "a sparse tensor's buffer"
    DEVICE = "a device buffer"
    DEVICE_GLOBAL = "a global of the device"
    MANAGED = "a managed buffer"
    REGISTERED = "a registered host buffer"
    SHARED = "a shared buffer"
    # A stream, an event or a descriptor of a GPU library.
    HANDLE = "a handle"


@dataclass(eq=False, slots=True)
class Buffer:
    kind: BufferKind
    start: int
    size: int
    site: int = 0
    read_only: bool = False
    # The site of its free, once there has been one.
    freed: int | None = None
    # The pointers under which it is in the cache.
    roots: list[int] = field(default_factory=list)
    # Whether it is an argument that overlaps a read-only one, so that Python has to judge each write.
    has_read_only_alias: bool = False
    # Which argument it is, such as "argument 2", or which sort of handle, such as "stream".
    name: str = ""

    @property
    def end(self) -> int:
        return self.start + self.size

    def holds(self, address: int) -> bool:
        return self.start <= address < self.end

    def overlaps(self, other: "Buffer") -> bool:
        return self.start < other.end and other.start < self.end

    def joined_with(self, other: "Buffer") -> "Buffer":
        """One buffer that covers two overlapping arguments, for a pointer that may belong to either."""
        start, end = min(self.start, other.start), max(self.end, other.end)
        read_only = self.read_only and other.read_only
        has_alias = not read_only and any(one.read_only or one.has_read_only_alias for one in (self, other))
        return Buffer(self.kind, start, end - start, read_only=read_only, has_read_only_alias=has_alias, name=self.name)


class Ledger:
    def __init__(self) -> None:
        self.cache = BoundsCache()
        self._by_root: dict[int, Buffer] = {}
        # The keys are pointers that compiled code has shifted from a root, as for a view. They may lie out of bounds.
        self._by_shifted: dict[int, Buffer] = {}
        self._by_page: defaultdict[int, set[Buffer]] = defaultdict(set)

    def add(self, buffer: Buffer, root: int) -> None:
        """Enter a buffer that can be found only through `root`.

        This suits memory that is not ours, and may be reused without our knowing.
        """
        self._by_root[root] = buffer
        self.cache.drop(root)
        self.admit(buffer, root)

    def add_with_interior(self, buffer: Buffer) -> None:
        """Enter a buffer that can be found through any pointer into it."""
        self.add(buffer, buffer.start)
        for page in _pages(buffer):
            self._by_page[page].add(buffer)

    def admit(self, buffer: Buffer, root: int) -> None:
        """Let compiled code use the buffer through this root without asking again."""
        write_end = 0 if buffer.read_only or buffer.has_read_only_alias else buffer.end
        self.cache.put(root, buffer.start, buffer.end, write_end)
        if root not in buffer.roots[-8:]:
            buffer.roots.append(root)

    def admit_unknown(self, root: int) -> None:
        """Let compiled code use memory that we know nothing of, such as a library's, without asking again."""
        self.cache.put(root, 0, EVERYTHING, EVERYTHING)

    def derive(self, root: int, shifted: int, *, may_cache: bool) -> Buffer | None:
        """Record that the pointer `shifted` belongs to the buffer of `root`.

        Returns that buffer, or None if unknown.
        """
        buffer = self.find(root)
        if buffer is None or shifted == root:
            return buffer
        if not buffer.holds(shifted) and self._belongs_to_another_buffer(shifted, buffer):
            # If this buffer claimed the pointer, sound accesses to the other one would be reported.
            return buffer
        named = buffer
        rival = self._by_root.get(shifted) or self._by_shifted.get(shifted)
        if rival and rival is not buffer and rival.kind is BufferKind.ARGUMENT and rival.holds(shifted):
            named = buffer.joined_with(rival)
            # Removing the buffer will then remove the joint one too.
            named.roots = buffer.roots
            self._by_root.pop(shifted, None)
        self._by_shifted[shifted] = named
        self.cache.drop(shifted)
        if may_cache and named.freed is None:
            self.admit(named, shifted)
        elif shifted not in named.roots[-8:]:
            named.roots.append(shifted)
        return buffer

    def _belongs_to_another_buffer(self, pointer: int, buffer: Buffer) -> bool:
        if pointer in self._by_root or self.cache.stack_buffer(pointer):
            return True
        # Nothing tells us when a stack buffer ends, so its views have no lasting claim.
        rival = self._by_shifted.get(pointer, buffer)
        return rival is not buffer and rival.kind is not BufferKind.STACK and rival.holds(pointer)

    def revoke(self, buffer: Buffer) -> None:
        """Drop the buffer from the bounds cache, so that compiled code asks Python about its next access."""
        for root in buffer.roots:
            self.cache.drop(root)

    def remove(self, buffer: Buffer) -> None:
        for root in buffer.roots:
            if root in self._by_shifted and self._by_shifted[root].roots is buffer.roots:
                del self._by_shifted[root]
            if self._by_root.get(root, buffer) is buffer:
                self._by_root.pop(root, None)
                self.cache.drop(root)
        for page in _pages(buffer):
            if neighbours := self._by_page.get(page):
                neighbours.discard(buffer)
                if not neighbours:
                    del self._by_page[page]

    def at(self, root: int) -> Buffer | None:
        """The buffer that was entered under exactly this root, or None."""
        return self._by_root.get(root)

    def find(self, root: int) -> Buffer | None:
        """The buffer that a pointer belongs to, as its root, a shifted pointer or one into its interior, or None."""
        if buffer := self._by_root.get(root):
            return buffer
        near: list[Buffer] = [*self._by_page.get(root >> _PAGE_BITS, ()), *self._by_page.get(_ANY_PAGE, ())]
        around = next((buffer for buffer in near if buffer.holds(root)), None)
        if around is None and (stack := self.cache.stack_buffer(root)):
            return Buffer(BufferKind.STACK, root, *stack)
        return self._by_shifted.get(root, around)


def _pages(buffer: Buffer) -> Sequence[int]:
    """The keys under which a buffer is filed. The large ones are few, and share one."""
    if buffer.size > _LARGE:
        return [_ANY_PAGE]
    return range(buffer.start >> _PAGE_BITS, (buffer.end >> _PAGE_BITS) + 1)
