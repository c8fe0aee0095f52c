import html
import json
import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from programs import COMPILER_CRASH, SCALE, command, lit_verdict

import testbench as tb
from testbench.replaying import pasted
from testbench.replaying.command import read_commands
from testbench.replaying.command_lines import command_lines
from testbench.replaying.old_syntax import RULES

CRASHING = "".join(COMPILER_CRASH[0].read_text().splitlines(keepends=True)[2:])
LINE = "build/bin/mlir-opt --buffer-loop-hoisting a.mlir"
FORMS = {
    "markdown": "It dies.\n\n```mlir\n{ir}```\n\n```\n$ {line}\nSegmentation fault\n```\n",
    "plain": "To see it: {line}\n\na.mlir:\n{ir}\nStack dump:\n0. Program arguments: {line}\n",
    "html": "<table><tr><td>Title</td></tr></table><pre>`{line}`\n{escaped}\nSegmentation fault</pre>",
    "mail": "You wrote:\n> {line}\n{quoted}\n> core dumped\n",
}


def report(form, ir=CRASHING, line=LINE):
    return FORMS[form].format(ir=ir, line=line, escaped=html.escape(ir), quoted=re.sub("(?m)^", "> ", ir))


@pytest.mark.parametrize("form", FORMS)
def test_a_fault_that_is_still_there(form):
    replayed = tb.replay(report(form))
    assert (replayed.verdict, replayed.outcome.culprit) == ("still there", "buffer-loop-hoisting")


def test_a_fault_is_gone_only_on_a_build_that_would_show_it(toolchain):
    assert tb.replay(report("markdown", SCALE)).verdict == ("gone" if toolchain.assertions else "cannot tell")


def test_another_assertion_is_another_fault(assertions):
    text = report("markdown") + "Assertion `idx < size()' failed."
    assert tb.replay(text).verdict == "another fault"


def test_a_crash_reproducer():
    resources = (
        'external_resources: { mlir_reproducer: { pipeline: "builtin.module(func.func(buffer-loop-hoisting))" } }'
    )
    assert tb.replay(f"{CRASHING}\n{{-#\n{resources}\n#-}}\n").outcome.culprit == "buffer-loop-hoisting"


def test_old_pass_names_are_brought_up_to_date():
    replayed = tb.replay(report("markdown", SCALE, "mlir-opt a.mlir --linalg-bufferize --convert-scf-to-std"))
    assert replayed.outcome.status == "ok"
    assert [change.split()[3] for change in replayed.changes] == ["linalg-bufferize", "convert-scf-to-std"]


@pytest.mark.parametrize(
    ("ir", "flag", "named"),
    [
        (SCALE, "--sparse-compiler=gpu-data-transfer-strategy=zero-copy", "gpu-data-transfer-strategy"),
        (SCALE, "--a-pass-of-their-own", "a-pass-of-their-own"),
        (SCALE.replace("arith.mulf", "arith.timesf"), "--cse", "arith.timesf"),
    ],
)
def test_what_has_no_equivalent_is_named(ir, flag, named):
    replayed = tb.replay(report("markdown", ir, f"mlir-opt a.mlir {flag}"))
    assert (replayed.outcome.status, replayed.verdict) == ("unsupported", "cannot tell")
    assert named in replayed.outcome.message


CSR = "#sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>"
OLD_SYNTAX = {
    '%r = tensor.empty() : tensor<2x2xf32, #sparse_tensor.encoding<{ lvlTypes = ["compressed-nu", "singleton"],\n'
    "dimToLvl = affine_map<(i, j) -> (j, i)>, posWidth = 32 }>>": "(d1 : compressed(nonunique), d0 : singleton), posW",
    "%r = sparse_tensor.pack %t, %p, %p : tensor<4xf32>, tensor<4xindex>, tensor<4xindex> "
    f"to tensor<3x3xf32, {CSR}>": "assemble (%arg4, %arg4), %arg2",
    f"%e = tensor.empty() : tensor<3x3xf32, {CSR}>\n"
    f"%r = sparse_tensor.insert %f into %e[%i, %i] : tensor<3x3xf32, {CSR}>": "= tensor.insert",
    "%r = llvm.mlir.undef : !llvm.ptr<struct<(i8, i8)>, 3>": "!llvm.ptr<3>",
    "%r = arith.maxf %f, %f : f32": "arith.maximumf",
    "%r = tensor.expand_shape %t [[0, 1]] : tensor<4xf32> into tensor<2x2xf32>": "output_shape [2, 2]",
    "%r = vector.extract %v[1] : vector<4xf32>": "[1] : f32 from",
    "%m = bufferization.to_memref %t : memref<4xf32>": "to_buffer %arg2 : tensor<4xf32> to memref<4xf32>",
    "%m = memref.alloc() : memref<4xf32>\n%r = bufferization.to_tensor %m : memref<4xf32>": "to tensor<4xf32>",
    "%e = tensor.empty() : tensor<2x2xf32>\n%r = tensor.pack %t inner_dims_pos = [0] inner_tiles = [2] into %e"
    " : tensor<4xf32> -> tensor<2x2xf32>": "linalg.pack",
    "%r = linalg.elemwise_binary {fun = #linalg.binary_fn<mul>} ins(%t, %t : tensor<4xf32>, tensor<4xf32>)"
    " outs(%t : tensor<4xf32>) -> tensor<4xf32>": "elementwise_kind<mul>",
    "%r = linalg.map ins(%t : tensor<4xf32>) outs(%t : tensor<4xf32>) (%x: f32) {\nlinalg.yield %f : f32\n}": "%init",
    "%r = vector.splat %f : vector<4xf32>": "vector.broadcast",
    "%k = arith.constant 1 : i32\n%r = vector.insertelement %f, %v[%k : i32] : vector<4xf32>": "vector.insert %arg0",
    "%e = tensor.empty() : tensor<2x2xf32>\n%r = linalg.matmul_transpose_b ins(%e, %e : tensor<2x2xf32>,"
    " tensor<2x2xf32>) outs(%e : tensor<2x2xf32>) -> tensor<2x2xf32>": "(d0, d1, d2) -> (d1, d2)",
    '%r = "tosa.const"() <{value = dense<1> : tensor<2xi32>}> : () -> tensor<2xi32>\n'
    "%q = tosa.int_div %r, %r : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>": "tosa.intdiv",
    "%r = tosa.clamp %t {max_fp = 6.0 : f32, max_int = 9 : i64, min_fp = 0.5 : f32, min_int = 1 : i64}"
    " : (tensor<4xf32>) -> tensor<4xf32>": "max_val = 6.000000e+00 : f32, min_val = 5.000000e-01",
    "%r = tosa.mul %t, %t {shift = 0 : i8} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>": "tensor<1xi8>",
    "%r = tosa.slice %t {size = array<i64: 2>, start = array<i64: 1>} : (tensor<4xf32>) -> tensor<2xf32>": "_shape",
    '%r = "tosa.negate"(%t) : (tensor<4xf32>) -> tensor<4xf32>': "tosa.negate %arg2, %0, %1",
    "%r = tosa.reshape %t {new_shape = array<i64: 1, 2, 2>} : (tensor<4xf32>) -> tensor<1x2x2xf32>\n"
    "%q = tosa.matmul %r, %r : (tensor<1x2x2xf32>, tensor<1x2x2xf32>) -> tensor<1x2x2xf32>": "dense<[1, 2, 2]>",
}


@pytest.mark.slow
def test_each_rule_for_old_syntax_gives_what_mlir_reads(toolchain):
    if int(toolchain.version.partition(".")[0]) < 22:
        pytest.skip("some of this syntax is current here")
    used = set()
    for old, new in OLD_SYNTAX.items():
        parameters = "%f: f32, %i: index, %t: tensor<4xf32>, %v: vector<4xf32>, %p: tensor<4xindex>"
        ir = f"func @f({parameters}) {{\n{old}\nreturn\n}}\n"
        replayed = tb.replay(report("markdown", ir, "mlir-opt a.mlir --symbol-dce"))
        replayed.outcome.assert_ok()
        assert new in replayed.outcome.ir
        used |= set(replayed.changes)
    assert used == {f"changed: {rule.change}" for rule in RULES}


def test_a_report_is_data(tmp_path):
    line = (
        f"mlir-opt a.mlir --cse -o {tmp_path}/out --load-pass-plugin={tmp_path}/plugin.so"
        f" --snapshot-op-locations=filename={tmp_path}/snapshot | tee {tmp_path}/piped; touch {tmp_path}/touched"
    )
    replayed = tb.replay(report("markdown", SCALE, line))
    assert replayed.outcome.status == "ok"
    assert list(tmp_path.iterdir()) == []
    assert all(name in "".join(replayed.changes) for name in ("out", "plugin.so", "snapshot", "piped", "touched"))


SNAPSHOT = "snapshot-op-locations{filename=notes.txt}"


@pytest.mark.parametrize(
    "flag",
    [
        f"--composite-fixed-point-pass=pipeline={SNAPSHOT}",
        f"--composite-fixed-point-pass=pipeline={{cse,composite-fixed-point-pass{{name=a pipeline={SNAPSHOT}}}}}",
        f"--inline=default-pipeline='{SNAPSHOT}'",
        f"--inline=op-pipelines=func.func({SNAPSHOT}) op-pipelines=func.func(cse)",
        f"--pass-pipeline=builtin.module(composite-fixed-point-pass{{pipeline={SNAPSHOT}}})",
        "--snapshot-op-locations={filename}=notes.txt",
        "--snapshot-op-locations='filename'=notes.txt",
    ],
)
def test_no_depth_of_options_lets_a_report_write_a_file(flag, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    replayed = tb.replay(report("markdown", SCALE, shlex.join(["mlir-opt", "a.mlir", flag])))
    assert (replayed.outcome.status, (tmp_path / "notes.txt").read_text()) == ("ok", "mine")
    assert "notes.txt" not in replayed.outcome.pipeline
    assert replayed.verdict != "gone"


def test_a_transform_script_in_a_report_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ir = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op) {
        %done = transform.apply_registered_pass "snapshot-op-locations"
          with options = {"filename" = "notes.txt"} to %root : (!transform.any_op) -> !transform.any_op
        transform.yield
      }
    }\n"""
    assert tb.replay(report("markdown", ir, "mlir-opt a.mlir --transform-interpreter")).outcome.status == "unsupported"
    assert list(tmp_path.iterdir()) == []


def test_a_reports_code_does_not_reach_the_machine():
    ir = "llvm.func @getpid() -> i32\nllvm.func @main() {\n%r = llvm.call @getpid() : () -> i32\nllvm.return\n}\n"
    outcome = tb.replay(report("markdown", ir, "mlir-opt a.mlir --cse | mlir-runner -e main")).outcome
    assert outcome.status == "unsupported"
    assert "getpid" in outcome.message


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("My Python model\nsegfaults on the GPU.", "holds no MLIR"),
        ("diff --git a/x b/x\n@@ -1 +1 @@\n+func.func @f() {\n", "only patches"),
        (SCALE, "no command"),
    ],
)
def test_a_report_with_nothing_to_run_says_why(text, reason):
    with pytest.raises(tb.UsageError, match=reason):
        tb.replay(text)


def test_the_command(tmp_path):
    file = tmp_path / "rapport d'été.md"
    file.write_text(report("markdown"), encoding="utf-8-sig", newline="\r\n")
    done = command("replay", file, "--json", "--save", tmp_path / "t.mlir")
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (1, "still there")
    assert lit_verdict(tmp_path / "t.mlir") == "FAIL"


PROSE = st.lists(st.sampled_from(["It", "crashes", "here:", "\n", "(see", "a < b", "é", "50%", "{"])).map(" ".join)
PASSES = st.lists(st.sampled_from(["cse", "canonicalize", "sparsifier"]), min_size=1, max_size=4)


@given(st.sampled_from(list(FORMS)), st.sampled_from([SCALE.lstrip(), CRASHING]), PROSE, PROSE, PASSES)
def test_the_ir_and_the_command_are_found_in_any_prose(form, ir, before, after, passes):
    line = shlex.join(["mlir-opt", *(f"--{name}" for name in passes), "my file.mlir"])
    text = pasted.plain_text(f"{before}\n{report(form, ir, line)}\n{after}")
    assert [piece.text for piece in pasted.pieces_of_ir(text)] == [ir]
    assert [step.name for step in read_commands(command_lines(text)[0].text)[0].steps] == passes


@given(
    st.lists(st.sampled_from([*"|;&<>'\"\\ {}(),=-", "mlir-opt ", "--cse", "-o ", "-p ", "mlir-runner"])).map("".join)
)
def test_any_command_is_read_or_doubted(line):
    commands = read_commands(f"mlir-opt {line}")
    assert commands[0].stages or commands[0].caveats
    assert all(step.name for one in commands for step in one.steps)


def test_a_constant_of_megabytes():
    constant = f'memref.global @weights : memref<1000000xi8> = dense<"0x{"AB" * 1_000_000}">\n'
    assert tb.replay(f"{LINE}\n{constant}{CRASHING}").outcome.status == "crash"
