"""The pytest plugin. pytest loads it in every project, so it imports nothing more until a test uses it."""

from __future__ import annotations

import os
import shlex
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from testbench.errors import Error, Failed, Halt

if TYPE_CHECKING:
    from testbench.model.outcome import Outcome
    from testbench.model.toolchain import Toolchain
    from testbench.running.jit_module import JitModule


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mlir-testbench")
    group.addoption("--mlir-toolchain", metavar="PATH", help="another build of MLIR, as testbench's --toolchain")
    group.addoption("--mlir-param", action="append", default=[], metavar="NAME=VALUE", help="as lit's -D")
    group.addoption("--mlir-sanitize", action="store_true", help="check memory in lit tests and the fixture's jobs")
    parser.addini("mlir_lit_paths", "folders whose .mlir files are lit tests", type="paths", default=[])


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "gpu: skip this testbench test on a machine without a CUDA device")
    config.addinivalue_line("markers", "mlir_requires(*features): skip unless the toolchain has these lit features")
    if toolchain := config.getoption("mlir_toolchain"):
        from testbench.toolchain import TOOLCHAIN_VARIABLE, builds

        try:
            path = builds.probe(builds.locate(toolchain)).path
        except (Error, Halt) as error:
            raise pytest.UsageError(f"--mlir-toolchain: {error}") from None
        # It is set in the environment, so that a plain `tb.run` in a test cannot use another one by mistake.
        patch = pytest.MonkeyPatch()
        patch.setenv(TOOLCHAIN_VARIABLE, path)
        config.add_cleanup(patch.undo)


def pytest_report_header(config: pytest.Config) -> str | None:
    if not (config.getoption("mlir_toolchain") or config.getini("mlir_lit_paths")):
        return None
    try:
        return f"MLIR: {_toolchain()}"
    except (Error, Halt) as error:
        return f"MLIR: {error}"


def _toolchain() -> Toolchain:
    from testbench.toolchain import builds

    return builds.probe(builds.locate(None))


def pytest_runtest_setup(item: pytest.Item) -> None:
    for marker in item.iter_markers("mlir_requires"):
        from lit.BooleanExpression import BooleanExpression

        from testbench.lit.script import features
        from testbench.lit.tools import tools_for

        available = features(tools_for(None, {}))
        for needed in marker.args:
            if not BooleanExpression.evaluate(needed, available):
                pytest.skip(f"the toolchain lacks '{needed}'; it has: {', '.join(sorted(available))}")
    if item.get_closest_marker("gpu") and _uses_testbench(item):
        from testbench.engine.gpu.driver import why_no_gpu

        if reason := why_no_gpu():
            pytest.skip(f"GPU: none ({reason})")


def _uses_testbench(item: pytest.Item) -> bool:
    """Whether the test uses our fixture, or its module imports from testbench.

    Other projects have a `gpu` marker of their own, which must not make us skip their tests.
    """
    values = vars(module).values() if (module := getattr(item, "module", None)) else ()
    origins = (getattr(value, "__module__", None) or getattr(value, "__name__", "") for value in values)
    return "testbench" in getattr(item, "fixturenames", ()) or "testbench" in (str(o).split(".")[0] for o in origins)


class Bench:
    """What the `testbench` fixture gives."""

    def __init__(self, *, sanitize: bool) -> None:
        self._sanitize = sanitize
        self._modules: list[JitModule] = []

    @property
    def toolchain(self) -> Toolchain:
        return _toolchain()

    def _sanitizes(self, options: dict[str, Any]) -> bool:
        """Whether a job gets the memory checker. That is for compiled code, so one on the interpreter does not."""
        return self._sanitize and not options.get("interpret")

    def run(self, *arguments: Any, **options: Any) -> Outcome:
        """Do what `tb.run` does, but skip the test if the Outcome is `unsupported`."""
        from testbench.judging.run import run

        options.setdefault("sanitize", self._sanitizes(options) and options.get("entry") is not None)
        outcome = run(*arguments, **options)
        if outcome.status == "unsupported":
            pytest.skip(outcome.message)
        return outcome

    def jit(self, *arguments: Any, **options: Any) -> JitModule:
        """Do what `tb.jit` does, and close the module when the test ends."""
        from testbench.running.jit_module import jit

        options.setdefault("sanitize", self._sanitizes(options))
        self._modules.append(jit(*arguments, **options))
        return self._modules[-1]


@pytest.fixture
def testbench(pytestconfig: pytest.Config) -> Iterator[Bench]:
    """An object with `run`, `jit` and `toolchain`, for testing MLIR programs and pipelines."""
    bench = Bench(sanitize=pytestconfig.getoption("mlir_sanitize"))
    yield bench
    for module in bench._modules:
        module.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and call.excinfo and isinstance(failure := call.excinfo.value, Failed):
        from testbench.saving.reproduce import command

        line = command(failure.outcome, Path(tempfile.mkdtemp(prefix="testbench-failure-")))
        if line and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("To reproduce", line)  # type: ignore[union-attr]
    return report


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    if file_path.suffix == ".mlir" and any(map(file_path.is_relative_to, parent.config.getini("mlir_lit_paths"))):
        return LitFile.from_parent(parent, path=file_path)
    return None


class LitFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield LitItem.from_parent(self, name=self.path.stem)


class LitItem(pytest.Item):
    def runtest(self) -> None:
        from testbench.lit.single import run_file

        params = list(self.config.getoption("mlir_param"))
        if self.config.getoption("mlir_sanitize"):
            params.append("sanitize=1")
        try:
            result = run_file(self.path, {name: value for name, _, value in (p.partition("=") for p in params)})
        except (Error, Halt) as error:
            pytest.fail(str(error), pytrace=False)
        if result is None or result.code.name in ("UNSUPPORTED", "EXCLUDED"):
            pytest.skip(result.output.partition("\n")[0] if result else "its suite excludes it")
        if result.code.name == "XFAIL":
            pytest.xfail("XFAIL")
        if result.code.isFailure:
            toolchain = os.environ.get("TESTBENCH_TOOLCHAIN")
            words = ["testbench", "lit", "-v", str(self.path), *(f"-D{param}" for param in params)]
            line = shlex.join(words + ([f"--toolchain={toolchain}"] if toolchain else []))
            pytest.fail(f"{result.code.name}\n{result.output}\nTo reproduce: {line}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name
