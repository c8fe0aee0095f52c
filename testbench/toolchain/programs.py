"""Asking an `*-opt` program what it is. It is asked once, and again only when its file has changed."""

import contextlib
import functools
import json
import os
import re
import signal
import tempfile
import threading
from pathlib import Path
from typing import Any, NamedTuple

from testbench.isolation.command import cannot_start, run_program
from testbench.model.limits import Limits
from testbench.model.toolchain import I1_DEFECT_PROBE, Toolchain, any_filecheck, libraries_in
from testbench.passes.catalog import PassInfo, parse_help

_NAMED_LIKE_A_COMPILER = re.compile(r"[-_]opt(-\d+)?$")
_LIMITS = Limits(timeout=30)
# Several threads of a pool meet a new program at once.
_asking = threading.Lock()


class Version(NamedTuple):
    """One state of a program's file."""

    path: str
    stamp: str


class _Answers(NamedTuple):
    banner: str
    has_i1_defect: bool


def is_named_like_a_compiler(program: str) -> bool:
    return bool(_NAMED_LIKE_A_COMPILER.search(program))


def version_of(program: str) -> Version:
    try:
        status = Path(program).stat()
    except OSError:
        return Version(program, "missing")
    return Version(program, f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


def banner_of(program: str) -> str:
    """What the program prints for `--version`. It raises UsageError if the program cannot start."""
    with _asking:
        return _answers(version_of(program)).banner


def probe_program(program: str) -> Toolchain:
    with _asking:
        return _toolchain(version_of(program))


def catalog_of(program: str) -> dict[str, PassInfo]:
    return _catalog(version_of(program))


def knows(program: str, operation: str) -> bool:
    """Whether an operation is registered in the program."""
    return _knows(version_of(program), operation)


@functools.cache
def _knows(version: Version, operation: str) -> bool:
    # Only an operation that has no verifier can have a number for its properties, and this many regions.
    text = f'"{operation}"() <42> ({", ".join(["{}"] * 9)}) : () -> ()'
    return run_program([version.path, "--allow-unregistered-dialect"], text.encode(), _LIMITS).exit_code != 0


@functools.cache
def _catalog(version: Version) -> dict[str, PassInfo]:
    return parse_help(run_program([version.path, "--help"], limits=_LIMITS).stdout)


@functools.cache
def _toolchain(version: Version) -> Toolchain:
    return described(version.path, *_answers(version))


def described(program: str, banner: str = "", has_i1_defect: bool = False) -> Toolchain:
    """The toolchain of a program that gave these answers, with what lies beside it."""
    number = re.search(r"LLVM version (\d\S*)", banner) or re.search(r"version (\d\S*)", banner)
    folder = Path(program).resolve().parent
    filecheck = folder / "FileCheck"
    return Toolchain(
        version=number[1] if number else "unknown",
        assertions="with assertions" in banner,
        python=None,
        bindings=None,
        runtime_libraries=libraries_in([folder.parent / "lib"]),
        filecheck=str(filecheck) if os.access(filecheck, os.X_OK) else any_filecheck(),
        programs=[str(folder)],
        observes_passes=True,
        serves_tools=False,
        has_i1_defect=has_i1_defect,
        opt=program,
    )


@functools.cache
def _answers(version: Version) -> _Answers:
    remembered = _read_cache()
    match remembered.get(version.path):
        case [version.stamp, str(banner), bool(has_i1_defect)]:
            return _Answers(banner, has_i1_defect)
    answers = _ask(version.path)
    # A script that gives no version may be failing for a reason that is mended outside its own file.
    if answers.banner:
        still_there = {path: entry for path, entry in remembered.items() if Path(path).exists()}
        _write_cache(still_there | {version.path: [version.stamp, *answers]})
    return answers


def _ask(program: str) -> _Answers:
    asked = run_program([program, "--version"], limits=_LIMITS)
    if asked.did_not_start or asked.has_timed_out:
        raise cannot_start(program, asked)
    lowered = run_program([program, "--finalize-memref-to-llvm"], I1_DEFECT_PROBE.encode(), _LIMITS)
    return _Answers(asked.stdout[:2000], lowered.exit_code == -signal.SIGABRT and "getWidth()" in lowered.stderr)


def _cache_file() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mlir-testbench", "programs.json")


def _read_cache() -> dict[str, Any]:
    """The remembered answers, or none if the cache is missing or damaged. That costs only the time to ask again."""
    try:
        return dict(json.loads(_cache_file().read_bytes()))
    except (OSError, ValueError, TypeError, RuntimeError):
        return {}


def _write_cache(entries: dict[str, Any]) -> None:
    with contextlib.suppress(OSError, RuntimeError):
        file = _cache_file()
        file.parent.mkdir(parents=True, exist_ok=True)
        # Another process may be reading it, so it is replaced whole.
        with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as new:
            json.dump(entries, new)
        Path(new.name).replace(file)


os.register_at_fork(before=_asking.acquire, after_in_parent=_asking.release, after_in_child=_asking.release)
