"""Running a few lines of IR on the interpreter."""

import functools
import re
from dataclasses import replace

import numpy as np
import pytest
from mlir import ir

import testbench as tb
from testbench.engine.execute.interpreted import program_of
from testbench.interpret.liberties import Liberty
from testbench.interpret.machine import Machine, Settings
from testbench.model.case import Probes, make_case
from testbench.model.findings import InterpreterProbes
from testbench.refinement.liberties import liberty_of
from testbench.running.runner import run_case
from testbench.toolchain import builds

IS_RECENT = int(builds.probe(None).version.split(".")[0]) >= 22
recent = pytest.mark.skipif(not IS_RECENT, reason="older versions of MLIR lack this operation or flag")

# Every snippet can use these: %c0 to %c9 and %minus1 of `index`, %i0 to %i2 of i32, and %f0 to %f2 of f32.
_CONSTANTS = " ".join(
    [
        *(f"%c{n} = arith.constant {n} : index" for n in range(10)),
        *(f"%i{n} = arith.constant {n} : i32 %f{n} = arith.constant {n}.0 : f32" for n in range(3)),
        "%minus1 = arith.constant -1 : index %yes = arith.constant true %no = arith.constant false",
    ]
)


def program(body, takes="", before=""):
    """A @main with this body. Its result types are those of the body's last line, if that is a `return`."""
    returned = re.search(r"^\s*return [^:]+: (.*)\Z", body.rstrip(), re.MULTILINE)
    gives, ending = (returned[1], "") if returned else ("", "return")
    return f"{before}\nfunc.func @main({takes}) -> ({gives}) {{ {_CONSTANTS}\n{body}\n{ending} }}"


def run(body, *args, takes="", before="", strict=False):
    options = {"entry": "main", "args": args, "interpret": True, "isolate": False, "allow_unregistered": True}
    case = make_case(program(body, takes, before), None, options)
    return run_case(replace(case, probes=Probes(interpreter=InterpreterProbes(is_strict=strict, falls_back=False))))


def values(body, *args, **options):
    outcome = run(body, *args, **options)
    assert outcome.status == "ok", str(outcome)
    return outcome.values


def assert_gives(expected, body, *args, **options):
    assert_same(values(body, *args, **options), expected)


def assert_same(got, expected):
    for one, other in zip(got, expected, strict=True):
        one, other = (value.toarray() if hasattr(value, "toarray") else value for value in (one, other))
        assert np.shape(one) == np.shape(other)
        np.testing.assert_array_equal(one, other)


def assert_as_compiled(body, *args, takes="", before="", pipeline="end-to-end"):
    """The interpreter returns and prints exactly what the JIT does."""
    text = program(body, takes, before)
    ours, theirs = (
        tb.run(text, None, entry="main", args=args, interpret=True),
        tb.run(text, pipeline, entry="main", args=args),
    )
    assert (ours.status, theirs.status) == ("ok", "ok"), f"{ours}\n{theirs}"
    assert ours.values or ours.stdout
    assert ours.stdout == theirs.stdout
    assert_same(ours.values, theirs.values)


def assert_undefined(kind, body, *args, **options):
    """The run is undefined in this way, at the line that is marked `// here`, or else at the last line."""
    outcome = run(body, *args, **options)
    assert outcome.status == "undefined", str(outcome)
    marked = "// here" if "// here" in body else body.strip().splitlines()[-1]
    line = max(number for number, text in enumerate(outcome.source.splitlines(), 1) if marked in text)
    assert [(finding.kind, finding.line) for finding in outcome.findings] == [(kind, line)], str(outcome)


def assert_questionable(kind, body, *args, **options):
    """Only a strict run takes it for undefined."""
    assert_undefined(kind, body, *args, strict=True, **options)
    values(body, *args, **options)


def assert_unsupported(named, body, *args, **options):
    outcome = run(body, *args, **options)
    assert outcome.status == "unsupported" and named in outcome.message, str(outcome)


def functions(text, **settings):
    """A function that calls those of a module on the interpreter's own values, with their marks."""
    with ir.Context():
        parsed = program_of(ir.Module.parse(text))
    settings["liberty_of"] = functools.partial(liberty_of, parsed, Liberty.NONE)
    return lambda name, *args: Machine(parsed, Settings(**settings)).run(parsed.functions[name], args)
