"""Steps that are no registered pass: a Python function, and a transform-dialect script."""

import os
import re
from collections.abc import Callable
from typing import Any

from testbench.errors import UsageError
from testbench.passes.pipeline import Pipeline, transform_step
from testbench.passes.syntax import PYTHON_PASS, Step


class PythonPass(Pipeline):
    """Calls `function` with the module's operation, which it changes in place. It runs in the job's process."""

    def __init__(self, function: Callable[[Any], object]) -> None:
        from testbench.passes.pickling import pickled

        if not callable(function):
            raise UsageError(f"a PythonPass takes a function, not {type(function).__name__}")
        try:
            payload = pickled(function)
        except Exception as error:
            raise UsageError(f"the function uses a value that cannot be sent to the job's process: {error}") from None
        name = re.sub(r"\W", "", getattr(function, "__name__", "")) or type(function).__name__
        self._held = (Step(PYTHON_PASS, f"name={name}", payload=payload),)


class Transform(Pipeline):
    """Applies `@__transform_main` of a transform-dialect module, given as text or as a Path."""

    def __init__(self, schedule: str | os.PathLike[str]) -> None:
        self._held = (transform_step(schedule),)
