"""A result that runs on the JIT, under the memory checker."""

import ctypes
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from testbench.engine.compare.child import in_child
from testbench.engine.compare.externals import Externals
from testbench.engine.compare.finishing import is_lowered, lowered_module
from testbench.engine.compare.poison import PoisonWatch
from testbench.engine.compare.printed_floats import PrintedFloats, grouped_like
from testbench.engine.execute.checked_function import CheckedFunction
from testbench.engine.execute.globals import add_address_functions
from testbench.engine.execute.program import LoadedModule
from testbench.errors import Halt, Status, UsageError, unsupported
from testbench.interpret.crossing import to_encoded
from testbench.interpret.faults import Exhausted, OutOfSteps, Undefined
from testbench.interpret.liberties import Liberty
from testbench.interpret.runner_utilities import utility_named
from testbench.ir.types import MemRefType, Type
from testbench.model.comparison import Trial
from testbench.model.findings import MemoryProbes
from testbench.model.journal import Journal
from testbench.model.messages import Declared, Load
from testbench.model.toolchain import Toolchain
from testbench.model.verdict import Verdict
from testbench.passes.finishing import finishing_pipeline
from testbench.passes.pipeline import Pipeline
from testbench.refinement.behaviour import Behaviour, Misbehaved, new_machine, passed_as
from testbench.refinement.comparison import compared
from testbench.refinement.inputs import Contents, Input, as_tensor, decoded
from testbench.refinement.liberties import liberty_of
from testbench.refinement.ownership import Ownership, OwnershipRules, shared_among
from testbench.refinement.source import DefinedRun, InterpretedSource
from testbench.refinement.subject import Subject
from testbench.values.types import Array, parse_type

# A fork and a checked call take about as long as this many of the interpreter's steps.
_STEPS_IN_A_CALL = 800
# Each call on a device also starts CUDA, so it gets this much more time, and there are fewer calls.
_SLOWDOWN_OF_CUDA = 10
_FREES_AN_ARGUMENT = "the source frees an argument, which compiled code is never given to free"
# With these a program can see a memref's offset, which is always zero on the JIT.
_READ_LAYOUTS = frozenset({"memref.extract_strided_metadata", "memref.reinterpret_cast"})
# The lowering gives a global this in the place of the pointer that `free` would take.
_ALLOCATED_POINTER_OF_A_GLOBAL = 0xDEADBEEF
_STARTS_THREADS = re.compile(r'"(?:omp|acc|async)\.|@mlirAsyncRuntime')
_ALIGNMENT, _BITS = re.compile(r"\balignment = (\d+)"), re.compile(r"[if](\d+)\b")
_POINTER_BYTES = 8
_FLOAT_SUMS = frozenset({"arith.addf", "arith.subf", "math.fma", "vector.fma", "complex.add", "complex.sub"})


class _Returned(NamedTuple):
    """What the child process saw, in the form in which values cross a call."""

    results: list[Any]
    memrefs: dict[int, Any]
    globals: dict[str, Any]
    # The arguments and the globals of each call of an external function, as the interpreter's values.
    calls: list[tuple[Any, Any]]
    ownership: Ownership


class _Run(NamedTuple):
    """What the child process saw in all its calls."""

    calls: list[_Returned]
    printed_floats: Array
    broken_operation: str | None


class _Global(NamedTuple):
    """The memory of a global in compiled code."""

    array: Any
    type: Type

    def read(self) -> Contents:
        return decoded(self.array, self.type)  # type: ignore[no-any-return]

    def write(self, contents: Contents) -> None:
        self.array[...] = to_encoded(contents, as_tensor(self.type))


class CompiledResult:
    has_bounds = False
    has_cut_a_mask = False

    def __init__(
        self,
        source: Subject,
        result: Subject,
        rules: OwnershipRules | None,
        context: Any,
        toolchain: Toolchain,
        gpu: Literal["emulated", "cuda"] | None = None,
        kernels: Mapping[str, str] | None = None,
    ) -> None:
        _require_compilable(source)
        self._source, self.rules = source, rules
        self._compiler = context, toolchain
        self._name = source.function.written.symbol
        self._signature = source.function.function_type
        self._finishing = _finishing_for(result, is_control=result is source)
        self._finishing_allocates = self._finishing is not None and (
            "tensor<" in result.text or "realloc" in result.text
        )
        self.steps = 0.0
        self.unseen = _unseen(source, result)
        self._gpu = gpu if "mgpu" in result.text or "gpu.launch_func" in result.operation_names else None
        self._calls_sparse_runtime = any("sparse" in name.lower() for name in result.declared_functions)
        # Compiled code brings no bound on its rounding, and in another order a huge term may swallow the rest. And
        # where the processor has an instruction that makes a bf16, LLVM uses it although it flushes tiny numbers.
        self._takes_extreme_floats = not _sums_in_a_loop(source) and "bf16" not in source.text
        module = lowered_module(result, self._finishing, context, toolchain)
        self._poison, self._printed_floats = PoisonWatch(module), PrintedFloats(module)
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
        if trial.reverses_parallel_loops or (trial.gap and self._source.operation_names & _READ_LAYOUTS):
            return False
        if trial.style == "edges" and not self._takes_extreme_floats:
            return False
        # The neighbours of zero are tiny too.
        if trial.style == "close" and "bf16" in self._source.text:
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
        try:
            seen, printed = in_child(lambda: self._calls(source_run), slowdown)
        except OutOfSteps as limit:
            # The emulator is far slower than compiled code.
            raise (Exhausted(str(limit)) if self._gpu else limit) from None
        first, *later = map(self._behaviour, seen.calls, (expected for _, expected in source_run.calls))
        floats = grouped_like(seen.printed_floats, source_run.behaviour.printed_floats or ())
        if floats is None:
            self.unseen = self.unseen or "the JIT shows only six digits of the floats that it prints"
        return [replace(first, printed=printed, printed_floats=floats, later=later, poisoner=seen.broken_operation)]

    def _behaviour(self, returned: _Returned, expected: Behaviour) -> Behaviour:
        try:
            results = list(map(decoded, returned.results, self._signature.results))
        except Undefined as fault:
            raise Misbehaved(f"returns a malformed value: {fault.message}") from None
        types = self._signature.inputs
        memrefs = {position: decoded(array, types[position]) for position, array in returned.memrefs.items()}
        made = zip(expected.calls, returned.calls, strict=False)
        calls = [call._replace(arguments=arguments, globals=globals_) for call, (arguments, globals_) in made]
        return Behaviour(results, memrefs, returned.globals, calls=calls, ownership=returned.ownership)

    def _calls(self, source_run: DefinedRun) -> _Run:
        if self._gpu == "cuda":
            self._program.start()
        globals_ = {name: self._global(name) for name in self._address_functions}
        for name in globals_.keys() & source_run.input.globals.keys():
            globals_[name].write(source_run.input.globals[name])
        calls = [self._call(source_run.trial, given, expected, globals_) for given, expected in source_run.calls]
        return _Run(calls, self._printed_floats.so_far(), self._poison.broken_operation())

    def _call(self, trial: Trial, given: Input, expected: Behaviour, globals_: Mapping[str, _Global]) -> _Returned:
        arguments = given.call.joined_arguments() if given.call else _encoded(given, self._signature.inputs, trial)
        for position in expected.memrefs:
            # A pipeline cannot know where its caller's buffers lie, so they are within the device's reach.
            low, high = np.lib.array_utils.byte_bounds(arguments[position])
            if arguments[position].size and self._program.gpu:
                self._program.gpu.lend(low, high - low)
        self._externals.expect(expected.calls, new_machine(self._source, trial), globals_)
        function = self._program.function(self._name)
        assert isinstance(function, CheckedFunction)
        try:
            results = function.call(arguments, ())
        except Halt as halt:
            if halt.status in (Status.MEMORY_ERROR, Status.MISMATCH, Status.CRASH):
                raise Misbehaved(f"goes wrong on the JIT: {halt.message}") from None
            raise
        memrefs = {position: arguments[position] for position in expected.memrefs}
        final_globals = {name: globals_[name].read() for name in expected.globals if name in globals_}
        # The passes that we add may allocate, and they free nothing.
        leak = "an allocation" if function.checker.has_leaked and not self._finishing_allocates else None
        numbers = [number for number, type_ in enumerate(self._signature.results) if isinstance(type_, MemRefType)]
        pointers = dict(zip(numbers, function.returned_pointers, strict=True))
        alignments = {number: aligned & -aligned for number, (_, aligned) in pointers.items() if aligned}
        ownership = Ownership(leak, self._sharing(pointers, memrefs, expected), alignments)
        copies = {position: np.array(array) for position, array in memrefs.items()}
        return _Returned(results, copies, final_globals, self._externals.calls(), ownership)

    def _sharing(
        self, pointers: Mapping[int, Sequence[int]], memrefs: Mapping[int, Any], expected: Behaviour
    ) -> dict[int, frozenset[str]]:
        """What each returned memref shares its buffer with, going by its pointers."""
        buffers: dict[int, object] = {}
        for number, (allocated, aligned) in pointers.items():
            bounds = (
                (position, np.lib.array_utils.byte_bounds(array.base))
                for position, array in memrefs.items()
                if array.size and array.base is not None
            )
            argument = next(
                (f"argument {position + 1}" for position, (low, high) in bounds if low <= aligned < high), None
            )
            if number in expected.ownership.sharing:
                buffers[number] = argument or allocated
        in_globals = [number for number, buffer in buffers.items() if buffer == _ALLOCATED_POINTER_OF_A_GLOBAL]
        return shared_among(buffers, {f"argument {n + 1}": f"argument {n + 1}" for n in memrefs}, in_globals)

    def _global(self, name: str) -> _Global:
        type_: Any = parse_type(str(self._source.symbols[name].attribute("type")))
        address = int.from_bytes(self._program.function(self._address_functions[name]).call([], ())[0], "little")
        memory = (ctypes.c_char * (math.prod(type_.shape) * type_.element.carrier.itemsize)).from_address(address)
        return _Global(np.frombuffer(memory, type_.element.carrier).reshape(type_.shape), type_)

    def objection_to(self, source: InterpretedSource, run: DefinedRun) -> str | None:
        """Put the source itself through the passes that we added, since a fault of theirs is not the pipeline's."""
        if self._finishing is None:
            return None
        try:
            control = CompiledResult(self._source, self._source, None, *self._compiler)
            is_right = compared(source, control, run, run.machine.settings.most_steps).verdict is Verdict.AGREES
        except Halt:
            is_right = False
        return None if is_right else "that may be the fault of the passes that were added to reach the JIT"


def _unseen(source: Subject, result: Subject) -> str | None:
    """Compiled code shows a race or a misaligned access only by chance."""
    if result.has_parallel_loops or _STARTS_THREADS.search(result.text):
        return "the JIT cannot check its parallel code for races"
    assumed = max(map(int, _ALIGNMENT.findall(source.text)), default=1)
    for op in result.operations:
        if op.has("alignment") and "alloc" not in op.name:
            types = " ".join(value.type for value in (*op.written.operands, *op.written.results))
            natural = max(_POINTER_BYTES, *(int(bits) // 8 for bits in _BITS.findall(types)), 0)
            if (stated := op.integer("alignment")) > max(assumed, natural):
                return f"the JIT cannot check the alignment of {stated} bytes that its {op.name} states"
    return None


def _sums_in_a_loop(source: Subject) -> bool:
    """Whether it may sum or multiply floats where the interpreter has no bound that holds in every order."""
    for op in source.operations:
        owner = op.parent
        assert owner is not None
        is_straight_line = owner.name == "func.func" and len(owner.regions[0]) == 1
        has_bound = owner.name.startswith("linalg.") and op.name.startswith("arith.")
        is_product = op.name == "arith.mulf" and Liberty.PRODUCTS in liberty_of(source.program, Liberty.NONE, op)
        if (op.name in _FLOAT_SUMS or is_product) and not (is_straight_line or has_bound):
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


def _encoded(given: Input, types: Sequence[Type], trial: Trial) -> list[Any]:
    """The arguments for compiled code. The memrefs have the strides and the overlap that the source's had."""
    arguments = list(map(to_encoded, given.arguments, map(as_tensor, types)))
    typed = enumerate(zip(given.arguments, types, strict=True))
    views = {
        n: passed_as(*pair, trial.gap) for n, pair in typed if isinstance(pair[1], MemRefType) and arguments[n].size
    }
    starts = {position: start for position, start in trial.overlap if position in views}
    if starts:
        count = max(start + len(views[position].buffer.array) for position, start in starts.items())
        shared = np.zeros(count, arguments[next(iter(starts))].dtype)
    for position, view in views.items():
        array = arguments[position]
        memory = shared if position in starts else np.zeros(len(view.buffer.array), array.dtype)
        offset, strides = (
            (starts.get(position, 0) + view.offset) * array.itemsize,
            np.multiply(view.strides, array.itemsize),
        )
        arguments[position] = np.ndarray(array.shape, array.dtype, memory, offset, [int(one) for one in strides])
        arguments[position][...] = array
    return arguments
