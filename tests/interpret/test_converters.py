"""The float formats against ml_dtypes and NumPy, and constants against the text that MLIR prints for them."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from interpret.snippets import functions

from testbench.interpret.constants import from_bytes, numbers
from testbench.interpret.floats import FORMATS
from testbench.ir.types import IntegerType

DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3": ml_dtypes.float8_e4m3,
    "f8E3M4": ml_dtypes.float8_e3m4,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E4M3B11FNUZ": ml_dtypes.float8_e4m3b11fnuz,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f6E3M2FN": ml_dtypes.float6_e3m2fn,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}
quick = settings(max_examples=30)


@pytest.fixture(autouse=True)
def _without_float_warnings():
    with np.errstate(all="ignore"):
        yield


def assert_identical(got, expected):
    """Equal, and with the same signs of zero."""
    got, expected = (np.asarray(array).astype(np.float64) for array in (got, expected))
    np.testing.assert_array_equal(got, expected)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


def every_number(name):
    bits = np.arange(2 ** FORMATS[name].width).astype(f"u{np.dtype(DTYPES[name]).itemsize}")
    return bits, bits.view(DTYPES[name]).astype(np.float32)


@pytest.mark.parametrize("name", DTYPES)
def test_every_bit_pattern_is_read_and_written_back(name):
    bits, expected = every_number(name)
    assert_identical(FORMATS[name].from_bits(bits), expected)
    is_number = ~np.isnan(expected)
    np.testing.assert_array_equal(FORMATS[name].to_bits(expected)[is_number], bits[is_number])
    assert np.isnan(FORMATS[name].from_bits(FORMATS[name].to_bits(expected[~is_number]))).all()
    assert FORMATS[name].largest == float(ml_dtypes.finfo(DTYPES[name]).max)


@pytest.mark.parametrize("name", DTYPES)
def test_every_tie_goes_to_even(name):
    finite = np.unique(every_number(name)[1])
    finite = finite[np.isfinite(finite)]
    ties = finite[:-1] / 2 + finite[1:] / 2
    assert_identical(FORMATS[name].round(ties), ties.astype(DTYPES[name]))


@quick
@given(st.lists(st.floats(width=32, allow_nan=False) | st.floats(-500, 500, width=32), min_size=1))
def test_rounding_to_nearest(floats):
    array = np.array(floats, np.float32)
    for name, dtype in DTYPES.items():
        assert_identical(FORMATS[name].round(array), array.astype(dtype))


@quick
@given(st.sampled_from(sorted(FORMATS.keys() - {"f8E8M0FNU"})), st.floats(-6, 6))
def test_directed_rounding_gives_the_two_neighbours(name, number):
    format_ = FORMATS[name]
    down, nearest, up = (float(format_.round(np.float64(number), mode)) for mode in (np.floor, np.rint, np.ceil))
    assert down <= number <= up and nearest in (down, up)
    assert up - down in (0, format_.step_at(number))


@quick
@given(st.integers(1, 130), st.lists(st.integers(-(2**130), 2**130), min_size=1, max_size=5))
def test_integers_of_any_width_are_read_from_text_and_from_bytes(width, integers):
    patterns = [number % 2**width for number in integers]
    expected = [pattern - 2**width if pattern >> (width - 1) else pattern for pattern in patterns]
    raw = b"".join(pattern.to_bytes(-(-width // 8), "little") for pattern in patterns)
    assert numbers(list(map(str, patterns)), IntegerType(width)).tolist() == expected
    assert from_bytes(raw, IntegerType(width)).tolist() == expected


def constant(literal, type_, resources=""):
    text = f"func.func @f() -> {type_} {{ %r = arith.constant {literal} : {type_} return %r : {type_} }} {resources}"
    return functions(text)("f")[0].array


ELEMENTS = {"f64": np.float64, "f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16, "i16": np.int16}


# MLIR prints one element as a splat, a few as decimal or hexadecimal literals, and over a hundred as bytes.
@quick
@given(st.sampled_from(sorted(ELEMENTS)), st.sampled_from([1, 7, 120]), st.integers(0, 2**32))
def test_a_dense_constant_survives_mlirs_printing(name, count, seed):
    raw = np.random.default_rng(seed).bytes(count * np.dtype(ELEMENTS[name]).itemsize)
    assert_identical(constant(f'dense<"0x{raw.hex()}">', f"tensor<{count}x{name}>"), np.frombuffer(raw, ELEMENTS[name]))


@quick
@given(st.sampled_from([1, 9, 101, 900]), st.integers(0, 2**32))
def test_a_constant_of_booleans_survives_mlirs_printing(count, seed):
    truths = np.random.default_rng(seed).integers(0, 2, count)
    np.testing.assert_array_equal(constant(f"dense<{truths.tolist()}>", f"tensor<{count}xi1>"), -truths)


@pytest.mark.parametrize(
    "literal, type_, expected",
    [
        ("sparse<[[0, 1], [1, 0]], [5, -6]>", "tensor<2x2xi8>", [[0, 5], [-6, 0]]),
        ("sparse<[[1, 1]], [2.5]>", "tensor<2x2xf32>", [[0, 0], [0, 2.5]]),
        ("sparse<>", "tensor<2xf32>", [0, 0]),
        ("dense<[(1.0, -2.0), (0.5, 0.0)]>", "tensor<2xcomplex<f32>>", [1 - 2j, 0.5]),
        ("dense<>", "tensor<0xi32>", []),
        ("dense_resource<blob>", "tensor<2xi16>", [1, -2]),
    ],
)
def test_other_kinds_of_constant(literal, type_, expected):
    resources = '{-# dialect_resources: { builtin: { blob: "0x020000000100FEFF" } } #-}'
    assert constant(literal, type_, resources).tolist() == expected
