"""Keeping a report's passes from reading or writing any file that the report names."""

import re
from collections.abc import Iterable
from dataclasses import replace

from testbench.errors import UsageError
from testbench.passes.syntax import Step, join_options, listed_options, map_leaves, parse

# The options that name a file, or pass a command line to a tool.
_NAMES = r"(?:[\w-]*-)?(?:paths?|files?|filename|dir|directory|toolkit|l|libs|opts|cmd-options)"
# MLIR takes quotes or braces off an option's name as it does off its value.
_WRAPPING = "{}\"'"
_SETS_A_PATH = re.compile(rf"(?<![\w%#!.-]){_NAMES}[\s{_WRAPPING}\\]*=")
_LINKS_A_FILE = re.compile(r'\blink\s*=\s*\[\s*"|cmd-options')
# An escape could spell any option's name.
_MAY_NAME_A_PATH = re.compile(rf'{_SETS_A_PATH.pattern}|"/|\\[0-9A-Fa-f]{{2}}')


def without_paths(steps: Iterable[Step], changes: list[str]) -> tuple[Step, ...]:
    """The steps without the options that name a file. Each one that is left out is noted in `changes`.

    This works at any depth, since an option of `inline` or `composite-fixed-point-pass` is a pipeline itself.
    """
    return map_leaves(steps, lambda step: [_cleaned(step, changes)])


def _cleaned(step: Step, changes: list[str]) -> Step:
    if not _SETS_A_PATH.search(step.options) and "/" not in step.options:
        return step
    kept = []
    for name, value in listed_options(step.options):
        is_path = re.fullmatch(_NAMES, name.strip(_WRAPPING))
        if not is_path and _SETS_A_PATH.search(value) and (pipeline := _cleaned_pipeline(value, changes)):
            kept.append((name, pipeline))
        elif not (is_path or _SETS_A_PATH.search(f"{name} {value}") or "/" in value):
            kept.append((name, value))
        elif value.strip(_WRAPPING):
            changes.append(f"left out: {step.name}'s {name}={value} (a report's paths are not used)")
    # MLIR may split odd options otherwise than we do, so what is left is checked as a whole.
    if _SETS_A_PATH.search(options := join_options(kept)):
        raise UsageError(f"the options of {step.name} name a file, and a report's paths are not used: {step.options}")
    return replace(step, options=options)


def _cleaned_pipeline(value: str, changes: list[str]) -> str | None:
    """An option's value, read as a pipeline, without its paths. Return None if it cannot be read as one."""
    is_wrapped = value[:1] + value[-1:] in ("{}", '""', "''")
    try:
        steps = without_paths(parse(value[1:-1] if is_wrapped else value), changes)
    except (UsageError, RecursionError):
        return None
    text = ",".join(map(str, steps))
    return f"{value[0]}{text}{value[-1]}" if is_wrapped else text


def file_named_in(ir: str) -> str | None:
    """The words by which IR has the compiler use a file: a GPU target's, or a pass's that a transform script runs."""
    found = _LINKS_A_FILE.search(ir)
    if not found and "apply_registered_pass" in ir:
        found = _MAY_NAME_A_PATH.search(ir)
    return found[0] if found else None
