"""Describes the public interface as plain data. `93bddc3/interface.json` is what this gave at that commit."""

import inspect
import json
import tempfile
import typing

from programs import CASES, COMPILER_CRASH, EXAMPLES, LOWER, command, identity

import testbench as tb
import testbench.passes
import testbench.semantics

SPMV = ["--entry=spmv", "--arg=[[1, 2], [0, 3]]", "--arg=[1, 1]", "--arg=[0, 0]"]
REPORT = f"```\n{COMPILER_CRASH[0].read_text()}```\n```\nmlir-opt a.mlir --buffer-loop-hoisting\n```\nStack dump:\n"
# The keys of these objects are data, such as the names of passes.
FREE_FORM = ("timings", "runtime_libraries", "operations", "counts", "needs", "known")


def parameters(function):
    """Each as its name, its kind, and its default or the values that it may take."""
    described = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name != "self" and not parameter.name.startswith("_"):
            default = None if parameter.default is parameter.empty else repr(parameter.default)
            described.append([parameter.name, parameter.kind.name, default])
    return described


def signatures():
    found = {name: parameters(getattr(tb, name)) for name in tb.__all__ if inspect.isfunction(getattr(tb, name))}
    found |= {name: parameters(getattr(testbench.passes, name).__init__) for name in testbench.passes.__all__}
    found["operation"] = parameters(testbench.semantics.operation)
    methods = {
        tb.Outcome: ("assert_ok", "assert_close", "assert_filecheck"),
        tb.JitModule: ("close",),
        testbench.passes.Pipeline: ("nested",),
    }
    for owner, names in methods.items():
        found |= {f"{owner.__name__}.{name}": parameters(getattr(owner, name)) for name in names}
    return found


def builder_choices():
    choices = {}
    for name in testbench.passes.__all__:
        for option, annotation in typing.get_type_hints(getattr(testbench.passes, name)).items():
            literals = [part for part in typing.get_args(annotation) if typing.get_origin(part) is typing.Literal]
            if literals:
                choices[f"{name}.{option}"] = list(typing.get_args(literals[0]))
    return choices


def key_paths(value, path=""):
    """The way to each key of a JSON value, as in `findings[].line`."""
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, f"{path}[]")}
    if not isinstance(value, dict) or path.endswith(FREE_FORM) or path.endswith(("needs[]", "results[].values")):
        return set()
    paths = {f"{path}.{key}".lstrip("."): item for key, item in value.items()}
    return paths.keys() | {found for inner, item in paths.items() for found in key_paths(item, inner)}


def json_commands(folder):
    """By name, a command line and its standard input."""
    chain, spmv, sddmm = (EXAMPLES / f"{name}.mlir" for name in ("chain", "spmv", "sddmm"))
    low_byte, stale = EXAMPLES / "low_byte.mlir", EXAMPLES / "stale.mlir"
    corpus_hunt = ["--family=corpus", "--corpus", low_byte, "-p", "canonicalize", "--cases=8", "--no-reduce"]
    freed = CASES / "memory" / "read-after-free.mlir"
    on_gpu = ["-p", "gpu-libgen", "--gpu=emulated", "--entry=sddmm", "--arg=[[1]]", "--arg=[[1]]", "--arg=[[1]]"]
    complex_call = ["-p", LOWER, "--entry=f", "--arg=1+2j"]
    return {
        "run with a diagnostic": (["run", "-"], "junk"),
        "run with a finding": (["run", freed, "-p", LOWER, "--entry=main", "--sanitize"], ""),
        "run with a sparse result": (["run", sddmm, *on_gpu], ""),
        "run with a complex result": (["run", "-", *complex_call], identity("complex<f32>")),
        "usage error": (["run", "absent.mlir"], ""),
        "trace": (["trace", chain, "-p", "bufferize"], ""),
        "reduce": (["reduce", COMPILER_CRASH[0], "-p", COMPILER_CRASH[1], "-o", f"{folder}/small.mlir"], ""),
        "replay": (["replay", "-"], REPORT),
        "compare": (["compare", chain, "-p", "cse", "--toolchain", tb.run("").toolchain.path], ""),
        "sweep": (["sweep", spmv, "--vary=vl=0,4", *SPMV, "--expect=[0, 0]"], ""),
        "hunt": (["hunt", "--family=sparse", "--cases=0", "-o", f"{folder}/hunt"], ""),
        "hunt with a fault": (["hunt", *corpus_hunt, "-o", f"{folder}/hunt"], ""),
        "validate": (["validate", low_byte, "-p", "canonicalize", "--out", folder], ""),
        "copies": (["copies", stale], ""),
        "run on the interpreter": (["run", freed, "--entry=main", "--interpret"], ""),
        "pipelines with a script": (["pipelines", "decompose"], ""),
        "pipelines": (["pipelines", "dealloc"], ""),
        "passes": (["passes", "expand-realloc"], ""),
        "doctor": (["doctor"], ""),
    }


def json_keys(name):
    with tempfile.TemporaryDirectory() as folder:
        words, given = json_commands(folder)[name]
        return sorted(key_paths(json.loads(command(*words, "--json", input=given).stdout)))


def described():
    return {
        "testbench": tb.__all__,
        "testbench.passes": testbench.passes.__all__,
        "testbench.semantics": testbench.semantics.__all__,
        "statuses": {status.name: status.value for status in tb.Status},
        "signatures": signatures(),
        "builder choices": builder_choices(),
        "json": {name: json_keys(name) for name in json_commands("")},
    }
