"""Reports of wrong results, in the shapes that people give them. The faults in them are live on every toolchain."""

import json
import textwrap

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import COMPILER_CRASH, EXAMPLES, SCALE, command, lit_verdict

import testbench as tb
from testbench.replaying.replay import MOST_TRIES

HOIST = "affine-loop-invariant-code-motion"
# The loop never runs, and the pass moves its store out all the same.
KEEPS = """func.func @kept(%first: i32) -> i32 {
  %other = arith.constant 13 : i32
  %slot = memref.alloca() : memref<i32>
  affine.store %first, %slot[] : memref<i32>
  affine.for %i = 5 to 5 {
    affine.store %other, %slot[] : memref<i32>
  }
  %last = affine.load %slot[] : memref<i32>
  return %last : i32
}
"""
MAIN = """func.func @main() {
  %first = arith.constant 42 : i32
  %last = call @kept(%first) : (i32) -> i32
  vector.print %last : i32
  return
}
"""
PROGRAM = KEEPS + MAIN
LOWERING = "--lower-affine --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts"
RUNNER = "mlir-runner -e main -entry-point-result=void -shared-libs=/their/lib/libmlir_c_runner_utils.so"
GOOD, BAD = (f"mlir-opt in.mlir {first}{LOWERING} | {RUNNER}" for first in ("", f"--{HOIST} "))
CRASHING = "".join(COMPILER_CRASH[0].read_text().splitlines(keepends=True)[2:])


def fenced(*blocks):
    return "".join(f"\n```\n{block.strip()}\n```\n" for block in blocks)


LIVE = {
    "a good command and a bad one": f"{fenced(PROGRAM, GOOD, '42')}With hoisting:{fenced(BAD, '13')}",
    "stated output": f"{fenced(PROGRAM, BAD)}Expected:{fenced('42')}Actual:{fenced('13')}",
    "no runner": f"It should return its argument.{fenced(KEEPS)}`mlir-opt --{HOIST} in.mlir`",
    "before and after": f"Given{fenced(KEEPS)}`-{HOIST}` gives{fenced(SCALE)}",
    "dumps": fenced(f"// -----// IR Dump Before It ({HOIST})\n{KEEPS}\n// -----// IR Dump After It ({HOIST})\n{KEEPS}"),
    "a comment between before and after": fenced(f"{KEEPS}\n// mlir-opt --{HOIST}\n\n{KEEPS}"),
    "a pass that is only named": f"The result is wrong after {HOIST}.{fenced(KEEPS)}",
    "the same with a pass in front": f"{fenced(PROGRAM, GOOD)}The same with `--{HOIST}` first gives a wrong result.",
    "two programs": f"{fenced(SCALE)}is fine, unlike{fenced(KEEPS, f'mlir-opt --{HOIST}')}",
    "through files": fenced(
        PROGRAM, f"$ mlir-opt in.mlir --{HOIST} -o a.mlir\n$ mlir-opt a.mlir {LOWERING} > b.mlir\n$ {RUNNER} b.mlir"
    ),
    "several tools": fenced(PROGRAM, f"mlir-opt in.mlir --{HOIST} \\\n| mlir-opt {LOWERING} |\n{RUNNER}"),
    "lli": fenced(PROGRAM, f"mlir-opt in.mlir --{HOIST} {LOWERING} | mlir-translate --mlir-to-llvmir | lli"),
    "variables": fenced(
        PROGRAM, f'OPT=/b/mlir-opt\nL="{LOWERING}"\nF=(--{HOIST})\n$OPT in.mlir "${{F[@]}}" $L | {RUNNER}'
    ),
    "Windows": fenced(PROGRAM, f"set P=--{HOIST}\nC:\\llvm\\mlir-opt.exe in.mlir ^\n  %P% ^\n  {LOWERING} | {RUNNER}"),
    "a test pass by chance": f"A wrong result.{fenced(PROGRAM, BAD.replace('--lower', '--test-theirs --lower'))}",
    "an old lowering": fenced(PROGRAM, f"mlir-opt in.mlir --{HOIST} --convert-func-to-llvm | {RUNNER}"),
    "a lit test": f"// DEFINE: %{{run}} = %{{lower}} | {RUNNER}\n// DEFINE: %{{lower}} = mlir-opt %s --cse\n"
    f"// REDEFINE: %{{lower}} = mlir-opt %s --{HOIST} \\\n// REDEFINE: {LOWERING}\n"
    f"// RUN: %{{run}} | FileCheck %s --check-prefix=OUT\n\n// OUT: 42\n{PROGRAM}",
}


@pytest.mark.parametrize("shape", LIVE)
def test_a_live_fault_is_confirmed_with_its_culprit(shape):
    replayed = tb.replay(LIVE[shape])
    assert (replayed.verdict, replayed.outcome.status, replayed.outcome.culprit) == (
        "still there",
        "mismatch",
        HOIST,
    ), replayed
    assert not any(change.startswith("not run") for change in replayed.changes)


def test_it_says_which_pairing_decided():
    assert tb.replay(LIVE["a good command and a bad one"]).decided_by.startswith(f"mlir-opt in.mlir --{HOIST}")
    assert tb.replay(LIVE["two programs"]).decided_by.endswith("on the IR at line 15")


@pytest.mark.parametrize("shape", ["a good command and a bad one", "stated output", "a lit test"])
def test_a_mended_fault_is_gone(shape):
    replayed = tb.replay(LIVE[shape].replace(HOIST, "cse"))
    assert replayed.verdict == "gone", replayed


def test_a_function_without_inputs_can_be_gone_and_one_with_them_cannot():
    report = "It should print 42.{}`mlir-opt --cse`"
    assert (
        tb.replay(report.format(fenced(PROGRAM.replace("@kept(%first: ", "private @kept(%first: ")))).verdict == "gone"
    )
    replayed = tb.replay(report.format(fenced(KEEPS)))
    assert (replayed.verdict, "need not include the report's" in replayed.reason) == ("cannot tell", True)


def test_the_ir_that_a_report_got_shows_what_to_look_for():
    wrong = KEEPS.replace("return %last", "return %other")
    assert tb.replay(f"Given{fenced(KEEPS)}`-cse` gives{fenced(wrong)}").verdict == "gone"
    assert tb.replay(f"Given{fenced(KEEPS)}`-cse` gives{fenced(KEEPS)}").verdict == "cannot tell"


def test_operations_outside_any_function_are_run_too():
    loose = (
        "%first = arith.constant 42 : i32\n"
        + "".join(KEEPS.splitlines(keepends=True)[1:-2])
        + "vector.print %last : i32"
    )
    assert tb.replay(fenced(loose.replace("alloca", "alloc"), f"mlir-opt --{HOIST}")).outcome.culprit == HOIST


def test_a_report_that_expects_the_wrong_value_is_neither_confirmed_nor_gone():
    for words in (
        f"Expected:{fenced('13')}Actual:{fenced('42')}",
        "It prints 42 instead of 13.",
        f"A wrong result:{fenced('42')}",
    ):
        replayed = tb.replay(fenced(PROGRAM, GOOD) + words)
        assert (replayed.verdict, "the interpreter finds that right" in replayed.reason) == ("cannot tell", True), (
            replayed
        )


@pytest.mark.parametrize("line", [BAD, f"mlir-opt --{HOIST}"], ids=["run", "validated"])
def test_an_undefined_program_blames_no_pass(line):
    unset = PROGRAM.replace("  affine.store %first, %slot[] : memref<i32>\n", "").replace(
        "@kept(%first: ", "private @kept(%first: "
    )
    replayed = tb.replay("A wrong result." + fenced(unset, line))
    outcome = replayed.outcome
    assert (replayed.verdict, outcome.status, outcome.culprit) == ("cannot tell", "undefined", None)
    assert (outcome.findings[0].kind, outcome.findings[0].line) == ("uninitialised", 13)


@pytest.mark.slow
def test_a_source_that_the_interpreter_lacks_is_judged_from_a_later_step():
    constant = """%t = "tosa.const"() <{value = dense<42> : tensor<i32>}> : () -> tensor<i32>
      %first = tensor.extract %t[] : tensor<i32>"""
    program = PROGRAM.replace("%first = arith.constant 42 : i32", constant)
    report = "A wrong result." + fenced(program, BAD.replace("in.mlir", "in.mlir --tosa-to-arith --sccp"))
    assert tb.replay(report).outcome.culprit == HOIST
    assert tb.reduce(report).culprit == HOIST


def test_two_commands_judge_what_the_interpreter_cannot():
    program = PROGRAM.replace("arith.constant 42 : i32", "llvm.mlir.constant(42 : i32) : i32")
    assert tb.replay("Inconsistent results." + fenced(program, GOOD, BAD)).verdict == "still there"
    assert (
        tb.replay("Inconsistent results." + fenced(program, GOOD, BAD.replace(HOIST, "cse"))).verdict == "cannot tell"
    )
    assert tb.replay(f"{fenced(program, BAD)}Expected:{fenced('42')}Actual:{fenced('13')}").verdict == "still there"


@pytest.mark.parametrize(
    "passes", ["--lower-affine --convert-scf-to-cf --convert-func-to-llvm", "--test-lower-to-llvm"]
)
def test_an_old_lowering_is_completed(passes):
    replayed = tb.replay(fenced(PROGRAM, f"mlir-opt {passes} | mlir-cpu-runner -e main"))
    assert (replayed.outcome.status, replayed.outcome.stdout) == ("ok", "42\n")
    assert "lower-to-llvm" in replayed.changes[0]


@pytest.mark.slow
@pytest.mark.parametrize("passes", ["--cse", "--test-lower-to-llvm"])
def test_a_pass_that_we_added_is_never_blamed(passes):
    source = (EXAMPLES.parent / "lit_tests" / "known-faults" / "index-switch-on-32-bits.mlir").read_text()
    program = source[source.index("func.func") : source.index("// CHECK")]
    replayed = tb.replay("A wrong result." + fenced(program, f"mlir-opt {passes} | {RUNNER}"))
    assert (replayed.verdict, replayed.outcome.status, replayed.outcome.culprit) == ("cannot tell", "unsupported", None)
    theirs = tb.replay("A wrong result." + fenced(program, f"mlir-opt --convert-scf-to-cf | {RUNNER}"))
    assert (theirs.verdict, theirs.outcome.culprit) == ("still there", "convert-scf-to-cf")


@pytest.mark.parametrize(
    "line",
    [
        "mlir-opt a.mlir --cse $THEIR_FLAGS",
        "mlir-opt a.mlir --cse | their-tool",
        "mlir-opt a.mlir --cse --verify-roundtrip",
        "mlir-opt a.mlir --cse --load-pass-plugin=theirs.so",
        "mlir-opt a.mlir --cse | mlir-translate --serialize-spirv",
        "mlir-opt a.mlir --cse --pass-pipeline='a(",
        "mlir-opt a.mlir --cse\nand then\n--sccp",
    ],
)
def test_what_did_not_run_is_never_gone(line):
    replayed = tb.replay(fenced(SCALE, line, "Segmentation fault"))
    assert (replayed.verdict, bool(replayed.reason)) == ("cannot tell", True)


def test_the_words_beside_a_command_count():
    replayed = tb.replay(f"{fenced(CRASHING)}`mlir-opt --cse` is fine, and with --buffer-loop-hoisting it segfaults.")
    assert (replayed.verdict, replayed.reported) == ("still there", "a crash")


def test_the_output_under_a_command_is_not_taken_for_its_input():
    lowered = "module {\n  llvm.func @main() {\n    llvm.return\n  }\n}"
    program = PROGRAM.replace("@kept(%first: ", "private @kept(%first: ")
    assert tb.replay("It should print 42." + fenced(program, f"$ mlir-opt in.mlir --cse\n{lowered}")).verdict == "gone"


def test_the_translation_runs(toolchain):
    if not toolchain.program("mlir-translate"):
        pytest.skip("needs the toolchain's mlir-translate")
    report = fenced(SCALE, "mlir-opt --cse | mlir-translate --mlir-to-llvmir", "<stdin>:1:1: error: Dialect `")
    assert tb.replay(report).verdict == "still there"
    assert tb.replay(report.replace("--cse", "--sparsifier")).verdict == "gone"


def test_a_pipeline_overrides_commands_that_cannot_be_read():
    report = fenced(KEEPS, "mlir-opt in.mlir '--pass-pipeline=builtin.module(")
    assert tb.replay(report).verdict == "cannot tell"
    assert tb.replay(report, HOIST).outcome.culprit == HOIST


WORDS = ["mlir-opt", "a.mlir", "--cse", "--sccp", "--buffer-loop-hoisting", "--symbol-dce"]
BREAKS = [" ", " ", "\n", "\n  ", "\n\n", " \\\n", " \\ \n\t", " ^\n", " `\n", "\xa0", "\r\n"]
DASHES = ["--", "-", "\u2014", "\u2013", "-\u2013", "\u2212\u2212"]
QUOTES = ["{}", '"{}"', "'{}'", "\u201c{}\u201d", "\u2018{}\u2019"]
LAYOUTS = ["```\n{}\n```", "`{}`", "    $ {}", "Run {} to see it.", "<pre>{}</pre>"]


@st.composite
def pasted_commands(draw):
    words = list(WORDS)
    if draw(st.booleans()):
        words[2:] = ["--pass-pipeline=builtin.module(cse,", "func.func(buffer-loop-hoisting))"]
        words[2:] = [f'"{words[2]}{draw(st.sampled_from(["", " ", chr(10)]))}{words[3]}"']
    else:
        words[2:] = [
            draw(st.sampled_from(QUOTES)).format(draw(st.sampled_from(DASHES)) + word[2:]) for word in words[2:]
        ]
    setting = ""
    if draw(st.booleans()):
        hidden = draw(st.integers(2, len(words) - 1))
        setting, words[hidden] = draw(st.sampled_from([f"PASSES={words[hidden]}\n", ""])), "$PASSES"
    line = "".join(word + draw(st.sampled_from(BREAKS)) for word in words[:-1]) + words[-1]
    if width := draw(st.sampled_from([0, 0, 12, 23, 40])):
        line = "\n".join(textwrap.wrap(line, width))
    return setting + draw(st.sampled_from(LAYOUTS)).format(line)


@pytest.mark.slow
@settings(max_examples=150)
@given(pasted_commands(), st.booleans())
def test_a_live_fault_is_never_gone_however_its_command_is_pasted(line, is_quoted):
    report = f"{fenced(CRASHING)}\n{line}\n\nSegmentation fault\n"
    try:
        replayed = tb.replay(textwrap.indent(report, "> ") if is_quoted else report)
    except tb.UsageError as mistake:
        assert "no command" in str(mistake)
    else:
        assert replayed.verdict != "gone", replayed


@pytest.mark.parametrize(
    "line",
    [
        "mlir-opt a.mlir --cse\n  --buffer-loop-hoisting",
        "mlir-opt a.mlir --cse \u2014buffer-loop-hoisting",
        "mlir-opt a.mlir --cse --buffer-loop-\nhoisting",
        "mlir-opt a.mlir --cse -o b.mlir && mlir-opt b.mlir --buffer-loop-hoisting",
        "// RUN: mlir-opt %s --pass-pipeline=\n// \u201cbuiltin.module(cse,\n// func.func(buffer-loop-hoisting))\u201d",
    ],
)
def test_a_pasted_command_runs_whole(line):
    replayed = tb.replay(fenced(CRASHING, line, "Segmentation fault"))
    assert (replayed.verdict, "cse" in replayed.outcome.pipeline) == ("still there", True)
    assert not any("put first" in change for change in replayed.changes)


def test_dozens_of_blocks_take_a_stated_number_of_tries(assertions):
    functions = [f"func.func @f{number}() {{ return }}" for number in range(MOST_TRIES + 1)]
    for count, verdict in ((MOST_TRIES, "gone"), (MOST_TRIES + 1, "cannot tell")):
        replayed = tb.replay(fenced(*functions[:count], "mlir-opt --cse", "LLVM ERROR: broken"))
        assert replayed.verdict == verdict
    assert f"{MOST_TRIES} of its {MOST_TRIES + 1} pairings" in replayed.reason


@pytest.mark.slow
def test_what_reduce_reports_replay_confirms_and_every_command_takes(tmp_path, opt_program):
    (report := tmp_path / "report.md").write_text(LIVE["no runner"])
    assert command("reduce", report, "-o", tmp_path / "small.mlir", "--report").returncode == 0
    test, written = tmp_path / "small.mlir", (tmp_path / "small.md").read_text()
    assert "// RUN: mlir-opt" in test.read_text()
    assert lit_verdict(test) == "FAIL"
    assert all(words in written for words in ("Input:", "Expected output:", "Actual output:", "Before `", "After `"))
    for file in (test, tmp_path / "small.md"):
        replayed = json.loads(command("replay", file, "--json").stdout)
        assert (replayed["verdict"], replayed["culprit"]) == ("still there", HOIST)
        assert tb.reduce(file).culprit == HOIST
        assert tb.compare(file, toolchains=[None, opt_program]).agree
        assert f"=== {HOIST}" in command("trace", file).stdout


def test_a_saved_test_of_ours_replays_with_its_side_files(tmp_path):
    source = KEEPS.replace("(%first: i32)", "(%first: i32, %unused: tensor<?xi8>)")
    outcome = tb.run(source, HOIST, entry="kept", args=(1, np.ones(5000, "i1")), interpret=True)
    tb.save(outcome, test := tmp_path / "t.mlir")
    assert (outcome.status, lit_verdict(test), tb.replay(test).outcome.culprit) == ("ok", "FAIL", HOIST)
    pasted = tb.replay(test.read_text())
    assert (pasted.verdict, "a report's paths are not used" in pasted.reason) == ("cannot tell", True)


@pytest.mark.slow
def test_a_loop_is_reduced_to_the_value_that_it_gave():
    counting = """%one = arith.constant 1 : i32
      %first = scf.while (%n = %one) : (i32) -> i32 {
        %limit = arith.constant 100 : i32
        %goes_on = arith.cmpi slt, %n, %limit : i32
        scf.condition(%goes_on) %n : i32
      } do {
      ^bb0(%m: i32):
        %twice = arith.addi %m, %m : i32
        scf.yield %twice : i32
      }"""
    # The store that is hoisted changes the result only if the argument is 128.
    source = PROGRAM.replace("%first = arith.constant 42 : i32", counting).replace(
        "%other = arith.constant 13 : i32", "%mask = arith.constant -129 : i32\n%other = arith.andi %first, %mask : i32"
    )
    reduced = tb.reduce(source, f"{HOIST},lower-to-llvm", reference="interpreter")
    assert (reduced.culprit, "scf.while" in reduced.source) == (HOIST, False)
    assert len(reduced.source.splitlines()) <= 20


def test_half_of_a_comparison_is_never_gone():
    cut_off = tb.replay(f"Inconsistent results for affine.for{fenced(PROGRAM, GOOD)}gives")
    assert (cut_off.verdict, "compares two runs" in cut_off.reason) == ("cannot tell", True)
    whole = f"Inconsistent results for affine.for{fenced(PROGRAM, GOOD, GOOD.replace('in.mlir', 'in.mlir --cse'))}"
    assert tb.replay(whole).verdict == "gone"


def test_a_pass_that_is_only_named_is_tried_alone_too():
    failing_lowering = GOOD.replace("--lower-affine", "--lower-affine --gpu-module-to-binary=format=none")
    replayed = tb.replay(f"{fenced(PROGRAM, failing_lowering)}With `--{HOIST}` first, it gives a wrong result.")
    assert (replayed.verdict, replayed.outcome.culprit) == ("still there", HOIST)
    assert replayed.decided_by.startswith("mlir-opt, on")


TWINS = "".join(f"func.func @{name}() -> i1 {{\n  %c = arith.constant true\n  return %c : i1\n}}\n" for name in "ab")


@pytest.mark.parametrize(
    ("ir", "flags", "verdict", "code"),
    [
        (TWINS, "--duplicate-function-elimination", "still there", 1),
        (TWINS, "--cse", "gone", 0),
        ("func.func @f(%p: !llvm.ptr) {\n  return\n}\n", "--cse", "cannot tell", 4),
        (
            f"func.func @f(%p: !llvm.ptr) {{\n  return\n}}\n// -----\n{TWINS}",
            "--split-input-file --cse",
            "cannot tell",
            4,
        ),
    ],
    ids=["deleted", "gone", "not compared", "an earlier chunk not compared"],
)
def test_the_exit_code_is_0_only_for_a_fault_that_is_gone(ir, flags, verdict, code, tmp_path):
    (file := tmp_path / "report.md").write_text(
        f"```mlir\n{ir}```\n\n`mlir-opt test.mlir {flags}` gives a wrong result."
    )
    done = command("replay", file, "--json")
    assert (json.loads(done.stdout)["verdict"], done.returncode) == (verdict, code)
