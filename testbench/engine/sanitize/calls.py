"""Redirecting and watching a module's calls to the allocator and to MLIR's runtime library."""

import re
from collections.abc import Collection
from typing import Any

from mlir import ir

from testbench.engine.execute.sparse_runtime import element_size
from testbench.engine.sanitize.editor import Editor, after, callee_of, producer, users

_GENERIC = "_mlir_memref_to_llvm_"
_ACCESSOR = re.compile(r"sparse(?:Values([A-Z]+\d+)|(?:Positions|Coordinates|CoordinatesBuffer)(\d+))")
# The first operand of these functions is a sparse tensor's handle.
_TAKES_HANDLE = re.compile(r"sparse[A-Z]\w+|(?:lex|exp)Insert\w+|endLexInsert")
_PRINT = re.compile(r"printMemref([BCFI]+\d+|Ind)")
_VALUE_TYPE_OPERAND = -3


class Calls:
    def __init__(self, editor: Editor, defined: Collection[str]) -> None:
        self._editor = editor
        self._defined = defined

    def instrument(self, call: Any) -> None:
        callee, operands = callee_of(call), list(call.operands)
        with ir.InsertionPoint(call):
            if callee not in self._defined:
                replacement = self._call_checked_allocator(callee.removeprefix(_GENERIC), call, operands)
                if replacement is not NotImplemented:
                    if replacement is not None:
                        call.results[0].replace_all_uses_with(replacement)
                    call.erase()
                    return
            self._check_library_call(callee, call, operands)
        self._track_library_result(callee, call, operands)

    def _call_checked_allocator(self, name: str, call: Any, operands: list[Any]) -> Any:
        """Create the call to the checker's allocator that replaces `call`.

        Returns the new result, None if there is no result, or NotImplemented if `call` is no call to the allocator.
        """
        editor, is_generic = self._editor, callee_of(call).startswith(_GENERIC)
        if name in ("free", "delSparseTensor"):
            return editor.call("free" if name == "free" else "free_tensor", operands[0], editor.site(call))
        if name == "realloc":
            size = editor.widened(operands[1])
            return editor.call("realloc", operands[0], size, editor.site(call), result=editor.pointer)
        if name == "calloc":
            return editor.call("calloc", *map(editor.widened, operands), editor.site(call), result=editor.pointer)
        if name == "malloc" or (name == "alloc" and is_generic):
            size, alignment = _without_padding(operands[0], call.results[0]) or (operands[0], editor.number(1))
        elif name == "aligned_alloc":
            size, alignment = _before_rounding(operands[1], operands[0]), operands[0]
        else:
            return NotImplemented
        sizes = editor.widened(size), editor.widened(alignment)
        return editor.call("allocate", *sizes, editor.site(call), result=editor.pointer)

    def _check_library_call(self, callee: str, call: Any, operands: list[Any]) -> None:
        editor, types = self._editor, [operand.type for operand in operands]
        if callee == "memrefCopy":
            editor.call("copy", editor.widened(operands[0]), *operands[1:], editor.site(call))
        elif (printed := _PRINT.fullmatch(callee)) and types == [editor.word, editor.pointer]:
            editor.call(
                "print", *operands, editor.number(element_size(printed[1].replace("Ind", "I64"))), editor.site(call)
            )
        elif _TAKES_HANDLE.fullmatch(callee) and types[:1] == [editor.pointer]:
            site = editor.site(call, writes="Insert" in callee)
            editor.call("check", operands[0], operands[0], editor.number(1), site, result=editor.pointer)

    def _track_library_result(self, callee: str, call: Any, operands: list[Any]) -> None:
        editor = self._editor
        if callee == "newSparseTensor":
            with after(call):
                value_type = editor.widened(operands[_VALUE_TYPE_OPERAND])
                editor.call("new_tensor", call.results[0], value_type, editor.site(call))
        elif (accessor := _ACCESSOR.fullmatch(callee)) and len(call.results) == 1:
            size = element_size(accessor[1] or f"I{int(accessor[2]) or 64}")
            with after(call):
                data = self._field(call.results[0], editor.pointer, 1)
                count = self._field(call.results[0], editor.word, 3, 0)
                editor.call("tensor_buffer", operands[0], data, count, editor.number(size))

    def _field(self, descriptor: Any, type_: Any, *position: int) -> Any:
        return self._editor.create("llvm.extractvalue", type_, descriptor, position=ir.DenseI64ArrayAttr.get(position))


def _without_padding(size: Any, pointer: Any) -> tuple[Any, Any] | None:
    """The size and the alignment that an aligned alloc asked for, or None if this `malloc` is not from one.

    The lowering of such an alloc asks for `size + alignment` bytes, and rounds the pointer up.
    """
    padded = producer(size, "llvm.add")
    if not padded:
        return None
    for address in users(pointer, "llvm.ptrtoint"):
        for bumped in users(address.results[0], "llvm.add"):
            for remainder in users(bumped.results[0], "llvm.urem"):
                if remainder.operands[1] == padded.operands[1]:
                    return padded.operands[0], padded.operands[1]
    return None


def _before_rounding(size: Any, alignment: Any) -> Any:
    """The size that an alloc asked for, before use-aligned-alloc rounded it up to a multiple of the alignment."""
    rounded = producer(size, "llvm.sub")
    remainder = rounded and producer(rounded.operands[1], "llvm.urem")
    bumped = remainder and remainder.operands[1] == alignment and producer(rounded.operands[0], "llvm.add")
    return bumped.operands[0] if bumped else size
