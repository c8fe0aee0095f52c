"""A function's inputs: which numbers in them can be chosen, and the values that a Trial stands for."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from testbench.errors import Halt
from testbench.interpret.crossing import to_value
from testbench.interpret.data import Data, dtype_of, element_of, splat, width_of
from testbench.interpret.integers import wrap
from testbench.interpret.machine import Machine
from testbench.interpret.sparse import SparseValue, encoding_of, explicit_value, is_sparse
from testbench.ir.types import Extents, IndexType, IntegerType, MemRefType, TensorType, Type, VectorType
from testbench.model.comparison import Trial
from testbench.model.messages import Call
from testbench.refinement.numbers import numbers
from testbench.refinement.state import settable_globals
from testbench.refinement.subject import Lacks, Subject
from testbench.values.types import Array

# The elements that an argument, a result or a buffer has.
Contents = Data | SparseValue

_RANK_OF_UNRANKED = 2
# An array of `index` this short is most often a shape, so each of its elements is solved for like a size.
_LONGEST_SHAPE_OPERAND = 4
_MOST_STORED_ENTRIES = 200


def as_dense(contents: Contents) -> Data:
    return contents.dense() if isinstance(contents, SparseValue) else contents


def stored_values(contents: Contents) -> Data:
    return contents.entries.values if isinstance(contents, SparseValue) else contents


def decoded(encoded: Any, type_: Type) -> Any:
    """The contents of a value that has crossed a call."""
    return to_value(encoded, as_tensor(type_))


def as_tensor(type_: Type) -> str:
    """The text of a type that has a memref's elements and no layout. Any other type stays as it is."""
    return str(TensorType(type_.shape, type_.element) if isinstance(type_, MemRefType) else type_)


class Parameter(NamedTuple):
    """A number in the input that decides whether the function is defined."""

    is_size: bool
    width: int = 64


class Input(NamedTuple):
    arguments: list[Contents]
    # What the globals that other modules can write hold at the start, by name.
    globals: dict[str, Data]
    # It is set if the input is the user's own.
    call: Call | None = None
    # The inputs of the calls that follow at once, if the function has written a global.
    later: Sequence["Input"] = ()


class Inputs:
    """The inputs of one function. It raises `Lacks` if no value can be made for a parameter."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._types = subject.function.function_type.inputs
        for type_ in self._types:
            require_makeable(type_)
        self._shapes = [self._shape_of(position) for position in range(len(self._types))]
        self.parameters = [
            parameter
            for type_, shape in zip(self._types, self._shapes, strict=True)
            for parameter in _parameters(type_, shape)
        ]
        self._globals = {name: subject.symbols[name] for name in settable_globals(subject)}

    @property
    def can_vary(self) -> bool:
        subject = self._subject
        return bool(self._types or self._globals or subject.declared_functions or subject.is_scalable)

    def _shape_of(self, position: int) -> Extents:
        type_ = self._types[position]
        if not isinstance(type_, TensorType | MemRefType):
            return ()
        if type_.shape is not None:
            return type_.shape
        # An unranked argument gets the rank that it is cast to.
        name = self._subject.function.regions[0][0].arguments[position]
        casts = (op for op in self._subject.operations if op.name.endswith(".cast") and op.operands == [name])
        ranks = (len(op.type.shape) for op in casts if op.type.shape is not None)
        return (None,) * next(ranks, _RANK_OF_UNRANKED)

    def make(self, trial: Trial, machine: Machine) -> Input:
        """Raises `Undefined` if a sparse encoding cannot hold the sizes, and `Exhausted` if they are too large."""
        random, chosen = np.random.default_rng(trial.seed), iter(trial.numbers)
        arguments = [
            _argument(type_, shape, chosen, trial, random, machine)
            for type_, shape in zip(self._types, self._shapes, strict=True)
        ]
        globals_ = {}
        for name, op in self._globals.items():
            if trial.style != "plain" or op.attribute("initial_value") is None:
                type_ = op.attribute("type")
                globals_[name] = made_up(type_, type_.shape, trial, random, machine)
        return Input(arguments, globals_)  # type: ignore[arg-type]


class GivenInputs:
    """The one input that the user gave a function. Its globals start with their initial values."""

    parameters: Sequence[Parameter] = ()
    can_vary = False

    def __init__(self, subject: Subject, call: Call) -> None:
        types = subject.function.function_type.inputs
        self._input = Input(list(map(decoded, call.joined_arguments(), types)), {}, call)

    def make(self, trial: Trial, machine: Machine) -> Input:
        return self._input


def require_makeable(type_: Type) -> None:
    try:
        dtype_of(element_of(type_))
    except Halt:
        name = str(element_of(type_)).partition("<")[0][:60]
        raise Lacks(name, f"no value can be made or compared for the type {type_}") from None


def _parameters(type_: Type, shape: Extents) -> list[Parameter]:
    if _is_chosen_by_parameters(type_, shape):
        return [Parameter(is_size=False, width=width_of(type_))] * math.prod(size or 0 for size in shape)
    return [Parameter(is_size=True)] * shape.count(None)


def _is_chosen_by_parameters(type_: Type, shape: Extents) -> bool:
    if isinstance(type_, TensorType | MemRefType):
        is_short = len(shape) == 1 and shape[0] is not None and shape[0] <= _LONGEST_SHAPE_OPERAND
        return is_short and isinstance(type_.element, IndexType) and not is_sparse(type_)
    return isinstance(type_, IndexType) or (isinstance(type_, IntegerType) and type_.width > 1)


def _argument(
    type_: Type, shape: Extents, chosen: Iterator[int], trial: Trial, random: np.random.Generator, machine: Machine
) -> Contents:
    if _is_chosen_by_parameters(type_, shape):
        integers = np.array([next(chosen) for _ in _parameters(type_, shape)], object)
        return Data(wrap(integers, width_of(type_)).reshape([size or 0 for size in shape]))
    sizes = [next(chosen) if size is None else size for size in shape]
    return made_up(type_, sizes, trial, random, machine)


def made_up(type_: Any, sizes: Sequence[int], trial: Trial, random: np.random.Generator, machine: Machine) -> Contents:
    """Contents for a value of this type. `sizes` are those of a tensor or a memref, and else empty."""
    vector = type_.element if isinstance(type_, TensorType | MemRefType) else type_
    shape = machine.checked_shape([*sizes, *(machine.shape_of(vector) if isinstance(vector, VectorType) else ())])
    data = numbers(element_of(type_), shape, trial, random)
    if not is_sparse(type_):
        return data
    promised = explicit_value(type_)
    return SparseValue.from_dense(
        type_, splat(promised, shape) if promised else data, _pattern(type_, shape, trial, random)
    )


def _pattern(type_: Any, shape: tuple[int, ...], trial: Trial, random: np.random.Generator) -> Array:
    """Which elements a sparse tensor stores. Some of its rows are empty, and now and then all or none of them are."""
    last = encoding_of(type_.encoding).levels[-1]
    if last.format == "structured":
        along = np.indices(shape, sparse=True)[last.dimension]
        return np.broadcast_to((along + trial.seed) % last.block < last.kept, shape)
    density = 0.7 if trial.style == "plain" else random.choice([0.0, 0.2, 0.5, 0.5, 0.8, 1.0])
    stored = random.random(shape) < min(density, _MOST_STORED_ENTRIES / max(math.prod(shape), 1))
    if len(shape) > 1 and shape[0] > 2 and density < 1:
        stored[random.integers(shape[0])] = False
    return stored
