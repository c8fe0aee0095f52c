"""Measures false blame: python benchmarks/sound_pipelines.py FOLDER [PROGRAMS].

Generated programs go through pipelines that we believe to be sound. Each finding is saved in FOLDER, to be read.
"""

import sys
from pathlib import Path

from conformance import require

import testbench as tb

BUFFERIZE = "one-shot-bufferize{bufferize-function-boundaries}"
HUNTS = [
    ("bufferize", ["cse", "loop-invariant-code-motion", "linalg-generalize-named-ops"]),
    ("bufferize", [BUFFERIZE, "convert-linalg-to-loops", "expand-strided-metadata"]),
    ("dealloc", ["inline", "cse", "convert-scf-to-cf"]),
    ("sparse", ["cse", "canonicalize"]),
]
# These have been read, and are MLIR's faults.
TRUE_FINDINGS = {
    # lit_tests/known-faults/partial-vector-write-loses-the-rest.mlir
    "mismatch: one-shot-bufferize: needs vector.transfer_write",
    # Every iteration of an scf.forall fills, in place, one tensor from outside the loop.
    "mismatch: one-shot-bufferize: needs an undefined result, bufferize-function-boundaries, "
    "tensor.parallel_insert_slice",
}


def main(folder, programs):
    for number, (family, passes) in enumerate(HUNTS):
        hunt = tb.hunt(family, ",".join(passes), out=folder / str(number), cases=programs // len(HUNTS), alias=True)
        findings = [fault for fault in (*hunt.faults, *hunt.unconfirmed) if fault.status == "mismatch"]
        unread = [
            f"{fault.signature}: {fault.reproducer}" for fault in findings if fault.signature not in TRUE_FINDINGS
        ]
        claim = f"{family} through {', '.join(passes)}: {dict(hunt.counts)}"
        yield require(hunt.counts["compared"] > 0 and not (unread or hunt.internal_errors), claim, unread)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(not all(list(main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) == 3 else 2000))))
