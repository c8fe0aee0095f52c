"""Every buffer that the checker knows, and finding the one that a pointer belongs to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from testbench.engine.sanitize.bounds_cache import BoundsCache

# After each heap buffer, so that a pointer just past its end belongs to no other.
SLACK = 16
_PAGE_BITS = 14
_LARGE, _ANY_PAGE = 1 << 18, -1


@dataclass(eq=False, slots=True)
class Buffer:
    # What messages call it: "heap buffer", "argument 2", "global", "sparse tensor" and so on.
    kind: str
    start: int
    size: int
    site: int = 0
    read_only: bool = False
    # The site of its free, once there has been one.
    freed: int | None = None
    # The pointers under which it is in the cache.
    roots: list[int] = field(default_factory=list)


class Ledger:
    def __init__(self) -> None:
        self.cache = BoundsCache()
        self._by_root: dict[int, Buffer] = {}
        self._by_page: defaultdict[int, set[Buffer]] = defaultdict(set)

    def add(self, buffer: Buffer, root: int) -> None:
        """Found only through `root`: for memory that is not ours, and may be reused without our knowing."""
        self._by_root[root] = buffer
        self.cache.drop(root)
        self.admit(buffer, root)

    def add_with_interior(self, buffer: Buffer) -> None:
        self.add(buffer, buffer.start)
        for page in _pages(buffer):
            self._by_page[page].add(buffer)

    def admit(self, buffer: Buffer, root: int) -> None:
        """Let compiled code use the buffer through this root without asking again."""
        end = buffer.start + buffer.size
        self.cache.put(root, buffer.start, end, 0 if buffer.read_only else end)
        if root not in buffer.roots[-8:]:
            buffer.roots.append(root)

    def revoke(self, buffer: Buffer) -> None:
        for root in buffer.roots:
            self.cache.drop(root)

    def remove(self, buffer: Buffer) -> None:
        for root in buffer.roots:
            if self._by_root.get(root, buffer) is buffer:
                self._by_root.pop(root, None)
                self.cache.drop(root)
        for page in _pages(buffer):
            if neighbours := self._by_page.get(page):
                neighbours.discard(buffer)
                if not neighbours:
                    del self._by_page[page]

    def at(self, root: int) -> Buffer | None:
        return self._by_root.get(root)

    def find(self, root: int) -> Buffer | None:
        if buffer := self._by_root.get(root):
            return buffer
        near: list[Buffer] = [*self._by_page.get(root >> _PAGE_BITS, ()), *self._by_page.get(_ANY_PAGE, ())]
        around = [b for b in near if b.start <= root < b.start + b.size]
        if around:
            return around[0]
        if stack := self.cache.stack_buffer(root):
            return Buffer("stack buffer", root, *stack)
        return None


def _pages(buffer: Buffer) -> Sequence[int]:
    """The keys under which a buffer is filed. The large ones are few, and share one."""
    if buffer.size > _LARGE:
        return [_ANY_PAGE]
    return range(buffer.start >> _PAGE_BITS, (buffer.start + buffer.size >> _PAGE_BITS) + 1)
