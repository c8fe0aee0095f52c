"""Tests that have no `lit.cfg.py`."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lit import discovery

from testbench.errors import UsageError
from testbench.lit.coverage import asked_checks
from testbench.lit.format import adopt
from testbench.lit.parameters import WatchedParameters, misspelling
from testbench.lit.workspace import scratch_folder

_CONFIG = """\
from testbench.lit import MlirTest
config.name = {name!a}
config.test_format = MlirTest()
config.test_source_root = {root!a}
config.is_implied = True
# As in upstream's own configuration.
config.environment.setdefault("FILECHECK_OPTS", "-enable-var-scope --allow-unused-prefixes=false")
"""
_find_tests = discovery.find_tests_for_inputs


def find_tests(lit_config: Any, inputs: Sequence[str]) -> list[Any]:
    """lit's discovery, which also refuses a misspelt parameter of ours that no config asks for.

    If a check is asked for, it applies to the tests of a plain `ShTest` suite too.
    """
    params = lit_config.params
    lit_config.params = watched = WatchedParameters(params)
    try:
        tests = _with_implied_suite(lit_config, inputs)
    finally:
        lit_config.params = dict(watched)
    if complaint := misspelling(name for name in params if name not in watched.asked_for):
        raise UsageError(complaint)
    for test in tests if asked_checks(lit_config.params) else ():
        adopt(test, lit_config)
    return tests


def _with_implied_suite(lit_config: Any, inputs: Sequence[str]) -> list[Any]:
    """Find the tests. The inputs that lie in no suite share an implied one, which runs in a temporary folder."""
    paths = [Path(os.path.abspath(name)) for name in inputs]  # noqa: PTH100 (links stay as they are)
    loose = [path for path in paths if not _in_a_suite(path, lit_config)]
    if missing := [path for path in loose if not path.exists()]:
        raise UsageError(f"no such file or folder: {missing[0]}")
    if not loose:
        return list(_find_tests(lit_config, inputs))
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in loose]))
    suite = Path(tempfile.mkdtemp(dir=scratch_folder()))
    config = _CONFIG.format(name=root.name or "tests", root=str(root))
    (suite / lit_config.config_names[0]).write_text(config)
    return list(_find_tests(lit_config, [str(suite / p.relative_to(root) if p in loose else p) for p in paths]))


def _in_a_suite(path: Path, lit_config: Any) -> bool:
    return any(discovery.dirContainsTestSuite(str(folder), lit_config) for folder in (path, *path.parents))
