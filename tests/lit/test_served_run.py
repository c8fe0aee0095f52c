"""`testbench run` in a RUN line is served, and behaves as the command does."""

import pytest
from programs import SCALE

CALL = "testbench run %s -p end-to-end --entry scale --arg '[1, 2]' --arg 3"
TESTS = {
    "right": ("PASS", f"// RUN: {CALL} --expect '[3, 6]'"),
    "wrong": ("FAIL", f"// RUN: {CALL} --expect '[3, 7]'"),
    "negated": ("PASS", f"// RUN: not {CALL} --expect '[3, 7]' 2>&1 | FileCheck %s\n// CHECK: mismatch"),
    "piped": ("PASS", "// RUN: mlir-opt %s | testbench run - -p bufferize | mlir-opt | FileCheck %s\n// CHECK: memref"),
    "twice": ("PASS", "// RUN: testbench run %s | testbench run - -p bufferize | FileCheck %s\n// CHECK: memref"),
    "redirected": ("PASS", "// RUN: testbench run - < %s > %t 2> %t.err && FileCheck %s < %t\n// CHECK: tensor"),
    "elsewhere": ("PASS", "// RUN: rm -rf %t && mkdir %t && cp %s %t/a.mlir && cd %t && testbench run a.mlir"),
    "environment": ("FAIL", "// RUN: env TESTBENCH_TOOLCHAIN=/nowhere testbench run %s"),
    "mistaken": ("FAIL", "// RUN: testbench run %s --no-such-flag"),
}


@pytest.mark.slow
def test_a_served_run_has_the_commands_streams_folder_environment_and_exit_code(lit):
    verdicts = lit({f"{name}.mlir": f"{text}\n{SCALE}" for name, (_, text) in TESTS.items()})
    assert verdicts == {name: verdict for name, (verdict, _) in TESTS.items()}
    assert "no toolchain at /nowhere" in lit.outputs["environment"]
    assert "--no-such-flag" in lit.outputs["mistaken"]


def test_it_starts_no_python(lit):
    """No Python can start with this home, as the second test shows."""
    broken = "// RUN: env PYTHONHOME=/nowhere testbench"
    tests = {"served.mlir": f"{broken} run %s -p bufferize\n{SCALE}", "started.mlir": f"{broken} pipelines"}
    assert lit(tests) == {"served": "PASS", "started": "FAIL"}
    assert "1 served" in lit.done.stdout
