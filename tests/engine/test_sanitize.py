import json

import numpy as np
import pytest
import scipy.sparse as sp
from programs import CASES, LOWER, SCALE, command, encoding, pipeline_of, spmv

import testbench as tb
from testbench.passes import LowerToLLVM, OneShotBufferize

PRELUDE = """memref.global @table : memref<3xi8> = dense<1>
func.func @f(%given: memref<3xi8>, %i: index) {
  %v = arith.constant 1 : i8
  %zero = arith.constant 0 : index
  %all = vector.constant_mask [2] : vector<4xi1>
  %none = arith.constant dense<0> : vector<4xi8>
"""
BUFFERS = {
    "heap": "%m = memref.alloc() : memref<3xi8>",
    "aligned": "%m = memref.alloc() {alignment = 64} : memref<3xi8>",
    "stack": "%m = memref.alloca() : memref<3xi8>",
    "global": "%m = memref.get_global @table : memref<3xi8>",
    "argument": "%m = memref.cast %given : memref<3xi8> to memref<3xi8>",
}
VIEW = "memref<2xi8, strided<[1], offset: ?>>"
EVERY_OTHER = "memref<2xi8, strided<[2], offset: ?>>"
# Each with the last index at which it is in bounds.
ACCESSES = {
    "load": ("%x = memref.load %m[%i] : memref<3xi8> vector.print %x : i8", 2),
    "store": ("memref.store %v, %m[%i] : memref<3xi8>", 2),
    "atomic": ("%x = memref.atomic_rmw addi %v, %m[%i] : (i8, memref<3xi8>) -> i8", 2),
    "vector": ("%x = vector.load %m[%i] : memref<3xi8>, vector<2xi8> vector.print %x : vector<2xi8>", 1),
    "masked": ("vector.maskedstore %m[%i], %all, %none : memref<3xi8>, vector<4xi1>, vector<4xi8>", 1),
    "compressed": ("vector.compressstore %m[%i], %all, %none : memref<3xi8>, vector<4xi1>, vector<4xi8>", 1),
    "gather": (
        "%at = arith.constant dense<[0, 1, 90, 90]> : vector<4xi32> %x = vector.gather %m[%i] [%at], %all, %none"
        " : memref<3xi8>, vector<4xi32>, vector<4xi1>, vector<4xi8> into vector<4xi8> vector.print %x : vector<4xi8>",
        1,
    ),
    "copy": (f"%s = memref.subview %m[%i] [2] [1] : memref<3xi8> to {VIEW} memref.copy %s, %s : {VIEW} to {VIEW}", 1),
    "strided copy": (
        f"%s = memref.subview %m[%i] [2] [2] : memref<3xi8> to {EVERY_OTHER} memref.copy %s, %s"
        f" : {EVERY_OTHER} to {EVERY_OTHER}",
        0,
    ),
}
FREE = "memref.dealloc %m : memref<3xi8>"


def program(*lines):
    """The first line given is line 7."""
    return PRELUDE + "\n".join(lines) + "\nreturn }"


def findings(call, *args):
    try:
        call(*args)
    except tb.Failed as failure:
        assert failure.outcome.status == "memory-error", failure.outcome
        return [(f.kind, f.line, f.allocation_line, f.free_line) for f in failure.outcome.findings]
    return []


def checked(source, pipeline=LOWER, *args, **options):
    return tb.run(source, pipeline, entry="f", args=args, sanitize=True, **options)


@pytest.mark.parametrize("case", sorted((CASES / "memory").iterdir()), ids=lambda case: case.stem)
@pytest.mark.parametrize("level", [0, 3])
def test_cases(case, level, isolate):
    gpu = "emulated" if "gpu." in case.read_text() else None
    outcome = tb.run(case, pipeline_of(case), entry="main", sanitize=True, opt_level=level, isolate=isolate, gpu=gpu)
    assert (outcome.status, outcome.phase) == ("memory-error", "run")
    (finding,) = outcome.findings
    assert f"EXPECT: {finding.kind}\n" in case.read_text()
    assert case.read_text().splitlines()[finding.line - 1].strip() in outcome.message


@pytest.mark.parametrize("access", ACCESSES)
@pytest.mark.parametrize("buffer", BUFFERS)
def test_bounds_are_exact_on_both_sides(buffer, access):
    line, last = ACCESSES[access]
    source = program(BUFFERS[buffer], line, FREE if "alloc()" in BUFFERS[buffer] else "")
    allocated = {"global": 1, "argument": None}.get(buffer, 7)
    with tb.jit(source, LOWER, sanitize=True) as module:
        for index in (0, last, last + 1, -1, 1 << 40, 0):
            expected = [] if 0 <= index <= last else [("out-of-bounds", 8, allocated, None)]
            assert findings(module.f, np.zeros(3, np.int8), index) == expected


@pytest.mark.parametrize("option", ["use-aligned-alloc", "use-generic-functions"])
def test_other_lowerings_of_an_allocation(option):
    pipeline = str(LowerToLLVM()).replace("finalize-memref-to-llvm", f"finalize-memref-to-llvm{{{option}}}")
    with tb.jit(program(BUFFERS["aligned"], ACCESSES["store"][0], FREE), pipeline, sanitize=True) as module:
        assert findings(module.f, [0, 0, 0], 2) == []
        assert findings(module.f, [0, 0, 0], 3) == [("out-of-bounds", 8, 7, None)]


@pytest.mark.parametrize("access", ACCESSES)
def test_use_after_free(access):
    with tb.jit(program(BUFFERS["heap"], FREE, ACCESSES[access][0]), LOWER, sanitize=True) as module:
        assert findings(module.f, [0, 0, 0], 0) == [("use-after-free", 9, 7, 8)]


def test_use_after_free_through_a_shifted_view_once_the_memory_could_be_reused():
    view = "%w = memref.view %m[%i][] : memref<3xi8> to memref<1xi8>"
    use = "memref.store %v, %w[%zero] : memref<1xi8>"
    source = program(BUFFERS["heap"], view, use, FREE, "%n = memref.alloc() : memref<3xi8>", use)
    with tb.jit(source, LOWER, sanitize=True) as module:
        assert findings(module.f, [0, 0, 0], 2) == [("use-after-free", 12, 7, 10)]


@pytest.mark.parametrize("buffer", ["stack", "global", "argument"])
def test_invalid_frees(buffer):
    (finding,) = checked(program(BUFFERS[buffer], FREE), LOWER, [0, 0, 0], 0).findings
    assert (finding.kind, finding.line) == ("invalid-free", 8)
    assert buffer in finding.message


def test_a_free_of_the_middle_of_a_buffer():
    source = """llvm.func @malloc(i64) -> !llvm.ptr llvm.func @free(!llvm.ptr)
    llvm.func @f(%size: i64) {
      %p = llvm.call @malloc(%size) : (i64) -> !llvm.ptr
      %q = llvm.getelementptr %p[4] : (!llvm.ptr) -> !llvm.ptr, i8
      llvm.call @free(%q) : (!llvm.ptr) -> ()
      llvm.return
    }"""
    found = checked(source, None, 9).findings
    assert [(f.kind, f.line, f.size) for f in found] == [("invalid-free", 5, 9), ("leak", 3, 9)]


@pytest.mark.parametrize(("buffer", "lines"), [("stack", []), ("heap", [FREE])])
def test_returning_a_dead_buffer(buffer, lines):
    source = "\n".join(["func.func @f() -> memref<3xi8> {", BUFFERS[buffer], *lines, "return %m : memref<3xi8> }"])
    assert [(f.kind, f.allocation_line) for f in checked(source).findings] == [("use-after-free", 2)]


def test_a_buffer_that_a_global_holds_is_no_leak():
    source = """memref.global @kept : memref<memref<3xi8>> = uninitialized
    func.func @f() {
      %m = memref.alloc() : memref<3xi8>
      %slot = memref.get_global @kept : memref<memref<3xi8>>
      memref.store %m, %slot[] : memref<memref<3xi8>>
      return
    }"""
    with tb.jit(source, LOWER, sanitize=True) as module:
        assert findings(module.f) == []
        assert findings(module.f) == [("leak", 3, 3, None)]


def test_read_only_arguments(isolate):
    source = program(BUFFERS["argument"], ACCESSES["store"][0])
    marked = source.replace("%given: memref<3xi8>", "%given: memref<3xi8> {bufferization.writable = false}")
    frozen = np.broadcast_to(np.int8(0), 3)
    checked(source, LOWER, [0, 0, 0], 0, isolate=isolate).assert_close([1, 0, 0])
    for text, array in ((marked, np.zeros(3, np.int8)), (source, frozen)):
        assert [(f.kind, f.line) for f in checked(text, LOWER, array, 0, isolate=isolate).findings] == [
            ("input-written", 8)
        ]
        assert not array.any()


CSR = f"tensor<2x2xf64, {encoding('csr')}>"
VALUES = f"%values = sparse_tensor.values %a : {CSR} to memref<?xf64>"
FRESH = f"%d = arith.constant dense<1.0> : tensor<2x2xf64> %a = sparse_tensor.convert %d : tensor<2x2xf64> to {CSR}"
RELEASE = f"bufferization.dealloc_tensor %a : {CSR}"
PRINT = "%x = memref.load %values[%i] : memref<?xf64> vector.print %x : f64"


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", ["sparse-runtime", "sparse-codegen"])
@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([VALUES, PRINT], set()),
        (
            [VALUES, "%x = arith.constant 1.0 : f64 memref.store %x, %values[%i] : memref<?xf64>"],
            {("input-written", 3)},
        ),
        ([VALUES, "%far = arith.addi %i, %i : index", PRINT.replace("%i", "%far")], {("out-of-bounds", 4)}),
        ([RELEASE], {("invalid-free", 2)}),
        ([FRESH, VALUES, PRINT, RELEASE], set()),
        ([FRESH, VALUES, PRINT], {("leak", 2)}),
        ([FRESH, VALUES, PRINT, RELEASE, RELEASE], {("double-free", 6)}),
        ([FRESH, VALUES, RELEASE, PRINT], {("use-after-free", 5)}),
    ],
)
def test_sparse_tensors(pipeline, lines, expected):
    name = "%unused" if FRESH in lines else "%a"
    source = "\n".join([f"func.func @f({name}: {CSR}, %i: index) {{", *lines, "return }"])
    outcome = checked(source, pipeline, np.eye(2), 1)
    assert outcome.status == ("memory-error" if expected else "ok")
    assert {(f.kind, f.line) for f in outcome.findings} == expected


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", ["sparse-runtime", "sparse-codegen", "sparse-vectorized"])
def test_correct_sparse_kernels_are_clean(pipeline, isolate):
    a, x = sp.csr_array(np.tril(np.ones((11, 11)))), np.arange(11.0)
    checked(spmv().replace("@spmv", "@f"), pipeline, a, x, x, isolate=isolate).assert_close(a @ x + x)
    options = {"sanitize": True, "isolate": isolate}
    dense = a.toarray()
    with tb.jit(CASES.parent.parent / "examples" / "sddmm.mlir", pipeline, **options) as module:
        assert np.array_equal(module.sddmm(a, dense, dense).toarray(), dense + dense * (dense @ dense))
    with tb.jit(CASES / "must-work" / "spgemm.mlir", pipeline, **options) as module:
        assert np.array_equal(module.square(np.eye(4), dense[:4, :4]).toarray(), dense[:4, :4])


def test_counts_tell_in_place_from_copied():
    x = np.ones(100, np.float32)
    in_place = tb.run(SCALE, f"bufferize,{LOWER}", entry="scale", args=(x, 2), sanitize=True)
    in_place.assert_close(2 * x)
    assert in_place.memory.allocations == 0
    copying = OneShotBufferize(copy_before_write=True) + LOWER
    with tb.jit(SCALE, copying, sanitize=True) as module:
        for _ in range(2):
            module.scale(x, 2)
            assert (module.memory.allocations, module.memory.total_bytes, module.memory.peak_bytes) == (1, 400, 400)


MANY = """func.func @f(%rounds: index, %live: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %all = memref.alloc(%live) : memref<?xmemref<1xindex>>
  scf.for %round = %zero to %rounds step %one {
    scf.for %i = %zero to %live step %one {
      %m = memref.alloc() : memref<1xindex>
      memref.store %m, %all[%i] : memref<?xmemref<1xindex>>
    }
    scf.for %i = %zero to %live step %one {
      %m = memref.load %all[%i] : memref<?xmemref<1xindex>>
      memref.store %i, %m[%zero] : memref<1xindex>
      memref.dealloc %m : memref<1xindex>
    }
  }
  memref.dealloc %all : memref<?xmemref<1xindex>>
  return
}"""


@pytest.mark.slow
@pytest.mark.parametrize(("rounds", "live"), [(1_000_000, 1), (1, 100_000)])
def test_many_allocations(rounds, live):
    outcome = checked(MANY, LOWER, rounds, live, timeout=600)
    outcome.assert_ok()
    assert (outcome.memory.allocations, outcome.memory.peak_bytes) == (rounds * live + 1, live * 48)


def test_an_impossible_allocation_is_a_limit_and_no_finding():
    outcome = checked(MANY, LOWER, 1, 1 << 50)
    assert (outcome.status, outcome.findings) == ("resource-limit", ())


def test_the_ir_in_the_outcome_is_the_users():
    source = program(BUFFERS["heap"], FREE)
    assert checked(source, LOWER, [0, 0, 0], 0).ir == tb.run(source, LOWER).ir


def test_the_command_line():
    case = CASES / "memory" / "freed-by-both.mlir"
    done = command("run", case, "-p", LOWER, "--entry", "main", "--sanitize", "--json")
    (finding,) = json.loads(done.stdout)["findings"]
    assert done.returncode == 1
    assert (finding["kind"], finding["line"], finding["free_line"], finding["size"]) == ("double-free", 10, 4, 12)
    assert command("run", case, "--sanitize").returncode == 2


def test_a_pointer_with_an_address_space_takes_eight_bytes_of_a_struct():
    def storing(count):
        return f"""llvm.func @f() {{
          %count = llvm.mlir.constant({count} : i64) : i64
          %room = llvm.alloca %count x i8 : (i64) -> !llvm.ptr
          %pair = llvm.mlir.zero : !llvm.struct<(ptr<3>, ptr<3>)>
          llvm.store %pair, %room : !llvm.struct<(ptr<3>, ptr<3>)>, !llvm.ptr
          llvm.return
        }}"""

    assert tb.run(storing(16), entry="f", sanitize=True).status == "ok"
    assert [finding.kind for finding in tb.run(storing(15), entry="f", sanitize=True).findings] == ["out-of-bounds"]


@pytest.mark.parametrize("buffer", ["heap", "stack", "global", "argument"])
def test_another_address_space_is_checked(buffer):
    source = program(BUFFERS[buffer], ACCESSES["store"][0], ACCESSES["masked"][0].replace("%i", "%zero"))
    source = source.replace("memref<3xi8>", "memref<3xi8, 1>")
    # MLIR lowers a free only in the default address space.
    free = "%plain = memref.memory_space_cast %m : memref<3xi8, 1> to memref<3xi8> " + FREE.replace("%m", "%plain")
    with tb.jit(
        source.replace("return", f"{free} return") if buffer == "heap" else source, LOWER, sanitize=True
    ) as module:
        assert findings(module.f, np.zeros(3, np.int8), 2) == []
        assert [found[:2] for found in findings(module.f, np.zeros(3, np.int8), 3)] == [("out-of-bounds", 8)]


CALLOC = """llvm.func @calloc(i64, i64) -> !llvm.ptr
llvm.func @free(!llvm.ptr)
func.func @f(%i: i64, %frees: i1) -> i16 {
  %two = arith.constant 2 : i64
  %p = llvm.call @calloc(%two, %two) : (i64, i64) -> !llvm.ptr
  %at = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i16
  %v = llvm.load %at : !llvm.ptr -> i16
  scf.if %frees { llvm.call @free(%p) : (!llvm.ptr) -> () }
  return %v : i16
}"""


def test_memory_from_calloc_is_zero_and_is_checked():
    with tb.jit(CALLOC, LOWER, sanitize=True) as module:
        assert module.f(1, True) == 0
        assert [findings(module.f, *call)[0][0] for call in ((2, True), (1, False))] == ["out-of-bounds", "leak"]
