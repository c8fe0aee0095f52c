"""A function that differs, as a lit test that fails until the fault is mended."""

import itertools
import re
from pathlib import Path

from testbench.errors import UsageError
from testbench.ir.source import Source
from testbench.judging.chunk import Checked
from testbench.model.toolchain import Toolchain
from testbench.passes.syntax import PYTHON_PASS
from testbench.saving.reproduce import pipeline_flags
from testbench.saving.saved import FOLDER, FORMAT, run_line_words, without_lit_keywords
from testbench.saving.seal import SavedFile, program_digest, sealed

_LONGEST_STEM = 120


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {folder}: {error.strerror}") from None


def save(
    checked: Checked, source: Source, flags: list[str], semantics: Source | None, toolchain: Toolchain, folder: Path
) -> Path:
    """Write the test under the first name that is free, or that has an unedited test of the same program."""
    function = checked.function
    stem = re.sub(r"[^\w-]+", "_", f"{Path(function.file).stem}-{function.name}").strip("_")[:_LONGEST_STEM]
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
        earlier.replace(*validating_test(checked, source, flags, semantics, toolchain, path.stem))
        break
    return path


def validating_test(
    checked: Checked,
    source: Source,
    flags: list[str],
    semantics: Source | None,
    toolchain: Toolchain,
    stem: str,
    signature: str | None = None,
) -> tuple[str, dict[str, bytes]]:
    """The test's text, and its side files by name."""
    side_files: dict[str, bytes] = {}

    def keep(name: str, data: bytes) -> str:
        # The name must not end in .mlir, or lit would take the file for a test.
        file = f"{stem}.{name.replace('.mlir', '.transform')}"
        side_files[file] = data
        return f"{FOLDER}/{file}"

    function, case = checked.function, checked.case
    if case and not any(step.name == PYTHON_PASS for step in case.pipeline._steps):
        how = pipeline_flags("-p", case.pipeline, keep)
    else:
        how = ["--against", keep("result", checked.result.lstrip(b"\n"))]
    if semantics:
        how += ["--semantics", keep("semantics.py", semantics.data)]
    file = "%s" if source.is_original_text else run_line_words([keep("bytecode", source.data)])
    signature = signature or f"@{function.name} {function.verdict}" + (
        f" after {function.culprit}" if function.culprit else ""
    )
    about = [
        f"testbench case {FORMAT}: {signature}",
        f"Seen on {toolchain.description}.",
        *function.message.splitlines(),
    ]
    command = f"testbench validate {file} {run_line_words([*how, f'--entry={function.name}', *flags])}"
    # What follows END is the user's, and lit must not take its RUN lines for ours.
    lines = [*map(without_lit_keywords, about), "", f"RUN: {command}", "END."]
    header = "".join(f"// {line}".rstrip() + "\n" for line in lines).replace("// -----", "// - - -")
    return sealed(f"{header}\n{source.text.strip()}\n", [program_digest(source)], stem, side_files), side_files
