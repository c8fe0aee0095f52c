"""The `testbench run` command that repeats the job behind an Outcome."""

import io
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from testbench.errors import UsageError
from testbench.model.case import NO_CASE, OPTIONS, Case
from testbench.model.messages import Declared
from testbench.model.options import Form, Option
from testbench.model.outcome import Outcome
from testbench.passes.pipeline import Pipeline
from testbench.passes.programs import pipe_text
from testbench.passes.syntax import PYTHON_PASS
from testbench.values.elements import exact_array
from testbench.values.frostt import frostt_text
from testbench.values.scipy_matrices import stored_entries
from testbench.values.untyped import Untyped, is_sparse
from testbench.values.views import more_than_values, pack_views

# A function that stores a file, given its name and contents, and returns the word by which the command finds it.
Keep = Callable[[str, bytes], str]

_LONGEST_LITERAL = 100


def command(outcome: Outcome, folder: Path) -> str | None:
    """The shell command that repeats the Outcome's job, or None if it has no Case or uses a PythonPass.

    Whatever the command needs that is not in a file already is written into `folder`.
    """

    def keep(name: str, data: bytes) -> str:
        (folder / name).write_bytes(data)
        return str(folder / name)

    case = outcome._case
    if case is NO_CASE or case.pipeline._has_python_passes:
        return None
    is_file = not case.source.name.startswith("<") and Path(case.source.name).is_file()
    words = [
        "testbench",
        "run",
        str(Path(case.source.name).absolute()) if is_file else keep("source.mlir", case.source.data),
    ]
    words += run_flags(case, outcome, keep)
    if outcome.toolchain:
        words.append(f"--toolchain={outcome.toolchain.path}")
    if case.check is None:
        return shlex.join(words)
    if case.check == case.source.text:
        return shlex.join([*words, "--check"])
    filecheck = (outcome.toolchain and outcome.toolchain.filecheck) or "filecheck"
    return f"{shlex.join(words)} | {shlex.join([filecheck, keep('checks.txt', case.check.encode())])}"


def run_flags(case: Case, outcome: Outcome, keep: Keep) -> list[str]:
    """The flags of `testbench run` that repeat a job, except for the file, the check and the toolchain.

    `case` is the Outcome's Case, perhaps with other checks.
    """
    has_payloads = any(step.payload for step in case.pipeline._steps)
    words = pipeline_flags("-p", case.pipeline, keep) if has_payloads else ["-p", outcome.pipeline]
    for option in OPTIONS.values():
        if option.is_saved:
            words += _flags_for(option, case, outcome, keep)
    return words


def _flags_for(option: Option, case: Case, outcome: Outcome, keep: Keep) -> list[str]:
    value = case.value_of(option.name)
    if option.name == "opt_level":
        # The level is given even if it is the default, because `jit` has another and the reader should see which holds.
        return [f"{option.short_flag}{value}"] if case.entry else []
    if option.form is Form.VALUES:
        stem = option.flag.removeprefix("--")
        declared = outcome._probed.declared if option.name == "args" else None
        return [f"{option.flag}={word}" for word in _words_for_values(value or (), stem, declared, keep)]
    if value == option.default:
        return []
    if option.form is Form.SWITCH:
        return [option.flag] if value else []
    if option.form is Form.FILE:
        return [f"{option.flag}={keep(option.name + Path(value.name).suffix, value.data)}"]
    if option.form is Form.PIPELINE:
        return pipeline_flags(option.flag, value, keep) if isinstance(value, Pipeline) else [option.flag, value]
    return [f"{option.flag}={item}" for item in (value if option.form is Form.PATHS else [value])]


def pipeline_flags(flag: str, pipeline: Pipeline, keep: Keep) -> list[str]:
    if not any(step.payload for step in pipeline._steps):
        return [flag, str(pipeline)]
    words = []
    for number, step in enumerate(pipeline._steps):
        if step.name == PYTHON_PASS:
            raise UsageError("a PythonPass cannot be written in a command: run its result, outcome.ir_before, instead")
        if step.payload:
            file = keep(f"{flag.lstrip('-')}{number}.mlir", step.payload)
            words += [flag, f"{step.program}::{file}" if step.program else file]
        else:
            words += [flag, pipe_text([step])]
    return words


def _words_for_values(args: Sequence[object], stem: str, declared: Declared | None, keep: Keep) -> list[str]:
    """A command-line word for each value in `args`.

    If the `declared` types are given, the values are the entry's arguments, and memrefs keep their overlap.
    """
    types = declared.parameters if declared else []
    memrefs = {
        position: arg
        for position, (arg, type_) in enumerate(zip(args, types, strict=False))
        if type_.startswith("memref<") and isinstance(arg, np.ndarray)
    }
    words = {}
    if views := more_than_values(memrefs):
        file = io.BytesIO()
        packed: dict[str, Any] = pack_views(views)
        np.savez_compressed(file, **packed)
        name = keep("views.npz", file.getvalue())
        words = {position: f"{name}:{position}" for position in views}
    return [words.get(position) or _word_for_value(arg, f"{stem}{position}", keep) for position, arg in enumerate(args)]


def _word_for_value(value: Any, stem: str, keep: Keep) -> str:
    """The value as a literal if it is small and dense, or else the name of a file that holds it."""
    file = io.BytesIO()
    if isinstance(value, str):
        # The program may write to the file, so the test names the original and not a copy.
        return str(Path(value).absolute()) if value else ""
    if isinstance(value, Untyped) and not (value.matrix.ndim == 2 and value.states_shape):
        return keep(f"{stem}.tns", frostt_text(value).encode())
    if isinstance(value, Untyped):
        from scipy.io import mmwrite

        mmwrite(file, value.matrix)
        return keep(f"{stem}.mtx", file.getvalue())
    if is_sparse(value):
        from scipy.sparse import save_npz

        save_npz(file, stored_entries(value))
        return keep(f"{stem}.npz", file.getvalue())
    if isinstance(value, np.ndarray) and not (0 < value.size <= _LONGEST_LITERAL and value.dtype.kind in "bifO"):
        np.save(file, value)
        return keep(f"{stem}.npy", file.getvalue())
    return repr(exact_array(value).tolist())
