"""A Python function as bytes that the job's process can load."""

import contextlib
import inspect
import io
import linecache
import marshal
import pickle
import sys
from types import CodeType
from typing import Any

import cloudpickle
from cloudpickle.cloudpickle import list_registry_pickle_by_value


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    sources: dict[str, list[str]]

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, CodeType):
            return super().reducer_override(value)
        # cloudpickle drops the name of the file, and a traceback would then show no lines.
        self.sources[value.co_filename] = linecache.getlines(value.co_filename)
        return marshal.loads, (marshal.dumps(value),)


def pickled(function: object) -> bytes:
    """A pickle of three things: Python's version, the lines of each source file, and the function's own pickle."""
    pickler = _Pickler(file := io.BytesIO())
    pickler.sources = {}
    with contextlib.ExitStack() as undo:
        # The job may not be able to import a test's or a script's module, so its functions go by value.
        if (module := inspect.getmodule(function)) and module.__name__ not in list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        pickler.dump(function)
    return pickle.dumps((sys.version_info[:2], pickler.sources, file.getvalue()))
