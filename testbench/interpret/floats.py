"""MLIR's floating-point formats: how their numbers are held, rounded and laid out in bits."""

import functools
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from testbench.errors import unsupported
from testbench.values.types import Array


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    fraction_bits: int
    bias: int
    # "ieee" has infinities and NaNs. "fn" has one NaN of each sign, where all other bits are set. "fnuz" has one NaN,
    # in the place of the negative zero. "finite" has neither.
    specials: Literal["ieee", "fn", "fnuz", "finite"] = "ieee"
    # The NumPy type that holds its numbers.
    dtype: type[np.floating[Any]] = np.float32
    # Whether that type has exactly these numbers, so that NumPy's own arithmetic rounds rightly.
    is_native: bool = False

    @property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @functools.cached_property
    def largest(self) -> float:
        top_exponent = (1 << self.exponent_bits) - (2 if self.specials == "ieee" else 1)
        missing_steps = 2 if self.specials == "fn" else 1
        return float((2 - missing_steps * 2.0**-self.fraction_bits) * 2.0 ** (top_exponent - self.bias))

    def step_at(self, numbers: Any) -> Array:
        """The distance between this format's neighbouring numbers near each of these: one ulp."""
        magnitudes = np.maximum(np.abs(np.asarray(numbers)).astype(np.float64), 2.0 ** (1 - self.bias))
        return np.asarray(np.ldexp(1.0, np.frexp(magnitudes)[1] - 1 - self.fraction_bits))

    def round(self, numbers: Any, to_whole: Any = np.rint) -> Array:
        """Round to this format. `to_whole` rounds to an integer in the wanted mode; the default has ties go to even."""
        if self.is_native and to_whole is np.rint:
            return numbers.astype(self.dtype, copy=False)  # type: ignore[no-any-return]
        wide = np.asarray(numbers, np.float64)
        step = self.step_at(wide)
        rounded = np.copysign(to_whole(wide / step) * step, wide)
        beyond = {"ieee": np.inf, "finite": self.largest}.get(self.specials, np.nan)
        # A mode that rounds a number towards zero stops at the largest one, and never overflows.
        rounds_inwards = np.abs(to_whole(np.copysign(0.75, wide))) == 0
        overflowed = np.copysign(np.where(rounds_inwards & np.isfinite(wide), self.largest, beyond), wide)
        rounded = np.where(np.abs(rounded) > self.largest, overflowed, rounded)
        if self.specials == "fnuz":
            rounded = rounded + 0.0
        return np.asarray(rounded, self.dtype)

    def from_bits(self, bits: Any) -> Array:
        """The numbers that these bit patterns stand for. Bits above the format's width are ignored."""
        bits = np.asarray(bits).astype(np.uint64)
        if self.is_native:
            return np.asarray(bits.astype(f"u{self.width // 8}").view(self.dtype))
        whole = bits.astype(np.int64)
        fraction_mask, exponent_mask = (1 << self.fraction_bits) - 1, (1 << self.exponent_bits) - 1
        fraction, exponent = whole & fraction_mask, (whole >> self.fraction_bits) & exponent_mask
        is_negative = (whole >> (self.width - 1)) & 1 == 1
        significand = np.where(exponent == 0, fraction, fraction + (1 << self.fraction_bits)).astype(np.float64)
        magnitude = np.ldexp(significand, np.maximum(exponent, 1) - self.bias - self.fraction_bits)
        if self.specials == "ieee":
            magnitude = np.where(exponent == exponent_mask, np.where(fraction == 0, np.inf, np.nan), magnitude)
        elif self.specials == "fn":
            magnitude = np.where((exponent == exponent_mask) & (fraction == fraction_mask), np.nan, magnitude)
        elif self.specials == "fnuz":
            magnitude = np.where(is_negative & (magnitude == 0), np.nan, magnitude)
        return np.asarray(np.where(is_negative, -magnitude, magnitude), self.dtype)

    def to_bits(self, numbers: Any) -> Array:
        """The bit patterns of numbers of this format, as uint64."""
        numbers = np.asarray(numbers, self.dtype)
        if self.is_native:
            return np.asarray(numbers.view(f"u{self.width // 8}"), np.uint64)
        magnitude = np.where(np.isfinite(numbers), np.abs(numbers), 0).astype(np.float64)
        step = self.step_at(magnitude)
        # Counting steps from the smallest exponent carries the leading one into the exponent's field.
        exponent = np.frexp(step)[1].astype(np.int64) - 2 + self.fraction_bits + self.bias
        bits = (exponent << self.fraction_bits) + (magnitude / step).astype(np.int64)
        sign_bit, infinity = 1 << (self.width - 1), ((1 << self.exponent_bits) - 1) << self.fraction_bits
        nan = {"ieee": infinity | 1 << (self.fraction_bits - 1), "fnuz": sign_bit}.get(self.specials, sign_bit - 1)
        bits = np.where(np.isnan(numbers), nan, np.where(np.isinf(numbers), infinity, bits))
        return np.asarray(bits | np.where(np.signbit(numbers), sign_bit, 0)).astype(np.uint64)


@dataclass(frozen=True)
class ExponentFormat(Format):
    """Powers of two, and one NaN. It has no sign and no zero, and MLIR does not say how a number is rounded to it."""

    @property
    def width(self) -> int:
        return self.exponent_bits

    @functools.cached_property
    def largest(self) -> float:
        return float(2.0**self.bias)

    def round(self, numbers: Any, to_whole: Any = np.rint) -> Array:
        return self.from_bits(self.to_bits(numbers))

    def from_bits(self, bits: Any) -> Array:
        exponents = np.asarray(bits).astype(np.int64) & 255
        return np.asarray(np.where(exponents == 255, np.nan, np.ldexp(1.0, exponents - self.bias)), self.dtype)

    def to_bits(self, numbers: Any) -> Array:
        sizes = np.maximum(np.abs(np.asarray(numbers, np.float64)), 2.0**-self.bias)
        return np.where(sizes < 2 * self.largest, np.frexp(sizes)[1] - 1 + self.bias, 255).astype(np.uint64)


# float32 has more than twice the digits of each format that it stands in for, so rounding a sum, a product, a
# quotient or a root first to float32 and then to the format gives the same as rounding once.
FORMATS = {
    "f64": Format(11, 52, 1023, dtype=np.float64, is_native=True),
    "f32": Format(8, 23, 127, dtype=np.float32, is_native=True),
    "f16": Format(5, 10, 15, dtype=np.float16, is_native=True),
    "bf16": Format(8, 7, 127),
    "tf32": Format(8, 10, 127),
    "f8E5M2": Format(5, 2, 15),
    "f8E4M3": Format(4, 3, 7),
    "f8E3M4": Format(3, 4, 3),
    "f8E4M3FN": Format(4, 3, 7, "fn"),
    "f8E5M2FNUZ": Format(5, 2, 16, "fnuz"),
    "f8E4M3FNUZ": Format(4, 3, 8, "fnuz"),
    "f8E4M3B11FNUZ": Format(4, 3, 11, "fnuz"),
    "f8E8M0FNU": ExponentFormat(8, 0, 127, "fn"),
    "f6E2M3FN": Format(2, 3, 1, "finite"),
    "f6E3M2FN": Format(3, 2, 3, "finite"),
    "f4E2M1FN": Format(2, 1, 1, "finite"),
}


def round_half_away(numbers: Any) -> Any:
    # Adding a half first would round twice.
    whole = np.trunc(numbers)
    return np.where(np.abs(numbers - whole) >= 0.5, whole + np.copysign(1.0, numbers), whole)


def widened(array: Any) -> Array:
    """Floats as float64, and complex numbers as complex128. Integers stay as they are."""
    array = np.asarray(array)
    return np.asarray(array, {"f": np.float64, "c": np.complex128}.get(array.dtype.kind, array.dtype))


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise unsupported(f"the interpreter has no type {name}")
    return FORMATS[name]
