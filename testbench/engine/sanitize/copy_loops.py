"""Counting the copies that have become loads and stores, as `linalg.copy` does.

All the code that one operation is lowered to has that operation's location. So the operation was a copy if a store
at its location writes what a load there has just read, at the same indices of the loops there.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from mlir import ir

from testbench.engine.context import select
from testbench.engine.sanitize.editor import Editor, producer, stored_size
from testbench.engine.sanitize.roots import OFFSET, root_of

_INDEX_ARITHMETIC = (OFFSET, "llvm.add", "llvm.sub", "llvm.mul")


def count_copy_loops(editor: Editor, function: Any, stores: Sequence[Any]) -> None:
    """Count a copy's bytes at each of its stores, and the copy itself wherever the function enters its loops."""
    # A function that a pass has made, such as the sparsifier's sort, has one location throughout.
    copying = [store for store in stores if store.location != function.location and _copies(store)]
    if not copying:
        return
    stores_in = {block: _stores_in(block) for block in function.regions[0].blocks}
    pending = [(block, store) for block, own in stores_in.items() for store in own if store in copying]
    while pending:
        block, first = pending[0]
        loops = _loops_around(block, first.location)
        together = [one for each in loops or [block] for one in stores_in[each] if one.location == first.location]
        pending = [(each, store) for each, store in pending if store not in together]
        # A sparse kernel may move some elements and compute others.
        if loops and not all(store in copying for store in together):
            continue
        outside = (_terminator(each) for each in stores_in if each not in loops)
        entrances = [end for end in outside if loops.intersection(end.successors)]
        for place in entrances or [first]:
            _count(editor, place, copies=1, size=0)
        for store in (store for store in together if store in copying):
            _count(editor, store, copies=0, size=stored_size(str(store.operands[0].type)))


def _count(editor: Editor, before: Any, *, copies: int, size: int) -> None:
    with ir.InsertionPoint(before):
        editor.call("count_copy", editor.number(copies), editor.number(size))


def _copies(store: Any) -> bool:
    value, location = store.operands[0], store.location
    # The repair of narrow integers goes through a byte.
    while cast := producer(value, "llvm.zext") or producer(value, "llvm.trunc"):
        value = cast.operands[0]
    load = producer(value, "llvm.load")
    if not load or load.location != location or value.type != store.operands[0].type or "ptr" in str(value.type):
        return False
    addresses = load.operands[0], store.operands[1]
    # A lowering may pass values through stack buffers of its own.
    scratch = (producer(root_of(address, through_descriptors=True), "llvm.alloca") for address in addresses)
    if location == ir.Location.unknown() or any(one and one.location == location for one in scratch):
        return False
    read, written = (list(dict.fromkeys(_variables_in(address))) for address in addresses)
    counters = [[one for one in variables if _is_a_counter(one, location)] for variables in (read, written)]
    has_no_loop_to_show = not (read or written) or str(value.type).startswith("vector<")
    return counters[0] == counters[1] and bool(counters[0] or has_no_loop_to_show)


def _variables_in(value: Any) -> Iterator[Any]:
    """The integers other than constants from which an address is computed, from its outermost index on."""
    if step := next(filter(None, (producer(value, name) for name in _INDEX_ARITHMETIC)), None):
        for operand in step.operands:
            yield from _variables_in(operand)
    elif isinstance(value.type, ir.IntegerType) and not producer(value, "llvm.mlir.constant"):
        yield value


def _is_a_counter(value: Any, location: Any) -> bool:
    return isinstance(value.owner, ir.Block) and _terminator(value.owner).location == location


def _terminator(block: Any) -> Any:
    return block.operations[len(block.operations) - 1].operation


def _stores_in(block: Any) -> list[Any]:
    return [store for op in block.operations for store in select(op.operation, lambda name: name == "llvm.store")]


def _loops_around(block: Any, location: Any) -> set[Any]:
    """The blocks of the nest of loops at this location that holds the block. There are none outside such a loop."""
    return {other for other in _reached(block, location) if block in _reached(other, location)}


def _reached(start: Any, location: Any) -> set[Any]:
    """The blocks to which branches at this location lead from a block."""
    found: set[Any] = set()
    pending = [start]
    while pending:
        if (end := _terminator(pending.pop())).location == location:
            pending += (new := set(end.successors) - found)
            found |= new
    return found
