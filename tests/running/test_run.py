import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from mlir import ir
from programs import COMPILER_CRASH, FAULTS, LOWER, SCALE, script

import testbench as tb
from testbench.engine.context import new_context
from testbench.passes import OneShotBufferize, OwnershipDealloc
from testbench.values.signature import Signature

BROKEN = "// é\nfunc.func @f() {\n  %x = arith.addi %nowhere, %nowhere : i32\n  return\n}\n"
X = np.float32([1, 2])


def test_without_an_entry_the_ir_is_the_result():
    outcome = tb.run(SCALE, OneShotBufferize() + OwnershipDealloc())
    assert (outcome.status, outcome.values, outcome.signature) == ("ok", (), None)
    outcome.assert_filecheck("CHECK: memref<?xf32\nCHECK-NOT: tensor<")
    with pytest.raises(tb.Failed, match="expected string not found") as failure:
        outcome.assert_filecheck("CHECK: tensor<")
    assert failure.value.outcome.status == "mismatch"


def test_expect_and_check_turn_ok_into_mismatch():
    def ending(**options):
        outcome = tb.run(FAULTS, LOWER, entry="fine", **options)
        return outcome.status, outcome.phase

    assert ending(expect=1, check="CHECK: 7") == ("ok", "check")
    assert ending(expect=(2,)) == ending(check="CHECK: llvm.func") == ("mismatch", "check")
    assert ending(expect=[2], atol=1) == ("ok", "check")


@pytest.mark.parametrize(
    "make",
    [
        lambda: tb.run(BROKEN),
        lambda: tb.run(*COMPILER_CRASH),
        lambda: tb.run(FAULTS, LOWER, entry="segfault"),
        lambda: tb.run(FAULTS, LOWER, entry="fine", expect=2),
    ],
)
def test_no_assert_passes_on_an_outcome_that_is_not_ok(make):
    outcome = make()
    for assertion in (
        outcome.assert_ok,
        lambda: outcome.assert_filecheck("CHECK-NOT: absent"),
        lambda: outcome.assert_filecheck("CHECK-NOT: absent", on="stdout"),
        lambda: outcome.assert_close(1),
    ):
        with pytest.raises(tb.Failed) as failure:
            assertion()
        assert failure.value.outcome is outcome


def test_an_outcome_has_no_truth_value_and_pickles():
    outcome = tb.run(SCALE, "end-to-end", entry="scale", args=(X, 2))
    with pytest.raises(tb.UsageError, match="truth value"):
        bool(outcome)
    pickle.loads(pickle.dumps(outcome)).assert_close([2, 4])


@pytest.mark.parametrize("saved", [str.encode, lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode()])
def test_bad_ir_is_rejected_with_its_line(saved, tmp_path, isolate):
    file = tmp_path / "mon fichier é.mlir"
    file.write_bytes(saved(BROKEN))
    outcome = tb.run(file, isolate=isolate)
    assert (outcome.status, outcome.phase, outcome.ir) == ("rejected", "parse", None)
    assert outcome.message.startswith(f"{file}:3:19: error: use of undeclared SSA value name\n    %x = arith.addi")


def test_a_no_break_space_is_named():
    assert "NO-BREAK SPACE" in tb.run("func.func\u00a0@f() { return }").message


def test_a_failing_pass_is_rejected_and_named():
    outcome = tb.run("func.func @f(%m: memref<f32>) {\n\n memref.dealloc %m : memref<f32>\n return }", "dealloc")
    assert (outcome.status, outcome.phase, outcome.ir) == ("rejected", "passes", None)
    assert (outcome.culprit, outcome.diagnostics[0].line) == ("ownership-based-buffer-deallocation", 3)


def test_a_module_keeps_its_locations():
    text = 'func.func @f(%m: memref<f32>) { memref.dealloc %m : memref<f32> loc("model.py":41:7)\n return }'
    assert "model.py:41:7: error" in tb.run(ir.Module.parse(text, new_context()), "dealloc").message


def bytecode(text):
    stream = io.BytesIO()
    module = ir.Module.parse(text, new_context())
    module.operation.write_bytecode(stream)
    return stream.getvalue()


@pytest.mark.slow
@pytest.mark.parametrize("saved", [str.encode, bytecode], ids=["text", "bytecode"])
def test_a_model_with_100_mb_of_weights(saved, tmp_path):
    weights = np.arange(25_000_000, dtype=np.float32)
    text = f"""func.func @pick(%i: index) -> f32 {{
      %w = arith.constant dense_resource<weights> : tensor<{weights.size}xf32>
      %v = tensor.extract %w[%i] : tensor<{weights.size}xf32>
      return %v : f32
    }}
    {{-# dialect_resources: {{ builtin: {{ weights: "0x40000000{weights.tobytes().hex()}" }} }} #-}}"""
    (tmp_path / "model").write_bytes(saved(text))
    outcome = tb.run(tmp_path / "model", "end-to-end", entry="pick", args=(12_345_678,), timeout=300)
    outcome.assert_close(12_345_678, rtol=0)


def test_damaged_bytecode_is_rejected(tmp_path):
    (tmp_path / "cut.mlirbc").write_bytes(bytecode(SCALE)[:40])
    assert tb.run(tmp_path / "cut.mlirbc").status == "rejected"


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("kernel.mlir", {}, r"Path\('kernel.mlir'\)"),
        (Path("absent.mlir"), {}, "No such file"),
        (Path(), {}, "Is a directory"),
        (Path("/dev/zero"), {"source_limit": 1 << 20}, "source limit"),
        (SCALE, {"source_limit": 10}, "source limit"),
        ("\0\0\0", {}, "neither UTF-8"),
        (b"module {}", {}, "not bytes"),
        (SCALE, {"entry": "scal"}, "did you mean 'scale'"),
        (SCALE, {"entry": "scale", "args": (X, 1)}, r"not lowered to LLVM.* left linalg\.generic"),
        (SCALE, {"entry": "scale", "args": X}, "tuple or a list"),
        (SCALE, {"expect": 1}, "need an entry"),
        (SCALE, {"entry": "scale", "expect": ()}, "check nothing"),
        (SCALE, {"check": True}, "no CHECK"),
        (SCALE, {"check": ""}, "no CHECK"),
        (SCALE, {"timout": 1}, "did you mean 'timeout'"),
        (SCALE, {"timeout": 0}, "positive"),
        (SCALE, {"opt_level": 4}, "opt_level"),
        (SCALE, {"shared_libs": ["absent.so"]}, "no such shared library"),
        ("llvm.func @f() { llvm.return }", {"entry": "f", "shared_libs": [__file__]}, "cannot load"),
        (SCALE, {"toolchain": "/absent/python"}, "no toolchain"),
        (SCALE, {"toolchain": "/bin/true"}, "does not work as a toolchain"),
    ],
)
def test_the_callers_mistakes_raise(source, options, message):
    with pytest.raises(tb.UsageError, match=message):
        tb.run(source, **options)


def test_a_missing_symbol_is_named(isolate):
    source = "llvm.func @absent() llvm.func @f() { llvm.call @absent() : () -> () llvm.return }"
    outcome = tb.run(source, entry="f", isolate=isolate)
    assert (outcome.status, outcome.phase) == ("rejected", "jit")
    assert "absent" in outcome.message


def test_a_fault_of_ours_is_never_blamed_on_the_compiler(monkeypatch):
    monkeypatch.setattr(Signature, "decode", lambda *_: 1 / 0)
    outcome = tb.run(FAULTS, LOWER, entry="fine")
    assert outcome.status == "internal-error"
    assert "ZeroDivisionError" in outcome.message


def test_timing_reaches_inside_registered_pipelines():
    timings = tb.run(SCALE, "sparsifier", entry="scale", args=(X, 1), timing=True).timings
    assert {"parse", "sparsification-and-bufferization", "pre-sparsification-rewrite", "jit", "run"} <= timings.keys()
    assert all(seconds > 0 for seconds in timings.values())


def test_importing_and_help_load_neither_mlir_nor_scipy():
    done = script(
        "import sys, testbench, testbench.passes, testbench.cli as cli\n"
        "testbench.run; cli.exit_code(['--help']); cli.exit_code(['run', '--help'])\n"
        "sys.exit(any(name in sys.modules for name in ('mlir', 'scipy')))"
    )
    assert (done.returncode, done.stderr) == (0, "")
