"""Reduction passes that remove parameters, results, loop-carried values and attributes."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from testbench.ir.brackets import split_list
from testbench.ir.building import replaced, rewritten
from testbench.ir.tree import FUNCTION, RETURN, Block, Op, function_type
from testbench.reducing.edits import Mender, callers, substituted, swapped, used, with_entry
from testbench.reducing.operations import Edit

Item = TypeVar("Item")


def _without(items: Sequence[Item], *positions: int) -> tuple[Item, ...]:
    return tuple(item for position, item in enumerate(items) if position not in positions)


def _functions(root: Op) -> list[Op]:
    return [op for op in root.walk() if op.name == FUNCTION and op.blocks]


def unused_parameters(root: Op, _: Mender) -> Iterator[Edit]:
    def edit(function: Op, *positions: int) -> Op:
        calls = {id(op): [replace(op, operands=_without(op.operands, *positions))] for op in callers(root, function)}
        new = with_entry(function, _without(function.blocks[0].arguments, *positions))
        return replaced(root, calls | {id(function): [new]})

    for function in _functions(root):
        needed = used(function)
        unused = [n for n, argument in enumerate(function.blocks[0].arguments) if argument not in needed]
        if len(unused) > 1:
            yield functools.partial(edit, function, *unused)
        yield from (functools.partial(edit, function, position) for position in unused)


def merged_parameters(root: Op, _: Mender) -> Iterator[Edit]:
    """Yield edits that each replace the uses of a parameter with the first parameter of the same type."""
    for function in _functions(root):
        needed, first = used(function), {value.type: value for value in reversed(function.blocks[0].arguments)}
        for argument in (a for a in function.blocks[0].arguments if a in needed and a != first[a.type]):
            yield functools.partial(substituted, root, {argument: first[argument.type]})


def merged_constants(root: Op, _: Mender) -> Iterator[Edit]:
    """Yield edits that each leave one of the equal constants of a function, at its start."""

    def edit(function: Op, first: Op, *others: Op) -> Op:
        without = replaced(function, {id(op): () for op in (first, *others)})
        merged = swapped(root, function, with_entry(without, function.blocks[0].arguments, [first]))
        return substituted(merged, {op.results[0]: first.results[0] for op in others})

    for function in _functions(root):
        by_value: dict[str | None, list[Op]] = {}
        for op in (op for op in function.walk() if op.name == "arith.constant"):
            by_value.setdefault(op.get("value"), []).append(op)
        yield from (functools.partial(edit, function, *equal) for equal in by_value.values() if len(equal) > 1)


def fewer_results(root: Op, mender: Mender) -> Iterator[Edit]:
    def edit(function: Op, *positions: int) -> Op:
        def returning_less(op: Op) -> list[Op] | None:
            return [replace(op, operands=_without(op.operands, *positions))] if op.name == RETURN else None

        calls = {id(op): [replace(op, results=_without(op.results, *positions))] for op in callers(root, function)}
        type_ = function_type(function.signature[0], _without(function.signature[1], *positions))
        new = rewritten(function, returning_less).with_property("function_type", type_)
        return mender.mended(replaced(root, calls | {id(function): [new]}))

    for function in _functions(root):
        positions = range(len(function.signature[1]))
        if len(positions) > 1:
            yield functools.partial(edit, function, *positions)
        yield from (functools.partial(edit, function, position) for position in positions)


def fewer_yields(root: Op, mender: Mender) -> Iterator[Edit]:
    """Yield edits that each remove one result of a `for` or an `if`."""

    def edit(op: Op, position: int) -> Op:
        def block(old: Block) -> Block:
            *body, last = old.operations
            last = replace(last, operands=_without(last.operands, position))
            return Block(old.label, _without(old.arguments, position + 1), (*body, last))

        new = replace(op.with_blocks(block), results=_without(op.results, position))
        if not op.name.endswith(".for"):
            return mender.mended(swapped(root, op, new))
        # The initial values come after the bounds and the step.
        operand = len(op.operands) - len(op.results) + position
        if op.name == "affine.for":
            lower, upper, carried = op.segment_sizes
            new = new.with_segment_sizes(lower, upper, carried - 1)
        initial = op.operands[operand]
        looping = swapped(root, op, replace(new, operands=_without(op.operands, operand)))
        return substituted(
            looping, dict.fromkeys((op.results[position], op.blocks[0].arguments[position + 1]), initial)
        )

    for op in (op for op in root.walk() if op.name in ("scf.for", "scf.if", "affine.for", "affine.if")):
        yield from (functools.partial(edit, op, position) for position in range(len(op.results)))


def unused_linalg_inputs(root: Op, _: Mender) -> Iterator[Edit]:
    def edit(op: Op, position: int, inputs: int) -> Op:
        body = replace(op.blocks[0], arguments=_without(op.blocks[0].arguments, position))
        new = replace(op, operands=_without(op.operands, position), regions=((body,),))
        maps = _without(split_list(str(op.get("indexing_maps"))[1:-1]), position)
        new = new.with_property("indexing_maps", f"[{', '.join(maps)}]")
        return swapped(root, op, new.with_segment_sizes(inputs - 1, len(op.operands) - inputs))

    for op in (op for op in root.walk() if op.name == "linalg.generic"):
        inputs = op.segment_sizes[0]
        unused = (n for n, argument in enumerate(op.blocks[0].arguments[:inputs]) if argument not in used(op))
        yield from (functools.partial(edit, op, position, inputs) for position in unused)


# Without these, the verifier always refuses.
_ESSENTIAL = ("function_type", "sym_name", "callee", "value", "operandSegmentSizes", "indexing_maps", "iterator_types")


def fewer_attributes(root: Op, _: Mender) -> Iterator[Edit]:
    def edit(op: Op, entry: str) -> Op:
        properties, attributes = (tuple(e for e in entries if e != entry) for entries in (op.properties, op.attributes))
        new = replace(op, properties=properties, attributes=attributes)
        return new if op is root else swapped(root, op, new)

    for op in root.walk():
        for entry in (*op.attributes, *op.properties):
            # A default, such as fastmath<none>, would only come back.
            if entry.partition(" = ")[0] not in _ESSENTIAL and not entry.endswith("<none>"):
                yield functools.partial(edit, op, entry)
