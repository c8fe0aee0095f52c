"""Where a pointer parameter can end up in lowered code, to tell whether the code may write through it.

This reads the code that will really run, so it holds for any pipeline and for a miscompiled kernel too.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from testbench.engine.context import has_body
from testbench.engine.sanitize.editor import callee_of

_READS = frozenset({"llvm.load", "llvm.icmp", "llvm.intr.masked.load", "llvm.intr.masked.gather"})
_COPIES = frozenset({"llvm.intr.memcpy", "llvm.intr.memmove"})
# Each callee only reads through this operand. They are our own checks, and the source of a copy to the GPU.
_READING_CALLS = frozenset({("testbench.check", 0), ("testbench.check", 1), ("testbench.mgpuMemcpy", 2)})
_BRANCHES = frozenset({"llvm.br", "llvm.cond_br", "llvm.switch"})
_FORWARDS = frozenset({"llvm.getelementptr", "llvm.insertvalue", "llvm.extractvalue", "llvm.select"})


def sinks(functions: Mapping[str, Any], name: str, parameter: int) -> set[str]:
    """The operations and external functions that get the pointer and may do more than read through it."""
    found: set[str] = set()
    seen: set[Any] = set()
    pending = [_parameter(functions[name], parameter)]
    while pending:
        value = pending.pop()
        if value not in seen:
            seen.add(value)
            for use in value.uses:
                pending += _follow(functions, use.owner.operation, use.operand_number, found)
    return found


def _follow(functions: Mapping[str, Any], user: Any, operand: int, found: set[str]) -> Iterable[Any]:
    """The values that one use passes the pointer on to. A use that may write through it is added to `found` instead."""
    if user.name in _READS or user.name == "llvm.return" or (user.name in _COPIES and operand == 1):
        return ()
    if user.name in _FORWARDS:
        return _pointers(user.results)
    if user.name in _BRANCHES:
        return _pointers(argument for block in user.successors for argument in block.arguments)
    if user.name == "llvm.call" and (callee := callee_of(user)):
        if (callee, operand) in _READING_CALLS:
            return ()
        if callee in functions and has_body(functions[callee]):
            return [_parameter(functions[callee], operand), *_pointers(user.results)]
        found.add(callee)
    else:
        found.add(user.name)
    return ()


def _parameter(function: Any, position: int) -> Any:
    return function.regions[0].blocks[0].arguments[position]


def _pointers(values: Iterable[Any]) -> Iterator[Any]:
    return (value for value in values if "ptr" in str(value.type))
