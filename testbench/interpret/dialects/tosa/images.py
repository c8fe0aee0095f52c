"""Resizing images, and their Fourier transforms."""

import itertools
from typing import NamedTuple

import numpy as np

from testbench.interpret.data import ANYTHING, Data, computed, format_of, moved
from testbench.interpret.dialects.tosa import numbers
from testbench.interpret.dialects.tosa.operands import case_of, is_float, operator, require, sizes_in
from testbench.interpret.faults import require_equal
from testbench.interpret.floats import widened
from testbench.interpret.liberties import Liberty
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.values.types import Array

_LARGEST_SIDE, _LARGEST_NUMERATOR, _LARGEST_RATIO = 16383, 2048, 16
# An interpolated float may be off by this share of the largest number in its image.
_SHARE_OF_INTERPOLATION = 0.006
# The error of a sine or a cosine, in relative steps of the type.
_ERROR_OF_A_COEFFICIENT = 32


class _Samples(NamedTuple):
    """For each place along one side of the output: its neighbours in the input, and how far it is past the first."""

    before: Array
    after: Array
    past: Array
    unit: int


def _samples(machine: Machine, op: Operation, size: int, unit: int, step: int, offset: int, border: int) -> _Samples:
    is_allowed = 0 < unit <= _LARGEST_NUMERATOR and 0 < step < _LARGEST_RATIO * unit
    is_allowed &= -unit <= offset < _LARGEST_RATIO * unit and -_LARGEST_RATIO * unit <= border < unit
    require(machine, op, is_allowed, "has a scale, an offset or a border outside its range")
    count, rest = divmod((size - 1) * unit - offset + border, step)
    does_fit = not rest and count >= 0 and max(size, count + 1) <= _LARGEST_SIDE
    machine.require(does_fit, "size-mismatch", f"the scale of {op.name} does not fit its input", [(size, size + 1)])
    places, past = np.divmod(np.arange(count + 1) * step + offset, unit)
    return _Samples(np.maximum(places, 0), np.minimum(places + 1, size - 1), past, unit)


@operator("resize")
def resize(machine: Machine, op: Operation, value: Data, *given: Data) -> Data:
    if len(given) != 3:
        raise op.lacking("with the attributes that it had before LLVM 21")
    scale, offsets, borders = (sizes_in(machine, one) for one in given)
    down, across = (
        _samples(machine, op, value.shape[1 + n], scale[2 * n], scale[2 * n + 1], offsets[n], borders[n])
        for n in (0, 1)
    )
    shape = machine.checked_shape((value.shape[0], len(down.past), len(across.past), value.shape[3]))
    value = numbers.converted(machine, op, value, op.operand_types[0], op.type)

    def sampled(rows: Array, columns: Array) -> Data:
        return moved(lambda array: array[:, rows][:, :, columns], value)

    if case_of(op, "mode") == "NEAREST_NEIGHBOR":
        return sampled(*(np.where(2 * side.past >= side.unit, side.after, side.before) for side in (down, across)))
    neighbours = ([(side.before, side.unit - side.past), (side.after, side.past)] for side in (down, across))
    terms = []
    for (rows, upright), (columns, level) in itertools.product(*neighbours):
        weights = np.outer(upright, level)[..., None]
        weight = numbers.number(weights / (down.unit * across.unit) if is_float(op.type) else weights, op.type)
        terms.append(numbers.product(machine, op.type, sampled(rows, columns), weight))
    total = numbers.summed(machine, op, op.type, shape, terms)
    if not (machine.settings.tracks_rounding and is_float(op.type)):
        return total
    machine.liberties |= Liberty.FORMULAS
    largest = np.abs(widened(value.array)).max()
    return total.with_error_added(_SHARE_OF_INTERPOLATION * largest if np.isfinite(largest) else ANYTHING)


@operator("fft2d", "rfft2d")
def fourier_transform(machine: Machine, op: Operation, real: Data, *imaginary: Data) -> list[Data]:
    parts, (_, height, width) = (real, *imaginary), real.shape
    require_equal("size-mismatch", f"the operands of {op.name} differ in shape", parts[-1].shape, real.shape)
    misfits = [(size, 1 << size.bit_length()) for size in (height, width) if size.bit_count() != 1]
    machine.require(not misfits, "size-mismatch", f"a side of the input of {op.name} is no power of two", misfits)
    machine.checked_shape(real.shape)
    signal = np.zeros(real.shape, np.complex128)
    signal.real, signal.imag = real.array, imaginary[0].array if imaginary else 0
    spectrum = np.fft.ifft2(signal, norm="forward") if op.integer("inverse") else np.fft.fft2(signal)
    spectrum = spectrum if imaginary else spectrum[..., : width // 2 + 1]
    # Each element depends on all of its image.
    marks = computed(real.array, *parts).marks
    image = Data(
        real.array[:, :1, :1],
        type(marks)(*(one if one is None else np.abs(one).max((1, 2), keepdims=True) for one in marks)),
    )
    results = [computed(format_of(op.type).round(one), image) for one in (spectrum.real, spectrum.imag)]
    if not machine.settings.tracks_rounding:
        return results
    machine.liberties |= Liberty.FORMULAS
    reach = np.abs(signal).sum((1, 2), keepdims=True)
    bound = (
        2 * height * width + _ERROR_OF_A_COEFFICIENT
    ) * 2.0**-op.format.fraction_bits * reach + height * width * image.error_bounds
    return [one.with_error_added(np.where(reach < op.format.largest, bound, ANYTHING)) for one in results]
