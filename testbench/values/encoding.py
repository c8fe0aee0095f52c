"""The sparse encodings whose storage we can build and read: each level is a dimension, or one half of a blocked one."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from testbench.errors import unsupported
from testbench.ir.affine import Binary, Dimension
from testbench.ir.attributes import Attribute, Number
from testbench.ir.encoding import SparseEncoding, SparseLevel

_FORMATS = ("dense", "compressed", "loose_compressed", "singleton", "structured")
_ZEROS = ("0", "0.000000e+00")


@dataclass(frozen=True)
class Level:
    format: str
    dimension: int
    # "floordiv" or "mod" where the dimension is cut into blocks of `block`.
    split: str | None = None
    block: int = 1
    # The n of n:m structured sparsity.
    kept: int = 0
    unique: bool = True
    ordered: bool = True
    soa: bool = False

    @property
    def has_positions(self) -> bool:
        return self.format in ("compressed", "loose_compressed")

    @property
    def has_coordinates(self) -> bool:
        return self.format != "dense"

    def coordinates(self, along_dimension: Any) -> Any:
        """Convert indices along the level's dimension to coordinates in the level."""
        if self.split is None:
            return along_dimension
        return along_dimension % self.block if self.split == "mod" else along_dimension // self.block


class IndexBuffer(NamedTuple):
    kind: Literal["positions", "coordinates"]
    # The levels that it serves. There are several for the coordinates of COO as an array of structures.
    levels: range


@dataclass(frozen=True)
class Encoding:
    rank: int
    levels: tuple[Level, ...]
    # 0 is MLIR's spelling of `index`.
    position_width: int = 0
    coordinate_width: int = 0

    @property
    def position_dtype(self) -> np.dtype[Any]:
        return np.dtype(f"uint{self.position_width or 64}")

    @property
    def coordinate_dtype(self) -> np.dtype[Any]:
        return np.dtype(f"uint{self.coordinate_width or 64}")

    def level_sizes(self, shape: Sequence[int]) -> list[int]:
        return [level.block if level.split == "mod" else shape[level.dimension] // level.block for level in self.levels]

    def shape(self, level_sizes: Sequence[int]) -> tuple[int, ...]:
        shape = [1] * self.rank
        for level, size in zip(self.levels, level_sizes, strict=True):
            shape[level.dimension] *= size
        return tuple(shape)

    @functools.cached_property
    def index_buffers(self) -> list[IndexBuffer]:
        """The buffers that come before the values, in the order in which MLIR's operations and lowering list them."""
        buffers, number = [], 0
        while number < len(self.levels):
            level, levels = self.levels[number], range(number, number + 1)
            if level.has_positions:
                buffers.append(IndexBuffer("positions", levels))
                if not self.levels[self.run_from(number)[-1]].soa:
                    levels = self.run_from(number)
            if level.has_coordinates:
                buffers.append(IndexBuffer("coordinates", levels))
            number = levels.stop
        return buffers

    def width_of(self, buffer: IndexBuffer) -> int:
        return (self.position_width if buffer.kind == "positions" else self.coordinate_width) or 64

    def run_from(self, first: int) -> range:
        """The numbers of the level `first` and of the singleton levels that directly follow it."""
        end = first + 1
        while end < len(self.levels) and self.levels[end].format == "singleton":
            end += 1
        return range(first, end)


@functools.cache
def storage_encoding(written: Attribute) -> Encoding:
    """The storage that an encoding attribute describes. Raises `unsupported` if it cannot be passed or returned."""
    if isinstance(written, SparseEncoding) and not any(written.slices) and _is_zero(written.implicit_value):
        levels = [level for level in map(_storage_level, written.levels) if level]
        if len(levels) == len(written.levels) and not written.symbols:
            return Encoding(len(written.slices), tuple(levels), written.position_width, written.coordinate_width)
    raise unsupported(f"a tensor with this encoding cannot cross a call: {written}")


def _is_zero(implicit_value: Attribute | None) -> bool:
    return implicit_value is None or (isinstance(implicit_value, Number) and implicit_value.literal in _ZEROS)


def _storage_level(written: SparseLevel) -> Level | None:
    """The storage of one level of an encoding attribute, or None if its expression or format is not supported."""
    match written.coordinate:
        case Dimension(dimension):
            split, block = None, 1
        case Binary("floordiv" | "mod" as split, Dimension(dimension), int(block)):
            pass
        case _:
            return None
    if written.format not in _FORMATS:
        return None
    return Level(
        written.format,
        dimension,
        split,
        block,
        kept=written.kept_of[0] if written.kept_of else 0,
        unique="nonunique" not in written.properties,
        ordered="nonordered" not in written.properties,
        soa="soa" in written.properties,
    )
