import re

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from interpret.snippets import (
    assert_as_compiled,
    assert_gives,
    assert_questionable,
    assert_same,
    assert_undefined,
    assert_unsupported,
    functions,
    program,
    values,
)

import testbench as tb
from testbench.hunting.generators import sparse
from testbench.hunting.generators.choices import Choices
from testbench.interpret.data import ANYTHING, EITHER_ZERO, Data

LEVELS = {
    "CSR": "i : dense, j : compressed",
    "DCSC": "j : compressed, i : compressed",
    "Rows": "i : compressed, j : dense",
    "Dense": "j : dense, i : dense",
    "AoS": "i : compressed(nonunique), j : singleton",
    "SoA": "i : compressed(nonunique), j : singleton(soa)",
    "BSR": "i floordiv 2 : dense, j floordiv 2 : compressed, j mod 2 : dense, i mod 2 : dense",
    "Loose": "i : dense, j : loose_compressed",
    "TwoOfFour": "i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4]",
    "Batched": "i : batch, j : compressed",
}
ENCODINGS = "\n".join(
    f"#{name} = #sparse_tensor.encoding<{{ map = (i, j) -> ({text}) }}>" for name, text in LEVELS.items()
)
ENCODINGS += "\n#V = #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>"
DENSE, CSR, V = "tensor<4x4xf32>", "tensor<4x4xf32, #CSR>", "tensor<5xf32, #V>"
A = np.float32([[1, 0, 0, 2], [0, 0, 0, 0], [0, 3, 4, 0], [0, 0, 5, 0]])
TAKES_DENSE = {"takes": f"%a: {DENSE}", "before": ENCODINGS}
TAKES_CSR = {"takes": f"%a: {CSR}", "before": ENCODINGS}


def vector(name, entries):
    """A line that makes a sparse vector with these entries, which may be zeros."""
    count = len(entries)
    return (
        f"%{name}p = arith.constant dense<[0, {count}]> : tensor<2xindex> "
        f"%{name}c = arith.constant dense<{list(entries)}> : tensor<{count}xindex> "
        f"%{name}v = arith.constant dense<{[float(v) for v in entries.values()]}> : tensor<{count}xf32> "
        f"%{name} = sparse_tensor.assemble (%{name}p, %{name}c), %{name}v "
        f": (tensor<2xindex>, tensor<{count}xindex>), tensor<{count}xf32> to {V}\n"
    )


def kernel(body):
    """Lines that compute the sparse vector %r from %x and %y, whose elements are %p and %q."""
    maps = ", ".join(["affine_map<(i) -> (i)>"] * 3)
    return f"""{vector("x", {0: 2, 1: 0, 3: 5})} {vector("y", {1: 7, 2: 3})} %e = tensor.empty() : {V}
      %r = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}} // here
        ins(%x, %y : {V}, {V}) outs(%e : {V}) {{ ^bb0(%p: f32, %q: f32, %old: f32):
        {body}
        linalg.yield %t : f32 }} -> {V}\n"""


PLUS_ONE = "{ ^bb0(%v: f32): %w = arith.addf %v, %f1 : f32 sparse_tensor.yield %w : f32 }"
DIFFERENCE = "{ ^bb0(%v: f32, %u: f32): %w = arith.subf %v, %u : f32 sparse_tensor.yield %w : f32 }"
BELOW_TWO = "{ ^bb0(%v: f32): %w = arith.cmpf ole, %v, %f2 : f32 sparse_tensor.yield %w : i1 }"


def test_each_encoding_prints_the_buffers_that_compiled_code_does():
    lines = ["%e = tensor.empty() : " + CSR, "sparse_tensor.print %e : " + CSR]
    for name in ("CSR", "DCSC", "Rows", "Dense", "AoS", "SoA", "BSR"):
        type_ = f"tensor<4x4xf32, #{name}>"
        lines += [f"%{name} = sparse_tensor.convert %a : {DENSE} to {type_}", f"sparse_tensor.print %{name} : {type_}"]
    assert_as_compiled("\n".join(lines), A, pipeline="sparse-codegen", **TAKES_DENSE)


@pytest.mark.parametrize("name", LEVELS)
def test_a_product_is_numpys_in_each_encoding(name):
    type_ = f"tensor<4x4xf32, #{name}>"
    body = f"""%s = sparse_tensor.convert %a : {DENSE} to {type_}
      %r = linalg.matmul ins(%s, %a : {type_}, {DENSE}) outs(%a : {DENSE}) -> {DENSE}
      %back = sparse_tensor.convert %s : {type_} to {DENSE}
      return %r, %back : {DENSE}, {DENSE}"""
    assert_gives([A @ A + A, A], body, A, strict=True, **TAKES_DENSE)


@pytest.mark.parametrize(
    "body, entries",
    [
        ("%t = arith.addf %p, %q : f32", {0: 2, 1: 7, 2: 3, 3: 5}),
        ("%t = arith.mulf %p, %q : f32", {1: 0}),
        ("%t = arith.addf %p, %f1 : f32", {0: 3, 1: 1, 2: 1, 3: 6, 4: 1}),
        (f"%t = sparse_tensor.unary %p : f32 to f32 present={PLUS_ONE} absent={{}}", {0: 3, 1: 1, 3: 6}),
        ("%t = sparse_tensor.unary %p : f32 to f32 present={} absent={ sparse_tensor.yield %f2 : f32 }", {2: 2, 4: 2}),
        (
            f"%t = sparse_tensor.binary %p, %q : f32, f32 to f32 overlap={DIFFERENCE} left={{}} right={PLUS_ONE}",
            {1: -7, 2: 4},
        ),
        ("%t = sparse_tensor.binary %p, %q : f32, f32 to f32 overlap={} left=identity right={}", {0: 2, 3: 5}),
        (f"%t = sparse_tensor.select %p : f32 {BELOW_TWO}", {0: 2, 1: 0}),
    ],
)
def test_a_kernel_tells_a_stored_zero_from_an_absent_entry(body, entries):
    ending = f"""%at = sparse_tensor.coordinates %r {{level = 0 : index}} : {V} to memref<?xindex>
      %stored = sparse_tensor.values %r : {V} to memref<?xf32>
      return %at, %stored : memref<?xindex>, memref<?xf32>"""
    assert_gives([list(entries), list(entries.values())], kernel(body) + ending, before=ENCODINGS, strict=True)


@pytest.mark.parametrize("element", [5, 0])
def test_a_kernel_may_overwrite_an_output_with_no_dimensions(element):
    source = """!sparse = tensor<1xi32, #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>>
    func.func @f(%a: !sparse, %out: tensor<i32>) -> tensor<i32> {
      %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
                           iterator_types = ["reduction"]} ins(%a : !sparse) outs(%out : tensor<i32>) {
      ^bb0(%x: i32, %old: i32):
        linalg.yield %x : i32
      } -> tensor<i32>
      return %r : tensor<i32>
    }"""
    tb.run(source, entry="f", args=([element], np.array(7, np.int32)), interpret=True).assert_close(element)


def test_reduce_sees_only_stored_entries():
    body = f"""%e = tensor.empty() : tensor<4xf32, #V>
      %r = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
        iterator_types = ["parallel", "reduction"]}} ins(%a : {CSR}) outs(%e : tensor<4xf32, #V>) {{
        ^bb0(%p: f32, %old: f32):
          %t = sparse_tensor.reduce %old, %p, %f1 : f32 {{ ^bb0(%v: f32, %u: f32):
            %w = arith.mulf %v, %u : f32 sparse_tensor.yield %w : f32 }}
          linalg.yield %t : f32 }} -> tensor<4xf32, #V>
      return %r : tensor<4xf32, #V>"""
    assert_gives([[2, 0, 12, 5]], body, A, strict=True, **TAKES_CSR)


def test_a_kernel_that_breaks_the_rule_for_unary_is_never_given_a_result():
    body = kernel(
        f"%u = sparse_tensor.unary %p : f32 to f32 present={PLUS_ONE} absent={{}} %t = arith.addf %u, %q : f32"
    )
    assert_undefined("invalid-operand", body, before=ENCODINGS, strict=True)
    assert_unsupported("may feed only the output", body, before=ENCODINGS)


def test_an_absent_entry_annihilates_and_a_zero_has_either_sign():
    body = f"""{vector("x", {0: 2, 1: 3})}
      %r = linalg.mul ins(%x, %y : {V}, tensor<5xf32>) outs(%y : tensor<5xf32>) -> tensor<5xf32>
      return %r : tensor<5xf32>"""
    factors = np.float32([4, np.inf, np.inf, np.nan, -1])
    assert_gives([[8, np.inf, 0, 0, 0]], body, factors, takes="%y: tensor<5xf32>", before=ENCODINGS)
    call = functions(program(body, "%y: tensor<5xf32>", ENCODINGS), tracks_rounding=True)
    assert call("main", Data(factors))[0].error_bounds.tolist() == [0, 0, ANYTHING, ANYTHING, EITHER_ZERO]


def test_foreach_visits_entries_in_storage_order():
    body = f"""%s = sparse_tensor.convert %a : {DENSE} to tensor<4x4xf32, #DCSC>
      %ten = arith.constant 10.0 : f32
      %r = sparse_tensor.foreach in %s init(%f0) : tensor<4x4xf32, #DCSC>, f32 -> f32 do {{
        ^bb0(%i: index, %j: index, %v: f32, %digits: f32):
          %shifted = arith.mulf %digits, %ten : f32
          %next = arith.addf %shifted, %v : f32
          sparse_tensor.yield %next : f32 }}
      return %r : f32"""
    assert_gives([13452], body, A, **TAKES_DENSE)


def test_disassemble_gives_scipys_buffers():
    buffers = "tensor<5xindex>, tensor<5xindex>"
    body = f"""%indices = tensor.empty() : tensor<5xindex> %numbers = tensor.empty() : tensor<5xf32>
      %p, %c, %v, %lengths:3 = sparse_tensor.disassemble %a : {CSR}
        out_lvls(%indices, %indices : {buffers}) out_vals(%numbers : tensor<5xf32>)
        -> ({buffers}), tensor<5xf32>, (index, index), index
      %n = sparse_tensor.number_of_entries %a : {CSR}
      return %p, %c, %v, %lengths#2, %n : {buffers}, tensor<5xf32>, index, index"""
    matrix = sp.csr_array(A)
    assert_gives([matrix.indptr, matrix.indices, matrix.data, 5, 5], body, matrix, **TAKES_CSR)
    assert_undefined("out-of-bounds", body.replace(f"%a : {CSR}\n", f"%a : {CSR} // here\n", 1), A + 1, **TAKES_CSR)


def test_each_batch_has_its_own_row_in_the_buffers():
    type_ = "tensor<4x4xf32, #Batched>"
    body = f"""%s = sparse_tensor.convert %a : {DENSE} to {type_}
      %p = sparse_tensor.positions %s {{level = 1 : index}} : {type_} to memref<4x?xindex>
      %v = sparse_tensor.values %s : {type_} to memref<4x?xf32>
      %second = memref.load %v[%row, %c1] : memref<4x?xf32>
      return %p, %second : memref<4x?xindex>, f32"""
    options = {"takes": f"%a: {DENSE}, %row: index", "before": ENCODINGS}
    assert_gives([[[0, 2], [0, 0], [0, 2], [0, 1]], 4], body, A, 2, **options)
    assert_undefined("uninitialised", body, A, 3, **options)


def test_reshaping_joining_and_slicing():
    window = "(i : #sparse_tensor<slice(0, 2, 2)>, j : #sparse_tensor<slice(1, 3, 1)>)"
    part = f"tensor<2x3xf32, #sparse_tensor.encoding<{{ map = {window} -> (i : dense, j : compressed) }}>>"
    body = f"""%flat = tensor.collapse_shape %a [[0, 1]] : {CSR} into tensor<16xf32, #V>
      %tall = sparse_tensor.concatenate %a, %a {{dimension = 0 : index}} : {CSR}, {CSR} to tensor<8x4xf32, #CSR>
      %slice = tensor.extract_slice %a[0, 1] [2, 3] [2, 1] : {CSR} to {part}
      %seen = sparse_tensor.convert %slice : {part} to tensor<2x3xf32>
      return %flat, %tall, %seen : tensor<16xf32, #V>, tensor<8x4xf32, #CSR>, tensor<2x3xf32>"""
    assert_gives([A.ravel(), np.vstack([A, A]), A[::2, 1:]], body, A, **TAKES_CSR)


def test_files_are_read_and_written(tmp_path, monkeypatch):
    body = f"""%from = call @getTensorFilename(%c0) : (index) -> !llvm.ptr
      %to = call @getTensorFilename(%c1) : (index) -> !llvm.ptr
      %r = sparse_tensor.new %from : !llvm.ptr to {CSR}
      sparse_tensor.out %r, %to : {CSR}, !llvm.ptr
      return %r : {CSR}"""
    before = ENCODINGS + "\nfunc.func private @getTensorFilename(index) -> !llvm.ptr"
    monkeypatch.delenv("TENSOR0", raising=False)
    assert_unsupported("TENSOR0", body, before=before)
    scipy.io.mmwrite(tmp_path / "first.mtx", sp.coo_array(A))
    for source, target in (("first.mtx", "second.tns"), ("second.tns", "third.tns")):
        monkeypatch.setenv("TENSOR0", str(tmp_path / source))
        monkeypatch.setenv("TENSOR1", str(tmp_path / target))
        assert_gives([A], body, before=before)
    monkeypatch.setenv("TENSOR1", str(tmp_path / "compiled.tns"))
    tb.run(program(body, before=before), "sparse-runtime", entry="main").assert_close(A)
    assert (tmp_path / "third.tns").read_text() == (tmp_path / "compiled.tns").read_text()


STAGES = [
    "linalg-generalize-named-ops",
    "pre-sparsification-rewrite",
    "empty-tensor-to-alloc-tensor",
    "sparse-reinterpret-map",
    "sparsification",
    "stage-sparse-ops",
    "lower-sparse-ops-to-foreach{enable-runtime-library=false}",
    "sparse-reinterpret-map{scope=except-generic}",
    "lower-sparse-foreach-to-scf",
    "sparse-tensor-codegen",
    "sparse-buffer-rewrite",
]


def operations_after_each_stage(body, expected, stages):
    """Require the result after each stage, and give the names of the dialect's operations that were run."""
    text, seen = program(body, **TAKES_DENSE), set()
    for count, stage in enumerate(stages, 1):
        outcome = tb.run(text, ",".join(stages[:count]), entry="main", args=(A,), interpret=True)
        assert outcome.status == "ok" and "llvm." not in outcome.ir, f"{stage}: {outcome}"
        assert_same(outcome.values, [expected])
        seen |= set(re.findall(r"sparse_tensor\.(\w+)", outcome.ir))
    return seen


def test_a_sparse_product_runs_after_each_stage_of_the_sparsifier():
    columns = "tensor<4x4xf32, #DCSC>"
    body = f"""%s = sparse_tensor.convert %a : {DENSE} to {CSR}
      %e = tensor.empty() : {CSR}
      %p = linalg.matmul ins(%s, %s : {CSR}, {CSR}) outs(%e : {CSR}) -> {CSR}
      %n = sparse_tensor.number_of_entries %p : {CSR}
      vector.print %n : index
      %c = sparse_tensor.convert %p : {CSR} to {columns}
      %r = sparse_tensor.convert %c : {columns} to {DENSE}
      return %r : {DENSE}"""
    seen = operations_after_each_stage(body, A @ A, STAGES)
    assert seen >= {"expand", "compress", "load", "reorder_coo", "push_back", "sort", "storage_specifier"}


def test_entries_are_inserted_into_a_structured_level():
    type_ = "tensor<4x4xf32, #TwoOfFour>"
    body = f"""%s = sparse_tensor.convert %a : {DENSE} to {type_}
      %r = sparse_tensor.convert %s : {type_} to {DENSE}
      return %r : {DENSE}"""
    assert "reinterpret_map" in operations_after_each_stage(body, A, STAGES[2:9])


def test_calls_of_the_runtime_library_are_unsupported():
    declared = "func.func private @delSparseTensor(index)"
    assert_unsupported("@delSparseTensor", "call @delSparseTensor(%c0) : (index) -> ()", before=declared)


INSERTED = f"%e = tensor.empty() : {V} %one = tensor.insert %f1 into %e[%c3] : {V}\n"
RELEASE = f"bufferization.dealloc_tensor %x : {V}\n"


@pytest.mark.parametrize(
    "kind, body",
    [
        ("invalid-operand", vector("x", {3: 1, 1: 2})),
        ("invalid-operand", vector("x", {5: 1})),
        ("invalid-operand", INSERTED + f"%two = tensor.insert %f1 into %one[%c2] : {V}"),
        ("out-of-bounds", INSERTED + f"%two = tensor.insert %f1 into %one[%c5] : {V}"),
        ("use-after-free", vector("x", {1: 1}) + RELEASE + f"%n = sparse_tensor.number_of_entries %x : {V}"),
        ("double-free", vector("x", {1: 1}) + RELEASE + RELEASE),
        (
            "input-written",
            vector("x", {1: 1}) + f"%m = sparse_tensor.positions %x {{level = 0 : index}} : {V} to memref<?xindex>\n"
            "memref.store %c0, %m[%c0] : memref<?xindex>",
        ),
        ("size-mismatch", "%e = tensor.empty(%c3) : tensor<?x4xf32, #BSR>"),
        (
            "invalid-operand",
            f"%d = arith.constant dense<1.0> : {DENSE}\n"
            f"%s = sparse_tensor.convert %d : {DENSE} to tensor<4x4xf32, #TwoOfFour>",
        ),
        ("uninitialised", f"%d = tensor.empty() : {DENSE}\n%s = sparse_tensor.convert %d : {DENSE} to {CSR}"),
        (
            "out-of-bounds",
            "%m = memref.alloc() : memref<2xf32>\n"
            "%b, %n = sparse_tensor.push_back inbounds %c2, %m, %f1 : index, memref<2xf32>, f32",
        ),
    ],
)
def test_undefined(kind, body):
    assert_undefined(kind, body, before=ENCODINGS)


def test_the_order_of_equal_keys_after_an_unstable_sort_is_questionable():
    body = "sparse_tensor.sort {} %c3, %keys jointly %rest {{perm_map = affine_map<(i) -> (i)>}} : {} jointly {}"
    stable, quick = (body.format(kind, *["memref<3xi32>"] * 2) for kind in ("insertion_sort_stable", "quick_sort"))
    keys, rest, takes = np.int32([4, 1, 4]), np.int32([7, 8, 9]), "%keys: memref<3xi32>, %rest: memref<3xi32>"
    values(stable, keys, rest, takes=takes, strict=True)
    assert (keys.tolist(), rest.tolist()) == ([1, 4, 4], [8, 7, 9])
    assert_questionable("invalid-operand", quick, keys, rest, takes=takes)


def test_generated_kernels_give_numpys_results():
    for index in range(40):
        made = sparse.generate(Choices(f"sparse/1/{index}", {}))
        outcome = tb.run(made.source, None, entry="kernel", args=made.args, interpret=True, isolate=False)
        outcome.assert_close(*made.expect, rtol=0, atol=0)


@pytest.mark.parametrize(("yielded", "verdict"), [("%x", "undefined"), ("%sum", "agrees")])
def test_a_dead_use_of_the_output_does_not_make_a_kernel_a_reduction(yielded, verdict):
    source = f"""
    !Row = tensor<4xi32, #sparse_tensor.encoding<{{ map = (i) -> (i : compressed) }}>>
    func.func @f(%row: !Row, %start: tensor<i32>) -> tensor<i32> {{
      %r = linalg.generic {{
        indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]
      }} ins(%row : !Row) outs(%start : tensor<i32>) {{
      ^body(%x: i32, %so_far: i32):
        %sum = arith.addi %so_far, %x : i32
        linalg.yield {yielded} : i32
      }} -> tensor<i32>
      return %r : tensor<i32>
    }}"""
    assert [function.verdict for function in tb.validate(source, "cse").functions] == [verdict]
