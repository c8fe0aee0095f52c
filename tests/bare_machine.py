"""The interpreter without a job around it, for tests that set `Settings` or look at each element's marks."""

import functools
import subprocess

import numpy as np

from testbench.interpret.data import Data
from testbench.interpret.liberties import Liberty
from testbench.interpret.machine import Machine, Settings
from testbench.interpret.program import Program
from testbench.refinement.liberties import liberty_of


def program_of(opt_program, text):
    flags = ["--mlir-print-op-generic", "--mlir-print-local-scope"]
    printed = subprocess.run([opt_program, *flags], input=text, text=True, capture_output=True, check=False)
    assert printed.returncode == 0, printed.stderr
    return Program(printed.stdout)


def held(argument):
    array = np.asarray(argument)
    if array.dtype.kind == "b":
        return Data(-array.astype(np.int64))
    return Data(array.astype(np.int64) if array.dtype.kind == "i" else array)


def call(program, name, *arguments, **settings):
    """The one result of a function that takes scalars, vectors and tensors."""
    settings["liberty_of"] = functools.partial(liberty_of, program, Liberty.NONE)
    (result,) = Machine(program, Settings(**settings)).run(program.functions[name], list(map(held, arguments)))
    return result
