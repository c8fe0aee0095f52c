"""Files that each release wrote, with only the checkout's path replaced. Every later release opens them whole."""

import json
import re
import shutil
from pathlib import Path

import pytest
from programs import EXAMPLES, SCALE, command, lit_verdict

import testbench as tb

FIRST, SECOND = (Path(__file__).parent / release for release in ("f22555f", "93bddc3"))
# These ask for the right behaviour of something that goes wrong, and must fail for that reason.
FAILING = {
    "crash": "exit status: -11",
    "memory-finding": "use-after-free",
    "timeout": "exit status: 124",
    "wrong-result": "205",
    "against-twice": "@twice: differs",
    "low_byte-low_byte": "@low_byte: differs after canonicalize",
    "reference": "got 300, expected 44",
    "semantics-twice": "is 3, and 2 in the source",
    "transform-low_byte": "@low_byte: differs after transform-script",
}


@pytest.mark.slow
@pytest.mark.parametrize("release", [FIRST, SECOND], ids=lambda release: release.name)
def test_saved_tests_keep_their_verdicts(release, tmp_path, toolchain):
    command("lit", release / "saved", "-o", tmp_path / "report.json")
    results = json.loads((tmp_path / "report.json").read_text())["tests"]
    by_name = {re.search(r"([\w-]+)\.mlir", result["name"])[1]: result for result in results}
    assert by_name.keys() == {path.stem for path in (release / "saved").glob("*.mlir")}
    if not toolchain.version.startswith("22."):
        # Bytecode does not load across versions of LLVM.
        by_name.pop("bytecode", None)
    for name, result in by_name.items():
        assert result["code"] == ("FAIL" if name in FAILING else "PASS"), result["output"]
        assert FAILING.get(name, "") in result["output"]


@pytest.mark.slow
@pytest.mark.parametrize("file", ["saved/low_byte-low_byte.mlir", "hunts/corpus/corpus-1-1-mismatch-canonicalize.mlir"])
def test_the_test_of_a_wrong_result_passes_without_the_faulty_pass(file, tmp_path):
    test = Path(shutil.copy(SECOND / file, tmp_path))
    assert lit_verdict(test) == "FAIL"
    test.write_text(test.read_text().replace("canonicalize)", "cse)"))
    assert lit_verdict(test) == "PASS"


def test_validate_replaces_the_test_that_it_saved_unless_that_was_edited(tmp_path):
    test = Path(shutil.copy(SECOND / "saved" / "low_byte-low_byte.mlir", tmp_path))
    source, edited = SECOND / "corpus" / "low_byte.mlir", test.read_text() + "// My note.\n"
    assert Path(tb.validate(source, "canonicalize", out=tmp_path).functions[0].reproducer) == test
    test.write_text(edited)
    assert Path(tb.validate(source, "canonicalize", out=tmp_path).functions[0].reproducer) != test
    assert test.read_text() == edited


def test_a_saved_test_is_still_replaced_by_its_own_program(tmp_path):
    test = Path(shutil.copy(FIRST / "saved" / "compile-only.mlir", tmp_path))
    original = test.read_text()
    for edited in (original + "// My note.\n", original.replace("mulf", "addf")):
        test.write_text(edited)
        with pytest.raises(tb.UsageError, match="was edited, or holds another test"):
            tb.save(tb.run(SCALE, "cse"), test)
    test.write_text(original)
    tb.save(tb.run(SCALE, "cse"), test)
    assert "builtin.module(cse)" in test.read_text()


def stored_hunt(name, folder, toolchain, release=FIRST):
    shutil.copytree(release / "hunts" / name, folder, dirs_exist_ok=True)
    record = json.loads((folder / "hunt.json").read_text()) | {"toolchain": toolchain.description}
    (folder / "hunt.json").write_text(json.dumps(record))
    return record, ["hunt", f"--family={record['family']}", f"--seed={record['seed']}", "-o", folder, "--json"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sparse", "bufferize", "unreduced"])
def test_a_hunt_keeps_its_findings_and_says_why_it_starts_again(name, tmp_path, toolchain):
    record, words = stored_hunt(name, tmp_path, toolchain)
    tests = {path: path.read_bytes() for path in tmp_path.glob("*.mlir")}
    done = command(*words, "--cases=1")
    assert f"starts again from its first case, and keeps its {len(tests)} finding" in done.stderr
    report = json.loads(done.stdout)
    assert report["cases"] == 1
    for stored, reported in zip(record["findings"], report["faults"][: len(tests)], strict=True):
        assert reported["count"] >= stored.pop("count")
        assert (stored | {"generator": 1}).items() <= reported.items()
    assert tests == {path: path.read_bytes() for path in tests}
    (earlier,) = json.loads((tmp_path / "hunt.json").read_text())["earlier"]
    assert (earlier["cases"], earlier["counts"]) == (record["cases"], {"unchecked": 0} | record["counts"])
    assert "starts again" not in command(*words, "--cases=1").stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["corpus", "unreduced"])
def test_a_corpus_hunt_with_fewer_mutations_starts_again_and_keeps_its_findings(name, tmp_path, toolchain):
    record, words = stored_hunt(name, tmp_path, toolchain, SECOND)
    (finding,), cases = record["findings"], record["cases"] + 2
    done = command(*words, "--corpus", SECOND / "corpus", "-p", "canonicalize", f"--cases={cases}")
    report, resumed = json.loads(done.stdout), json.loads((tmp_path / "hunt.json").read_text())
    assert (done.returncode, report["cases"]) == (1, cases)
    assert [(one["generator"], one["cases"]) for one in resumed["earlier"]] == [(1, record["cases"])]
    kept = next(one for one in report["faults"] if one["reproducer"] == finding["reproducer"])
    assert (kept["signature"], kept["case"]) == (finding["signature"], finding["case"])
    assert (tmp_path / kept["reproducer"]).exists()


def test_a_hunt_of_a_later_generator_is_left_alone(tmp_path, toolchain):
    record, words = stored_hunt("sparse", tmp_path, toolchain)
    (tmp_path / "hunt.json").write_text(json.dumps(record | {"generator": 99}))
    assert "a later release" in json.loads(command(*words).stdout)["message"]


def test_a_hunts_tests_are_known_faults(tmp_path, assertions):
    flags = ["--family=sparse", "--seed=1", "--cases=3", "--known", FIRST / "hunts", "--json"]
    report = json.loads(command("hunt", *flags, "-o", tmp_path).stdout)
    assert (report["faults"], report["counts"]["known"]) == ([], 1)


@pytest.mark.slow
def test_a_corpus_hunts_test_is_a_known_fault(tmp_path):
    options = {"corpus": SECOND / "corpus", "known": SECOND / "hunts" / "corpus", "seed": 1, "cases": 20}
    hunt = tb.hunt("corpus", "canonicalize", out=tmp_path, **options)
    assert (hunt.faults, [Path(test).name for test in hunt.known]) == ((), ["corpus-1-1-mismatch-canonicalize.mlir"])


def as_far_as(stored, current):
    """`current` without the keys that `stored` lacks, and with its wording and its toolchain."""
    if isinstance(stored, dict):
        free = ("message", "why", "remedy", "executor", "toolchain")
        return {key: value if key in free else as_far_as(value, current[key]) for key, value in stored.items()}
    if isinstance(stored, list):
        return [as_far_as(*pair) for pair in zip(stored, current, strict=True)]
    return current


@pytest.mark.parametrize(
    "line",
    [
        "validate low_byte.mlir stale.mlir -p cse,canonicalize",
        "copies stale.mlir",
        "run stale.mlir --interpret --entry swap --arg [1,2,3,4,5,6,7,8] --arg 2 --arg nan",
    ],
    ids=lambda line: line.split()[0],
)
def test_json_keeps_its_values(line):
    stored = json.loads((SECOND / "json" / f"{line.split()[0]}.json").read_text())
    assert as_far_as(stored, json.loads(command(*line.split(), "--json", cwd=EXAMPLES).stdout)) == stored


def test_a_pipeline_file():
    tb.run(EXAMPLES / "chain.mlir", FIRST / "pipeline.toml").assert_filecheck("CHECK: memref.alloc")
