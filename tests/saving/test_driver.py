"""The driver's constants are the arguments that it was given, whatever their type and layout."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from programs import identity

import testbench as tb
from testbench.ir.generic import parse_generic
from testbench.model.case import Probes, make_case
from testbench.running.runner import rerun
from testbench.saving.driver import Driver


def printed_result(type_, value, as_bits=False):
    """What the driver prints for the result of a function that returns its argument."""
    generic = rerun(make_case(identity(type_), None, {}).compile_only(probes=Probes(generic=True))).ir
    driver = Driver(parse_generic(generic)[0], "f", [value])

    def run(elements):
        outcome = tb.run(driver.printing_elements(elements, as_bits=as_bits), None, entry="main", interpret=True)
        outcome.assert_ok()
        return outcome.stdout

    sizes = run([])
    return run([one for one in driver.elements(sizes) if one.value == 0]).removeprefix(sizes).split()


@pytest.mark.parametrize(
    "type_",
    [
        "tensor<?x3xi16>",
        "vector<2x3xi7>",
        "memref<2x?xf16>",
        "memref<2x3xbf16, 3>",
        "memref<?x3xindex, strided<[?, 2], offset: 5>>",
        "memref<2x3xf64, strided<[1, 4], offset: ?>>",
        "tensor<2x3xf32, #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>>",
    ],
)
def test_elements_keep_their_places(type_):
    assert printed_result(type_, np.array([[1, 0, 3], [4, 5, 6]])) == ["1", "0", "3", "4", "5", "6"]


def test_a_complex_number_takes_two_lines():
    assert printed_result("complex<f32>", np.complex64(1 - 2j)) == ["1", "-2"]


@settings(max_examples=10)
@given(arrays(np.float32, 6, elements=st.floats(width=32, allow_nan=False)))
def test_floats_keep_their_bits(values):
    assert list(map(int, printed_result("tensor<6xf32>", values, as_bits=True))) == values.view(np.int32).tolist()


def test_nan_stays_nan():
    assert printed_result("f16", np.float16("nan")) == ["nan"]
