"""Running a semantics file, to collect its functions."""

import contextlib
import functools
import importlib
import sys
from pathlib import Path
from types import ModuleType

from testbench import semantics
from testbench.errors import UsageError
from testbench.interpret.own.calling import execute
from testbench.interpret.own.converting import holds_numbers
from testbench.interpret.own.function import OwnFunction, in_one_line, line_in
from testbench.interpret.registry import BUILT_IN, Registry
from testbench.ir.reader import read_type
from testbench.ir.source import Source
from testbench.ir.types import Type

_MODULE = "testbench_user_semantics"


def load(file: Source) -> Registry:
    """Run the file, and return a registry with its operations on top of ours."""
    registered: dict[str, semantics._Registered] = {}
    # Data classes and pickle look a module up by its name.
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = file.name
    token = semantics._registered.set(registered)
    # The file can import its neighbours, as a script can.
    sys.path.insert(0, folder := str(Path(file.name).absolute().parent))
    try:
        exec(compile(file.data, file.name, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        line = line_in(file.name, error)
        raise UsageError(f"{file.name}:{line or 1}: the semantics do not load: {in_one_line(error)}") from None
    finally:
        sys.path.remove(folder)
        semantics._registered.reset(token)
    if not registered:
        raise UsageError(f'{file.name} gives no operation a meaning: put @operation("dialect.name") on a function')
    importlib.import_module("testbench.interpret.dialects")
    registry = Registry(BUILT_IN)
    for name, one in registered.items():
        function = OwnFunction(file.name, one)
        if name.startswith("!"):
            registry.dialect_type(name, functools.cache(functools.partial(_representation, function, name)))
        else:
            registry.operation(name)(functools.partial(execute, function))
    return registry


def _representation(function: OwnFunction, name: str, parameters: str) -> Type:
    text = function.applied(name, parameters)
    with contextlib.suppress(ValueError):
        if isinstance(text, str) and holds_numbers(type_ := read_type(text)):
            return type_
    raise function.mistake(name, f'gives {text!r}, and must give a builtin type of numbers, such as "i32"')
