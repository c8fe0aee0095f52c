"""`--update`: run a test with its checks replaced by recorders, and write CHECK lines from what they saw."""

import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lit import Test

from testbench.checks.directives import check_prefixes
from testbench.errors import UsageError
from testbench.lit.generate import Section, rewrite, sections
from testbench.lit.own_compilers import CompilerNames
from testbench.lit.shell import Shell
from testbench.lit.workspace import Workspace
from testbench.plumbing import outputs

# Adding CHECK lines moves the code, and the output can hold line numbers.
_ROUNDS = 3


@dataclass(frozen=True)
class _Recording:
    prefixes: list[str]
    file: Path
    # For `testbench run`: the key of its JSON that `--check` reads.
    key: str | None = None

    def text(self) -> str:
        text = self.file.read_text(encoding="utf-8", errors="surrogateescape")
        return str(json.loads(text)[self.key]) if self.key else text


class _Recorder(Shell):
    def __init__(self, workspace: Workspace, compilers: CompilerNames, test: Path, folder: Path) -> None:
        super().__init__(workspace, compilers)
        self._test, self._folder = test, folder
        self.recordings: list[_Recording] = []

    def start(self, words: list[str], *, executable: str, **options: Any) -> Any:
        name, file = Path(executable).name, self._folder / str(len(self.recordings))
        checks_this_test = any(Path(word).name == self._test.name and word[:1] != "-" for word in words[1:])
        if name == "FileCheck" and checks_this_test:
            self.recordings.append(_Recording(check_prefixes(" ".join(words)), file))
            source = re.search(r"(?:^|\0)--?input-file[=\0]([^\0]+)", "\0".join(words))
            return subprocess.Popen(["sh", "-c", 'cat -- "$1" >"$0"', file, source[1] if source else "-"], **options)
        if name == "testbench" and checks_this_test and "--check" in words:
            key = "stdout" if any(word.startswith("--entry") for word in words) else "ir"
            self.recordings.append(_Recording(["CHECK"], file, key))
            with file.open("w") as report:
                words = ["--json" if word == "--check" else word for word in words]
                return super().start(words, executable=executable, **options | {"stdout": report})
        return super().start(words, executable=executable, **options)


def update(test: Any, workspace: Workspace, compilers: CompilerNames, run: Callable[[Shell], Any]) -> Any:
    path = Path(test.getSourcePath()).resolve()
    original = path.read_bytes()
    result = None
    try:
        result = _refresh(test, path, workspace, compilers, run)
        return result
    finally:
        if (result is None or result.code not in (Test.PASS, Test.FIXED)) and path.read_bytes() != original:
            outputs.write(path, original)


def _refresh(test: Any, path: Path, workspace: Workspace, compilers: CompilerNames, run: Callable[[Shell], Any]) -> Any:
    changed = False
    for _ in range(_ROUNDS):
        with tempfile.TemporaryDirectory(dir=workspace.folder) as folder:
            recorder = _Recorder(workspace, compilers, Path(test.getSourcePath()), Path(folder))
            result = run(recorder)
            # An XFAIL test asks for the right behaviour, which today's output is not.
            if test.isExpectedToFail():
                return run(Shell(workspace, compilers))
            if result.code != Test.PASS or not recorder.recordings:
                return result
            volatile = [test.getSourcePath(), str(Path(test.getExecPath()).parent)]
            checks = _checks(recorder.recordings, volatile)
        before = path.read_bytes()
        stale = {prefix for recording in recorder.recordings for prefix in recording.prefixes}
        after = rewrite(before.decode(errors="surrogateescape"), checks, stale).encode(errors="surrogateescape")
        if after == before:
            break
        outputs.write(path, after)
        changed = True
    result = run(Shell(workspace, compilers))
    if result.code == Test.FAIL:
        result.output = f"The test fails with the new CHECK lines, so the file is as it was.\n{result.output}"
    return Test.Result(Test.FIXED, "Its CHECK lines were updated.") if changed and result.code == Test.PASS else result


def _checks(recordings: list[_Recording], volatile: list[str]) -> dict[str, list[Section]]:
    """Give each RUN line's output to the first of its prefixes on which all RUN lines that share it agree."""
    printed = [sections(recording.text(), volatile) for recording in recordings]
    checks: dict[str, list[Section]] = {}
    for recording, output in zip(recordings, printed, strict=True):
        if not output:
            raise UsageError("a RUN line gives FileCheck no output, so the file is as it was")
        agreed = [
            prefix
            for prefix in recording.prefixes
            if all(other == output for r, other in zip(recordings, printed, strict=True) if prefix in r.prefixes)
        ]
        if not agreed:
            raise UsageError(
                f"RUN lines with different outputs share the prefix {recording.prefixes[0]}: give each its own"
            )
        if not checks.keys() & agreed:
            checks[agreed[0]] = output
    return checks
