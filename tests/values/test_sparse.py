import tracemalloc

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from programs import LEVELS, encoding, identity, spmv

import testbench as tb
from testbench.errors import Halt
from testbench.values.scipy_matrices import is_canonical
from testbench.values.sparse import decode_sparse, encode_sparse
from testbench.values.types import parse_type

both_modes = pytest.mark.parametrize("pipeline", ["sparse-runtime", "sparse-codegen"])
RETURNED_AS = {"csr": "csr", "csc": "csc", "dcsr": "csr", "coo-aos": "coo", "coo-soa": "coo", "bsr": "bsr"}
OTHER_ENCODINGS = [
    ("i", "i : compressed", (7,)),
    ("i, j", "j : compressed, i : compressed", (4, 6)),
    ("i, j", "i : compressed, j : dense", (4, 6)),
    ("i, j", "i : dense, j : dense", (4, 6)),
    ("i, j", "i : dense, j : loose_compressed", (4, 6)),
    ("i, j", "j floordiv 3 : dense, i floordiv 2 : compressed, j mod 3 : dense, i mod 2 : dense", (4, 6)),
    ("i, j, k", "k : compressed, i : dense, j : compressed", (2, 3, 4)),
    ("i, j, k", "i : compressed(nonunique), j : singleton(nonunique), k : singleton", (2, 3, 4)),
    ("i, j, k", "i : dense, j : compressed(nonunique), k : singleton(soa)", (2, 3, 4)),
]


def sample(shape=(4, 6), dtype=np.float64):
    generator = np.random.default_rng(1)
    dense = (generator.integers(1, 9, shape) * (generator.random(shape) < 0.5)).astype(dtype)
    dense[1] = 0
    return dense


def converters(shape, element, attribute):
    """MLIR's own conversions, so that each direction of ours is checked against something else."""
    extents = "x".join(map(str, shape))
    dense, sparse = f"tensor<{extents}x{element}>", f"tensor<{extents}x{element}, {attribute}>"
    return "\n".join(
        f"""func.func @{name}(%a: {given}) -> {returned} {{
          %r = sparse_tensor.convert %a : {given} to {returned}
          return %r : {returned}
        }}"""
        for name, given, returned in (("densify", sparse, dense), ("sparsify", dense, sparse))
    )


def dense_of(value):
    return value.toarray() if sp.issparse(value) else value


@both_modes
@pytest.mark.parametrize("widths", ["", ", posWidth = 32, crdWidth = 32", ", posWidth = 16, crdWidth = 8"])
@pytest.mark.parametrize("name", LEVELS)
def test_every_scipy_format_goes_in_and_comes_out(name, widths, pipeline):
    dense = sample()
    with tb.jit(converters(dense.shape, "f64", encoding(name, widths)), pipeline) as module:
        for format_ in ("csr", "csc", "coo", "bsr", "dia", "dok", "lil"):
            assert np.array_equal(module.densify(sp.coo_array(dense).asformat(format_)), dense)
            assert np.array_equal(module.densify(sp.coo_matrix(dense).asformat(format_)), dense)
        assert not module.densify(sp.csr_array(dense.shape)).any()
        result = module.sparsify(dense)
        assert result.format == RETURNED_AS[name]
        assert np.array_equal(result.toarray(), dense)
        assert module.sparsify(dense * 0).nnz == 0


@pytest.mark.slow
@both_modes
@pytest.mark.parametrize(("dimensions", "levels", "shape"), OTHER_ENCODINGS)
def test_other_encodings_take_and_return_dense_arrays(dimensions, levels, shape, pipeline):
    dense = sample(shape)
    with tb.jit(converters(shape, "f64", encoding(levels, dimensions=dimensions)), pipeline) as module:
        assert np.array_equal(module.densify(dense), dense)
        assert np.array_equal(module.sparsify(dense), dense)


@both_modes
def test_two_of_four(pipeline):
    dense = np.array([[1.0, 0, 0, 2, 0, 0, 0, 0], [0, 0, 3, 0, 4, 5, 0, 0]])
    source = converters(dense.shape, "f64", encoding("i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4]"))
    tb.run(source, pipeline, entry="densify", args=(dense,)).assert_close(dense)
    with pytest.raises(tb.UsageError, match="more than 2 entries"):
        tb.run(source, pipeline, entry="densify", args=(dense + 1,))


@pytest.mark.slow
@both_modes
@pytest.mark.parametrize(
    ("element", "dtype"),
    [
        ("f32", np.float32),
        ("f16", np.float16),
        ("bf16", ml_dtypes.bfloat16),
        ("i8", np.int8),
        ("i16", np.int16),
        ("i32", np.int32),
        ("i64", np.int64),
        ("complex<f32>", np.complex64),
        ("complex<f64>", np.complex128),
    ],
)
def test_element_types(element, dtype, pipeline):
    dense = sample(dtype=dtype)
    with tb.jit(converters(dense.shape, element, encoding("csr")), pipeline) as module:
        result = module.sparsify(dense)
        assert result.dtype == dtype
        assert np.array_equal(module.densify(result), dense)


@both_modes
@pytest.mark.parametrize("name", ["csr", "csc", "dcsr", "coo-aos", "coo-soa"])
def test_unsorted_indices_and_duplicates_leave_the_matrix_as_it_was(name, pipeline, isolate):
    matrix = sp.csr_array(([1.0, 2.0, 3.0, 4.0], [2, 0, 2, 1], [0, 3, 3, 4]), shape=(3, 3))
    x, y = np.array([1.0, 10.0, 100.0]), np.ones(3)
    tb.run(spmv(name), pipeline, entry="spmv", args=(matrix, x, y), isolate=isolate).assert_close([403, 1, 41])
    assert matrix.indices.tolist() == [2, 0, 2, 1]
    assert y.tolist() == [1, 1, 1]


@both_modes
def test_a_kernel_that_updates_or_frees_its_argument_leaves_the_callers_alone(pipeline, isolate):
    type_ = f"tensor<?x?xf64, {encoding('csr', ', posWidth = 32, crdWidth = 32')}>"
    source = f"""func.func @negate(%a: {type_}) -> ({type_}, {type_}) {{
      %r = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}}
          outs(%a : {type_}) {{
      ^bb0(%v: f64):
        %n = arith.negf %v : f64
        linalg.yield %n : f64
      }} -> {type_}
      return %r, %r : {type_}, {type_}
    }}
    func.func @consume(%a: {type_}) {{
      bufferization.dealloc_tensor %a : {type_}
      return
    }}
    func.func @values(%a: {type_}) -> memref<?xf64> {{
      %v = sparse_tensor.values %a : {type_} to memref<?xf64>
      return %v : memref<?xf64>
    }}"""
    matrix = sp.csr_array(sample())
    with tb.jit(source, pipeline, isolate=isolate) as module:
        for _ in range(20):
            assert all(np.array_equal(result.toarray(), -sample()) for result in module.negate(matrix))
            module.consume(matrix)
            assert np.array_equal(module.values(matrix), matrix.data)
    assert np.array_equal(matrix.toarray(), sample())


def test_in_process_spmv_does_not_copy_the_matrix():
    matrix = sp.csr_array(np.ones((500, 2000)))
    with tb.jit(spmv("csr", ", posWidth = 32, crdWidth = 32"), "sparse-codegen", isolate=False) as module:
        module.spmv(matrix, np.ones(2000), np.zeros(500))
        tracemalloc.start()
        result = module.spmv(matrix, np.ones(2000), np.zeros(500))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert np.all(result == 2000)
    assert peak < matrix.indices.nbytes / 10


def test_a_dimension_of_size_zero():
    args = (sp.csr_array((3, 0)), np.ones(0), np.ones(3))
    tb.run(spmv(), "sparse-codegen", entry="spmv", args=args).assert_close(np.ones(3))
    assert tb.run(spmv(), "sparse-runtime", entry="spmv", args=args).status == "unsupported"


@both_modes
@pytest.mark.parametrize("name", LEVELS)
def test_an_empty_tensor_that_was_never_filled(name, pipeline):
    type_ = f"tensor<4x6xf64, {encoding(name)}>"
    source = f"func.func @f() -> {type_} {{ %e = tensor.empty() : {type_} return %e : {type_} }}"
    tb.run(source, pipeline, entry="f").assert_close(np.zeros((4, 6)))


@pytest.mark.parametrize(("element", "dtype"), [("complex<f64>", complex), ("i32", np.int32)])
def test_types_that_the_runtime_library_lacks_are_unsupported(element, dtype):
    source = identity(f"tensor<4x6x{element}, {encoding('csr', ', posWidth = 32, crdWidth = 16')}>")
    assert tb.run(source, "sparse-runtime", entry="f", args=(sample(dtype=dtype),)).status == "unsupported"
    tb.run(source, "sparse-codegen", entry="f", args=(sample(dtype=dtype),)).assert_close(sample())


@pytest.mark.parametrize(
    ("levels", "widths", "matrix", "complaint"),
    [
        ("csr", ", crdWidth = 8", sp.csr_array(np.eye(1, 300, 256)), "coordinate 256, which overflows crdWidth"),
        ("coo-aos", ", posWidth = 8", sp.csr_array(np.ones((16, 16))), "position 256, which overflows posWidth"),
        ("csr", "", sp.csr_array(np.eye(2, dtype=np.float32)), "dtype float32"),
        ("bsr", "", sp.csr_array(np.eye(3)), "blocks of 2"),
        ("csr", "", sp.csr_array(([1.0], [5], [0, 1]), shape=(1, 2)), "outside its shape"),
    ],
)
def test_a_bad_matrix_is_named(levels, widths, matrix, complaint):
    with pytest.raises(tb.UsageError, match=f"%a.*{complaint}"):
        tb.run(spmv(levels, widths), "sparse-codegen", entry="spmv", args=(matrix, [1], [1]))


def test_the_top_half_of_a_narrow_width_is_usable():
    matrix, x = sp.csr_array(np.ones((1, 255))), np.arange(255.0)
    source = spmv("csr", ", posWidth = 8, crdWidth = 8")
    tb.run(source, "sparse-codegen", entry="spmv", args=(matrix, x, [0])).assert_close(matrix @ x)


@pytest.mark.parametrize(
    ("positions", "coordinates", "complaint"),
    [([0, 1, 2], [0, 9], "coordinate 9"), ([0, 2, 2], [1, 0], "out of order"), ([0, 2, 2], [1, 1], "twice")],
)
def test_a_malformed_result_is_a_mismatch(positions, coordinates, complaint):
    type_, parts = f"tensor<2x2xf64, {encoding('csr')}>", "(tensor<3xindex>, tensor<2xindex>), tensor<2xf64>"
    source = f"""func.func @f(%p: tensor<3xindex>, %c: tensor<2xindex>, %v: tensor<2xf64>) -> {type_} {{
      %r = sparse_tensor.assemble (%p, %c), %v : {parts} to {type_}
      return %r : {type_}
    }}"""
    outcome = tb.run(source, "sparse-codegen", entry="f", args=(positions, coordinates, [1, 2]))
    assert outcome.status == "mismatch"
    assert complaint in outcome.message


def parsed(dimensions, levels, shape):
    printed = encoding(levels, dimensions=dimensions).replace("(i", "(d0").replace(" i ", " d0 ")
    for name, number in (("j", 1), ("k", 2)):
        for before, after in ((" ", " "), ("(", " "), (" ", ","), (" ", ")")):
            printed = printed.replace(f"{before}{name}{after}", f"{before}d{number}{after}")
    return parse_type(f"tensor<{'x'.join(map(str, shape))}xi32, {printed}>")


ALL_ENCODINGS = OTHER_ENCODINGS + [("i, j", name, (4, 6)) for name in LEVELS]


@given(st.data(), st.sampled_from(ALL_ENCODINGS))
def test_packing_and_expanding_are_inverse(data, choice):
    dense = data.draw(arrays(np.int32, choice[2], elements=st.sampled_from([0, 0, 1, -2, 3])))
    type_ = parsed(*choice)
    assert np.array_equal(dense_of(decode_sparse(encode_sparse(dense, type_), type_)), dense)


@given(st.data(), st.sampled_from(ALL_ENCODINGS))
def test_damaged_storage_is_reported_or_read_but_never_trusted(data, choice):
    type_ = parsed(*choice)
    storage = encode_sparse(sample(choice[2], np.int32), type_)
    for array in storage["positions"] + storage["coordinates"]:
        if array is not None and data.draw(st.booleans()):
            array[data.draw(st.integers(0, len(array) - 1))] = data.draw(st.sampled_from([0, 3, 50, 2**63, 2**64 - 1]))
    try:
        assert dense_of(decode_sparse(storage, type_)).shape == choice[2]
    except Halt as halt:
        assert halt.status == "mismatch"


def test_an_empty_tensor_with_a_loose_level_below_a_compressed_one():
    source = identity(f"tensor<3x4xf64, {encoding('i : compressed, j : loose_compressed')}>")
    tb.run(source, "sparse-runtime", entry="f", args=(np.zeros((3, 4)),)).assert_close(np.zeros((3, 4)))


@pytest.mark.parametrize("pipeline", ["sparse-codegen", "sparse-runtime"])
@pytest.mark.parametrize("indices", [[2, 0, 1], [1, 1, 1]])
def test_a_stale_flag_is_not_believed(indices, pipeline):
    matrix = sp.csr_array([[1.0, 0, 2], [0, 3, 0]])
    assert matrix.has_canonical_format
    matrix.indices[:] = indices
    source = identity(f"tensor<2x3xf64, {encoding('csr')}>")
    tb.run(source, pipeline, entry="f", args=(matrix,), expect=matrix.toarray()).assert_ok()


@given(
    rows=st.lists(st.lists(st.integers(0, 4), max_size=3), min_size=1, max_size=4),
    kind=st.sampled_from([sp.csr_array, sp.csc_array, sp.csr_matrix]),
    stale_flag=st.booleans(),
)
def test_a_matrix_is_canonical_if_its_indices_rise_whatever_its_flag_says(rows, kind, stale_flag):
    indices = [index for row in rows for index in row]
    pointers = np.cumsum([0, *map(len, rows)])
    shape = (5, len(rows)) if kind is sp.csc_array else (len(rows), 5)
    matrix = kind((np.ones(len(indices)), indices, pointers), shape=shape)
    matrix.has_canonical_format = stale_flag
    assert is_canonical(matrix) == all(row == sorted(set(row)) for row in rows)
    assert matrix.indices.tolist() == indices


def test_the_stored_zeros_of_diagonals_are_kept():
    matrix = sp.dia_array(([[1.0, 0, 3], [9, 0, 5]], [0, 1]), shape=(3, 3))
    outcome = tb.run(identity(f"tensor<3x3xf64, {encoding('csr')}>"), "sparse-codegen", entry="f", args=(matrix,))
    outcome.assert_close(matrix.toarray())
    assert outcome.values[0].nnz == matrix.nnz == 5


@pytest.mark.parametrize(("part", "value"), [("indices", [0, 9]), ("indptr", [0, 2]), ("data", [1.0])])
def test_a_broken_matrix_is_the_callers_mistake_as_an_argument_or_an_expected_value(part, value):
    broken, source = sp.csr_array(np.eye(2)), identity(f"tensor<2x2xf64, {encoding('csr')}>")
    setattr(broken, part, np.array(value))
    for call in ({"args": (broken,)}, {"args": (np.eye(2),), "expect": broken}):
        with pytest.raises(tb.UsageError, match=r"invalid indptr|outside its shape"):
            tb.run(source, "sparse-codegen", entry="f", **call)
