"""Running FileCheck: LLVM's program, or the `filecheck` package where there is none."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from testbench.checks.directives import validate_directives
from testbench.checks.package import for_package, too_early
from testbench.errors import Error, UsageError

_TIMEOUT = 300
_LONGEST_LINE = 400
_BOILERPLATE = ("Input file: ", "Check file: ", "-dump-input=help")
# FileCheck reports these while matching, with the exit code of a mismatch.
_BAD_DIRECTIVE = re.compile(
    r"error: .*(undefined variable|unable to substitute|referenced before|Malformed regex)|^directives:\d+:\d+ ",
    re.MULTILINE,
)


def filecheck(directives: str, text: str, *, subject: str, program: str | None) -> str | None:
    """Check the text against the directives. Returns None if it passes, or else a report of the failure.

    `subject` names the text in the report. `program` is LLVM's FileCheck, or None to use the package. Directives that
    cannot be honoured raise UsageError.
    """
    parsed = validate_directives(directives)
    if not text.strip():
        # A lone CHECK-NOT would pass.
        return f"FileCheck has nothing to check: {subject} is empty"
    if program:
        done = _run([program], directives, text)
    else:
        # LLVM's FileCheck folds blanks in the input before it matches; the package does so only for plain text.
        package, folded = [sys.executable, "-m", "filecheck"], re.sub(r"[ \t]+", " ", text)
        done = _run(package, for_package(parsed), folded)
        for directive, on_the_same_line in too_early(parsed) if done.returncode == 0 else ():
            if _run(package, on_the_same_line, folded).returncode == 0:
                complaint = f"directives:{directive.line}: CHECK-NEXT: is on the same line as previous match"
                return f"FileCheck failed on {subject}:\n{complaint}"
    if done.returncode == 0:
        return None
    report = _tidy(done.stderr, subject)
    if done.returncode < 0:
        raise Error(f"FileCheck died of signal {-done.returncode}:\n{report}")
    if done.returncode != 1 or _BAD_DIRECTIVE.search(report) or (not program and "Traceback" in report):
        raise UsageError(f"FileCheck cannot use these directives:\n{report}")
    return f"FileCheck failed on {subject}:\n{report}"


def _run(command: list[str], directives: str, text: str) -> subprocess.CompletedProcess[str]:
    # FILECHECK_OPTS could change the prefix, and with it the verdict.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("FILECHECK_")}
    with tempfile.TemporaryDirectory(prefix="testbench-") as folder:
        Path(folder, "directives").write_text(directives + "\n", encoding="utf-8", errors="replace")
        try:
            return subprocess.run(
                [*command, "directives"],
                input=text,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                cwd=folder,
                env=environment | {"PYTHONUTF8": "1"},
                timeout=_TIMEOUT,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise UsageError(f"FileCheck did not finish in {_TIMEOUT} s; simplify its regular expressions") from None


def _tidy(report: str, subject: str) -> str:
    lines = report.replace("<stdin>", f"<{subject}>").strip().splitlines()
    kept = [line[:_LONGEST_LINE].rstrip() for line in lines if not line.startswith(_BOILERPLATE)]
    return "\n".join(filter(None, kept))
