"""Running a semantics file, to collect its functions."""

import importlib
import linecache
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from testbench import semantics
from testbench.errors import UsageError
from testbench.interpret.own.calling import OwnSemantics, format_raised
from testbench.interpret.registry import BUILT_IN, Registry
from testbench.ir.source import Source

_MODULE = "testbench_user_semantics"


def load(file: Source) -> Registry:
    """Run the file, and return a registry with its operations on top of ours."""
    registered: dict[str, Callable[..., Any]] = {}
    # Data classes and pickle look a module up by its name.
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = file.name
    linecache.cache[file.name] = (0, None, file.text.splitlines(keepends=True), file.name)
    token = semantics._registered.set(registered)
    # The file can import its neighbours, as a script can.
    sys.path.insert(0, folder := str(Path(file.name).absolute().parent))
    try:
        exec(compile(file.data, file.name, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise UsageError(f"the semantics in {file.name} do not load:\n{format_raised(error)}") from None
    finally:
        sys.path.remove(folder)
        semantics._registered.reset(token)
    if not registered:
        raise UsageError(f'{file.name} gives no operation a meaning: put @operation("dialect.name") on a function')
    importlib.import_module("testbench.interpret.dialects")
    registry = Registry(BUILT_IN)
    for name, function in registered.items():
        registry.operation(name)(OwnSemantics(function))
    return registry
