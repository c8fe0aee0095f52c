"""What `proved` and `bounded` promise. Each wrong result here is wrong only where no search would look."""

import json
import os
import signal

import psutil
import pytest
from programs import CASES, EXAMPLES, command

import testbench as tb
from testbench.isolation import solver
from testbench.model.comparison import Solve, Solved

pytest.importorskip("bitwuzla")

# It is true of one 32-bit number, which is near no constant. With NEVER for its last constant, it is true of none.
RARE, NEVER = "1234567890", "1234567891"
IS_RARE = """%k = arith.constant 2654435761 : i32 %twice = arith.constant 2 : i32 %even = arith.muli %x, %twice : i32
    %hash = arith.muli %even, %k : i32 %key = arith.constant KEY : i32 %rare = arith.cmpi eq, %hash, %key : i32"""
START = "%c0 = arith.constant 0 : index %c1 = arith.constant 1 : index %c3 = arith.constant 3 : index"
M, D = "memref<4xi32>", "memref<?xi32>"
CSR = "tensor<?x?xi32, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>>"
LOOP = "scf.for %i = %c0 to BOUND step %c1 iter_args(%s = %x) -> i32"

# Each has a signature, a body, a line of that, what replaces the line, and the evidence where `%rare` is never true.
CHANGES = {
    "a value": (
        "(%x: i32) -> i32",
        "LINE return %r : i32",
        "%r = arith.ori %x, %x : i32",
        "%r = arith.select %rare, %k, %x : i32",
        "proved",
    ),
    "poison": (
        "(%x: i32) -> i32",
        "LINE return %r : i32",
        "%r = arith.ori %x, %x : i32",
        "%p = ub.poison : i32 %r = arith.select %rare, %p, %x : i32",
        "proved",
    ),
    "a division": (
        "(%x: i32)",
        "LINE return",
        "",
        "%zero = arith.constant 0 : i32 %d = arith.select %rare, %zero, %k : i32 %q = arith.divui %x, %d : i32",
        "proved",
    ),
    "a float": (
        "(%x: i32, %f: f32) -> f32",
        "LINE return %r : f32",
        "%r = arith.addf %f, %f : f32",
        "%two = arith.constant 2.0 : f32 %p = arith.mulf %f, %two : f32 %r = arith.select %rare, %f, %p : f32",
        "proved",
    ),
    "a lane": (
        "(%x: i32, %v: vector<2x3xi8>) -> vector<3xi8>",
        "LINE %r = vector.extract %v[%row] : vector<3xi8> from vector<2x3xi8> return %r : vector<3xi8>",
        "%row = arith.constant 0 : index",
        "%row = arith.index_castui %rare : i1 to index",
        "proved",
    ),
    "a store at an index": (
        f"(%x: i32, %m: {M}, %i: index)",
        f"LINE memref.store %x, %m[%j] : {M} return",
        "%j = arith.addi %i, %c0 : index",
        "%j = arith.select %rare, %c0, %i : index",
        "proved",
    ),
    "a leak": (
        "(%x: i32)",
        f"%a = memref.alloc() : {M} LINE return",
        f"memref.dealloc %a : {M}",
        f"scf.if %rare {{ }} else {{ memref.dealloc %a : {M} }}",
        "proved",
    ),
    "uninitialised memory": (
        "(%x: i32) -> i32",
        f"%a = memref.alloca() : {M} LINE %r = memref.load %a[%c1] : {M} return %r : i32",
        f"memref.store %x, %a[%c1] : {M}",
        f"%j = arith.select %rare, %c0, %c1 : index memref.store %x, %a[%j] : {M}",
        "proved",
    ),
    "a call": (
        "(%x: i32)",
        "LINE return",
        "func.call @use(%x) : (i32) -> ()",
        "scf.if %rare { } else { func.call @use(%x) : (i32) -> () }",
        "proved",
    ),
    "a global": (
        "(%x: i32)",
        "%g = memref.get_global @g : memref<i32> LINE memref.store %r, %g[] : memref<i32> return",
        "%r = arith.ori %x, %x : i32",
        "%r = arith.select %rare, %k, %x : i32",
        "proved",
    ),
    "a constant loop": (
        "(%x: i32) -> i32",
        f"LINE %r = {LOOP.replace('BOUND', '%n')} "
        "{ %t = arith.xori %s, %k : i32 scf.yield %t : i32 } return %r : i32",
        "%n = arith.constant 3 : index",
        "%n = arith.select %rare, %c0, %c3 : index",
        "proved",
    ),
    "a dynamic loop": (
        f"(%x: i32, %m: {D}) -> i32",
        f"""%d = memref.dim %m, %c0 : {D} LINE %r = {LOOP.replace("BOUND", "%n")} {{
            %e = memref.load %m[%i] : {D} %t = arith.addi %s, %e : i32 scf.yield %t : i32 }} return %r : i32""",
        "%n = arith.addi %d, %c0 : index",
        "%less = arith.minsi %d, %c1 : index %n = arith.select %rare, %less, %d : index",
        "bounded",
    ),
    "a loop that its data ends": (
        "(%x: i32, %y: i32) -> i32",
        """%zero = arith.constant 0 : i32 %r:2 = scf.while (%a = %y, %s = %x) : (i32, i32) -> (i32, i32) {
            %more = arith.cmpi ne, %a, %zero : i32 scf.condition(%more) %a, %s : i32, i32
        } do { ^bb0(%a: i32, %s: i32): %b = arith.shrui %a, %twice : i32 LINE scf.yield %b, %t : i32, i32 }
        return %r#1 : i32""",
        "%t = arith.addi %s, %a : i32",
        "%u = arith.addi %s, %a : i32 %t = arith.select %rare, %s, %u : i32",
        "bounded",
    ),
    "a sparse entry": (
        f"(%x: i32, %t: {CSR}) -> i32",
        f"""%r = sparse_tensor.foreach in %t init(%x) : {CSR}, i32 -> i32 do {{
            ^bb0(%i: index, %j: index, %e: i32, %s: i32): LINE sparse_tensor.yield %u : i32 }} return %r : i32""",
        "%u = arith.addi %s, %e : i32",
        """%sum = arith.addi %s, %e : i32 %below = arith.cmpi ugt, %i, %j : index %skip = arith.andi %below, %rare : i1
           %u = arith.select %skip, %s, %sum : i32""",
        "bounded",
    ),
    "an overlap": (
        f"(%x: i32, %m: {M}, %n: {M}) -> i32",
        f"""%early = memref.load %n[%c0] : {M} memref.store %x, %m[%c3] : {M} %late = memref.load %n[%c0] : {M}
            LINE return %r : i32""",
        "%r = arith.ori %late, %late : i32",
        "%r = arith.select %rare, %early, %late : i32",
        "proved",
    ),
}


def function(signature, body, key=NEVER):
    declarations = "func.func private @use(i32) memref.global @g : memref<i32> = dense<0>"
    return f"{declarations} func.func @f{signature} {{ {START} {IS_RARE.replace('KEY', key)} {body} }}"


def verdict(source, result, **options):
    (found,) = tb.validate(source, against=result, **options).functions
    return found


def changed(name, key, **options):
    signature, body, old, new, _ = CHANGES[name]
    return verdict(*(function(signature, body.replace("LINE", line), key) for line in (old, new)), **options)


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_that_no_input_shows_is_proved_and_one_that_a_single_input_shows_differs(name):
    assert (right := changed(name, NEVER, trials=8)).evidence == CHANGES[name][-1], right
    assert (wrong := changed(name, RARE, trials=8)).verdict == "differs", wrong
    assert wrong.evidence is None


def test_without_proofs_the_rare_input_is_missed_and_the_evidence_says_so():
    found = changed("a value", RARE, prove=False)
    assert (found.verdict, found.evidence) == ("agrees", "tested") and "switched off" in found.message


def test_a_bound_is_stated():
    assert "dynamic sizes up to" in changed("a dynamic loop", NEVER, trials=1).message
    assert "every sparsity pattern" in changed("a sparse entry", NEVER, trials=1).message
    assert "trips of each loop" in changed("a loop that its data ends", NEVER, trials=1).message


def floats(body):
    return f"func.func @f(%a: f32, %b: f32, %v: vector<3xf32>) -> f32 {{ {body} return %r : f32 }}"


def written_sum(*terms):
    lanes = " ".join(f"%e{n} = vector.extract %v[{n}] : f32 from vector<3xf32>" for n in range(3))
    totals = [terms[0], *(f"%s{n}" for n in range(len(terms) - 2)), "%r"]
    sums = zip(totals[1:], totals, terms[1:], strict=False)
    return floats(lanes + "".join(f" {new} = arith.addf {old}, {term} : f32" for new, old, term in sums))


def test_a_reduction_is_compared_as_a_polynomial_and_says_so():
    source = floats("%r = vector.reduction <add>, %v, %a : vector<3xf32> into f32")
    found = verdict(source, written_sum("%e2", "%e0", "%a", "%e1"), trials=8)
    assert found.evidence == "proved" and "as polynomials" in found.message
    assert "polynomials" not in verdict(source, written_sum("%a", "%e0", "%e1", "%e2"), trials=8).message


@pytest.mark.parametrize(
    ("source", "result", "why"),
    [
        ("%r = arith.addf %a, %b : f32", "%r = arith.addf %a, %b fastmath<nsz> : f32", "fast-math flag nsz"),
        ("%e = math.exp %a : f32 %r = math.absf %e : f32", "%r = math.exp %a : f32", "not the same to the bit"),
        (
            "%c = complex.create %a, %b : complex<f32> %r = complex.re %c : complex<f32>",
            "%r = arith.maximumf %a, %a : f32",
            "complex",
        ),
    ],
)
def test_what_is_approximated_is_only_tested(source, result, why):
    found = verdict(floats(source), floats(result), trials=8)
    assert (found.verdict, found.evidence) == ("agrees", "tested") and why in found.message


def test_finite_inputs_are_all_that_is_proved_under_finite():
    source, result = floats("%r = arith.subf %a, %a : f32"), floats("%r = arith.constant 0.0 : f32")
    assert "proved for every finite input" in verdict(source, result, finite=True).message
    assert verdict(source, result, trials=1).verdict == "differs"


HARD = "func.func @f(%x: i64, %y: i64) -> i64 { BODY return %r : i64 }"
PUT_TOGETHER = """%q = arith.divui %x, %y : i64 %m = arith.remui %x, %y : i64 %p = arith.muli %q, %y : i64
    %r = arith.addi %p, %m : i64"""


@pytest.mark.slow
def test_where_the_solver_gives_up_it_is_tested():
    found = verdict(*(HARD.replace("BODY", body) for body in (PUT_TOGETHER, "%r = arith.ori %x, %x : i64")))
    assert found.evidence == "tested" and "the solver gave up" in found.message


def test_without_a_solver_small_inputs_are_still_gone_through(monkeypatch):
    monkeypatch.setattr(solver, "_idle", [])
    monkeypatch.setattr(solver.importlib.util, "find_spec", lambda _: None)
    pair = [HARD.replace("BODY", body) for body in (PUT_TOGETHER, "%r = arith.ori %x, %x : i64")]
    assert "1 because no solver is installed" in str(tb.validate(pair[0], against=pair[1]))
    assert verdict(*(text.replace("i64", "i8") for text in pair)).evidence == "proved"


def test_a_counterexample_that_does_not_repeat_is_our_fault(monkeypatch):
    real = solver.solve

    def lying(query, wait):
        answer = real(query, wait)
        return answer._replace(values=dict.fromkeys(answer.values, 0))

    monkeypatch.setattr(solver, "solve", lying)
    assert changed("a value", RARE).verdict == "internal-error"


def test_a_solver_that_dies_has_given_up_and_is_replaced():
    slow = "(declare-const x (_ BitVec 64))(declare-const y (_ BitVec 64))"
    slow += "(assert (distinct (bvadd (bvmul (bvudiv x y) y) (bvurem x y)) x))"

    def kill():
        for child in psutil.Process().children():
            if child.status() != psutil.STATUS_ZOMBIE and "solver_main" in "".join(child.cmdline()):
                os.kill(child.pid, signal.SIGKILL)

    solver._stop_all()
    assert solver.solve(Solve(slow, 10**9), kill) == Solved("unknown")
    assert solver.solve(Solve(slow, 50), list) == solver.solve(Solve(slow, 50), list) == Solved("unknown", 51)


def test_the_solver_finds_an_input_on_which_the_source_is_defined():
    asserted = function("(%x: i32) -> i32", 'cf.assert %rare, "rare" return %x : i32', RARE)
    sliced = """func.func @f(%t: tensor<?x?xi8>, %at: index, %size: index, %part: tensor<?xi8>) -> tensor<?x?xi8> {
        %far = affine.apply affine_map<(n) -> (n * 7 + 45)>(%at)
        %wide = affine.apply affine_map<(n) -> (n * 3 + 19)>(%size)
        %r = tensor.insert_slice %part into %t[%far, 33] [1, %wide] [1, 2] : tensor<?xi8> into tensor<?x?xi8>
        return %r : tensor<?x?xi8> }"""
    for source in (asserted, sliced):
        assert verdict(source, source).verdict == "agrees"
    assert verdict(asserted, asserted, prove=False).verdict == "undefined"


@pytest.mark.parametrize("width", [8, pytest.param(16, marks=pytest.mark.slow)])
def test_a_size_past_a_narrow_index_is_tried(width):
    fill = f"""func.func @f(%m: {D}, %x: i32) {{ {START} %d = memref.dim %m, %c0 : {D} LINE
        scf.for %i = %c0 to %n step %c1 {{ memref.store %x, %m[%i] : {D} }} return }}"""
    narrowed = f"%s = arith.index_castui %d : index to i{width} %n = arith.index_castui %s : i{width} to index"
    found = verdict(*(fill.replace("LINE", line) for line in ("%n = arith.addi %d, %c0 : index", narrowed)))
    assert found.verdict == "differs"


SPARSIFY = "linalg-generalize-named-ops,sparsification-and-bufferization"


@pytest.mark.parametrize(
    ("name", "pipeline"),
    [("stale", "bufferize,dealloc"), ("chain", "bufferize,dealloc"), ("spmv", SPARSIFY), ("sddmm", SPARSIFY)],
)
def test_the_examples_are_proved_through_their_pipelines(name, pipeline):
    (found,) = tb.validate(EXAMPLES / f"{name}.mlir", pipeline, trials=1).functions
    assert found.evidence in ("proved", "bounded"), found


@pytest.mark.slow
def test_a_lowering_says_how_far_it_is_proved():
    (found,) = tb.validate(EXAMPLES / "spmv.mlir", "sparse-codegen", trials=3).functions
    assert found.evidence == "tested" and "it is proved for all data with dynamic sizes up to" in found.message


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 10))
def test_the_rare_faults_differ_on_every_seed(seed, toolchain):
    names = ("only-the-first-tile-is-filled", "product-compared-as-if-it-cannot-wrap", "range-check-one-too-wide")
    for name in (*names, "regrouped-sum-keeps-its-overflow-flag"):
        source = CASES / "judge" / f"{name}.mlir"
        assert verdict(source, source.with_suffix(".tgt.mlir"), seed=seed).verdict == "differs", name
    for file in (CASES / "judge").glob("*-ceiling-division-*.mlir") if toolchain.version.startswith("22.") else ():
        (found,) = tb.validate(file, "lower-affine,convert-index-to-llvm", seed=seed).functions
        assert found.verdict == "differs", file


@pytest.mark.slow
def test_the_command_gives_and_counts_the_evidence(tmp_path):
    (file := tmp_path / "f.mlir").write_text(HARD.replace("BODY", "%r = arith.ori %x, %x : i64"))
    assert "(1 proved, 0 bounded, 0 tested, 0 unchanged)" in command("validate", file, "-p", "canonicalize").stdout
    printed = command("validate", file, "-p", "canonicalize", "--no-prove", "--json").stdout
    assert json.loads(printed)["functions"][0]["evidence"] == "tested"
