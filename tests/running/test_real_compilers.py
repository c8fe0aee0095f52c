"""Compilers that are not ours, which `make own-compilers` builds or installs before it runs these tests."""

import os
import re
import shlex

import numpy as np
import pytest
from programs import EXAMPLES, command, lit_verdict, script

import testbench as tb
from testbench.passes import OptProgram

PAGE = (EXAMPLES.parent / "docs" / "own-compiler.md").read_text()
X, W = np.float32([[1, 2, 3], [-4, -5, 6]]), np.float32([[1, 0], [0, 1], [1, -1]])
TORCH = """func.func @main(%x: !torch.vtensor<[2,3],f32>, %w: !torch.vtensor<[3,2],f32>) -> !torch.vtensor<[2,2],f32> {
  %product = torch.aten.mm %x, %w : !torch.vtensor<[2,3],f32>, !torch.vtensor<[3,2],f32> -> !torch.vtensor<[2,2],f32>
  %y = torch.aten.tanh %product : !torch.vtensor<[2,2],f32> -> !torch.vtensor<[2,2],f32>
  return %y : !torch.vtensor<[2,2],f32>
}"""
# The shapes do not broadcast, which only the lowering notices.
BAD_TORCH = """
func.func @main(%a: !torch.vtensor<[2,4],f32>, %b: !torch.vtensor<[3],f32>) -> !torch.vtensor<[2,4],f32> {
  %r = torch.aten.mul.Tensor %a, %b : !torch.vtensor<[2,4],f32>, !torch.vtensor<[3],f32> -> !torch.vtensor<[2,4],f32>
  return %r : !torch.vtensor<[2,4],f32>
}"""
STABLEHLO = """func.func @main(%x: tensor<2x3xf32>, %w: tensor<3x2xf32>) -> tensor<2x2xf32> {
  %product = stablehlo.dot %x, %w : (tensor<2x3xf32>, tensor<3x2xf32>) -> tensor<2x2xf32>
  %y = stablehlo.tanh %product : tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}"""
FROM_TORCH = OptProgram("torch-mlir-opt", "torch-backend-to-linalg-on-tensors-backend-pipeline")
FROM_STABLEHLO = OptProgram("iree-opt", "iree-stablehlo-input-transformation-pipeline")


@pytest.fixture(autouse=True)
def their_programs(monkeypatch):
    if not os.environ.get("OWN_COMPILERS"):
        pytest.skip("`make own-compilers` runs this")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{os.environ['OWN_COMPILERS']}")


@pytest.mark.parametrize(("source", "front"), [(TORCH, FROM_TORCH), (STABLEHLO, FROM_STABLEHLO)], ids=["torch", "iree"])
def test_a_model_goes_through_to_checked_numbers(source, front):
    call = {"entry": "main", "args": (X, W)}
    tb.run(source, front + "end-to-end", expect=np.tanh(X @ W), sanitize=True, **call).assert_ok()
    tb.run(source, front, expect=np.tanh(X @ W), interpret=True, **call).assert_ok()
    assert tb.run(source, front + "end-to-end", expect=X @ W, **call).status == "mismatch"
    (function,) = tb.validate(source, front + "end-to-end").functions
    assert (function.verdict, "the later passes get 'agrees'" in function.message) == ("unsupported", True)


def test_a_failing_pass_of_torch_mlir_is_named():
    for call in ({}, {"entry": "main", "args": (np.ones((2, 4)), np.ones(3))}):
        outcome = tb.run(BAD_TORCH, FROM_TORCH + "end-to-end", **call)
        assert (outcome.status, outcome.culprit) == ("rejected", "convert-torch-to-linalg")
    assert "torch.aten.mul.Tensor" in outcome.ir_before


def test_a_failing_pass_of_iree_is_named():
    verifier = "iree-stablehlo-verify-compiler-input-legality"
    outcome = tb.run(STABLEHLO, f"canonicalize,{verifier},cse", toolchain="iree-opt")
    assert (outcome.status, outcome.culprit) == ("rejected", verifier)


def test_iree_is_validated_against_semantics(tmp_path):
    semantics = """import numpy as np
from testbench.semantics import operation
operation("stablehlo.dot")(np.matmul)
operation("stablehlo.tanh")(np.tanh)"""
    for text, status in ((semantics, "ok"), (semantics.replace("np.tanh", "np.sin"), "mismatch")):
        (tmp_path / "stablehlo.py").write_text(text)
        assert (
            tb.validate(STABLEHLO, FROM_STABLEHLO + "end-to-end", semantics=tmp_path / "stablehlo.py").status == status
        )


def test_an_operation_that_the_compiler_knows_is_no_event():
    toy = EXAMPLES / "toy" / "tests" / "hoist.mlir"
    assert tb.validate(toy, "toy-opt::toy-hoist-relu").functions[0].verdict == "unsupported"
    unknown = 'func.func @f(%x: i8) { "test.use"(%x) : (i8) -> () return }'
    assert tb.validate(unknown, "toy-opt::canonicalize").status == "ok"


@pytest.mark.parametrize("how", ["semantics", "lowering"])
def test_a_hunt_finds_the_wrong_pass_either_way(how, tmp_path):
    given = {"semantics": EXAMPLES / "toy" / "semantics.py", "lowering": "toy-opt::toy-to-arith"}
    options = {"corpus": EXAMPLES / "toy" / "tests", "cases": 30, "reduce": False, how: given[how]}
    assert tb.hunt("corpus", "toy-opt::toy-hoist-relu", out=tmp_path, **options).unconfirmed
    assert {lit_verdict(test) for test in tmp_path.glob("*.mlir")} == {"FAIL"}


def test_a_wrong_result_in_their_dialect_is_reduced(tmp_path):
    toy = EXAMPLES / "toy"
    pipeline = "toy-opt::canonicalize,toy-hoist-relu,toy-to-arith | end-to-end"
    call = {"entry": "flip", "args": ([1, 2, 3],), "reference": "interpreter", "semantics": toy / "semantics.py"}
    reduced = tb.reduce(toy / "tests" / "hoist.mlir", pipeline, **call)
    assert (reduced.culprit, "canonicalize" in reduced.pipeline) == ("toy-hoist-relu", False)
    tb.save(reduced, tmp_path / "t.mlir")
    assert lit_verdict(tmp_path / "t.mlir") == "FAIL"


@pytest.mark.parametrize("line", re.findall(r"(?m)^testbench (.*)", PAGE.replace("\\\n", "")))
def test_the_pages_commands_end_as_it_says(line):
    stated = re.search(r"# exits (\d)", line)
    done = command(*shlex.split(line, comments=True), cwd=EXAMPLES.parent)
    assert done.returncode == (int(stated[1]) if stated else 0), done.stdout + done.stderr


@pytest.mark.parametrize("code", re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))
def test_the_pages_python_runs(code):
    done = script(code, cwd=EXAMPLES.parent)
    assert (done.returncode, done.stderr) == (0, "")
