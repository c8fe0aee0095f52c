"""Putting a check before each access to memory."""

import re
from typing import Any

from mlir import ir

from testbench.engine.sanitize import runtime
from testbench.engine.sanitize.editor import Editor, after, producer, stored_size

# The operand that is the address, and whether the operation writes.
_PLAIN = {"llvm.load": (0, False), "llvm.store": (1, True), "llvm.atomicrmw": (0, True), "llvm.cmpxchg": (0, True)}
# The same, and how the lanes lie. The mask follows the address.
_MASKED = {
    "llvm.intr.masked.load": (0, False, "contiguous"),
    "llvm.intr.masked.store": (1, True, "contiguous"),
    "llvm.intr.masked.expandload": (0, False, "packed"),
    "llvm.intr.masked.compressstore": (1, True, "packed"),
    "llvm.intr.masked.gather": (0, False, "scattered"),
    "llvm.intr.masked.scatter": (1, True, "scattered"),
}
_BULK = {"llvm.intr.memcpy": 2, "llvm.intr.memmove": 2, "llvm.intr.memset": 1}
OPERATIONS = frozenset({*_PLAIN, *_MASKED, *_BULK, "llvm.alloca"})


class Accesses:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self.helpers: dict[tuple[str, str, str], tuple[str, str]] = {}

    def instrument(self, operation: Any) -> None:
        name = operation.name
        if name == "llvm.alloca":
            self._stack_buffer(operation)
            return
        with ir.InsertionPoint(operation):
            if name in _PLAIN:
                self._plain(operation, *_PLAIN[name])
            elif name in _MASKED:
                self._masked(operation, *_MASKED[name])
            else:
                for position in reversed(range(_BULK[name])):
                    size = self._editor.widened(operation.operands[2])
                    self._check(operation, operation.operands[position], size, writes=position == 0)

    def _plain(self, operation: Any, position: int, writes: bool) -> None:
        address = operation.operands[position]
        # A spill slot, accessed whole.
        if not producer(address, "llvm.alloca"):
            value = operation.operands[1 - position] if writes else operation.results[0]
            self._check(operation, address, self._editor.number(stored_size(str(value.type))), writes)

    def _check(self, operation: Any, address: Any, size: Any, writes: bool) -> None:
        if address.type == self._editor.pointer:
            self._editor.call("check", _root(address), address, size, self._editor.site(operation, writes=writes))

    def _masked(self, operation: Any, position: int, writes: bool, pattern: str) -> None:
        editor, addresses, mask = self._editor, operation.operands[position], operation.operands[position + 1]
        value = operation.operands[0] if writes else operation.results[0]
        shape, root = re.fullmatch(r"vector<(\d+)x(.*)>", str(value.type)), _root(addresses)
        if not shape or shape[2] == "i1" or root.type != editor.pointer:
            return
        key = (pattern, str(addresses.type), str(mask.type))
        if key not in self.helpers:
            name = f"lanes{len(self.helpers)}"
            self.helpers[key] = name, runtime.lanes(name, *key, int(shape[1]))
        size, site = editor.number(stored_size(shape[2])), editor.site(operation, writes=writes)
        editor.call(self.helpers[key][0], root, addresses, mask, size, site)

    def _stack_buffer(self, alloca: Any) -> None:
        editor, buffer = self._editor, alloca.results[0]
        spills = all((use.owner.operation.name, use.operand_number) in _WHOLE_ACCESSES for use in buffer.uses)
        if not spills and buffer.type == editor.pointer:
            with after(alloca):
                end = editor.past(buffer, alloca.operands[0], alloca.attributes["elem_type"])
                editor.call("stack", buffer, end, editor.site(alloca))


_WHOLE_ACCESSES = (("llvm.load", 0), ("llvm.store", 1))


def _root(address: Any) -> Any:
    """The pointer that an address is computed from. It names the buffer even when the address is far outside."""
    while step := producer(address, "llvm.getelementptr"):
        address = step.operands[0]
    return address
