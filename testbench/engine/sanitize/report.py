"""Gathering findings."""

from testbench.engine.sanitize.editor import Sites
from testbench.engine.sanitize.ledger import Buffer, BufferKind
from testbench.errors import Halt, Status
from testbench.model.findings import Kind, RawFinding


class Findings:
    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        # There is one finding for each kind and site, however often a loop repeats it.
        self._found: dict[tuple[str, int], RawFinding] = {}

    def add(
        self, kind: Kind, message: str, site: int, buffer: Buffer | None, size: int | None = None, *, other: int = 0
    ) -> None:
        """Record a finding. `other` is the site of the other thread, for one that is about two."""
        if (kind, site) not in self._found:
            self._found[kind, site] = RawFinding(
                kind,
                message,
                size=buffer.size if buffer and size is None else size,
                at=self._sites.line(site),
                allocated=self._sites.line(buffer.site) if buffer else None,
                freed=self._sites.line(buffer.freed or 0) if buffer else None,
                other=self._sites.line(other),
            )

    def fatal(self, kind: Kind, message: str, site: int, buffer: Buffer | None) -> Halt:
        """Record a fault that the code must not go on to commit, and return the exception that stops it."""
        self.add(kind, message, site, buffer)
        return Halt(Status.MEMORY_ERROR, message)

    def require_none(self) -> None:
        """Raise Halt with the first finding's message, if there is any finding."""
        if first := next(iter(self._found.values()), None):
            raise Halt(Status.MEMORY_ERROR, first.message)

    def take(self) -> list[RawFinding]:
        found, self._found = self._found, {}
        return list(found.values())


def described(buffer: Buffer) -> str:
    """A noun phrase for the buffer in a message, such as "a heap buffer of 16 bytes"."""
    if buffer.kind is BufferKind.HANDLE:
        return f"{'an' if buffer.name[0] in 'aeiou' else 'a'} {buffer.name}"
    noun = buffer.name or buffer.kind.value
    return noun if buffer.kind is BufferKind.SPARSE_TENSOR else f"{noun} of {buffer.size} bytes"
