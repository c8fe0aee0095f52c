import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp

import testbench as tb
from testbench.checks.numeric import compare


def difference(actual, expected, rtol=None, atol=None):
    return compare([actual if sp.issparse(actual) else np.asarray(actual)], [], [expected], rtol, atol)


@pytest.mark.parametrize(
    ("dtype", "close", "far"),
    [
        (ml_dtypes.bfloat16, 1e-2, 1e-1),
        (np.float16, 1e-3, 2e-2),
        (np.float32, 1e-5, 1e-4),
        (np.complex128, 1e-12, 1e-9),
    ],
)
def test_default_tolerances_follow_the_results_dtype(dtype, close, far):
    actual = np.array([1, 2, 4], dtype)
    assert difference(actual, np.array([1, 2, 4]) * (1 + close)) is None
    assert "3 of 3" in difference(actual, np.array([1, 2, 4]) * (1 + far))


def test_a_correct_long_f32_sum_passes():
    generator = np.random.default_rng(0)
    a, x = generator.standard_normal((512, 4096), np.float32), generator.standard_normal(4096, np.float32)
    assert difference(np.cumsum(a * x, axis=1)[:, -1], a @ x) is None


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (np.float32([0, 0]), [1e-12, 2e-12]),
        (np.float32([1e9, 2]), [1e9, 1]),
        ([np.nan], [1.0]),
        ([1.0], [np.nan]),
        ([np.inf], [-np.inf]),
        ([1e300], [np.inf]),
        ([complex(np.nan, 1)], [complex(np.nan, 2)]),
        ([1 + 1j], [1.0]),
        ([2**62 + 1], [2**62]),
        ([2**62 + 1], [float(2**62)]),
        ([1], [1.5]),
        ([True], [False]),
        ([1.0, 1.0], 1.0),
        (np.ones((2, 1)), np.ones(2)),
    ],
)
def test_differences_that_are_easy_to_miss(actual, expected):
    assert difference(actual, expected) is not None


def test_nan_and_infinity_match_themselves():
    assert difference([np.nan, np.inf, -np.inf, 0.0], [np.nan, np.inf, -np.inf, -0.0]) is None


def test_the_message_has_the_count_the_worst_element_and_its_index():
    message = difference([[1.0, 2.5], [9.0, 4.0]], [[1, 2], [3, 4]])
    assert "2 of 4 elements differ" in message
    assert "index (1, 0): got 9.0, expected 3" in message


def test_explicit_tolerances():
    assert difference([1.0], [1.1], atol=0.2) is None
    assert difference([1.0], [1.1], rtol=0.1) is None
    assert difference([1.0], [1 + 1e-15], rtol=0) is not None


def test_huge_sparse_results_are_compared_without_making_them_dense():
    def matrix(rows, values):
        return sp.coo_array((values, (rows, rows)), shape=(10**8, 10**8))

    assert difference(matrix([5, 7], [1.0, 0.0]), matrix([5, 5], [0.5, 0.5])) is None
    assert "index (9, 9): got 0.0, expected 2.0" in difference(matrix([5], [1.0]), matrix([5, 9], [1.0, 2.0]))


def test_sparse_against_dense():
    assert difference(sp.csr_array(np.eye(2)), np.eye(2)) is None
    assert difference(np.eye(2), sp.csr_matrix(np.ones((2, 2)))) is not None


def test_the_number_of_values_must_match():
    assert "2 result(s)" in compare([np.float32(1), np.float32(2)], [], [1], None, None)


@pytest.mark.parametrize(
    ("expected", "rtol"), [((), None), (("1",), None), ((None,), None), ((1,), np.nan), ((1,), -1)]
)
def test_a_comparison_that_means_nothing_is_an_error(expected, rtol):
    with pytest.raises(tb.UsageError):
        compare([np.float32(1)], [], expected, rtol, None)
