import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from programs import SCALE, spmv

PASSES = "// RUN: mlir-opt %s | FileCheck %s\n// CHECK: module"


def reproduce(result):
    """Run each command that a failure offers."""
    lines = re.findall(r"^(?:To reproduce: )?(testbench (?:run|lit) .*)$", result.stdout.str(), re.MULTILINE)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    options = {"shell": True, "capture_output": True, "text": True, "env": environment}
    return [subprocess.run(line, check=False, **options) for line in lines]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["-n2"]])
def test_lit_tests_are_items_where_the_project_opts_in(pytester, flags):
    tests = {
        "good": PASSES,
        "bad": PASSES + "s",
        "known": "// XFAIL: *\n// RUN: false",
        "no": "// REQUIRES: x\n" + PASSES,
    }
    pytester.makefile(".mlir", outside=PASSES, **{f"suite/{name}": text for name, text in tests.items()})
    pytester.runpytest_subprocess().assert_outcomes()
    pytester.makeini("[pytest]\nmlir_lit_paths = suite")
    result = pytester.runpytest_subprocess(*flags)
    result.assert_outcomes(passed=1, failed=1, xfailed=1, skipped=1)
    assert "expected string not found" in reproduce(result)[0].stdout


@pytest.mark.slow
def test_a_failure_shows_the_diagnostic_the_pipeline_and_a_command(pytester):
    pytester.makepyfile(f"""
import numpy as np, scipy.sparse as sp, testbench as tb
def test_numbers(testbench):
    args = (sp.eye_array(2), np.ones(2), [1, 2])
    testbench.run({spmv()!r}, "sparse-codegen", entry="spmv", args=args).assert_close(np.array([2.0, 9.0]))
def test_ir():
    tb.run({SCALE!r}, "bufferize").assert_filecheck("CHECK: it's absent")
def test_rejected(testbench):
    testbench.jit("junk")
""")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(
        ["*1 of 2 elements differ*", "*pipeline: builtin.module(sparsifier*", "*error: custom op*"]
    )
    reruns = reproduce(result)
    assert [rerun.returncode for rerun in reruns] == [1, 1, 1]
    for rerun, text in zip(reruns, ("got 3.0, expected 9.0", "it's absent", "custom op"), strict=True):
        assert text in rerun.stderr


def test_markers(pytester):
    pytester.makepyfile("""
import pytest
from testbench.engine.gpu.driver import describe_gpu
@pytest.mark.mlir_requires("bindings", "asserts || noasserts")
def test_met(): pass
@pytest.mark.mlir_requires("llvm-3")
def test_unmet(): assert False
@pytest.mark.gpu
def test_gpu(): assert not describe_gpu().startswith("none")
""")
    outcomes = pytester.runpytest_subprocess("--strict-markers").parseoutcomes()
    assert outcomes in ({"passed": 1, "skipped": 2}, {"passed": 2, "skipped": 1})


def test_the_toolchain_option_reaches_every_job(pytester, other_python):
    pytester.makepyfile("""
import testbench as tb
def test_version(testbench): assert tb.run("").toolchain.version == testbench.toolchain.version == "19.1.7"
""")
    pytester.makefile(".mlir", t="// REQUIRES: llvm-19\n" + PASSES)
    pytester.makeini("[pytest]\nmlir_lit_paths = .")
    pytester.runpytest_subprocess(f"--mlir-toolchain={other_python}", "-n2").assert_outcomes(passed=2)


def test_an_unrelated_project_is_left_alone(pytester):
    pytester.makepyfile("""
import sys, pytest
@pytest.mark.gpu
def test_theirs(): assert not {"numpy", "mlir", "lit", "testbench.running"} & sys.modules.keys()
""")
    pytester.runpytest_subprocess("-p", "no:hypothesispytest").assert_outcomes(passed=1)
