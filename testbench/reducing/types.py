"""Reduction passes over the whole text, because a type must change everywhere at once."""

import contextlib
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from testbench.ir.brackets import closing
from testbench.ir.encoding import SparseEncoding, SparseLevel
from testbench.ir.reader import ENCODING, read_attribute

_SHAPE = re.compile(r"(?<=[a-z]<)(?:(?:\d+|\?)x)+")
_LITERAL = re.compile(r'dense<(\[[^>]*\]|"0x[0-9A-F]+")>(?= : (?:tensor|vector)<((?:\d+x)+))')
_SIZES = re.compile(r"(?:static_sizes|static_output_shape) = array<i64: [^>]*>")
_ELEMENT = re.compile(r"\([^)]*\)|[^\s,\[\]]+")


def smaller_shapes(text: str) -> Iterator[str]:
    sizes = {int(size) for shape in _SHAPE.findall(text) for size in re.findall(r"\d+", shape)}
    blocks = {int(size) for size in re.findall(r"floordiv ([1-9]\d*) :", text)}
    for old in sorted(sizes - {0, 1}, reverse=True):
        # The verifier takes a shape that a sparse encoding's blocks do not divide, but the result is undefined.
        unit = math.lcm(*(block for block in blocks if old % block == 0))
        count = old // unit
        for new in sorted(unit * fewer for fewer in {1, 2, count // 2, count - 1} if 0 < fewer < count):
            resized = resized_text(text, old, new)
            # A loop's bound, or the size of a dynamic tensor, may have to follow.
            yield resized.replace(f"value = {old} : index", f"value = {new} : index")
            yield resized


def resized_text(text: str, old: int, new: int) -> str:
    """The text with each dimension of size `old` changed to `new`, and with its constants cut to fit."""

    def literal(found: re.Match[str]) -> str:
        shape = [int(size) for size in found[2].split("x")[:-1]]
        kept = tuple(slice(new if size == old else size) for size in shape)
        with contextlib.suppress(ValueError):
            if found[1].startswith("["):
                elements = np.array(_ELEMENT.findall(found[1])).reshape(shape)[kept]
                return f"dense<{elements.tolist()}>".replace("'", "")
            data = np.frombuffer(bytes.fromhex(found[1][3:-1]), np.uint8).reshape(*shape, -1)[kept]
            return f'dense<"0x{data.tobytes().hex().upper()}">'
        return found[0]

    def numbers(found: re.Match[str]) -> str:
        return re.sub(rf"(?<![\di]){old}(?!\d)", str(new), found[0])

    return _SIZES.sub(numbers, _SHAPE.sub(numbers, _LITERAL.sub(literal, text)))


def plainer_encodings(text: str) -> Iterator[str]:
    starts = (found.start() for found in re.finditer(re.escape(ENCODING), text))
    for written in dict.fromkeys(text[start : closing(text, start)] for start in starts):
        yield text.replace(f", {written}", "")
        # The words may also stand in a string, where they need not be an encoding.
        with contextlib.suppress(ValueError):
            if isinstance(encoding := read_attribute(written), SparseEncoding):
                yield from (text.replace(written, str(plainer)) for plainer in _plainer(encoding))


def _plainer(encoding: SparseEncoding) -> Iterator[SparseEncoding]:
    def with_format(format_: str, positions: Collection[int]) -> SparseEncoding:
        levels = enumerate(encoding.levels)
        changed = (SparseLevel(level.coordinate, format_) if at in positions else level for at, level in levels)
        return replace(encoding, levels=tuple(changed))

    yield replace(encoding, position_width=0, coordinate_width=0)
    # The levels of a COO region go together: a singleton is valid only below a level that is not unique.
    coo = [
        at for at, level in enumerate(encoding.levels) if level.format == "singleton" or "nonunique" in level.properties
    ]
    yield with_format("compressed", coo)
    for position, level in enumerate(encoding.levels):
        if level.format.endswith("compressed") and position not in coo:
            yield with_format("dense", [position])
            yield with_format("compressed", [position])


def plainer_literals(text: str) -> Iterator[str]:
    """Yield texts in which one constant's list of elements is replaced by a single one of them."""
    for found in _LITERAL.finditer(text):
        if not found[1].startswith("["):
            continue
        distinct_values = list(dict.fromkeys(_ELEMENT.findall(found[1])))
        for value in distinct_values[:2]:
            yield f"{text[: found.start()]}dense<{value}>{text[found.end() :]}"


def fixed_size_vectors(text: str) -> Iterator[str]:
    """Yield the text without scalable sizes, which most machines cannot run."""
    yield re.sub(r"(?<=vector<)[\dx\[\]]+", lambda sizes: re.sub(r"[\[\]]", "", sizes[0]), text)
