"""One run of a program: its values, its memory, what it printed, and the loop that executes its operations."""

import contextlib
import itertools
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from testbench.errors import unsupported
from testbench.interpret.data import EXACT, Data
from testbench.interpret.domain import Domain
from testbench.interpret.faults import Exhausted, Misfits, OutOfSteps, Undefined, require_sizes, require_within
from testbench.interpret.liberties import Liberty
from testbench.interpret.memory import LARGEST_ARRAY, Buffer, View
from testbench.interpret.program import Operation, Program, Region
from testbench.interpret.registry import Trait, semantics_of
from testbench.interpret.repetition import TRIPS_BETWEEN_LOOKS, Repetition
from testbench.ir.types import MemRefType, TensorType, VectorType
from testbench.model.findings import Kind
from testbench.values.types import Array

# A Data, a View, a sparse tensor, a function's Operation, or what a dialect keeps for a type of its own.
Value: TypeAlias = Any
Item = TypeVar("Item")

# NumPy works through about this many elements in the time of one step.
_ELEMENTS_IN_A_STEP = 1000
# Each call takes about a dozen of Python's frames, and more for each region around it.
_DEEPEST_CALLS = 1000
# A function that always calls itself is followed only this far, in case it is undefined on the way.
_CALLS_TO_SHOW_A_FAULT = 8
_PYTHON_FRAMES = 100 * _DEEPEST_CALLS
# A first trip may be slower than the others, and an inner loop may not run on each trip of an outer one.
_STEPS_TO_SHOW_A_PACE, _MARGIN_OF_A_PACE = 500, 8
# NumPy has no arrays of a higher rank before version 2.
_HIGHEST_RANK = 32
# In a list of static offsets, sizes or strides, this marks one that is an operand.
DYNAMIC = -(2**63)
_TENSOR_OR_MEMREF = TensorType, MemRefType


@dataclass(frozen=True)
class Settings:
    vscale: int = 1
    # Where MLIR's documents leave open whether something is defined, a strict run takes it for undefined. A source is
    # run strictly and a result leniently, so that such a question never gets a pass blamed.
    is_strict: bool = False
    # Whether floats carry how far a legal change of rounding could move them.
    tracks_rounding: bool = False
    # How else each float operation may round. The judge has the rules for that.
    liberty_of: Callable[[Operation], Liberty] = lambda _: Liberty.NONE
    # In a run of a result, the alignments that the source's run assumed.
    assumed_alignments: Mapping[str, int] | None = None
    # Whether iterations whose order is unspecified run backwards, to show whether the result depends on it.
    runs_backwards: bool = False
    # The same for parallel loops alone.
    reverses_parallel_loops: bool = False
    most_steps: float = math.inf
    most_elements: float = math.inf


class Machine:
    """Runs a program on numbers.

    Semantics compute through `domain`, and learn about a value only through `decide`, `require_known` and `concrete`.
    So a subclass that replaces these four can run them on terms, one path at a time.
    """

    domain = Domain()

    def __init__(self, program: Program, settings: Settings) -> None:
        self.program = program
        self.settings = settings
        # The SSA values of the function that is running, by name.
        self.values: dict[str, Value] = {}
        self.globals: dict[Operation, View] = {}
        # The buffers that end with the innermost function or `alloca_scope`.
        self.stack_buffers: list[Buffer] = []
        # The heap buffers that the program has made.
        self.allocated: list[Buffer] = []
        self.printed: list[str] = []
        # If it is a list, the floats that are printed go there too, with all their digits.
        self.printed_floats: list[Data] | None = None
        self.write: Callable[[str], object] = self.printed.append
        # It gives the results of an unknown operation, or of a declared function that is none of the runner utilities.
        self.call_external: Callable[[Machine, Operation, Sequence[Value]], list[Value]] | None = None
        # What the operations around the running one offer to their regions, such as a mask. `offering` sets it.
        self.offered: dict[str, Value] = {}
        # The operations that have done something of which their dialect wants the judge to know.
        self.flagged: set[Operation] = set()
        # Whether the size of a mask has needed more than 32 bits.
        self.has_made_a_huge_mask = False
        # The liberties that its operations had, in a run that tracks rounding.
        self.liberties = Liberty.NONE
        # The buffer of each argument of the outermost call, and what `alignment.py` has seen the program assume.
        self.argument_buffers: list[Buffer | None] = []
        self.assumed_alignments: dict[str, int] = {}
        self.steps = 0.0
        # How many elements its operations on whole arrays have gone through. They are counted in `steps` too.
        self.elements = 0
        self.reached: set[Operation] = set()
        self._depth = 0
        # The product of the trips that the running loops have left.
        self._trips_around = 1

    def run(self, function: Operation, arguments: Sequence[Value]) -> list[Value]:
        """Call a function from outside. It raises what `faults.py` has, or `unsupported`."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))
        self.argument_buffers = [one.buffer.owner if isinstance(one, View) else None for one in arguments]
        with np.errstate(all="ignore"):
            return self.call(function, arguments)

    def call(self, function: Operation, arguments: Sequence[Value]) -> list[Value]:
        """Run a function that has a body."""
        if Trait.FUNCTION not in function.traits:
            raise function.lacking()
        if self._depth == _DEEPEST_CALLS or (self._depth > _CALLS_TO_SHOW_A_FAULT and function.always_calls_itself):
            raise Exhausted(f"calls are nested more than {_DEEPEST_CALLS} deep")
        callers_values, self.values = self.values, {}
        self._depth += 1
        results = self.run_with_own_stack(function, function.regions[0], arguments)
        self._depth -= 1
        self.values = callers_values
        return results

    def run_with_own_stack(self, owner: Operation, region: Region, arguments: Sequence[Value]) -> list[Value]:
        """Run a region, and then end the life of the stack buffers that it made."""
        outer, self.stack_buffers = self.stack_buffers, []
        results = self.run_region(region, arguments)
        for buffer in self.stack_buffers:
            buffer.freed_by = owner
        self.stack_buffers = outer
        return results

    def run_region(self, region: Region, arguments: Sequence[Value] = ()) -> list[Value]:
        """Run from the entry block, and return what the terminator that leaves the region gives."""
        block, jumps, repetition = region[0], 0, None
        while True:
            if arguments or block.arguments:
                self.values.update(zip(block.arguments, arguments, strict=True))
            for op in block.body:
                self.execute(op)
            terminator = block.terminator
            outcome = self.evaluate(terminator)
            if not terminator.written.successors:
                return outcome  # type: ignore[no-any-return]
            label, arguments = outcome
            block = next(block for block in region if block.label == label)
            if (jumps := jumps + 1) % TRIPS_BETWEEN_LOOKS == 0:
                repetition = repetition or Repetition()
                repetition.look_at([block, *arguments, *self.values.values()])

    def execute(self, op: Operation) -> None:
        """Run one operation, and bind its results."""
        outcome = self.evaluate(op)
        if type(outcome) is list:
            self.values.update(zip(op.results, outcome, strict=True))
        elif op.results:
            self.values[op.results[0]] = outcome

    def evaluate(self, op: Operation) -> Any:
        """Run one operation, and return what its function gives."""
        execute, _, steps = op.semantics or semantics_of(op)
        self.reached.add(op)
        self.steps += steps
        if self.steps > self.settings.most_steps:
            self.afford(0)
        try:
            return execute(self, op, *map(self.values.__getitem__, op.operands))
        except Undefined as fault:
            fault.at = fault.at or op
            raise

    @contextlib.contextmanager
    def offering(self, name: str, value: Value) -> Iterator[None]:
        """Put a value in `offered` for the operations that run meanwhile."""
        outer, self.offered = self.offered, self.offered | {name: value}
        try:
            yield
        finally:
            self.offered = outer

    def charge(self, elements: int, steps: int = 0) -> None:
        """Count work on whole arrays against the limit, before it is done."""
        cost = steps + elements / _ELEMENTS_IN_A_STEP
        self.afford(cost)
        self.steps += cost
        self.elements += elements

    def afford(self, steps: float) -> None:
        """Stop now if this many more steps, which will be counted as they are taken, would pass the limit."""
        if self.steps + steps > self.settings.most_steps:
            raise OutOfSteps(f"it takes more than {self.settings.most_steps:,.0f} steps", self.settings.most_steps)

    def paced(self, trips: Iterable[Item], count: int) -> Iterator[Item]:
        """Give a loop's trips, of which there are `count` or one less.

        A strict run stops early if, at its pace, it would go far past its limit, or surely past it.
        """
        outer, start, first_trip = self._trips_around, self.steps, 0.0
        try:
            for done, trip in enumerate(trips):
                spent = self.steps - start
                first_trip = spent if done == 1 else first_trip
                if spent > _STEPS_TO_SHOW_A_PACE and self.settings.is_strict:
                    self.afford(spent / done * (outer * count - done) / _MARGIN_OF_A_PACE)
                    # The last trip may be a partial tile.
                    rest = first_trip * (count - done - 2)
                    is_even = done > 1 and math.isclose(spent, first_trip * done)
                    if is_even and self.steps + rest > self.settings.most_steps and not self._has_branched:
                        self.afford(rest)
                self._trips_around = outer * (count - done)
                yield trip
        finally:
            self._trips_around = outer

    @property
    def _has_branched(self) -> bool:
        return any(len(op.written.regions) > 1 or op.written.successors for op in self.reached)

    def checked_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        """Check the shape of a value that is about to be made, and charge for making it."""
        require_sizes(shape)
        if len(shape) > _HIGHEST_RANK:
            raise Exhausted(f"it needs an array of {len(shape)} dimensions")
        count = math.prod(filter(None, shape))
        if count > min(self.settings.most_elements, LARGEST_ARRAY):
            raise Exhausted(f"it needs an array of {count:,} elements")
        self.charge(count)
        return tuple(shape)

    def shape_of(self, type_: Any, dynamic_sizes: Sequence[Value] = ()) -> tuple[int, ...]:
        """The shape of a new value of this type, given the values of its dynamic sizes. A scalar's is empty."""
        if isinstance(type_, VectorType) and not any(type_.scalable):
            return self.checked_shape(type_.shape)
        if isinstance(type_, VectorType):
            scales = (self.settings.vscale if is_scalable else 1 for is_scalable in type_.scalable)
            return self.checked_shape([size * scale for size, scale in zip(type_.shape, scales, strict=True)])
        if not isinstance(type_, _TENSOR_OR_MEMREF):
            return ()
        if type_.shape and None not in type_.shape:
            return self.checked_shape(type_.shape)  # type: ignore[arg-type]
        if (type_.shape or ()).count(None) > len(dynamic_sizes):
            raise unsupported(f"nothing gives the dynamic sizes of a value of the type {type_}")
        sizes = iter(dynamic_sizes)
        return self.checked_shape([self.index(next(sizes)) if size is None else size for size in type_.shape or ()])

    def in_any_order(self, iterations: Sequence[Item]) -> Iterable[Item]:
        """Give iterations whose order the program must not rely on."""
        return reversed(iterations) if self.settings.runs_backwards else iterations

    def decide(self, condition: Any) -> bool:
        """Whether a condition of the domain holds, in every lane."""
        return condition is True or bool(condition.all() if getattr(condition, "ndim", 0) else condition)

    def require_known(self, value: Data, purpose: str) -> None:
        """Require that a value is exact. `purpose` ends the sentence "a poison value ..."."""
        value.known(purpose)

    def concrete(self, value: Data, purpose: str, among: range | None = None) -> Array:
        """The numbers of a value, which must be exact. All numbers outside `among` must have one effect."""
        return value.known(purpose)

    def note_floats(self, op: Operation, array: Array) -> None:
        """Take note that an operation has computed these floats."""

    def require(self, condition: Any, kind: Kind, message: str, misfits: Misfits = ()) -> None:
        """Say that the behaviour is undefined unless the condition holds."""
        if not self.decide(condition):
            raise Undefined(kind, message, misfits)

    def require_if_strict(self, condition: Any, kind: Kind, message: str, misfits: Misfits = ()) -> None:
        """Require a condition only in a strict run, since MLIR's documents leave open whether it is needed."""
        if condition is not True and self.settings.is_strict:
            self.require(condition, kind, message, misfits)

    def switch(self, selector: Data, cases: Iterable[int]) -> int:
        """The number, from 1, of the first case that an integer equals. It is 0 if there is none."""
        self.require_known(selector, "decides a branch")
        return next((n for n, case in enumerate(cases, 1) if self.decide(self.domain.equal(selector.array, case))), 0)

    def branch(self, condition: Data) -> bool:
        """The truth of an `i1`."""
        self.require_known(condition, "decides a branch")
        return not self.decide(self.domain.equal(condition.array, 0))

    def index(self, value: Data, among: range | None = None) -> int:
        """The number of an integer scalar that is used as an index, a size or a bound."""
        if isinstance(value.array, np.int64) and value.marks is EXACT:
            return int(value.array)
        return int(self.concrete(value, "decides an address, a size or a bound", among))

    def indices(self, values: Iterable[Data]) -> list[int]:
        return [self.index(value) for value in values]

    def position(self, indices: Iterable[Data], shaped: Value) -> tuple[int, ...]:
        """The indices of one element of a tensor, which must lie inside it, or of a memref, which checks that."""
        position = tuple(map(self.index, indices, map(range, shaped.shape)))
        if not isinstance(shaped, View):
            require_within(position, shaped.shape)
        return position

    def mixed(self, op: Operation, name: str, dynamic: Iterable[Data], ranges: Sequence[range] = ()) -> list[int]:
        """An attribute's static numbers, with these operands in the places that it marks as dynamic.

        `ranges` may have for each place what `concrete` takes as `among`.
        """
        if DYNAMIC not in (static := op.integers(name)):
            return static
        operands, numbers = iter(dynamic), itertools.zip_longest(static, ranges[: len(static)])
        return [self.index(next(operands), among) if number == DYNAMIC else number for number, among in numbers]
