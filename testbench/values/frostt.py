"""FROSTT's `.tns` files, in which each line has an entry's indices and then its value.

MLIR extends the format with two lines in front: the rank and the number of entries, and then the sizes.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from testbench.values.tables import Column, Lines, parse_real, parse_whole_number, read_table
from testbench.values.types import Array
from testbench.values.untyped import Untyped

# NumPy holds no more dimensions than this.
_HIGHEST_RANK = 64


def read_frostt(text_lines: Iterable[str]) -> Untyped:
    from scipy.sparse import coo_array

    lines = Lines(text_lines, comment="#")
    shape, announced = _read_header(lines) if _has_header(lines.peek(3)) else (None, None)
    header_line = lines.number
    first_entry = next(iter(lines.peek(1)), [])
    rank = len(shape) if shape else len(first_entry) - 1
    if not 1 <= rank <= _HIGHEST_RANK:
        if lines.next() is None:
            raise ValueError("it has neither sizes nor entries")
        raise lines.error(f"where 1 to {_HIGHEST_RANK} indices and a value are expected, with spaces between them")
    axes: list[Column] = [(f"index {axis + 1}", "i8", parse_whole_number) for axis in range(rank)]
    parts: list[Column] = [("value", "O", _parse_number)]
    if len(first_entry) == rank + 2:
        parts.append(("imaginary part", "f8", parse_real))
    table = read_table(lines, [*axes, *parts], "the header" if shape else "the first entry")
    if announced is not None and len(table) != announced:
        raise ValueError(f"the header up to line {header_line} announces {announced} entries, and {len(table)} follow")
    indices = np.array([table[name] for name, *_ in axes])
    lines.refuse_any(indices.min(axis=0) < 1, "has an index below 1, which is where they start")
    sizes = shape or tuple(indices.max(axis=1).tolist())
    lines.refuse_any((indices.T - sizes).max(axis=1) > 0, f"has an index outside the shape {sizes}")
    entries: Any = (_entry_values(table), tuple(indices - 1))
    return Untyped(coo_array(entries, shape=sizes), states_shape=shape is not None)


def _has_header(first_lines: list[list[str]]) -> bool:
    """Whether the file begins with a header. A plain vector's first line has two numbers too, as do all its lines."""
    if not first_lines or len(first_lines[0]) != 2:
        return False
    return (first_lines[0] == ["2", "0"] and len(first_lines) == 2) or any(len(words) != 2 for words in first_lines)


def _read_header(lines: Lines) -> tuple[tuple[int, ...], int]:
    """Returns the shape, and how many entries must follow."""
    rank, count = _read_counts(lines, 2, "the rank and the number of entries")
    if not 1 <= rank <= _HIGHEST_RANK:
        raise lines.error(f"but a rank is from 1 to {_HIGHEST_RANK}")
    return _read_counts(lines, rank, f"{rank} size(s)"), count


def _read_counts(lines: Lines, how_many: int, what: str) -> tuple[int, ...]:
    words = (lines.next() or "").split()
    if len(words) != how_many or not all(word.isdecimal() and len(word) < 19 for word in words):
        raise lines.error(f"where the header should have {what}")
    return tuple(map(int, words))


def _parse_number(text: str) -> int | float:
    """Read an integer as one, since a float would round a long one, and the format does not say which it has."""
    is_integer = text.lstrip("+-").isdecimal() and text != "-0" and abs(int(text)) < 2**63
    return int(text) if is_integer else parse_real(text)


def _entry_values(table: Array) -> Array:
    values = np.array(table["value"].tolist())
    if "imaginary part" in (table.dtype.names or ()):
        values = values.astype(complex)
        values.imag = table["imaginary part"]
    return values


def frostt_text(tensor: Untyped) -> str:
    """The text that `read_frostt` reads as this tensor."""
    entries = tensor.matrix
    header = [[entries.ndim, entries.nnz], entries.shape] if tensor.states_shape else []
    parts = (entries.data.real, entries.data.imag) if entries.dtype.kind == "c" else (entries.data,)
    rows = zip(*((axis + 1).tolist() for axis in entries.coords), *(part.tolist() for part in parts), strict=True)
    return "".join(" ".join(map(str, row)) + "\n" for row in (*header, *rows))
