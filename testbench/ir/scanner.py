"""A place in a text, and the small steps that a reader takes from it."""

import re
from collections.abc import Callable
from typing import TypeVar

from testbench.ir.brackets import closing

Item = TypeVar("Item")

_EXTENT = re.compile(r"-?\d+|\?")


class Scanner:
    """A place in a text. Each step from it raises ValueError where the text is not as MLIR prints it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def sees(self, words: str | tuple[str, ...]) -> bool:
        return self.text.startswith(words, self.at)

    def takes(self, words: str) -> bool:
        is_there = self.sees(words)
        if is_there:
            self.at += len(words)
        return is_there

    def take(self, words: str) -> None:
        if not self.takes(words):
            raise self.error(repr(words))

    def matches(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def match(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        if found := self.matches(pattern):
            return found
        raise self.error(what)

    def bracketed(self) -> str:
        """Take the text from the bracket that stands here up to and including the one that closes it."""
        start, self.at = self.at, closing(self.text, self.at)
        return self.text[start : self.at]

    def listed(self, opener: str, read: Callable[[], Item], closer: str) -> tuple[Item, ...]:
        self.take(opener)
        items: list[Item] = []
        while not self.takes(closer):
            if items:
                self.take(", ")
            items.append(read())
        return tuple(items)

    def extent(self) -> int | None:
        text = self.match(_EXTENT, "a number or '?'")[0]
        return None if text == "?" else int(text)

    def finish(self) -> None:
        if self.at != len(self.text):
            raise self.error("the end")

    def error(self, expected: str) -> ValueError:
        return ValueError(f"expected {expected} at {self.text[self.at : self.at + 40]!r} in {self.text[:200]!r}")
