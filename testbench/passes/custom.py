"""Steps that are no registered pass: a Python function, and a transform-dialect script."""

import linecache
import os
import pickle
import re
import sys
from collections.abc import Callable
from typing import Any

from testbench.errors import UsageError
from testbench.passes.pipeline import Pipeline, transform_step
from testbench.passes.syntax import PYTHON_PASS, Step


class PythonPass(Pipeline):
    """Calls `function` with the module's operation, which it changes in place. It runs in the job's process."""

    def __init__(self, function: Callable[[Any], object]) -> None:
        import cloudpickle

        if not callable(function):
            raise UsageError(f"a PythonPass takes a function, not {type(function).__name__}")
        try:
            pickled = cloudpickle.dumps(function)
        except Exception as error:
            raise UsageError(f"the function uses a value that cannot be sent to the job's process: {error}") from None
        files = [function.__code__.co_filename] if hasattr(function, "__code__") else []
        payload = pickle.dumps((sys.version_info[:2], {file: linecache.getlines(file) for file in files}, pickled))
        name = re.sub(r"\W", "", getattr(function, "__name__", "")) or type(function).__name__
        self._held = (Step(PYTHON_PASS, f"name={name}", payload=payload),)


class Transform(Pipeline):
    """Applies `@__transform_main` of a transform-dialect module, given as text or as a Path."""

    def __init__(self, schedule: str | os.PathLike[str]) -> None:
        self._held = (transform_step(schedule),)
