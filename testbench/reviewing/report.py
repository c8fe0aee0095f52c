"""What `review` returns."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from testbench.errors import Failed, Status
from testbench.model.outcome import Outcome
from testbench.model.verdict import Evidence, Judgement, Verdict
from testbench.plumbing.displayable import Displayable
from testbench.plumbing.outputs import COMMENT_MARK

_KINDS = ("new", "fixed", "old", "unchecked")
_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
# A pull request's comment has a limit on its length.
_MOST_IN_MARKDOWN, _LONGEST_IN_MARKDOWN = 10, 1500


@dataclass(frozen=True)
class Review(Displayable):
    new: tuple[Judgement, ...]
    fixed: tuple[Judgement, ...]
    old: tuple[Judgement, ...]
    unchecked: tuple[Judgement, ...]
    interrupted: bool = False
    # The functions on which the builds differ, and in which neither has a fault.
    _safe: tuple[Judgement, ...] = field(default=(), repr=False)
    _tests: int = field(default=0, repr=False)
    # How many neighbours were tried, on how many the builds differ, and how many of those were compared.
    _neighbours: Mapping[str, int] = field(default_factory=Counter, repr=False)
    _allows_unchecked: bool = field(default=False, repr=False)

    @property
    def status(self) -> Status:
        if self.new:
            return self.new[0].reason.status
        if any(one.verdict is Verdict.INTERNAL_ERROR for one in self.unchecked):
            return Status.INTERNAL_ERROR
        has_compared = bool(self.fixed or self.old) or any(one.is_compared for one in self._safe)
        is_partial = self.interrupted or (self.unchecked and not self._allows_unchecked)
        return Status.OK if has_compared and not is_partial else Status.UNSUPPORTED

    def assert_ok(self) -> None:
        __tracebackhide__ = True
        if self.status is not Status.OK:
            raise Failed(Outcome(self.status, "check", str(self)))

    def _by_kind(self) -> dict[str, tuple[Judgement, ...]]:
        return {kind: getattr(self, kind) for kind in _KINDS}

    def _summary(self) -> Iterator[str]:
        yield ", ".join(f"{len(entries)} {kind}" for kind, entries in self._by_kind().items())
        evidence, neighbours = Counter(one.evidence for one in self._safe), self._neighbours
        if self._safe or self.new or self.fixed or self.old:
            kinds = ", ".join(f"{evidence[kind]} {kind}" for kind in Evidence)
            yield f"in {self._tests} test(s), {evidence.total() - evidence[None]} changed function(s) agree ({kinds})"
            differ = f"the builds differ on {neighbours['differ']}, of which {neighbours['compared']} were compared"
            yield f"{neighbours['tried']} neighbour(s) were tried; {differ}"
        elif not (self.unchecked or self.interrupted):
            yield f"the builds give the same IR on all {self._tests} test(s), so these tests do not reach the change"
        else:
            yield "nothing was compared"
        if self.unchecked and not self._allows_unchecked:
            yield "the change may have broken what is unchecked; review accepts that with --allow-unchecked"
        if self.interrupted:
            yield "the review was interrupted, and is not complete"

    def __str__(self) -> str:
        # The new faults come last, next to the summary, where a terminal still shows them.
        entries = (f"{kind}: {one}" for kind, listed in reversed(self._by_kind().items()) for one in listed)
        return "\n".join([*entries, *self._summary()])

    def _json(self) -> dict[str, Any]:
        keys = ("file", "name", "message", "reproducer")
        return {
            kind: [{key: getattr(one, key) for key in keys} for one in entries]
            for kind, entries in self._by_kind().items()
        }

    def _markdown(self) -> str:
        """All that comes from the user's files stands in code blocks."""
        counts, *remarks = self._summary()
        parts = [COMMENT_MARK, f"## Review: {counts}", "\n".join(f"- {remark}" for remark in remarks)]
        for kind, entries in self._by_kind().items():
            parts += [f"### {kind.capitalize()}"] if entries else []
            parts += [_as_code(str(one)[:_LONGEST_IN_MARKDOWN]) for one in entries[:_MOST_IN_MARKDOWN]]
            parts += [f"And {more} more."] if (more := len(entries[_MOST_IN_MARKDOWN:])) else []
        return "\n\n".join(parts) + "\n"

    def _junit(self) -> str:
        """It fails exactly when the command does."""
        suite = ElementTree.Element("testsuite", name="testbench review")
        outcomes = {"new": "failure", "unchecked": "skipped" if self._allows_unchecked else "error"}
        for kind, entries in (*self._by_kind().items(), ("safe", self._safe)):
            for one in entries:
                case = ElementTree.SubElement(
                    suite, "testcase", classname=one.file, name=f"{one.name or 'chunk'} ({kind})"
                )
                detail = ElementTree.SubElement(case, outcomes.get(kind, "system-out"))
                detail.text, detail.attrib = str(one), {"message": one.headline} if kind in outcomes else {}
        summary = ElementTree.SubElement(suite, "testcase", classname="review", name="summary")
        is_unexplained = self.status is not Status.OK and suite.find("*/failure") is suite.find("*/error") is None
        ElementTree.SubElement(summary, "error" if is_unexplained else "system-out").text = "\n".join(self._summary())
        tags = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
        suite.attrib |= {name: str(len(suite.findall(tag))) for name, tag in tags.items()}
        ElementTree.indent(suite)
        text = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(suite, encoding="unicode"))
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{COMMENT_MARK}\n{text}\n'


def _as_code(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"
