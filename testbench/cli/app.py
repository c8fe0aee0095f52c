"""The commands, as typer parses them."""

import functools
import gc
from importlib import import_module
from typing import Any

import typer

from testbench.errors import UsageError

# The module of this package that holds each command's function, in the order of `--help`.
_MODULES = {
    "review": "review",
    "run": "run",
    "validate": "validate",
    "trace": "run",
    "copies": "copies",
    "reduce": "triage",
    "replay": "triage",
    "compare": "triage",
    "sweep": "hunting",
    "hunt": "hunting",
    "pipelines": "listings",
    "passes": "listings",
    "doctor": "doctor",
    "lit": "app",
}


def lit() -> None:
    """Run lit tests. It takes lit's own flags, and --toolchain and --update."""
    # This is only for the list in --help: lit parses its own arguments, and never comes through typer.


def _before_any_command() -> None:
    """Run MLIR pipelines in isolation, JIT the result, and check the IR and the numbers."""


@functools.cache
def parser_for(command: str) -> Any:
    """The parser that knows this one command, since building them all is slow. Any other word gets them all."""
    # Importing makes many objects and no garbage, so looking for some would only take time.
    gc.disable()
    # typer's boxed help would cut long flags short on a narrow terminal.
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_before_any_command)
    for name in [command] if command in _MODULES else _MODULES:
        app.command()(getattr(import_module(f"testbench.cli.{_MODULES[name]}"), name))
    parser = typer.main.get_command(app)
    gc.freeze()
    gc.enable()
    return parser


def dispatch(arguments: list[str]) -> int:
    try:
        return int(parser_for(arguments[0])(arguments, prog_name="testbench", standalone_mode=False) or 0)
    except typer.TyperException as mistake:
        raise UsageError(mistake.format_message()) from None
