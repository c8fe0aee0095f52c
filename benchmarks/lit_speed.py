"""`testbench lit` beside stock lit on the same build, start-up included: lit_speed.py SUITE."""

import os
import statistics
import sys
from pathlib import Path

import suites
from timing import report

import testbench as tb

suite, toolchain, jobs = Path(sys.argv[1]).resolve(), tb.run("").toolchain, f"-j{os.cpu_count()}"
for name, speedup in (("ir", 2), ("run", 1.4)):
    rounds = [
        (
            suites.ours(suite / name, suite, jobs).seconds,
            suites.stock(suite / name, suite, toolchain.programs, toolchain.runtime_libraries, jobs).seconds,
        )
        for _ in range(3)
    ]
    report(f"lit on {name}/, {jobs}", *map(statistics.median, zip(*rounds, strict=True)), at_most=1 / speedup)
