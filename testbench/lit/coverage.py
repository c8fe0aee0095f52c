"""How many tests `-Dsanitize=1` and `-Dvalidate=1` really checked. A run that left something unchecked fails."""

import pickle
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lit import Test

from testbench.errors import EXIT_CODES, Status
from testbench.lit.parameters import is_on

if TYPE_CHECKING:
    from testbench.lit.validating import Tally

# The result of a test whose commands passed, and changed something that could not be validated.
UNCHECKED = Test.ResultCode("UNCHECKED", "Unchecked", True)
_IDLE = {"sanitize": "run no compiled code", "validate": "change no function"}


class Coverage(NamedTuple):
    """What came of one check in one test. A test that has nothing to check has neither flag."""

    check: str
    has_checked: bool = False
    # Whether the test has something that the check could not look at.
    has_gap: bool = False
    validated: "Tally | None" = None


def asked_checks(params: Mapping[str, str]) -> list[str]:
    return [check for check in _IDLE if is_on(params, check)]


def allows_unchecked(params: Mapping[str, str]) -> bool:
    return is_on(params, "allow_unchecked")


def note(coverage: Coverage, folder: Path) -> None:
    """Record what a check covered in one test. Tests run in several processes, so each note is a file."""
    with tempfile.NamedTemporaryFile(dir=folder, prefix="coverage-", delete=False) as file:
        pickle.dump(coverage, file)


def report(folder: Path, params: Mapping[str, str]) -> int:
    """Print the summary of the notes in this folder, and return the exit code that they call for."""
    every: list[Coverage] = [
        pickle.loads(file.read_bytes()) for file in folder.glob("coverage-*") if file.stat().st_size
    ]
    codes = []
    for check in asked_checks(params):
        if not (notes := [one for one in every if one.check == check]):
            continue
        if check == "validate":
            from testbench.lit.validating import run_summary

            print(run_summary([one.validated for one in notes if one.validated]))
        whole, gaps = sum(one.has_checked and not one.has_gap for one in notes), sum(one.has_gap for one in notes)
        counts = f"{whole} test(s) checked, {gaps} could not be checked, {len(notes) - whole - gaps} {_IDLE[check]}"
        print(f"-D{check}=1: {counts}", flush=True)
        if not any(one.has_checked for one in notes):
            what = "compared no function" if check == "validate" else "ran no code under the memory checker"
            print(f"error: -D{check}=1 {what}", file=sys.stderr, flush=True)
            codes.append(1)
        elif gaps and not allows_unchecked(params):
            advice = "-Dallow_unchecked=1 accepts that"
            print(f"error: -D{check}=1 could not check all of {gaps} test(s); {advice}", file=sys.stderr, flush=True)
            codes.append(EXIT_CODES[Status.UNSUPPORTED])
    return min(codes, default=0)
