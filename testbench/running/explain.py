"""Turning MLIR's terse refusals into messages that say what to do."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence

from testbench.errors import Lacking, Status, UsageError, suggestion, unsupported
from testbench.ir.source import Source
from testbench.ir.types import POINTER_TYPE
from testbench.model.messages import Declared
from testbench.model.outcome import Diagnostic, Outcome
from testbench.passes.advice import has_run, own_step
from testbench.passes.builder import no_such_option
from testbench.passes.catalog import PassInfo
from testbench.passes.named import named_pipelines
from testbench.passes.pipeline import Pipeline

_SHOWN_ERRORS = 5
_FILE_ASSERTIONS = r"SparseTensor/File\.|file->good\(\)"
_USES_SPARSE_HANDLES = re.compile(
    r"@(?:sparse(?:Values|Positions|Coordinates|LvlSize|DimSize)|(?:new|del)SparseTensor)"
)
_REFUSED_OPERATION = re.compile(
    r"failed to legalize operation '([\w.]+)'|op was not bufferized\nsee current operation: [^\"]*\"([\w.]+)\""
)


def refused_step(name: str, reason: str, catalog: Mapping[str, PassInfo]) -> UsageError:
    """The error to raise for a pass that MLIR would not add to a pipeline.

    `reason` is the text of MLIR's exception together with what it printed on descriptor 2.
    """
    options = catalog[name].options if name in catalog else {}
    if "does not refer to a registered pass" in reason:
        return Lacking(f"no pass or pipeline '{name}'{suggestion(name, [*catalog, *named_pipelines()])}")
    if unknown := re.search(r"no such option (\S+)", reason):
        return no_such_option(name, unknown[1], list(options))
    if bad := re.search(r"for the --?(\S+) option: (.*)", reason):
        choices = options[bad[1]].choices if bad[1] in options else []
        if choices and (value := re.search(r"named '(.*)'", bad[2])):
            hint = suggestion(value[1], choices)
            return Lacking(f"{name}: {bad[1]} must be one of {', '.join(choices)}, not '{value[1]}'{hint}")
        return UsageError(f"{name}: bad value for the option {bad[1]}: {bad[2]}")
    return UsageError(f"{name}: {reason.strip().splitlines()[0]}")


def check_scheduled(diagnostics: Sequence[Diagnostic]) -> None:
    """Raise UsageError if the diagnostics say that a pass is nested under an operation that it cannot run on.

    A pass that runs on an interface rather than on one operation is refused only when the run begins.
    """
    for diagnostic in diagnostics:
        if re.search(r"unable to schedule pass|trying to schedule a pass on an", diagnostic.message):
            raise UsageError(
                f"broken pipeline: {diagnostic.message.rstrip('!')}; "
                "nest it under the operation that it runs on, as in func.func(PASS)"
            )


def check_not_lowered(name: str, declared: Declared, source: Source) -> None:
    """Raise `unsupported` if a function's memrefs or tensors have been turned into pointers and numbers.

    Elsewhere a parameter that is a pointer takes a file's name. Lowered code would take that for its data.
    """
    parameters = declared.parameters
    if POINTER_TYPE in parameters and source.is_original_text and not _looks_lowered(name, source.text):
        parameters = [type_ for type_ in parameters if type_ != POINTER_TYPE]
    if pointer := next((type_ for type_ in (*parameters, *declared.results) if "!llvm." in type_), None):
        raise unsupported(
            f"a value of type {pointer} cannot cross a call. If @{name} is lowered already, give the source that has "
            "its signature with --signature-from"
        )


def _looks_lowered(name: str, text: str) -> bool:
    definition = rf'llvm\.func\s+(?:\w+\s+)*@"?{re.escape(name)}"?\s*\(|"llvm\.func"'
    return bool(re.search(definition, text) or _USES_SPARSE_HANDLES.search(text))


def check_files_usable(outcome: Outcome, args: Sequence[object]) -> None:
    """Raise UsageError if the runtime library ended the call over a file that an argument named."""
    names = [os.fspath(arg) for arg in args if isinstance(arg, str | os.PathLike) and arg]
    if outcome.status is Status.CRASH and outcome.phase == "run" and names:
        about_files = "|".join([_FILE_ASSERTIONS, *(rf"was called: .*{re.escape(name)}" for name in names)])
        if re.search(about_files, outcome.message):
            raise UsageError(
                f"MLIR's runtime library cannot use {' or '.join(names)}: {outcome.message}\n"
                "It reads Matrix Market, and FROSTT that starts with its rank and sizes, and it takes no BOM"
            )


def missing_step(diagnostics: Sequence[Diagnostic], pipeline: Pipeline) -> str:
    """Advice for a pass that stopped at an operation which another step must take first, or "" for other errors."""
    said = "\n".join(diagnostic.message for diagnostic in diagnostics if diagnostic.severity != "warning")
    if "memory free side-effect on MemRef value" in said and has_run("end-to-end", pipeline):
        return "This program frees its own memory, so lower it without deallocation: -p bufferize -p lower-to-llvm"
    refused = _REFUSED_OPERATION.search(said)
    return (refused and own_step(refused[1] or refused[2], pipeline)) or ""


def rejection(diagnostics: Sequence[Diagnostic]) -> str:
    """The message for rejected IR: the first few errors, each with its notes."""
    shown, errors, following_error = [], 0, False
    for diagnostic in diagnostics:
        if diagnostic.severity != "note":
            if diagnostic.severity == "error":
                errors += 1
            following_error = diagnostic.severity == "error" and errors <= _SHOWN_ERRORS
        if following_error and not diagnostic.message.startswith("see current operation"):
            shown.append(f"{diagnostic}{_hint_about_character(diagnostic)}")
    if errors > _SHOWN_ERRORS:
        shown.append(f"and {errors - _SHOWN_ERRORS} more errors")
    return "\n".join(shown)


def _hint_about_character(diagnostic: Diagnostic) -> str:
    """A line that names the non-ASCII character at which the parser stopped, or "" for any other diagnostic.

    Text pasted from a web page or a word processor has no-break spaces and curly quotes, which are hard to see.
    """
    character = diagnostic.source_line.encode()[(diagnostic.column or 1) - 1 :].decode(errors="ignore")[:1]
    if diagnostic.message != "unexpected character" or character.isascii():
        return ""
    return f"\n  that is U+{ord(character):04X} {unicodedata.name(character, '')}, which MLIR does not accept here"
