"""Hunts through a pipeline that the user gives, with validation as the judge."""

import json
import re
from pathlib import Path

import pytest
from programs import command, lit_verdict

import testbench as tb
from testbench.hunting.campaign import is_due_for_a_check
from testbench.hunting.saving import finding_of_difference
from testbench.hunting.shrinking import reduced_difference
from testbench.hunting.validated import HUNTING_EFFORT, validated
from testbench.judging.comparer import Comparer
from testbench.model.case import make_case
from testbench.model.comparison import Compare
from testbench.passes import Pipeline, PythonPass

HOISTING = "func.func(affine-loop-invariant-code-motion)"
# The pass hoists this store out of a loop that has no trips.
EMPTY_LOOP = """
func.func @f(%buffer: memref<2x?xf16, strided<[?, 2], offset: 1>>, %x: f16) {
  affine.for %i = 3 to 3 {
    affine.store %x, %buffer[1, 0] : memref<2x?xf16, strided<[?, 2], offset: 1>>
  }
  return
}"""
CEILING = (
    "func.func @f(%x: vector<2xf32>) -> vector<2xf32> { %y = math.ceil %x : vector<2xf32> return %y : vector<2xf32> }"
)
ARITHMETIC = """
func.func @larger(%a: i32, %b: i32) -> i32 { %r = arith.maxsi %a, %b : i32 return %r : i32 }
func.func @both(%a: i32, %b: i32) -> i32 {
  %larger = arith.maxsi %a, %b : i32
  %r = arith.minsi %larger, %a : i32
  return %r : i32
}"""


def edit(pattern, replacement):
    """A faulty pass named `planted`."""

    def planted(module):
        from mlir import ir

        edited = ir.Module.parse(re.sub(pattern, replacement, str(module)), module.context)
        for operation in list(module.body.operations):
            operation.erase()
        for operation in list(edited.body.operations):
            module.body.append(operation)

    return PythonPass(planted)


def corpus_hunt(text, pipeline, folder, cases=10, out="found", **options):
    (folder / "my tests").mkdir(exist_ok=True)
    (folder / "my tests" / "é.mlir").write_text(text)
    return tb.hunt("corpus", pipeline, corpus=folder / "my tests", out=folder / out, cases=cases, **options)


def essence(hunt):
    return hunt.counts, [(one.signature, one.case, one.count) for one in (*hunt.faults, *hunt.unconfirmed)]


@pytest.fixture
def llvm_22(toolchain):
    if toolchain.major != 22:
        pytest.skip("these are faults of LLVM 22")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "pipeline", "culprit", "needs"),
    [
        (
            EMPTY_LOOP,
            HOISTING,
            "affine-loop-invariant-code-motion",
            "a lower bound, affine.for, affine.store, an empty loop",
        ),
        (CEILING, "cse,math-expand-ops", "math-expand-ops", "math.ceil"),
    ],
    ids=["memref", "signed-zero"],
)
def test_a_wrong_result_gets_a_stock_test_that_passes_without_the_culprit(
    source, pipeline, culprit, needs, tmp_path, llvm_22
):
    hunt = corpus_hunt(source, pipeline, tmp_path, cases=4)
    fault = next(one for one in hunt.faults if one.signature == f"mismatch: {culprit}: needs {needs}")
    assert (hunt.status, fault.status, fault.culprit) == ("mismatch", "mismatch", culprit)
    text = fault.reproducer.read_text()
    assert re.findall(r"RUN: +(?:\| )?(\S+)", text) == ["mlir-opt", "mlir-opt", "mlir-runner", "FileCheck"]
    assert lit_verdict(fault.reproducer) == "FAIL"
    fault.reproducer.write_text(re.sub(rf"(RUN: .*){culprit}", r"\1cse", text))
    assert lit_verdict(fault.reproducer) == "PASS"


@pytest.mark.slow
def test_shrinking_leaves_a_callee_its_body(llvm_22):
    source = """
    func.func @f(%x: i32, %y: i32, %kept: memref<5xi32>, %seen: memref<5xi32>) {
      affine.for %i = 0 to 5 { affine.store %x, %kept[%i] : memref<5xi32> }
      func.call @write(%y, %kept) : (i32, memref<5xi32>) -> ()
      affine.for %i = 0 to 5 {
        %element = affine.load %kept[%i] : memref<5xi32>
        affine.store %element, %seen[%i] : memref<5xi32>
      }
      return
    }
    func.func private @write(%y: i32, %kept: memref<5xi32>) { affine.store %y, %kept[3] : memref<5xi32> return }"""
    case = make_case(source, "affine-loop-fusion", {})
    with Comparer(case) as comparer:
        found = validated(case, "f", HUNTING_EFFORT, comparer)
    assert finding_of_difference(reduced_difference(found), "fused", None).is_confirmed


@pytest.mark.parametrize(("stored", "skips_a_loop"), [("%x", True), ("%y", False)])
def test_a_difference_that_needs_an_empty_loop_hides_no_other(stored, skips_a_loop):
    def function(body):
        return f"func.func @f(%m: memref<i32>, %n: index, %x: i32, %y: i32) {{ {body} return }}"

    source = function("affine.for %i = %n to 1 { affine.store %x, %m[] : memref<i32> }")
    hoisted = function(f"affine.store {stored}, %m[] : memref<i32>")
    with Comparer(make_case("", None, {})) as comparer:
        comparer.load_source(source.encode(), "source")
        judged = comparer.compare(Compare("f", HUNTING_EFFORT), hoisted.encode())
    assert (judged.verdict, judged.skips_a_loop) == ("differs", skips_a_loop)


@pytest.mark.slow
def test_an_opt_program_is_the_compiler(tmp_path, opt_program, llvm_22):
    hunt = corpus_hunt(CEILING, "math-expand-ops", tmp_path, cases=8, toolchain=opt_program, reduce=False)
    assert {fault.culprit for fault in hunt.faults} == {"math-expand-ops"}
    assert lit_verdict(hunt.faults[0].reproducer) == "FAIL"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "before", "pattern", "status"),
    [
        ("bufferize", "one-shot-bufferize{bufferize-function-boundaries}", r"memref\.copy .*", "mismatch"),
        ("dealloc", "buffer-deallocation-pipeline", r"memref\.dealloc .*", "memory-error"),
    ],
    ids=["dropped-copies", "dropped-frees"],
)
def test_a_planted_fault_is_blamed_among_other_passes(family, before, pattern, status, tmp_path):
    hunt = tb.hunt(family, Pipeline(before, edit(pattern, ""), "cse"), out=tmp_path, cases=8, reduce=False)
    assert (status, "planted") in [(one.status, one.culprit) for one in (*hunt.faults, *hunt.unconfirmed)]
    with pytest.raises(tb.Failed, match="planted"):
        hunt.assert_ok()


@pytest.mark.slow
@pytest.mark.parametrize("family", ["sparse", "bufferize", "dealloc"])
def test_cse_is_accused_of_nothing(family, tmp_path):
    hunt = tb.hunt(family, "cse", out=tmp_path, cases=20)
    hunt.assert_ok()
    assert hunt.counts["compared"] >= 18


@pytest.mark.slow
def test_a_known_fault_takes_only_the_cases_that_shrink_to_it(tmp_path):
    known = tmp_path / "known.txt"
    known.write_text(signature := "mismatch: planted: needs arith.maxsi")
    explained = corpus_hunt(ARITHMETIC, edit("maxsi", "maxui"), tmp_path, cases=2, known=known)
    assert (explained.faults, dict(explained.known)) == ((), {signature: explained.counts["known"]})
    assert f"{signature} took" in str(explained)
    # Every case that has this fault also has all that the known one needs.
    other = edit(r"(?s)(maxsi.*)minsi", r"\1minui")
    hidden = corpus_hunt(ARITHMETIC, other, tmp_path, cases=15, known=known, out="second")
    assert not hidden.known
    assert hidden.faults[0].signature == "mismatch: planted: needs arith.minsi"


@pytest.mark.parametrize(("cases", "shrunk"), [(4000, 20), (100, 4)], ids=["rare", "common"])
def test_only_a_common_finding_takes_cases_without_their_being_shrunk(cases, shrunk):
    assert sum(is_due_for_a_check({"count": count}, cases) for count in range(1, 21)) == shrunk


@pytest.mark.slow
def test_a_corpus_hunt_is_the_same_for_any_workers_and_when_resumed(tmp_path):
    # The last cases belong to a second round, whose parents follow from the first.
    options = {"pipeline": "canonicalize", "folder": tmp_path, "reduce": False}
    whole = corpus_hunt(ARITHMETIC, cases=105, workers=1, out="whole", **options)
    corpus_hunt(ARITHMETIC, cases=57, workers=3, out="parts", **options)
    resumed = corpus_hunt(ARITHMETIC, cases=105, workers=2, out="parts", **options)
    assert essence(resumed) == essence(whole)
    assert "57 of them are from an earlier run" in str(resumed)
    records = [json.loads((tmp_path / name / "hunt.json").read_text())["population"] for name in ("whole", "parts")]
    assert records[0] == records[1] and records[0]["mutants"]


@pytest.mark.slow
def test_a_mutant_that_was_kept_as_it_is_can_be_reduced_later(tmp_path):
    (first,) = corpus_hunt(ARITHMETIC, edit("maxsi", "maxui"), tmp_path, cases=3, reduce=False).faults
    (later,) = corpus_hunt(ARITHMETIC, edit("maxsi", "maxui"), tmp_path, cases=3).faults
    assert (first.signature, later.signature) == ("mismatch: planted", "mismatch: planted: needs arith.maxsi")


@pytest.mark.slow
def test_a_dask_cluster_runs_a_corpus_hunt(tmp_path):
    from distributed import LocalCluster

    local = corpus_hunt(ARITHMETIC, edit("maxsi", "maxui"), tmp_path, reduce=False, out="local")
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        remote = corpus_hunt(
            ARITHMETIC, edit("maxsi", "maxui"), tmp_path, reduce=False, scheduler=cluster.scheduler_address
        )
    assert essence(remote) == essence(local) != ({}, [])


def test_a_folder_does_not_vouch_for_another_pipeline_or_corpus(tmp_path):
    corpus_hunt(ARITHMETIC, "cse", tmp_path, cases=0)
    with pytest.raises(tb.UsageError, match="another pipeline"):
        corpus_hunt(ARITHMETIC, "canonicalize", tmp_path)
    with pytest.raises(tb.UsageError, match="another corpus"):
        corpus_hunt(CEILING, "cse", tmp_path)


def test_a_pipeline_that_refuses_everything_is_no_clean_hunt(tmp_path):
    def refuse(module):
        raise ValueError("not today")

    hunt = tb.hunt("dealloc", PythonPass(refuse), out=tmp_path, cases=3)
    assert (hunt.status, hunt.counts["declined"]) == ("unsupported", 3)
    assert "nothing was compared" in str(hunt)


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("junk", ["-p", "cse"], "no function that the interpreter can run\n  1 time(s): it does not parse"),
        ('func.func @f() { "my.op"() ({ }) : () -> () return }', ["-p", "cse"], "no operation my.op"),
        (ARITHMETIC, ["-p", "convert-complex-to-libm"], "changed none of the"),
        (ARITHMETIC, ["-p", "no-such-pass"], "no-such-pass"),
        (ARITHMETIC, [], "a pipeline to try them on"),
        (ARITHMETIC, ["-p", "cse", "--family=sparse"], "makes its own programs"),
        (None, ["-p", "cse"], "has no .mlir file"),
    ],
    ids=["junk", "unknown-operation", "idle-pass", "wrong-pass", "no-pass", "wrong-family", "empty"],
)
def test_a_hunt_that_would_test_nothing_is_an_error(text, flags, words, tmp_path):
    if text:
        Path(tmp_path, "test.mlir").write_text(text)
    done = command("hunt", "--family=corpus", "--corpus", tmp_path, "--cases=5", "-o", tmp_path / "found", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def lose_a_terminator(module):
    list(module.body.operations[0].regions[0].blocks[0].operations)[-1].erase()


def test_invalid_ir_is_a_finding(tmp_path):
    hunt = corpus_hunt(ARITHMETIC, PythonPass(lose_a_terminator) + "cse", tmp_path, cases=3, reduce=False)
    assert (hunt.status, hunt.faults[0].culprit) == ("rejected", "lose_a_terminator")
    assert "declined" not in hunt.counts


@pytest.mark.slow
def test_a_deleted_function_is_a_finding(tmp_path):
    hunt = corpus_hunt(CEILING, edit("@f", "@other"), tmp_path, cases=1, reduce=False)
    (fault,) = hunt.faults
    assert (fault.culprit, "is gone" in fault.message) == ("planted", True)
    assert lit_verdict(fault.reproducer) == "FAIL"


def test_a_result_that_cannot_be_run_is_no_clean_hunt(tmp_path):
    pipeline = edit(r"arith\.minsi (%\w+), (%\w+) : i32", r'"emitc.add"(\1, \2) : (i32, i32) -> i32')
    hunt = corpus_hunt(ARITHMETIC, pipeline + "arith-expand", tmp_path)
    assert hunt.counts["compared"] and hunt.counts["unchecked"]
    assert hunt.status == "unsupported"
    corpus_hunt(ARITHMETIC, pipeline + "arith-expand", tmp_path, allow_unchecked=True).assert_ok()


def test_a_hunt_of_no_cases_is_not_ok(tmp_path):
    assert tb.hunt("dealloc", "cse", out=tmp_path, cases=0).status == "unsupported"


@pytest.mark.slow
def test_a_known_fault_that_is_withdrawn_is_not_passed_over(tmp_path):
    pipeline = edit("math.ceil", "math.floor")
    fault, *_ = corpus_hunt(CEILING, pipeline, tmp_path, cases=4, out="first").faults
    (listed := tmp_path / "known.txt").write_text(fault.signature)
    for _ in range(2):
        assert corpus_hunt(CEILING, pipeline, tmp_path, cases=4, known=listed).known[fault.signature]
    listed.write_text("crash: another pass")
    for known in ([], listed):
        with pytest.raises(tb.UsageError, match="passed over a known fault"):
            corpus_hunt(CEILING, pipeline, tmp_path, cases=4, known=known)
