"""The parts of an input that stay numbers in a proof, and so are gone through one by one: sizes, sparsity patterns,
strides, `vscale` and the overlap of buffers.
"""

import contextlib
import itertools
import math
from collections.abc import Collection, Hashable, Iterator

from testbench.errors import Halt
from testbench.interpret.dialects.linalg.loops import indexing_maps
from testbench.interpret.memory import layout_of
from testbench.interpret.program import Operation
from testbench.interpret.sparse import is_sparse
from testbench.ir.affine import Dimension
from testbench.ir.types import Extents, MemRefType, TensorType, Type
from testbench.model.comparison import Overlap, Trial
from testbench.refinement.aliasing import pairs_that_may_overlap, shifted_by
from testbench.refinement.inputs import Inputs, argument_name
from testbench.refinement.subject import Subject
from testbench.solving.solver import NoProof, Obstacle

# A dimension of a value, a loop of an operation, or as an int the size itself.
Extent = Hashable

_MOST_STORED_OR_NOT = 12


class Bounds:
    def __init__(self, source: Subject, result: Subject, inputs: Inputs, *, finite: bool) -> None:
        self._inputs, self._types = inputs, source.function.function_type.inputs
        self._first = Trial(finite=finite)
        tied, names = _tied_extents(source.function), source.function.regions[0][0].arguments
        # For each of the inputs' parameters, the number that it must be, or the extent that it must be equal to.
        self._extents = [tied.find((names[one.argument], one.place)) if one.is_size else 0 for one in inputs.parameters]
        self._free = list(dict.fromkeys(one for one in self._extents if not isinstance(one, int)))
        self._sparse = [position for position, type_ in enumerate(self._types) if is_sparse(type_)]
        has_open_layout = any(map(_has_an_open_layout, (*self._types, *result.function.function_type.inputs)))
        # These are fields of a Trial, each with its values and with the words for that bound.
        self._choices = {
            field: choice
            for field, applies, *choice in (
                ("gap", has_open_layout, (0, 1), "dynamic strides and offsets that skip at most 1 element"),
                ("vscale", source.is_scalable or result.is_scalable, (1, 2), "vscale up to 2"),
                (
                    "reverses_parallel_loops",
                    _has_a_new_order(source, result),
                    (False, True),
                    "parallel loops in order or reversed",
                ),
            )
            if applies
        }

    @property
    def has_free_sizes(self) -> bool:
        return bool(self._free)

    def in_words(self, bound: int) -> list[str]:
        words = [f"dynamic sizes up to {bound}"] if self._free else []
        words += ["every sparsity pattern"] if self._sparse else []
        return words + [str(phrase) for _, phrase in self._choices.values()]

    def trials(self, bound: int, most: float) -> list[Trial]:
        """Every trial within the bound. It raises NoProof if there are more than `most`."""
        trials = list(itertools.islice(self._trials(bound), max(int(most), 0) + 1))
        if len(trials) > most:
            raise NoProof(Obstacle.TOO_LARGE)
        return trials

    def _trials(self, bound: int) -> Iterator[Trial]:
        for sizes in itertools.product(range(bound + 1), repeat=len(self._free)):
            size_of = dict(zip(self._free, sizes, strict=True))
            numbers = tuple(one if isinstance(one, int) else size_of[one] for one in self._extents)
            counts = [math.prod(self._inputs.shape_of(position, numbers)) for position in self._sparse]
            if sum(counts) > _MOST_STORED_OR_NOT:
                raise NoProof(Obstacle.TOO_LARGE)
            masks = itertools.product(*(range(1 << count) for count in counts))
            others = itertools.product(*(values for values, _ in self._choices.values()))
            for stored, values in itertools.product(masks, others):
                patterns = tuple(zip(map(argument_name, self._sparse), stored, strict=True))
                chosen = dict(zip(self._choices, values, strict=True))
                yield self._first._replace(numbers=numbers, patterns=patterns, **chosen)  # type: ignore[arg-type]


def every_overlap(source: Subject, written: Collection[int], shapes: Inputs) -> list[Overlap] | None:
    """All the ways in which arguments can overlap where that matters, or None if there are too many to go through."""
    pairs = pairs_that_may_overlap(source, written)
    if len(pairs) != 1:
        return None if pairs else []
    types = [source.function.function_type.inputs[position] for position in pairs[0]]
    if any(not isinstance(one, MemRefType) or one.layout or one.shape is None or None in one.shape for one in types):
        return None
    first, second = (math.prod(shapes.shape_of(position, ())) for position in pairs[0])
    return [shifted_by(shift, *pairs[0]) for shift in range(1 - second, first)]


def _has_an_open_layout(type_: Type) -> bool:
    layout = layout_of(type_) if isinstance(type_, MemRefType) else None
    return layout is not None and None in (layout.offset, *layout.strides)


def _has_a_new_order(source: Subject, result: Subject) -> bool:
    """Whether the result alone has parallel loops whose order could show even without a race."""
    has_effects = any(word in result.text for word in ("atomic", "print", "reduce.return"))
    has_reductions = any(op.name == "affine.parallel" and op.results for op in result.operations)
    return (has_effects or has_reductions) and result.has_parallel_loops and not source.has_parallel_loops


class _Ties:
    """Sets of extents that must be equal. A set that has a number is known by that."""

    def __init__(self) -> None:
        self._parents: dict[Extent, Extent] = {}

    def find(self, extent: Extent) -> Extent:
        while extent in self._parents:
            extent = self._parents[extent]
        return extent

    def tie(self, one: Extent, other: Extent) -> None:
        one, other = sorted(map(self.find, (one, other)), key=lambda extent: isinstance(extent, int))
        if one != other and not isinstance(one, int):
            self._parents[one] = other


def _tied_extents(function: Operation) -> _Ties:
    """The sizes that operations which always run need to be equal. Most other combinations are then never tried."""
    ties = _Ties()
    for op in function.regions[0][0].body:
        for name, shape, loops in zip(
            (*op.operands, *op.results), _shapes_of_values(op), loops_of_values(op), strict=False
        ):
            for axis, (size, loop) in enumerate(zip(shape, loops, strict=False)):
                if isinstance(loop, Dimension):
                    ties.tie((name, axis) if size is None else size, (op, loop))
    return ties


def _shapes_of_values(op: Operation) -> list[Extents]:
    types = (*op.operand_types, *op.result_types)
    return [type_.shape or () if isinstance(type_, TensorType | MemRefType) else () for type_ in types]


def loops_of_values(op: Operation) -> list[tuple[object, ...]]:
    """For each operand and then each result, what indexes its dimensions. There are none for most operations."""
    if op.name == "memref.copy" or op.name.startswith(("arith.", "math.")):
        return [tuple(map(Dimension, range(len(shape)))) for shape in _shapes_of_values(op)]
    with contextlib.suppress(Halt):
        if op.name.startswith("linalg.") and op.regions:
            loops: list[tuple[object, ...]] = [one.results for one in indexing_maps(op)]
            return loops + loops[len(loops) - len(op.results) :]
    return []
