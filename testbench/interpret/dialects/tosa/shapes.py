"""Arithmetic on shapes, each of which is held as a tensor of indices."""

import functools
import operator as python
from collections.abc import Callable

import numpy as np

from testbench.interpret.data import Data
from testbench.interpret.dialects.tosa.layout import axis_of
from testbench.interpret.dialects.tosa.operands import operator, require, sizes_in
from testbench.interpret.faults import require_equal
from testbench.interpret.integers import fits
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation

# Each gives None for sizes on which it is not defined.
_ARITHMETIC: dict[str, Callable[..., int | None]] = {
    **{name: getattr(python, name) for name in ("add", "sub", "mul")},
    "max": max,
    "min": min,
    "div_floor": lambda size, divisor: size // divisor if size >= 0 < divisor else None,
    "div_ceil": lambda size, divisor: -(-size // divisor) if size >= 0 < divisor else None,
    "mod": lambda size, divisor: size % divisor if size >= 0 < divisor else None,
    "exp2": lambda size: 1 << size if 0 <= size < 63 else None,
    "log2_floor": lambda size: size.bit_length() - 1 if size > 0 else None,
    "log2_ceil": lambda size: (size - 1).bit_length() if size > 0 else None,
}


def _shape(sizes: list[int]) -> Data:
    return Data(np.array(sizes, np.int64))


def _size_by_size(compute: Callable[..., int | None], machine: Machine, op: Operation, *shapes: Data) -> Data:
    require_equal("size-mismatch", f"the operands of {op.name} differ in rank", shapes[-1].shape, shapes[0].shape)
    sizes = list(map(compute, *(sizes_in(machine, shape) for shape in shapes)))
    require(
        machine, op, all(size is not None and fits(size, 64) for size in sizes), "is given sizes that it cannot take"
    )
    return _shape([size or 0 for size in sizes])


for _name, _compute in _ARITHMETIC.items():
    operator(f"{_name}_shape")(functools.partial(_size_by_size, _compute))


@operator("dim")
def dimension(machine: Machine, op: Operation, value: Data) -> Data:
    return _shape([value.shape[axis_of(machine, op, value)]])


@operator("concat_shape")
def concatenate(machine: Machine, op: Operation, *shapes: Data) -> Data:
    return _shape([size for shape in shapes for size in sizes_in(machine, shape)])


@operator("slice_shape")
def slice_(machine: Machine, op: Operation, shape: Data, *bounds: Data) -> Data:
    (start,), (count,) = (sizes_in(machine, one) for one in bounds)
    require(machine, op, start >= 0 < count and start + count <= shape.shape[0], "reaches outside its shape")
    return shape[start : start + count]
