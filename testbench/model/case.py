"""A Case: everything that decides what a job does."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Final, Literal

from testbench.checks.standard import validate_tolerances
from testbench.errors import UsageError, suggestion
from testbench.ir.source import Source, read_source
from testbench.model.budget import Budget
from testbench.model.findings import InterpreterProbes, MemoryProbes
from testbench.model.limits import Limits
from testbench.model.messages import Declared, PassRun
from testbench.model.options import Form, option, options_of
from testbench.passes.pipeline import Pipeline

PathName = str | os.PathLike[str]

TOOLCHAIN_HELP = "Another MLIR: a Python with its bindings, a build folder or an *-opt."
SEMANTICS_HELP = "Python that gives the interpreter the meaning of your own operations."
# As a reference, this word stands for the untouched source on the interpreter.
INTERPRETER: Final = "interpreter"
_VALUE = "a literal, or a .npy, .npz, .mtx or .tns file. An .npz may hold several"


@dataclass(frozen=True)
class Probes:
    """What triage asks of a job, beyond what users can."""

    trace: bool = False
    # Whether a trace's steps need their times and their counts of operations, which cost a program further runs.
    measures: bool = False
    # Whether the IR is verified after each pass.
    verifies: bool = True
    # Print the final IR in generic form, and with its locations.
    generic: bool = False
    locations: bool = False
    # If a program ran the last pass, have the bindings read its result and print the final IR.
    ends_in_bindings: bool = False
    # The pass before which to record the IR and stop, and the position of its stage among the job's.
    stop_before: PassRun | None = None
    stop_stage: int = 0
    # The entry's parameter and result types, for a source in which passes have changed them already.
    declared: Declared | None = None
    memory: MemoryProbes = field(default_factory=MemoryProbes)
    interpreter: InterpreterProbes = field(default_factory=InterpreterProbes)
    # How many more calls to make, for the time of the kernel alone.
    repeats: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """A saved test lists the options in this order."""

    source: Source
    pipeline: Pipeline
    reference: Pipeline | Literal["interpreter"] | None = option(
        None,
        Form.PIPELINE,
        "What gives the right result: 'interpreter', or a pipeline. Repeat to compose one.",
        metavar="PIPELINE",
        for_jit=False,
    )
    entry: str | None = option(None, Form.TEXT, "JIT-compile the result and call this.", metavar="NAME", for_jit=False)
    opt_level: int = option(0, Form.INTEGER, "The JIT's optimisation level, 0 to 3.", short_flag="-O")
    args: tuple[object, ...] = option(
        (), Form.VALUES, f"The next argument: {_VALUE}.", flag="--arg", metavar="VALUE", for_jit=False
    )
    expect: tuple[object, ...] | None = option(
        None, Form.VALUES, f"The next result: {_VALUE}.", metavar="VALUE", for_jit=False
    )
    check: str | None = option(
        None,
        Form.SWITCH,
        "Run FILE's CHECK lines on what the entry printed, or else on the IR.",
        for_jit=False,
        is_saved=False,
    )
    signature_from: Source | None = option(
        None, Form.FILE, "Take the entry's types from this file, if FILE is lowered already.", metavar="SOURCE"
    )
    semantics: Source | None = option(None, Form.FILE, SEMANTICS_HELP, metavar="FILE.py")
    interpret: bool = option(False, Form.SWITCH, "Run the final IR on the interpreter, in place of the JIT.")
    sanitize: bool = option(False, Form.SWITCH, "Check every access, allocation and free.")
    allow_unregistered: bool = option(False, Form.SWITCH, "Accept operations of dialects that the toolchain lacks.")
    gpu: Literal["emulated", "cuda"] | None = option(
        None, Form.TEXT, "Where GPU code runs.", choices=("emulated", "cuda")
    )
    shared_libs: tuple[str, ...] = option(
        (), Form.PATHS, "A library for the compiled code. Repeat for more.", metavar="PATH"
    )
    limits: Limits = field(metadata={"options of": Limits})
    budget: Budget = field(default=Budget(), metadata={"options of": Budget})
    rtol: float | None = option(None, Form.NUMBER, "Relative tolerance for --expect and --reference.", for_jit=False)
    atol: float | None = option(None, Form.NUMBER, "Absolute tolerance for --expect and --reference.", for_jit=False)
    timing: bool = option(False, Form.SWITCH, "Show the time of each pass and phase.", is_saved=False)
    isolate: bool = option(True, Form.SWITCH, "--no-isolate runs in this process, for a debugger.", is_saved=False)
    toolchain: PathName | None = option(None, Form.TEXT, TOOLCHAIN_HELP, metavar="PATH", is_saved=False)
    probes: Probes = Probes()

    def __post_init__(self) -> None:
        if self.entry is not None and not isinstance(self.entry, str):
            raise UsageError(f"entry must be a function's name, not {self.entry!r}")
        if self.gpu not in (None, "emulated", "cuda"):
            raise UsageError(f"gpu must be 'emulated' or 'cuda', not {self.gpu!r}")
        if self.expect == ():
            raise UsageError("expect is empty, so it would check nothing")
        if type(self.opt_level) is not int or not 0 <= self.opt_level <= 3:
            raise UsageError(f"opt_level must be 0, 1, 2 or 3, not {self.opt_level!r}")
        if self.check is not None:
            from testbench.checks.directives import validate_directives

            validate_directives(self.check)
        validate_tolerances(self.rtol, self.atol)

    @property
    def has_tolerances(self) -> bool:
        return (self.rtol, self.atol) != (None, None)

    def value_of(self, name: str) -> Any:
        """Return the value of the option of this name, whether it is a field of the Case, its limits or its budget."""
        return next(getattr(holder, name) for holder in (self.limits, self.budget, self) if hasattr(holder, name))

    def __getstate__(self) -> dict[str, Any]:
        """Keep the arguments' strides and overlap. pickle alone would make each array contiguous and separate."""
        import numpy as np

        from testbench.values.views import more_than_values, pack_views

        views = more_than_values({n: arg for n, arg in enumerate(self.args) if isinstance(arg, np.ndarray)})
        others = tuple(None if n in views else arg for n, arg in enumerate(self.args))
        return vars(self) | {"args": (others, pack_views(views))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from testbench.values.views import unpack_views

        others, packed = state["args"]
        views = unpack_views(packed)
        vars(self).update(state, args=tuple(views.get(n, arg) for n, arg in enumerate(others)))

    @property
    def wants_a_report(self) -> bool:
        """Whether the executor has more to tell of a call than its results."""
        return bool(self.sanitize or self.gpu or self.interpret or self.probes.memory.reads_globals)

    def with_text(self, text: str, **changes: Any) -> "Case":
        return replace(self, source=Source(text.encode(), "<source>", is_original_text=True), **changes)

    def with_memory(self, **changes: Any) -> "Case":
        """Return this Case with some fields of its MemoryProbes changed."""
        return replace(self, probes=replace(self.probes, memory=replace(self.probes.memory, **changes)))

    def compile_only(self, **changes: Any) -> "Case":
        return replace(self, entry=None, args=(), sanitize=False, interpret=False, signature_from=None).unchecked(
            **changes
        )

    def for_the_comparer(self) -> "Case":
        """The job that gives this one's final IR in a form that the bindings read."""
        return self.compile_only(probes=Probes(generic=True, ends_in_bindings=True))

    def unchecked(self, **changes: Any) -> "Case":
        return replace(replace(self, expect=None, check=None, reference=None, budget=Budget()), **changes)


# An Outcome that no job gave has this.
NO_CASE = Case(source=Source(b"", "", is_original_text=True), pipeline=Pipeline(), limits=Limits())
OPTIONS = {declared.name: declared for declared in options_of(Case)}


def make_case(source: object, pipeline: object, options: Mapping[str, object], *, for_jit: bool = False) -> Case:
    """Check and normalise what a caller passed to `run` or `jit`."""
    allowed = [name for name, declared in OPTIONS.items() if declared.for_jit or not for_jit]
    if unknown := [name for name in options if name not in allowed]:
        raise UsageError(f"no option '{unknown[0]}'{suggestion(unknown[0], allowed)}")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    limits = Limits(**{limit.name: given.pop(limit.name) for limit in fields(Limits) if limit.name in given})
    read = read_source(source, limits.source_limit)
    given["shared_libs"] = tuple(map(_library, _sequence("shared_libs", given.get("shared_libs", ()))))
    given["check"] = _directives(given.get("check", False), read)
    for name in given.keys() & {"signature_from", "semantics"}:
        given[name] = _file(name, given[name], limits.source_limit)
    if "reference" in given:
        given["reference"] = _reference(given["reference"])
        given.setdefault("entry", "main")
    if "args" in given or "expect" in given:
        given |= _values(given, read)
    budget = Budget(**{cap.name: given.pop(cap.name) for cap in fields(Budget) if cap.name in given})
    if budget.is_set:
        if "entry" not in given:
            raise UsageError("a budget needs an entry: without one, nothing is executed")
        given["sanitize"] = True
    for name in ("sanitize", "interpret", "signature_from"):
        if given.get(name) and not for_jit and "entry" not in given:
            raise UsageError(f"{name} needs an entry: without one, nothing is executed")
    steps = Pipeline() if pipeline is None else Pipeline(pipeline)  # type: ignore[arg-type]
    return Case(source=read, pipeline=steps, limits=limits, budget=budget, **given)


def _values(given: Mapping[str, Any], source: Source) -> dict[str, tuple[object, ...]]:
    """The Case's `args`, and its `expect` if that is given."""
    from testbench.values.given import arguments, listed, results

    args = _sequence("args", listed(given.get("args", ())))
    if "entry" not in given and (args or "expect" in given):
        raise UsageError("args and expect need an entry: without one, nothing is executed")
    values = {"args": arguments(args, given.get("signature_from", source), str(given.get("entry")))}
    if "expect" in given:
        expect = listed(given["expect"])
        values["expect"] = _fixed(results(expect if isinstance(expect, tuple | list) else (expect,)))
    return values


def _reference(given: Any) -> Pipeline | str:
    pipeline = Pipeline(given)
    if pipeline == Pipeline(INTERPRETER):
        return INTERPRETER
    if any(step.name == INTERPRETER for step in pipeline._steps):
        raise UsageError(f"the reference '{INTERPRETER}' runs the untouched source, so no pass can be joined to it")
    return pipeline


def _fixed(expected: Sequence[object]) -> tuple[object, ...]:
    """Copy the expected values, since one may share memory with an argument that the call will overwrite."""
    try:
        return copy.deepcopy(tuple(expected))
    except TypeError:
        raise UsageError(f"an expected value must be a number or an array of numbers, not {expected!r:.80}") from None


def _sequence(option: str, value: object) -> tuple[object, ...]:
    if not isinstance(value, tuple | list):
        raise UsageError(f"{option} must be a tuple or a list, not {type(value).__name__}: write (value,)")
    return tuple(value)


def _file(option: str, path: object, limit: int) -> Source:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"{option} must be a file's path, not {type(path).__name__}")
    return read_source(Path(path), limit)


def _library(path: object) -> str:
    if not isinstance(path, str | os.PathLike) or not Path(path).is_file():
        raise UsageError(f"no such shared library: {path}")
    return str(Path(path).absolute())


def _directives(check: Any, source: Source) -> Any:
    if check is True and not source.is_original_text:
        raise UsageError(f"{source.name} is not text, so it has no CHECK lines of its own")
    return source.text if check is True else None if check is False else check
