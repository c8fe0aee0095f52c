"""Calls of external functions from compiled code, answered and recorded as the interpreter's are."""

import ctypes
import struct
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from mlir import ir

from testbench.engine.context import symbol_name, top_level
from testbench.engine.execute import abi
from testbench.errors import unsupported
from testbench.interpret.crossing import to_encoded, to_value
from testbench.interpret.machine import Machine
from testbench.interpret.program import Operation
from testbench.ir.types import MemRefType, ScalarType, TensorType
from testbench.refinement.behaviour import ExternalCall
from testbench.refinement.externals import Replayer
from testbench.values.types import Array, Vector, has_encoding, parse_type

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p)
# Each value that crosses has this many bytes to itself, which is enough for any scalar.
_SLOT_BYTES = 16


class Externals:
    """Gives each declared function a body, which puts its arguments in a row of slots and calls back into Python."""

    def __init__(self, module: Any, declarations: Sequence[Operation]) -> None:
        self._declarations = declarations
        self._callback = _Callback(self._answer)
        address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        for number, declaration in enumerate(declarations):
            _replace(module, declaration.written.symbol, _definition(declaration, number, address))
        try:
            module.operation.verify()
        except ir.MLIRError:
            raise unsupported(
                "an external function is not lowered in the usual way, so its calls cannot be seen"
            ) from None

    def expect(self, calls: Sequence[ExternalCall], machine: Machine, globals_: Mapping[str, Any]) -> None:
        """Get ready for a run that should make these calls."""
        self._replayer, self._machine = (
            Replayer(calls, lambda names: {one: globals_[one] for one in names if one in globals_}),
            machine,
        )
        self._errors: list[Exception] = []

    def calls(self) -> list[tuple[Any, Any]]:
        """The arguments and globals of each call so far. It raises what went wrong in one, which no callback can."""
        if self._errors:
            raise self._errors[0]
        return [(call.arguments, call.globals) for call in self._replayer.in_the_sources_order()]

    def _answer(self, number: int, row: int) -> None:
        declaration = self._declarations[number]
        signature = declaration.function_type
        slots = (ctypes.string_at(row + _SLOT_BYTES * slot, _SLOT_BYTES) for slot in range(1, 1 << 20))
        try:
            passed: list[Any] = [_taken(parse_type(str(type_)), slots) for type_ in signature.inputs]
            values = [
                to_value(one, _without_layout(type_)) for one, type_ in zip(passed, signature.inputs, strict=True)
            ]
            results = self._replayer(self._machine, declaration, values)
            for position in self._replayer.calls[-1].written:
                passed[position][...] = to_encoded(values[position], _without_layout(signature.inputs[position]))
            for result, type_ in zip(results, signature.results, strict=True):
                encoded = to_encoded(result, str(type_))
                ctypes.memmove(row, encoded, len(encoded))
        except Exception as error:
            self._errors.append(error)


def _without_layout(type_: Any) -> str:
    return str(type(type_)(type_.shape, type_.element)) if isinstance(type_, TensorType | MemRefType) else str(type_)


def _taken(type_: Any, slots: Iterator[bytes]) -> bytes | Array:
    """Take one argument from the slots: the bytes of a scalar, or an array on a buffer's own memory."""
    if isinstance(type_, ScalarType):
        return next(slots)
    rank, dtype = len(type_.shape), type_.element.carrier
    _allocated, aligned, offset, *extents = (struct.unpack_from("q", next(slots))[0] for _ in range(3 + 2 * rank))
    if 0 in extents[:rank]:
        return np.empty(extents[:rank], dtype)
    interface = {
        "version": 3,
        "typestr": dtype.str,
        "shape": tuple(extents[:rank]),
        "strides": tuple(stride * dtype.itemsize for stride in extents[rank:]),
        "data": (aligned + offset * dtype.itemsize, False),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def _definition(declaration: Operation, number: int, callback: int) -> str:
    """The text of the function that stands in for a declared one. Its result comes back in the first slot."""
    signature = declaration.function_type
    parameters, results = ([parse_type(str(type_)) for type_ in side] for side in (signature.inputs, signature.results))
    has_one_scalar_at_most = len(results) <= 1 and all(isinstance(type_, ScalarType) for type_ in results)
    if not has_one_scalar_at_most or any(isinstance(type_, Vector) or has_encoding(type_) for type_ in parameters):
        raise unsupported(f"calls of @{declaration.written.symbol}, a {signature}, cannot be recorded on the JIT")
    taken = [_llvm_type(field) for type_ in parameters for field in abi.parameter_fields(type_, handles=False)]
    returned = "".join(_llvm_type(field) for type_ in results for field in abi.result_fields(type_, handles=False))
    lines = [
        f"llvm.func @f({', '.join(f'%a{n}: {text}' for n, text in enumerate(taken))}) -> ({returned}) {{",
        f"%count = llvm.mlir.constant({(len(taken) + 1) * _SLOT_BYTES} : i64) : i64",
        f"%row = llvm.alloca %count x i8 {{alignment = {_SLOT_BYTES}}} : (i64) -> !llvm.ptr",
    ]
    for n, text in enumerate(taken):
        lines.append(f"%slot{n} = llvm.getelementptr %row[{(n + 1) * _SLOT_BYTES}] : (!llvm.ptr) -> !llvm.ptr, i8")
        lines.append(f"llvm.store %a{n}, %slot{n} : {text}, !llvm.ptr")
    lines += [
        f"%number = llvm.mlir.constant({number} : i64) : i64",
        f"%address = llvm.mlir.constant({callback} : i64) : i64",
        "%callback = llvm.inttoptr %address : i64 to !llvm.ptr",
        "llvm.call %callback(%number, %row) : !llvm.ptr, (i64, !llvm.ptr) -> ()",
    ]
    if returned:
        lines += [f"%result = llvm.load %row : !llvm.ptr -> {returned}", f"llvm.return %result : {returned}"]
    else:
        lines.append("llvm.return")
    return "\n".join([*lines, "}"])


def _llvm_type(field: abi.Field) -> str:
    return f"!llvm.{field.text}" if field.text.startswith(("ptr", "struct")) else field.text


def _replace(module: Any, name: str, definition: str) -> None:
    """Put a definition in the place of the module's function of this name, if the pipeline has kept one."""
    for old in [op for op in top_level(module) if op.name == "llvm.func" and symbol_name(op) == name]:
        old.erase()
        # The operation does not keep its module alive, so this name must.
        template = ir.Module.parse(definition, module.context)
        new = template.body.operations[0]
        new.attributes["sym_name"] = ir.StringAttr.get(name, module.context)
        module.body.append(new)
