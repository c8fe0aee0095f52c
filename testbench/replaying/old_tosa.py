"""TOSA's operations as they were written before LLVM 21, when several of their attributes became operands."""

import re

from testbench.ir.brackets import split_list

_TENSOR = r"tensor<[^<>]*>"


def pattern(name: str, operands: int) -> str:
    """A regular expression for the operation with so many operands, in its usual form or the generic one."""
    values = r"\s*,\s*".join([r"%[\w$.#-]+"] * operands)
    return (
        rf'(?P<result>%[\w$.-]+)\s*=\s*"?tosa\.{name}\b"?\s*\(?(?P<operands>{values})\)?\s*'
        r"(?:<?\{(?P<attributes>[^{}]*)\}>?)?\s*:"
        rf"\s*\((?P<types>[^()]*)\)\s*->\s*(?P<type>{_TENSOR})"
    )


def _attributes(found: re.Match[str]) -> dict[str, str]:
    entries = (entry.partition("=") for entry in split_list(found["attributes"] or ""))
    return {name.strip(): value.strip() for name, _, value in entries}


def _element(tensor: str) -> str:
    return tensor.removeprefix("tensor<").removesuffix(">").rpartition("x")[2]


def _with_operands(found: re.Match[str], name: str, added: list[tuple[str, str]]) -> str:
    """The operation with further operands, each given as the text of a constant and its type. All is on one line."""
    values = [f"%added_at_{found.start()}_{number}" for number in range(len(added))]
    constants = "".join(f"{value} = {text} " for value, (text, _) in zip(values, added, strict=True))
    operands, types = ", ".join([found["operands"], *values]), ", ".join([found["types"], *(t for _, t in added)])
    return f"{constants}{found['result']} = tosa.{name} {operands} : ({types}) -> {found['type']}"


def _number(literal: str, element: str) -> tuple[str, str]:
    type_ = f"tensor<1x{element}>"
    return f'"tosa.const"() <{{values = dense<{literal}> : {type_}}}> : () -> {type_}', type_


def _shape(array: str) -> tuple[str, str]:
    sizes = re.findall(r"-?\b\d+", array.partition(":")[2] if array.startswith("array") else array)
    type_ = f"!tosa.shape<{len(sizes)}>"
    values = f"dense<[{', '.join(sizes)}]>" if sizes else "dense<>"
    return f"tosa.const_shape {{values = {values} : tensor<{len(sizes)}xindex>}} : () -> {type_}", type_


def shapes_as_operands(found: re.Match[str]) -> str:
    attributes = _attributes(found)
    names = [name for name in ("new_shape", "multiples", "start", "size") if name in attributes]
    return _with_operands(found, found["name"], [_shape(attributes[name]) for name in names]) if names else found[0]


def shift_as_an_operand(found: re.Match[str]) -> str:
    return _with_operands(found, "mul", [_number(_attributes(found).get("shift", "0").partition(" ")[0], "i8")])


def zero_points_as_operands(found: re.Match[str]) -> str:
    element = _element(split_list(found["types"])[0])
    zero = _number("0" if element.startswith(("i", "ui")) else "0.0", element)
    return found[0] if _attributes(found) else _with_operands(found, found["name"], [zero, zero])


def clamp_with_typed_bounds(found: re.Match[str]) -> str:
    attributes, element = _attributes(found), _element(found["type"])
    kind = "int" if element.startswith(("i", "ui")) else "fp"
    if not {f"min_{kind}", f"max_{kind}"} <= attributes.keys():
        return found[0]
    bounds = ", ".join(
        f"{end}_val = {attributes[f'{end}_{kind}'].partition(' ')[0]} : {element}" for end in ("min", "max")
    )
    return f"{found['result']} = tosa.clamp {found['operands']} {{{bounds}}} : ({found['types']}) -> {found['type']}"
