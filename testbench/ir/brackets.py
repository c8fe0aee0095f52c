"""Finding one's way through MLIR's text by its brackets."""

import os
import re
from collections.abc import Iterator

# Possessive, since a string of weights can be a hundred megabytes long.
STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
# An arrow and a comparison in an affine set are no brackets.
_TOKEN = re.compile(rf"{STRING}|->|>=|<=|[()\[\]{{}}<>,]")
_OPENER = re.compile(r'["(\[{<]')


def _depths(text: str, start: int = 0) -> Iterator[tuple[re.Match[str], int]]:
    """Each token, with how many brackets are open after it."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in ("(", "[", "{", "<")) - (token[0] in (")", "]", "}", ">"))
        yield token, depth


def closing(text: str, start: int) -> int:
    """The position just past the bracket that closes the one at `start`, or the text's length."""
    return next((token.end() for token, depth in _depths(text, start) if depth == 0), len(text))


def split_list(text: str) -> list[str]:
    """Split a list at the commas that are inside no bracket or string."""
    if not _OPENER.search(text):
        return [part for part in map(str.strip, text.split(",")) if part]
    commas = [token.start() for token, depth in _depths(text) if token[0] == "," and depth == 0]
    parts = (text[start + 1 : end].strip() for start, end in zip([-1, *commas], [*commas, len(text)], strict=True))
    return [part for part in parts if part]


def unescaped(text: str) -> str:
    """Decode what stands between a string's quotes. MLIR prints a backslash doubled, and any odd byte in hex."""

    def byte(escape: re.Match[bytes]) -> bytes:
        return escape[1] if escape[1] == b"\\" else bytes.fromhex(escape[1].decode())

    return os.fsdecode(re.sub(rb"\\([0-9A-F]{2}|\\)", byte, text.encode())) if "\\" in text else text
