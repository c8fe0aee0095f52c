"""Finding FileCheck directives, and refusing the ones that an engine would pass over in silence."""

import difflib
import functools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from testbench.errors import UsageError

_SUFFIXES = ("NEXT", "SAME", "NOT", "DAG", "LABEL", "EMPTY")
_KIND = rf"CHECK(?:-(?:{'|'.join(_SUFFIXES)}|COUNT-[0-9]+))?"
# The first thing on a line that FileCheck acts on. It skips the rest of a line after COM or RUN.
_RECOGNISED = re.compile(rf"(?<![\w-])(?:COM:|RUN:|(?P<kind>{_KIND})(?P<literal>\{{LITERAL\}})?:)", re.ASCII)
# A colon too many makes the rest of the directive part of its pattern.
_AFTER_A_STRAY_COLON = re.compile(rf":|-?(?:{'|'.join(_SUFFIXES)}|COUNT-[0-9]+)(?:\{{LITERAL\}})?:|\{{?LITERAL\}}:")
_PREFIX_FLAG = re.compile(r"-check-prefix(?:es)?[= ]+[\"']?([\w,-]+)")

# Where a directive is expected: first in a comment, or first on a line that does not begin with a name of MLIR's.
_OPENING = re.compile(r"""(?:^(?![ \t]*[%^@#!"][a-z])[ \t;#*]*+|//+[ \t]*+)(?=([^/].{0,39}))""")
# Anywhere else on a line, only capitals and a colon make a word look like one.
_IN_CAPITALS = re.compile(r"(?<![\w%@#!^$.-])(?=([A-Z]{3}[\w-]{0,40}(?:\{[^}]{0,20}\})?[ \t]*:))")
_PREFIX_AND_MORE = re.compile(r"CHECK(?![A-Za-z])")
_SPELLINGS = {"CHECK": "CHECK:", "CHECKCOUNT": "CHECK-COUNT-n:", "CHECKLITERAL": "CHECK{LITERAL}:"}
_SPELLINGS |= {f"CHECK{suffix}": f"CHECK-{suffix}:" for suffix in _SUFFIXES}
_SPELLINGS |= {f"CHECK{suffix}LITERAL": f"CHECK-{suffix}{{LITERAL}}:" for suffix in (*_SUFFIXES, "COUNT")}
# A word is taken for a misspelt directive if it is this similar to one, which allows one wrong letter in five.
_LEAST_SIMILARITY = 0.8


@dataclass(frozen=True)
class Directive:
    kind: str
    pattern: str
    literal: bool
    line: int


def validate_directives(text: object) -> list[Directive]:
    """The directives in the text. Raises UsageError if there is none, or if one is misspelt and would be ignored."""
    if not isinstance(text, str):
        raise UsageError(f"FileCheck directives must be a str, not {type(text).__name__}")
    directives = list(_directives(text))
    if not directives:
        raise UsageError("there is no CHECK: line, so nothing would be checked")
    return directives


def check_prefixes(commands: str) -> list[str]:
    """The prefixes that the flags in this text give FileCheck, or its default if they give none."""
    return ",".join(_PREFIX_FLAG.findall(commands) or ["CHECK"]).split(",")


def _directives(text: str) -> Iterator[Directive]:
    # A lit test may hold directives for its other RUN lines, such as CHECK-VECTOR.
    other_prefixes = set(check_prefixes(text)) - {"CHECK", ""}
    for number, line in enumerate(text.split("\n"), start=1):
        found = _RECOGNISED.search(line)
        if miss := _misspelt_directive(line[: found.start()] if found else line, other_prefixes):
            written, meant = miss
            raise UsageError(
                f"FileCheck would ignore '{written}' on line {number}; did you mean '{meant}'? "
                "If it is only a comment, begin it with 'COM:'"
            )
        if not found or not found["kind"]:
            continue
        if stray := _AFTER_A_STRAY_COLON.match(line, found.end()):
            raise UsageError(f"'{found[0]}{stray[0]}' on line {number} has a colon too many")
        yield Directive(found["kind"], line[found.end() :].strip(), bool(found["literal"]), number)


def _misspelt_directive(text: str, other_prefixes: Collection[str]) -> tuple[str, str] | None:
    """Find a misspelt directive in the part of a line where FileCheck sees none.

    Returns what is written and what was probably meant, or None. Directives with `other_prefixes` are not mistakes.
    """
    for place in sorted([*_OPENING.finditer(text), *_IN_CAPITALS.finditer(text)], key=re.Match.end):
        start = place[1]
        if any(start.startswith((f"{prefix}:", f"{prefix}-", f"{prefix}{{")) for prefix in other_prefixes):
            return None
        # A stray colon can come before the real one.
        labels = [start[: colon.end()] for colon in re.finditer(":", start)][:2]
        first_word = start.split()[:1]
        for written in (*labels, *first_word):
            if meant := _intended_directive(written):
                return written, meant
        if _PREFIX_AND_MORE.match(start):
            return first_word[0], "CHECK:"
    return None


@functools.lru_cache(maxsize=4096)
def _intended_directive(written: str) -> str | None:
    """The directive that these words misspell, or None for prose such as "Check that" and "Check names:"."""
    letters = re.sub(r"[\W\d_]", "", written).upper()
    nearest = difflib.get_close_matches(letters, _SPELLINGS, n=1, cutoff=_LEAST_SIMILARITY)
    if not nearest:
        return None
    is_in_capitals = sum(map(str.islower, written)) <= 1
    if written.endswith(":"):
        is_slip = is_in_capitals or " " not in written.strip(": ") or letters == nearest[0]
    else:
        is_slip = is_in_capitals or (nearest[0] != "CHECK" and letters == nearest[0])
    return _SPELLINGS[nearest[0]] if is_slip else None
