"""The functions of MLIR's runner libraries and of libm that a module may declare and call."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from testbench.errors import unsupported
from testbench.interpret import printing, real_functions
from testbench.interpret.data import Data, element_of, format_of, index, width_of
from testbench.interpret.elementwise import integer_result
from testbench.interpret.integers import from_truth
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View, contents_of, row_major
from testbench.interpret.program import Operation
from testbench.ir.types import ComplexType, FloatType, IndexType, IntegerType, MemRefType, TensorType, Type

# It takes the machine, the function's declaration and the arguments, and returns the results.
Utility = Callable[..., list[Value]]

UTILITIES: dict[str, Utility] = {}

_F32, _F64 = FloatType("f32"), FloatType("f64")
# A utility's name ends in one of these, which says what type it takes its numbers for.
_ELEMENTS: dict[str, Type] = {
    **{f"I{width}": IntegerType(width) for width in (8, 16, 32, 64)},
    **{name.upper(): FloatType(name) for name in ("f16", "bf16", "f32", "f64")},
    "Ind": IndexType(),
    "C32": ComplexType(_F32),
    "C64": ComplexType(_F64),
}
# `verifyMemRef` allows these relative errors. It compares all other types exactly.
_TOLERANCES: dict[Type, Any] = {_F32: np.float32(1e-6), _F64: np.float64(1e-12)}

# These have semantics of their own that the interpreter lacks, so a call of one must not pass for an external event.
_LACKING = re.compile(
    r"""rtclock | rt[sd]?rand | nanoTime | s?rand | shuffle | stdSort[UF]\d+ | printFlops | printString | printApFloat
    | memrefCopy | mlir(Aligned)?(Alloc|Free) | _mlir_memref_to_llvm_\w+ | _mlir_apfloat_\w+ | mlirAsyncRuntime\w+
    | malloc | calloc | realloc | aligned_alloc | free | mem(cpy|move|set) | printf | puts | putchar | abort | exit
    | (new|del|out|get|create|createChecked)SparseTensor\w* | getTensorFilename | endLexInsert | (lex|exp)Insert\w+
    | sparse(Positions|Coordinates|CoordinatesBuffer|Values)(B?F|I|C)?\d+ | sparse(Dim|Lvl)Size | mgpu[A-Z]\w+
    | __mlir_math_\w+""",
    re.VERBOSE,
)


def utility_named(name: str) -> Utility | None:
    name = name.removeprefix("_mlir_ciface_")
    return UTILITIES.get(name) or (_lacking if _LACKING.fullmatch(name) else None)


def _lacking(machine: Machine, callee: Operation, *arguments: Value) -> list[Value]:
    raise unsupported(f"the interpreter has no library function @{callee.written.symbol}")


def _signless(type_: Type) -> Type:
    """The type that a C function sees, which does not tell `index` from `i64`."""
    return IntegerType(width_of(type_)) if isinstance(type_, IntegerType | IndexType) else type_


def _require_signature(callee: Operation, inputs: list[Type], results: list[Type]) -> None:
    declared = callee.function_type
    got = [[_signless(type_) for type_ in side] for side in (declared.inputs, declared.results)]
    if got != [[_signless(type_) for type_ in side] for side in (inputs, results)]:
        raise unsupported(f"@{callee.written.symbol} is declared as {declared}, unlike the library's")


def _require_memrefs(callee: Operation, element: Type, count: int, results: list[Type]) -> None:
    """Require that the callee takes `count` memrefs or tensors of this element, of whichever shapes it declares."""
    shaped = [one for one in callee.function_type.inputs if isinstance(one, MemRefType | TensorType)]
    fitting: list[Type] = [one for one in shaped if _signless(element_of(one)) == _signless(element)]
    _require_signature(callee, fitting if len(fitting) == count else [MemRefType(None, element)] * count, results)


def _layout(value: Value) -> tuple[int, tuple[int, ...], tuple[int, ...]]:
    """The offset, sizes and strides of a memref, or of a new buffer that holds a tensor."""
    if isinstance(value, View):
        return value.offset, value.shape, value.strides
    if not isinstance(value, Data):
        raise unsupported("the runner utilities cannot take a sparse tensor")
    return 0, value.shape, row_major(value.shape)


def _print_text(text: str, machine: Machine, callee: Operation, *arguments: Value) -> list[Value]:
    _require_signature(callee, [], [])
    machine.write(text)
    return []


def _print_number(element: Type, machine: Machine, callee: Operation, *arguments: Data) -> list[Value]:
    _require_signature(callee, [element], [])
    machine.write(printing.number_text(printing.for_printing(machine, arguments[0]), element))
    return []


def _print_shape(element: Type, machine: Machine, callee: Operation, *arguments: Value) -> list[Value]:
    _require_memrefs(callee, element, 1, [])
    machine.write(f"Unranked Memref {printing.layout_text(*_layout(arguments[0]))}\n")
    return []


def _print_memref(title: str, element: Type, machine: Machine, callee: Operation, *arguments: Value) -> list[Value]:
    _require_memrefs(callee, element, 1, [])
    offset, shape, strides = _layout(arguments[0])
    message = "printMemref reads a first element even of an empty memref"
    machine.require_if_strict(0 not in shape, "out-of-bounds", message, [(0, 1)])
    elements = printing.memref_text(printing.for_printing(machine, contents_of(arguments[0])), element, len(shape))
    machine.write(f"{title} {printing.layout_text(offset, shape, strides)} data = \n{elements}\n")
    return []


def _verify_memref(element: Type, machine: Machine, callee: Operation, *arguments: Value) -> list[Value]:
    """Count the elements that differ, or give -1 if the layouts do."""
    _require_memrefs(callee, element, 2, [IntegerType(64)])
    layout, expected_layout = map(_layout, arguments)
    if layout != expected_layout:
        if not layout[1]:
            raise unsupported(f"the interpreter cannot call @{callee.written.symbol} on scalars of unlike layouts")
        return [index(-1)]

    def matches(actual: Any, expected: Any) -> Any:
        if element not in _TOLERANCES:
            return from_truth(actual == expected)
        is_near = np.abs(actual - expected) <= _TOLERANCES[element] * np.abs(expected)
        return from_truth(is_near & np.isfinite(actual) & np.isfinite(expected))

    actual, expected = map(contents_of, arguments)
    machine.checked_shape(actual.shape)
    verdicts = machine.concrete(integer_result(machine, callee, matches, actual, expected), "is verified")
    return [index(int(np.count_nonzero(verdicts == 0)))]


def _libm(name: str, type_: Type, machine: Machine, callee: Operation, *arguments: Data) -> list[Value]:
    function = real_functions.FUNCTIONS[name]
    _require_signature(callee, [type_] * function.arity, [type_])
    return [function.apply(machine, callee, *arguments, format_=format_of(type_))]


def _register() -> None:
    for name, text in printing.PUNCTUATION.items():
        UTILITIES[f"print{name.capitalize()}"] = functools.partial(_print_text, text)
    for suffix in ("I64", "F16", "BF16", "F32", "F64"):
        UTILITIES[f"print{suffix}"] = functools.partial(_print_number, _ELEMENTS[suffix])
    UTILITIES["printU64"] = functools.partial(_print_number, IntegerType(64, "u"))
    for suffix, element in _ELEMENTS.items():
        UTILITIES[f"printMemref{suffix}"] = functools.partial(_print_memref, "Unranked Memref", element)
        UTILITIES[f"printMemrefShape{suffix}"] = functools.partial(_print_shape, element)
        UTILITIES[f"verifyMemRef{suffix}"] = functools.partial(_verify_memref, element)
        UTILITIES[f"printMemref1d{suffix}"] = functools.partial(_print_memref, "Memref", element)
    for suffix in ("0dF32", "2dF32", "3dF32", "4dF32", "Vector4x4xf32"):
        UTILITIES[f"printMemref{suffix}"] = functools.partial(_print_memref, "Memref", _F32)
    for name in real_functions.FUNCTIONS:
        UTILITIES[name] = functools.partial(_libm, name, _F64)
        UTILITIES[f"{name}f"] = functools.partial(_libm, name, _F32)


_register()
