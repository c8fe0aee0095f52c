"""The stages that the PassManager does not run: a pass written in Python, and a transform-dialect script."""

import linecache
import pickle
import sys
import traceback
from abc import ABC, abstractmethod
from typing import Any

from mlir import ir

from testbench.engine import native
from testbench.engine.compile.parse import parse_named
from testbench.engine.compile.progress import Progress
from testbench.engine.context import select, symbol_name, use_dialect_modules
from testbench.errors import Halt, Status, UsageError, unsupported
from testbench.passes.syntax import PYTHON_PASS, Step, split_options

_OPERATION_CAPSULE = b"mlir.ir.Operation._CAPIPtr"


class _CustomStage(ABC):
    def __init__(self, name: str, payload: bytes, verifies: bool) -> None:
        self._name, self._payload, self._verifies = name, payload, verifies

    def run(self, module: Any, progress: Progress | None) -> bool:
        """Apply the stage and verify the module. Returns whether both succeeded."""
        if progress:
            progress.before(self._name, lambda: module.operation)
        succeeded = self._apply(module) and (not self._verifies or _is_valid(module))
        if progress:
            progress.after(self._name, failed=not succeeded)
        return succeeded

    @abstractmethod
    def _apply(self, module: Any) -> bool: ...


def _is_valid(module: Any) -> bool:
    try:
        return bool(module.operation.verify())
    except ir.MLIRError:
        return False


class _PythonStage(_CustomStage):
    def _apply(self, module: Any) -> bool:
        use_dialect_modules()
        # A pass in Python has no way to declare the dialects whose operations it makes.
        ir.Context.load_all_available_dialects(module.context)
        function = self._unpickled_function()
        try:
            with module.context, module.operation.location:
                function(module.operation.opview)
        except (Exception, SystemExit) as error:
            # The first frame is this method's own, and the user needs only those of their pass.
            frames = error.__traceback__ and error.__traceback__.tb_next
            raise Halt(Status.REJECTED, "".join(traceback.format_exception(None, error, frames)).strip()) from None
        finally:
            sys.stdout.flush()
        return True

    def _unpickled_function(self) -> Any:
        version, sources, pickled = pickle.loads(self._payload)
        if version != sys.version_info[:2]:
            raise unsupported("a PythonPass needs a toolchain whose Python has the same version as yours")
        # A notebook's cell is in no file, so its lines are sent with the function for tracebacks to show.
        linecache.cache.update({name: (0, None, lines, name) for name, lines in sources.items()})
        try:
            return pickle.loads(pickled)
        except ImportError as error:
            raise unsupported(f"the toolchain's Python cannot load the PythonPass: {error}") from None


class _TransformStage(_CustomStage):
    def _apply(self, module: Any) -> bool:
        schedule = parse_named(self._payload, "<schedule>", module.context)
        if schedule is None:
            return False
        sequences = select(schedule.operation, lambda name: name == "transform.named_sequence")
        entry = next((sequence for sequence in sequences if symbol_name(sequence) == "__transform_main"), None)
        if entry is None:
            raise UsageError("a Transform's schedule needs a `transform.named_sequence @__transform_main`")
        operations = (native.address_of(op, _OPERATION_CAPSULE) for op in (module.operation, entry, entry.parent))
        return bool(native.apply_named_sequence(*operations, native.new_transform_options()))


def custom_stage(step: Step, payload: bytes, verifies: bool) -> _CustomStage:
    """The stage for a Python pass, whose payload is a pickle, or for a transform, whose payload is the schedule."""
    if step.name == PYTHON_PASS:
        return _PythonStage(split_options(step.options)["name"], payload, verifies)
    return _TransformStage(step.name, payload, verifies)
