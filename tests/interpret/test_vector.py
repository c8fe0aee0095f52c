import functools
import itertools
from fractions import Fraction

import numpy as np
import pytest
from bare_machine import call, program_of

import testbench as tb
from testbench.interpret.data import EITHER_ZERO
from testbench.interpret.faults import Undefined
from testbench.passes import Pipeline

DTYPES = {"f16": "f2", "f32": "f4", "i1": "?", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "index": "i8"}
CONSTANTS = "".join(f"%c{number} = arith.constant {number} : index\n" for number in range(4))


def function(name, parameters, result, body):
    """A function of `%a`, `%b` and so on, which returns `%r` if it has a result."""
    listed = ", ".join(f"%{letter}: {type_}" for letter, type_ in zip("abcd", parameters, strict=False))
    returned = f"%r : {result}" if result else ""
    return f"func.func @{name}({listed}) -> ({result or ''}) {{\n{CONSTANTS}{body}\nreturn {returned}\n}}\n"


def generic(name, parameters, result, attributes=""):
    """The parameters, result and body of a function that gives all its parameters to one operation."""
    operands = ", ".join(f"%{letter}" for letter in "abcd"[: len(parameters)])
    return (
        parameters,
        result,
        f'%r = "vector.{name}"({operands}) {{{attributes}}} : ({", ".join(parameters)}) -> {result}',
    )


def under_mask(parameters, mask, result, operation):
    letter = "abcd"[len(parameters)]
    return [*parameters, mask], result, f"%r = vector.mask %{letter} {{ {operation} }} : {mask} -> {result}"


def random_value(type_, generator):
    *sizes, element = type_.rstrip(">").rpartition("<")[2].replace("index", "i64").split("x")
    numbers = generator.integers(-1, 2, size=[int(size) for size in sizes])
    if element != "i1":
        numbers = generator.integers(-4, 6, size=numbers.shape)
    array = np.asarray(numbers).astype(DTYPES[element])
    return array if "<" in type_ else array.item()


def matmul(left, right, result):
    maps = ", ".join(f"affine_map<(i, j, k) -> ({loops})>" for loops in ("k, i", "j, k", "j, i"))
    attributes = f'indexing_maps = [{maps}], iterator_types = ["parallel", "parallel", "reduction"]'
    return f"vector.contract {{{attributes}}} %a, %b, %c : {left}, {right} into {result}"


F4, F23, F234, MASK4 = "vector<4xf32>", "vector<2x3xf32>", "vector<2x3x4xf32>", "vector<4xi1>"
MATRIX, TENSOR = "memref<4x5xf32>", "tensor<4x5xf32>"
MATMUL = ["vector<4x3xf32>", "vector<2x4xf32>", F23]
TRANSPOSED = "permutation_map = affine_map<(i, j) -> (j, i)>"
OFFSETS = "%o = arith.constant dense<[3, -1, 0, 2]> : vector<4xi32>\n"

LOWERED = {
    "broadcast": generic("broadcast", ["vector<3x1xf32>"], F234),
    "shape_cast": generic("shape_cast", [F234], "vector<6x4xf32>"),
    "transpose": generic("transpose", [F234], "vector<4x2x3xf32>", "permutation = array<i64: 2, 0, 1>"),
    "shuffle": ([F23, F23], F23, f"%r = vector.shuffle %a, %b [3, 0] : {F23}, {F23}"),
    "interleave": generic("interleave", [F23, F23], "vector<2x6xf32>"),
    "interleave_0d": generic("interleave", ["vector<f32>"] * 2, "vector<2xf32>"),
    "deinterleave": ([F4], "vector<2xf32>", f"%s, %r = vector.deinterleave %a : {F4} -> vector<2xf32>"),
    "from_elements": generic("from_elements", ["f32"] * 3, "vector<3xf32>"),
    "step": generic("step", [], "vector<3xindex>"),
    "fma": generic("fma", [F23] * 3, F23),
    "bitcast_wider": generic("bitcast", ["vector<2x4xi8>"], "vector<2x1xi32>"),
    "bitcast_narrower": generic("bitcast", [F4], "vector<8xi16>"),
    "bitcast_bits": generic("bitcast", ["vector<16xi1>"], "vector<2xi8>"),
    "extract": ([F234], "f32", f"%r = vector.extract %a[1, 2, 3] : f32 from {F234}"),
    "insert": ([F4, F234], F234, f"%r = vector.insert %a, %b[1, 2] : {F4} into {F234}"),
    "extract_slice": generic(
        "extract_strided_slice", [F234], "vector<1x2x4xf32>", "offsets = [1, 1], sizes = [1, 2], strides = [1, 1]"
    ),
    "insert_slice": generic("insert_strided_slice", [F23, F234], F234, "offsets = [1, 0, 1], strides = [1, 1]"),
    "create_mask": generic("create_mask", ["index"] * 2, "vector<3x4xi1>"),
    "constant_mask": ([], "vector<3x4xi1>", "%r = vector.constant_mask [2, 1] : vector<3x4xi1>"),
    "axpy": ([F4, "f32", F4], F4, f"%r = vector.outerproduct %a, %b, %c : {F4}, f32"),
    "masked_outerproduct": under_mask(
        ["vector<2xf32>", "vector<3xf32>", F23],
        "vector<2x3xi1>",
        F23,
        "vector.outerproduct %a, %b, %c {kind = #vector.kind<maximumf>} : vector<2xf32>, vector<3xf32>",
    ),
    "contract": (MATMUL, F23, f"%r = {matmul(*MATMUL)}"),
    "multi_reduction": (
        [F234, "vector<3xf32>"],
        "vector<3xf32>",
        f"%r = vector.multi_reduction <add>, %a, %b [0, 2] : {F234} to vector<3xf32>",
    ),
    "masked_reduction": under_mask([F4, "f32"], MASK4, "f32", f"vector.reduction <mul>, %a, %b : {F4} into f32"),
    "padded_read": ([MATRIX, "f32"], F23, f"%r = vector.transfer_read %a[%c3, %c3], %b : {MATRIX}, {F23}"),
    "transposed_read": (
        [TENSOR, "f32"],
        F23,
        f"%r = vector.transfer_read %a[%c2, %c1], %b {{{TRANSPOSED}}} : {TENSOR}, {F23}",
    ),
    "broadcast_read": (
        [MATRIX, "f32", "vector<2xi1>"],
        F23,
        "%r = vector.transfer_read %a[%c1, %c2], %b, %c "
        f"{{permutation_map = affine_map<(i, j) -> (i, 0)>, in_bounds = [true, true]}} : {MATRIX}, {F23}",
    ),
    "inner_read": (
        [TENSOR, "f32"],
        F23,
        f"%r = vector.transfer_read %a[%c1, %c1], %b {{{TRANSPOSED}}} : {TENSOR}, {F23}",
    ),
    "inner_write": ([F23, MATRIX], None, f"vector.transfer_write %a, %b[%c1, %c1] {{{TRANSPOSED}}} : {F23}, {MATRIX}"),
    "clipped_write": (
        [F23, TENSOR],
        TENSOR,
        f"%r = vector.transfer_write %a, %b[%c2, %c1] {{{TRANSPOSED}}} : {F23}, {TENSOR}",
    ),
    "masked_write": (
        [F23, MATRIX, "vector<2x3xi1>"],
        None,
        f"vector.transfer_write %a, %b[%c1, %c3], %c : {F23}, {MATRIX}",
    ),
    "load": ([MATRIX], F4, f"%r = vector.load %a[%c2, %c1] : {MATRIX}, {F4}"),
    "store": ([MATRIX, F4], None, f"vector.store %b, %a[%c2, %c1] : {MATRIX}, {F4}"),
    "gather": (
        [MATRIX, MASK4, F4],
        F4,
        f"{OFFSETS}%r = vector.gather %a[%c2, %c1][%o], %b, %c : {MATRIX}, vector<4xi32>, {MASK4}, {F4} into {F4}",
    ),
    "scatter": (
        [MATRIX, MASK4, F4],
        None,
        f"{OFFSETS}vector.scatter %a[%c2, %c1][%o], %b, %c : {MATRIX}, vector<4xi32>, {MASK4}, {F4}",
    ),
    "type_cast": (
        ["memref<4xf32>", F4],
        None,
        f"%t = vector.type_cast %a : memref<4xf32> to memref<{F4}>\nmemref.store %b, %t[] : memref<{F4}>",
    ),
}
for load, store in (("maskedload", "maskedstore"), ("expandload", "compressstore")):
    accessed = f"%a[%c2, %c1], %b, %c : {MATRIX}, {MASK4}, {F4}"
    LOWERED[load] = ([MATRIX, MASK4, F4], F4, f"%r = vector.{load} {accessed} into {F4}")
    LOWERED[store] = ([MATRIX, MASK4, F4], None, f"vector.{store} {accessed}")
for element, kinds in {
    "f32": ("add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf"),
    "i8": ("add", "mul", "minsi", "minui", "maxsi", "maxui", "and", "or", "xor"),
}.items():
    for kind in kinds:
        type_ = f"vector<5x{element}>"
        LOWERED[f"{kind}_{element}"] = generic("reduction", [type_], element, f"kind = #vector.kind<{kind}>")


def module_of(cases):
    return "".join(function(name, *case) for name, case in cases.items())


@pytest.fixture(scope="module")
def executors():
    text = module_of(LOWERED)
    with tb.jit(text, Pipeline("bufferize-identity", "lower-to-llvm")) as jit, tb.jit(text, interpret=True) as ours:
        yield jit, ours


@pytest.mark.parametrize("name", LOWERED)
def test_an_operation_does_what_the_jit_does(executors, name):
    for seed in range(3):
        seen = []
        for executor in executors:
            generator = np.random.default_rng(seed)
            arguments = [random_value(type_, generator) for type_ in LOWERED[name][0]]
            seen.append([getattr(executor, name)(*arguments), *arguments])
        for expected, got in zip(*seen, strict=True):
            np.testing.assert_array_equal(got, expected)


ROW, SCALABLE = "tensor<?xf32>", "vector<[2]xf32>"
PAD = "%p = arith.constant -1.0 : f32\n"
READ = f"vector.transfer_read %a[%b], %p {{in_bounds = [true]}} : {ROW}, {F4}"
FILLED = f"%m = memref.alloca() : {MATRIX}\nlinalg.fill ins(%a : f32) outs(%m : {MATRIX})\n"
WIDENING = ["vector<4x3xi8>", "vector<2x4xi8>", "vector<2x3xi32>"]
SCAN = f"vector.scan <add>, %a, %b {{reduction_dim = 1, inclusive = INCLUSIVE}} : {F23}, vector<2xf32>"

DEFINED = {
    "masked_contract": under_mask(MATMUL, "vector<3x2x4xi1>", F23, matmul(*MATMUL)),
    "widening_contract": (WIDENING, WIDENING[2], f"%r = {matmul(*WIDENING)}"),
    "inclusive_scan": ([F23, "vector<2xf32>"], F23, f"%r, %s = {SCAN.replace('INCLUSIVE', 'true')}"),
    "exclusive_scan": ([F23, "vector<2xf32>"], F23, f"%r, %s = {SCAN.replace('INCLUSIVE', 'false')}"),
    "sum": generic("reduction", ["vector<6xf32>"], "f32", "kind = #vector.kind<add>"),
    "product": generic("reduction", ["vector<6xf32>"], "f32", "kind = #vector.kind<mul>"),
    "largest": under_mask([F4], MASK4, "f32", f"vector.reduction <maximumf>, %a : {F4} into f32"),
    "extract": ([F4, "index"], "f32", f"%r = vector.extract %a[%b] : f32 from {F4}"),
    "half_set": (
        [],
        "vector<2xi64>",
        "%m = memref.alloca() : memref<4xi32>\n%v = arith.constant dense<1> : vector<3xi32>\n"
        "vector.store %v, %m[%c0] : memref<4xi32>, vector<3xi32>\n"
        "%w = vector.load %m[%c0] : memref<4xi32>, vector<4xi32>\n"
        "%r = vector.bitcast %w : vector<4xi32> to vector<2xi64>",
    ),
    "in_bounds": ([ROW, "index"], F4, f"{PAD}%r = {READ}"),
    "maybe_in_bounds": ([ROW, "index"], F4, f"{PAD}%r = {READ.replace('true', 'false')}"),
    "passthru": ([ROW, "index", MASK4, F4], F4, f"{PAD}%r = vector.mask %c, %d {{ {READ} }} : {MASK4} -> {F4}"),
    "permuted_mask": (
        [TENSOR, "vector<3x2xi1>"],
        F23,
        f"{PAD}%r = vector.transfer_read %a[%c0, %c1], %p, %b {{{TRANSPOSED}}} : {TENSOR}, {F23}",
    ),
    "vector_elements": (
        [F4, F4],
        "vector<3x4xf32>",
        f"%m = memref.alloca() : memref<2x{F4}>\nvector.store %a, %m[%c1] : memref<2x{F4}>, {F4}\n"
        f"%r = vector.transfer_read %m[%c0], %b : memref<2x{F4}>, vector<3x4xf32>",
    ),
    "load": (["f32", "index", "index"], F4, f"{FILLED}%r = vector.load %m[%b, %c] : {MATRIX}, {F4}"),
    "gather": (
        [TENSOR, "vector<4xindex>", MASK4, F4],
        F4,
        f"%r = vector.gather %a[%c0, %c0][%b], %c, %d : {TENSOR}, vector<4xindex>, {MASK4}, {F4} into {F4}",
    ),
    "scatter": (
        ["f32", "vector<4xindex>", MASK4, F4],
        F4,
        f"{FILLED}vector.scatter %m[%c0, %c0][%b], %c, %d : {MATRIX}, vector<4xindex>, {MASK4}, {F4}\n"
        f"%r = vector.load %m[%c0, %c0] : {MATRIX}, {F4}",
    ),
    "scalable": (
        [ROW],
        SCALABLE,
        f"{PAD}%v = vector.transfer_read %a[%c0], %p : {ROW}, vector<[4]xf32>\n"
        f"%m = memref.alloca() : memref<vector<[4]xf32>>\nmemref.store %v, %m[] : memref<vector<[4]xf32>>\n"
        "%w = memref.load %m[] : memref<vector<[4]xf32>>\n"
        f"%r = vector.scalable.extract %w[2] : {SCALABLE} from vector<[4]xf32>",
    ),
    "scalable_mask": ([], "vector<2x[2]xi1>", "%r = vector.constant_mask [1, 2] : vector<2x[2]xi1>"),
    "scalable_insert": ([F4, SCALABLE], SCALABLE, f"%r = vector.scalable.insert %a, %b[0] : {F4} into {SCALABLE}"),
    "retyping_read": (
        ["tensor<8xi8>", "i8"],
        "vector<2xi32>",
        "%r = vector.transfer_read %a[%c0], %b : tensor<8xi8>, vector<2xi32>",
    ),
}
COUNTING = np.arange(20, dtype=np.float32)
ALL = np.ones(4, bool)


@pytest.fixture(scope="module")
def run(opt_program):
    return functools.partial(call, program_of(opt_program, module_of(DEFINED)))


def test_a_masked_contraction_leaves_out_the_masked_products(run):
    generator = np.random.default_rng(0)
    left, right, start, mask = (random_value(type_, generator) for type_ in DEFINED["masked_contract"][0])
    expected = start + np.einsum("ki,jk,ijk->ji", left, right, mask)
    np.testing.assert_array_equal(run("masked_contract", left, right, start, mask).array, expected)


def test_a_contraction_widens_before_it_multiplies(run):
    result = run("widening_contract", np.full((4, 3), -128), np.full((2, 4), 127), np.ones((2, 3), int))
    assert result.array.tolist() == [[1 - 4 * 128 * 127] * 3] * 2


def test_only_an_exclusive_scan_starts_from_the_initial_value(run):
    arguments = np.float32([[1, 2, 3], [4, 5, 6]]), np.float32([10, 20])
    assert run("inclusive_scan", *arguments).array.tolist() == [[1, 3, 6], [4, 9, 15]]
    assert run("exclusive_scan", *arguments).array.tolist() == [[10, 11, 13], [20, 24, 29]]


def test_a_masked_lane_has_no_effect_on_an_extreme(run):
    assert run("largest", np.float32([np.nan, -5, -3, 9]), [False, True, True, False]).array == -3


def test_a_sum_in_any_order_lies_within_its_bound_of_the_true_sum(run):
    terms = np.float32([1e8, 0.1, -1e8, 3.3, 1e-3, 7.7])
    truth = sum(map(Fraction, terms.tolist()))
    sums = [run("sum", np.array(order), tracks_rounding=True) for order in list(itertools.permutations(terms))[::24]]
    assert len({float(total.array) for total in sums}) > 1
    assert all(abs(Fraction(float(total.array)) - truth) <= float(total.error_bounds) < 200 for total in sums)


@pytest.mark.parametrize(
    ("name", "combine", "terms"),
    [
        ("sum", np.add, [1e8, -1e8, 1, 2, 3, 4]),
        ("sum", np.add, [3e38, -3e38, 3e38, -3e38, 0, 1]),
        ("product", np.multiply, [0.1, 0.7, 3, 1.3, 9.9, 11]),
        ("product", np.multiply, [2.0**100, 2.0**-100, 2.0**100, 2.0**-100, 1, 1]),
    ],
)
def test_one_runs_bound_covers_every_other_order(run, name, combine, terms):
    ours = run(name, np.float32(terms), tracks_rounding=True)
    with np.errstate(over="ignore"):
        others = combine.accumulate(np.float32(list(itertools.permutations(terms))), axis=1)[:, -1]
    assert 0 < np.abs(others - ours.array).max() <= ours.error_bounds


@pytest.mark.parametrize(("name", "expected"), [("sum", 21), ("product", 720)])
def test_a_reduction_that_is_exact_in_every_order_has_no_tolerance(run, name, expected):
    total = run(name, COUNTING[1:7], tracks_rounding=True)
    assert (total.array, total.error_bounds) == (expected, EITHER_ZERO)


@pytest.mark.parametrize("position", [-1, 4])
def test_a_position_outside_the_vector_gives_poison(run, position):
    assert run("extract", COUNTING[:4], position).is_poison


def test_uninitialised_elements_spoil_only_what_they_become(run):
    result = run("half_set")
    assert result.is_uninitialised.tolist() == [False, True]
    assert result.array[0] == 2**32 + 1


def test_a_false_in_bounds_is_undefined(run):
    assert run("in_bounds", COUNTING[:6], 2).array.tolist() == [2, 3, 4, 5]
    with pytest.raises(Undefined) as caught:
        run("in_bounds", COUNTING[:6], 4)
    assert (caught.value.kind, caught.value.misfits) == ("out-of-bounds", [(7, 5)])


def test_masked_lanes_may_lie_out_of_bounds_and_take_the_passthru_value(run):
    result = run("passthru", COUNTING[:6], 4, [True, True, False, False], COUNTING[10:14], is_strict=True)
    assert result.array.tolist() == [4, 5, 12, 13]


def test_a_transfers_mask_is_in_the_order_of_the_source(run):
    source, mask = COUNTING.reshape(4, 5), np.array([[1, 0], [1, 1], [0, 0]], bool)
    np.testing.assert_array_equal(run("permuted_mask", source, mask).array, np.where(mask, source[:3, 1:3], -1).T)


def test_a_transfer_reads_and_pads_whole_vector_elements(run):
    result = run("vector_elements", COUNTING[:4], COUNTING[4:8])
    assert result.array[1:].tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert result.is_uninitialised[:, 0].tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("name", "arguments", "lenient"),
    [
        ("maybe_in_bounds", (COUNTING, -1), [-1, 0, 1, 2]),
        ("load", (np.float32(7), 0, 3), [7, 7, 7, 7]),
        ("gather", (COUNTING.reshape(4, 5), [0, 7, 19, 2], ALL, COUNTING[:4]), [0, 7, 19, 2]),
    ],
)
def test_only_a_strict_run_refuses_what_the_documents_leave_open(run, name, arguments, lenient):
    assert run(name, *arguments).array.tolist() == lenient
    with pytest.raises(Undefined) as caught:
        run(name, *arguments, is_strict=True)
    assert caught.value.kind == "out-of-bounds"
    assert caught.value.misfits


def test_a_load_past_the_buffer_knows_nothing_of_those_lanes(run):
    assert run("load", np.float32(7), 3, 3).is_uninitialised.tolist() == [False, False, True, True]


def test_only_the_set_lanes_of_a_gather_must_be_in_bounds(run):
    source, offsets = COUNTING.reshape(4, 5), [3, 20, 1, 0]
    assert run("gather", source, offsets, [True, False, True, True], COUNTING[8:12]).array.tolist() == [3, 9, 1, 0]
    with pytest.raises(Undefined, match="outside the shape"):
        run("gather", source, offsets, ALL, COUNTING[:4])


def test_a_scatter_must_not_repeat_an_index(run):
    with pytest.raises(Undefined, match="same index"):
        run("scatter", np.float32(0), [0, 1, 1, 2], ALL, COUNTING[:4])


@pytest.mark.parametrize("vscale", [1, 3])
def test_scalable_sizes_and_positions_grow_with_vscale(run, vscale):
    assert run("scalable", COUNTING, vscale=vscale).array.tolist() == list(range(2 * vscale, 4 * vscale))
    assert (run("scalable_mask", vscale=vscale).array != 0).tolist() == [[True] * 2 * vscale, [False] * 2 * vscale]


def test_a_part_must_fit_its_scalable_vector(run):
    assert run("scalable_insert", COUNTING[:4], COUNTING[10:16], vscale=3).array.tolist() == [0, 1, 2, 3, 14, 15]
    with pytest.raises(Undefined, match="reaches element 3 of a vector of 2"):
        run("scalable_insert", COUNTING[:4], COUNTING[:2], is_strict=True)


def test_a_transfer_that_changes_the_element_type_is_unsupported():
    text = function("f", *DEFINED["retyping_read"])
    outcome = tb.run(text, None, entry="f", args=(np.zeros(8, np.int8), 0), interpret=True)
    assert outcome.status == "unsupported"
    assert "vector.transfer_read" in outcome.message


def test_the_operations_that_llvm_19_still_has(other_python):
    cases = {
        "splat": generic("splat", ["f32"], F4),
        "get": generic("extractelement", [F4, "i32"], "f32"),
        "put": generic("insertelement", ["f32", F4, "i32"], F4),
        "times": generic(
            "matrix_multiply",
            ["vector<6xf32>", "vector<12xf32>"],
            "vector<8xf32>",
            "lhs_rows = 2 : i32, lhs_columns = 3 : i32, rhs_columns = 4 : i32",
        ),
        "turn": generic("flat_transpose", ["vector<6xf32>"], "vector<6xf32>", "rows = 2 : i32, columns = 3 : i32"),
    }
    left, right = COUNTING[:6].reshape(2, 3), COUNTING[:12].reshape(3, 4)
    with tb.jit(module_of(cases), interpret=True, toolchain=other_python) as module:
        assert module.splat(2.0).tolist() == [2] * 4
        assert module.get(COUNTING[4:8], 2) == 6
        assert module.put(9.0, COUNTING[:4], 1).tolist() == [0, 9, 2, 3]
        np.testing.assert_array_equal(module.times(left.ravel("F"), right.ravel("F")), (left @ right).ravel("F"))
        np.testing.assert_array_equal(module.turn(left.ravel("F")), left.T.ravel("F"))
