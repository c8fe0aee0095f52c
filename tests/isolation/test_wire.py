import socket

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from testbench.isolation import wire

some_arrays = arrays(st.sampled_from(["u1", "i8", "f2", "c16"]), array_shapes(min_dims=0, min_side=0, max_side=3))
messages = st.recursive(
    st.none()
    | st.integers()
    | st.text(max_size=5)
    | st.binary(max_size=5)
    | some_arrays
    | some_arrays.map(np.transpose),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=6,
)


@given(messages)
def test_messages_round_trip(message):
    near, far = socket.socketpair()
    with near, far:
        wire.send(near, message)
        np.testing.assert_equal(wire.receive(far), message)
