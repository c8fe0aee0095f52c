"""Mutations that wrap operations in loops and branches, and that splice two functions together."""

from collections.abc import Sequence
from dataclasses import dataclass

from testbench.hunting.corpus.editing import Mutant, NoFit, Point, places_in, with_values
from testbench.hunting.corpus.loops import with_bound
from testbench.hunting.corpus.operations import affine_loop
from testbench.ir.building import new_function
from testbench.ir.tree import CALL, RETURN, Block, Op, Value
from testbench.reducing.edits import free_values

# The lower and upper bounds of new loops, from none of whose trips to several. None is an unknown number.
_BOUNDS = ((0, 2), (0, 3), (0, 4), (1, 6), (0, 1), (0, 0), (2, 2), (3, 1), (0, None), (0, None), (None, None))
_CONDITIONS = ("d0 - 1 >= 0", "2 - d0 >= 0", "d0 == 0", "d0 mod 2 == 0")


@dataclass(frozen=True)
class _Run:
    """Some neighbouring operations of one block, on their way into a region."""

    place: Point
    count: int
    # The values among their results that later operations use. The wrapper's results take over those names.
    escaping: tuple[Value, ...]
    # Their copies for the region, and the values there that stand for the escaping ones.
    inside: tuple[Op, ...]
    yielded: tuple[Value, ...]


def _run(mutant: Mutant) -> _Run:
    place = mutant.place(lambda place: not place.is_terminator and not place.op.name.endswith(".constant"))
    available = len(place.block.operations) - 1 - place.position
    count = min(available, mutant.chance.choice((1, 1, 2, 3, 5, available)))
    operations = place.block.operations[place.position : place.position + count]
    inner = {id(op) for outer in operations for op in outer.walk()}
    used = {value for op in mutant.function.walk() if id(op) not in inner for value in op.operands}
    results = [value for op in operations for value in op.results]
    escaping = tuple(value for value in results if value in used) or tuple(results[-1:])
    names: dict[Value, Value] = {}
    inside = mutant.copied(operations, names)
    return _Run(place, count, escaping, tuple(inside), tuple(names[value] for value in escaping))


def _replace_run(mutant: Mutant, run: _Run, new: Sequence[Op]) -> None:
    operations, start = run.place.block.operations, run.place.position
    mutant.refill(run.place, [*operations[:start], *new, *operations[start + run.count :]])
    mutant.newest = new[-1]


def _region(operations: Sequence[Op], end: str, passed: Sequence[Value], *arguments: Value) -> tuple[Block]:
    return (Block("^bb0", arguments, (*operations, Op(end, operands=tuple(passed)))),)


def loop(mutant: Mutant) -> None:
    """Wrap some operations in a loop, which carries their results, and whose counter may take an index's place."""
    run, added = _run(mutant), list[Op]()
    lower, upper = (
        mutant.fresh("index") if bound is None else mutant.constant(bound, "index", added)
        for bound in mutant.chance.choice(_BOUNDS)
    )
    stride = mutant.chance.choice((1, 1, 1, 2, 3))
    counter, step = mutant.fresh("index"), mutant.constant(stride, "index", added)
    free, inner_names = free_values(run.inside), {}
    if (indices := [value for value in free if value.type == "index"]) and mutant.chance.random() < 0.6:
        inner_names[mutant.chance.choice(indices)] = counter
    initial, carried = [], [mutant.fresh(value.type) for value in run.escaping]
    for argument in carried:
        # Where an operand has a result's type, each trip can go on from the result of the one before.
        operands = [value for value in free if value.type == argument.type and value not in inner_names]
        if operands and mutant.chance.random() < 0.7:
            initial.append(mutant.chance.choice(operands))
            inner_names[initial[-1]] = argument
        else:
            initial.append(mutant.value(run.place, argument.type, added))
    body = [with_values(op, lambda value: inner_names.get(value, value)) for op in run.inside]
    region = _region(body, "scf.yield", run.yielded, counter, *carried)
    wrapper = Op("scf.for", run.escaping, (lower, upper, step, *initial), regions=(region,))
    form = mutant.chance.choices(("scf", "affine", "while"), (4, 4, 1.5))[0]
    if form == "affine":
        wrapper = _with_constant_bounds(affine_loop(wrapper, stride), added)
    _replace_run(mutant, run, [*added, _as_while(mutant, wrapper) if form == "while" else wrapper])


def _with_constant_bounds(loop: Op, constants: Sequence[Op]) -> Op:
    """The `affine.for` with each bound that is one of these constants written into its map, as people write them."""
    numbers = {op.results[0]: str(op.get("value")).partition(" ")[0] for op in constants}
    for side, bound in zip(("lower", "upper"), loop.operands[:2], strict=True):
        loop = with_bound(loop, side, f"() -> ({numbers[bound]})") if bound in numbers else loop
    return loop


def _as_while(mutant: Mutant, loop: Op) -> Op:
    lower, upper, step, *initial = loop.operands
    counter, *carried = loop.blocks[0].arguments
    *body, end = loop.body
    tested = [mutant.fresh(value.type) for value in (counter, *carried)]
    goes_on, following = mutant.fresh("i1"), mutant.fresh("index")
    is_less = Op("arith.cmpi", (goes_on,), (tested[0], upper), ("predicate = 2 : i64",))
    before = _region([is_less], "scf.condition", [goes_on, *tested], *tested)
    body.append(Op("arith.addi", (following,), (counter, step)))
    after = _region(body, "scf.yield", [following, *end.operands], counter, *carried)
    return Op("scf.while", (mutant.fresh("index"), *loop.results), (lower, *initial), regions=(before, after))


def branch(mutant: Mutant) -> None:
    run, added = _run(mutant), list[Op]()
    others = [mutant.value(run.place, value.type, added) for value in run.escaping]
    form = mutant.chance.choices(("scf.if", "affine.if", "scf.index_switch", "scf.execute_region"), (6, 2, 1, 1))[0]
    end = "affine.yield" if form == "affine.if" else "scf.yield"
    regions = [_region(run.inside, end, run.yielded), _region((), end, others)]
    wrapper = Op(form, run.escaping, regions=tuple(regions[:1]))
    if form != "scf.execute_region":
        mutant.chance.shuffle(regions)
        tested = mutant.value(run.place, "i1" if form == "scf.if" else "index", added)
        properties = {
            "affine.if": (f"condition = affine_set<(d0) : ({mutant.chance.choice(_CONDITIONS)})>",),
            "scf.index_switch": (f"cases = array<i64: {mutant.chance.randrange(3)}>",),
        }
        wrapper = Op(form, run.escaping, (tested,), properties.get(form, ()), regions=tuple(regions))
    _replace_run(mutant, run, [*added, wrapper])


def outline(mutant: Mutant) -> None:
    """Move some operations into a private function, and call it."""
    run = _run(mutant)
    passed = free_values(run.inside)
    parameters = {value: mutant.fresh(value.type) for value in passed}
    body = [with_values(op, lambda value: parameters.get(value, value)) for op in run.inside]
    name = f"outlined{len(mutant.root.body)}"
    _replace_run(mutant, run, [Op(CALL, run.escaping, tuple(passed), (f"callee = @{name}",))])
    mutant.add_callee(new_function(name, parameters.values(), [*body, Op(RETURN, operands=run.yielded)]))


def splice(mutant: Mutant) -> None:
    """Insert some operations of another function, or its whole body, on values of this one."""
    start = mutant.one_of([place for place in places_in(mutant.donor) if not place.is_terminator])
    count = mutant.chance.choice((1, 2, 4, len(start.block.operations)))
    taken = start.block.operations[0 if count > 4 else start.position : -1][:count]
    # The functions and the globals that the operations name stay behind.
    if any("@" in entry for outer in taken for op in outer.walk() for entry in op.properties):
        raise NoFit
    constants = {op.results[0]: op for op in mutant.donor.walk() if op.name == "arith.constant"}
    taken = (*(constants[value] for value in free_values(taken) if value in constants), *taken)
    place, added = mutant.place(), list[Op]()
    names = {value: mutant.value(place, value.type, added) for value in free_values(taken)}
    mutant.insert(place, [*added, *mutant.copied(taken, names)])
