"""The `shape` dialect on tensors of extents."""

import numpy as np
import pytest
from interpret.snippets import assert_gives, assert_undefined, assert_unsupported

SHAPE = "tensor<?xindex>"
TAKES = f"%a: {SHAPE}, %b: {SHAPE}"
BROADCAST = f"%r = shape.broadcast %a, %b : {SHAPE}, {SHAPE} -> {SHAPE} // here\nreturn %r : {SHAPE}"


@pytest.mark.parametrize(("one", "other"), [([2, 1], [3]), ([1], [0, 4]), ([5], [5])])
def test_shapes_are_broadcast_as_in_numpy(one, other):
    assert_gives([np.broadcast_shapes(one, other)], BROADCAST, one, other, takes=TAKES)


def test_shapes_that_do_not_fit_are_undefined_and_can_be_asked_about():
    assert_undefined("invalid-operand", BROADCAST, [2], [3], takes=TAKES)
    asking = f"%r = shape.is_broadcastable %a, %b : {SHAPE}, {SHAPE}\nreturn %r : i1"
    assert_gives([False], asking, [2], [3], takes=TAKES)
    assert_gives([True], asking, [2], [1], takes=TAKES)


def test_a_tensors_shape_is_taken_apart():
    body = f"""%s = shape.shape_of %t : tensor<?x3x?xf32> -> {SHAPE}
    %head, %tail = "shape.split_at"(%s, %minus1) : ({SHAPE}, index) -> ({SHAPE}, {SHAPE})
    %count = shape.num_elements %head : {SHAPE} -> index
    %last = shape.get_extent %tail, %c0 : {SHAPE}, index -> index
    return %count, %last : index, index"""
    assert_gives([6, 5], body, np.ones((2, 3, 5), np.float32), takes="%t: tensor<?x3x?xf32>")


def test_its_own_types_are_unsupported():
    assert_unsupported("own types", "%s = shape.const_shape [1] : !shape.shape")
