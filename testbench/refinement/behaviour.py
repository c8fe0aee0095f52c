"""Running a function on one input, and everything that its caller could then see."""

import functools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from testbench.interpret.crossing import shared_views
from testbench.interpret.data import Data
from testbench.interpret.dialects.cf import FailedAssertion
from testbench.interpret.dialects.memref.buffers import global_buffer
from testbench.interpret.faults import Undefined
from testbench.interpret.liberties import Liberty
from testbench.interpret.machine import Machine, Settings, Value
from testbench.interpret.memory import StorageClass, View, holding
from testbench.interpret.program import Operation
from testbench.ir.types import FunctionType, MemRefType, Type
from testbench.model.comparison import Trial
from testbench.model.verdict import Judgement, Reason
from testbench.refinement.aliasing import in_one_memory
from testbench.refinement.inputs import Contents, Input
from testbench.refinement.liberties import liberty_of
from testbench.refinement.ownership import Ownership
from testbench.refinement.subject import Subject
from testbench.solving.machine import SpeculatingSymbolicMachine, SymbolicMachine
from testbench.values.views import from_regions

# An array of more elements than this costs its function the verdict.
MOST_ELEMENTS = 1 << 22


class Callee(NamedTuple):
    """A function that the module only declares, or an operation that the compiler knows nothing about."""

    # What messages call it, and what tells it from any other.
    name: str
    label: str
    signature: FunctionType


class ExternalCall(NamedTuple):
    callee: Callee
    arguments: Sequence[Contents]
    results: Sequence[Contents]
    # What it left in its memref arguments, by position.
    written: dict[int, Data]
    # What the public globals held when it was called, and what it left in them.
    globals: dict[str, Data]
    written_globals: dict[str, Data]
    # For each parallel loop around it, when that started and when its present iteration did.
    loops: tuple[int, ...] = ()


@dataclass
class Behaviour:
    results: Sequence[Contents]
    # What the source's memref arguments hold at the end, by position. One that was freed has None.
    memrefs: dict[int, Contents | None]
    globals: dict[str, Contents] = field(default_factory=dict)
    printed: str = ""
    calls: list[ExternalCall] = field(default_factory=list)
    # For each result that is one of the memref arguments, the position of that argument.
    returned_arguments: dict[int, int] = field(default_factory=dict)
    # The positions of the memref arguments that it wrote.
    written: Collection[int] = ()
    ownership: Ownership = field(default_factory=Ownership)
    # The floats in `printed` with all their digits, if those are known.
    printed_floats: Sequence[Data] | None = None
    # An operation that has made poison in compiled code, where nothing follows what becomes of it.
    poisoner: str | None = None
    # What the calls that follow did. What they printed is in this one's text.
    later: Sequence["Behaviour"] = ()


class Misbehaved(Exception):
    """The result did something that the source does not, such as crash. The message completes "the result ..."."""

    def __init__(self, message: str, undefined_kind: str = "", reason: Reason = Reason.WRONG_VALUES) -> None:
        """`undefined_kind` is the kind of undefined behaviour, if the interpreter found that."""
        super().__init__(message)
        reason = Reason.UNDEFINED_RESULT if undefined_kind else reason
        self.judgement = Judgement(reason, f"the result {message}", detail=undefined_kind)


def new_machine(
    subject: Subject,
    trial: Trial,
    most_steps: float = math.inf,
    kind: Callable[..., Machine] = Machine,
    **settings: Any,
) -> Machine:
    settings.setdefault("most_elements", MOST_ELEMENTS)
    settings.setdefault("liberty_of", functools.partial(liberty_of, subject.program, Liberty.NONE))
    if trial.path:
        kind = functools.partial(SymbolicMachine if kind is Machine else SpeculatingSymbolicMachine, path=trial.path)
    machine = kind(subject.program, Settings(vscale=trial.vscale, most_steps=most_steps, **settings))
    machine.printed_floats = []
    return machine


def passed_as(contents: Contents, type_: Type, gap: int, storage_class: StorageClass = "heap") -> Value:
    """The value that a parameter of this type gets. Each memref has a buffer of its own."""
    if not isinstance(type_, MemRefType):
        return contents
    assert isinstance(contents, Data)
    return holding(contents, type_, storage_class, gap=gap)


def memref_arguments(given: Input, types: Sequence[Type], trial: Trial) -> dict[int, View]:
    """Fresh copies of the memref arguments that may overlap, by position. Each other gets a buffer of its own."""
    if call := given.call:
        return shared_views(from_regions(call.regions, call.views), dict(enumerate(map(str, types))))
    apart = {
        position: passed_as(given.arguments[position], types[position], trial.gap) for position, _ in trial.overlap
    }
    return in_one_memory(apart, trial.overlap) if apart else {}


def run_function(machine: Machine, subject: Subject, arguments: Sequence[Value], given: Input) -> list[Value]:
    """Set the input's globals and call the function. A failed assertion counts as undefined behaviour."""
    for name, contents in given.globals.items():
        op = subject.symbols.get(name)
        if op is not None and op.name == "memref.global" and op.attribute("type").shape == contents.shape:
            machine.globals[op] = holding(contents, op.attribute("type"), "global", op)
    machine.allocated.clear()
    try:
        return machine.run(subject.function, arguments)
    except FailedAssertion as failure:
        fault = Undefined("unreachable", failure.message)
        fault.at = failure.at
        raise fault from None


def final_contents(view: Any) -> Contents | None:
    """What a memref argument holds after the call, or None if it was freed."""
    return None if view.buffer.owner.freed_by else view.read()


def global_views(machine: Machine, module: Operation, names: Iterable[str]) -> dict[str, View]:
    """The buffers of those of these globals that the module has."""
    found = {name: module.symbols[name] for name in names if name in module.symbols}
    return {name: global_buffer(machine, op) for name, op in found.items() if op.name == "memref.global"}


def final_globals(machine: Machine, module: Operation, names: Iterable[str]) -> dict[str, Contents]:
    return {name: view.read() for name, view in global_views(machine, module, names).items()}
