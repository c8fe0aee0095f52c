"""From the paths that a user gives to the chunks that are validated one by one."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from testbench.errors import UsageError
from testbench.ir import chunks
from testbench.ir.source import Source, read_source
from testbench.judging.chunk import Chunk
from testbench.model.verdict import Judgement, Reason

_SUFFIXES = (".mlir", ".mlirbc")


@dataclass(frozen=True)
class Unreadable:
    """A file in a folder that is not IR, or a command of one that cannot be repeated. It does not stop the others."""

    name: str
    reason: str

    @property
    def verdict(self) -> Judgement:
        return Judgement(Reason.UNREADABLE_SOURCE, self.reason, self.name)


def sources_in(given: object, excluded_folder: Path | None = None) -> Iterator[Source | Unreadable]:
    """Yield the IR in a str, a file, each file under a folder, or a list of those."""
    items = given if isinstance(given, list | tuple) else [given]
    if not items:
        raise UsageError("there is nothing to validate: the list of sources is empty")
    for item in items:
        if not (isinstance(item, os.PathLike) and Path(item).is_dir()):
            yield read_source(item)
            continue
        for file in _files_under(Path(item), excluded_folder):
            try:
                yield read_source(file)
            except UsageError as error:
                yield Unreadable(str(file), str(error))


def chunks_in(given: object, excluded_folder: Path | None = None) -> Iterator[Chunk | Unreadable]:
    for source in sources_in(given, excluded_folder):
        yield from [source] if isinstance(source, Unreadable) else split(source)


def _files_under(folder: Path, excluded: Path | None) -> Sequence[Path]:
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES and not path.is_dir())
    if excluded and not folder.resolve().is_relative_to(excluded.resolve()):
        files = [file for file in files if not file.resolve().is_relative_to(excluded.resolve())]
    if not files:
        raise UsageError(f"{folder} has no .mlir file")
    return files


def split(source: Source) -> list[Chunk]:
    if not source.is_original_text:
        return [Chunk(source)]
    found, start, line = [], 0, 1
    for piece in chunks.split(source.data, chunks.DEFAULT_MARKER.encode())[0]:
        # What is left of the marker's line is more dashes, or the rest of a comment.
        rest_of_marker = len(piece.text.partition(b"\n")[0]) if piece.start else 0
        start, line = piece.start, line + source.data.count(b"\n", start, piece.start)
        found.append(Chunk(replace(source, data=piece.text[rest_of_marker:]), line))
    return found or [Chunk(source)]
