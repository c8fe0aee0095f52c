"""What `copies` returns."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from testbench.ir.source import Source
from testbench.plumbing.displayable import Displayable

Reason = Literal["conflict", "not-writable", "required"]
_LONGEST_LINE = 160


@dataclass(frozen=True)
class Explained:
    """One copy or one allocation. See docs/memory.md for each field."""

    line: int | None
    reason: Reason
    lines: tuple[int, ...]
    operation: str | None
    type: str
    bytes: int | None
    why: str
    remedy: str | None
    # It is the same for an allocation and the copy that fills it.
    _buffer: object = field(default=None, repr=False, compare=False)

    def _json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if not key.startswith("_")}


@dataclass(frozen=True, repr=False)
class Copies(Displayable):
    copies: tuple[Explained, ...]
    allocations: tuple[Explained, ...]
    # The passes after which they were counted.
    pipeline: str
    # The names of the passes that follow those.
    left_out: tuple[str, ...]
    _source: Source

    def _entries(self) -> list[tuple[Explained, str]]:
        """In the order of the source, each with a sentence. An allocation that a copy fills is told with that copy."""
        filled = {copy._buffer for copy in self.copies} & {allocation._buffer for allocation in self.allocations}
        labelled = [(one, "allocation") for one in self.allocations if one._buffer not in filled]
        labelled += [(one, "allocation and copy" if one._buffer in filled else "copy") for one in self.copies]
        return [(one, _sentence(one, label)) for one, label in sorted(labelled, key=lambda pair: pair[0].line or 0)]

    def _totals(self) -> str:
        copies = f"{len(self.copies)} {'copy' if len(self.copies) == 1 else 'copies'}{_total(self.copies)}"
        allocations = f"{len(self.allocations)} allocation(s){_total(self.allocations)}"
        return f"{copies} and {allocations}"

    def _scope(self) -> str:
        caveat = "\nleft out, because lowering hides copies and allocations: " if self.left_out else ""
        return f"in the IR after {self.pipeline}{caveat}{', '.join(self.left_out)}"

    def _lines(self) -> Iterator[str]:
        source = self._source.text.split("\n")
        for line, entries in itertools.groupby(self._entries(), key=lambda pair: pair[0].line):
            code = source[line - 1].strip()[:_LONGEST_LINE] if line and line <= len(source) else ""
            yield f"{self._source.name}:{line}: {code}" if line else "at no line of the source:"
            for entry, sentence in entries:
                yield f"  {sentence}"
                if entry.remedy:
                    yield f"    to remove it: {entry.remedy}"

    def __str__(self) -> str:
        return "\n".join([*self._lines(), f"{self._totals()} {self._scope()}"])

    def __repr__(self) -> str:
        return f"<Copies: {len(self.copies)} copies, {len(self.allocations)} allocations>"


def _sentence(entry: Explained, label: str) -> str:
    size = "" if entry.bytes is None else f", {entry.bytes:,} bytes"
    return f"{label} of {entry.type}{size} ({entry.reason}): {entry.why}"


def _total(entries: Sequence[Explained]) -> str:
    known = [entry.bytes for entry in entries if entry.bytes is not None]
    return f" ({'' if len(known) == len(entries) else 'at least '}{sum(known):,} bytes)" if known else ""
