"""`validate` with real pipelines, as a function and as a command."""

import json
from pathlib import Path

import pytest
from programs import CASES, COMPILER_CRASH, EXAMPLES, HOSTILE, SCALE, command, lit_verdict, pipeline_of

import testbench as tb
from testbench.passes import PythonPass

SUM = """func.func @sum(%a: i32, %b: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %s = arith.addi %a, %b : i32
  %r = arith.addi %s, %zero : i32
  return %r : i32
}
"""
WRONG_RESULTS = {
    "coo-sddmm-runtime-library": ("sparse-tensor-conversion", "sparse-codegen"),
    "coo-vectorized-spmv": ("sparse-vectorization", "sparse-codegen"),
    "loop-fresh-tensor-hoisted": (
        "sparsification-and-bufferization",
        "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops},lower-to-llvm",
    ),
}
HOISTED = CASES / "wrong-result" / "loop-fresh-tensor-hoisted.mlir"


def verdicts(validation):
    return [(function.name, function.verdict) for function in validation.functions]


@pytest.mark.parametrize("name", WRONG_RESULTS)
def test_known_wrong_results_are_found_with_no_expected_values(name):
    case, (culprit, sound_pipeline) = CASES / "wrong-result" / f"{name}.mlir", WRONG_RESULTS[name]
    (found,) = tb.validate(case, pipeline_of(case), entry="main").functions
    assert (found.verdict, found.culprit) == ("differs", culprit)
    assert {verdict for _, verdict in verdicts(tb.validate(case, sound_pipeline, trials=5))} == {"agrees"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "pipeline",
    [
        "sparse-codegen",
        "sparse-runtime",
        "sparse-vectorized",
        "linalg-generalize-named-ops,sparse-reinterpret-map,sparsification",
        "linalg-generalize-named-ops,sparse-reinterpret-map,sparsification,lower-sparse-foreach-to-scf,sparse-tensor-codegen",
    ],
)
def test_the_sparse_examples_agree(pipeline):
    validation = tb.validate([EXAMPLES / "spmv.mlir", EXAMPLES / "sddmm.mlir"], pipeline, trials=12)
    assert verdicts(validation) == [("spmv", "agrees"), ("sddmm", "agrees")], validation


@pytest.mark.parametrize("pipeline", ["bufferize", "bufferize,dealloc,convert-linalg-to-loops", "end-to-end"])
def test_a_dense_program_agrees_at_each_stage(pipeline):
    tb.validate(SCALE, pipeline, trials=8).assert_ok()


def test_a_result_that_is_partly_in_the_llvm_dialect_runs_on_the_jit():
    tb.validate(SUM, "convert-arith-to-llvm", trials=8).assert_ok()
    half_lowered = tb.run(SUM.replace("addi %a", "subi %a"), "convert-arith-to-llvm").ir
    assert verdicts(tb.validate(SUM, against=half_lowered)) == [("sum", "differs")]


def test_the_culprit_is_the_pass_in_the_middle_and_its_test_repeats_it(tmp_path):
    def swap_in_first_operand(module):
        addition = module.body.operations[0].regions[0].blocks[0].operations[0]
        addition.operands[1] = addition.operands[0]

    pipeline = "canonicalize" + PythonPass(swap_in_first_operand) + "convert-arith-to-llvm"
    validation = tb.validate(SUM, pipeline, out=tmp_path)
    (found,) = validation.functions
    assert "swap_in_first_operand" in found.culprit
    assert "convert" not in found.culprit
    assert lit_verdict(Path(found.reproducer)) == "FAIL"
    with pytest.raises(tb.Failed, match="@sum: differs"):
        validation.assert_ok()


@pytest.mark.slow
def test_a_saved_test_fails_until_the_pass_is_mended_and_no_edit_is_lost(tmp_path):
    source = tmp_path / "l'été 100%.mlir"
    source.write_bytes(b"\xef\xbb\xbf" + HOISTED.read_bytes().replace(b"\n", b"\r\n") + b"// RUN: false\r\n")
    arguments = ("validate", tmp_path, "-p", "sparsifier", "--entry", "tally", "--out", tmp_path / "out", "--json")
    done = command(*arguments)
    assert done.returncode == 1
    report = json.loads(done.stdout)
    assert list(report) == ["schema", "functions"]
    (found,) = report["functions"]
    assert list(found) == ["file", "name", "verdict", "culprit", "message", "reproducer", "evidence"]
    test = Path(found["reproducer"])
    assert lit_verdict(test) == "FAIL"
    mended = test.read_text().replace("builtin.module(sparsifier)", "canonicalize")
    test.write_text(mended)
    assert lit_verdict(test) == "PASS"
    (again,) = json.loads(command(*arguments).stdout)["functions"]
    assert again["message"] == found["message"]
    assert again["reproducer"] != found["reproducer"]
    assert test.read_text() == mended


def test_one_bad_function_or_chunk_costs_only_its_own_verdict():
    chunks = [
        "func.func @endless() { cf.br ^again\n^again: cf.br ^again }\n" + SUM,
        "func.func @huge(%m: memref<100000x100000xf32>) { return }",
        "// expected-error @below {{undeclared}}\nfunc.func @broken() { return %missing : i1 }",
        'func.func @mine(%a: i1) { scf.if %a { "mine.op"() ({ }) : () -> () } return }',
        "func.func @pointer(%p: !llvm.ptr) { return }",
    ]
    validation = tb.validate("\n// ------\n".join(chunks), "cse")
    assert verdicts(validation) == [
        ("endless", "unsupported"),
        ("sum", "agrees"),
        ("huge", "unsupported"),
        (None, "unsupported"),
        ("mine", "unsupported"),
        ("pointer", "unsupported"),
    ]
    assert "is meant not to parse: line 14: use of undeclared" in validation.functions[3].message
    assert "1 agrees (0 proved, 0 bounded, 0 tested, 1 unchanged)" in str(validation)
    assert "2 because the source has something that the interpreter lacks: mine.op (1), !llvm.ptr (1)" in str(
        validation
    )


def test_a_crash_of_the_compiler_fails_only_the_function_that_causes_it(assertions):
    crashing, pipeline = COMPILER_CRASH
    *crashed, innocent = tb.validate(crashing.read_text() + SUM, pipeline).functions
    assert [(function.verdict, function.culprit) for function in crashed] == [("failed", pipeline)]
    assert innocent.verdict == "agrees"


@pytest.mark.parametrize(
    ("source", "flags", "code", "words"),
    [
        (SUM, ["-p", "canonicalize"], 0, "1 agrees (1 proved"),
        ("", ["-p", "cse"], 4, "nothing was compared"),
        ("func.func private @only_declared()", ["-p", "cse"], 4, "nothing was compared"),
        ("oops", ["-p", "cse"], 4, "does not parse"),
        (SUM, ["-p", "transform-interpreter"], 1, "@sum: failed"),
        ("oops", ["-p", "no-such-pass"], 2, "no-such-pass"),
        (SUM, [], 2, "either a pipeline"),
        (SUM, ["-p", "cse", "--entry", "summ"], 2, "did you mean 'sum'"),
        (SUM, ["-p", "cse", "--trials", "0"], 2, "trials must be"),
    ],
    ids=range(9),
)
def test_exit_codes(source, flags, code, words):
    done = command("validate", "-", *flags, input=source)
    assert done.returncode == code
    assert words in done.stdout + done.stderr


def test_a_file_that_is_not_text_does_not_stop_a_folder(tmp_path):
    (tmp_path / "good.mlir").write_text(SUM)
    (tmp_path / "wide.mlir").write_text(SUM, encoding="utf-16")
    validation = tb.validate(tmp_path, "cse")
    assert sorted(verdicts(validation), key=str) == [("sum", "agrees"), (None, "unsupported")]
    assert "UTF-16" in str(validation)


def test_someones_own_program_can_be_the_compiler(opt_program):
    assert verdicts(tb.validate(SUM, "canonicalize", toolchain=opt_program)) == [("sum", "agrees")]


def test_a_worker_needs_nothing_but_numpy(other_python):
    assert tb.validate(HOISTED, "sparsifier", toolchain=other_python).status is tb.Status.MISMATCH


def test_names_stay_text_in_a_notebook():
    html = tb.validate(SUM.replace("@sum", f'@"{HOSTILE}"'), "cse")._repr_html_()
    assert "agrees" in html
    assert "<img" not in html


def test_chunks_that_share_a_worker_may_give_one_name_to_different_structs():
    chunk = 'func.func @f() { %x = llvm.mlir.undef : !llvm.struct<"s", (TYPE)> return }'
    source = "\n// -----\n".join(chunk.replace("TYPE", f"i{width}") for width in range(1, 13))
    assert [one.name for one in tb.validate(source, "cse", workers=1).functions] == ["f"] * 12


def test_a_loop_nest_is_given_up_early_only_if_it_is_far_too_long():
    nest = "func.func @f(%m: memref<i8>, %x: i8) { affine.for %i = 0 to N { affine.for %j = 0 to N { BODY } } return }"
    nest = nest.replace("BODY", "memref.store %x, %m[] : memref<i8>")
    verdicts = [tb.validate(nest.replace("N", size), "cse").functions[0].verdict for size in ("100", "9000")]
    assert verdicts == ["agrees", "unsupported"]
