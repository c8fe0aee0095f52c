"""The test format: lit's ShTest, with a toolchain behind it."""

import atexit
import copy
import functools
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lit import Test, TestRunner
from lit.formats import ShTest
from lit.formats.base import FileBasedTest

from testbench.errors import Halt, Status, UsageError, unsupported
from testbench.lit import coverage, script
from testbench.lit.coverage import Coverage
from testbench.lit.own_compilers import CompilerNames
from testbench.lit.parameters import is_on, misspelling
from testbench.lit.shell import Shell
from testbench.lit.tools import tools_for
from testbench.lit.update import update
from testbench.lit.workspace import Workspace, scratch_folder, workspace_for
from testbench.model.findings import EXPECTS_ASSERTION_VARIABLE, GPU_VARIABLE, SANITIZE_VARIABLE, VALIDATE_VARIABLE
from testbench.model.journal import Repaired, Stopped
from testbench.toolchain import TOOLCHAIN_VARIABLE

_MENTIONS_A_FAILED_ASSERTION = re.compile(rb"(?m)^(?!.*-NOT:).*:.*Assertion\b")
# What MLIR says when the IR uses the test dialect, or a test extension of another, and the build has neither.
_NEEDS_TEST_DIALECT = re.compile(
    r"Dialect `test' not found|custom op '(?:transform\.)?test[._]\S+ is unknown"
    r"|unregistered dialect.*\n.*[\"#!]test\.|[#!]\"?test\"?[.<].* created with unregistered dialect"
    r"|unregistered operation 'transform\.test[._]|Unknown command line argument '--?test-"
    r"|'test-[\w-]+' does not refer to a registered pass"
)


class MlirTest(FileBasedTest):  # type: ignore[misc]
    """For a `lit.cfg.py`: `config.test_format = MlirTest()`."""

    def getTestsForPath(self, suite: Any, path: tuple[str, ...], lit_config: Any, config: Any) -> Iterator[Any]:
        config.suffixes = config.suffixes or {".mlir"}
        for test in super().getTestsForPath(suite, path, lit_config, config):
            # Now, in lit's main process, so that its workers share one fork server.
            test.workspace = _workspace(config, lit_config)
            yield test

    def execute(self, test: Any, lit_config: Any) -> Any:
        workspace = getattr(test, "workspace", None) or _workspace(test.config, lit_config)
        checks = [] if lit_config.noExecute else coverage.asked_checks(lit_config.params)
        covered = {check: Coverage(check) for check in checks}
        try:
            return _execute(test, lit_config, workspace, covered)
        except (UsageError, Halt) as error:
            covered = {check: Coverage(check, has_gap=True) for check in checks}
            is_unsupported = isinstance(error, Halt) and error.status is Status.UNSUPPORTED
            return Test.Result(Test.UNSUPPORTED if is_unsupported else Test.UNRESOLVED, str(error))
        finally:
            for one in covered.values():
                coverage.note(one, workspace.folder.parent)


def _execute(test: Any, lit_config: Any, workspace: Workspace, covered: dict[str, Coverage]) -> Any:
    """Run a test, and bring `covered` up to date, which has an entry for each check that was asked for."""
    if test.config.unsupported:
        return Test.Result(Test.UNSUPPORTED, "Test is unsupported")
    test.config = _equipped(test.config, workspace, lit_config.params)
    compilers = CompilerNames(lit_config.params, workspace.tools.programs.get("mlir-opt"))
    if is_on(lit_config.params, "update"):
        return update(test, workspace, compilers, lambda shell: _run(test, lit_config, workspace, shell, covered))
    return _run(test, lit_config, workspace, Shell(workspace, compilers), covered)


def adopt(test: Any, lit_config: Any) -> None:
    """Give a test of lit's plain ShTest format this one, which alone can check it. Any other is noted as unchecked."""
    config, plain = test.config, test.config.test_format
    if type(plain) is ShTest and not plain.preamble_commands:
        config.substitutions = [*plain.extra_substitutions, *config.substitutions]
        config.test_format = MlirTest()
    if isinstance(config.test_format, MlirTest):
        test.workspace = getattr(test, "workspace", None) or _workspace(config, lit_config)
        return
    for check in coverage.asked_checks(lit_config.params):
        coverage.note(Coverage(check, has_gap=True), scratch_folder())


@functools.cache
def _report_when_stock_lit_ends(params: tuple[tuple[str, str], ...]) -> None:
    def report() -> None:
        if coverage.report(scratch_folder(), dict(params)):
            # An exit handler has no other way to change the exit code.
            shutil.rmtree(scratch_folder(), ignore_errors=True)
            os._exit(1)

    atexit.register(report)


def _workspace(config: Any, lit_config: Any) -> Workspace:
    gpu = lit_config.params.get("gpu")
    try:
        if gpu not in (None, "emulated", "cuda"):
            raise UsageError(f"-Dgpu must be emulated or cuda, not '{gpu}'")
        workspace, is_new = workspace_for(tools_for(config, lit_config.params))
    except (UsageError, Halt) as error:
        if "raise_errors" in lit_config.params:
            raise
        sys.exit(f"error: {error}")
    # Stock lit cannot tell us whether the suite's config has a use for the name.
    if is_new and "raise_errors" not in lit_config.params and (complaint := misspelling(lit_config.params)):
        lit_config.warning(complaint)
    if is_new and "quiet" not in lit_config.params:
        print(f"Toolchain: {workspace.tools.description}", flush=True)
        if gpu == "emulated":
            print("GPU: emulated, not run on a device", flush=True)
        if "raise_errors" not in lit_config.params:
            _report_when_stock_lit_ends(tuple(lit_config.params.items()))
        atexit.register(lambda: print(workspace.summary()))
    return workspace


def _equipped(config: Any, workspace: Workspace, params: Mapping[str, str]) -> Any:
    tools, config = workspace.tools, copy.copy(config)
    config.available_features = {*config.available_features, *script.features(tools)}
    ours, theirs = [str(workspace.bin), *tools.folders], [config.environment.get("PATH", os.defpath)]
    # A suite's own PATH comes first. Without a config it is only the user's shell's.
    folders = ours + theirs if getattr(config, "is_implied", False) else theirs + ours
    config.environment = config.environment | {"PATH": os.pathsep.join(folders)}
    if tools.compiler:
        config.environment[TOOLCHAIN_VARIABLE] = tools.compiler
    if tools.toolchain:
        config.environment |= {name: os.environ[name] for name in ("PYTHONPATH",) if name in os.environ}
    for check in coverage.asked_checks(params):
        config.available_features.add(check)
        config.environment[{"sanitize": SANITIZE_VARIABLE, "validate": VALIDATE_VARIABLE}[check]] = "1"
    if "gpu" in params:
        config.available_features |= {"gpu", f"gpu-{params['gpu']}"}
        config.environment[GPU_VARIABLE] = params["gpu"]
        config.environment |= {name: value for name, value in os.environ.items() if name.startswith("CUDA_")}
    return config


def _run(test: Any, lit_config: Any, workspace: Workspace, shell: Shell, covered: dict[str, Coverage]) -> Any:
    try:
        parsed = TestRunner.parseIntegratedTestScript(test)
    except OSError as error:
        raise UsageError(f"cannot read the test: {error}") from None
    if isinstance(parsed, Test.Result):
        return parsed
    if lit_config.noExecute:
        return Test.Result(Test.PASS)
    # Upstream's runner exits 0 after a kernel's assertion has failed. Only a test that looks for that may pass.
    if "gpu" in lit_config.params and _MENTIONS_A_FAILED_ASSERTION.search(Path(test.getSourcePath()).read_bytes()):
        test.config.environment[EXPECTS_ASSERTION_VARIABLE] = "1"
    lines = script.expand(test, parsed, workspace.tools, lit_config.params, shell.compilers)
    _check_filecheck(lines, test.config.environment["PATH"])
    sanitize = SANITIZE_VARIABLE in test.config.environment
    if (
        lit_config.params.get("gpu") == "emulated"
        and not workspace.tools.toolchain
        and "cuda_runtime" in "".join(lines)
    ):
        raise unsupported("the GPU emulator needs the bindings, and this suite's compiler is a program")
    result = shell.run(test, lit_config, lines)
    workspace.count(shell.tally())
    reasons = {event.status: event.reason for event in reversed(shell.events(Stopped))}
    for status in (Status.INTERNAL_ERROR, Status.UNSUPPORTED):
        if status in reasons:
            raise Halt(status, f"{reasons[status]}\n\n{result.output}")
    unchecked = shell.real_runners()
    if sanitize and unchecked and result.code == Test.PASS:
        raise unsupported(f"the memory checker cannot watch a real program ({unchecked[0]})")
    if "sanitize" in covered:
        covered["sanitize"] = Coverage("sanitize", shell.has_run_the_memory_checker(), has_gap=bool(unchecked))
    if result.code == Test.PASS and Status.MEMORY_ERROR in reasons:
        # Without pipefail, or under `not`, the exit code is lost.
        result.code = Test.FAIL
    if (
        result.code == Test.FAIL
        and shell.has_our_compiler_failed()
        and (needed := _NEEDS_TEST_DIALECT.search(result.output))
    ):
        raise unsupported(f"the toolchain lacks MLIR's test dialect and passes: {needed[0]}\n\n{result.output}")
    for name in dict.fromkeys(event.name for event in shell.events(Repaired)):
        result.output += f"The {name} repair was applied (see docs/toolchains.md).\n"
    if "validate" in covered:
        from testbench.lit.validating import validate_test

        covered["validate"] = validate_test(test, result, shell, workspace, lit_config.params)
    return result


def _check_filecheck(lines: list[str], path: str) -> None:
    uses_it = re.search(r"(?:^%dbg\([^)]*\)|[|;&]|\bnot)\s*FileCheck\b", "\n".join(lines), re.MULTILINE)
    if uses_it and not shutil.which("FileCheck", path=path):
        raise unsupported("there is no FileCheck of LLVM's, and the filecheck package ignores some of its flags")
