"""The hooks through which a notebook shows our values."""

from importlib import import_module
from typing import Any


class Displayable:
    def __init_subclass__(cls) -> None:
        # IPython prefers a class's own __repr__ to a hook that it inherits.
        cls._repr_pretty_ = cls._repr_pretty_  # type: ignore[method-assign]

    def _repr_html_(self) -> str:
        # By name, because the views lie above the values, and most programs never need them.
        return str(import_module("testbench.views").fragment(self))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
