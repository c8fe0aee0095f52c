"""Running the result on the interpreter, with its signature matched up with the source's."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol

from testbench.errors import unsupported
from testbench.interpret.events import label_of
from testbench.interpret.faults import Undefined
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import StorageClass, allocate, contents_of
from testbench.interpret.registry import Trait
from testbench.interpret.runner_utilities import utility_named
from testbench.interpret.sparse import is_sparse
from testbench.interpret.speculation import SpeculatingMachine, may_be_speculated
from testbench.ir.types import FunctionType, MemRefType, TensorType, Type
from testbench.model.comparison import Trial
from testbench.model.verdict import EarlyVerdict, Reason
from testbench.refinement.behaviour import (
    Behaviour,
    Misbehaved,
    final_contents,
    final_globals,
    global_views,
    memref_arguments,
    new_machine,
    passed_as,
    run_function,
)
from testbench.refinement.carrying import can_carry, carried
from testbench.refinement.damage import dropped_result, stands_for
from testbench.refinement.externals import Replayer
from testbench.refinement.inputs import Input
from testbench.refinement.liberties import liberty_of
from testbench.refinement.ownership import OwnershipRules, ownership_after
from testbench.refinement.source import DefinedRun, InterpretedSource
from testbench.refinement.sparse_parts import Parts
from testbench.refinement.subject import Lacks, Subject

_MOST_READINGS = 64


class Runnable(Protocol):
    # Whether its floats carry their own bounds when rounding is tracked.
    has_bounds: bool
    # What it must keep of the source's ownership of memory. A run on the user's own input is not held to that.
    rules: OwnershipRules | None

    def run(self, source_run: DefinedRun, most_steps: float) -> list[Behaviour]:
        """Run it as the source was run. It raises `Misbehaved` or `Exhausted`.

        There are several Behaviours where the signature can be read in several ways, and one of them has to agree.
        """


class Result(Runnable, Protocol):
    """The function after the pipeline, on one executor. Its constructor raises `unsupported` if it cannot run there."""

    # The work of all its runs so far.
    steps: float
    # Whether its last run is known to have asked a mask for more lanes than its vector has.
    has_cut_a_mask: bool
    # Why a fault in it could go unseen on this executor, or None.
    unseen: str | None

    def takes(self, source_run: DefinedRun) -> bool:
        """Whether this input can be given to it, and a difference on it would mean something."""

    def objection_to(self, source: InterpretedSource, run: DefinedRun) -> str | None:
        """Why a difference on this input may be the executor's fault and not the pipeline's, or None."""


class InterpretedResult:
    has_bounds = True
    has_cut_a_mask = False
    unseen: str | None = None
    # That of its last run.
    machine: Machine

    def __init__(self, source: Subject, result: Subject, rules: OwnershipRules | None, *, is_strict: bool) -> None:
        self.rules = rules
        result.require_interpretable()
        _require_same_externals(source, result)
        for op in filter(None, map(result.symbols.get, source.mutable_globals)):
            if op.name != "memref.global":
                raise Lacks(op.name, f"the interpreter has no operation {op.name}")
        self._source, self.subject = source, result
        self._is_strict = is_strict
        self._before, written = source.function.function_type, result.function.function_type
        self._parameters = Parts(written.inputs, self._before.inputs)
        self._results = Parts(written.results, self._before.results)
        self._after = FunctionType(self._parameters.joined, self._results.joined)
        self._out_parameters = _out_parameters(self._before, self._after)
        self._places = list(itertools.islice(self._ways_to_place_results(), _MOST_READINGS))
        if not self._places or not all(map(can_carry, self._after.inputs, self._before.inputs)):
            raise _unmatched(f"the result's signature cannot be matched with the source's: {self._after}")
        self.steps = 0.0

    def _ways_to_place_results(self) -> Iterator[tuple[int, ...]]:
        """Yield, for each of the source's results, an index into the result's arguments followed by its results.

        Bufferization can turn a result into an out-parameter, and drop one that is the same buffer as an argument.
        """
        before, after = self._before, self._after
        if len(after.inputs) != len(before.inputs) + len(self._out_parameters):
            return
        types = [*after.inputs, *after.results]
        returned = [number for number in range(len(before.results)) if number not in self._out_parameters]
        for kept in itertools.combinations(returned, len(after.results)):
            fixed = {number: len(after.inputs) + order for order, number in enumerate(kept)}
            fixed |= {number: len(before.inputs) + order for order, number in enumerate(self._out_parameters)}
            choices = []
            for number, type_ in enumerate(before.results):
                # A result can be in a memref argument only if it is a memref, or both were tensors.
                buffers = [
                    p for p, old in enumerate(before.inputs) if type(old) is type(type_) and _is_memref(types[p])
                ]
                places = [fixed[number]] if number in fixed else buffers
                choices.append(
                    [place for place in places if (can_carry if number in fixed else stands_for)(types[place], type_)]
                )
            yield from itertools.product(*choices)

    def takes(self, source_run: DefinedRun) -> bool:
        """Under another layout, the same overlap of two buffers would join other elements."""
        return all(self._after.inputs[n] == self._before.inputs[n] for n, _ in source_run.trial.overlap)

    def run(self, source_run: DefinedRun, most_steps: float) -> list[Behaviour]:
        self.machine = machine = new_machine(
            self.subject,
            source_run.trial,
            most_steps,
            SpeculatingMachine if self._may_have_hoisted else Machine,
            tracks_rounding=source_run.machine.settings.tracks_rounding,
            assumed_alignments=source_run.machine.assumed_alignments,
            liberty_of=functools.partial(liberty_of, self.subject.program, source_run.machine.liberties),
            is_strict=self._is_strict,
            reverses_parallel_loops=source_run.trial.reverses_parallel_loops,
            most_elements=source_run.machine.settings.most_elements,
        )
        try:
            first, *later = (self._call(machine, source_run.trial, *call) for call in source_run.calls)
        except Undefined as fault:
            if fault.kind == "invalid-free" and self._may_free_a_tensor_argument:
                raise unsupported("the source frees a tensor, and who owns a tensor argument is left open") from None
            where = f" at {fault.at.name}" if fault.at else ""
            raise Misbehaved(f"is undefined{where}: {fault.kind}: {fault.message}", fault.kind) from None
        finally:
            self.steps += machine.steps
            self.has_cut_a_mask = any(op.name == "vector.create_mask" for op in machine.flagged)
        printed, floats = "".join(machine.printed), machine.printed_floats
        return [
            replace(reading, printed=printed, printed_floats=floats, later=[one[number % len(one)] for one in later])
            for number, reading in enumerate(first)
        ]

    def _call(self, machine: Machine, trial: Trial, given: Input, expected: Behaviour) -> list[Behaviour]:
        """Call the function once, and give a Behaviour for each way to read its signature."""
        module = self.subject.module
        machine.call_external = replayer = Replayer(expected.calls, functools.partial(global_views, machine, module))
        arguments = self._arguments(machine, trial, given, expected)
        returned = run_function(machine, self.subject, self._parameters.taken_apart(arguments), given)
        calls = replayer.in_the_sources_order()
        values = [*arguments, *self._results.put_together(machine, returned)]
        views = {position: arguments[position] for position in expected.memrefs}
        types = [*self._after.inputs, *self._after.results]
        memrefs = {
            position: (contents := final_contents(view))
            and carried(machine, contents, types[position], self._before.inputs[position])
            for position, view in views.items()
        }
        written = [position for position, view in views.items() if view.buffer.is_written]
        globals_, readings = final_globals(machine, module, expected.globals), []
        for places in self._readings(expected):
            # An out-parameter is a copy by its nature.
            compared = {n: values[places[n]] for n in expected.ownership.sharing if n not in self._out_parameters}
            ownership = ownership_after(machine, returned, compared, views)
            results = [
                carried(machine, contents_of(values[place]), types[place], type_)
                for place, type_ in zip(places, self._before.results, strict=True)
            ]
            readings.append(Behaviour(results, memrefs, globals_, calls=calls, written=written, ownership=ownership))
        return readings

    @property
    def _may_free_a_tensor_argument(self) -> bool:
        """One that has become a memref is given to the result to own, which cannot be done for a tensor."""
        takes_tensors = any(isinstance(type_, TensorType) and not is_sparse(type_) for type_ in self._after.inputs)
        return takes_tensors and "bufferization.dealloc_tensor" in self._source.operation_names

    @functools.cached_property
    def _may_have_hoisted(self) -> bool:
        """Whether the source can pass over an operation that the result may run all the same."""
        always_run = set(self._source.function.regions[0][0].operations)
        return any(may_be_speculated(op) for op in self._source.operations if op not in always_run)

    def objection_to(self, source: InterpretedSource, run: DefinedRun) -> str | None:
        """A pass that splits wide integers is for a target whose `index` is narrow too."""
        before, after = self._source, self.subject
        has_split = self._after != self._before and before.has_values_of(64) and not after.has_values_of(64)
        if has_split and before.casts_indices_to(64) and after.casts_indices_to(32):
            return "the pass may take index to have 32 bits"
        return None

    def _arguments(self, machine: Machine, trial: Trial, given: Input, expected: Behaviour) -> list[Value]:
        gap, arguments = trial.gap, []
        views = memref_arguments(given, self._before.inputs, trial)
        may_free_tensors = "bufferization.dealloc_tensor" in self._source.operation_names
        for position, contents in enumerate(given.arguments):
            was_tensor = isinstance(self._before.inputs[position], TensorType)
            is_owned = may_free_tensors or not was_tensor
            storage_class: StorageClass = "heap" if is_owned else "borrowed"
            old, new = self._before.inputs[position], self._after.inputs[position]
            if position in views and not stands_for(new, old):
                raise _unmatched(f"the user's own memref cannot be passed as {new}")
            value = views.get(position) or passed_as(carried(machine, contents, old, new), new, gap, storage_class)
            if was_tensor and _is_memref(new):
                value.buffer.is_read_only = self._source.is_read_only(position)
            arguments.append(value)
        types: Any = self._after.inputs[len(arguments) :]
        for number, type_ in zip(self._out_parameters, types, strict=True):
            shape = expected.results[number].shape[: len(type_.shape)]
            arguments.append(allocate(type_, shape, "borrowed", gap=gap))
        return arguments

    def _readings(self, expected: Behaviour) -> list[tuple[int, ...]]:
        """The ways to place the results in which each dropped memref is the argument that the source returned."""

        def is_possible(number: int, place: int) -> bool:
            is_dropped_memref = place < len(self._before.inputs) and _is_memref(self._before.results[number])
            return not is_dropped_memref or expected.returned_arguments.get(number) == place

        possible = [places for places in self._places if all(itertools.starmap(is_possible, enumerate(places)))]
        if not possible:
            raise dropped_result(self._source.function, len(self._after.results))
        return possible


def _unmatched(message: str) -> EarlyVerdict:
    return EarlyVerdict(Reason.CHANGED_SIGNATURE, message)


def _out_parameters(before: FunctionType, after: FunctionType) -> list[int]:
    """The source's results that have become parameters, in order."""
    shaped = [number for number, type_ in enumerate(before.results) if isinstance(type_, TensorType | MemRefType)]
    added = after.inputs[len(before.inputs) :]
    for numbers in itertools.combinations(shaped, len(added)):
        pairs = zip(added, (before.results[number] for number in numbers), strict=True)
        if all(isinstance(new, MemRefType) and new.shape is not None and stands_for(new, old) for new, old in pairs):
            return list(numbers)
    return []


def _is_memref(type_: Type) -> bool:
    return isinstance(type_, MemRefType)


def _can_cross_a_call(new: Type, old: Type) -> bool:
    return stands_for(new, old) or (can_carry(new, old) and not _is_memref(new))


def _require_same_externals(source: Subject, result: Subject) -> None:
    """A function that a pass has declared is some library's, so a call of it is no event to compare."""
    known = set(map(label_of, source.events))
    for op in (op for op in result.events if label_of(op) not in known):
        raise Lacks(op.name, f"the interpreter has no operation {op.name}, and the source has none quite like it")
    for name in result.declared_functions:
        if utility_named(name):
            continue
        old = source.module.symbols.get(name)
        if old is None or Trait.FUNCTION not in old.traits or old.has_body:
            raise Lacks(f"@{name}", f"the result calls @{name}, which it only declares")
        before, after = old.function_type, result.symbols[name].function_type
        for new_types, old_types in ((after.inputs, before.inputs), (after.results, before.results)):
            if len(new_types) != len(old_types) or not all(map(_can_cross_a_call, new_types, old_types)):
                raise _unmatched(f"the result's signature of @{name} cannot be matched with the source's: {after}")
