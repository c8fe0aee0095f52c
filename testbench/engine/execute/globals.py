"""Reaching the globals of a lowered module, which the JIT has no way to look up."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from testbench.engine.context import has_body, symbols_of
from testbench.engine.execute.descriptors import strided_at
from testbench.ir.types import ScalarType
from testbench.model.messages import GlobalContents
from testbench.values.types import parse_type

_ADDRESS_FUNCTION = """
llvm.mlir.global @g() : i8
llvm.func @"{function}"() -> i64 {{
  %address = llvm.mlir.addressof @g : !llvm.ptr
  %number = llvm.ptrtoint %address : !llvm.ptr to i64
  llvm.return %number : i64
}}"""
# Nested arrays of a scalar, or of the pair that a complex number becomes.
_NUMBERS = re.compile(r"((?:array<\d+ x )*)(?:(i(?:1|8|16|32|64)|bf16|f16|f32|f64)|struct<\((f32|f64), \3\)>)>*")


def add_address_functions(module: Any, names: Sequence[str]) -> dict[str, str]:
    """Add a function that returns the address of each of these globals that the module has. Give their names."""
    present = symbols_of(module, "llvm.mlir.global")
    functions = {name: f"testbench.address.{number}" for number, name in enumerate(names) if name in present}
    for name, function in functions.items():
        template = ir.Module.parse(_ADDRESS_FUNCTION.format(function=function), module.context)
        added = template.body.operations[1]
        address = added.regions[0].blocks[0].operations[0]
        address.attributes["global_name"] = ir.FlatSymbolRefAttr.get(name, module.context)
        module.body.append(added)
    return functions


def public_variables(module: Any) -> dict[str, str]:
    """The type of each global that the module defines, that its code can write and that a caller can read."""
    return {
        name: str(ir.TypeAttr(op.attributes["global_type"]).value)
        for name, op in symbols_of(module, "llvm.mlir.global").items()
        if "constant" not in op.attributes
        and "<external>" in str(op.attributes["linkage"])
        and ("value" in op.attributes or has_body(op))
        and ("addr_space" not in op.attributes or ir.IntegerAttr(op.attributes["addr_space"]).value == 0)
    }


def contents_at(address: int, type_text: str) -> GlobalContents | None:
    """A copy of the global that has this address and this type, or None if it is not made of plain numbers."""
    numbers = _NUMBERS.fullmatch(type_text.removeprefix("!llvm."))
    if not numbers:
        return None
    element = parse_type(numbers[2] or f"complex<{numbers[3]}>")
    assert isinstance(element, ScalarType)
    count, dtype = math.prod(map(int, re.findall(r"\d+", numbers[1]))), element.carrier
    return GlobalContents(element.text, np.array(strided_at(address, [count], [dtype.itemsize], dtype.str)))
