"""A function that `validate` finds wrong, as a lit test that fails until the fault is mended."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

from testbench.errors import UsageError
from testbench.ir.source import Source
from testbench.model.verdict import Judgement
from testbench.saving.lit_file import LitFile, run_line_words
from testbench.saving.reproduce import pipeline_flags
from testbench.saving.seal import SavedFile, program_digest
from testbench.toolchain import builds

_LONGEST_STEM = 120


def with_its_test(function: Judgement, source: Source, effort_flags: list[str], folder: Path) -> Judgement:
    """Save the verdict's test, and say in the verdict where it is. A full disk must not cost the user the verdict."""
    try:
        return replace(function, reproducer=str(_save(function, source, effort_flags, folder)))
    except (UsageError, OSError) as error:
        return replace(function, message=f"{function.message}\nno test was saved: {error}")


def _save(function: Judgement, source: Source, effort_flags: list[str], folder: Path) -> Path:
    """Write the test under the first name that is free, or that has an unedited test of the same program."""
    names = filter(None, (Path(function.file).stem, function.name))
    stem = re.sub(r"[^\w-]+", "_", "-".join(names)).strip("_")[:_LONGEST_STEM]
    subject = f"@{function.name}" if function.name else "a chunk"
    signature = f"{subject} {function.verdict}" + (f" after {function.culprit}" if function.culprit else "")
    for number in itertools.count(1):
        path = folder / (f"{stem}.mlir" if number == 1 else f"{stem}-{number}.mlir")
        try:
            earlier = SavedFile.at(path, function.file)
            earlier.check_holds([program_digest(source)])
            if earlier.text.strip() and not earlier.is_sealed:
                continue
        except UsageError:
            if not path.exists():
                raise
            continue
        earlier.replace(*function_test(function, source, effort_flags, signature, path.stem))
        break
    return path


def function_test(
    function: Judgement, source: Source, effort_flags: list[str], signature: str, stem: str
) -> tuple[str, dict[str, bytes]]:
    """The text of a test that runs `testbench validate`, and its side files by name."""
    assert function.origin
    test, (case, result, effort) = LitFile(source, stem), function.origin
    if case.pipeline._has_passes and not case.pipeline._has_python_passes:
        flags = pipeline_flags("-p", case.pipeline, test.keep)
    else:
        flags = ["--against", test.keep("result", result.lstrip(b"\n"))]
    flags += ["--semantics", test.keep("semantics.py", case.semantics.data)] if case.semantics else []
    flags += pipeline_flags("--lowering", effort.lowering, test.keep) if effort.lowering else []
    flags += [
        *([f"--entry={function.name}"] if function.name else []),
        *effort_flags,
        *([f"--gpu={case.gpu}"] if case.gpu else []),
    ]
    test.commands.append([f"testbench validate {test.file} {run_line_words(flags)}"])
    toolchain = builds.probe(builds.locate(case.toolchain))
    return test.text(signature, toolchain, function.message.splitlines(), [program_digest(source)]), test.side_files
