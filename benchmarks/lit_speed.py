"""`testbench lit` beside stock lit on the same build, start-up included: lit_speed.py SUITE."""

import os
import re
import statistics
import sys
from pathlib import Path

import suites
from timing import report

import testbench as tb

suite, toolchain, jobs = Path(sys.argv[1]).resolve(), tb.run("").toolchain, f"-j{os.cpu_count()}"
for name, speedup in (("ir", 2), ("run", 1.4)):
    # Stock lit stops early in the tests that hit the default build's i1 defect, which is less work.
    verdicts = suites.stock(suite / name, suite, toolchain.programs, toolchain.runtime_libraries, jobs).verdicts
    failing = "|".join(re.escape(test) for test, verdict in verdicts.items() if verdict != "PASS")
    flags = [jobs, f"--filter-out={failing or '^$'}"]
    rounds = [
        (
            suites.ours(suite / name, suite, *flags).seconds,
            suites.stock(suite / name, suite, toolchain.programs, toolchain.runtime_libraries, *flags).seconds,
        )
        for _ in range(3)
    ]
    report(f"lit on {name}/, {jobs}", *map(statistics.median, zip(*rounds, strict=True)), at_most=1 / speedup)
