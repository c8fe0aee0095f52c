"""Making a module for the JIT of one function and what it reaches, with whatever lowering it still needs."""

from typing import Any

from testbench.engine.compile.parse import parse_module
from testbench.engine.compile.pipeline import build
from testbench.engine.compile.progress import Progress
from testbench.errors import unsupported
from testbench.model.journal import Journal
from testbench.model.messages import RunPasses
from testbench.model.toolchain import Toolchain
from testbench.passes.pipeline import Pipeline
from testbench.passes.syntax import RefusedStep, parse
from testbench.refinement.subject import Subject


def is_lowered(subject: Subject) -> bool:
    return all(
        op.name.startswith(("llvm.", "gpu.launch_func", "gpu.binary"))
        for op in (*subject.symbols.values(), *subject.operations)
    )


def lowered_module(subject: Subject, finishing: Pipeline | None, context: Any, toolchain: Toolchain) -> Any:
    """Parse the subject by itself, and run these passes on it. Any failure is `unsupported`, since they are ours."""
    module = parse_module((subject.text + subject.program.resources_text).encode(), context)
    if module is None:
        raise unsupported("the function does not verify apart from the rest of its module")
    if finishing is None:
        return module
    failure = unsupported("the result is partly in the llvm dialect, and its lowering cannot be finished for the JIT")
    try:
        stages, _ = build(parse(str(finishing)), (), context)
    except RefusedStep:
        raise failure from None
    repairs = toolchain.observes_passes and toolchain.has_i1_defect
    progress = Progress(Journal(), RunPasses(observe=True, repair_i1=True)) if repairs else None
    if not all(stage.run(module, progress) for stage in stages):
        raise failure
    return module
