"""MLIR contexts, set up as mlir-opt sets up its own."""

from collections.abc import Callable, Iterator
from typing import Any

from mlir import _mlir_libs, ir


class _LazyContext(ir.Context):  # type: ignore[misc]
    def load_all_available_dialects(self) -> None:
        """Load no dialect yet. That is faster, and a pass that fails to declare one aborts as in mlir-opt."""


def new_context() -> Any:
    context = _LazyContext()
    # A thread pool does not survive a fork, and one thread keeps the order of diagnostics fixed.
    context.enable_multithreading(False)
    return context


def skip_dialect_modules() -> None:
    """Stop the bindings importing a dialect's Python classes when they first meet one of its operations.

    We use only the generic API, and each worker would spend longer on those imports than on its job.
    """
    _mlir_libs._mlir.globals.dialect_search_modules = []


def use_dialect_modules() -> None:
    _mlir_libs._mlir.globals.dialect_search_modules = ["mlir.dialects"]


def top_level(module: Any) -> Iterator[Any]:
    return (view.operation for view in module.body.operations)


def select(root: Any, wanted: Callable[[str], bool]) -> list[Any]:
    """The operations in and under `root` whose name is wanted, in the order that they are printed."""
    found = []

    def visit(operation: Any) -> Any:
        if wanted(operation.name):
            found.append(operation)
        return ir.WalkResult.ADVANCE

    root.walk(visit, ir.WalkOrder.PRE_ORDER)
    return found


def symbol_name(operation: Any) -> str:
    return str(ir.StringAttr(operation.attributes["sym_name"]).value)


def has_body(function: Any) -> bool:
    return len(function.regions[0].blocks) > 0


def symbols_of(module: Any, *kinds: str) -> dict[str, Any]:
    """The top-level operations of these kinds, by the names that they define."""
    return {symbol_name(op): op for op in top_level(module) if op.name in kinds}
