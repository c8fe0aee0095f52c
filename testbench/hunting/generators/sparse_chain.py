"""The operations that follow a generated sparse kernel, each on the result of the one before."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from testbench.hunting.generators.choices import Choices, tensor_type
from testbench.hunting.generators.sparse_tensors import SparseFormat, choose_format, sparse_data
from testbench.values.types import Array

_MOST_LINKS = 3
_MOST_ELEMENTS = 400


@dataclass(frozen=True)
class Link:
    """A tensor in the chain, with its NumPy value."""

    name: str
    type: str
    data: Array
    format: SparseFormat | None


class LaterOperations:
    def __init__(self, choices: Choices, element: str, first: Link) -> None:
        self._choices, self._element = choices, element
        self._is_float = element.startswith("f")
        self._last = first
        self._also_returned: list[Link] = []
        self.aliases: list[str] = []
        self.lines: list[str] = []
        # The function's further parameters, and their values.
        self.parameters: list[str] = []
        self.arguments: list[Array] = []

    @property
    def results(self) -> list[Link]:
        return [self._last, *self._also_returned]

    def extend(self) -> None:
        """Add a few random operations. Each returns its result, or None if it does not suit its operand."""
        weights: dict[Callable[[str, Link], Link | None] | None, float] = {None: 75}
        weights |= {self._convert: 6, self._concatenate: 5, self._reshape: 5, self._pad: 3, self._second_kernel: 6}
        for key in (f"link{number}" for number in range(_MOST_LINKS)):
            operation, operand = self._choices.weighted(key, weights), self._last
            if operation is None or not 0 < operand.data.ndim <= 3 or operand.data.size > _MOST_ELEMENTS:
                continue
            if (result := operation(key, operand)) is not None:
                self._last = result
                self._choices.traits.add(operation.__name__.strip("_").replace("_", " "))
                # A dense result may be a view of the operand, and two results must not share their memory.
                if operand.format and self._choices.chance(f"{key}.returned", 0.3, "several results"):
                    self._also_returned.append(operand)

    def _link(self, key: str, data: Array, format_: SparseFormat | None) -> Link:
        if format_:
            self.aliases.append(f"#{key} = {format_.text}")
        return Link(f"%{key}", tensor_type(data.shape, self._element, f"#{key}" if format_ else None), data, format_)

    def _result(self, key: str, data: Array) -> Link:
        is_sparse = self._choices.chance(f"{key}.sparse", 0.7, "later sparse output")
        return self._link(key, data, choose_format(self._choices, key, "later", data.shape) if is_sparse else None)

    def _parameter(self, key: str, shape: Sequence[int]) -> Link:
        key = f"{key}_other"
        format_ = choose_format(self._choices, key, "later", shape)
        link = self._link(key, sparse_data(self._choices, key, shape, format_), format_)
        self.parameters.append(f"{link.name}: {link.type}")
        self.arguments.append(link.data)
        return link

    def _emit(self, result: Link, text: str) -> Link:
        self.lines.append(f"{result.name} = {text}")
        return result

    def _convert(self, key: str, operand: Link) -> Link | None:
        result = self._result(key, operand.data)
        if result.format == operand.format:
            return None
        return self._emit(result, f"sparse_tensor.convert {operand.name} : {operand.type} to {result.type}")

    def _concatenate(self, key: str, operand: Link) -> Link:
        axis = self._choices.pick(f"{key}.axis", range(operand.data.ndim))
        parts = [operand, self._parameter(key, operand.data.shape)]
        if self._choices.chance(f"{key}.swapped", 0.5):
            parts.reverse()
        result = self._result(key, np.concatenate([part.data for part in parts], axis))
        names, types = ", ".join(part.name for part in parts), ", ".join(part.type for part in parts)
        text = f"sparse_tensor.concatenate {names} {{dimension = {axis} : index}} : {types} to {result.type}"
        return self._emit(result, text)

    def _reshape(self, key: str, operand: Link) -> Link | None:
        first, *rest = operand.data.shape
        groups = [[0, 1], *([axis] for axis in range(2, operand.data.ndim))]
        if rest and not (len(rest) == 1 and self._choices.chance(f"{key}.expands", 0.4)):
            result = self._result(key, operand.data.reshape(first * rest[0], *rest[1:]))
            return self._emit(
                result, f"tensor.collapse_shape {operand.name} {groups} : {operand.type} into {result.type}"
            )
        rows = self._choices.pick(f"{key}.rows", [size for size in (2, 3, 1) if first % size == 0])
        shape = [rows, first // rows, *rest]
        result = self._result(key, operand.data.reshape(shape))
        groups = [[0, 1], *([axis] for axis in range(2, len(shape)))]
        text = f"tensor.expand_shape {operand.name} {groups} output_shape {shape} : {operand.type} into {result.type}"
        return self._emit(result, text)

    def _pad(self, key: str, operand: Link) -> Link | None:
        """Pad with zeros, and use the result in a kernel, since the sparsifier can only fuse a `pad` into one."""
        axes = range(operand.data.ndim)
        widths = [self._choices.pick(f"{key}.widths{axis}", ((1, 1), (0, 2), (2, 0), (0, 0))) for axis in axes]
        padded = self._link(f"{key}_padded", np.pad(operand.data, widths), None)
        if math.prod(padded.data.shape) > _MOST_ELEMENTS:
            return None
        self.lines.append(f"%{key}_zero = arith.constant {'0.0' if self._is_float else 0} : {self._element}")
        sides = f"low{[low for low, _ in widths]} high{[high for _, high in widths]}"
        indices = ", ".join(f"%i{axis}: index" for axis in axes)
        body = f"{{\n^bb0({indices}):\ntensor.yield %{key}_zero : {self._element}\n}}"
        self._emit(padded, f"tensor.pad {operand.name} {sides} {body} : {operand.type} to {padded.type}")
        return self._second_kernel(key, padded)

    def _second_kernel(self, key: str, operand: Link) -> Link:
        """Add or multiply the operand and another sparse tensor, element by element."""
        other = self._parameter(key, operand.data.shape)
        name, combine = self._choices.pick(f"{key}.operator", (("mul", np.multiply), ("add", np.add)))
        result, element = self._result(key, combine(operand.data, other.data)), self._element
        loops = ", ".join("ijk"[: operand.data.ndim])
        maps = ", ".join([f"affine_map<({loops}) -> ({loops})>"] * 3)
        kinds = ", ".join(['"parallel"'] * operand.data.ndim)
        self.lines.append(f"%{key}_empty = tensor.empty() : {result.type}")
        lines = [
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}",
            f"ins({operand.name}, {other.name} : {operand.type}, {other.type}) outs(%{key}_empty : {result.type}) {{",
            f"^bb0(%a: {element}, %b: {element}, %c: {element}):",
            f"%r = arith.{name}{'f' if self._is_float else 'i'} %a, %b : {element}",
            f"linalg.yield %r : {element}",
            f"}} -> {result.type}",
        ]
        return self._emit(result, "\n".join(lines))
