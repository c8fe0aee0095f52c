"""Reduction passes that remove operations, regions and blocks. Each gives the edits that are worth a try."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

from testbench.ir.building import replaced
from testbench.ir.tree import FUNCTION, RETURN, Block, Op, Region
from testbench.reducing.edits import Mender, callers, substituted, swapped, without_orphans

# An edit is a function that makes the new tree, because most edits are never tried.
Edit: TypeAlias = Callable[[], Op]


def removable_at(root: Op, depth: int) -> list[Op]:
    """The operations at this depth that may be removed, the last first, because nothing depends on those."""
    level = [root]
    for _ in range(depth + 1):
        level = [child for op in level for child in op.removable_children()]
    return level[::-1]


def chunks(root: Op, mender: Mender, depth: int, size: int) -> Iterator[Edit]:
    """Yield edits that each delete `size` neighbouring operations at this depth."""
    level = removable_at(root, depth)
    for start in range(0, len(level), size):
        for reuse in (not mender.adds_parameters, mender.adds_parameters):
            yield functools.partial(mender.deleted, root, level[start : start + size], reuse=reuse)


def with_their_inputs(root: Op, mender: Mender) -> Iterator[Edit]:
    """Yield edits that each delete one operation, together with all that only it used."""

    def edit(op: Op, reuse: bool) -> Op:
        return without_orphans(mender.deleted(root, [op], reuse=reuse), root)

    for op in reversed([child for parent in root.walk() for child in parent.removable_children() if child.operands]):
        yield from (functools.partial(edit, op, reuse) for reuse in (True, False))


def hoisted_regions(root: Op, mender: Mender) -> Iterator[Edit]:
    """Yield edits that each replace a loop, a branch or a nested module with its body."""

    def edit(op: Op, block: Block) -> Op:
        *body, terminator = block.operations
        # What a loop carries comes last among its operands, its arguments and its yield alike.
        pairs = [*zip(block.arguments[::-1], op.operands[::-1], strict=False)]
        pairs += zip(op.results[::-1], terminator.operands[::-1], strict=False)
        pairs += zip(block.arguments[:1], op.operands[:1], strict=False)
        fitting = {old: new for old, new in pairs if old.type == new.type}
        return mender.mended(substituted(swapped(root, op, *body), fitting))

    for op in root.walk():
        if op.name == "builtin.module" and op is not root:
            yield functools.partial(swapped, root, op, *op.body)
        elif op is not root and op.name != FUNCTION:
            yield from (functools.partial(edit, op, r[0]) for r in op.regions if len(r) == 1 and r[0].operations)


def emptied_regions(root: Op, _: Mender) -> Iterator[Edit]:
    for op in root.walk():
        for number, region in enumerate(op.regions):
            if region and op is not root:
                yield functools.partial(swapped, root, op, _with_region(op, number, ()))


def inlined_calls(root: Op, _: Mender) -> Iterator[Edit]:
    def edit(function: Op, call: Op) -> Op:
        block = function.blocks[0]
        *body, terminator = block.operations
        moved = replaced(root, {id(call): body, id(function): ()})
        pairs = zip((*block.arguments, *call.results), (*call.operands, *terminator.operands), strict=True)
        return substituted(moved, dict(pairs))

    for function in (op for op in root.walk() if op.name == FUNCTION and len(op.blocks) == 1):
        if len(calls := callers(root, function)) == 1 and function.body[-1].name == RETURN:
            yield functools.partial(edit, function, calls[0])


def fewer_blocks(root: Op, mender: Mender) -> Iterator[Edit]:
    for op in root.walk():
        if op.name == "cf.cond_br":
            yield from (functools.partial(swapped, root, op, branch) for branch in _either_way(op))
        for number, region in enumerate(op.regions):
            yield from (functools.partial(_without_block, root, op, number, block, mender) for block in region[1:])


def _either_way(branch: Op) -> list[Op]:
    """The two unconditional branches that could replace a `cf.cond_br`."""
    split = 1 + branch.segment_sizes[1]
    sides = zip((branch.operands[1:split], branch.operands[split:]), branch.successors, strict=True)
    return [Op("cf.br", operands=operands, successors=(label,)) for operands, label in sides]


def _without_block(root: Op, op: Op, number: int, doomed: Block, mender: Mender) -> Op:
    """The tree without the block `doomed` in region `number` of `op`.

    If just one block jumps to it, unconditionally, its operations join that block. Otherwise they are deleted.
    """
    blocks = [block for block in op.regions[number] if block is not doomed]
    jumping = [block for block in blocks if doomed.label in block.operations[-1].successors]
    passed = {}
    if len(jumping) == 1 and (jump := jumping[0].operations[-1]).name == "cf.br":
        joined = replace(jumping[0], operations=(*jumping[0].operations[:-1], *doomed.operations))
        blocks = [joined if block is jumping[0] else block for block in blocks]
        passed = dict(zip(doomed.arguments, jump.operands, strict=True))
    return mender.mended(substituted(swapped(root, op, _with_region(op, number, tuple(blocks))), passed))


def _with_region(op: Op, number: int, region: Region) -> Op:
    return replace(op, regions=(*op.regions[:number], region, *op.regions[number + 1 :]))
