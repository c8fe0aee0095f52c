"""Leaks, shared memory, aliased arguments, state and printing: each wrong result beside a right one."""

import pytest
from interpret.snippets import recent
from programs import CASES, EXAMPLES, LOWER, command, encoding, lit_verdict, replaced

import testbench as tb
from testbench.model.verdict import Reason

M = "memref<4xi32>"
LOAD = "%g = memref.get_global @g : memref<i32> %old = memref.load %g[] : memref<i32>"
STORE = "memref.store %x, %g[] : memref<i32>"
PRIVATE, PUBLIC = (f"memref.global {word} @g : memref<i32> = dense<0>\n" for word in ('"private"', ""))
GETTER = f"func.func @get() -> i32 {{ {LOAD} return %old : i32 }}\n"
SETTER = f"func.func @set(%x: i32) {{ {LOAD} {STORE} return }}\n"
NOTIFY = "func.func private @notify()\n"
CALL = "call @notify() : () -> ()"
COPY = f"%a = memref.alloc() : {M} memref.copy %m, %a : {M} to {M}"
TABLE = f'memref.global "private" constant @t : {M} = dense<7>\n'
FIRST = "%i = arith.constant 0 : index %j = arith.constant 1 : index"


def function(signature, body, before=""):
    return f"{before}func.func @f{signature} {{ {body} }}"


def pair(signature, source, result, before=""):
    return function(signature, source, before), function(signature, result, before)


def shifted(order):
    """Each element is copied to the same place in another buffer, forwards or backwards."""
    return f"affine.for %k = 0 to 4 {{ %v = affine.load %m[{order}] : {M} affine.store %v, %n[{order}] : {M} }} return"


CASES_BY_NAME = {
    "a leak on one path": (
        Reason.LEAK,
        *pair(
            f"(%c: i1, %m: {M})",
            f"{COPY} memref.dealloc %a : {M} return",
            f"{COPY} scf.if %c {{ memref.dealloc %a : {M} }} return",
        ),
    ),
    "a leak that the source has too": (None, *pair(f"(%m: {M})", f"{COPY} return", f"{FIRST} {COPY} return")),
    "a buffer that moved to the stack": (
        None,
        *pair(f"(%m: {M})", f"{COPY} memref.dealloc %a : {M} return", f"{COPY.replace('alloc', 'alloca')} return"),
    ),
    "a returned buffer is no leak": (
        None,
        *pair(f"(%m: {M}) -> {M}", f"{COPY} return %a : {M}", f"{FIRST} {COPY} return %a : {M}"),
    ),
    "a copy that became its argument": (
        Reason.NEW_ALIAS,
        *pair(f"(%m: {M}) -> {M}", f"{COPY} return %a : {M}", f"return %m : {M}"),
    ),
    "a copy that became a global": (
        Reason.NEW_ALIAS,
        *pair(
            f"() -> {M}",
            f"%m = memref.get_global @t : {M} {COPY} return %a : {M}",
            f"%m = memref.get_global @t : {M} return %m : {M}",
            TABLE,
        ),
    ),
    "two copies that became one": (
        Reason.NEW_ALIAS,
        *pair(
            f"(%m: {M}) -> ({M}, {M})",
            f"{COPY} {COPY.replace('%a', '%b')} return %a, %b : {M}, {M}",
            f"{COPY} return %a, %a : {M}, {M}",
        ),
    ),
    "a view that became a copy": (
        Reason.LOST_ALIAS,
        *pair(f"(%m: {M}) -> {M}", f"return %m : {M}", f"{COPY} return %a : {M}"),
    ),
    "a loop reversed over views that overlap": (
        Reason.WRONG_VALUES,
        *pair(f"(%m: {M}, %n: {M})", shifted("%k"), shifted("3 - %k")),
    ),
    "the same, where the source rules that out": (
        None,
        *pair(f"(%m: {M} {{llvm.noalias}}, %n: {M})", shifted("%k"), shifted("3 - %k")),
    ),
    "a global that lags a call behind": (
        Reason.WRONG_VALUES,
        *pair("(%x: i32) -> i32", f"{LOAD} {STORE} return %old : i32", f"{LOAD} return %old : i32", PRIVATE),
    ),
    "a scratch global": (
        None,
        *pair(
            "(%x: i32) -> i32",
            f"{LOAD} {STORE} %new = memref.load %g[] : memref<i32> return %new : i32",
            "return %x : i32",
            PRIVATE,
        ),
    ),
    "a store that another function would read": (
        Reason.WRONG_VALUES,
        *pair("(%x: i32)", f"{LOAD} {STORE} return", "return", PRIVATE + GETTER),
    ),
    "a load of what another function may have stored": (
        Reason.WRONG_VALUES,
        *pair(
            "() -> i32", f"{LOAD} return %old : i32", "%r = arith.constant 0 : i32 return %r : i32", PRIVATE + SETTER
        ),
    ),
    "the only store to a public global": (
        Reason.WRONG_VALUES,
        *pair("(%x: i32)", f"{LOAD} {STORE} return", "return", PUBLIC),
    ),
    "a dead load of a public global": (None, *pair("()", f"{LOAD} return", "return", PUBLIC)),
    "a load moved past an external call": (
        Reason.WRONG_VALUES,
        *pair("() -> i32", f"{CALL} {LOAD} return %old : i32", f"{LOAD} {CALL} return %old : i32", PUBLIC + NOTIFY),
    ),
    "the same with a private global": (
        None,
        *pair("() -> i32", f"{CALL} {LOAD} return %old : i32", f"{LOAD} {CALL} return %old : i32", PRIVATE + NOTIFY),
    ),
}


def verdict(source, result, **options):
    (found,) = tb.validate(source, against=result, entry="f", **options).functions
    return found


@pytest.mark.parametrize("is_lowered", [False, True], ids=["interpreted", "compiled"])
@pytest.mark.parametrize("name", CASES_BY_NAME)
def test_the_verdict(name, is_lowered):
    reason, source, result = CASES_BY_NAME[name]
    if is_lowered and reason is Reason.LOST_ALIAS:
        # Without its passes, a lowered copy cannot be told from the clone that deallocation makes.
        reason = Reason.INCONCLUSIVE
    found = verdict(source, tb.run(result, LOWER).ir if is_lowered else result, trials=6)
    assert (found.reason, found.ran_on_jit) == (reason or Reason.NO_DIFFERENCE, is_lowered), found


def test_a_printed_float_counts_in_all_its_digits():
    source = function("()", "%x = arith.constant 1.0000001 : f64 vector.print %x : f64 return")
    assert "printed float 1 is 1.0000002" in verdict(source, source.replace("01 :", "02 :")).message


def test_an_empty_array_alone_is_no_evidence():
    past_the_end = (
        f"{FIRST} %n = memref.dim %m, %i : memref<?xi32> scf.for %k = %i to %n step %j "
        "{ %v = memref.load %m[%n] : memref<?xi32> memref.store %v, %m[%k] : memref<?xi32> } return"
    )
    assert verdict(*pair("(%m: memref<?xi32>)", past_the_end, "return")).verdict == "undefined"


def test_a_long_loop_that_ends_is_not_endless():
    loop = "%r = affine.for %k = 0 to 300000 iter_args(%s = %x) -> i32 { affine.yield %s : i32 } return %r : i32"
    assert verdict(*pair("(%x: i32) -> i32", "return %x : i32", loop), trials=2).verdict == "agrees"


@pytest.mark.slow
def test_a_long_narrow_sum_agrees_only_on_the_evidence_of_exact_inputs():
    source = (CASES / "judge" / "long-narrow-product-doubled.mlir").read_text().replace("4x", "1x")
    loops = tb.run(source, "bufferize,convert-linalg-to-affine-loops").ir
    results = (loops, loops.replace("0 to 512", "0 to 511"))
    assert [tb.validate(source, against=one).functions[0].verdict for one in results] == ["agrees", "differs"]


def test_bufferization_may_leave_freeing_to_a_later_pass_which_must_then_do_it():
    stale = EXAMPLES / "stale.mlir"
    temporary = """func.func @f(%t: tensor<4xi32>, %i: index, %x: i32) -> (i32, i32) {
      %u = tensor.insert %x into %t[%i] : tensor<4xi32>
      %first = arith.constant 0 : index
      %a = tensor.extract %u[%first] : tensor<4xi32>
      %b = tensor.extract %t[%first] : tensor<4xi32>
      return %a, %b : i32, i32
    }"""
    for pipeline in ("bufferize", "bufferize,dealloc", "end-to-end"):
        tb.validate([stale, temporary], pipeline, trials=3).assert_ok()
    (found,) = tb.validate(temporary, "bufferize,dealloc" + replaced("memref.dealloc", "// ") + "cse").functions
    assert (found.reason, found.culprit) == (Reason.LEAK, "edit")


def test_differences_that_need_aliasing_are_told_once_for_each_pass(tmp_path):
    source = (CASES / "judge" / "fusion-of-aliased-arguments.mlir").read_text()
    (file := tmp_path / "t.mlir").write_text(source + source.replace("snapshot", "twin"))
    done = command("validate", file, "-p", "func.func(affine-loop-fusion)")
    assert (done.returncode, done.stdout.count("differs after")) == (1, 1)
    assert "2 differ after affine-loop-fusion only if memref arguments overlap; --no-alias" in done.stdout
    assert command("validate", file, "-p", "func.func(affine-loop-fusion)", "--no-alias").returncode == 0
    file.write_text(f"// RUN: mlir-opt %s --affine-loop-fusion\n{source}")
    assert [lit_verdict(file, "-Dvalidate=1", *flags) for flags in ([], ["-Dalias=0"])] == ["FAIL", "PASS"]


@pytest.mark.slow
def test_a_hunt_tries_aliasing_only_if_it_is_asked_to(tmp_path):
    corpus = CASES / "judge" / "fusion-of-aliased-arguments.mlir"
    options = {"corpus": corpus, "cases": 6, "reduce": False}
    fusion = "func.func(affine-loop-fusion)"
    hunts = [tb.hunt("corpus", fusion, out=tmp_path / str(alias), alias=alias, **options) for alias in (False, True)]
    assert [hunt.status for hunt in hunts] == ["ok", "mismatch"]


@pytest.mark.parametrize("needed", ["-128", "127", "-1", "0"])
def test_the_first_few_inputs_have_each_extreme_of_each_integer(needed):
    only_there = f"%k = arith.constant {needed} : i8 %c = arith.cmpi eq, %b, %k : i8 %r = arith.select %c, %b, %a : i8"
    source, result = pair("(%a: i8, %b: i8) -> i8", "return %a : i8", f"{only_there} return %r : i8")
    assert verdict(source, result, trials=12).verdict == "differs"


@pytest.mark.parametrize("is_lowered", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_returned_buffer_keeps_its_alignment(is_lowered):
    def returning(alignment):
        body = f"%a = memref.alloc() {{alignment = {alignment}}} : {M} memref.copy %m, %a : {M} to {M} return %a : {M}"
        text = function(f"(%m: {M}) -> {M}", body)
        return tb.run(text, LOWER).ir if is_lowered and alignment != 4096 else text

    assert verdict(returning(4096), returning(8)).reason is Reason.LOST_ALIGNMENT
    assert verdict(returning(4096), returning(8192)).verdict == "agrees"


def test_calls_may_not_be_made_parallel():
    use, bounds = "func.func private @use(index)\n", f"{FIRST} %n = arith.constant 3 : index"
    in_order = f"{bounds} scf.for %k = %i to %n step %j {{ func.call @use(%k) : (index) -> () }} return"
    parallel = in_order.replace("for %k = %i to %n step %j", "parallel (%k) = (%i) to (%n) step (%j)")
    found = verdict(*pair("()", in_order, parallel, use))
    assert found.verdict == "differs" and "in parallel iterations" in found.message
    assert verdict(*pair("()", parallel, f"%dead = arith.constant 5 : i8 {parallel}", use)).verdict == "agrees"


@pytest.mark.slow
def test_what_the_jit_cannot_see_is_not_checked():
    load = f"{FIRST} %v = memref.load %m[%i] FLAGS : {M} return %v : i32"
    source, aligned = pair(f"(%m: {M}) -> i32", load.replace("FLAGS", ""), load.replace("FLAGS", "{alignment = 64}"))
    assert verdict(source, tb.run(aligned, LOWER).ir).reason is Reason.UNSEEN_ON_JIT
    assert verdict(aligned, tb.run(aligned, LOWER).ir).verdict == "agrees"
    loop = f"{FIRST} scf.parallel (%k) = (%i) to (%j) step (%j) {{ memref.store %x, %m[%k] : {M} }} return"
    (partly,) = tb.validate(function(f"(%m: {M}, %x: i32)", loop), "finalize-memref-to-llvm").functions
    assert partly.reason is Reason.UNSEEN_ON_JIT


@recent
def test_a_tensor_is_materialized_in_the_buffer_that_it_came_from():
    tensor = "tensor<4xi32>"
    start = f"%d = bufferization.to_tensor %m restrict writable : {M} to {tensor}"
    write = f"%r = bufferization.materialize_in_destination %t in %d : ({tensor}, {tensor}) -> {tensor}"
    source, dropped = pair(
        f"(%m: {M}, %t: {tensor}) -> {tensor}", f"{start} {write} return %r : {tensor}", f"return %t : {tensor}"
    )
    assert verdict(source, dropped).verdict == "differs"
    tb.validate(source, "one-shot-bufferize").assert_ok()


SPARSE = f"tensor<4xi32, {encoding('i : compressed', dimensions='i')}>"
BESIDE_A_SPARSE_TENSOR = f"""func.func @f(%t: {SPARSE}, %m: {M}, %dense: tensor<4xi32>) -> index {{
  {COPY}
  memref.copy %a, %m : {M} to {M}
  memref.dealloc %a : {M}
  %n = sparse_tensor.number_of_entries %t : {SPARSE}
  return %n : index
}}"""


def test_a_dense_buffer_leaks_beside_a_sparse_tensor(judged):
    assert judged(BESIDE_A_SPARSE_TENSOR, f"memref.dealloc %a : {M}", "")["f"].reason is Reason.LEAK
    assert judged(BESIDE_A_SPARSE_TENSOR, "return", f"{FIRST} return")["f"].verdict == "agrees"


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", ["sparse-tensor-codegen", "sparse-codegen", "sparse-runtime"])
def test_the_storage_of_a_sparse_tensor_is_never_blamed_as_a_leak(pipeline):
    source = BESIDE_A_SPARSE_TENSOR.replace(
        "%n = sparse_tensor.number_of_entries %t",
        f"%e = bufferization.alloc_tensor() : {SPARSE} %n = sparse_tensor.number_of_entries %e",
    )
    assert tb.validate(source, pipeline).functions[0].verdict == "agrees"
    assert tb.validate(source, against=tb.run(source, pipeline).ir).functions[0].verdict in ("agrees", "unsupported")
