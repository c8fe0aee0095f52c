"""Validation of ir/ beside stock lit on it: validate_speed.py SUITE."""

import os
import re
import subprocess
import sys
import tempfile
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


def cost(count, separator):
    """The seconds and the peak memory, in MB, of validating this many small functions in one file."""
    body = "%y = arith.addi %x, %x : i32\n%unused = arith.muli %x, %y : i32\nreturn %y : i32"
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(separator.join(f"func.func @f{n}(%x: i32) -> i32 {{\n{body}\n}}\n" for n in range(count)))
        file.flush()
        started = time.monotonic()
        process = subprocess.Popen([*command[:4], file.name, "-p", "cse"], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.monotonic() - started, usage.ru_maxrss >> 10


for kind, separator in (("chunks", "// -----\n"), ("functions of one chunk", "")):
    (few, small), (many, large) = (cost(count, separator) for count in (300, 3000))
    report(f"3,000 {kind} over 300, in {large} MB and {small} MB", many, few, at_most=10)
