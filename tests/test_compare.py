import json

import numpy as np
from programs import CASES, EXAMPLES, SCALE, command, pipeline_of, spmv

import testbench as tb


def test_two_versions_agree_on_numbers_and_differ_in_ir(other_python):
    call = {"entry": "spmv", "args": (np.eye(2), np.array([4.0, 5]), np.zeros(2))}
    compared = tb.compare(spmv(), "sparse-codegen", toolchains=[None, other_python], **call)
    assert compared.agree
    assert all(words in str(compared) for words in ("19.1.7", "[4. 5.]", "+++ IR of toolchain 2"))


def test_a_fault_of_one_version_is_a_difference(other_python, assertions):
    case = CASES / "crash" / "libgen-bad-gpu-format.mlir"
    done = command("compare", case, "-p", pipeline_of(case), "--toolchain", other_python, "--json")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["agree"]) == (1, False)
    assert [outcome["status"] for outcome in printed["outcomes"]] == ["crash", "rejected"]


def test_different_output_is_a_difference():
    source = """llvm.func @getpid() -> i32
    func.func @f() -> i32 {
      %r = llvm.call @getpid() : () -> i32
      return %r : i32
    }"""
    compared = tb.compare(source, "lower-to-llvm", entry="f", toolchains=[None, None])
    assert not compared.agree
    assert "returned value 1" in compared.differences[0]


def test_what_no_toolchain_has_is_no_agreement():
    compared = tb.compare(SCALE, "no-such-pass", toolchains=[None, None])
    assert ([outcome.status for outcome in compared.outcomes], compared.agree) == (["unsupported"] * 2, False)


def test_a_program_beside_the_bindings(opt_program):
    done = command("compare", EXAMPLES / "chain.mlir", "-p", "bufferize", "--toolchain", opt_program)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "the toolchains agree")
