"""Telling whether a case shows a fault that has been seen before.

A wrong result's signature is its symptom, and then what it still needs once it has been shrunk.
"""

from collections.abc import Iterable
from pathlib import Path

from testbench.ir.source import read_source
from testbench.saving.lit_file import saved_signatures

_LARGEST_LIST = 64 << 20


def could_shrink_to(symptom: str | None, traits: frozenset[str], signature: str) -> bool:
    """Whether a case with this symptom has all the traits that the signature needs. Only shrinking can tell more."""
    seen, _, needs = signature.partition(": needs ")
    return symptom == seen and set(needs.split(", ")) - {"", "nothing"} <= traits


def known_signatures(paths: Iterable[Path]) -> dict[str, str]:
    """The signatures in saved tests, in folders of them, and in files with one signature to a line.

    Each maps to the name of its fault, which is the test's path, or for a list the signature itself.
    """
    names: dict[str, str] = {}
    for path in paths:
        for file in sorted(path.rglob("*.mlir")) if path.is_dir() else [path]:
            text = read_source(file, _LARGEST_LIST).text
            if file.suffix == ".mlir":
                names = dict.fromkeys(saved_signatures(text), str(file)) | names
            else:
                names = {line: line for line in map(str.strip, text.splitlines())} | names
    return {signature: name for signature, name in names.items() if signature}
