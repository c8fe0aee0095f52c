"""The parsers of types and literals, and the views that cross the wire."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlir import ir

import testbench as tb
from testbench.engine.context import new_context
from testbench.values.files import parse_literal
from testbench.values.types import parse_type
from testbench.values.views import from_regions, to_regions

CONTEXT = new_context()
extents = st.none() | st.integers(0, 99)


def written(extent):
    return "?" if extent is None else str(extent)


@given(st.lists(st.tuples(extents, st.none() | st.integers(1, 99)), max_size=4), extents)
def test_a_memref_type_is_read_as_mlir_prints_it(axes, offset):
    shape, strides = tuple(size for size, _ in axes), tuple(stride for _, stride in axes)
    layout = f"strided<[{','.join(map(written, strides))}], offset: {written(offset)}>"
    text = f"memref<{''.join(written(size) + 'x' for size in shape)}complex<f32>, {layout}>"
    type_ = parse_type(str(ir.Type.parse(text, CONTEXT)))
    assert (type_.shape, type_.strides, type_.offset, type_.element.text) == (shape, strides, offset, "complex<f32>")


@given(st.recursive(st.integers() | st.floats(allow_nan=False) | st.booleans(), st.lists, max_leaves=8))
def test_a_literal_is_read_as_written(value):
    assert parse_literal(repr(value)) == value
    assert parse_literal(repr(value).lower()) == value


@given(st.text(max_size=20))
def test_any_text_gives_a_value_or_a_usage_error(text):
    try:
        assert isinstance(parse_literal(text), int | float | complex | list | tuple)
    except tb.UsageError as error:
        assert "cannot read" in str(error)


def test_a_literal_is_never_executed():
    with pytest.raises(tb.UsageError):
        parse_literal("__import__('os').getpid()")


@given(st.lists(st.tuples(st.slices(6), st.slices(5)), min_size=1, max_size=4))
def test_regions_keep_contents_and_sharing(slices):
    whole = np.arange(30).reshape(6, 5)
    originals = {position: whole[index] for position, index in enumerate(slices)}
    copies = from_regions(*to_regions(originals))
    for position, original in originals.items():
        assert np.array_equal(copies[position], original)
        assert np.shares_memory(copies[position], copies[0]) == np.shares_memory(original, originals[0])
