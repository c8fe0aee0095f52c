"""Do hunts find the wrong results that people have reported upstream? rediscovery SUITE FOLDER [PASS...]

Each file in reports/ is our own program for one report. A hunt gets the report's pipeline and SUITE's ir/ and loops/,
and nothing else. Only reading can tell whether a finding has the report's cause, so a line `Found as` gives the
signature of a finding that was read and has it. After a change to the mutations, read those findings in FOLDER again.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import testbench as tb

REPORTS = Path(__file__).with_name("reports")
MOST_CASES = 5000
SHARE_TO_FIND = 0.7


def field(report, name):
    found = re.search(rf"(?m)^// {name}: (.*)", report.read_text())
    return found and found[1]


def findings_in(folder):
    record = folder / "hunt.json"
    findings = json.loads(record.read_text())["findings"] if record.exists() else []
    return {one["signature"]: one for one in findings if one["reduced"]}


def hunt_for(reports, pipeline, suite, folder):
    """Hunt until each of the reports is found, or to the last case."""
    wanted = {field(report, "Found as") for report in reports}

    def stop_when_found(_):
        if wanted <= findings_in(folder).keys():
            raise KeyboardInterrupt

    corpus = [suite / "ir", suite / "loops"]
    hunt = tb.hunt("corpus", pipeline, corpus=corpus, cases=MOST_CASES, out=folder, progress=stop_when_found)
    if hunt.interrupted and not wanted <= findings_in(folder).keys():
        raise KeyboardInterrupt
    assert not hunt.internal_errors, hunt.internal_errors


def count_found(reports, pipeline, suite, out):
    for report in reports:
        verdicts = [function.verdict for function in tb.validate(report, pipeline, alias=False).functions]
        assert "differs" in verdicts, f"{report.name} is not live in this toolchain"
    folder = out / re.sub(r"\W+", "-", pipeline).strip("-")
    hunt_for(reports, pipeline, suite, folder)
    findings = [findings_in(folder).get(field(report, "Found as")) for report in reports]
    for report, finding in zip(reports, findings, strict=True):
        print(f"{report.stem}: {folder / finding['reproducer'] if finding else 'not found'}", flush=True)
    return sum(finding is not None for finding in findings)


if __name__ == "__main__":
    suite, out, *passes = sys.argv[1:]
    by_pipeline = defaultdict(list)
    for path in sorted(REPORTS.glob("*.mlir")):
        if not passes or path.stem.rpartition("-")[0] in passes:
            by_pipeline[field(path, "Pass")].append(path)
    found = sum(count_found(paths, pipeline, Path(suite), Path(out)) for pipeline, paths in by_pipeline.items())
    total = sum(map(len, by_pipeline.values()))
    print(f"hunts find {found} of {total} reports within {MOST_CASES} cases (target {SHARE_TO_FIND:.0%})")
    sys.exit(found < SHARE_TO_FIND * total)
