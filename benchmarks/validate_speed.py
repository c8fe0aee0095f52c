"""Validation of ir/ beside stock lit on it: validate_speed.py SUITE."""

import re
import subprocess
import sys
import time
from pathlib import Path

import suites
from timing import report

import testbench as tb

suite, toolchain = Path(sys.argv[1]).resolve(), tb.run("").toolchain
stock = suites.stock(suite / "ir", suite, toolchain.programs, toolchain.runtime_libraries)

started = time.monotonic()
command = [sys.executable, "-m", "testbench", "validate", suite / "ir", "-p", "cse", "--no-prove"]
done = subprocess.run(command, capture_output=True, text=True, check=False)
print(re.search(r"(?m)^\d+ function\(s\): .*", done.stdout)[0])
report("validate -p cse over stock lit", time.monotonic() - started, stock.seconds, at_most=1.5)

validating = suites.ours(suite / "ir", suite, "-Dvalidate=1", "-Dallow_unchecked=1")
for name, verdict in validating.verdicts.items():
    if verdict != "PASS" and not re.search(": (differs|failed)", validating.outputs[name]):
        sys.exit(f"-Dvalidate=1 did not check {name}: {verdict}\n{validating.outputs[name]}")
print(*re.findall(r"(?m)^(?:Validation: .*|  \d+ function\(s\): .*|  only tested: .*)", validating.printed), sep="\n")
report("-Dvalidate=1 over stock lit", validating.seconds, stock.seconds, at_most=3)
