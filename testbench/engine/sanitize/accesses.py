"""Putting a check before each access to memory."""

import math
import re
from collections.abc import Sequence
from typing import Any

from mlir import ir

from testbench.engine.sanitize import runtime
from testbench.engine.sanitize.editor import Editor, after, producer, stored_size
from testbench.engine.sanitize.poison import poison_stack_buffer
from testbench.engine.sanitize.roots import OFFSET, escapes, root_of

# For each plain access: which operand is the address, and whether the operation writes.
_PLAIN = {"llvm.load": (0, False), "llvm.store": (1, True), "llvm.atomicrmw": (0, True), "llvm.cmpxchg": (0, True)}
# For each masked access: the address operand, whether it writes, and how its lanes lie. The next operand is the mask.
_MASKED = {
    "llvm.intr.masked.load": (0, False, "contiguous"),
    "llvm.intr.masked.store": (1, True, "contiguous"),
    "llvm.intr.masked.expandload": (0, False, "packed"),
    "llvm.intr.masked.compressstore": (1, True, "packed"),
    "llvm.intr.masked.gather": (0, False, "scattered"),
    "llvm.intr.masked.scatter": (1, True, "scattered"),
}
# For each operation on a range of bytes: how many of its first operands are addresses. It writes through the first.
_BULK = {"llvm.intr.memcpy": 2, "llvm.intr.memmove": 2, "llvm.intr.memset": 1}
# A device moves at most this many bytes with one instruction.
_WIDEST_ACCESS = 16
OPERATIONS = frozenset({*_PLAIN, *_MASKED, *_BULK, "llvm.alloca", OFFSET})
_ADDRESS_OPERANDS = frozenset(
    {(name, position) for name, (position, _) in _PLAIN.items()}
    | {(name, position) for name, (position, _, _) in _MASKED.items()}
    | {(name, position) for name, count in _BULK.items() for position in range(count)}
)


class Accesses:
    def __init__(self, editor: Editor, *, redirects: bool, counts_copies: bool, needs_alignment: bool) -> None:
        self._needs_alignment = needs_alignment
        self._counts_copies = counts_copies
        self._editor = editor
        self._redirects = redirects
        self.helpers: dict[tuple[str, str, str], tuple[str, str]] = {}
        # These two describe the function that is being instrumented.
        self._spill_slots: set[Any] = set()
        self._has_views = False

    def instrument(self, operations: Sequence[Any]) -> None:
        """Add the checks to one function, given those of its operations that have a name in OPERATIONS."""
        # Both are decided first, since each check adds uses.
        self._spill_slots = {op.results[0] for op in operations if op.name == "llvm.alloca" and _is_spill_slot(op)}
        views = [op for op in operations if op.name == OFFSET and escapes(op, _ADDRESS_OPERANDS)]
        self._has_views = bool(views)
        for view in views:
            self._track_view(view)
        for operation in operations:
            if operation.name == "llvm.alloca":
                self._track_stack_buffer(operation)
            elif operation.name != OFFSET:
                with ir.InsertionPoint(operation):
                    self._check_access(operation)

    def _root(self, address: Any) -> Any:
        """The root as a plain pointer, or None if it is not of ordinary memory."""
        return self._editor.plain(root_of(address, through_descriptors=self._has_views))

    def _track_view(self, offset: Any) -> None:
        """Tell the checker which buffer a shifted pointer belongs to.

        Beyond a call or a branch, that pointer will serve as a root itself.
        """
        editor, shifted = self._editor, offset.results[0]
        with after(offset):
            if (pointer := editor.plain(shifted)) is not None:
                editor.call("derive", self._root(shifted), pointer)

    def _check_access(self, operation: Any) -> None:
        name = operation.name
        if name in _PLAIN:
            self._check_plain_access(operation, *_PLAIN[name])
        elif name in _MASKED:
            self._check_masked_access(operation, *_MASKED[name])
        else:
            for position in reversed(range(_BULK[name])):
                size = self._editor.widened(operation.operands[2])
                self._check_operand(operation, position, size, writes=position == 0)
            if self._counts_copies and _copies_elements(operation):
                self._editor.call("count_copy", self._editor.number(1), self._editor.widened(operation.operands[2]))

    def _check_plain_access(self, operation: Any, position: int, writes: bool) -> None:
        address = operation.operands[position]
        if address not in self._spill_slots:
            value = operation.operands[1 - position] if writes else operation.results[0]
            self._check_operand(operation, position, self._editor.number(stored_size(str(value.type))), writes)
            if self._needs_alignment and (alignment := _alignment_of(operation, str(value.type))) > 1:
                site = self._editor.site(operation, writes=writes)
                self._editor.call("aligned", address, self._editor.number(alignment), site)

    def _check_operand(self, operation: Any, position: int, size: Any, writes: bool) -> None:
        editor, address = self._editor, operation.operands[position]
        if (pointer := editor.plain(address)) is None:
            return
        site = editor.site(operation, writes=writes)
        judged = editor.call("check", self._root(address), pointer, size, site, result=editor.pointer)
        if self._redirects:
            is_plain = address.type == editor.pointer
            operation.operands[position] = (
                judged if is_plain else editor.create("llvm.addrspacecast", address.type, judged)
            )

    def _check_masked_access(self, operation: Any, position: int, writes: bool, pattern: str) -> None:
        editor, addresses, mask = self._editor, operation.operands[position], operation.operands[position + 1]
        value = operation.operands[0] if writes else operation.results[0]
        shape, root = re.fullmatch(r"vector<(\d+)x(.*)>", str(value.type)), self._root(addresses)
        addresses = addresses if pattern == "scattered" else editor.plain(addresses)
        if not shape or root is None or "ptr<" in str(addresses.type):
            return
        key = (pattern, str(addresses.type), str(mask.type))
        if key not in self.helpers:
            name = f"lanes{len(self.helpers)}"
            self.helpers[key] = name, runtime.lanes(name, *key, int(shape[1]))
        # LLVM splits a masked access of i1 into one byte for each lane.
        size, site = editor.number(stored_size(shape[2])), editor.site(operation, writes=writes)
        judged = editor.call(self.helpers[key][0], root, addresses, mask, size, site, result=mask.type)
        if self._redirects:
            operation.operands[position + 1] = judged

    def _track_stack_buffer(self, alloca: Any) -> None:
        editor, buffer, count = self._editor, alloca.results[0], alloca.operands[0]
        poison_stack_buffer(editor, alloca)
        if buffer in self._spill_slots:
            return
        with after(alloca):
            if (start := editor.plain(buffer)) is None:
                return
            editor.call("stack", start, editor.past(start, count, alloca.attributes["elem_type"]), editor.site(alloca))
        # The buffer gets a spare element, so that neither an empty one nor a view of its end has a neighbour's address.
        with ir.InsertionPoint(alloca):
            one = editor.create("llvm.mlir.constant", count.type, value=ir.IntegerAttr.get(count.type, 1))
            alloca.operands[0] = editor.create("llvm.add", count.type, count, one)


def _alignment_of(access: Any, type_: str) -> int:
    """The alignment on which a device's code for this access relies: what it states, or else a scalar's own."""
    size = stored_size(type_)
    if "alignment" in access.attributes:
        stated = int(ir.IntegerAttr(access.attributes["alignment"]).value)
    else:
        stated = 1 if "<" in type_ else size
    return math.gcd(stated, size, _WIDEST_ACCESS)


def _copies_elements(operation: Any) -> bool:
    """Whether a bulk operation copies a buffer's contents.

    The lowering also copies the descriptor of an unranked memref. That size is a sum, and a buffer's is a product.
    """
    size = operation.operands[2]
    return _BULK[operation.name] == 2 and not (producer(size, "llvm.add") or producer(size, "llvm.sub"))


def _is_spill_slot(alloca: Any) -> bool:
    """Whether a stack buffer needs no checks: each use loads or stores its first element, which it surely has."""
    count = producer(alloca.operands[0], "llvm.mlir.constant")
    if not count or ir.IntegerAttr(count.attributes["value"]).value < 1:
        return False
    element = ir.TypeAttr(alloca.attributes["elem_type"]).value
    for use in alloca.results[0].uses:
        user = use.owner.operation
        is_load = user.name == "llvm.load" and user.results[0].type == element
        is_store = user.name == "llvm.store" and use.operand_number == 1 and user.operands[0].type == element
        if not (is_load or is_store):
            return False
    return True
