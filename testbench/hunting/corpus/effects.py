"""What a pipeline did to a program, as a set of small facts by which one mutant can be told from another."""

import itertools
import re
import zlib
from collections import Counter

from testbench.hunting.features import features_of

_OPERATION = re.compile(r'[^"]*"([\w.]+)"\(')
_FIRST_RESULT = re.compile(r"-> \(?(\w+)")
_MOST_PAIRED = 6


def effects(source: str, result: str) -> frozenset[int]:
    """The facts, as checksums. Both texts are in generic form.

    They say which kinds of operation went or came, inside which other, which went together, and what
    features the program had that it changed.
    """
    before, after = _placed_operations(source), _placed_operations(result)
    gone, new = before - after, after - before
    facts: list[object] = [*(("gone", *place) for place in gone), *(("new", *place) for place in new)]
    names = sorted({name for _, name, _ in gone})[:_MOST_PAIRED]
    facts += itertools.combinations(names, 2)
    facts += itertools.combinations_with_replacement(sorted(features_of(source)), 2)
    return frozenset(zlib.crc32(repr(fact).encode()) for fact in facts)


def own_effects(source: str, result: str, folded: str | None) -> frozenset[int] | None:
    """The effects but those that `folded` has too, where that is given. It is None if no change is left."""
    if result == source:
        return None
    if folded is None:
        return effects(source, result)
    own = effects(source, result) - effects(source, folded)
    return own | effects(source, source) if own else None


def _placed_operations(text: str) -> Counter[tuple[str, str, str]]:
    """How often each operation occurs, by its parent, its name and the first word of its result's type."""
    found: Counter[tuple[str, str, str]] = Counter()
    parents = [""]
    for line in map(str.strip, text.splitlines()):
        if line.startswith("})") and len(parents) > 1:
            parents.pop()
        elif operation := _OPERATION.match(line):
            has_regions = line.endswith("({")
            result = None if has_regions else _FIRST_RESULT.match(line, max(line.rfind("-> "), 0))
            found[parents[-1], operation[1], result[1] if result else ""] += 1
            if has_regions:
                parents.append(operation[1])
    return found
