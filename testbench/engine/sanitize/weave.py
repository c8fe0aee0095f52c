"""Weaving the checks into a lowered module. This happens after its text was taken for the Outcome."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from mlir import ir

from testbench.engine.context import has_body, select, symbol_name, top_level
from testbench.engine.execute.guard import Guard
from testbench.engine.sanitize import accesses, runtime
from testbench.engine.sanitize.calls import Calls
from testbench.engine.sanitize.copy_loops import count_copy_loops
from testbench.engine.sanitize.editor import Editor, Sites, stored_size
from testbench.values.types import FIRST_SPECIAL_SPACE

ANNOUNCE_GLOBALS = "announce_globals"
# A hook's Python function, and its parameters and result in the letters of `runtime.TYPES`.
Hook = tuple[Callable[..., Any], str, str]
_SYMBOLS = ("llvm.func", "llvm.mlir.global")


class Side(NamedTuple):
    """Which code is checked. Emulated GPU kernels have checks of their own beside the host's."""

    # It goes before the names of the helpers.
    prefix: str = ""
    belongs: Callable[[str], bool] = lambda name: not name.startswith(runtime.PREFIX)
    # The IR of more helpers, which may stand in for hooks.
    support: str = ""
    # Whether the helper `observe` is told of each sound access.
    observes: bool = False
    # Whether the helper `aligned` is told the alignment that each access needs.
    needs_alignment: bool = False


_HOST = Side()


def weave(
    module: Any,
    sites: Sites,
    table: int,
    hooks: Mapping[str, Hook],
    guard: Guard,
    *,
    fill: int,
    redirects: bool = False,
    copy_counters: int | None = None,
    side: Side = _HOST,
) -> None:
    """Add the memory checks to the functions and globals of one side.

    `table` is the address of the bounds cache. With `redirects`, each access goes to the address that its check
    returns. Copies are counted in the two words at the address `copy_counters`, if that is given.
    """
    with module.context, ir.Location.unknown():
        prefix = runtime.PREFIX + side.prefix
        editor = Editor(module, sites, prefix)
        symbols = [op for op in top_level(module) if op.name in _SYMBOLS and side.belongs(symbol_name(op))]
        functions = [op for op in symbols if op.name == "llvm.func" and has_body(op)]
        checks = accesses.Accesses(
            editor, redirects=redirects, counts_copies=copy_counters is not None, needs_alignment=side.needs_alignment
        )
        calls = Calls(editor, set(map(symbol_name, functions)))
        variables = [op for op in symbols if op.name != "llvm.func" and _is_plain_definition(op)]
        stand_ins = _stand_ins_for_empty_globals(editor, prefix, variables, functions)
        for function in functions:
            operations = select(function, lambda name: name == "llvm.call" or name in accesses.OPERATIONS)
            called = [op for op in operations if op.name == "llvm.call"]
            if copy_counters is not None:
                count_copy_loops(editor, function, [op for op in operations if op.name == "llvm.store"])
            checks.instrument([op for op in operations if op.name != "llvm.call"])
            for call in called:
                calls.instrument(call)
        _announce_globals(editor, prefix, variables, stand_ins)
        texts = [
            runtime.check(table, observes=side.observes),
            side.support,
            *(text for _, text in checks.helpers.values()),
        ]
        helpers = {"stack": runtime.stack(table), "derive": runtime.derive(table), "poison": runtime.poison(fill)}
        if copy_counters is not None:
            helpers["count_copy"] = runtime.count_copy(copy_counters)
        texts += [text for name, text in helpers.items() if name in editor.called]
        called_by_helpers = {"access", "derived"} if "derive" in editor.called else {"access"}
        for name in sorted(hooks.keys() & (editor.called | called_by_helpers)):
            texts.append(runtime.callback(guard, name, *hooks[name]))
        editor.define("".join(texts).replace(f"@{runtime.PREFIX}", f"@{prefix}"))


def _stand_ins_for_empty_globals(
    editor: Editor, prefix: str, variables: list[Any], functions: list[Any]
) -> dict[str, str]:
    """Make the code use a one-byte global in place of each empty one, which may share its address with the next.

    Returns the name of each empty global's stand-in.
    """
    empty = [op for op in variables if not stored_size(str(ir.TypeAttr(op.attributes["global_type"]).value))]
    stand_ins = {symbol_name(variable): f"{prefix}empty{number}" for number, variable in enumerate(empty)}
    if not stand_ins:
        return {}
    for variable in empty:
        name, space = stand_ins[symbol_name(variable)], _space_of(variable)
        editor.define(f"llvm.mlir.global private @{name}(0 : i8) {{addr_space = {space} : i32}} : i8")
    for function in functions:
        for use in select(function, lambda name: name == "llvm.mlir.addressof"):
            if stand_in := stand_ins.get(ir.FlatSymbolRefAttr(use.attributes["global_name"]).value):
                use.attributes["global_name"] = ir.FlatSymbolRefAttr.get(stand_in)
    return stand_ins


def _announce_globals(editor: Editor, prefix: str, defined: list[Any], stand_ins: Mapping[str, str]) -> None:
    """Add a function that tells Python where each global lies, which only the JIT knows."""
    editor.define(f"llvm.func @{prefix}{ANNOUNCE_GLOBALS}() {{ llvm.return }}")
    *_, function = top_level(editor.module)
    with ir.InsertionPoint(function.regions[0].blocks[0].operations[0]):
        for variable in defined:
            name = ir.FlatSymbolRefAttr.get(stand_ins.get(symbol_name(variable), symbol_name(variable)))
            type_ = ir.Type.parse(f"!llvm.ptr<{_space_of(variable)}>")
            start = editor.plain(editor.create("llvm.mlir.addressof", type_, global_name=name))
            end = editor.past(start, editor.number(1), variable.attributes["global_type"])
            site = editor.site(variable, writes="constant" not in variable.attributes)
            editor.call("global", start, end, site)


def _space_of(variable: Any) -> int:
    return int(ir.IntegerAttr(variable.attributes["addr_space"]).value) if "addr_space" in variable.attributes else 0


def _is_plain_definition(variable: Any) -> bool:
    """Whether this module defines the global, in ordinary memory, and it is not thread-local or LLVM's."""
    attributes = variable.attributes
    is_ordinary = _space_of(variable) < FIRST_SPECIAL_SPACE
    is_defined = "value" in attributes or has_body(variable) or "extern" not in str(attributes["linkage"])
    return is_defined and is_ordinary and "thread_local_" not in attributes and "llvm." not in symbol_name(variable)
