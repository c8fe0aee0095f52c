"""A sparse tensor encoding, parsed from the text that MLIR prints for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from testbench.errors import unsupported

_MAP = re.compile(r"#sparse_tensor\.encoding<\{ map = \((d\d+(?:, d\d+)*)\) -> \((.*?)\)(?:, \w+ = .*)? \}>")
_LEVEL = re.compile(
    r"d(?P<dimension>\d+)(?: (?P<split>floordiv|mod) (?P<block>\d+))? : "
    r"(?P<format>dense|compressed|loose_compressed|singleton|structured)"
    r"(?:\[(?P<kept>\d+), \d+\])?(?:\((?P<properties>[\w, ]+)\))?(?:, |$)"
)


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
        if self.split is None:
            return along_dimension
        return along_dimension % self.block if self.split == "mod" else along_dimension // self.block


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

    def run_from(self, first: int) -> range:
        """A level and the singleton levels that follow it."""
        end = first + 1
        while end < len(self.levels) and self.levels[end].format == "singleton":
            end += 1
        return range(first, end)


def parse_encoding(text: str) -> Encoding:
    whole = _MAP.fullmatch(text)
    matches = list(_LEVEL.finditer(whole[2])) if whole else []
    implicit_value = re.search(r"implicitVal = (\S+)", text)
    if (
        not whole
        or "".join(match[0] for match in matches) != whole[2]
        or (implicit_value and not re.fullmatch(r"0(\.0+e\+00)?", implicit_value[1]))
    ):
        raise unsupported(f"a tensor with this encoding cannot cross a call: {text}")
    widths = {name: int(width) for name, width in re.findall(r"(pos|crd)Width = (\d+)", text)}
    levels = tuple(map(_level, matches))
    return Encoding(whole[1].count("d"), levels, widths.get("pos", 0), widths.get("crd", 0))


def _level(match: re.Match[str]) -> Level:
    properties = (match["properties"] or "").split(", ")
    return Level(
        match["format"],
        int(match["dimension"]),
        match["split"],
        int(match["block"] or 1),
        int(match["kept"] or 0),
        unique="nonunique" not in properties,
        ordered="nonordered" not in properties,
        soa="soa" in properties,
    )
