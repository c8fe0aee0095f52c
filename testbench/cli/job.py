"""The flags that every command which runs a case shares. They follow from the options that `Case` declares."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import typer

from testbench.cli.options import parse_size, size_text
from testbench.errors import UsageError, suggestion
from testbench.model.case import OPTIONS
from testbench.model.findings import GPU_VARIABLE, SANITIZE_VARIABLE
from testbench.model.options import Form, Option
from testbench.passes.pipeline import Pipeline

InputFile = Annotated[str, typer.Argument(metavar="FILE", help="The input; - for standard input.")]
PipelineParts = Annotated[
    list[str] | None,
    typer.Option(
        "--pipeline",
        "-p",
        metavar="PIPELINE",
        help="A name, text, a .toml file or a transform script; PROGRAM::PASSES runs in PROGRAM. Repeat to compose.",
    ),
]
_FLAG_TYPES: dict[Form, Any] = {
    Form.TEXT: str,
    Form.INTEGER: int,
    Form.NUMBER: float,
    Form.SIZE: str,
    Form.FILE: str,
    Form.PATHS: list[str],
    Form.VALUES: list[str],
    Form.PIPELINE: list[str],
}


class JobArguments(NamedTuple):
    """The arguments of `tb.run`."""

    source: Any
    pipeline: Any
    options: dict[str, Any]


def takes_job(
    *without: str, variables: Mapping[str, Any] | None = None
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a command the shared flags beside its own, but for those named. Its first parameter gets the JobArguments.

    In a notebook, a value or a pipeline may be the name of one of the `variables`.
    """

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        shared = [parameter for parameter in _shared_parameters() if parameter.name not in without]
        _job, *own = inspect.signature(command).parameters.values()

        @functools.wraps(command)
        def with_job(**given: Any) -> Any:
            flags = {parameter.name: given.pop(parameter.name) for parameter in shared}
            return command(_read_job(flags, variables), **given)

        parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared)]
        # typer reads a command's flags from these two.
        with_job.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_job.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return with_job

    return decorate


@functools.cache
def _shared_parameters() -> list[inspect.Parameter]:
    keyword = inspect.Parameter.KEYWORD_ONLY
    file = inspect.Parameter("file", keyword, annotation=InputFile)
    pipeline = inspect.Parameter("pipeline", keyword, annotation=PipelineParts, default=None)
    return [file, pipeline, *map(_parameter, OPTIONS.values())]


def _parameter(option: Option) -> inspect.Parameter:
    """Make the parameter from which typer builds an option's flag.

    Its default is None, or a switch's own, so that a flag that is not given leaves the Case's default in force.
    """
    names, default, shown_default = [option.flag], None, None
    type_: Any
    if option.form is Form.SWITCH:
        type_, default = bool, bool(option.default)
        if default:
            names = [f"{option.flag}/--no-{option.flag.removeprefix('--')}"]
    else:
        type_ = (Literal[option.choices] if option.choices else _FLAG_TYPES[option.form]) | None
        if option.default not in (None, (), 0):
            shown_default = size_text(option.default) if option.form is Form.SIZE else f"{option.default:g}"
    if option.short_flag:
        names.append(option.short_flag)
    flag = typer.Option(*names, metavar=option.metavar, help=option.help, show_default=shown_default or False)
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, annotation=Annotated[type_, flag], default=default
    )


def _read_job(flags: dict[str, Any], variables: Mapping[str, Any] | None) -> JobArguments:
    file, pipeline = flags.pop("file", "-"), flags.pop("pipeline")
    options = {}
    for name, given in flags.items():
        option = OPTIONS[name]
        is_given = given != bool(option.default) if option.form is Form.SWITCH else given not in (None, [])
        if is_given:
            options[name] = _converted(option, given, variables)
    # These come from `testbench lit -Dsanitize=1` and `-Dgpu=...`, and concern only compiled code.
    is_compiled = "interpret" not in options
    if os.environ.get(SANITIZE_VARIABLE) and is_compiled and "entry" in options:
        options["sanitize"] = True
    if os.environ.get(GPU_VARIABLE) and is_compiled:
        options.setdefault("gpu", os.environ[GPU_VARIABLE])
    source = Path("/dev/stdin" if file == "-" else file)
    return JobArguments(source, _composed(pipeline, variables or {}) if pipeline else None, options)


def _converted(option: Option, given: Any, variables: Mapping[str, Any] | None) -> object:
    if option.form is Form.SIZE:
        return parse_size(given)
    if option.form is Form.PIPELINE:
        return _composed(given, variables or {})
    return _values(option, given, variables) if option.form is Form.VALUES else given


def _composed(texts: list[str], variables: Mapping[str, Any]) -> Pipeline:
    return Pipeline(*(variables[text] if isinstance(variables.get(text), Pipeline | str) else text for text in texts))


def _values(option: Option, texts: list[str], variables: Mapping[str, Any] | None) -> list[object]:
    from testbench.values.files import NUMBER_WORDS, read_arguments, read_values

    known = variables or {}
    written_out = [text for text in texts if text not in known]
    for text in written_out:
        if variables is not None and text.isidentifier() and text.lower() not in NUMBER_WORDS:
            raise UsageError(f"no variable is named '{text}'{suggestion(text, variables)}")
    read = iter(read_arguments(written_out) if option.name == "args" else read_values(written_out))
    values = [known[text] if text in known else next(read) for text in texts]
    if variables is not None and option.name == "expect":
        # As in `tb.run`, a tuple has one value for each result.
        return [one for value in values for one in (value if isinstance(value, tuple) else [value])]
    return values
