"""The hooks through which a notebook shows our values."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayable:
    # The views know every value, so no value can import them. The package sets this when it is imported.
    html_view: ClassVar[Callable[[object], str]]

    def __init_subclass__(cls) -> None:
        # IPython prefers a class's own __repr__ to a hook that it inherits.
        cls._repr_pretty_ = cls._repr_pretty_  # type: ignore[method-assign]

    def _repr_html_(self) -> str:
        return Displayable.html_view(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def shorten_interrupt(error: BaseException | None) -> None:
    """Have a notebook show an interrupt as one line, in place of a traceback through our code."""
    if isinstance(error, KeyboardInterrupt):
        # Unlike a lambda, this lets the exception be pickled.
        vars(error)["_render_traceback_"] = ["KeyboardInterrupt: the job was stopped"].copy
