"""Convolutions and pools. A tensor has its batches first and its channels last."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from testbench.interpret.data import ANYTHING, Data, element_of, filled, moved
from testbench.interpret.dialects.tosa import numbers
from testbench.interpret.dialects.tosa.layout import padded
from testbench.interpret.dialects.tosa.numbers import I32, I64, converted
from testbench.interpret.dialects.tosa.operands import is_float, operator, require
from testbench.interpret.elementwise import float_result
from testbench.interpret.faults import require_equal
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.interpret.rounding import Accuracy
from testbench.ir.types import Type


class _Windows:
    """Where a kernel lies on the middle dimensions of a padded tensor."""

    def __init__(
        self,
        machine: Machine,
        op: Operation,
        sizes: Sequence[int],
        kernel: Sequence[int],
        pads: Sequence[int],
        strides: Sequence[int],
    ) -> None:
        self._machine, self.kernel, self._strides = machine, kernel, strides
        self._dilations = op.integers("dilation") or [1] * len(kernel)
        self._widths = [(0, 0), *zip(pads[::2], pads[1::2], strict=True), (0, 0)]
        require(machine, op, min(*kernel, *strides, *self._dilations) >= 1 and min(pads) >= 0, "has a wrong window")
        self.counts = []
        for size, extent, stride, dilation, widths in zip(
            sizes, kernel, strides, self._dilations, self._widths[1:], strict=False
        ):
            room = size + sum(widths) - 1 - (extent - 1) * dilation
            misfit = (size, size - room if room < 0 else size + -room % stride)
            machine.require(
                misfit[0] == misfit[1], "size-mismatch", f"the windows of {op.name} do not fit its input", [misfit]
            )
            self.counts.append(room // stride + 1)

    def of(self, value: Data, filler: Data) -> Iterator[tuple[tuple[int, ...], Data]]:
        """For each place in the kernel, the element there of every window."""
        whole = padded(self._machine, value, self._widths, filler)
        for place in itertools.product(*map(range, self.kernel)):
            axes = zip(place, self._dilations, self.counts, self._strides, strict=True)
            picks = (
                slice(at * apart, at * apart + (count - 1) * stride + 1, stride) for at, apart, count, stride in axes
            )
            yield place, whole[(slice(None), *picks)]


def _factors(machine: Machine, op: Operation, operands: Sequence[Data]) -> tuple[Type, Data, Data]:
    """The accumulator's type, and in that the input and the weights less their zero points."""
    if len(operands) != 5:
        raise op.lacking("without its zero points")
    wide = op.attribute("acc_type")
    return wide, *(
        numbers.centred(machine, op, operands[n], operands[n + 3], op.operand_types[n], wide) for n in (0, 1)
    )  # type: ignore[return-value]


def _with_bias(machine: Machine, op: Operation, total: Data, weights: Data, bias: Data) -> Data:
    channels = total.shape[-1]
    machine.require(
        bias.shape in ((1,), (channels,)),
        "size-mismatch",
        f"the bias of {op.name} has the wrong size",
        [(bias.shape[0], channels)],
    )
    total = converted(machine, op, total, op.attribute("acc_type"), op.type)
    result = numbers.added(machine, op, op.type, total, converted(machine, op, bias, op.operand_types[2], op.type))
    if machine.settings.tracks_rounding and is_float(op.type):
        # The padding may be multiplied or skipped, which shows if a weight is not finite.
        return result.with_error(~np.isfinite(weights.array).all(), ANYTHING)
    return result


def _convolved(machine: Machine, op: Operation, wide: Type, value: Data, weights: Data, windows: _Windows) -> Data:
    require_equal(
        "size-mismatch", f"the operands of {op.name} differ in their channels", weights.shape[-1:], value.shape[-1:]
    )
    terms = (
        numbers.product(machine, wide, seen[..., channel, None], weights[(slice(None), *place, channel)])
        for place, seen in windows.of(value, filled(wide))
        for channel in range(value.shape[-1])
    )
    return numbers.summed(machine, op, wide, (value.shape[0], *windows.counts, weights.shape[0]), terms)


@operator("conv2d", "conv3d")
def convolution(machine: Machine, op: Operation, *operands: Data) -> Data:
    wide, value, weights = _factors(machine, op, operands)
    windows = _Windows(machine, op, value.shape[1:-1], weights.shape[1:-1], op.integers("pad"), op.integers("stride"))
    return _with_bias(machine, op, _convolved(machine, op, wide, value, weights, windows), weights, operands[2])


@operator("depthwise_conv2d")
def depthwise_convolution(machine: Machine, op: Operation, *operands: Data) -> Data:
    wide, value, weights = _factors(machine, op, operands)
    require_equal(
        "size-mismatch", f"the operands of {op.name} differ in their channels", weights.shape[2:3], value.shape[3:]
    )
    windows = _Windows(machine, op, value.shape[1:-1], weights.shape[:2], op.integers("pad"), op.integers("stride"))
    terms = (
        numbers.product(machine, wide, seen[..., None], weights[place])
        for place, seen in windows.of(value, filled(wide))
    )
    total = numbers.summed(machine, op, wide, (value.shape[0], *windows.counts, *weights.shape[2:]), terms)
    return _with_bias(machine, op, total.reshaped((*total.shape[:3], -1)), weights, operands[2])


@operator("transpose_conv2d")
def transposed_convolution(machine: Machine, op: Operation, *operands: Data) -> Data:
    """It is the convolution of the input, spread out by its strides, with the kernel turned round."""
    wide, value, weights = _factors(machine, op, operands)
    kernel, strides, pads = weights.shape[1:3], op.integers("stride"), op.integers("out_pad")
    pads = [pad + kernel[number // 2] - 1 for number, pad in enumerate(pads)]
    require(machine, op, min(strides) >= 1 and min(pads) >= 0 and 0 not in value.shape, "has a wrong window")
    sizes = [(size - 1) * stride + 1 for size, stride in zip(value.shape[1:3], strides, strict=True)]
    spread = filled(wide, machine.checked_shape((value.shape[0], *sizes, value.shape[3])))
    spread = spread.with_part(np.s_[:, :: strides[0], :: strides[1]], value)
    total = _convolved(
        machine, op, wide, spread, weights[:, ::-1, ::-1], _Windows(machine, op, sizes, kernel, pads, (1, 1))
    )
    return _with_bias(machine, op, total, weights, operands[2])


def _pool(machine: Machine, op: Operation, value: Data) -> _Windows:
    kernel, pads = op.integers("kernel"), op.integers("pad")
    require(
        machine, op, all(pad < kernel[number // 2] for number, pad in enumerate(pads)), "has a window of only padding"
    )
    return _Windows(machine, op, value.shape[1:3], kernel, pads, op.integers("stride"))


@operator("max_pool2d")
def max_pool(machine: Machine, op: Operation, value: Data) -> Data:
    windows, (_, height, width, _) = _pool(machine, op, value), value.shape
    # A maximum is not changed by a number that it has already, so the padding repeats the edge.
    (top, bottom, left, right), edge = op.integers("pad"), functools.partial(np.clip, a_min=0)
    rows, columns = (
        edge(np.arange(-top, height + bottom), a_max=height - 1),
        edge(np.arange(-left, width + right), a_max=width - 1),
    )
    whole = moved(lambda array: array[:, rows][:, :, columns], value)
    inside = _Windows(machine, op, whole.shape[1:3], windows.kernel, [0] * 4, op.integers("stride"))
    machine.charge(whole.array.size * len(windows.kernel), steps=int(np.prod(windows.kernel)))
    seen = (one for _, one in inside.of(whole, filled(element_of(op.type))))
    return functools.reduce(functools.partial(numbers.extreme, machine, op, "max", op.type), seen)


@operator("avg_pool2d")
def average_pool(machine: Machine, op: Operation, value: Data, *points: Data) -> Data:
    if not points:
        raise op.lacking("without its zero points")
    wide, windows = op.attribute("acc_type"), _pool(machine, op, value)
    terms = windows.of(numbers.centred(machine, op, value, points[0], op.type, wide), filled(wide))
    total = numbers.summed(
        machine, op, wide, (value.shape[0], *windows.counts, value.shape[3]), (one for _, one in terms)
    )
    ones = Data(np.ones((1, *value.shape[1:3], 1), np.int64))
    counts = np.sum([one.array for _, one in windows.of(ones, filled(I64))], axis=0)
    output_point = numbers.zero_point(machine, op, points[1], op.type, wide)
    if is_float(op.type):
        divide = machine.domain.floating("fp.div")
        return float_result(machine, op, divide, total, numbers.number(counts, wide), accuracy=Accuracy(2))
    # The quotient is a product with a 31-bit reciprocal.
    bits = np.ceil(np.log2(counts)).astype(np.int64)
    scale = Data((((1 << 30) + 1) << bits) // counts), Data(30 + bits)
    mean = numbers.scaled(
        machine, op, converted(machine, op, total, wide, I64), *scale, is_32_bit=True, rounds_twice=False
    )
    return numbers.clipped(machine, op, numbers.added(machine, op, I32, mean, output_point), I32, op.type)
