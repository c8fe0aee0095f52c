"""Reviews each rewrite of changed-opt.cpp: a careless one, a sound one, and the mend from the first to the second.

Usage: changes CHANGED_OPT [REWRITE...]
"""

import re
import shlex
import sys
import tempfile
import time
from pathlib import Path

import testbench as tb

TESTS = Path(__file__).with_name("tests.mlir")
SHARE_TO_FIND = 0.9


def build(folder, program, name, settings):
    script = folder / f"{name}-opt"
    script.write_text(f'#!/bin/sh\n{settings} exec {shlex.quote(str(program))} "$@"\n')
    script.chmod(0o755)
    return script


def review_both(folder, program, rewrite):
    """Whether the careless rewrite is found, whether the sound one is accepted, and whether the mend is seen."""
    base = build(folder, program, "base", "REWRITE=none")
    sound = build(folder, program, f"sound-{rewrite}", f"REWRITE={rewrite}")
    careless = build(folder, program, f"careless-{rewrite}", f"REWRITE={rewrite} CARELESS=1")
    started = time.monotonic()
    wrong = tb.review(TESTS, base=base, toolchain=careless, out=folder / rewrite)
    middle = time.monotonic()
    right = tb.review(TESTS, base=base, toolchain=sound)
    seconds = middle - started, time.monotonic() - middle
    # A saved test has the fault, so it is what the mend's author would add.
    mend = wrong.new and tb.review(folder / rewrite, "simplify", base=careless, toolchain=sound, cases=0)
    outcome = bool(wrong.new), right.status == "ok", bool(mend and mend.fixed and not mend.new)
    found, accepted, mended = outcome
    print(f"{rewrite}: {found=} in {seconds[0]:.0f} s, {accepted=} in {seconds[1]:.0f} s, {mended=}", flush=True)
    if not accepted:
        print(right)
    return outcome


def main(program, rewrites):
    with tempfile.TemporaryDirectory() as folder:
        found, accepted, mended = map(
            sum, zip(*(review_both(Path(folder), program, one) for one in rewrites), strict=True)
        )
    print(f"of {len(rewrites)}: {found} careless ones found, {accepted} sound ones accepted, {mended} mends seen")
    return found >= SHARE_TO_FIND * len(rewrites) and accepted == len(rewrites) and mended == found


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(not main(Path(sys.argv[1]).absolute(), sys.argv[2:] or re.findall(r"@(\w+)", TESTS.read_text())))
