"""Arguments and expected results as people have them: in one .npz, in .tns files, and as the names of files."""

import gzip
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import command, lit_verdict
from scipy.sparse import coo_array

import testbench as tb
from testbench.values.frostt import frostt_text, read_frostt

SUBTRACT = """
func.func @main(%left: tensor<2xf32>, %right: tensor<2xf32>, %n: i32) -> (tensor<2xf32>, i32) {
  %difference = arith.subf %left, %right : tensor<2xf32>
  return %difference, %n : tensor<2xf32>, i32
}"""
LEFT, RIGHT = np.float32([5, 7]), np.float32([1, 2])


def run_subtract(tmp_path, *flags):
    (tmp_path / "f.mlir").write_text(SUBTRACT)
    return command("run", tmp_path / "f.mlir", "-p", "end-to-end", "--entry", "main", *flags)


def test_one_npz_gives_all_arguments_and_another_all_results(tmp_path):
    given_, right, wrong = (tmp_path / f"{name} é.npz" for name in ("in", "right", "wrong"))
    np.savez(given_, LEFT, RIGHT, 3)
    np.savez_compressed(right, LEFT - RIGHT, 3)
    np.savez(wrong, LEFT - RIGHT, 4)
    assert run_subtract(tmp_path, "--arg", given_, "--expect", right).returncode == 0
    assert run_subtract(tmp_path, "--arg", given_, "--expect", wrong).returncode == 1
    assert tb.run(SUBTRACT, "end-to-end", entry="main", args=given_, expect=np.load(right)).status == "ok"
    assert tb.run(SUBTRACT, "end-to-end", entry="main", args=np.load(given_), expect=wrong).status == "mismatch"


@pytest.mark.parametrize(
    "arrays",
    [
        {"n": 3, "right": RIGHT, "left": LEFT},
        {"z": LEFT, "y": RIGHT, "x": 3},
        {"arr_2": 3, "arr_1": RIGHT, "arr_0": LEFT},
    ],
    ids=["by the names of the parameters", "as saved", "by number"],
)
def test_the_order_of_the_arrays(tmp_path, arrays):
    np.savez(tmp_path / "in.npz", **arrays)
    tb.run(SUBTRACT, entry="main", args=tmp_path / "in.npz", interpret=True).assert_close(LEFT - RIGHT, 3)


@pytest.mark.parametrize(
    ("arrays", "complaint"),
    [
        ({"arr_0": LEFT, "arr_1": RIGHT}, "nothing is given for argument 3 of 3 (%n)"),
        ({"left": LEFT, "n": 3}, "has no array 'right'"),
        ({"n": 3, "arr_0": LEFT, "arr_1": RIGHT}, "Save every array with a name, or none"),
        ({}, "it holds no arrays"),
    ],
)
def test_an_npz_that_does_not_fit_names_what_is_missing(tmp_path, arrays, complaint):
    np.savez(tmp_path / "in.npz", **arrays)
    done = run_subtract(tmp_path, "--arg", tmp_path / "in.npz")
    assert done.returncode == 2
    assert complaint in done.stderr


CSF = "#sparse_tensor.encoding<{ map = (i, j, k) -> (i : compressed, j : compressed, k : compressed) }>"
CUBE = np.zeros((2, 3, 4))
CUBE[0, 1, 2], CUBE[1, 0, 0] = 1.5, -2
ENTRIES = "1 2 3 1.5\n2 1 1 -2\n"
EXTENDED = "3 2\n2 3 4\n" + ENTRIES


def identity(shape):
    type_ = f"tensor<{shape}xf64, {CSF}>"
    return f"func.func @main(%a: {type_}) -> {type_} {{ return %a : {type_} }}"


@pytest.mark.parametrize("pipeline", ["sparse-runtime", "sparse-codegen"])
def test_scipy_gives_a_sparse_tensor_of_any_rank(pipeline):
    twice = coo_array(([1.0, -2, 0.5], ([0, 1, 0], [1, 0, 1], [2, 0, 2])), shape=CUBE.shape)
    outcome = tb.run(identity("?x?x?"), pipeline, entry="main", args=(twice,))
    outcome.assert_close(CUBE)
    outcome.assert_close(twice)
    with pytest.raises(tb.Failed, match=r"\(0, 1, 2\)"):
        outcome.assert_close(coo_array(np.minimum(CUBE, 0)))


def test_a_result_too_large_to_be_dense_comes_back_sparse():
    huge = coo_array(([1.0], ([5], [70_000], [9])), shape=(10**5,) * 3)
    outcome = tb.run(identity("?x?x?"), "sparse-codegen", entry="main", args=(huge,), expect=huge)
    assert (outcome.status, outcome.values[0].shape, outcome.values[0].nnz) == ("ok", huge.shape, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "saved",
    [
        EXTENDED.encode(),
        ENTRIES.encode(),
        b"\xef\xbb\xbf" + ("# d\u00e9j\u00e0\n\n" + EXTENDED).replace("\n", " # note\r\n").replace(" ", "\t").encode(),
        EXTENDED.rstrip().encode(),
    ],
    ids=["extended", "plain", "as people save it", "no last newline"],
)
def test_a_tns_file_is_an_argument_and_an_expected_result(tmp_path, saved):
    file, packed = tmp_path / "l'été.tns", tmp_path / "packed.TNS.gz"
    file.write_bytes(saved)
    packed.write_bytes(gzip.compress(saved))
    outcome = tb.run(identity("2x3x4"), "sparse-codegen", entry="main", args=(file,), expect=packed)
    outcome.assert_close(CUBE)
    tb.save(outcome, tmp_path / "saved.mlir")
    assert lit_verdict(tmp_path / "saved.mlir") == "PASS"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (ENTRIES + "1 1 2\n", "line 3 is '1 1 2', where the first entry calls for: index 1, index 2, index 3, value"),
        (EXTENDED.replace("1.5", "1,5"), "line 3 .* a decimal point is a dot"),
        (EXTENDED.replace("2 1 1", "2 1 5"), r"line 4 has an index outside the shape \(2, 3, 4\)"),
        ("# zero-based\n0 1 1 2\n", "line 2 has an index below 1"),
        ("1 1.5 1 2\n", "line 1 is"),
        (EXTENDED + "1 1 1 1\n", "announces 2 entries, and 3 follow"),
        ("3 2\n2 3\n" + ENTRIES, r"line 2 is '2 3', where the header should have 3 size\(s\)"),
        ("1,2,3,1.5\n", "line 1 .* with spaces between them"),
        ("# nothing\n", "neither sizes nor entries"),
        (ENTRIES.encode("utf-16").decode("latin-1"), "save it as UTF-8"),
    ],
)
def test_a_bad_tns_file_names_the_line(text, complaint):
    with pytest.raises(ValueError, match=complaint):
        read_frostt(text.splitlines(keepends=True))


@st.composite
def listed_entries(draw):
    shape = draw(st.lists(st.integers(1, 4), min_size=1, max_size=5))
    places = st.tuples(*(st.integers(0, size - 1) for size in shape))
    numbers = draw(st.sampled_from([st.integers(-(2**62), 2**62), st.floats(allow_nan=False)]))
    return shape, draw(st.dictionaries(places, numbers, min_size=1, max_size=6))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(listed_entries(), st.booleans(), st.sampled_from([" ", "\t", "  "]), st.sampled_from(["\n", "\r\n", " # x\n\n"]))
def test_any_tns_file_reads_as_written_and_survives_being_written_again(listed, has_header, space, end):
    shape, entries = listed
    rows = [[len(shape), len(entries)], shape] * has_header
    rows += [[*(index + 1 for index in place), number] for place, number in entries.items()]
    first = read_frostt("".join(space.join(map(str, row)) + end for row in rows).splitlines())
    for read in (first, read_frostt(frostt_text(first).splitlines())):
        matrix = read.fitted(tuple(shape))
        places = zip(*(axis.tolist() for axis in matrix.coords), strict=True)
        assert (list(matrix.shape), dict(zip(places, matrix.data.tolist(), strict=True))) == (shape, entries)


COPY_FILE = f"""
!Name = !llvm.ptr
func.func @main(%from: !Name, %scale: f64, %to: !Name) -> index {{
  %a = sparse_tensor.new %from : !Name to tensor<?x?x?xf64, {CSF}>
  sparse_tensor.out %a, %to : tensor<?x?x?xf64, {CSF}>, !Name
  %count = sparse_tensor.number_of_entries %a : tensor<?x?x?xf64, {CSF}>
  bufferization.dealloc_tensor %a : tensor<?x?x?xf64, {CSF}>
  return %count : index
}}"""


@pytest.mark.parametrize("how", [["-p", "sparse-runtime", "--sanitize"], ["-p", "sparse-codegen"], ["--interpret"]])
def test_a_pointer_takes_the_name_of_a_file(tmp_path, how):
    source, read, written = tmp_path / "f.mlir", tmp_path / "l'été.tns", tmp_path / "new file.tns"
    source.write_text(COPY_FILE)
    read.write_text(EXTENDED)
    done = command("run", source, *how, "--entry", "main", "--arg", read, "--arg", "2", "--arg", written, "--json")
    assert json.loads(done.stdout)["values"][0]["data"] == 2
    np.testing.assert_array_equal(read_frostt(written.read_text().splitlines()).matrix.toarray(), CUBE)


def test_a_job_with_names_can_be_saved(tmp_path):
    (tmp_path / "in.tns").write_text(EXTENDED)
    outcome = tb.run(COPY_FILE, "sparse-runtime", entry="main", args=(tmp_path / "in.tns", 1, ""), expect=2)
    assert "1 2 3 1.5" in outcome.stdout
    tb.save(outcome, tmp_path / "saved.mlir")
    assert lit_verdict(tmp_path / "saved.mlir") == "PASS"


@pytest.mark.parametrize("pipeline", ["sparse-runtime", "sparse-codegen"])
def test_a_file_that_is_not_there_is_not_blamed_on_the_compiler(tmp_path, pipeline):
    with pytest.raises(tb.UsageError, match=r"absent\.tns"):
        tb.run(COPY_FILE, pipeline, entry="main", args=(tmp_path / "absent.tns", 1, ""))


def test_only_a_name_goes_to_a_pointer_and_never_to_one_that_lowering_made(tmp_path):
    with pytest.raises(tb.UsageError, match=r"\(%from\) to @main must be a file's name"):
        tb.run(COPY_FILE, "sparse-runtime", entry="main", args=(CUBE, 1, ""))
    lowered = tb.run(identity("2x3x4"), "sparse-runtime").ir
    outcome = tb.run(lowered, entry="main", args=(tmp_path / "in.tns",))
    assert outcome.status == "unsupported"
    assert "--signature-from" in outcome.message
