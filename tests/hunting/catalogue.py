"""Reads the headers of the tests in lit_tests/known-faults. Run as a script, it writes their tables into the docs."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "lit_tests" / "known-faults"
PAGE = ROOT / "docs" / "known-faults.md"
MARK = "<!-- `make catalogue` writes the rest of this page from the tests. -->\n"
SILENT = ("wrong result", "undefined behaviour")
SYMPTOMS = (*SILENT, "crash of the compiled code", "invalid IR", "compiler crash")


class Entry(NamedTuple):
    file: Path
    description: str
    culprit: str
    symptom: str
    debian: str
    upstream: str

    @property
    def is_fault(self):
        return self.file.parent == FOLDER


def entry_of(file):
    text = file.read_text()
    description = " ".join(line.removeprefix("// ") for line in text.partition("\n//\n")[0].splitlines())
    fields = dict(re.findall(r"(?m)^// (Pass|Symptom|Debian|Upstream): (.*)", text))
    return Entry(file, description, *(fields[name] for name in ("Pass", "Symptom", "Debian", "Upstream")))


def entries():
    return [entry_of(file) for file in sorted(FOLDER.rglob("*.mlir"))]


def table(title, listed):
    lines = [f"## {title}", "", "| Test | Pass | What goes wrong | Debian | Upstream |", "|---|---|---|---|---|"]
    for one in sorted(listed, key=lambda one: one.culprit):
        link = f"[{one.file.stem}](../{one.file.relative_to(ROOT)})"
        reports = ", ".join(
            f"[#{url.rpartition('/')[2]}]({url})" for url in re.findall(r"https://[^\s,]+", one.upstream)
        )
        debian = "yes" if one.debian.startswith("shows") else "no"
        description = re.sub(r"[|*<_]", r"\\\g<0>", one.description)
        lines.append(f"| {link} | `{one.culprit}` | {description} | {debian} | {reports} |")
    return "\n".join([*lines, ""])


def page():
    found = entries()
    faults = [one for one in found if one.is_fault]
    silent = sum(one.symptom in SILENT for one in faults)
    reported = sum("https://" in one.upstream for one in faults)
    parts = [
        f"There are **{len(faults)} distinct causes, {silent} of them silent**. We know of a report for {reported}.\n"
    ]
    for symptom in SYMPTOMS:
        parts.append(table(symptom[0].upper() + symptom[1:], [one for one in faults if one.symptom == symptom]))
    for folder, title in (
        ("debatable", "Not counted: no document forbids it"),
        ("unfinished", "Not faults: unfinished features"),
        ("invalid", "Not faults: invalid programs"),
    ):
        parts.append(table(title, [one for one in found if one.file.parent.name == folder]))
    return "\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *parts])


if __name__ == "__main__":
    PAGE.write_text(page())
