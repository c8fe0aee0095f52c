import os
import shutil
import sysconfig
import tempfile
from pathlib import Path

import pytest
import testbench_pipelines
from hypothesis import HealthCheck, settings

import testbench
from testbench.toolchain import builds

# It would hide the loss of buffered output in a crash.
os.environ.pop("PYTHONUNBUFFERED", None)

# What is learnt about the tests' own programs should not outlive them in the user's cache.
_CACHE = tempfile.TemporaryDirectory(prefix="testbench-cache-")
os.environ["XDG_CACHE_HOME"] = _CACHE.name

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_configure():
    """With EXPECT_INSTALLED, refuse to test anything but the copy that pip installed."""
    for package in (testbench, testbench_pipelines) if os.environ.get("EXPECT_INSTALLED") else ():
        if not Path(package.__file__).is_relative_to(sysconfig.get_path("purelib")):
            raise pytest.UsageError(f"EXPECT_INSTALLED is set, but the tests import {package.__file__}")


@pytest.fixture(scope="session")
def toolchain():
    return builds.probe(None)


@pytest.fixture(scope="session")
def assertions(toolchain):
    if not toolchain.assertions:
        pytest.skip("needs a build with assertions")


@pytest.fixture(scope="session")
def other_python():
    """A Python with conda-forge's bindings and nothing of ours, which .ci/run makes."""
    if not os.environ.get("OTHER_TOOLCHAIN"):
        pytest.skip("set OTHER_TOOLCHAIN to a Python with conda-forge's mlir-python-bindings 19")
    return os.environ["OTHER_TOOLCHAIN"]


@pytest.fixture(params=[True, False], ids=["isolated", "in-process"])
def isolate(request):
    return request.param


@pytest.fixture(scope="session")
def opt_program(toolchain):
    """The mlir-opt that comes with the bindings, as a toolchain of its own."""
    found = shutil.which("mlir-opt", path=os.pathsep.join(toolchain.programs))
    return found or pytest.skip("needs the toolchain's mlir-opt")
