import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from programs import LOWER, command, encoding, identity, lit_verdict

import testbench as tb
from testbench.checks.numeric import compare
from testbench.checks.printed import printed_difference
from testbench.checks.standard import Standard
from testbench.checks.tolerance import PRECISIONS, _is_residue
from testbench.passes import PythonPass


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
        (np.float32([-1e9, -1e9, -1e9, 7000, -99]), [-1e9, -1e9, -1e9, 0.1, 0.2]),
        (np.float32([1e9, 2e9, 3e9, 4e9, 0.101]), [1e9, 2e9, 3e9, 4e9, 0.1]),
        (np.float32([-1e9, -1e9, 1e-9]), [-1e9, -1e9, 0]),
        (np.float32([-999, -999, 0.01]), [-999, -999, 0]),
        (np.float32([1e9, 1e7, 1e5, 1e3, 10, 0.101]), [1e9, 1e7, 1e5, 1e3, 10, 0.1]),
        (np.float32([1, 2, 3, 0]), [1, 2, 3, 1e-9]),
        (np.uint64([2**63 + 1, 1]), [2**63 + 2, 1.0]),
        ([1], [2**64 + 1]),
        ([1], [np.nan]),
        ([1], [1 + 1j]),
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


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (np.float32([1, 2, 1e-7]), [1, 2, 0]),
        (np.float32([3.3, 1.1, 2.2, -(2.0**-23)]), [3.3, 1.1, 2.2, 2.0**-24]),
        (np.float32([50, -30, 0.4001]), [50, -30, 0.4]),
        (np.float16([1, 0, 1e-7]), [1, 1e-12, 1e-7]),
    ],
)
def test_rounding_that_is_easy_to_take_for_a_difference(actual, expected):
    assert difference(actual, expected) is None


@pytest.mark.parametrize("seed", range(20))
def test_correct_long_sums_pass_beside_sentinels_and_a_wrong_one_does_not(seed):
    generator = np.random.default_rng(seed)
    terms = generator.standard_normal((256, 2048), np.float32)
    got, want = np.cumsum(terms, axis=1)[:, -1], terms.sum(axis=1, dtype=float)
    got, want = (np.concatenate([side, np.full(1000, -1e9, side.dtype)]) for side in (got, want))
    assert difference(got, want) is None
    got[seed] += 0.02
    assert f"index ({seed},)" in difference(got, want)


def test_a_small_bf16_is_no_residue_just_for_having_few_bits():
    expected = np.array([1e-20, 1e-11, 5e-12], ml_dtypes.bfloat16)
    assert "index (0,)" in difference(expected * np.array([0.5, 1, 1], expected.dtype), expected)
    expected[0] = 2.0**-60
    assert difference(expected * np.array([0, 1, 1], expected.dtype), expected) is None


# The powers of ten that the ordinary elements may have, a sentinel, and a relative error that rounding cannot explain.
FLOATS = {
    np.float16: (range(-3, 2), -6e4, 0.1),
    ml_dtypes.bfloat16: (range(-20, 20), -3e38, 0.5),
    np.float32: (range(-20, 20), -3e38, 1e-3),
    np.complex64: (range(-20, 20), -3e38, 1e-3),
    np.float64: (range(-200, 200), -1e308, 1e-9),
    np.complex128: (range(-200, 200), -1e308, 1e-9),
}


@st.composite
def float_arrays(draw):
    """Expected values, and a relative error to plant in them."""
    dtype = draw(st.sampled_from(list(FLOATS)))
    powers, largest, error = FLOATS[dtype]
    scale = 10.0 ** draw(st.sampled_from(powers))
    sentinel = draw(st.sampled_from([largest, min(scale * 1e9, -largest)]))
    ordinary = st.floats(1, 3).map(scale.__mul__) | st.floats(-3, -1).map(scale.__mul__)
    sentinels = st.just(sentinel) | st.floats(0.5, 1).map(sentinel.__mul__)
    others = st.lists(ordinary | sentinels | st.sampled_from([0.0, np.nan, np.inf]), max_size=40)
    return np.array(draw(st.permutations([draw(ordinary), *draw(others)])), dtype), scale, error


@pytest.mark.slow
@settings(max_examples=400)
@given(float_arrays(), st.data())
def test_a_wrong_float_is_found_in_any_place_beside_anything(drawn, data):
    expected, scale, error = drawn
    position = data.draw(st.integers(0, len(expected) - 1))
    right = complex(expected[position]).real
    # A tiny number with few significant bits is taken for the rounding residue of a sum that cancelled.
    assume(not (0 < abs(right) < 1e-4 and _is_residue(np.abs(right), PRECISIONS[expected.dtype.name])))
    actual = expected.copy()
    actual[position] = right * (1 - error) if right and np.isfinite(right) else scale
    assert f"1 of {len(expected)} elements differ" in difference(actual, expected)
    assert f"index ({position},)" in difference(actual, expected)


@pytest.mark.slow
@settings(max_examples=200)
@given(float_arrays())
def test_floats_that_are_off_by_a_rounding_pass_beside_anything(drawn):
    expected, *_ = drawn
    with np.errstate(invalid="ignore"):
        rounded = expected * (1 - ml_dtypes.finfo(expected.dtype).eps)
    assert difference(np.where(np.isfinite(expected), rounded, expected).astype(expected.dtype), expected) is None


@pytest.fixture(scope="module")
def integer_identities():
    types = [f"tensor<?x{element}>" for element in ("i8", "i16", "i32", "i64", "index")]
    outcomes = {}
    for type_, bits in zip(types, (8, 16, 32, 64, 64), strict=True):
        numbers = [0, 1, 2 ** (bits - 1) - 1, 2 ** (bits - 1), 2**bits - 1, 2**bits - 3, -5, -(2 ** (bits - 1))]
        outcomes[type_] = tb.run(identity(type_), "end-to-end", entry="f", args=(numbers,)), numbers, bits
    return list(outcomes.values())


@settings(max_examples=200)
@given(st.data())
def test_integers_agree_if_their_bits_do_and_not_otherwise(integer_identities, data):
    outcome, numbers, bits = data.draw(st.sampled_from(integer_identities))
    readings = [[number % 2**bits, (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)] for number in numbers]
    expected = [data.draw(st.sampled_from(pair)) for pair in readings]
    outcome.assert_close(expected)
    position = data.draw(st.integers(0, len(numbers) - 1))
    # A flipped bit, or a number that the type cannot hold.
    flipped = st.integers(0, bits - 1).map(lambda bit: expected[position] ^ 1 << bit)
    expected[position] = data.draw(flipped | st.just(readings[position][0] + 2**bits))
    with pytest.raises(tb.Failed, match=f"1 of 8 .* index \\({position},\\)"):
        outcome.assert_close(expected)


@pytest.mark.parametrize(
    ("type_", "argument", "expected", "status"),
    [
        ("i8", 255, 255, "ok"),
        ("i4", 15, 15, "ok"),
        ("i1", 1, -1, "ok"),
        ("i64", 2**64 - 1, 2**64 - 1, "ok"),
        ("memref<1xi8>", np.uint8([255]), ([-1], [-1]), "ok"),
        ("si8", -1, 255, "mismatch"),
        ("ui8", 255, -1, "mismatch"),
    ],
)
def test_only_a_signless_integer_has_two_readings(type_, argument, expected, status):
    assert tb.run(identity(type_), LOWER, entry="f", args=(argument,), expect=expected).status == status


def test_large_literals_and_unsigned_files_on_the_command_line(tmp_path):
    (tmp_path / "f.mlir").write_text(identity("tensor<?xi64>", "tensor<?xi8>"))
    np.save(tmp_path / "bytes.npy", np.uint8([255, 1]))
    large = "[11400714819323198485, 1]"
    flags = [f"--arg={large}", "--arg=bytes.npy", f"--expect={large}", "--expect=bytes.npy", "--save=t.mlir"]
    done = command("run", "f.mlir", "-p", "end-to-end", "--entry=f", *flags, cwd=tmp_path)
    assert (done.returncode, str(11400714819323198485 - 2**64) in done.stdout) == (0, True)
    assert lit_verdict(tmp_path / "t.mlir") == "PASS"


def test_a_sparse_shape_whose_size_overflows():
    def matrix(value):
        return sp.coo_array(([value], ([4], [2**62 - 1])), shape=(5, 2**62))

    source = identity(f"tensor<?x?xf64, {encoding('csr')}>")
    tb.run(source, "sparse-codegen", entry="f", args=(matrix(1.0),), expect=matrix(1.0)).assert_ok()
    outcome = tb.run(source, "sparse-codegen", entry="f", args=(matrix(1.0),), expect=matrix(2.0))
    assert f"index (4, {2**62 - 1})" in outcome.message
    assert "tb-wrong" in outcome._repr_html_()


@pytest.mark.parametrize(
    ("got", "wanted", "standard", "agrees"),
    [
        ("1000000", "1000020", Standard(atol=0), False),
        ("1000000", "1000020", Standard(atol=20), True),
        ("18446744073709551615", "18446744073709551614", Standard(), False),
        ("( 1, 1e-09 )", "( 1, 0 )", Standard(), True),
        ("1e-09", "0", Standard(), False),
        ("( -1e+09, -1e+09, 7000.5 )", "( -1e+09, -1e+09, 0.1 )", Standard(), False),
        ("1.00001\n-nan", "1\nnan", Standard(), True),
        ("-0", "0", Standard(), True),
        ("-0", "0", Standard(signed_zeros=True), False),
        ("nse = 3", "nse = 4", Standard(atol=5), False),
        ("1\n2", "1", Standard(), False),
        ("a 1", "b 1", Standard(), False),
    ],
)
def test_printed_numbers(got, wanted, standard, agrees):
    assert (printed_difference(got, wanted, standard) is None) == agrees


@given(st.lists(st.tuples(st.floats(width=32), st.sampled_from([1, 1, 1 + 1e-5, 1.01, -1])), min_size=1, max_size=6))
def test_printed_numbers_get_the_verdict_of_arrays(pairs):
    got, wanted = [f"{number * factor:.5e}" for number, factor in pairs], [f"{number:.5e}" for number, _ in pairs]
    with np.errstate(over="ignore"):
        as_arrays = difference(np.float32(got), np.float32(wanted))
    assert (printed_difference(" ".join(got), " ".join(wanted), Standard()) is None) == (as_arrays is None)


CEILING = """
func.func @main(%x: f64) -> f64 {
  %y = math.ceil %x : f64
  return %y : f64
}"""


def test_the_sign_of_zero_counts_against_a_reference_and_never_against_expect(tmp_path):
    def loses_the_sign(module):
        from mlir import ir

        function = module.body.operations[0]
        ceiling, end = function.regions[0].blocks[0].operations
        with module.context, end.location, ir.InsertionPoint(end):
            absolute = ir.Operation.create("math.absf", [ceiling.result.type], [ceiling.result])
        end.operands[0] = absolute.result

    call = {"entry": "main", "args": (-0.75,)}
    tb.run(CEILING, LOWER, expect=0.0, reference=LOWER, **call).assert_ok()
    faulty = PythonPass(loses_the_sign) + LOWER
    outcome = tb.run(CEILING, faulty, reference=LOWER, **call)
    assert (outcome.status, "got 0.0, expected -0.0" in outcome.message) == ("mismatch", True)
    tb.run(CEILING.replace("%x :", "%x fastmath<nsz> :"), faulty, reference=LOWER, **call).assert_ok()
    tb.save(tb.run(CEILING, LOWER, reference=LOWER, **call), test := tmp_path / "t.mlir")
    assert lit_verdict(test) == "PASS"
    test.write_text(test.read_text().replace("-7.5", "7.5").replace("math.ceil", "math.floor"))
    assert lit_verdict(test) == "FAIL"
