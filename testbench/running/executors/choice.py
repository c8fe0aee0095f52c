"""Choosing a job's executor."""

from testbench.model.case import Case
from testbench.model.messages import Declared
from testbench.running.compilers.chain import Chain
from testbench.running.executors import Executor
from testbench.running.executors.interpreter import InterpreterExecutor
from testbench.running.executors.jit import JitExecutor
from testbench.running.executors.runner_program import RunnerExecutor
from testbench.toolchain import builds


def executor_for(case: Case, located: str | None, chain: Chain, entry: Declared | None) -> Executor:
    """Make a job's executor. `entry` has the types of the function to call, or is None for `jit`, which calls any."""
    if runner := _own_runner(case, chain, entry):
        return RunnerExecutor(case, chain.last.toolchain, runner)
    return (InterpreterExecutor if case.interpret else JitExecutor)(case, chain, builds.bindings_for(located))


def _own_runner(case: Case, chain: Chain, entry: Declared | None) -> str | None:
    """The `mlir-runner` beside the job's program, if there is one and the job asks for nothing that it cannot do.

    It comes first because it is of the compiler's own version, and needs no bindings.
    """
    toolchain = chain.last.toolchain
    asks_for_more = case.sanitize or case.gpu or case.interpret or case.probes.repeats
    if not (toolchain.opt and chain.is_single) or entry != ([], []) or asks_for_more:
        return None
    if case.probes.memory.fill is not None and builds.default_bindings():
        # Fresh memory is filled so that a wrong result is the same on every run, but a job can do without that.
        return None
    return toolchain.program("mlir-runner", "mlir-cpu-runner")
