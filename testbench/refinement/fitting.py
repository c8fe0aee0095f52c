"""Asking the solver for an input on which the source is defined, where the search has found none.

Sizes stay numbers in a run, so their constraints are read from the text. Those need not be complete or even right,
since the input that comes of them is run.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from testbench.errors import Halt
from testbench.interpret.data import Data, width_of
from testbench.interpret.faults import Undefined
from testbench.interpret.machine import DYNAMIC
from testbench.interpret.memory import holding_terms
from testbench.interpret.program import Operation
from testbench.interpret.shapes import kept_dimensions, reassociation
from testbench.ir.affine import Dimension
from testbench.ir.types import IndexType, IntegerType, MemRefType, TensorType
from testbench.model.comparison import AskSolver, Effort, Trial
from testbench.refinement.behaviour import new_machine
from testbench.refinement.bounds import loops_of_values
from testbench.refinement.inputs import Inputs
from testbench.refinement.source import DefinedRun, InterpretedSource
from testbench.solving.integers import Integer, resized
from testbench.solving.paths import Abandoned, Path, explore
from testbench.solving.solver import NoProof, Solver
from testbench.solving.terms import Term, all_of, forget_terms, variable

# Each parameter is a number of this many bits, which keeps the solver's products small.
_WIDTH = 11
# The smallest and the largest number to allow, the likeliest to make a good input first.
_RANGES = ((2, 8), (1, 16), (1, 128), (0, 128), (0, 2**_WIDTH - 1))
_BOUND = 8


def proposed_trials(source: InterpretedSource, start: Trial, effort: Effort, ask: AskSolver) -> Iterator[Trial]:
    """Yield a trial whose sizes fit one another, and then one whose data lead along a defined path."""
    assert isinstance(source.inputs, Inputs)
    forget_terms()
    solver, found = Solver(ask, effort.proof_steps), []

    def fit_sizes(path: Path) -> None:
        if numbers := _Shapes(source, start._replace(path=path)).numbers():
            found.append(start._replace(numbers=numbers))

    def fit_data(path: Path) -> None:
        is_defined = isinstance(source.run(start._replace(path=path), effort.proof_steps), DefinedRun)
        if is_defined and (model := path.model_with()) is not None:
            found.append(source.inputs.with_values(start, model))  # type: ignore[union-attr]

    for fit in (fit_sizes, fit_data):
        with holding_terms(), contextlib.suppress(NoProof, Halt):
            any(found for _ in explore(solver, _BOUND, fit))
        if found:
            yield (start := found.pop())


class _Shapes:
    """The shapes and the integers of a function, as far as they follow from its parameters."""

    def __init__(self, source: InterpretedSource, trial: Trial) -> None:
        assert trial.path and isinstance(source.inputs, Inputs)
        self._path, self._parameters = trial.path, source.inputs.parameters
        self._machine = new_machine(source.subject, trial, is_strict=True)
        self._variables = [variable(number, _WIDTH) for number in range(len(self._parameters))]
        self._numbers = [Integer(resized(one, _WIDTH + 1, unsigned=True)) for one in self._variables]
        self._shapes: dict[str, Sequence[Any]] = {}
        # The elements of short arrays of indices.
        self._lists: dict[str, Sequence[Any]] = {}
        function = source.subject.function
        for position, (name, type_) in enumerate(
            zip(function.regions[0][0].arguments, function.function_type.inputs, strict=True)
        ):
            own = [
                one
                for one, parameter in zip(self._numbers, self._parameters, strict=True)
                if parameter.argument == position
            ]
            if isinstance(type_, TensorType | MemRefType):
                self._shapes[name], self._lists[name] = source.inputs.shape_of(position, self._numbers), own  # type: ignore[arg-type]
            elif own:
                self._machine.values[name] = Data(np.asarray(resized(own[0].exact, width_of(type_)), object))
        for op in function.walk():
            # A KeyError means that something which the operation needs is not known.
            with contextlib.suppress(KeyError, IndexError, Halt, Undefined, NoProof):
                self._add(op)

    def numbers(self) -> tuple[int, ...]:
        for lowest, highest in _RANGES:
            pairs = zip(self._numbers, self._parameters, strict=True)
            within = all_of((one >= max(lowest, parameter.is_size)) & (one <= highest) for one, parameter in pairs)
            if (model := self._path.model_with(within)) is not None:
                return tuple(model[one.detail] for one in self._variables)
        return ()

    def _require(self, condition: Term | bool) -> None:
        with contextlib.suppress(Abandoned):
            self._path.assume(all_of([condition]))

    def _integer(self, name: str) -> Any:
        return self._machine.domain.to_int(self._machine.values[name].array)

    def _mixed(self, op: Operation, attribute: str, operands: Sequence[str]) -> list[Any]:
        dynamic = iter(operands)
        return [self._integer(next(dynamic)) if one == DYNAMIC else one for one in op.integers(attribute)]

    def _add(self, op: Operation) -> None:
        shaped = [
            name
            for name, type_ in zip(op.operands, op.operand_types, strict=True)
            if isinstance(type_, TensorType | MemRefType)
        ]
        for name, type_ in zip(op.results, op.result_types, strict=True):
            if isinstance(type_, TensorType | MemRefType) and type_.shape is not None and None not in type_.shape:
                self._shapes[name] = type_.shape
        kind = op.name.partition(".")[2]
        if op.name.startswith(("arith.", "affine.", "index.")) and not (shaped or op.regions) and op.results:
            if isinstance(op.type, IndexType | IntegerType):
                self._machine.execute(op)
        elif kind == "dim":
            axis = np.asarray(self._machine.values[op.operands[1]].array).item()
            if isinstance(axis, Term):
                raise KeyError(op.operands[1])
            size = self._shapes[shaped[0]][axis]
            self._machine.values[op.results[0]] = Data(self._machine.domain.from_int(size))
        elif kind in ("empty", "alloc", "alloca", "alloc_tensor"):
            sizes = map(self._integer, op.operands)
            self._shapes[op.results[0]] = [next(sizes) if size is None else size for size in op.type.shape]
        elif kind == "from_elements":
            self._lists[op.results[0]] = list(map(self._integer, op.operands))
        elif kind in ("reshape", "expand_shape", "cast"):
            self._add_reshape(op, self._shapes[shaped[0]])
        elif op.has("static_strides") and kind != "reinterpret_cast":
            self._add_slice(op, shaped)
        elif kind in ("load", "store", "extract", "insert", "transfer_read", "transfer_write") and not op.has("map"):
            self._add_access(op, shaped[0])
        else:
            self._add_ties(op)

    def _add_reshape(self, op: Operation, old: Sequence[Any]) -> None:
        if op.name.endswith("expand_shape"):
            new: Sequence[Any] = self._mixed(op, "static_output_shape", op.operands[1:])
            for group, size in zip(reassociation(op), old, strict=True):
                self._require(math.prod(new[axis] for axis in group) == size)
        else:
            new = self._lists[op.operands[1]] if op.operands[1:] else old
            self._require(math.prod(new) == math.prod(old))
        for size, stated in zip(new, op.type.shape or (), strict=False):
            self._require(stated is None or size == stated)
        self._shapes[op.results[0]] = new

    def _add_slice(self, op: Operation, shaped: Sequence[str]) -> None:
        groups = zip(("offsets", "sizes", "strides"), op.groups(op.operands)[-3:], strict=True)
        offsets, sizes, strides = (self._mixed(op, f"static_{name}", operands) for name, operands in groups)
        is_insertion, whole = len(shaped) == 2, self._shapes[shaped[-1]]
        part = [sizes[axis] for axis in kept_dimensions(op, (op.operand_types[0] if is_insertion else op.type).shape)]
        self._shapes |= dict.fromkeys(op.results, whole if is_insertion else part)
        for offset, size, stride, extent in zip(offsets, sizes, strides, whole, strict=True):
            self._require((offset >= 0) & (size >= 0) & (stride >= 1) & (offset + (size - 1) * stride < extent))
        for size, extent in zip(part, self._shapes[shaped[0]], strict=False) if is_insertion else ():
            self._require(size == extent)

    def _add_access(self, op: Operation, base: str) -> None:
        shape, first = self._shapes[base], op.operands.index(base) + 1
        lanes = [1] * len(shape)
        if op.has("permutation_map"):
            vector = op.type if op.name.endswith("read") else op.operand_types[0]
            for result, count, is_inside in zip(
                op.affine_map("permutation_map").results, vector.shape, op.integers("in_bounds"), strict=False
            ):
                if isinstance(result, Dimension) and is_inside:
                    lanes[result.position] = count
        if op.results and isinstance(op.type, TensorType):
            self._shapes[op.results[0]] = shape
        for name, count, extent in zip(op.operands[first:], lanes, shape, strict=False):
            self._require((self._integer(name) >= 0) & (self._integer(name) + count <= extent))

    def _add_ties(self, op: Operation) -> None:
        sizes: dict[object, Any] = {}
        for name, loops in zip((*op.operands, *op.results), loops_of_values(op), strict=False):
            for loop, size in zip(loops, self._shapes.get(name, ()), strict=False):
                self._require(not isinstance(loop, Dimension) or sizes.setdefault(loop, size) == size)
            if name in op.results and loops:
                self._shapes[name] = [sizes[loop] for loop in loops]
