"""A report for LLVM's tracker."""

import re
import shlex

from testbench.judging.steps import Steps
from testbench.model.case import INTERPRETER
from testbench.model.outcome import Outcome
from testbench.plumbing.outputs import COMMENT_MARK
from testbench.saving.saved import LitTest

_FRAMES = 25
_MOST_CHARACTERS = 4000


def tracker_report(test: LitTest, file_name: str) -> str:
    outcome, toolchain = test.outcome, test.outcome.toolchain
    assert toolchain
    commands = "\n".join(" | ".join(pipe) for pipe in test.commands)
    shell = re.sub(r"%if bindings %\{ (.*) %\}", r"\1", commands)
    shell = re.sub(r"%(%|s|S|mlir_\w+)", lambda found: _substituted(found[1], file_name), shell)
    parts = [f"# [mlir] {_code(outcome.signature or outcome.status)}", COMMENT_MARK]
    parts += [f"Seen on {toolchain.description}."]
    if toolchain.has_i1_defect:
        parts += [
            "**That build is a third party's, with patches. Confirm the fault on an unpatched one before filing.**"
        ]
    if outcome.gpu:
        parts += [f"GPU: {outcome.gpu}."]
    parts += ["## To reproduce", f"{_code(file_name)}:", _fenced(test.text, "mlir"), _fenced(shell, "sh")]
    parts += ["## What happens", f"The culprit is {_code(outcome.culprit)}." if outcome.culprit else ""]
    parts += [_fenced(outcome.message)]
    parts += _values(outcome)
    reference = outcome._reference
    if reference == INTERPRETER:
        parts += ["The right result is that of the source on mlir-testbench's interpreter, which runs no pass."]
    elif reference is not None:
        parts += [f"The right result is that of {_code(str(reference))}."]
    parts += _around_the_culprit(outcome)
    if outcome.stack:
        parts += ["## Stack", _fenced("\n".join(outcome.stack.splitlines()[:_FRAMES]))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _values(outcome: Outcome) -> list[str]:
    """The input of a wrong result, and what the program should give and gives."""
    case, right = outcome._case, outcome._baseline
    if right is None:
        return []
    given = "\n".join(f"argument {number} = {value}" for number, value in enumerate(case.args, start=1))
    parts = ["Input:", _fenced(given)] if given else ["Input: the constants in the program."]
    for title, run in (("Expected output:", right), ("Actual output:", outcome)):
        shown = "\n".join([run.stdout.rstrip(), *map(str, (*run.values, *run.memrefs))])
        parts += [title, _fenced(shown[:_MOST_CHARACTERS].strip() or "(nothing)")]
    return parts


def _around_the_culprit(outcome: Outcome) -> list[str]:
    """The IR that the culprit of a wrong result was given, and what it made of that."""
    if outcome._baseline is None or outcome.culprit is None:
        return []
    steps = Steps(outcome._case)
    for position, after in enumerate(steps.changing):
        if (steps.ir_before(position), after.name) == (outcome.ir_before, outcome.culprit):
            name = _code(after.name)
            return [
                "## The culprit's work",
                f"Before {name}:",
                _fenced(steps.ir_before(position), "mlir"),
                f"After {name}:",
                _fenced(after.ir, "mlir"),
            ]
    return []


def _substituted(name: str, file_name: str) -> str:
    """What lit's substitution `%name` becomes in a command for a shell."""
    return {"%": "%", "s": shlex.quote(file_name), "S": "."}.get(name, f"$LLVM_BUILD/lib/lib{name}.so")


def _ticks(text: str, least: int) -> str:
    """A run of at least `least` backticks that is longer than any run in `text`, so that it can enclose it."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    ticks = _ticks(text, 1)
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{' '.join(text.split())}{pad}{ticks}"


def _fenced(text: str, language: str = "") -> str:
    return f"{_ticks(text, 3)}{language}\n{text.strip()}\n{_ticks(text, 3)}"
