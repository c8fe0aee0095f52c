"""A function's inputs: which numbers in them can be chosen, and the values that a Trial stands for."""

import math
from collections.abc import Mapping, Sequence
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
from testbench.refinement.variables import variables, with_chosen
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
    # The position of its argument, and which dimension or element of that it is.
    argument: int
    place: int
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
        self._shapes = [self._stated_shape(position) for position in range(len(self._types))]
        typed = enumerate(zip(self._types, self._shapes, strict=True))
        self.parameters = [parameter for position, pair in typed for parameter in _parameters(position, *pair)]
        self._globals = {name: subject.symbols[name] for name in settable_globals(subject)}

    @property
    def can_vary(self) -> bool:
        subject = self._subject
        return bool(self._types or self._globals or subject.declared_functions or subject.events or subject.is_scalable)

    def _stated_shape(self, position: int) -> Extents:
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

    def shape_of(self, position: int, numbers: Sequence[int]) -> list[int]:
        """The shape of an argument, given the numbers of a Trial."""
        sizes = (
            one for one, parameter in zip(numbers, self.parameters, strict=False) if parameter.argument == position
        )
        return [next(sizes) if size is None else size for size in self._shapes[position]]

    def with_values(self, trial: Trial, model: Mapping[tuple[str, int], int]) -> Trial:
        """The trial in which the variables that a run on terms had are these numbers."""
        chosen = dict(model)
        numbers = (
            number if one.is_size else int(wrap(chosen.pop((argument_name(one.argument), one.place), 0), one.width))
            for number, one in zip(trial.numbers, self.parameters, strict=True)
        )
        return trial._replace(numbers=tuple(numbers), style="signed", chosen=tuple(chosen.items()))

    def _argument(self, position: int, trial: Trial, random: np.random.Generator, machine: Machine) -> Contents:
        type_, shape = self._types[position], self.shape_of(position, trial.numbers)
        if trial.path or not _is_chosen_by_parameters(type_, self._shapes[position]):
            return made_up(argument_name(position), type_, shape, trial, random, machine)
        pairs = zip(trial.numbers, self.parameters, strict=True)
        integers = np.array([number for number, parameter in pairs if parameter.argument == position], object)
        return Data(wrap(integers, width_of(type_)).reshape(shape))

    def make(self, trial: Trial, machine: Machine) -> Input:
        """Raises `Undefined` if a sparse encoding cannot hold the sizes, and `Exhausted` if they are too large."""
        random = np.random.default_rng(trial.seed)
        arguments = [self._argument(position, trial, random, machine) for position in range(len(self._types))]
        globals_ = {}
        for name, op in self._globals.items():
            if trial.path or trial.style != "plain" or op.attribute("initial_value") is None:
                type_ = op.attribute("type")
                globals_[name] = made_up(f"@{name}", type_, type_.shape, trial, random, machine)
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


def argument_name(position: int) -> str:
    return f"argument {position + 1}"


def _parameters(position: int, type_: Type, shape: Extents) -> list[Parameter]:
    if _is_chosen_by_parameters(type_, shape):
        count = math.prod(size or 0 for size in shape)
        return [Parameter(False, position, place, width_of(type_)) for place in range(count)]
    return [Parameter(True, position, axis) for axis, size in enumerate(shape) if size is None]


def _is_chosen_by_parameters(type_: Type, shape: Extents) -> bool:
    if isinstance(type_, TensorType | MemRefType):
        is_short = len(shape) == 1 and shape[0] is not None and shape[0] <= _LONGEST_SHAPE_OPERAND
        return is_short and isinstance(type_.element, IndexType) and not is_sparse(type_)
    return isinstance(type_, IndexType) or (isinstance(type_, IntegerType) and type_.width > 1)


def made_up(
    name: str, type_: Any, sizes: Sequence[int], trial: Trial, random: np.random.Generator, machine: Machine
) -> Contents:
    """Contents for a value of this type. `sizes` are those of a tensor or a memref, and else empty.

    `name` tells it from the other values of the input.
    """
    vector = type_.element if isinstance(type_, TensorType | MemRefType) else type_
    shape = machine.checked_shape([*sizes, *(machine.shape_of(vector) if isinstance(vector, VectorType) else ())])
    if trial.path:
        data = variables(name, element_of(type_), shape, trial)
    else:
        data = with_chosen(numbers(element_of(type_), shape, trial, random), name, element_of(type_), trial)
    if not is_sparse(type_):
        return data
    promised = explicit_value(type_)
    return SparseValue.from_dense(
        type_, splat(promised, shape) if promised else data, _pattern(name, type_, shape, trial, random)
    )


def _pattern(name: str, type_: Any, shape: tuple[int, ...], trial: Trial, random: np.random.Generator) -> Array:
    """Which elements a sparse tensor stores. Some of its rows are empty, and now and then all or none of them are."""
    if (mask := dict(trial.patterns).get(name)) is not None:
        return np.asarray(mask >> np.arange(math.prod(shape)) & 1 == 1).reshape(shape)
    last = encoding_of(type_.encoding).levels[-1]
    if last.format == "structured":
        along = np.indices(shape, sparse=True)[last.dimension]
        return np.broadcast_to((along + trial.seed) % last.block < last.kept, shape)
    density = 0.7 if trial.style == "plain" else random.choice([0.0, 0.2, 0.5, 0.5, 0.8, 1.0])
    stored = random.random(shape) < min(density, _MOST_STORED_ENTRIES / max(math.prod(shape), 1))
    if len(shape) > 1 and shape[0] > 2 and density < 1:
        stored[random.integers(shape[0])] = False
    return stored
