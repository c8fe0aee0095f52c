"""Calls of declared functions, and unknown operations. Each is an event, which the result must repeat."""

import abc
import functools
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from testbench.errors import unsupported
from testbench.interpret import races
from testbench.interpret.data import Data
from testbench.interpret.events import label_of
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import EFFECTS, View, contents_of
from testbench.interpret.program import Operation
from testbench.interpret.registry import Trait
from testbench.ir.types import FunctionType, MemRefType, TensorType, Type
from testbench.model.comparison import Trial
from testbench.refinement.behaviour import Callee, ExternalCall, Misbehaved, global_views, passed_as
from testbench.refinement.carrying import carried
from testbench.refinement.event_order import Matcher, key_of
from testbench.refinement.inputs import Contents, made_up, require_makeable
from testbench.refinement.subject import Subject, is_private

_DYNAMIC_SIZE = 4
# A call is slow beside an operation, and this keeps a loop around one within the same time.
_STEPS_IN_A_CALL = 10


@functools.lru_cache(maxsize=64)
def callee_of(op: Operation) -> Callee:
    if Trait.FUNCTION in op.traits:
        return Callee(f"@{op.written.symbol}", op.written.symbol, op.function_type)
    return Callee(op.name, label_of(op), FunctionType(tuple(op.operand_types), tuple(op.result_types)))


class _Answerer(abc.ABC):
    def __call__(self, machine: Machine, op: Operation, values: Sequence[Value]) -> list[Value]:
        machine.charge(0, _STEPS_IN_A_CALL)
        EFFECTS.count += 1
        loops = races.running.get() or races.Loops()
        # What such a function reads and writes is made up, and it may well take a lock.
        with races.unchecked():
            return self._answer(machine, op, values, loops.starts)

    @abc.abstractmethod
    def _answer(self, machine: Machine, op: Operation, values: Sequence[Value], loops: tuple[int, ...]) -> list[Value]:
        pass


class Recorder(_Answerer):
    """Answers the source's calls. What a call gives follows from the seed, and from how many came before it."""

    def __init__(self, subject: Subject, trial: Trial) -> None:
        self._subject, self._trial = subject, trial
        self.calls: list[ExternalCall] = []
        # By its start, how many calls came before each outermost parallel loop.
        self._calls_before: dict[int, int] = {}
        self._repeats: Counter[tuple[tuple[int, ...], str]] = Counter()

    def _seed(self, callee: Callee, arguments: Sequence[Contents], loops: tuple[int, ...]) -> list[int]:
        """In a parallel loop, an answer must not depend on the order of the iterations."""
        if not loops:
            return [len(self.calls)]
        key = key_of(callee.label, arguments)
        self._repeats[loops, key] += 1
        before = self._calls_before.setdefault(loops[0], len(self.calls))
        return [before, zlib.crc32(key.encode()), self._repeats[loops, key]]

    def _answer(self, machine: Machine, op: Operation, values: Sequence[Value], loops: tuple[int, ...]) -> list[Value]:
        callee = callee_of(op)
        signature = callee.signature
        for type_ in (*signature.inputs, *signature.results):
            require_makeable(type_)
        arguments = list(map(contents_of, values))
        random = np.random.default_rng([self._trial.seed, *self._seed(callee, arguments, loops)])
        make = functools.partial(made_up, trial=self._trial, random=random, machine=machine)
        call = f"external call {len(self.calls) + 1}"
        results = [
            make(f"result {number} of {call}", type_, _sizes(type_, arguments))
            for number, type_ in enumerate(signature.results, start=1)
        ]
        written = {}
        for position, view in enumerate(values):
            if _may_write(op, view):
                contents = make(f"argument {position + 1} after {call}", signature.inputs[position], view.shape)
                assert isinstance(contents, Data)
                written[position] = contents
        public = {name: op for name, op in self._subject.mutable_globals.items() if not is_private(op)}
        globals_ = global_views(machine, self._subject.module, public)
        seen = {name: view.read() for name, view in globals_.items()}
        types = {name: op.attribute("type") for name, op in public.items()}
        left: dict[str, Any] = {name: make(f"@{name} after {call}", one, one.shape) for name, one in types.items()}
        self.calls.append(ExternalCall(callee, arguments, results, written, seen, left, loops))
        return _carried_out(self.calls[-1], callee, values, globals_)


class Replayer(_Answerer):
    """Answers each of the result's calls as the source's call that it stands for was answered.

    So a legal change of rounding in an argument cannot change the answer. The arguments are compared afterwards.
    """

    def __init__(
        self, expected: Sequence[ExternalCall], globals_named: Callable[[Iterable[str]], Mapping[str, Any]]
    ) -> None:
        """`globals_named` gives the result's globals as something that has `read` and `write`, like a View."""
        self._expected, self._globals_named = expected, globals_named
        self._matcher = Matcher(expected)
        self.calls: list[ExternalCall] = []

    def _answer(self, machine: Machine, op: Operation, values: Sequence[Value], loops: tuple[int, ...]) -> list[Value]:
        callee, number, given = callee_of(op), len(self.calls) + 1, list(map(contents_of, values))
        if number > len(self._expected):
            raise Misbehaved(f"calls {callee.name} after the source's {number - 1} call(s) of external functions")
        old, new, carry = self._signatures.get(callee.label), callee.signature, functools.partial(carried, machine)
        arguments = list(map(carry, given, new.inputs, (old or new).inputs))
        expected = self._matcher.match(callee.label, arguments)
        if old is None or callee.label != expected.callee.label:
            other = "another such operation" if callee.name == expected.callee.name else expected.callee.name
            raise Misbehaved(f"makes external call {number} to {callee.name}, and not to {other}")
        globals_ = self._globals_named(expected.globals)
        seen = {name: view.read() for name, view in globals_.items()}
        self.calls.append(expected._replace(arguments=arguments, globals=seen, loops=loops))
        for position, contents in expected.written.items():
            if values[position].shape != contents.shape[: len(values[position].shape)]:
                raise Misbehaved(f"passes a memref of another shape as argument {position + 1} of {callee.name}")
        answer = expected._replace(results=list(map(carry, expected.results, old.results, new.results)))
        return _carried_out(answer, callee, values, globals_)

    @functools.cached_property
    def _signatures(self) -> dict[str, FunctionType]:
        return {call.callee.label: call.callee.signature for call in self._expected}

    def in_the_sources_order(self) -> list[ExternalCall]:
        """The calls that were made. It raises Misbehaved if the source does not allow their order."""
        if len(self.calls) == len(self._expected):
            self._matcher.require_allowed_order(self.calls)
        return [call for _, call in sorted(zip(self._matcher.matched, self.calls, strict=False), key=itemgetter(0))]


def _carried_out(
    call: ExternalCall, callee: Callee, values: Sequence[Value], globals_: Mapping[str, View]
) -> list[Value]:
    for name, view in globals_.items():
        view.write(call.written_globals[name])
    for position, contents in call.written.items():
        values[position].write(contents)
    types = callee.signature.results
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
