"""The pieces that `--split-input-file` cuts a file into."""

from collections.abc import Iterator
from dataclasses import dataclass

DEFAULT_MARKER = "// -----"
# mlir-opt searches for the marker without this many characters at its end, in order to notice near misses.
_TAIL = 2


@dataclass(frozen=True)
class Span:
    start: int
    text: bytes


def split(data: bytes, marker: bytes = DEFAULT_MARKER.encode()) -> tuple[list[Span], list[int]]:
    """Cut the data at each marker, as mlir-opt does. Returns the chunks, and the offsets of near misses.

    A near miss is an occurrence of the marker without its last two characters that does not count as a marker.
    """
    chunks, near_misses, start = [], [], 0
    for found, following in _occurrences(data, marker[:-_TAIL]):
        after = found + len(marker) - _TAIL
        rest = data[after:following]
        if found == start:
            # mlir-opt drops a marker that has nothing before it, and leaves its tail in the next chunk.
            start = after
        elif rest.startswith(marker[-_TAIL:]) and rest[_TAIL : _TAIL + 1] not in (b"", b"0"):
            chunks.append(Span(start, data[start:found]))
            start = after + _TAIL
        else:
            near_misses.append(after)
    if start < len(data):
        chunks.append(Span(start, data[start:]))
    return chunks, near_misses


def _occurrences(data: bytes, part: bytes) -> Iterator[tuple[int, int]]:
    """For each occurrence of `part`, its offset and that of the next one, or the end of the data for the last."""
    found = data.find(part)
    while found >= 0:
        following = data.find(part, found + len(part))
        yield found, following if following >= 0 else len(data)
        found = following
