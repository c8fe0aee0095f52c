"""The files in tests/cases: line 1 is the pipeline, and line 2 what to expect on the default toolchain."""

import pytest
from programs import CASES, pipeline_of

import testbench as tb

CRASHES = sorted((CASES / "crash").iterdir())


def expectation(case):
    return case.read_text().splitlines()[1].removeprefix("// EXPECT: ")


@pytest.mark.parametrize("case", CRASHES, ids=lambda case: case.stem)
def test_crashes(case, assertions):
    outcome = tb.run(case, pipeline_of(case))
    assert f"{outcome.status} in {outcome.culprit}" == expectation(case)
    assert (outcome.phase, outcome.ir) == ("passes", None)
    assert "mlir" in outcome.stack.lower()


def test_each_crash_has_its_own_signature(assertions):
    signatures = [tb.run(case, pipeline_of(case)).signature for case in CRASHES]
    assert len(set(signatures)) == len(CRASHES)
    assert signatures == [tb.run(f"\n\n{case.read_text()}", pipeline_of(case)).signature for case in CRASHES]


@pytest.mark.parametrize("case", sorted((CASES / "must-work").iterdir()), ids=lambda case: case.stem)
def test_must_work(case, toolchain, isolate):
    printed = expectation(case).partition("@main prints ")[2]
    outcome = tb.run(case, pipeline_of(case), entry="main" if printed else None, isolate=isolate)
    outcome.assert_ok()
    assert outcome.stdout.strip() == printed
    assert outcome.repairs == (("i1",) if toolchain.has_i1_defect and case.stem != "coo-add" else ())
    assert ("i1 repair" in str(outcome)) == bool(outcome.repairs)
