"""Running a function on one input, and everything that its caller could then see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from testbench.interpret.crossing import shared_views
from testbench.interpret.data import Data
from testbench.interpret.dialects.cf import FailedAssertion
from testbench.interpret.dialects.memref.buffers import global_buffer
from testbench.interpret.faults import Undefined
from testbench.interpret.machine import Machine, Settings, Value
from testbench.interpret.memory import StorageClass, View, holding
from testbench.interpret.program import Operation
from testbench.interpret.speculation import SpeculatingMachine
from testbench.ir.types import MemRefType, Type
from testbench.model.comparison import Trial
from testbench.model.verdict import Judgement, Reason
from testbench.refinement.inputs import Contents, Input
from testbench.refinement.subject import Subject
from testbench.values.views import from_regions

# An array of more elements than this costs its function the verdict.
MOST_ELEMENTS = 1 << 22


class ExternalCall(NamedTuple):
    """A call of a function that the module only declares."""

    callee: Operation
    arguments: Sequence[Contents]
    results: Sequence[Contents]
    # What it left in its memref arguments, by position.
    written: dict[int, Data]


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


class Misbehaved(Exception):
    """The result did something that the source does not, such as crash. The message completes "the result ..."."""

    def __init__(self, message: str, undefined_kind: str = "") -> None:
        """`undefined_kind` is the kind of undefined behaviour, if the interpreter found that."""
        super().__init__(message)
        reason = Reason.UNDEFINED_RESULT if undefined_kind else Reason.WRONG_VALUES
        self.judgement = Judgement(reason, f"the result {message}", detail=undefined_kind)


def new_machine(
    subject: Subject, trial: Trial, most_steps: float = math.inf, *, speculates: bool = False, **settings: Any
) -> Machine:
    settings.setdefault("most_elements", MOST_ELEMENTS)
    limits = Settings(vscale=trial.vscale, most_steps=most_steps, **settings)
    return (SpeculatingMachine if speculates else Machine)(subject.program, limits)


def passed_as(contents: Contents, type_: Type, gap: int, storage_class: StorageClass = "heap") -> Value:
    """The value that a parameter of this type gets. Each memref has a buffer of its own."""
    if not isinstance(type_, MemRefType):
        return contents
    assert isinstance(contents, Data)
    return holding(contents, type_, storage_class, gap=gap)


def given_views(given: Input, types: Sequence[Type]) -> dict[int, View]:
    """Fresh copies of the user's memref arguments by position, with the strides and the overlap that they have."""
    call = given.call
    return shared_views(from_regions(call.regions, call.views), dict(enumerate(map(str, types)))) if call else {}


def run_function(machine: Machine, subject: Subject, arguments: Sequence[Value], given: Input) -> list[Value]:
    """Set the input's globals and call the function. A failed assertion counts as undefined behaviour."""
    for name, contents in given.globals.items():
        op = subject.symbols.get(name)
        if op is not None and op.name == "memref.global" and op.attribute("type").shape == contents.shape:
            machine.globals[op] = holding(contents, op.attribute("type"), "global", op)
    try:
        return machine.run(subject.function, arguments)
    except FailedAssertion as failure:
        fault = Undefined("unreachable", failure.message)
        fault.at = failure.at
        raise fault from None


def final_contents(view: Any) -> Contents | None:
    """What a memref argument holds after the call, or None if it was freed."""
    return None if view.buffer.owner.freed_by else view.read()


def final_globals(machine: Machine, module: Operation, names: Sequence[str]) -> dict[str, Contents]:
    """What these globals hold after the call, for those that the module has."""
    found = {name: module.symbols[name] for name in names if name in module.symbols}
    return {name: global_buffer(machine, op).read() for name, op in found.items() if op.name == "memref.global"}
