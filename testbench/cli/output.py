"""What the commands print, and their exit codes."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol, Self

from testbench.errors import Status

if TYPE_CHECKING:
    from testbench.model.outcome import Outcome

USAGE_EXIT_CODE, INTERRUPTED_EXIT_CODE = 2, 130


def print_json(table: dict[str, Any]) -> None:
    from testbench.model.serialize import SCHEMA

    print(json.dumps({"schema": SCHEMA} | table, allow_nan=False))


class _Report(Protocol):
    def _json(self) -> dict[str, Any]: ...


def print_report(report: _Report, as_json: bool) -> None:
    if as_json:
        print_json(report._json())
    else:
        print(report)


def print_outcome_json(outcome: Outcome, **more: object) -> None:
    from testbench.model.serialize import outcome_json

    print_json(outcome_json(outcome) | more)


def print_error(status: str, message: str, as_json: bool) -> None:
    if as_json:
        print_json({"status": status, "message": message})
    else:
        print(f"{'error' if status == 'usage-error' else status}: {message}", file=sys.stderr)


def print_outcome(outcome: Outcome, *, show_ir: bool) -> None:
    """Print the product on standard output and the verdict on standard error, so a pipe gets only the first."""
    sys.stdout.write(outcome.stdout)
    if show_ir and outcome.status is Status.OK:
        sys.stdout.write(outcome.ir or "")
    for label, value in outcome._labelled_values.items():
        print(f"{label} = {value!s}")
    sys.stdout.flush()
    for diagnostic in outcome.diagnostics:
        if diagnostic.severity in ("warning", "remark"):
            print(diagnostic, file=sys.stderr)
    if outcome.stderr.strip() not in outcome.message:
        sys.stderr.write(outcome.stderr)
    for name, seconds in outcome.timings.items():
        print(f"{seconds * 1000:10.2f} ms  {name}", file=sys.stderr)
    if outcome.memory:
        print(outcome.memory, file=sys.stderr)
    print(outcome, file=sys.stderr)


def print_diff(lines: Iterable[str]) -> None:
    colours = {"+": 32, "-": 31, "@": 36, "=": 1} if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else {}
    for line in lines:
        print(f"\033[{colours[line[0]]}m{line}\033[0m" if line[:1] in colours else line)


class ProgressLine:
    """Shows progress on standard error: in place on a terminal, and as a new line every few seconds in a log."""

    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty()
        self._due = 0.0
        self._latest = self._shown = ""

    def __call__(self, text: str) -> None:
        self._latest = text
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + (0.1 if self._in_place else 5)
            self._show()

    def _show(self) -> None:
        self._shown = self._latest
        print(f"\r\033[K{self._shown}" if self._in_place else f"{self._shown}\n", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._latest != self._shown:
            self._show()
        if self._in_place and self._shown:
            print(file=sys.stderr)
