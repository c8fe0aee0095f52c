"""lit with -Dvalidate=1 beside the plain run: validate_speed.py SUITE."""

import re
import sys
from pathlib import Path

import suites
from timing import report

suite = Path(sys.argv[1]).resolve()
plain = suites.ours(suite / "ir", suite).all_passed("testbench lit")
validating = suites.ours(suite / "ir", suite, "-Dvalidate=1", "-Dallow_unchecked=1")
for name, verdict in validating.verdicts.items():
    if verdict != "PASS" and not re.search(": (differs|failed)", validating.outputs[name]):
        sys.exit(f"-Dvalidate=1 did not check {name}: {verdict}\n{validating.outputs[name]}")
compared = re.search(r"(\d+) function\(s\) compared", validating.printed)[1]
report(f"{compared} functions validated over plain", validating.seconds, plain.seconds, at_most=5)
