"""An XFAIL test fails for any reason. These hold each known fault to what its header says."""

import re
import shlex
from pathlib import Path

import catalogue
import pytest
from programs import command

import testbench as tb
from testbench.passes import Pipeline
from testbench.saving.lit_file import saved_signatures

DEBIAN = Path("/usr/lib/llvm-22/bin/mlir-opt")
STATUSES = {
    "wrong result": {"mismatch"},
    "undefined behaviour": {"undefined"},
    "crash of the compiled code": {"crash"},
    "invalid IR": {"rejected"},
    "compiler crash": {"crash"},
}
# How the Rule of a debatable test begins.
NO_RULE = ("none", "left to the caller")
# The GPU faults need the emulator and their own arguments, and lit runs them so.
CHECKED = [one for one in catalogue.entries() if not re.search("UNSUPPORTED: true|REQUIRES: gpu", one.file.read_text())]
each_entry = pytest.mark.parametrize("entry", CHECKED, ids=lambda entry: entry.file.stem)


@pytest.fixture
def llvm_22(toolchain):
    if not toolchain.version.startswith("22."):
        pytest.skip("found on LLVM 22")


def compilers_in(entry):
    """The pipeline of each command in the test's RUN line that compiles."""
    line = " ".join(re.findall(r"(?m)^// RUN: (.*?)\\?$", entry.file.read_text()))
    if own := re.match(r"testbench run %s -p (\S+)", line):
        return [Pipeline(own[1])]
    commands = [shlex.split(part) for part in line.split(" | ") if part.strip().startswith("mlir-opt")]
    flags = [[word.removeprefix("--") for word in words if word.startswith("--")] for words in commands]
    return [Pipeline(*map(pass_of_flag, listed)) for listed in flags]


def pass_of_flag(flag):
    name, _, options = flag.partition("=")
    return options if name == "pass-pipeline" else f"{name}{{{options}}}"


def outcome_of(entry, **options):
    compilers = compilers_in(entry)
    if "@main" not in entry.file.read_text():
        return tb.run(entry.file, Pipeline(*compilers), **options)
    if entry.symptom == "undefined behaviour":
        return tb.run(entry.file, compilers[0], entry="main", check=True, interpret=True, **options)
    return tb.run(entry.file, Pipeline(*compilers), entry="main", check=True, **options)


@each_entry
def test_it_fails_as_it_says(entry, llvm_22, assertions):
    outcome = outcome_of(entry)
    # An assertion of the runtime library can catch what would be a wrong result without it.
    is_caught = outcome.phase == "run" and "Assertion" in outcome.message
    assert outcome.status in STATUSES[entry.symptom] or is_caught, outcome
    assert (outcome.phase == "passes") == (entry.symptom in ("compiler crash", "invalid IR"))
    if outcome.phase != "passes":
        tb.run(entry.file, None, entry="main", check=True, interpret=True).assert_ok()
        return
    assert outcome.culprit == entry.culprit
    for named in saved_signatures(entry.file.read_text())[:1]:
        # Where a wild pointer ends up depends on what the heap holds.
        assert outcome.signature.partition(": SIGSEGV")[0] == named.partition(": SIGSEGV")[0]


@pytest.mark.slow
@each_entry
def test_debians_build_does_what_the_header_says(entry, llvm_22):
    if not DEBIAN.exists():
        pytest.skip("needs Debian's mlir-22-tools")
    outcome = outcome_of(entry, toolchain=DEBIAN)
    assert (outcome.status != "ok") == entry.debian.startswith("shows"), outcome
    assert entry.symptom not in catalogue.SILENT or outcome.status in STATUSES[entry.symptom]


def test_each_counted_fault_names_the_rule_that_it_breaks():
    faults = [one for one in catalogue.entries() if one.is_fault]
    assert [one.file.name for one in faults if not one.rule or one.rule.startswith(NO_RULE)] == []


def test_each_debatable_one_says_why():
    debatable = [one for one in catalogue.entries() if one.file.parent.name == "debatable"]
    assert [one.file.name for one in debatable if not one.rule] == []


def test_the_page_can_count_every_header():
    report = r"https://[^\s,]+( \(confirmed\))?"
    for one in catalogue.entries():
        assert one.is_fault or one.file.parent.name in catalogue.UNCOUNTED, one.file
        assert one.symptom in catalogue.SYMPTOMS, one.file
        assert one.needs in ("", catalogue.ALIASED), one.file
        assert re.fullmatch(f"none known|{report}(, {report})*", one.upstream), one.file


def test_the_page_is_made_from_the_tests():
    assert catalogue.PAGE.read_text() == catalogue.page(), "run `make catalogue`"


def test_no_signature_stands_for_two_causes():
    signatures = [one for entry in catalogue.entries() for one in saved_signatures(entry.file.read_text())]
    assert len(signatures) == len(set(signatures))


def test_a_hunt_leaves_them_out(tmp_path, assertions):
    done = command("hunt", "--family=sparse", "--seed=1", "--cases=8", "--known", catalogue.FOLDER, "-o", tmp_path)
    assert done.returncode == 0
    assert "blocked-inverse-map.mlir took 1 case(s)" in done.stdout
