"""`review`, on scripts around a real mlir-opt that rewrite its output as a careless or a careful pass would."""

import json
import shlex
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from programs import command, hear_ctrl_c, lit_verdict

import testbench as tb
from testbench.ir.source import Source
from testbench.reviewing.run_lines import commands_in

RUN = "// RUN: my-opt %s --split-input-file --cse | FileCheck %s\n"


def function(name, operation, constant=4):
    body = f"%c = arith.constant {constant} : i8 %r = arith.{operation} %x, %c : i8"
    return f"func.func @{name}(%x: i8) -> i8 {{ {body} return %r : i8 }}\n"


def swapping(operation):
    return rf"s/\(arith.{operation}[^%]*\)\(%[a-z0-9_]*\), \(%[a-z0-9_]*\)/\1\3, \2/"


@pytest.fixture
def build(opt_program, tmp_path):
    def make(name, edit="", before=""):
        """A build whose `cse` also makes this edit, as sed has it."""
        real, script = f'{shlex.quote(str(opt_program))} "$@"', tmp_path / "builds é" / name / "my-opt"
        edited = f'out=$({real}); code=$?; printf "%s\\n" "$out" | sed {shlex.quote(edit)}; exit $code'
        script.parent.mkdir(parents=True)
        script.write_text(f'#!/bin/sh\n{before}\ncase "$*" in *cse*) {edited};; *) exec {real};; esac\n')
        script.chmod(0o755)
        return script

    return make


@pytest.fixture
def test_file(tmp_path):
    def write(*functions):
        (file := tmp_path / "a test.mlir").write_bytes(
            b"\xef\xbb\xbf" + (RUN + "// -----\n".join(functions)).replace("\n", "\r\n").encode()
        )
        return file

    return write


def names(review):
    return {kind: [one.name for one in getattr(review, kind)] for kind in ("new", "fixed", "old", "unchecked")}


def test_each_fault_is_new_fixed_or_old(build, test_file):
    base = build("base", "s/arith.divsi/arith.divui/; s/arith.remsi/arith.remui/")
    new = build("new", "s/arith.shrsi/arith.shrui/; s/arith.remsi/arith.andi/; s/arith.addi/arith.subi/")
    operations = {"broken": "shrsi", "mended": "divsi", "worse": "remsi", "same": "muli"}
    file = test_file(*(function(*pair) for pair in operations.items()), function("harmless", "addi", 0))
    found = tb.review(file, base=base, toolchain=new, cases=0)
    # The last is wrong in both builds, and now for more inputs.
    assert names(found) == {"new": ["broken", "worse"], "fixed": ["mended"], "old": [], "unchecked": []}
    assert "1 changed function(s) agree (1 proved" in str(found)


def test_an_old_fault_does_not_fail_it(build, test_file):
    unsigned, file = "s/arith.maxsi/arith.maxui/", test_file(function("f", "maxsi"))
    base, swapped = build("base", unsigned), build("swapped", f"{unsigned}; {swapping('maxui')}")
    found = tb.review(file, base=base, toolchain=swapped, cases=0)
    assert (found.status, names(found)["old"]) == ("ok", ["f"])
    found = tb.review(file, base=base, toolchain=build("alike", unsigned))
    assert (found.status, "do not reach the change" in str(found)) == ("unsupported", True)


@pytest.mark.slow
def test_a_fault_one_step_from_the_test_gets_a_test_of_its_own(build, test_file, tmp_path):
    base, new = build("base"), build("new", "s/arith.addi/arith.subi/")
    reports = ["--junit", tmp_path / "r.xml", "--markdown", tmp_path / "r.md", "--out", tmp_path / "out"]
    file = test_file(function('"a<b>`&|"', "addi", 0))
    done = command("review", file, "--base", base, "--toolchain", new, "--cases=60", "--json", *reports)
    printed = json.loads(done.stdout)
    assert (done.returncode, list(printed)) == (1, ["schema", "new", "fixed", "old", "unchecked"])
    (fault,) = printed["new"]
    assert list(fault) == ["file", "name", "message", "reproducer"] and "neighbour" in fault["message"]
    assert [lit_verdict(fault["reproducer"], "--toolchain", one) for one in (new, base)] == ["FAIL", "PASS"]
    assert "a<b>`&|" in ElementTree.parse(tmp_path / "r.xml").find("*/failure").text
    assert "a<b>" not in "".join((tmp_path / "r.md").read_text().split("```")[::2])


@pytest.mark.slow
def test_a_sound_change_is_accepted_with_what_was_done(build, test_file):
    file, new = test_file(function("f", "muli")), build("new", swapping("muli"))
    found = tb.review(file, base=build("base"), toolchain=new, cases=30)
    found.assert_ok()
    assert found._neighbours["tried"] >= 30 and found._neighbours["compared"] > 5
    assert "0 new" in found._repr_html_()


@pytest.mark.slow
def test_a_crash_is_new_and_then_fixed(build, test_file):
    crashing = build("new", before='case "$*" in *no-implicit*) ;; *cse*) grep -q addi && kill -SEGV $$;; esac')
    file, base = test_file(function("f", "addi")), build("base")
    assert [one.verdict for one in tb.review(file, base=base, toolchain=crashing, cases=0).new] == ["failed"]
    assert names(tb.review(file, base=crashing, toolchain=base, cases=0))["fixed"] == ["f"]


def test_ir_that_does_not_load_is_never_ok(build, test_file):
    file, garbling = test_file(function("f", "addi")), build("new", "s/arith.addi/arith.addf/")
    assert tb.review(file, base=build("base"), toolchain=garbling, cases=0).status != "ok"


@pytest.mark.slow
def test_a_pass_that_the_base_lacks_is_all_new(build, test_file):
    lacking = build(
        "base", before='case "$*" in *cse*) echo "\'cse\' does not refer to a registered pass" >&2; exit 1;; esac'
    )
    new = build("new", "s/arith.addi/arith.subi/")
    file = test_file(function("f", "addi"), function("g", "muli"))
    assert names(tb.review(file, base=lacking, toolchain=new, cases=0))["new"] == ["f"]
    assert names(tb.review(file, base=new, toolchain=lacking, cases=0))["unchecked"] == [None]


def test_what_cannot_be_judged_is_unchecked(build, test_file):
    pointer = function("p", "addi").replace(
        "(%x: i8) -> i8 {", "(%p: !llvm.ptr) -> i8 { %x = llvm.load %p : !llvm.ptr -> i8"
    )
    builds = {"base": build("base"), "toolchain": build("new", "s/arith.addi/arith.subi/"), "cases": 0}
    file = test_file(pointer, function("f", "addi", 0))
    found = tb.review(file, **builds)
    assert (found.status, names(found)["unchecked"]) == ("unsupported", ["p"])
    assert ElementTree.fromstring(found._junit()).get("errors") == "1"
    assert tb.review(file, allow_unchecked=True, **builds).status == "ok"


@pytest.mark.slow
def test_either_build_may_be_bindings(build, test_file):
    program, file = build("program", "s/arith.addi/arith.subi/"), test_file(function("f", "addi"))
    assert names(tb.review(file, base=sys.executable, toolchain=program, cases=0))["new"] == ["f"]
    assert names(tb.review(file, base=program, cases=0))["fixed"] == ["f"]


@pytest.mark.parametrize("mistake", ["the same build", "cannot start", "no test has a RUN line", "did not write it"])
def test_a_mistake_gets_one_clear_line(build, test_file, tmp_path, mistake):
    base, file = build("base"), test_file(function("f", "addi"))
    new = base if "same" in mistake else build("new", before="exit 127" if "start" in mistake else "")
    if "RUN" in mistake:
        file.write_text(function("f", "addi"))
    done = command(
        "review", file, "--base", base, "--toolchain", new, *(["--markdown", file] if "write" in mistake else [])
    )
    assert (done.returncode, done.stderr.count("\n"), mistake in done.stderr) == (2, 1, True), done.stderr


@pytest.mark.slow
def test_after_an_interrupt_what_was_found_is_reported_and_kept(build, test_file, tmp_path):
    new = build("new", f"s/ 77 : i8/ 78 : i8/; {swapping('muli')}")
    file = test_file(function("f", "addi", 77), function("g", "muli"))
    words = ["review", file, "--base", build("base"), "--toolchain", new, "--cases=99999", "-o", tmp_path / "out"]
    with subprocess.Popen(
        [sys.executable, "-m", "testbench", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=hear_ctrl_c,
        text=True,
    ) as process:
        next(line for line in process.stderr if "neighbours" in line)
        process.send_signal(signal.SIGINT)
        printed = process.communicate()[0]
    assert (process.returncode, "@f: differs" in printed, "interrupted" in printed) == (130, True, True)
    assert list((tmp_path / "out").glob("*-f.mlir"))


@pytest.mark.parametrize(
    ("lines", "pipelines"),
    [
        ("RUN: mlir-opt %s -cse --canonicalize=top-down -o - 2>&1 | FileCheck %s", ["cse,canonicalize{top-down}"]),
        ("RUN: %my_opt < %s --cse \\\n// RUN:   | mlir-opt --sccp | mlir-runner -e main", ["cse,sccp"]),
        ("DEFINE: %{opt} = mlir-opt %s --cse\n// RUN: %{opt} | FileCheck %s\n// RUN: %{opt} > %t", ["cse"]),
        ("RUN: not mlir-opt %s -pass-pipeline='builtin.module(func.func(cse))'", ["func.func(cse)"]),
        ("RUN: mlir-opt %s | mlir-opt\n// Try mlir-opt %s --sccp", []),
        ("RUN: mlir-opt %s --cse > %t && not mlir-opt %s --sccp; mlir-opt %s --inline", ["cse", "sccp", "inline"]),
    ],
)
def test_pipelines_come_from_run_lines(lines, pipelines):
    found = commands_in(Source(f"// {lines}\n".encode(), "t.mlir", is_original_text=True))
    assert [str(one.pipeline) for one in found] == [f"builtin.module({text})" for text in pipelines]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("my-opt %s '--cse | FileCheck %s", "cannot be read: No closing quotation"),
        ("my-opt %s --pass-pipeline='builtin.module(cse' | FileCheck %s", "cannot be read"),
        ("my-opt %t --cse", "runs passes on something other than %s"),
        ("sed s/4/5/ %s | my-opt --cse", "runs passes on something other than %s"),
        ("my-opt %s | sed s/4/5/ | my-opt --cse", "runs passes on something other than %s"),
    ],
)
def test_a_run_line_that_cannot_be_repeated_is_unchecked_and_the_others_run(build, test_file, line, reason):
    file = test_file(f"// RUN: {line}\n" + function("f", "subi"))
    found = tb.review(file, base=build("base"), toolchain=build("new", swapping("addi") + "; s/subi/addi/"), cases=0)
    assert names(found)["new"] == ["f"]
    assert [f"the RUN line at line 2 {reason}" in one.message for one in found.unchecked] == [True]


def test_a_saved_test_tries_as_many_inputs_as_the_review_did(build, test_file, tmp_path):
    builds = {"base": build("base"), "toolchain": build("new", swapping("subi"))}
    tb.review(test_file(function("f", "subi")), **builds, cases=0, trials=300, out=tmp_path / "found")
    assert "--trials=300" in next((tmp_path / "found").glob("*.mlir")).read_text()
