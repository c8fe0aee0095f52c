"""Telling the module that an `*-opt` program gives from what its passes print beside it, on the same stream."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from testbench.isolation.command import Done

_ONLY_A_MODULE = re.compile(
    r"""
    (?: [#!]\S+\ =\ .*\n )*+                                    # Aliases
    (?: module\ (?:@|attributes\ |\{) | "builtin\.module"\( ) .*\n
    (?: [ ^].*\n | \n )*+                                       # The body
    \}.*\n
    (?: \#loc.*\n )*+
    (?: \n*\{-\#\n (?: \ .*\n )*+ \#-\} )? \s*                  # Resources
    """,
    re.VERBOSE,
)


def module_and_rest(done: Done, run_again: Callable[[str], Done]) -> tuple[str, str]:
    """Split a run's standard output. `run_again` repeats the run with one more flag.

    What passes print can look like IR, so a second run writes the module to a file. That is not the first choice,
    since a script around the program may filter its output, or may not see our files.
    """
    if not done.is_ok or _ONLY_A_MODULE.fullmatch(done.stdout):
        return done.stdout, ""
    with tempfile.NamedTemporaryFile(suffix=".mlir") as file:
        run_again(f"-o={file.name}")
        written = Path(file.name).read_text("utf-8", errors="replace")
    if not written.strip() or written not in done.stdout:
        return done.stdout, ""
    before, module, after = done.stdout.rpartition(written)
    return module, before + after
