"""Everything that a job can do, with an `*-opt` program as its compiler."""

import json
import shlex
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from programs import CASES, COMPILER_CRASH, EXAMPLES, SCALE, command, lit_verdict, pipeline_of, replaced, spmv

import testbench as tb
from testbench.passes import OptProgram, Pipeline, SparseGpuKernels, Transform

SCALING = {"entry": "scale", "args": ([1, 2], 3), "expect": [[3, 6]]}
TWO_FUNCTIONS = "".join(
    f"func.func @{name}(%a: i8) -> i8 {{ %z = arith.constant 0 : i8 %r = arith.addi %a, %z : i8 return %r : i8 }}\n"
    for name in "fg"
)
WRONG_RESULT = CASES / "wrong-result" / "coo-vectorized-spmv.mlir"
MATRIX = sp.csr_array([[1.0, 0, 2], [0, 0, 0], [0, 3, 0]])
SPMV = {"entry": "spmv", "args": (MATRIX, np.ones(3), np.ones(3)), "expect": [MATRIX @ np.ones(3) + 1]}


@pytest.fixture
def wrapper(opt_program, tmp_path):
    """Write a shell script around the real program, which it calls `$real`. Each start adds a line to `log`."""

    def write(body='exec "$real" "$@"', name="my-opt"):
        script = tmp_path / name
        log = f'echo "$*" >>{shlex.quote(str(write.log))}'
        script.write_text(f"#!/bin/sh\nreal={shlex.quote(opt_program)}\n{log}\n{body}\n")
        script.chmod(0o755)
        return script

    write.log = tmp_path / "log"
    return write


def posing_as(version, filter_="cat"):
    return f'case "$1" in --version) echo "LLVM version {version}";; *) "$real" "$@" | {filter_};; esac'


@pytest.mark.parametrize("pipeline", ["sparse-runtime", "sparse-codegen"])
def test_sparse_arguments_under_the_memory_checker(opt_program, pipeline):
    outcome = tb.run(spmv(), pipeline, toolchain=opt_program, sanitize=True, **SPMV)
    outcome.assert_ok()
    assert "loc(" not in outcome.ir


def test_a_module_can_be_called_many_times(opt_program):
    with tb.jit(SCALE, "end-to-end", toolchain=opt_program) as module:
        assert [module.scale([1, 2], k).tolist() for k in (2, 3)] == [[2, 4], [3, 6]]


@pytest.mark.parametrize("name", ["freed-by-both", "read-after-free", "overflow-into-padding"])
def test_findings_have_the_same_lines_as_with_the_bindings(opt_program, name):
    case = CASES / "memory" / f"{name}.mlir"
    ours, theirs = (
        tb.run(case, pipeline_of(case), entry="main", sanitize=True, toolchain=t) for t in (None, opt_program)
    )
    assert ours.findings[0].line
    assert theirs.findings == ours.findings


def test_a_write_to_a_read_only_argument_is_found(opt_program):
    source = """func.func @f(%m: memref<f32> {bufferization.writable = false}, %v: f32) {
      memref.store %v, %m[] : memref<f32>
      return
    }"""
    call = {"entry": "f", "args": (np.zeros((), np.float32), 1), "sanitize": True, "toolchain": opt_program}
    assert [one.kind for one in tb.run(source, "lower-to-llvm", **call).findings] == ["input-written"]
    tb.run(source.replace("false", "true"), "lower-to-llvm", **call).assert_ok()


def test_the_emulator_runs_a_programs_kernels(opt_program):
    pipeline = SparseGpuKernels()
    if (by_bindings := tb.run(spmv(), pipeline, gpu="emulated", **SPMV)).status == "unsupported":
        pytest.skip(by_bindings.message)
    outcome = tb.run(spmv(), pipeline, gpu="emulated", toolchain=opt_program, **SPMV)
    outcome.assert_ok()
    assert "mgpuLaunchKernel" in outcome.gpu.calls


@pytest.mark.slow
def test_a_trace_has_the_same_steps_as_with_the_bindings(opt_program):
    for source, pipeline in ((TWO_FUNCTIONS, "func.func(canonicalize),cse,cse"), (spmv(), "sparsifier"), (SCALE, None)):
        ours, theirs = (tb.trace(source, pipeline, toolchain=one).steps for one in (None, opt_program))
        assert [(s.name, s.ir, s.operations) for s in theirs if s.changed] == [
            (s.name, s.ir, s.operations) for s in ours if s.changed
        ]
    assert [step.name for step in tb.trace(TWO_FUNCTIONS, "cse,cse", toolchain=opt_program).steps] == [
        "input",
        "cse",
        "cse",
    ]


def test_timings_have_each_pass(opt_program):
    ours, theirs = (tb.run(spmv(), "sparsifier", timing=True, toolchain=t, **SPMV).timings for t in (None, opt_program))
    # MLIR's report has no row for a function's pass inside another pass.
    assert theirs.keys() | {"stage-sparse-ops"} == ours.keys()
    assert theirs["sparsification"] > 0


def test_a_sweep(opt_program):
    swept = tb.sweep(
        EXAMPLES / "spmv.mlir", alias="CSR", vary={"encoding": ["csr", "csc"]}, toolchain=opt_program, **SPMV
    )
    assert [result.outcome.status for result in swept.results] == ["ok", "ok"]


@pytest.mark.slow
def test_a_hunt(opt_program, tmp_path):
    hunt = ["hunt", "--family=sparse", "--cases=8", "--no-reduce", "--json"]
    ours, theirs = (
        json.loads(command(*hunt, "--out", tmp_path / str(len(flags)), *flags).stdout)["counts"]
        for flags in ([], ["--toolchain", opt_program])
    )
    assert theirs["compared"] == ours["compared"] > 0


@pytest.mark.slow
def test_a_wrong_result_gets_its_culprit(opt_program):
    ours, theirs = (
        tb.run(WRONG_RESULT, pipeline_of(WRONG_RESULT), reference="interpreter", toolchain=t)
        for t in (None, opt_program)
    )
    assert (theirs.status, theirs.culprit, theirs.ir_before) == ("mismatch", ours.culprit, ours.ir_before)


def test_a_transform_script_runs_in_the_program(wrapper):
    script = Transform("""module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
        %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
        transform.apply_patterns to %f { transform.apply_patterns.canonicalization } : !transform.any_op
        transform.yield
      }
    }""")
    outcome = tb.run(TWO_FUNCTIONS, script + script, toolchain=wrapper())
    outcome.assert_filecheck("// CHECK-NOT: arith.addi")
    assert "transform-interpreter" in wrapper.log.read_text()


def test_each_step_of_a_mixed_pipeline_runs_in_its_own_program(wrapper):
    program = wrapper(name="my compiler")
    pipeline = Pipeline("cse", OptProgram(program, "bufferize"), "dealloc,lower-to-llvm")
    traced = tb.trace(SCALE, pipeline, sanitize=True, **SCALING)
    traced.outcome.assert_ok()
    programs = {step.name: step.program for step in traced.steps}
    assert (programs["one-shot-bufferize"], programs["convert-func-to-llvm"]) == (str(program), None)
    assert "convert-func-to-llvm" not in wrapper.log.read_text()
    tb.run(SCALE, traced.outcome.pipeline, **SCALING).assert_ok()


@pytest.mark.slow
def test_a_crash_in_a_later_program_is_blamed_reduced_and_saved(opt_program, tmp_path):
    source, crashing = COMPILER_CRASH
    pipeline = Pipeline("symbol-dce", OptProgram(opt_program, "sccp", crashing), "cse")
    outcome = tb.run(source, pipeline)
    assert (outcome.status, outcome.culprit, "memref.alloc" in outcome.ir_before) == ("crash", crashing, True)
    reduced = tb.reduce(source, pipeline)
    assert reduced.pipeline == f"{opt_program}::builtin.module(func.func({crashing}))"
    tb.save(reduced, tmp_path / "t.mlir")
    assert lit_verdict(tmp_path / "t.mlir") == "FAIL"


@pytest.mark.slow
def test_a_wrong_step_between_programs_is_blamed(opt_program):
    pipeline = Pipeline(f"{opt_program}::cse", replaced("mulf", "addf"), f"{opt_program}::end-to-end")
    call = {"entry": "scale", "args": (np.float32([1, 2]), 3), "reference": "interpreter"}
    assert tb.run(SCALE, pipeline, **call).culprit == "edit"
    (function,) = tb.validate(SCALE, pipeline).functions
    assert (function.verdict, function.culprit) == ("differs", "edit")


def test_an_error_of_a_later_program_has_the_sources_line(opt_program):
    source = "\n\nfunc.func @f(%m: memref<f32>) {\n  memref.dealloc %m : memref<f32>\n  return\n}"
    outcome = tb.run(source, f"cse | {opt_program}::ownership-based-buffer-deallocation")
    assert (outcome.culprit, outcome.diagnostics[0].line) == ("ownership-based-buffer-deallocation", 4)


def test_another_version_gets_the_generic_form(wrapper):
    # This program's usual form of a return is one that no other version reads.
    program = wrapper(posing_as("99.0.0", "sed 's/  llvm.return/  llvm.leave/'"))
    outcome = tb.run(SCALE, "end-to-end", toolchain=program, **SCALING)
    assert outcome.status == "ok", outcome


def test_what_does_not_load_is_unsupported_with_both_versions(wrapper, toolchain):
    program = wrapper(posing_as("99.0.0", "sed 's/llvm.fmul/llvm.times/'"))
    for pipeline, own in (("end-to-end", program), (f"{program}::end-to-end | cse", None)):
        outcome = tb.run(SCALE, pipeline, toolchain=own, **SCALING)
        assert outcome.status == "unsupported"
        assert "LLVM 99.0.0" in outcome.message
        assert f"LLVM {toolchain.version}" in outcome.message


def test_an_atomic_update_keeps_its_kind_between_versions(other_python):
    older = other_python.removesuffix("python") + "mlir-opt"
    source = """func.func @f(%m: memref<i32>, %v: i32) {
      %old = memref.atomic_rmw assign %v, %m[] : (i32, memref<i32>) -> i32
      return
    }"""
    tb.run(source, f"{older}::cse | lower-to-llvm", entry="f", args=(np.array(3, np.int32), 5), expect=5).assert_ok()
    tb.validate(source, "cse", toolchain=older).assert_ok()


@pytest.mark.parametrize("name", ["compiler", "my compiler é.sh", "opt-22"])
def test_a_program_can_have_any_name_and_no_runner(wrapper, name):
    prints = "func.func @main() { %n = arith.constant 42 : i32 vector.print %n : i32 return }"
    assert tb.run(prints, "end-to-end", entry="main", toolchain=wrapper(name=name)).stdout == "42\n"


@pytest.mark.slow
def test_a_crash_behind_a_script_is_the_same_crash(opt_program, wrapper):
    in_python = f"""exec {shlex.quote(sys.executable)} -c '
import subprocess, sys
sys.exit(subprocess.call(sys.argv[1:]))' "$real" "$@" """
    scripts = [wrapper('"$real" "$@"\nexit $?', "shell-opt"), wrapper(in_python, "python-opt")]
    assert len({tb.run(*COMPILER_CRASH, toolchain=one).signature for one in (opt_program, *scripts)}) == 1


@pytest.mark.parametrize("code", [127, 1])
def test_a_program_that_cannot_start_shows_why(wrapper, code):
    said = "error while loading shared libraries: libMyIR.so: cannot open shared object file"
    program = wrapper(f"echo '{said}' >&2; exit {code}")
    for flags in (["--toolchain", program, "-p", "cse"], ["-p", f"{program}::cse"]):
        done = command("run", EXAMPLES / "chain.mlir", *flags)
        assert (done.returncode, said in done.stderr) == (2, True)


def test_a_missing_program_and_a_missing_pass_are_mistakes(opt_program):
    with pytest.raises(tb.UsageError, match="no-such-opt"):
        tb.run(SCALE, "no-such-opt::cse")
    with pytest.raises(tb.UsageError, match=r"mlir-opt: no pass or pipeline 'csee'; did you mean 'cse'"):
        tb.run(SCALE, f"cse | {opt_program}::csee")
    with pytest.raises(tb.UsageError, match="isolate=False"):
        tb.run(SCALE, f"{opt_program}::cse", isolate=False)


@pytest.mark.slow
def test_a_hang_is_explained_by_runs_that_start_before_the_time_is_up(wrapper):
    # Each start is logged as it happens, and each end of a hang when the limit stops it.
    hangs = """case "$*" in *no-implicit-module*) exec "$real" "$@";; *cse*) ;; *) exec "$real" "$@";; esac
    trap 'echo stopped >>"$(dirname "$0")/log"; exit 134' ABRT
    "$real" "$@" 2>&1 >/dev/null | sed '/Dump After CSE/,$d' >&2
    sleep 600 & wait"""
    outcome = tb.run(SCALE, "canonicalize,cse", toolchain=wrapper(hangs), timeout=3)
    assert (outcome.status, outcome.phase, outcome.culprit) == ("timeout", "passes", "cse")
    assert "linalg.generic" in outcome.ir_before
    log = wrapper.log.read_text()
    assert log.count("stopped") == 1
    assert log.index("--mlir-print-ir-before-all") < log.index("stopped")


def test_a_program_is_probed_once_and_again_when_it_changes(wrapper):
    def version():
        return json.loads(command("doctor", "--toolchain", program, "--json").stdout)["toolchain"]["version"]

    program = wrapper(posing_as("1.0"))
    assert (version(), version(), tb.run("", toolchain=program).toolchain.version) == ("1.0",) * 3
    assert wrapper.log.read_text().count("--version") == 1
    wrapper(posing_as("2.0"))
    assert (tb.run("", toolchain=program).toolchain.version, version()) == ("2.0",) * 2
    assert wrapper.log.read_text().count("--version") == 2


@pytest.mark.parametrize("words", ["--pass-pipeline='{}::cse'", "-p 'cse | {}::cse'", "--toolchain={} --cse"])
def test_a_report_starts_no_program(wrapper, words, tmp_path):
    program = wrapper()
    for tool in ("mlir-opt", "testbench run", program):
        (report := tmp_path / "report.md").write_text(
            f"```\n{tool} a.mlir {words.format(program)}\n```\n```mlir\n{SCALE}```"
        )
        assert "Traceback" not in command("replay", report).stderr
    (file := tmp_path / "p.toml").write_text(f'pipeline = "{program}::cse"')
    with pytest.raises(tb.UsageError, match="broken pipeline"):
        tb.run(SCALE, file)
    assert not wrapper.log.exists()


@pytest.mark.parametrize("body", ["", "%unknown = my.op <of its own> : !my.type\n"], ids=["known", "unknown dialect"])
def test_lowered_ir_gets_its_signature_from_the_source(opt_program, tmp_path, body):
    source = (EXAMPLES / "spmv.mlir").read_text()
    lowered = subprocess.check_output([opt_program, "--sparsifier"], input=source, text=True)
    (file := tmp_path / "the source é.mlir").write_bytes(
        b"\xef\xbb\xbf" + source.replace("  return", f"{body}  return").replace("\n", "\r\n").encode()
    )
    outcome = tb.run(lowered, signature_from=file, sanitize=True, **SPMV)
    outcome.assert_ok()
    assert "--signature-from" in tb.run(lowered, **SPMV).message
    tb.save(outcome, tmp_path / "t.mlir")
    assert lit_verdict(tmp_path / "t.mlir") == "PASS"


def test_a_signature_that_does_not_fit_is_never_called(tmp_path):
    lowered = tb.run(SCALE, "end-to-end").ir
    (file := tmp_path / "source.mlir").write_text(SCALE.replace("f32", "f64"))
    assert "not safe to call" in tb.run(lowered, signature_from=file, **SCALING).message
    file.write_text(SCALE.replace("@scale", "@scales"))
    with pytest.raises(tb.UsageError, match=r"source\.mlir defines no function 'scale'"):
        tb.run(lowered, signature_from=file, **SCALING)


def test_a_script_that_loses_the_exit_code_is_no_success(wrapper):
    assert tb.run(*COMPILER_CRASH, toolchain=wrapper(posing_as("22.1.0"))).status != "ok"


PRINTS_BESIDE = """func.func @f() -> i32 {
  %x = arith.constant 7 : i32
  return %x : i32
}
module @schedule attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    transform.print %root {name = "here"} : !transform.any_op
    transform.yield
  }
}
"""


def test_what_a_pass_prints_is_output_and_no_part_of_the_module(opt_program):
    outcome = tb.run(PRINTS_BESIDE, "transform-interpreter", entry="f", expect=7, interpret=True, toolchain=opt_program)
    outcome.assert_ok()
    assert outcome.stdout.startswith("[[[ IR printer: here ]]]")
    assert outcome.ir == tb.run(PRINTS_BESIDE, "transform-interpreter").ir
    assert tb.validate(PRINTS_BESIDE, "transform-interpreter", toolchain=opt_program).functions[0].verdict == "agrees"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after"),
    [("no newline", ""), ("", "3 loops tiled\n"), ("module {\n}\n", ""), ("", "module {\n}\n"), ("// café\n", "}")],
)
def test_a_program_may_print_anything_around_its_module(wrapper, before, after):
    program = wrapper(f'printf %s {shlex.quote(before)}; "$real" "$@" || exit; printf %s {shlex.quote(after)}')
    outcome = tb.run(SCALE, "end-to-end", toolchain=program, **SCALING)
    outcome.assert_ok()
    assert outcome.stdout == before + after
    assert tb.run(SCALE, OptProgram(program, "cse")).ir == tb.run(SCALE, "cse").ir


def test_a_script_that_edits_the_module_is_never_bypassed(wrapper):
    program = wrapper('"$real" "$@" | sed "s/7 : i32/8 : i32/"')
    call = {"entry": "f", "expect": 7, "interpret": True, "toolchain": program}
    assert tb.run(PRINTS_BESIDE, "cse", **call).status == "mismatch"
    assert tb.run(PRINTS_BESIDE, "transform-interpreter", **call).status == "unsupported"


@pytest.mark.slow
def test_a_program_that_prints_only_its_module_is_not_run_again(wrapper):
    source = """#map = affine_map<(i) -> (i)>
    func.func @f() attributes {map = #map, data = dense_resource<blob> : tensor<1xi8>} { cf.br ^next ^next: return }
    {-# dialect_resources: { builtin: { blob: "0x0100000007" } } #-}"""
    for text in (source, "", "module @named {}"):
        tb.run(text, "cse", toolchain=wrapper()).assert_ok()
    tb.run(source, "cse", entry="f", interpret=True, toolchain=wrapper()).assert_ok()
    assert tb.validate(source, "canonicalize", toolchain=wrapper()).status == "ok"
    assert "-o=" not in wrapper.log.read_text()
