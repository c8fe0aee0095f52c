"""lit's own main, with our flags and our discovery."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

import lit.discovery
import lit.main
import lit.Test

from testbench.lit import coverage
from testbench.lit.discovery import find_tests
from testbench.lit.janitor import Janitor
from testbench.lit.workspace import scratch_folder


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="testbench lit", add_help=False, allow_abbrev=False, usage=argparse.SUPPRESS)
    group = parser.add_argument_group("testbench's options, beside lit's")
    group.add_argument("--toolchain", help="a Python that has the bindings, a build folder, or an *-opt program")
    group.add_argument("--update", action="store_true", help="write the CHECK lines from today's output")
    ours, theirs = parser.parse_known_args(arguments)
    if {"-h", "--help"} & set(theirs):
        parser.print_help()
    params = {"raise_errors": ""} | {name: str(value) for name, value in vars(ours).items() if value}
    sys.argv = ["testbench lit", *theirs]
    tests: list[Any] = []

    def discover(lit_config: Any, inputs: Sequence[str]) -> list[Any]:
        tests.extend(find_tests(lit_config, inputs))
        params.update(lit_config.params)
        return tests

    lit.discovery.find_tests_for_inputs = discover
    janitor = Janitor(scratch_folder())
    # lit's own temporary folder goes into ours, so that it is removed too.
    tempfile.tempdir = str(scratch_folder())
    code = 0
    try:
        lit.main.main(params)
    except SystemExit as ending:
        code = ending.code if isinstance(ending.code, int) else 2
    results = {test.result.code for test in tests if test.result}
    if results and (uncovered := coverage.report(scratch_folder(), params)):
        has_failure = any(result.isFailure for result in results - {coverage.UNCHECKED})
        code = (has_failure and code) or uncovered
    janitor.all_tests_finished = lit.Test.SKIPPED not in results
    # After Ctrl-C or its own time limit, lit would exit 0 with tests that it never ran.
    return code if janitor.all_tests_finished else code or 1
