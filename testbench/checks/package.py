"""What the `filecheck` package can be trusted with.

It passes some inputs that LLVM's FileCheck rejects. The rules here refuse the directives for which a
differential test (tests/checks/test_filecheck.py) finds that it does.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from testbench.checks.directives import Directive
from testbench.errors import UsageError

# Python reads `\d` as a class and `(?` as an extension; LLVM's POSIX expressions do neither.
_UNHONOURED_SYNTAX = re.compile(r"\[\[[#@]|(?:\{\{|\[\[\$?\w+:).*(?:\\[A-Za-z]|\(\?)")
_EXPRESSION = re.compile(r"\{\{(.*?)\}\}|\[\[\$?\w+:(.*?)\]\]")
_CHOICE_OF_WORDS = re.compile(r"\(?(\w+(?:\|\w+)+)\)?")
# For each directive, these are the ones that it may not directly follow. None stands for the start of the file.
_NOT_AFTER = {
    "CHECK-NEXT": (None, "CHECK-DAG", "CHECK-NOT"),
    "CHECK-SAME": (None, "CHECK-DAG", "CHECK-NOT"),
    # The package's CHECK-NEXT takes the last match on its line, and would skip what is excluded.
    "CHECK-NOT": ("CHECK-NEXT",),
}


def for_package(directives: Sequence[Directive]) -> str:
    """Write a check file for the package, or raise UsageError for a directive that it cannot be trusted with.

    The file holds the directives alone, because the package skips any line with COM or RUN in it. Each keeps its line
    number.
    """
    lines = [""] * directives[-1].line
    for index, directive in enumerate(directives):
        if reason := _refusal(directive, directives[:index]):
            raise UsageError(
                f"line {directive.line}: the filecheck package cannot honour {reason}; install LLVM's FileCheck"
            )
        modifier = "{LITERAL}" if directive.literal else ""
        lines[directive.line - 1] = f"{directive.kind}{modifier}: {directive.pattern}"
    return "\n".join(lines) + "\n"


def too_early(directives: Sequence[Directive]) -> Iterator[tuple[Directive, str]]:
    """For each CHECK-NEXT, a check file that passes if its pattern is on the line of the match before it.

    LLVM's FileCheck fails there, and the package looks only at the next line.
    """
    # A plain CHECK takes the first match on its line, as LLVM's CHECK-NEXT does.
    plain = [replace(one, kind="CHECK") if one.kind == "CHECK-NEXT" else one for one in directives]
    for index, directive in enumerate(directives):
        if directive.kind == "CHECK-NEXT":
            yield directive, for_package([*plain[:index], replace(directive, kind="CHECK-SAME")])


def _may_take_a_shorter_choice(expression: str) -> bool:
    """Python takes the first alternative that matches, and LLVM the longest."""
    if choice := _CHOICE_OF_WORDS.fullmatch(expression):
        return any(later.startswith(word) for word, later in itertools.combinations(choice[1].split("|"), 2))
    return "|" in re.sub(r"\\.", "", expression)


def _refusal(directive: Directive, earlier: Sequence[Directive]) -> str | None:
    """A phrase that names what the package cannot honour in this directive, or None if it can be trusted with it."""
    previous = earlier[-1].kind if earlier else None
    if not directive.literal and _UNHONOURED_SYNTAX.search(directive.pattern):
        return f"the expression in '{directive.pattern}'"
    expressions = () if directive.literal else map("".join, _EXPRESSION.findall(directive.pattern))
    if any(map(_may_take_a_shorter_choice, expressions)):
        return f"the alternatives in '{directive.pattern}'"
    if not directive.literal and directive.pattern in ("{{.*}}", "{{.+}}"):
        return "a pattern that matches anything"
    if re.search(r"(COM|RUN).*CHECK", directive.pattern):
        return f"the pattern '{directive.pattern}'"
    if directive.kind == "CHECK-EMPTY":
        return "CHECK-EMPTY"
    if directive.kind == "CHECK-LABEL" and not directive.literal and re.search(r"\[\[\$?\w+[:\]]", directive.pattern):
        return "a variable in CHECK-LABEL"
    if previous in _NOT_AFTER.get(directive.kind, ()):
        return f"{directive.kind} after {previous or 'no other directive'}"
    return None
