"""The operands of a generated sparse kernel: an encoding, and data to suit it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from testbench.hunting.generators.choices import Choices
from testbench.ir.reader import read_attribute
from testbench.values.encoding import storage_encoding
from testbench.values.storage import dimension_indices, expand, pack
from testbench.values.types import Array

_DENSITIES = {"half": 0.5, "full": 1.0, "thin": 0.15, "empty rows": 0.7, "empty": 0.0}


@dataclass(frozen=True)
class SparseFormat:
    text: str
    # The dimension whose groups of four hold two entries each.
    structured: int | None = None
    # A batch level cannot cross a call, so the kernel converts a dense argument.
    has_batch: bool = False

    def stored(self, data: Array) -> Array:
        """A mask of the places where this format stores an entry of `data`. A dense level stores zeros too."""
        encoding, indices = storage_encoding(read_attribute(self.text)), np.nonzero(data)
        columns, _ = expand(encoding, pack(encoding, data.shape, indices, data[indices]))
        mask = np.zeros(data.shape, bool)
        mask[dimension_indices(encoding, columns)] = True
        return mask


def choose_format(choices: Choices, key: str, role: str, shape: Sequence[int]) -> SparseFormat:
    """A random sparse encoding for a tensor of this shape. `role` goes into traits, as "input" does."""
    orders = list(itertools.permutations(range(len(shape))))
    order = choices.pick(f"{key}.order", orders, [2 * len(orders), *[1] * (len(orders) - 1)])
    if order != orders[0]:
        choices.traits.add(f"{role} permuted")
    family = choices.weighted(f"{key}.family", {"plain": 58, "coo": 26, "blocks": 12, "structured": 3, "batch": 1})
    outer, inner, structured = [f"d{n}" for n in order], [], None
    if family == "blocks":
        for position, dimension in enumerate(order):
            # A size of 0 leaves this dimension without blocks.
            block_sizes = [*(n for n in (3, 2) if shape[dimension] % n == 0), 0]
            if block := choices.pick(f"{key}.block{position}", block_sizes):
                outer[position] += f" floordiv {block}"
                inner.append(f"d{dimension} mod {block} : dense")
    formats = [_level(choices, f"{key}.level{position}", position == len(order) - 1) for position in range(len(order))]
    if family == "coo" and len(order) > 1:
        start = choices.pick(f"{key}.coo", range(len(order) - 1))
        if choices.chance(f"{key}.soa", 0.4, f"{role} soa"):
            middle, last = "singleton(nonunique, soa)", "singleton(soa)"
        else:
            middle, last = "singleton(nonunique)", "singleton"
        formats[start:] = ["compressed(nonunique)", *[middle] * (len(order) - start - 2), last]
    elif family == "structured" and role == "input" and shape[order[-1]] % 4 == 0:
        structured, formats, outer[-1] = order[-1], ["dense"] * len(order), f"{outer[-1]} floordiv 4"
        inner = [f"d{structured} mod 4 : structured[2, 4]"]
    elif family == "batch" and role == "input" and len(order) > 1:
        formats[0] = "batch"
    levels = ", ".join([*(f"{where} : {how}" for where, how in zip(outer, formats, strict=True)), *inner])
    words = {"loose": "loose", "nonordered": "nonordered", "singleton": "coo", "mod": "blocks", "structured": "2:4"}
    words |= {"batch": "batch", ": dense": "dense level"}
    # The dense levels inside blocks are part of having blocks.
    described = ", ".join(f" : {how}" for how in formats) + "".join(inner).replace(": dense", "")
    choices.traits |= {f"{role} {trait}" for word, trait in words.items() if word in described}
    if 0 < len(inner) < len(order):
        choices.traits.add(f"{role} partly blocked")
    dimensions = ", ".join(f"d{n}" for n in range(len(shape)))
    text = f"#sparse_tensor.encoding<{{ map = ({dimensions}) -> ({levels}){_widths(choices, key, shape)} }}>"
    return SparseFormat(text, structured, formats[0] == "batch")


def _level(choices: Choices, key: str, is_last: bool) -> str:
    dense = 15 if is_last else 45
    return choices.weighted(key, {"compressed": 60, "dense": dense, "loose_compressed": 4, "compressed(nonordered)": 2})


def _widths(choices: Choices, key: str, shape: Sequence[int]) -> str:
    if not choices.chance(f"{key}.narrow", 0.25, "narrow indices"):
        return ""
    widths = (32, 16, 64, 8) if math.prod(shape) < 256 else (32, 16, 64)
    return f", posWidth = {choices.pick(f'{key}.pos', widths)}, crdWidth = {choices.pick(f'{key}.crd', widths)}"


def small_integers(choices: Choices, key: str, shape: Sequence[int]) -> Array:
    """A random array of small nonzero integers, whose sums and products are exact in f32, in any order."""
    return np.asarray(choices.numbers(key).choice([-3, -2, -1, 1, 2, 3, 4, 5], tuple(shape)))


def sparse_data(choices: Choices, key: str, shape: Sequence[int], format_: SparseFormat) -> Array:
    pattern = choices.pick(f"{key}.pattern", list(_DENSITIES), (40, 12, 18, 22, 8))
    numbers = choices.numbers(f"{key}.places")
    present = numbers.random_sample(tuple(shape)) < _DENSITIES[pattern]
    if pattern == "empty rows":
        present[numbers.random_sample(shape[0]) < 0.5] = False
    if format_.structured is not None:
        # MLIR's conversion does not fill up a group with fewer, and the kernel would read past its buffers.
        rows = np.moveaxis(present, format_.structured, -1)
        rows[...] = (numbers.random_sample((rows.size // 4, 4)).argsort() < 2).reshape(rows.shape)
    return small_integers(choices, key, shape) * present
