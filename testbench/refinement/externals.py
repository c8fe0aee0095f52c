"""Functions that a module only declares. A call of one is an event, which the result must repeat."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import Data
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View, contents_of
from testbench.interpret.program import Operation
from testbench.ir.types import MemRefType, TensorType, Type
from testbench.model.comparison import Trial
from testbench.refinement.behaviour import ExternalCall, Misbehaved, global_views, passed_as
from testbench.refinement.carrying import carried
from testbench.refinement.inputs import Contents, made_up, require_makeable
from testbench.refinement.subject import Subject, is_private

_DYNAMIC_SIZE = 4
# A call is slow beside an operation, and this keeps a loop around one within the same time.
_STEPS_IN_A_CALL = 10


class Recorder:
    """Answers the source's calls. What a call gives follows from the seed, and from how many came before it."""

    def __init__(self, subject: Subject, trial: Trial) -> None:
        self._subject, self._trial = subject, trial
        self.calls: list[ExternalCall] = []

    def __call__(self, machine: Machine, callee: Operation, values: Sequence[Value]) -> list[Value]:
        machine.charge(0, _STEPS_IN_A_CALL)
        signature = callee.function_type
        for type_ in (*signature.inputs, *signature.results):
            require_makeable(type_)
        arguments = list(map(contents_of, values))
        random = np.random.default_rng([self._trial.seed, len(self.calls)])
        make = functools.partial(made_up, trial=self._trial, random=random, machine=machine)
        call = f"external call {len(self.calls) + 1}"
        results = [
            make(f"result {number} of {call}", type_, _sizes(type_, arguments))
            for number, type_ in enumerate(signature.results, start=1)
        ]
        written = {}
        for position, view in enumerate(values):
            if _may_write(callee, view):
                contents = make(f"argument {position + 1} after {call}", signature.inputs[position], view.shape)
                assert isinstance(contents, Data)
                written[position] = contents
        public = {name: op for name, op in self._subject.mutable_globals.items() if not is_private(op)}
        globals_ = global_views(machine, self._subject.module, public)
        seen = {name: view.read() for name, view in globals_.items()}
        types = {name: op.attribute("type") for name, op in public.items()}
        left: dict[str, Any] = {name: make(f"@{name} after {call}", one, one.shape) for name, one in types.items()}
        self.calls.append(ExternalCall(callee, arguments, results, written, seen, left))
        return _carried_out(self.calls[-1], callee, values, globals_)


class Replayer:
    """Answers each of the result's calls as the source's call at the same position was answered.

    So a legal change of rounding in an argument cannot change the answer. The arguments are compared afterwards.
    """

    def __init__(
        self, expected: Sequence[ExternalCall], globals_named: Callable[[Iterable[str]], Mapping[str, Any]]
    ) -> None:
        """`globals_named` gives the result's globals as something that has `read` and `write`, like a View."""
        self._expected, self._globals_named = expected, globals_named
        self.calls: list[ExternalCall] = []

    def __call__(self, machine: Machine, callee: Operation, values: Sequence[Value]) -> list[Value]:
        machine.charge(0, _STEPS_IN_A_CALL)
        name, number = callee.written.symbol, len(self.calls) + 1
        if number > len(self._expected):
            raise Misbehaved(f"calls @{name} after the source's {number - 1} call(s) of external functions")
        expected = self._expected[number - 1]
        if name != expected.callee.written.symbol:
            raise Misbehaved(f"makes external call {number} to @{name}, and not to @{expected.callee.written.symbol}")
        globals_ = self._globals_named(expected.globals)
        seen = {name: view.read() for name, view in globals_.items()}
        old, new, carry = expected.callee.function_type, callee.function_type, functools.partial(carried, machine)
        arguments = list(map(carry, map(contents_of, values), new.inputs, old.inputs))
        self.calls.append(expected._replace(arguments=arguments, globals=seen))
        for position, contents in expected.written.items():
            if values[position].shape != contents.shape[: len(values[position].shape)]:
                raise Misbehaved(f"passes a memref of another shape as argument {position + 1} of @{name}")
        return _carried_out(
            expected._replace(results=list(map(carry, expected.results, old.results, new.results))),
            callee,
            values,
            globals_,
        )


def _carried_out(
    call: ExternalCall, callee: Operation, values: Sequence[Value], globals_: Mapping[str, View]
) -> list[Value]:
    for name, view in globals_.items():
        view.write(call.written_globals[name])
    for position, contents in call.written.items():
        values[position].write(contents)
    types = callee.function_type.results
    return [passed_as(contents, type_, gap=0) for contents, type_ in zip(call.results, types, strict=True)]


def _may_write(callee: Operation, value: Value) -> bool:
    """An attribute on a parameter may promise that it is only read, and a borrowed buffer stands for a tensor."""
    if not isinstance(value, View) or callee.has("arg_attrs"):
        return False
    return not value.buffer.owner.is_read_only and value.buffer.owner.storage_class != "borrowed"


def _sizes(type_: Type, arguments: Sequence[Contents]) -> list[int]:
    """The sizes of a result. A dynamic one is that of the first argument of the same rank, if there is one."""
    if not isinstance(type_, TensorType | MemRefType):
        return []
    if type_.shape is None:
        raise unsupported(f"no result can be made up for an external function that returns {type_}")
    rank = len(type_.shape)
    model = next((argument.shape for argument in arguments if len(argument.shape) == rank), (_DYNAMIC_SIZE,) * rank)
    return [like if size is None else size for size, like in zip(type_.shape, model, strict=True)]
