"""Holds the interpreter against programs whose results are known: interpreter_conformance.py SUITE [MODELS].

SUITE has upstream's executable tests under `run/`, and is their `%mlir_src_dir`. Each is interpreted with no pipeline,
and what it prints must pass the FileCheck commands of its own RUN lines. MODELS has networks: `NAME.mlir`, with the
arguments of its @main in `NAME.in.npz` and the results in `NAME.out.npz`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from conformance import require

from testbench.errors import Status
from testbench.model.case import Probes, make_case
from testbench.model.findings import InterpreterProbes
from testbench.running.runner import run_case

LEAST_SHARE = 0.9
SECONDS = 300
FILECHECK = shutil.which("FileCheck", path=os.pathsep.join(["/usr/lib/llvm-22/bin", os.environ["PATH"]]))
# Upstream's lit configuration gives these to every FileCheck.
FILECHECK_FLAGS = ("--enable-var-scope", "--allow-unused-prefixes=false")
RUNNERS = {"mlir-runner", "mlir-cpu-runner"}


class Execution(NamedTuple):
    """What a RUN line says about running its program, apart from how to compile it."""

    entry: str
    environment: tuple
    # This is None if the line checks nothing but the exit status.
    filecheck_arguments: tuple | None
    # The runner prints the entry's result, unless this is "void".
    result_type: str


def commands(test, root):
    """The test's RUN lines, joined and with its own definitions substituted. Lines for other hardware are left out."""
    definitions, pending = {"%mlir_src_dir": str(root), "%s": shlex.quote(str(test))}, ""
    for keyword, text in re.findall(r"\b(RUN|DEFINE|REDEFINE):(.*)", test.read_text()):
        pending += " " + text.strip()
        if pending.endswith("\\"):
            pending = pending[:-1]
            continue
        line, pending = pending.strip(), ""
        if keyword != "RUN":
            name, _, value = line.partition("=")
            definitions[name.strip()] = value.strip()
        elif not line.startswith("%if"):
            # A definition may use the ones before it.
            for name, value in reversed(definitions.items()):
                line = line.replace(name, value)
            yield line


def executions(test, root):
    """The distinct ways in which a test runs its program."""
    found = []
    for command in commands(test, root):
        lexer = shlex.shlex(command, posix=True, punctuation_chars="|")
        lexer.whitespace_split = True
        words = list(lexer)
        if RUNNERS.isdisjoint(words):
            continue
        runner = next(number for number, word in enumerate(words) if word in RUNNERS)
        options = " ".join(words[runner:])
        entry = re.search(r" --?e[ =](\S+)", options)
        result_type = re.search(r" --?entry-point-result[ =](\S+)", options)
        variables = tuple(tuple(word.split("=", 1)) for word in words[:runner] if re.match(r"[A-Z]\w*=", word))
        checks = tuple(words[words.index("FileCheck", runner) + 1 :]) if "FileCheck" in words[runner:] else None
        found.append(
            Execution(entry[1] if entry else "main", variables, checks, result_type[1] if result_type else "f32")
        )
    return list(dict.fromkeys(found))


def interpreted(source, **options):
    """Run on the interpreter alone. What would fall back on the JIT is `unsupported`."""
    case = make_case(source, None, {"interpret": True, "timeout": SECONDS, **options})
    return run_case(replace(case, probes=Probes(interpreter=InterpreterProbes(falls_back=False))))


def why_not_ok(outcome):
    return None if outcome.status is Status.OK else f"{outcome.status}: {outcome.message.splitlines()[0]}"


def why_execution_fails(test, execution):
    with mock.patch.dict(os.environ, execution.environment):
        outcome = interpreted(test, entry=execution.entry)
    if outcome.status is not Status.OK or execution.filecheck_arguments is None:
        return why_not_ok(outcome)
    printed = outcome.stdout
    if execution.result_type != "void":
        printed += f"{outcome.values[0]:{'e' if execution.result_type == 'f32' else 'd'}}\n"
    command = [FILECHECK, *FILECHECK_FLAGS, *execution.filecheck_arguments]
    done = subprocess.run(command, input=printed, capture_output=True, text=True, check=False)
    return "FileCheck: " + done.stderr.splitlines()[0].removeprefix(f"{test}:") if done.returncode else None


def why_test_fails(test, root):
    ways = executions(test, root)
    if not ways:
        return "no RUN line executes it"
    return next(filter(None, (why_execution_fails(test, execution) for execution in ways)), None)


def check_suite(root):
    tests = sorted((root / "run").rglob("*.mlir"))
    failing = [f"{test.relative_to(root)}: {reason}" for test in tests if (reason := why_test_fails(test, root))]
    passed = len(tests) - len(failing)
    claim = f"{passed} of {len(tests)} programs in run/ pass on the interpreter, and {LEAST_SHARE:.0%} must"
    return require(bool(tests) and passed >= LEAST_SHARE * len(tests), claim, failing)


def check_models(folder):
    models = [model for model in sorted(folder.glob("*.mlir")) if model.with_suffix(".out.npz").exists()]
    failing = []
    for model in models:
        args, expect = (tuple(np.load(model.with_suffix(f".{side}.npz")).values()) for side in ("in", "out"))
        if reason := why_not_ok(interpreted(model, entry="main", args=args, expect=expect)):
            failing.append(f"{model.name}: {reason}")
    claim = f"the models give their stored results: {', '.join(model.stem for model in models)}"
    return require(bool(models) and not failing, claim, failing)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    if not FILECHECK:
        sys.exit("no FileCheck: install Debian's llvm-22-tools")
    results = [check_suite(Path(sys.argv[1]).resolve()), *(check_models(Path(folder)) for folder in sys.argv[2:])]
    sys.exit(not all(results))
