"""The pieces that `--split-input-file` cuts a file into."""

from collections.abc import Iterator
from dataclasses import dataclass

DEFAULT_MARKER = "// -----"
_TAIL = 2


@dataclass(frozen=True)
class Chunk:
    start: int
    text: bytes


def split(data: bytes, marker: bytes) -> tuple[list[Chunk], list[int]]:
    """The chunks, and the offsets of near misses: the marker without its last two characters."""
    chunks, near_misses, start = [], [], 0
    for found, following in _occurrences(data, marker[:-_TAIL]):
        after = found + len(marker) - _TAIL
        rest = data[after:following]
        if found == start:
            # mlir-opt drops a marker that has nothing before it, and leaves its tail in the next chunk.
            start = after
        elif rest.startswith(marker[-_TAIL:]) and rest[_TAIL : _TAIL + 1] not in (b"", b"0"):
            chunks.append(Chunk(start, data[start:found]))
            start = after + _TAIL
        else:
            near_misses.append(after)
    return chunks + ([Chunk(start, data[start:])] if start < len(data) else []), near_misses


def _occurrences(data: bytes, part: bytes) -> Iterator[tuple[int, int]]:
    """Where each occurrence starts, and where the next one does."""
    found = data.find(part)
    while found >= 0:
        following = data.find(part, found + len(part))
        yield found, following if following >= 0 else len(data)
        found = following
