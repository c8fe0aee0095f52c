"""`validate` and hunts on GPU pipelines, with the interpreter as the judge."""

import json

import pytest
from gpu_kernels import recent
from programs import EXAMPLES, command, lit_verdict

import testbench as tb

KNOWN = EXAMPLES.parent / "lit_tests" / "known-faults"
FAULTS = {
    "gpu-bsr-column-major-blocks": "gpu-libgen",
    "gpu-spgemm-ignores-outs": "gpu-libgen",
    "gpu-kernel-spmm-copies-back-positions": "gpu-kernels",
}
backends = pytest.mark.parametrize("gpu", ["emulated", pytest.param("cuda", marks=pytest.mark.gpu)])


@pytest.mark.slow
@backends
@pytest.mark.parametrize("name", FAULTS)
def test_it_finds_the_known_faults_with_no_expected_values(name, gpu):
    [function] = tb.validate(KNOWN / f"{name}.mlir", FAULTS[name], gpu=gpu).functions
    assert (function.verdict, function.culprit.split(", ")[0]) == ("differs", "sparse-gpu-codegen")
    assert "returned value 1" in function.message


@pytest.mark.slow
@backends
@pytest.mark.parametrize("pipeline", ["gpu-libgen", "gpu-kernels"])
def test_a_right_kernel_agrees_and_says_where_it_ran(pipeline, gpu):
    validation = tb.validate(EXAMPLES / "spmv.mlir", pipeline, gpu=gpu)
    validation.assert_ok()
    assert ("emulated" in validation.functions[0].message) == ("emulated" in str(validation)) == (gpu == "emulated")
    assert "0 function(s) were compared with no GPU code" in str(validation)


def test_what_never_reached_the_gpu_is_not_said_to_have():
    assert "no GPU code" in tb.validate(EXAMPLES / "chain.mlir", "gpu-libgen", gpu="emulated").functions[0].message
    assert tb.validate(EXAMPLES / "spmv.mlir", "gpu-libgen").status == "unsupported"


@pytest.mark.slow
def test_a_saved_test_keeps_the_back_end(tmp_path):
    name = "gpu-spgemm-ignores-outs"
    done = command("validate", KNOWN / f"{name}.mlir", "-p", FAULTS[name], "--gpu=emulated", "-o", tmp_path, "--json")
    assert lit_verdict(tmp_path / json.loads(done.stdout)["functions"][0]["reproducer"]) == "FAIL"


DOUBLING = """func.func @f(%m: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %v = affine.load %m[%i] : memref<8xi32>
    %w = arith.addi %v, %v : i32
    affine.store %w, %m[PLACE] : memref<8xi32>
  }
  return
}"""
TO_THREADS = "func.func(convert-affine-for-to-gpu{gpu-block-dims=1 gpu-thread-dims=0}),lower-affine,gpu-launch"


@recent
def test_a_loop_that_is_not_parallel_becomes_a_race():
    tb.validate(DOUBLING.replace("PLACE", "%i"), TO_THREADS, gpu="emulated").assert_ok()
    [function] = tb.validate(DOUBLING.replace("PLACE", "7 - %i"), TO_THREADS, gpu="emulated").functions
    assert (function.verdict, "nothing orders" in function.message) == ("differs", True)


def test_a_sweep_can_be_held_to_the_interpreter():
    call = {"entry": "sddmm", "args": ([[1, 0], [0, 2]], [[1], [2]], [[3, 4]]), "reference": "interpreter"}
    swept = tb.sweep(EXAMPLES / "sddmm.mlir", vary={"gpu": None, "enable-runtime-library": [False]}, **call)
    assert [result.outcome.status for result in swept.results] == ["ok", "ok", "mismatch"]


@pytest.mark.slow
def test_a_sparse_hunt_finds_a_fault_of_the_kernels(tmp_path):
    hunt = tb.hunt("sparse", gpu="emulated", out=tmp_path, cases=30, reduce=False)
    findings = [one for one in (*hunt.faults, *hunt.unconfirmed) if "--gpu=emulated" in one.reproducer.read_text()]
    assert (hunt.status != "ok", hunt.internal_errors) == (True, ())
    assert lit_verdict(findings[0].reproducer) == "FAIL"
    assert "emulated, and not run on a device" in str(hunt)
    with pytest.raises(tb.UsageError, match="another gpu"):
        tb.hunt("sparse", out=tmp_path, cases=30)
