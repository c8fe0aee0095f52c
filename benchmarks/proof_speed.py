"""`validate` with proofs, beside the last commit that had none: proof_speed.py PEEPHOLES.

PEEPHOLES has pairs of functions in `equal` and `different`, each as `.src.mlir` and `.tgt.mlir`.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import report

ROOT, WITHOUT_PROOFS = Path(__file__).parent.parent, "93bddc3"


def seconds_in(checkout, folder):
    started = time.monotonic()
    for name in ("equal", "different"):
        pair = [folder / f"{name}.src.mlir", "--against", folder / f"{name}.tgt.mlir"]
        command = [sys.executable, "-m", "testbench", "validate", *pair]
        done = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=False)
        print(f"{name}:", re.search(r"(?m)^\d+ function\(s\): .*", done.stdout)[0])
    return time.monotonic() - started


with tempfile.TemporaryDirectory() as old:
    archive = subprocess.run(["git", "archive", WITHOUT_PROOFS], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "testbench"], cwd=old, check=True)
    with_proofs, without = (seconds_in(checkout, Path(sys.argv[1]).resolve()) for checkout in (ROOT, old))
report("peepholes with proofs over without", with_proofs, without, at_most=1.5)
