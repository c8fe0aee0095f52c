"""A shell command that repeats the job behind an Outcome."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from testbench.case import Case
from testbench.limits import Limits
from testbench.outcome import Outcome
from testbench.values.untyped import is_sparse


def command(outcome: Outcome, folder: Path) -> str | None:
    """The source and the values are written into `folder`, unless the source is a file already."""
    case = outcome._case
    if case is None:
        return None
    words = ["testbench", "run", _source_file(case, folder), "-p", outcome.pipeline]
    words += ["--entry", case.entry, f"-O{case.opt_level}"] if case.entry else []
    for flag, values in (("arg", case.args), ("expect", case.expect or ())):
        words += [f"--{flag}={_value(value, folder / f'{flag}{n}')}" for n, value in enumerate(values)]
    words += ["--sanitize"] * case.sanitize
    words += [f"--gpu={case.gpu}"] if case.gpu else []
    words += [f"--shared-libs={library}" for library in case.shared_libs]
    changed = dict(asdict(case.limits).items() - asdict(Limits()).items()) | {"rtol": case.rtol, "atol": case.atol}
    words += [f"--{name.replace('_', '-')}={value}" for name, value in changed.items() if value is not None]
    words += [f"--toolchain={outcome.toolchain.python}"] if outcome.toolchain else []
    if case.check is None or case.check == case.source.text:
        return shlex.join(words + ["--check"] * (case.check is not None))
    (folder / "checks.txt").write_text(case.check + "\n", encoding="utf-8")
    filecheck = (outcome.toolchain and outcome.toolchain.filecheck) or "filecheck"
    return f"{shlex.join(words)} | {shlex.join([filecheck, str(folder / 'checks.txt')])}"


def _source_file(case: Case, folder: Path) -> str:
    if not case.source.name.startswith("<") and Path(case.source.name).is_file():
        return str(Path(case.source.name).absolute())
    (folder / "source.mlir").write_bytes(case.source.data)
    return str(folder / "source.mlir")


def _value(value: Any, stem: Path) -> str:
    if is_sparse(value):
        from scipy.sparse import save_npz

        save_npz(stem, value.tocoo())
        return f"{stem}.npz"
    if isinstance(value, np.ndarray) and value.ndim:
        np.save(stem, value)
        return f"{stem}.npy"
    return repr(np.asarray(value).tolist())
