"""Reduction passes for a wrong result, which cut away all that comes after a value or all that leads up to one.

A computation is mostly one long chain, in which deleting a link at a time takes many tries, and a zero in the place of
a link hides most wrong results.
"""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from testbench.ir.building import constant, constant_op, new_function, with_function_body
from testbench.ir.tree import CALL, FUNCTION, RETURN, Op, Value
from testbench.reducing.edits import Mender, callers, swapped, used, without_orphans
from testbench.reducing.operations import Edit

# Unlike 0 and 1, this changes a sum, a product and a power alike.
_STAND_IN = 3


def chains(root: Op) -> Iterator[tuple[Op, list[Op]]]:
    """Yield each function of one block with its links, which are the operations that compute one value from others."""
    for function in (op for op in root.walk() if op.name == FUNCTION and len(op.blocks) == 1):
        yield function, [op for op in function.removable_children() if op.operands and len(op.results) == 1]


def earlier_result(root: Op, _: Mender, size: int) -> Iterator[Edit]:
    """Yield edits that each end an entry `size` links sooner, and return the value that it has there.

    An entry without results prints that value, so that stock `mlir-runner` can still run it.
    """

    def edit(function: Op, last: Op) -> Op:
        end = next(position for position, op in enumerate(function.body) if op is last) + 1
        printing = [Op("vector.print", operands=last.results), Op(RETURN)]
        ending = [Op(RETURN, operands=last.results)] if function.signature[1] else printing
        properties = tuple(entry for entry in function.properties if not entry.startswith("res_attrs = "))
        new = with_function_body(replace(function, properties=properties), [*function.body[:end], *ending])
        return without_orphans(swapped(root, function, new), root)

    for function, links in chains(root):
        if len(links) <= size or callers(root, function):
            continue
        if function.signature[1] or not links[-1 - size].results[0].type.startswith(("tensor", "memref", "!")):
            yield functools.partial(edit, function, links[-1 - size])


def constant_links(root: Op, _: Mender) -> Iterator[Edit]:
    """Yield edits that each put a constant in the place of a link and of all that only it used, the last link first."""

    def edit(op: Op, stand_in: Op) -> Op:
        return without_orphans(swapped(root, op, stand_in), root)

    for _function, links in chains(root):
        for op in reversed(links):
            if stand_in := constant(op.results[0], _STAND_IN):
                yield functools.partial(edit, op, stand_in)


def seen_values(root: Op, _: Mender, seen: Mapping[int, Sequence[str]]) -> Iterator[Edit]:
    """Yield edits that each put what an operation gave in its place, the largest operation first.

    `seen` has the attributes of those constants, by the operation's position in the tree.
    """

    def edit(op: Op, attributes: Sequence[str]) -> Op:
        needed = used(root)
        pairs = zip(op.results, attributes, strict=True)
        constants = (constant_op(value, text) for value, text in pairs if value in needed)
        return without_orphans(swapped(root, op, *constants), root)

    found = [
        (op, seen[n])
        for n, op in enumerate(root.walk())
        if n in seen and (op.operands or op.regions or op.name == CALL)
    ]
    found.sort(key=lambda one: sum(1 for _ in one[0].walk()))
    for op, attributes in reversed(found):
        yield functools.partial(edit, op, attributes)
        if op.regions:
            yield functools.partial(_behind_a_call, root, op, attributes)


def _behind_a_call(root: Op, op: Op, attributes: Sequence[str]) -> Op:
    """The tree with a call that gives these constants in place of `op`, for a fault that folding them would hide."""
    name = f"value_{op.results[0].name[1:]}"
    values = tuple(Value(f"{result.name}_seen", result.type) for result in op.results)
    function = new_function(name, (), [*map(constant_op, values, attributes), Op(RETURN, operands=values)])
    called = without_orphans(swapped(root, op, Op(CALL, op.results, properties=(f"callee = @{name}",))), root)
    return called.with_body([function, *called.body])
