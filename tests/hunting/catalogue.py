"""Reads the headers of the tests in lit_tests/known-faults. Run as a script, it writes their list into the docs."""

import re
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "lit_tests" / "known-faults"
PAGE = ROOT / "docs" / "known-faults.md"
MARK = "<!-- `make catalogue` writes the rest of this page from the tests. -->\n"
SILENT = ("wrong result", "undefined behaviour")
SYMPTOMS = (*SILENT, "crash of the compiled code", "invalid IR", "compiler crash")
ALIASED = "aliased arguments"
# What upstream knows of a fault, with the mark that the page gives it.
STANDINGS = {"Confirmed upstream": "✓", "Reported, not confirmed": "†", "No report known": ""}
UNCOUNTED = {
    "debatable": "results that no document of LLVM 22 forbids, or that come of a condition left to the caller",
    "unfinished": "crashes in features that upstream has not finished",
    "invalid": "crashes on programs that break a rule which no verifier checks",
}


class Entry(NamedTuple):
    file: Path
    culprit: str
    symptom: str
    debian: str
    upstream: str
    rule: str
    needs: str

    @property
    def is_fault(self):
        return self.file.parent == FOLDER

    @property
    def is_silent(self):
        return self.symptom in SILENT

    @property
    def standing(self):
        confirmed, reported, unknown = STANDINGS
        if "(confirmed)" in self.upstream:
            return confirmed
        return reported if "https://" in self.upstream else unknown


def entry_of(file):
    """The fields are the header's second paragraph. An indented line goes on with the field above it."""
    paragraph = re.sub(r"\n// {2,}", " ", file.read_text().split("\n//\n")[1])
    fields = dict(re.findall(r"(?m)^// (\w+): (.*)", paragraph))
    required = (fields[name] for name in ("Pass", "Symptom", "Debian", "Upstream"))
    return Entry(file, *required, rule=fields.get("Rule", ""), needs=fields.get("Needs", ""))


def entries():
    return [entry_of(file) for file in sorted(FOLDER.rglob("*.mlir"))]


def counts(standing, aliased):
    rows = {
        f"{name} {mark}".strip(): [one for one in standing if one.standing == name] for name, mark in STANDINGS.items()
    }
    rows |= {"**All that stand**": standing, f"Counted apart: need {ALIASED}": aliased}
    lines = [f"| {name} | {len(listed)} | {sum(one.is_silent for one in listed)} |" for name, listed in rows.items()]
    return "\n".join(["| | Causes | Silent |", "|---|---|---|", *lines])


def link(entry):
    plain = f"[{entry.file.stem}](../{entry.file.relative_to(ROOT)})"
    return (f"**{plain}**" if entry.is_silent else plain) + STANDINGS[entry.standing]


def by_pass(faults):
    groups = groupby(sorted(faults, key=lambda one: one.culprit), lambda one: one.culprit)
    return "\n".join(f"- `{culprit}`: {', '.join(map(link, group))}" for culprit, group in groups)


def uncounted(found):
    return "\n".join(
        f"- `{folder}/`: {sum(one.file.parent.name == folder for one in found)} {what}."
        for folder, what in UNCOUNTED.items()
    )


def page():
    found = entries()
    standing = [one for one in found if one.is_fault and one.needs != ALIASED]
    aliased = [one for one in found if one.is_fault and one.needs == ALIASED]
    parts = ["## Counts", counts(standing, aliased), "## By pass", "Silent faults are in bold.", by_pass(standing)]
    if aliased:
        parts += [f"## Only with {ALIASED}", by_pass(aliased)]
    parts += ["## Not counted", uncounted(found)]
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n" + "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
