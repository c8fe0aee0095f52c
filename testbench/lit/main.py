"""lit's own main, with our flags and our discovery."""

import argparse
import sys
from collections.abc import Sequence

import lit.discovery
import lit.main

from testbench.lit.discovery import find_tests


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
    lit.discovery.find_tests_for_inputs = find_tests
    try:
        lit.main.main(params)
    except SystemExit as ending:
        return ending.code if isinstance(ending.code, int) else 2
    return 0
