"""A result that runs on the JIT, under the memory checker."""

import ctypes
import itertools
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from testbench.engine.compare.child import in_child
from testbench.engine.compare.externals import Externals
from testbench.engine.compare.finishing import add_address_functions, is_lowered, lowered_module
from testbench.engine.execute.program import LoadedModule
from testbench.errors import Halt, Status, UsageError, unsupported
from testbench.interpret.crossing import to_encoded
from testbench.interpret.faults import Undefined
from testbench.interpret.runner_utilities import utility_named
from testbench.ir.types import MemRefType, Type
from testbench.model.findings import MemoryProbes
from testbench.model.journal import Journal
from testbench.model.messages import Declared, Load
from testbench.model.toolchain import Toolchain
from testbench.model.verdict import Verdict
from testbench.passes.finishing import finishing_pipeline
from testbench.passes.pipeline import Pipeline
from testbench.refinement.behaviour import Behaviour, Misbehaved, new_machine, passed_as
from testbench.refinement.comparison import compared
from testbench.refinement.inputs import Contents, as_tensor, decoded
from testbench.refinement.source import DefinedRun, InterpretedSource
from testbench.refinement.subject import Subject
from testbench.values.types import parse_type

# A fork and a checked call take about as long as this many of the interpreter's steps.
_STEPS_IN_A_CALL = 800
# Each call on a device also starts CUDA, so it gets this much more time, and there are fewer calls.
_SLOWDOWN_OF_CUDA = 10
_FREES_AN_ARGUMENT = "the source frees an argument, which compiled code is never given to free"
# With these a program can see a memref's offset, which is always zero on the JIT.
_READ_LAYOUTS = frozenset({"memref.extract_strided_metadata", "memref.reinterpret_cast"})
_FLOAT_SUMS = frozenset({"arith.addf", "arith.subf", "math.fma", "vector.fma", "complex.add", "complex.sub"})


class _Returned(NamedTuple):
    """What the child process saw, in the form in which values cross a call."""

    results: list[Any]
    memrefs: dict[int, Any]
    globals: dict[str, Any]
    # The arguments of each call of an external function, as the interpreter's values.
    calls: list[list[Any]]


class CompiledResult:
    has_bounds = False
    has_cut_a_mask = False

    def __init__(
        self,
        source: Subject,
        result: Subject,
        context: Any,
        toolchain: Toolchain,
        gpu: Literal["emulated", "cuda"] | None = None,
        kernels: Mapping[str, str] | None = None,
    ) -> None:
        _require_compilable(source)
        self._source = source
        self._compiler = context, toolchain
        self._name = source.function.written.symbol
        self._signature = source.function.function_type
        self._finishing = _finishing_for(result, is_control=result is source)
        self.steps = 0.0
        self._gpu = gpu if "mgpu" in result.text or "gpu.launch_func" in result.operation_names else None
        self._calls_sparse_runtime = any("sparse" in name.lower() for name in result.declared_functions)
        # Compiled code brings no bound on its rounding, and in another order a huge term may swallow the rest. And
        # where the processor has an instruction that makes a bf16, LLVM uses it although it flushes tiny numbers.
        self._takes_extreme_floats = not _sums_in_a_loop(source) and "bf16" not in source.text
        module = lowered_module(result, self._finishing, context, toolchain)
        externals = [source.symbols[name] for name in source.declared_functions if not utility_named(name)]
        self._externals = Externals(module, externals)
        self._address_functions = add_address_functions(module, list(source.mutable_globals))
        declared = Declared(
            *([str(type_) for type_ in side] for side in (self._signature.inputs, self._signature.results))
        )
        signatures = {self._name: declared} | dict.fromkeys(self._address_functions.values(), Declared([], ["i64"]))
        read_only = {self._name: [source.is_read_only(position) for position in range(len(declared.parameters))]}
        self._program = LoadedModule(module, signatures, Journal(), in_caller=False, read_only=read_only)
        try:
            memory = MemoryProbes(ignores_leaks=True)
            load = Load(self._name, 0, (), toolchain.runtime_libraries, memory, self._gpu)
            # CUDA does not survive a fork, so each call's own process starts it.
            self._program.load(load, kernels or {}, starts=self._gpu != "cuda")
        except (Halt, UsageError) as error:
            raise unsupported(f"the result cannot run on the JIT: {str(error).partition('. ')[0]}") from None

    def takes(self, source_run: DefinedRun) -> bool:
        trial = source_run.trial
        if trial.gap and self._source.operation_names & _READ_LAYOUTS:
            return False
        if trial.style == "edges" and not self._takes_extreme_floats:
            return False
        has_empty_argument = any(0 in argument.shape for argument in source_run.input.arguments)
        return not (has_empty_argument and self._uses_sparse_runtime())

    def _uses_sparse_runtime(self) -> bool:
        """That library holds no tensor with a dimension of size 0."""
        return self._calls_sparse_runtime or self._program.function(self._name).runtime is not None

    def run(self, source_run: DefinedRun, most_steps: float) -> list[Behaviour]:
        if None in source_run.behaviour.memrefs.values():
            raise unsupported(_FREES_AN_ARGUMENT)
        slowdown = _SLOWDOWN_OF_CUDA if self._gpu == "cuda" else 1
        self.steps += _STEPS_IN_A_CALL * slowdown
        returned, printed = in_child(lambda: self._call(source_run), slowdown)
        try:
            results = list(map(decoded, returned.results, self._signature.results))
        except Undefined as fault:
            raise Misbehaved(f"returns a malformed value: {fault.message}") from None
        memrefs = {
            position: decoded(array, self._signature.inputs[position]) for position, array in returned.memrefs.items()
        }
        globals_ = {name: decoded(array, self._type_of_global(name)) for name, array in returned.globals.items()}
        made = zip(source_run.behaviour.calls, returned.calls, strict=False)
        calls = [expected._replace(arguments=arguments) for expected, arguments in made]
        return [Behaviour(results, dict(memrefs), globals_, printed, calls)]

    def _call(self, source_run: DefinedRun) -> _Returned:
        if self._gpu == "cuda":
            self._program.start()
        given = source_run.input
        gaps = itertools.repeat(source_run.trial.gap)
        if given.call:
            arguments = given.call.joined_arguments()
        else:
            arguments = list(map(_encoded, given.arguments, self._signature.inputs, gaps))
        globals_ = {name: self._memory_of_global(name) for name in self._address_functions}
        for name in globals_.keys() & given.globals.keys():
            globals_[name][...] = _encoded(given.globals[name], self._type_of_global(name), 0)
        for position in source_run.behaviour.memrefs:
            # A pipeline cannot know where its caller's buffers lie, so they are within the device's reach.
            low, high = np.lib.array_utils.byte_bounds(arguments[position])
            if arguments[position].size and self._program.gpu:
                self._program.gpu.lend(low, high - low)
        self._externals.expect(source_run.behaviour.calls, new_machine(self._source, source_run.trial))
        try:
            results = self._program.function(self._name).call(arguments, ())
        except Halt as halt:
            if halt.status in (Status.MEMORY_ERROR, Status.MISMATCH, Status.CRASH):
                raise Misbehaved(f"goes wrong on the JIT: {halt.message}") from None
            raise
        memrefs = {position: np.array(arguments[position]) for position in source_run.behaviour.memrefs}
        final_globals = {name: np.array(memory) for name, memory in globals_.items()}
        return _Returned(results, memrefs, final_globals, self._externals.calls())

    def _type_of_global(self, name: str) -> Any:
        return self._source.symbols[name].attribute("type")

    def _memory_of_global(self, name: str) -> Any:
        type_: Any = parse_type(str(self._type_of_global(name)))
        address = int.from_bytes(self._program.function(self._address_functions[name]).call([], ())[0], "little")
        size = int(np.prod(type_.shape)) * type_.element.carrier.itemsize
        return np.frombuffer((ctypes.c_char * size).from_address(address), type_.element.carrier).reshape(type_.shape)

    def objection_to(self, source: InterpretedSource, run: DefinedRun) -> str | None:
        """Put the source itself through the passes that we added, since a fault of theirs is not the pipeline's."""
        if self._finishing is None:
            return None
        try:
            control = CompiledResult(self._source, self._source, *self._compiler)
            is_right = compared(source, control, run, run.machine.settings.most_steps).verdict is Verdict.AGREES
        except Halt:
            is_right = False
        return None if is_right else "that may be the fault of the passes that were added to reach the JIT"


def _sums_in_a_loop(source: Subject) -> bool:
    """Whether it may sum floats in a way for which the interpreter has no bound that holds in every order."""
    for op in source.operations:
        owner = op.parent
        assert owner is not None
        is_straight_line = owner.name == "func.func" and len(owner.regions[0]) == 1
        has_bound = owner.name.startswith("linalg.") and op.name.startswith("arith.")
        if op.name in _FLOAT_SUMS and not (is_straight_line or has_bound):
            return True
    return False


def _finishing_for(subject: Subject, *, is_control: bool) -> Pipeline | None:
    """The passes that take a function to the LLVM dialect, or None if it is there already."""
    if is_lowered(subject):
        return None
    return Pipeline("sparse-codegen") if is_control and subject.is_sparse else finishing_pipeline(subject.text)


def _require_compilable(source: Subject) -> None:
    if source.is_scalable:
        raise unsupported("the JIT has no scalable vectors")
    parameters = source.function.regions[0][0].arguments
    if any(op.name == "bufferization.dealloc_tensor" and op.operands[0] in parameters for op in source.operations):
        raise unsupported(_FREES_AN_ARGUMENT)


def _encoded(contents: Contents, type_: Type, gap: int) -> Any:
    """An argument for compiled code. A memref has the strides that the source's had."""
    if not isinstance(type_, MemRefType):
        return to_encoded(contents, str(type_))
    array = to_encoded(contents, as_tensor(type_))
    if not array.size:
        return array
    view = passed_as(contents, type_, gap)
    memory = np.zeros(len(view.buffer.array), array.dtype)
    strides = [stride * array.itemsize for stride in view.strides]
    strided: Any = np.ndarray(array.shape, array.dtype, memory, view.offset * array.itemsize, strides)
    strided[...] = array
    return strided
