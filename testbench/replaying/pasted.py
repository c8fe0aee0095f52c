"""The text of a bug report as people paste it, and the pieces of IR in it."""

import html
import re
from dataclasses import dataclass

from testbench.ir.brackets import STRING

_IS_HTML = re.compile(r"</(?:pre|table|p|div|code|body)>", re.IGNORECASE)
# Tags are matched by name, because a mailing list leaves the angle brackets of MLIR's types unescaped among them.
_TAG = re.compile(
    r"</?(pre|table|tbody|t[rdh]|a|img|br|p|div|span|code|html|head|body|title|h\d|[uo]l|li|[bi]|em|strong|tt|"
    r"blockquote|hr|font|details|summary)(?:\s[^<>]*)?/?>",
    re.IGNORECASE,
)
_ENDS_A_LINE = ("pre", "br", "p", "div", "tr", "li", "td", "th")
_TYPOGRAPHY = str.maketrans("\xa0\u201c\u201d\u2018\u2019", " \"\"''", "\u200b\u00ad")
# A word processor makes one long dash of a flag's two hyphens, and may keep a name's hyphens from breaking.
_DASHES_OF_A_FLAG = re.compile(r"(?<![^\s`'\"])-?[\u2010-\u2015\u2212][-\u2010-\u2015\u2212]*(?=[A-Za-z])")
_HYPHEN = re.compile(r"(?<=\w)[\u2010\u2011\u2013\u2212](?=\w)")

_STARTS_IR = re.compile(
    r"\s*(?:[#!][\w.$-]+ *= *[\w#!{(\[]|(?:builtin\.)?module\b[^.,]*[{]|func +(?:private +)?@|\{-#"
    r"|(?:%[\w$.:, %-]+= *)?\"\w+\.[\w.]+\"\(|%[\w$.:, %-]+= *\w+\.[\w.]+|\w+\.\w+ +(?:\w+ +|\"\w+\" +)*[@%]\w)"
)
_CONTINUES_IR = re.compile(r"\s*(?:->|:|[{}]|ins\b|outs\b|attributes\b|(?:in)?to\b|iter_args\b|#-\})")
# Such a comment stands between an input and its result.
_BETWEEN_PROGRAMS = re.compile(r"\s*// *(?:-+// IR Dump|\$? *\S*-opt +-)")
# With these words, people introduce what a compiler gave or should give.
_INTRODUCES_A_RESULT = re.compile(
    r"(?i)\b(?:outputs?|results?|after|produce[sd]?|gives|got|get|generate[sd]|becomes|into|yields|expected|actual)\b"
)


@dataclass(frozen=True)
class Piece:
    """A piece of IR in a report."""

    text: str
    # The numbers of its lines in the report, from 0.
    lines: range
    # The words in front of it, where people name the file.
    label: str

    @property
    def is_whole(self) -> bool:
        """Whether it has a function or a module, as the few lines that people quote in a discussion have not."""
        return bool(re.search(r"\bfunc\b|\bmodule\b", self.text))

    @property
    def is_introduced_as_a_result(self) -> bool:
        return bool(_INTRODUCES_A_RESULT.search(self.label.rpartition("\n")[2])) or "IR Dump After" in self.text


def plain_text(text: str) -> str:
    """The report without HTML, typographic characters and the marks of a quoted mail."""
    if _IS_HTML.search(text):
        text = html.unescape(_TAG.sub(lambda tag: "\n" if tag[1].lower() in _ENDS_A_LINE else "", text))
    # A quoted mail has a > at the start of each line.
    text = re.sub(r"(?m)^(?:> ?)+(?![ \t]*[:,)])", "", text.translate(_TYPOGRAPHY))
    return text if text.isascii() else _HYPHEN.sub("-", _DASHES_OF_A_FLAG.sub("--", text))


def pieces_of_ir(text: str) -> list[Piece]:
    lines, number = text.split("\n"), 0
    found: list[Piece] = []
    while number < len(lines):
        if not _STARTS_IR.match(lines[number]):
            number += 1
            continue
        start, end = number, _end_of_ir(lines, number)
        floor = found[-1].lines.stop if found else 0
        while start > floor and _is_comment_or_blank(lines[start - 1]):
            start -= 1
        while not lines[start].strip():
            start += 1
        ir = "\n".join(lines[start:end]).strip() + "\n"
        found.append(Piece(ir, range(start, end), label_before(lines, start, floor)))
        number = end
    return found


def _is_comment_or_blank(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("//")


def is_fence(line: str) -> bool:
    return bool(re.fullmatch(r"\s*(?:`{3,}|~{3,})[^`]*", line))


def label_before(lines: list[str], start: int, floor: int = 0) -> str:
    """The last two lines with words between `floor` and `start`."""
    near = lines[max(floor, start - 6) : start]
    return "\n".join([line[-300:] for line in near if line.strip() and not is_fence(line)][-2:])


def _end_of_ir(lines: list[str], start: int) -> int:
    depth, end = 0, start + 1
    for number in range(start, len(lines)):
        line = lines[number]
        code = re.sub(rf"{STRING}|//.*", "", line)
        if line.lstrip().startswith(("```", "~~~")):
            break
        if depth <= 0 and number > start and _BETWEEN_PROGRAMS.match(line):
            break
        if depth <= 0 and code.strip() and not (_STARTS_IR.match(line) or _CONTINUES_IR.match(line)):
            break
        depth += sum(map(code.count, "({[")) - sum(map(code.count, ")}]"))
        end = number + 1
    return end


def is_patch(text: str) -> bool:
    return bool(re.search(r"(?m)^(?:diff --git|@@ -\d)", text)) or len(re.findall(r"(?m)^\+(?: |[/#%}\w])", text)) >= 3
