"""The straight-line operations of a generated tensor program. Each adds a value to a scope, if it can."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from testbench.hunting.generators.bufferize_scope import State, Tensor, TensorScope
from testbench.hunting.generators.choices import tensor_type
from testbench.values.types import Array

_MOST_ELEMENTS = 48


def _destination(scope: TensorScope, key: str, shape: tuple[int, ...]) -> Tensor:
    """A tensor of this shape for an operation to overwrite completely: an existing one, or a new empty one."""
    reuses = scope.choices.chance(f"{key}.reuses", 0.6)
    reused = scope.tensor(f"{key}.out", lambda other: other == shape) if reuses else None
    return reused or Tensor(scope.emit(f"tensor.empty() : {tensor_type(shape, 'i32')}"), shape)


def _element_indices(scope: TensorScope, key: str, tensor: Tensor) -> list[str]:
    """The names of index values that select one element of the tensor."""

    def index(axis: int, size: int) -> str:
        varies = size > 1 and scope.counters and scope.choices.chance(f"{key}.varies{axis}", 0.6)
        return scope.counters[-1] if varies else scope.index(scope.choices.pick(f"{key}.at{axis}", range(size)))

    return [index(axis, size) for axis, size in enumerate(tensor.shape)]


def _window(scope: TensorScope, key: str, whole: Sequence[int], part: Sequence[int]) -> tuple[str, tuple[slice, ...]]:
    """A random slice of shape `part` within shape `whole`, as MLIR's offsets, sizes and strides and as NumPy's."""
    slices = []
    for axis, (extent, size) in enumerate(zip(whole, part, strict=True)):
        strides = [1, 2] if 2 * size - 1 <= extent else [1]
        stride = scope.choices.pick(f"{key}.stride{axis}", strides)
        offset = scope.choices.pick(f"{key}.offset{axis}", range(extent - (size - 1) * stride))
        slices.append(slice(offset, offset + (size - 1) * stride + 1, stride))
    # An offset that is a value gives the view a dynamic layout.
    offsets = [scope.index(s.start) if scope.choices.chance(f"{key}.dynamic", 0.3) else str(s.start) for s in slices]
    return f"[{', '.join(offsets)}] {list(part)} {[s.step for s in slices]}", tuple(slices)


def _updated(array: Array, where: Any, value: Any) -> Array:
    array = array.copy()
    array[where] = value
    return array


def insert(scope: TensorScope, key: str) -> None:
    tensor, scalar = scope.any_tensor(f"{key}.a"), scope.scalar(f"{key}.x")
    place = _element_indices(scope, key, tensor)

    def compute(state: State) -> Array:
        return _updated(state[tensor.name], tuple(map(state.get, place)), state[scalar])

    scope.define(
        tensor.shape, f"tensor.insert {scalar} into {tensor.name}[{', '.join(place)}] : {tensor.type}", compute
    )


def extract(scope: TensorScope, key: str) -> None:
    tensor = scope.any_tensor(f"{key}.a")
    place = _element_indices(scope, key, tensor)
    text = f"tensor.extract {tensor.name}[{', '.join(place)}] : {tensor.type}"
    scope.scalars.append(scope.emit(text, lambda state: state[tensor.name][tuple(map(state.get, place))]))


def fill(scope: TensorScope, key: str) -> None:
    out, scalar = _destination(scope, key, scope.any_tensor(f"{key}.a").shape), scope.scalar(f"{key}.x")
    text = f"linalg.fill ins({scalar} : i32) outs({out.name} : {out.type}) -> {out.type}"
    scope.define(out.shape, text, lambda state: np.full(out.shape, state[scalar], np.int32))


def from_elements(scope: TensorScope, key: str) -> None:
    scalars = [scope.scalar(f"{key}.x{n}") for n in range(scope.choices.pick(f"{key}.size", (2, 4)))]
    text = f"tensor.from_elements {', '.join(scalars)} : tensor<{len(scalars)}xi32>"
    scope.define((len(scalars),), text, lambda state: np.array([state[name] for name in scalars], np.int32))


def constant(scope: TensorScope, key: str) -> None:
    like = scope.any_tensor(f"{key}.a")
    data = scope.choices.numbers(key).randint(50, 99, like.shape).astype(np.int32)
    scope.define(like.shape, f"arith.constant dense<{data.tolist()}> : {like.type}", lambda _: data)


def elementwise(scope: TensorScope, key: str) -> None:
    left = scope.any_tensor(f"{key}.a")
    right, out = scope.any_tensor(f"{key}.b", left), _destination(scope, key, left.shape)
    name, function = scope.choices.pick(f"{key}.operator", (("add", np.add), ("sub", np.subtract)))
    operands = f"ins({left.name}, {right.name} : {left.type}, {left.type}) outs({out.name} : {out.type})"
    scope.define(out.shape, f"linalg.{name} {operands} -> {out.type}", lambda s: function(s[left.name], s[right.name]))


def matmul(scope: TensorScope, key: str) -> None:
    left = scope.tensor(f"{key}.a", lambda shape: len(shape) == 2)
    right = left and scope.tensor(f"{key}.b", lambda shape: len(shape) == 2 and shape[0] == left.shape[1])
    if left and right and (out := scope.tensor(f"{key}.c", lambda shape: shape == (left.shape[0], right.shape[1]))):
        operands = f"ins({left.name}, {right.name} : {left.type}, {right.type}) outs({out.name} : {out.type})"
        scope.define(
            out.shape, f"linalg.matmul {operands} -> {out.type}", lambda s: s[out.name] + s[left.name] @ s[right.name]
        )


def transpose(scope: TensorScope, key: str) -> None:
    if source := scope.tensor(f"{key}.a", lambda shape: len(shape) == 2):
        out = _destination(scope, key, source.shape[::-1])
        text = f"linalg.transpose ins({source.name} : {source.type}) outs({out.name} : {out.type}) permutation = [1, 0]"
        scope.define(out.shape, text, lambda state: state[source.name].T)


def extract_slice(scope: TensorScope, key: str) -> None:
    source = scope.any_tensor(f"{key}.a")
    part = [
        scope.choices.pick(f"{key}.size{n}", [s for s in (2, 4, 1) if s <= size]) for n, size in enumerate(source.shape)
    ]
    window, slices = _window(scope, key, source.shape, part)
    shape = part[1:] if len(part) > 1 and part[0] == 1 and scope.choices.chance(f"{key}.drops", 0.6) else part
    text = f"tensor.extract_slice {source.name}{window} : {source.type} to {tensor_type(shape, 'i32')}"
    scope.define(shape, text, lambda state: state[source.name][slices].reshape(shape))


def insert_slice(scope: TensorScope, key: str) -> None:
    _insert_into_a_larger_tensor(scope, key, scope.any_tensor(f"{key}.a"))


def _insert_into_a_larger_tensor(scope: TensorScope, key: str, source: Tensor) -> None:
    def padded(rank: int) -> tuple[int, ...]:
        return (1,) * (rank - len(source.shape)) + source.shape

    def can_hold_it(shape: tuple[int, ...]) -> bool:
        return len(shape) >= len(source.shape) and all(map(int.__le__, padded(len(shape)), shape))

    target = scope.tensor(f"{key}.b", lambda shape: can_hold_it(shape) and shape != source.shape) or source
    part = padded(len(target.shape))
    window, slices = _window(scope, key, target.shape, part)
    text = f"tensor.insert_slice {source.name} into {target.name}{window} : {source.type} into {target.type}"
    scope.define(target.shape, text, lambda s: _updated(s[target.name], slices, s[source.name].reshape(part)))


def reshape(scope: TensorScope, key: str) -> None:
    source = scope.any_tensor(f"{key}.a")
    count = math.prod(source.shape)
    if len(source.shape) == 2:
        shape, text = [count], f"tensor.collapse_shape {source.name} [[0, 1]]"
    else:
        rows = scope.choices.pick(f"{key}.rows", [n for n in (2, 4, 1) if count % n == 0])
        shape = [rows, count // rows]
        text = f"tensor.expand_shape {source.name} [[0, 1]] output_shape {shape}"
    scope.define(
        shape, f"{text} : {source.type} into {tensor_type(shape, 'i32')}", lambda s: s[source.name].reshape(shape)
    )


def pad(scope: TensorScope, key: str) -> None:
    if source := scope.tensor(f"{key}.a", lambda shape: math.prod(size + 2 for size in shape) <= _MOST_ELEMENTS):
        scalar, axes = scope.scalar(f"{key}.x"), range(len(source.shape))
        widths = [scope.choices.pick(f"{key}.widths{n}", ((1, 1), (0, 2), (2, 0), (0, 0))) for n in axes]
        shape = [size + low + high for size, (low, high) in zip(source.shape, widths, strict=True)]
        sides = f"low{[low for low, _ in widths]} high{[high for _, high in widths]}"
        body = f"^bb0({', '.join(f'{scope.fresh()}: index' for _ in axes)}):\ntensor.yield {scalar} : i32"
        text = f"tensor.pad {source.name} {sides} {{\n{body}\n}} : {source.type} to {tensor_type(shape, 'i32')}"
        scope.define(shape, text, lambda state: np.pad(state[source.name], widths, constant_values=state[scalar]))


def concat(scope: TensorScope, key: str) -> None:
    if first := scope.tensor(f"{key}.a", lambda shape: 2 * math.prod(shape) <= _MOST_ELEMENTS):
        second, axis = scope.any_tensor(f"{key}.b", first), scope.choices.pick(f"{key}.axis", range(len(first.shape)))
        shape = [2 * size if n == axis else size for n, size in enumerate(first.shape)]
        types = f"({first.type}, {second.type}) -> {tensor_type(shape, 'i32')}"
        text = f"tensor.concat dim({axis}) {first.name}, {second.name} : {types}"
        scope.define(shape, text, lambda state: np.concatenate([state[first.name], state[second.name]], axis))


def transfer(scope: TensorScope, key: str) -> None:
    """Read a vector from a row of one tensor and write it to a row of another. Either may run past the row's end."""
    source, target = scope.any_tensor(f"{key}.a"), scope.any_tensor(f"{key}.b")
    lanes, padding = scope.choices.pick(f"{key}.lanes", (2, 4)), scope.scalar(f"{key}.x")
    origin, goal = _element_indices(scope, f"{key}.from", source), _element_indices(scope, f"{key}.to", target)
    type_ = f"vector<{lanes}xi32>"

    def row_from(array: Array, place: Sequence[str], state: State) -> Array:
        *row, column = (state[name] for name in place)
        return array[(*row, slice(column, column + lanes))]

    def read(state: State) -> Array:
        inside = row_from(state[source.name], origin, state)
        return np.pad(inside, (0, lanes - len(inside)), constant_values=state[padding])

    def write(state: State) -> Array:
        written: Array = state[target.name].copy()
        inside = row_from(written, goal, state)
        inside[:] = state[vector][: len(inside)]
        return written

    text = f"vector.transfer_read {source.name}[{', '.join(origin)}], {padding} : {source.type}, {type_}"
    vector = scope.emit(text, read)
    text = f"vector.transfer_write {vector}, {target.name}[{', '.join(goal)}] : {type_}, {target.type}"
    scope.define(target.shape, text, write)


def materialize(scope: TensorScope, key: str) -> None:
    """Materialize a tensor in a new copy of another. Bufferization refuses a destination that it cannot overwrite."""
    source = scope.any_tensor(f"{key}.a")
    old = scope.any_tensor(f"{key}.b", source)
    destination = scope.emit(f"bufferization.alloc_tensor() copy({old.name}) : {old.type}")
    types = f"({source.type}, {source.type}) -> {source.type}"
    text = f"bufferization.materialize_in_destination {source.name} in {destination} : {types}"
    scope.define(source.shape, text, lambda state: state[source.name])


def computed_slice(scope: TensorScope, key: str) -> None:
    """Compute into an empty tensor and insert that into a larger one, which is what empty-tensor elimination seeks."""
    source = scope.any_tensor(f"{key}.a")
    empty = scope.emit(f"tensor.empty() : {source.type}")
    operands = f"ins({source.name}, {source.name} : {source.type}, {source.type}) outs({empty} : {source.type})"
    scope.define(source.shape, f"linalg.add {operands} -> {source.type}", lambda state: 2 * state[source.name])
    _insert_into_a_larger_tensor(scope, key, scope.tensors[-1])


def select(scope: TensorScope, key: str) -> None:
    first, flag = scope.any_tensor(f"{key}.a"), scope.choices.pick(f"{key}.flag", scope.flags)
    second = scope.any_tensor(f"{key}.b", first)
    text = f"arith.select {flag}, {first.name}, {second.name} : {first.type}"
    scope.define(first.shape, text, lambda state: state[first.name if state[flag] else second.name])


def cast(scope: TensorScope, key: str) -> None:
    source = scope.any_tensor(f"{key}.a")
    unknown = tensor_type("?" * len(source.shape), "i32")
    erased = scope.emit(f"tensor.cast {source.name} : {source.type} to {unknown}")
    scope.define(source.shape, f"tensor.cast {erased} : {unknown} to {source.type}", lambda state: state[source.name])


WEIGHTS: dict[Callable[[TensorScope, str], None], float] = {
    insert: 12,
    extract: 6,
    fill: 6,
    from_elements: 3,
    constant: 3,
    elementwise: 10,
    matmul: 3,
    transpose: 3,
    extract_slice: 11,
    insert_slice: 11,
    reshape: 8,
    pad: 3,
    concat: 3,
    transfer: 6,
    materialize: 3,
    computed_slice: 5,
    select: 2,
    cast: 2,
}
