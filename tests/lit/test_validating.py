from programs import CASES

WRONG = (CASES / "wrong-result" / "loop-fresh-tensor-hoisted.mlir").read_text()
RUN = "// RUN: mlir-opt %s -split-input-file {} | FileCheck %s\n// CHECK: @tally\n"
MISCOMPILED = RUN.format("--sparsification-and-bufferization") + WRONG


def test_a_test_whose_text_matches_fails_if_a_function_differs_unless_that_is_waived(lit):
    tests = {
        "right.mlir": RUN.format("--canonicalize") + WRONG + "// -----\nfunc.func @pointer(%p: !llvm.ptr) { return }",
        "wrong.mlir": MISCOMPILED,
        "waived.mlir": "// MAY-DIFFER: @tally, @main the hoisting is known to be wrong\r\n" + MISCOMPILED,
        "half-waived.mlir": "// MAY-DIFFER: @tally the hoisting is known to be wrong\n" + MISCOMPILED,
        "no-reason.mlir": "// MAY-DIFFER: @tally\n" + RUN.format("") + WRONG,
    }
    verdicts = lit(tests, "-Dvalidate=1")
    assert verdicts == {
        "right": "PASS",
        "wrong": "FAIL",
        "waived": "PASS",
        "half-waived": "FAIL",
        "no-reason": "UNRESOLVED",
    }
    assert "@tally: differs after sparsification-and-bufferization" in lit.outputs["wrong"]
    assert "Validation: 8 function(s) compared, and 1 not" in lit.done.stdout
    assert "3 of those that differ are waived" in lit.done.stdout
    assert set(lit({}).values()) == {"PASS"}


def test_a_run_that_compares_nothing_fails(lit):
    assert lit({"round-trip.mlir": RUN.format("") + WRONG}, "-Dvalidate=1") == {"round-trip": "PASS"}
    assert lit.done.returncode == 1
    assert "compared no function" in lit.done.stderr


TWINS = "".join(f"func.func @{name}(%x: i8) -> i8 {{ return %x : i8 }}\n" for name in ("keep", "api.v2"))
LOSES_ONE = "// RUN: mlir-opt %s --duplicate-function-elimination\n" + TWINS
FOLDS = """
func.func @fold(%x: i8) -> i8 { %y = arith.andi %x, %x : i8 return %y : i8 }
func.func @pointer(%p: !llvm.ptr, %x: i8) -> i8 { %y = arith.andi %x, %x : i8 return %y : i8 }"""


def test_a_waiver_covers_the_functions_that_it_names_wherever_they_stand(lit):
    waivers = {
        "none": "",
        "last": "// MAY-DIFFER: the pass merges @api.v2.",
        "quoted": '// MAY-DIFFER: merged (@"api.v2")',
        "other": "// MAY-DIFFER: in @keep the pass approximates",
        "prefix": "// MAY-DIFFER: only @api is merged",
        "stray": "// MAY-DIFFER: merged, as @ keep says",
        "all": "// MAY-DIFFER: the pass merges functions",
    }
    verdicts = lit({f"{name}.mlir": f"{waiver}\n{LOSES_ONE}" for name, waiver in waivers.items()}, "-Dvalidate=1")
    assert {name for name, verdict in verdicts.items() if verdict == "PASS"} == {"last", "quoted", "all"}
    assert "@api.v2: failed in duplicate-function-elimination" in lit.outputs["none"]


def test_a_changed_function_that_was_not_compared_is_no_pass(lit):
    assert lit({"t.mlir": "// RUN: mlir-opt %s --canonicalize" + FOLDS}, "-Dvalidate=1") == {"t": "UNCHECKED"}
    assert lit.done.returncode == 4
    assert "1 because the source has something that the interpreter lacks: !llvm.ptr (1)" in lit.done.stdout
    assert lit({}, "-Dvalidate=1", "-Dallow_unchecked=1", "-a") == {"t": "PASS"}
    assert (lit.done.returncode, "@pointer: unsupported" in lit.done.stdout) == (0, True)
