"""A job that runs twice gets the same inputs twice."""

import io
import pickle

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from programs import LOWER, SCALE, command, identity, lit_verdict, spmv

import testbench as tb
from testbench.values.views import copied_arguments, pack_views, unpack_views

STRIDED = "memref<2xf32, strided<[?], offset: ?>>"
# It returns what it read through %b, which is 7 only if the arguments overlap, and the stride of %b.
OBSERVER = f"""
func.func @f(%a: {STRIDED}, %b: {STRIDED}) -> (f32, index) {{
  %first = arith.constant 0 : index
  %second = arith.constant 1 : index
  %seven = arith.constant 7.0 : f32
  memref.store %seven, %a[%second] : {STRIDED}
  %seen = memref.load %b[%first] : {STRIDED}
  %base, %offset, %size, %stride = memref.extract_strided_metadata %b : {STRIDED} -> memref<f32>, index, index, index
  return %seen, %stride : f32, index
}}"""
OVERWRITE = """
func.func @f(%a: memref<2xf64>) {
  %first = arith.constant 0 : index
  %other = arith.constant 666.0 : f64
  memref.store %other, %a[%first] : memref<2xf64>
  return
}"""


def overlapping_call():
    memory = np.zeros(8, np.float32)
    return {"entry": "f", "args": (memory[0:2], memory[1:5:3])}


def test_a_reference_sees_the_overlap_and_the_strides(isolate):
    call = overlapping_call()
    outcome = tb.run(OBSERVER, LOWER, reference=LOWER, isolate=isolate, **call)
    assert (outcome.status, outcome.values) == ("ok", (7, 3))
    assert not call["args"][0].any()


def test_sweeps_and_comparisons_see_them():
    swept = tb.sweep(OBSERVER, f"canonicalize,{LOWER}", vary={"top-down": None}, time=True, **overlapping_call())
    compared = tb.compare(OBSERVER, LOWER, toolchains=[None, None], **overlapping_call())
    outcomes = [*(result.outcome for result in swept.results), *compared.outcomes]
    assert [outcome.values for outcome in outcomes] == [(7, 3)] * 4


@pytest.mark.slow
def test_a_reduction_sees_them():
    fails_if_they_overlap = OBSERVER.replace(
        "  return", '  %apart = arith.cmpf une, %seen, %seven : f32\n  cf.assert %apart, "they overlap"\n  return'
    )
    assert tb.reduce(fails_if_they_overlap, LOWER, **overlapping_call()).status == "crash"


def test_a_saved_test_sees_them_also_after_pickling(tmp_path):
    outcome = pickle.loads(pickle.dumps(tb.run(OBSERVER, LOWER, expect=(7, 3), **overlapping_call())))
    tb.save(outcome, test := tmp_path / "a: b.mlir")
    assert lit_verdict(test) == "PASS"
    test.write_text(test.read_text().replace("views.npz:1", "views.npz:0"))
    assert lit_verdict(test) == "FAIL"


def test_a_saved_argument_stays_read_only(tmp_path):
    frozen = np.ones(2)
    frozen.flags.writeable = False
    tb.save(tb.run(OVERWRITE, LOWER, entry="f", args=(frozen,), sanitize=True), test := tmp_path / "t.mlir")
    assert "input-written" in command("lit", test, "-v").stdout


@pytest.mark.parametrize(
    "damage", [{"layout0": [0, 0, 1, 1000, 8]}, {"layout0": [5, 0, 1]}, {"dtype0": "O"}, {"layout0": 1.5}]
)
def test_a_damaged_file_of_views_is_refused(damage, tmp_path):
    np.savez(tmp_path / "v.npz", **pack_views({0: np.ones(2)}) | damage)
    (tmp_path / "f.mlir").write_text(OVERWRITE)
    done = command("run", "f.mlir", "--entry=f", "--arg=v.npz:0", cwd=tmp_path)
    assert (done.returncode, done.stderr[:27]) == (2, "error: cannot read v.npz:0:")


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a[::-1], lambda a: ([a[:1].reshape(()), 1],)])
def test_expected_values_are_fixed_before_the_call(view, isolate):
    array = np.ones(2)
    assert tb.run(OVERWRITE, LOWER, entry="f", args=(array,), expect=view(array), isolate=isolate).status == "mismatch"
    assert array[0] == 666


def test_an_outcome_keeps_its_arguments_when_the_caller_reuses_them(tmp_path):
    matrix, vector = sp.csr_array(np.eye(2)), [1.0, 2.0]
    outcome = tb.run(spmv(), "sparse-codegen", entry="spmv", args=(matrix, vector, np.zeros(2)))
    matrix.data[:], vector[0] = 5, 9
    tb.save(outcome, test := tmp_path / "t.mlir")
    assert lit_verdict(test) == "PASS"


def test_a_failed_jit_call_is_saved_with_the_arguments_from_before_it(tmp_path):
    frees_its_argument = OVERWRITE.replace("  return", "  memref.dealloc %a : memref<2xf64>\n  return")
    with tb.jit(frees_its_argument, LOWER, sanitize=True, isolate=False) as module, pytest.raises(tb.Failed) as failure:
        module.f(np.ones(2))
    tb.save(failure.value.outcome, test := tmp_path / "t.mlir")
    assert "--arg=[1.0, 1.0]" in test.read_text()


def test_bfloat16_views(tmp_path):
    array = np.arange(4).astype(ml_dtypes.bfloat16)[::2]
    outcome = tb.run(identity("memref<2xbf16>"), LOWER, entry="f", args=(array,), reference=LOWER)
    outcome.assert_close([0, 2])
    tb.save(outcome, test := tmp_path / "t.mlir")
    assert lit_verdict(test) == "PASS"


def test_an_expected_value_that_cannot_be_copied_is_a_usage_error():
    with pytest.raises(tb.UsageError, match="array of numbers"):
        tb.run(SCALE, "end-to-end", entry="scale", args=([1], 2), expect=(n for n in [2]))


def through_a_file(arrays):
    np.savez(file := io.BytesIO(), **pack_views(arrays))
    file.seek(0)
    return unpack_views(np.load(file))


@pytest.mark.parametrize("copy", [through_a_file, lambda arrays: copied_arguments(list(arrays.values()), arrays)])
@given(st.lists(st.tuples(st.slices(6), st.slices(5), st.booleans()), min_size=1, max_size=4))
def test_a_copy_keeps_all_that_code_can_observe(copy, choices):
    whole = np.arange(30).reshape(6, 5)
    originals = {position: whole[rows, columns] for position, (rows, columns, _) in enumerate(choices)}
    for array, (*_, is_writable) in zip(originals.values(), choices, strict=True):
        array.flags.writeable = is_writable
    copies = copy(originals)
    for position, original in originals.items():
        copied = copies[position]
        assert np.array_equal(copied, original)
        assert not np.shares_memory(copied, whole)
        assert copied.flags.writeable == original.flags.writeable
        assert np.shares_memory(copied, copies[0]) == np.shares_memory(original, originals[0])
        if original.size:
            assert (copied.strides, copied.ctypes.data % 64) == (original.strides, original.ctypes.data % 64)
