"""What programs and stored files rely on. A release may add to these lists, and never take from them."""

import json

from programs import CASES, EXAMPLES, command, lit_verdict

import testbench as tb

STORED = CASES / "stored"


def test_public_names():
    names = (
        "Error Failed JitModule Outcome Status UsageError compare configurations jit reduce replay run save sweep trace"
    )
    assert set(names.split()) <= {name for name in tb.__all__ if getattr(tb, name)}


def test_json_keys():
    keys = "schema status phase message pipeline source ir values memrefs stdout stderr diagnostics stack culprit"
    keys += " ir_before steps_not_run signature findings memory gpu repairs timings toolchain"
    assert set(keys.split()) <= json.loads(command("run", EXAMPLES / "chain.mlir", "--json").stdout).keys()


def test_a_saved_test_of_version_1_runs():
    assert lit_verdict(STORED / "saved-1.mlir") == "PASS"


def test_a_hunt_of_version_1_resumes(tmp_path, toolchain):
    record = json.loads((STORED / "hunt-1.json").read_text()) | {"toolchain": toolchain.description}
    (tmp_path / "hunt.json").write_text(json.dumps(record))
    done = command("hunt", "--family=sparse", "--seed=1226", "--cases=3", "--no-reduce", "-o", tmp_path, "--json")
    report = json.loads(done.stdout)
    assert (report["cases"], report["faults"][0]) == (3, record["findings"][0])
