"""The stages that the PassManager does not run: a pass written in Python, and a transform-dialect script."""

import linecache
import pickle
import sys
import traceback
from typing import Any, NamedTuple

from mlir import ir

from testbench.engine import native
from testbench.engine.compile.parse import parse_named
from testbench.engine.compile.progress import Progress
from testbench.engine.context import select, symbol_name, use_dialect_modules
from testbench.errors import Halt, Status, UsageError, unsupported
from testbench.passes.syntax import PYTHON_PASS, Step, split_options


class CustomStage(NamedTuple):
    """A Python pass, whose payload is a pickle, or a transform, whose payload is the schedule."""

    step: Step
    payload: bytes
    verifies: bool

    def run(self, module: Any, progress: Progress | None) -> bool:
        """Apply the stage and verify the module. Returns whether both succeeded."""
        is_python = self.step.name == PYTHON_PASS
        name = split_options(self.step.options)["name"] if is_python else self.step.name
        if progress:
            progress.before(name, lambda: module.operation)
        apply = _apply_python_pass if is_python else _apply_transform
        succeeded = apply(self.payload, module) and (not self.verifies or _is_valid(module))
        if progress:
            progress.after(name, failed=not succeeded)
        return succeeded


def _is_valid(module: Any) -> bool:
    try:
        return bool(module.operation.verify())
    except ir.MLIRError:
        return False


def _apply_python_pass(payload: bytes, module: Any) -> bool:
    use_dialect_modules()
    # A pass in Python has no way to declare the dialects whose operations it makes.
    ir.Context.load_all_available_dialects(module.context)
    function = _unpickled_function(payload)
    try:
        with module.context, module.operation.location:
            function(module.operation.opview)
    except (Exception, SystemExit) as error:
        # The first frame is this function's own, and the user needs only those of their pass.
        frames = error.__traceback__ and error.__traceback__.tb_next
        raise Halt(Status.REJECTED, "".join(traceback.format_exception(None, error, frames)).strip()) from None
    finally:
        sys.stdout.flush()
    return True


def _unpickled_function(payload: bytes) -> Any:
    version, sources, pickled = pickle.loads(payload)
    if version != sys.version_info[:2]:
        raise unsupported("a PythonPass needs a toolchain whose Python has the same version as yours")
    # A notebook's cell is in no file, so its lines are sent with the function for tracebacks to show.
    linecache.cache.update({name: (0, None, lines, name) for name, lines in sources.items()})
    try:
        return pickle.loads(pickled)
    except ImportError as error:
        raise unsupported(f"the toolchain's Python cannot load the PythonPass: {error}") from None


def _apply_transform(payload: bytes, module: Any) -> bool:
    schedule = parse_named(payload, "<schedule>", module.context)
    if schedule is None:
        return False
    sequences = select(schedule.operation, lambda name: name == "transform.named_sequence")
    entry = next((sequence for sequence in sequences if symbol_name(sequence) == "__transform_main"), None)
    if entry is None:
        raise UsageError("a Transform's schedule needs a `transform.named_sequence @__transform_main`")
    operations = map(native.address_of, (module.operation, entry, entry.parent))
    return bool(native.apply_named_sequence(*operations, native.new_transform_options()))
