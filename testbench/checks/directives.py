"""Finding FileCheck directives, and refusing the ones that an engine would pass over in silence."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from testbench.errors import UsageError, suggestion

_KINDS = ("CHECK", "CHECK-NEXT", "CHECK-SAME", "CHECK-NOT", "CHECK-DAG", "CHECK-LABEL", "CHECK-EMPTY")
_VALID = re.compile(rf"(?:{'|'.join(_KINDS)}|CHECK-COUNT-\d+)(?:\{{LITERAL\}})?:")
# Wider than FileCheck's own pattern, so that near misses are seen.
_CANDIDATE = re.compile(r"(?<![\w-])(?:COM:|RUN:|(CHECK(?:[-_][\w-]*)?)(?:\{[^}\n]*\})?[ \t]*:)(.*)")
_WITHOUT_COLON = re.compile(rf"^[ \t/;#]*({'|'.join(_KINDS[1:])})(?![\w:{{-])(?![ \t]*:)", re.MULTILINE)
_PREFIX_FLAG = re.compile(r"-check-prefix(?:es)?[= ]+[\"']?([\w,-]+)")


@dataclass(frozen=True)
class Directive:
    kind: str
    pattern: str
    literal: bool
    line: int


def validate_directives(text: object) -> list[Directive]:
    if not isinstance(text, str):
        raise UsageError(f"FileCheck directives must be a str, not {type(text).__name__}")
    if bare := _WITHOUT_COLON.search(text):
        raise UsageError(f"FileCheck would ignore '{bare[1]}' without a colon after it")
    directives = list(_directives(text))
    if not directives:
        raise UsageError("there is no CHECK: line, so nothing would be checked")
    return directives


def _directives(text: str) -> Iterator[Directive]:
    # A lit test may hold directives for its other RUN lines, such as CHECK-VECTOR.
    other_prefixes = {prefix for flag in _PREFIX_FLAG.findall(text) for prefix in flag.split(",")} - {"CHECK"}
    for number, line in enumerate(text.split("\n"), start=1):
        found = _CANDIDATE.search(line) if "CHECK" in line else None
        if not found or not found[1]:
            continue
        written = line[found.start() : found.start(2)]
        if _VALID.fullmatch(written):
            yield Directive(found[1], found[2].strip(), "{LITERAL}" in written, number)
        elif not any(found[1] == prefix or found[1].startswith(f"{prefix}-") for prefix in other_prefixes):
            hint = suggestion(written, [f"{kind}:" for kind in _KINDS])
            raise UsageError(f"FileCheck would ignore '{written}' on line {number}{hint}")
