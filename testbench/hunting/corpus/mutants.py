"""Making a mutant: a few mutations, and then a function that shows what it computes."""

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from testbench.hunting.corpus import arithmetic, attributes, loops, operations, preconditions, structure
from testbench.hunting.corpus.editing import Mutant, NoFit, Point, function_named
from testbench.hunting.corpus.survey import Program
from testbench.ir.building import replaced, with_function_body
from testbench.ir.generic import parse_generic
from testbench.ir.tree import RETURN, Value, printed
from testbench.reducing.edits import callers, used

MUTATIONS: dict[Callable[[Mutant], None], float] = {
    arithmetic.sibling: 8,
    arithmetic.new_steps: 8,
    arithmetic.step_in_between: 9,
    attributes.constant: 8,
    attributes.number: 8,
    attributes.predicate: 4,
    attributes.flag: 4,
    attributes.affine_map: 5,
    attributes.shape: 6,
    attributes.element_type: 4,
    attributes.vector_types: 2,
    loops.statement: 14,
    loops.nest: 16,
    loops.bound: 14,
    loops.carried: 10,
    loops.unknown_subscript: 6,
    loops.scratch_buffer: 3,
    operations.operand: 9,
    operations.swap: 4,
    operations.repeat: 6,
    operations.move: 4,
    operations.delete: 2,
    operations.access: 8,
    operations.affine_form: 3,
    preconditions.fewer_flags: 8,
    preconditions.permutation: 4,
    preconditions.equal_sizes: 3,
    preconditions.related_constant: 9,
    preconditions.uneven_constant: 3,
    preconditions.unknown_operand: 7,
    preconditions.ranged_operand: 7,
    preconditions.masked: 7,
    preconditions.other_width: 6,
    preconditions.second_use: 4,
    preconditions.write_in_between: 9,
    preconditions.alias: 3,
    structure.loop: 9,
    structure.branch: 5,
    structure.outline: 2,
    structure.splice: 6,
}
_DRAWS_FOR_A_MUTANT = 20
_MOST_NEW_RESULTS = 4
_SHOWABLE = ("tensor<", "vector<", "complex<", "i", "f", "bf")


def mutants(
    parent: Program, donor: Program, chance: random.Random, steps: Sequence[int] = (4, 3, 2, 1)
) -> Iterator[Program]:
    """Yield mutants of the parent without end. Many do not verify. `steps` weighs one mutation, two and so on."""
    root, _ = parse_generic(parent.text)
    donated = function_named(parse_generic(donor.text)[0], donor.entry)
    while True:
        mutant = Mutant(root, parent.entry, donated, chance)
        wanted = 1 + chance.choices(range(len(steps)), steps)[0]
        for mutate in chance.choices(list(MUTATIONS), list(MUTATIONS.values()), k=_DRAWS_FOR_A_MUTANT):
            before = mutant.root
            try:
                mutate(mutant)
                wanted -= 1
            # An earlier mutation may have made the text of a type that is none.
            except (NoFit, ValueError):
                mutant.root = before
            if not wanted:
                break
        for show in (_show_buffers, _record_an_unused_value, _return_unused_values):
            with contextlib.suppress(NoFit):
                show(mutant)
        yield Program(printed(mutant.finished()), parent.entry)


def _show_buffers(mutant: Mutant) -> None:
    """Make parameters of some buffers that the function allocates, if it gives its caller nothing else to see."""
    function = mutant.function
    if function.signature[1] or any(type_.startswith("memref<") for type_ in function.signature[0]):
        raise NoFit
    freed = {value for op in function.walk() if op.name == "memref.dealloc" for value in op.operands}
    own = [op for op in function.body if op.name in ("memref.alloc", "memref.alloca") and op.results[0] not in freed]
    shown = [mutant.one_of(own), *(op for op in own if mutant.chance.random() < 0.6)]
    mutant.root = replaced(mutant.root, dict.fromkeys(map(id, shown), ()))


def _record_an_unused_value(mutant: Mutant) -> None:
    """Store a value that a loop computes and drops, as tests often do with the one that they are about."""
    needed = used(mutant.function)

    def unused_before(place: Point) -> list[Value]:
        computed = (value for op in place.block.operations if op.operands for value in op.results)
        return [value for value in computed if value not in needed and loops.can_be_recorded(value)]

    place = mutant.place(lambda place: place.is_terminator and place.owner.name in loops.LOOPS and unused_before(place))
    mutant.insert(place, loops.recorded(mutant, place, mutant.one_of(unused_before(place))), redirects=False)


def _return_unused_values(mutant: Mutant) -> None:
    """Make the function return values that it only computes, since a wrong one shows only if a caller sees it."""
    function = mutant.function
    if len(function.blocks) != 1 or function.get("res_attrs") or callers(mutant.root, function):
        raise NoFit
    *body, end = function.body
    needed = used(function)
    computed = [value for op in body if op.operands or op.regions for value in op.results]
    unused = [value for value in computed if value not in needed and value.type.startswith(_SHOWABLE)]
    if end.name != RETURN or not unused:
        raise NoFit
    end = replace(end, operands=(*end.operands, *mutant.chance.sample(unused, min(len(unused), _MOST_NEW_RESULTS))))
    mutant.put(function, with_function_body(function, [*body, end]))
