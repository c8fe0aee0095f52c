"""Filling fresh memory, so that code which reads it gives a wrong result, and the same one on every run."""

from typing import Any

from mlir import ir

from testbench.engine.context import select
from testbench.engine.sanitize import runtime
from testbench.engine.sanitize.editor import Editor, Sites, after, callee_of

# For each allocator, the position of the operand that is the size.
_ALLOCATORS = {"malloc": 0, "aligned_alloc": 1}


def poison_stack_buffer(editor: Editor, alloca: Any) -> None:
    with after(alloca):
        if (buffer := editor.plain(alloca.results[0])) is not None:
            editor.call("poison", buffer, editor.past(buffer, alloca.operands[0], alloca.attributes["elem_type"]))


def poison_fresh_memory(module: Any, fill: int) -> None:
    """Make the module fill each new heap and stack buffer with the byte `fill`.

    This is for a module that runs without the memory checker, whose own allocator would do it.
    """
    with module.context, ir.Location.unknown():
        editor = Editor(module, Sites())
        byte = ir.IntegerType.get_signless(8)
        for operation in select(module.operation, lambda name: name in ("llvm.alloca", "llvm.call")):
            if operation.name == "llvm.alloca":
                poison_stack_buffer(editor, operation)
            elif callee_of(operation) in _ALLOCATORS:
                buffer, size = operation.results[0], operation.operands[_ALLOCATORS[callee_of(operation)]]
                with after(operation):
                    editor.call("poison", buffer, editor.past(buffer, size, ir.TypeAttr.get(byte)))
        if editor.called:
            editor.define(runtime.poison(fill))
