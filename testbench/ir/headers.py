"""Taking a function's header out of a text that nothing at hand can parse, as one in someone's own dialect."""

import re
from collections.abc import Iterator

from testbench.ir.brackets import STRING, closing

_STRING_OR_COMMENT = re.compile(rf"({STRING})|//.*")
# Every string is matched too, so that the search never starts inside one.
_HEADER_OR_STRING = re.compile(rf"\bfunc\s+(?:\w+\s+)*@([\w$.-]+|{STRING})\s*(?=\()|{STRING}")
_ALIAS = re.compile(r"^[ \t]*([#!][\w$.-]+)[ \t]*=[ \t]*", re.MULTILINE)
_ALIAS_USE = re.compile(r"[#!][\w$.-]+")
_ARROW = re.compile(r"\s*->\s*")
_BEFORE_BRACKET = re.compile(r"[^\s<(\[{]*")
_BODY = re.compile(r"\s*(?:attributes\b|\{)")


def function_stub(text: str, name: str) -> str | None:
    """IR with a function of the same name and types as the one in `text`, or None if that defines none."""
    text = _STRING_OR_COMMENT.sub(r"\1", text)
    for header, signature in _definitions(text):
        if header[1].strip('"') == name:
            aliases = _aliases_for(signature, text[: header.start()])
            # Locations may be defined after their use, and say nothing of the types.
            signature = re.sub(r"\bloc\(#[\w$.-]+\)", "", signature)
            return f'{aliases}func.func @{header[1]}{signature} {{ "stub.end"() : () -> () }}\n'
    return None


def function_names(text: str) -> tuple[str, ...]:
    """The names of the functions that the text defines."""
    return tuple(header[1].strip('"') for header, _ in _definitions(_STRING_OR_COMMENT.sub(r"\1", text)))


def _definitions(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Yield the header, which ends with the name, and the signature of each function that has a body."""
    for header in (one for one in _HEADER_OR_STRING.finditer(text) if one[1]):
        end = closing(text, header.end())
        if arrow := _ARROW.match(text, end):
            end = _end_of_term(text, arrow.end())
        if _BODY.match(text, end):
            yield header, text[header.end() : end]


def _end_of_term(text: str, start: int) -> int:
    """The position past the type, the attribute or the list in parentheses that begins at `start`."""
    word = _BEFORE_BRACKET.match(text, start)
    assert word
    # After a word, a brace begins the function's body.
    openers = tuple("<(") if word[0] else tuple("([{")
    return closing(text, word.end()) if text.startswith(openers, word.end()) else word.end()


def _aliases_for(signature: str, before: str) -> str:
    """The definitions of the aliases that the signature uses, directly or not, in their order."""
    defined = {alias[1]: before[alias.end() : _end_of_term(before, alias.end())] for alias in _ALIAS.finditer(before)}
    used: set[str] = set()
    pending = [signature]
    while pending:
        for name in (set(_ALIAS_USE.findall(pending.pop())) & defined.keys()) - used:
            used.add(name)
            pending.append(defined[name])
    return "".join(f"{name} = {value}\n" for name, value in defined.items() if name in used)
