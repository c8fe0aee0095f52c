"""Comparing what two runs of one program printed."""

import itertools
import math
import re

# What printMemref says of a buffer's place in memory, which pipelines may choose freely.
PLACEMENT = re.compile(r"base@ = \S+|offset = -?\d+|strides = \[[^\]]*\]")
_NUMBER = re.compile(r"(?<![\w.])([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf))(?![\w.])")
# Floats print with six digits, so a rounding in the last bit can change the sixth.
_PRINTED_RTOL = 3e-5


def printed_difference(got: str, wanted: str, rtol: float | None, atol: float | None) -> str | None:
    """None if they agree: whole numbers exactly, unless a tolerance is given, and other numbers closely."""
    pairs = itertools.zip_longest(*(PLACEMENT.sub("", text).splitlines() for text in (got, wanted)))
    for number, (one, other) in enumerate(pairs, start=1):
        if one is None or other is None or not _lines_agree(one, other, rtol, atol):
            shown = [repr(line[:300]) if line is not None else "nothing" for line in (one, other)]
            return f"line {number} of the output: got {shown[0]}, expected {shown[1]}"
    return None


def _lines_agree(got: str, wanted: str, rtol: float | None, atol: float | None) -> bool:
    ones, others = _NUMBER.split(got), _NUMBER.split(wanted)
    if len(ones) != len(others) or [text.split() for text in ones[::2]] != [text.split() for text in others[::2]]:
        return False
    return all(_numbers_agree(*pair, rtol, atol) for pair in zip(ones[1::2], others[1::2], strict=True))


def _numbers_agree(got: str, wanted: str, rtol: float | None, atol: float | None) -> bool:
    if rtol is None and atol is None and all(re.fullmatch(r"[-+]?\d{1,40}", text) for text in (got, wanted)):
        return int(got) == int(wanted)
    one, other = float(got), float(wanted)
    close = math.isclose(one, other, rel_tol=_PRINTED_RTOL if rtol is None else rtol, abs_tol=atol or 0.0)
    return close or (math.isnan(one) and math.isnan(other))
