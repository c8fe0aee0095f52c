import os

import numpy as np
import pytest
from programs import EXAMPLES, SCALE, command, lit_verdict

import testbench as tb
from testbench.passes import PythonPass, Transform

TILE = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %found = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.tile_using_for %found tile_sizes [2]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}"""


def square(module):
    product = module.body.operations[0].regions[0].blocks[0].operations[0].regions[0].blocks[0].operations[0]
    product.operands[1] = product.operands[0]


def test_a_python_pass_changes_the_program(isolate):
    call = {"entry": "scale", "args": (np.array([2, 3], np.float32), 10.0), "isolate": isolate}
    tb.run(SCALE, "cse" + PythonPass(square) + "end-to-end", **call).assert_close([4, 9])


def test_it_is_a_step_of_a_trace_and_can_be_the_culprit():
    assert [step.name for step in tb.trace(SCALE, PythonPass(square) + "cse").steps[1:]] == ["square", "cse"]
    outcome = tb.run(SCALE, PythonPass(square) + "end-to-end", entry="scale", args=([2], 10), reference="end-to-end")
    assert (outcome.status, outcome.culprit) == ("mismatch", "square")


def test_an_exception_is_rejected_with_its_traceback():
    def fussy(module):
        raise ValueError("not this module")

    outcome = tb.run(SCALE, PythonPass(fussy))
    assert (outcome.status, outcome.culprit) == ("rejected", "fussy")
    assert 'raise ValueError("not this module")' in outcome.message


def test_a_python_pass_is_isolated():
    assert tb.run(SCALE, PythonPass(lambda module: os.abort())).status == "crash"
    assert tb.run(SCALE, PythonPass(lambda module: sum(iter(int, 1))), timeout=1).status == "timeout"


def test_ir_that_it_breaks_is_rejected():
    outcome = tb.run(SCALE, PythonPass(lambda module: module.body.operations[0].body.blocks[0].operations[1].erase()))
    assert outcome.status == "rejected"
    assert "terminator" in outcome.message


def test_a_transform_composes(isolate):
    a = np.arange(64, dtype=np.float32).reshape(8, 8)
    tb.run(EXAMPLES / "chain.mlir", Transform(TILE), isolate=isolate).assert_filecheck("CHECK-COUNT-2: scf.for")
    outcome = tb.run(
        EXAMPLES / "chain.mlir", Transform(TILE) + "end-to-end", entry="chain", args=(a, a), isolate=isolate
    )
    outcome.assert_close(a @ a @ a)


def test_a_transform_that_fails_is_rejected():
    outcome = tb.run(EXAMPLES / "chain.mlir", Transform(TILE.replace("linalg.matmul", "arith.constant")))
    assert outcome.status == "rejected"
    assert "TilingInterface" in outcome.message


def test_a_schedule_needs_its_entry():
    with pytest.raises(tb.UsageError, match="__transform_main"):
        tb.run(SCALE, Transform(TILE.replace("__transform_main", "other")))


def test_a_script_is_a_pipeline_on_the_command_line_and_is_saved(tmp_path):
    (script := tmp_path / "tile.mlir").write_text(TILE)
    done = command("run", EXAMPLES / "chain.mlir", "-p", script, "-p", "cse", "--save", tmp_path / "t.mlir")
    assert "scf.for" in done.stdout
    script.unlink()
    assert lit_verdict(tmp_path / "t.mlir") == "PASS"
