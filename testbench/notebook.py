"""The IPython extension: `%load_ext testbench` gives `%%mlir`."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any
from weakref import WeakValueDictionary

import typer
from IPython.core.error import UsageError as MagicError
from IPython.core.magic import no_var_expand

import testbench as tb
from testbench.cli.job import JobArguments, takes_job
from testbench.plumbing.displayable import shorten_interrupt
from testbench.running.runner import PRINTED_SO_FAR

_MOST_PRINTED = 20_000
# This finds the name even in a line that does not parse.
_NAMED = re.compile(r"""--name[=\s]+["']?(\w+)""")
# The result that the magic last bound to each name.
_bound: WeakValueDictionary[str, object] = WeakValueDictionary()


def load_ipython_extension(shell: Any) -> None:
    def mlir(line: str, cell: str) -> object:
        """Run the cell's IR with the options of `testbench run`. `%%mlir --help` lists them."""
        try:
            work = _prepared(line, cell, shell.user_ns)
            # The work runs outside typer, which would turn an interrupt into an exit code. After --help there is none.
            return work() if callable(work) else None
        except typer.TyperException as mistake:
            raise MagicError(mistake.format_message()) from None
        except tb.UsageError as mistake:
            raise MagicError(str(mistake)) from None
        except KeyboardInterrupt as interrupt:
            print(getattr(interrupt, PRINTED_SO_FAR, "")[-_MOST_PRINTED:], end="")
            shorten_interrupt(interrupt)
            raise

    # Braces hold a pass's options here, and IPython would take them for Python.
    shell.register_magic_function(no_var_expand(mlir), "cell")


def _prepared(line: str, cell: str, variables: dict[str, Any]) -> object:
    """Parse the line, and unbind its name from an earlier cell's result, which must not outlive a failed run."""
    try:
        return _command(cell, variables)(_words(line), prog_name="%%mlir", standalone_mode=False)
    finally:
        for name in _NAMED.findall(line):
            if name in _bound and variables.get(name) is _bound[name]:
                del variables[name]


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        raise tb.UsageError("a quote in the %%mlir line never closes") from None


def _command(cell: str, variables: dict[str, Any]) -> typer.Typer:
    """A typer app that parses the magic's line, and returns a function that runs the cell."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.command()
    @takes_job("file", variables=variables)
    def mlir(
        job: JobArguments,
        name: Annotated[str | None, typer.Option(metavar="VARIABLE", help="Bind the result to this.")] = None,
        trace: Annotated[bool, typer.Option("--trace", help="Give a trace in place of an Outcome.")] = False,
        save: Annotated[Path | None, typer.Option(metavar="OUT", help="Also write a lit test.")] = None,
    ) -> Callable[[], object]:
        """Run the cell's IR. A pipeline, an argument or an expected value may be the name of a variable."""
        if name is not None and not name.isidentifier():
            raise tb.UsageError(f"--name takes a variable's name, not '{name}'")

        def work() -> object:
            traced = tb.trace(cell, job.pipeline, **job.options) if trace else None
            outcome = traced.outcome if traced else tb.run(cell, job.pipeline, **job.options)
            if name:
                variables[name] = _bound[name] = traced or outcome
            if save:
                tb.save(outcome, save)
            return traced or outcome

        return work

    return app
