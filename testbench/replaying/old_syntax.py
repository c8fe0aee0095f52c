"""Syntax that upstream has changed. A rule is used only where the toolchain's parser stops at what it matches."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from testbench.ir.brackets import split_list
from testbench.replaying import old_tosa

# A shaped type, with brackets nested three deep, or an alias of one.
_TYPE = r"(?:(?:tensor|memref|vector)<(?:->|[^<>]|<(?:->|[^<>]|<(?:->|[^<>])*+>)*+>)*+>|![\w.]+)"
_VALUE = r"%[\w$.#-]+"
_SHAPED = re.compile(r"\w+<((?:(?:\d+|\?|\*|\[\d+\])x)*)(complex<\w+>|[\w!.]+)")
_PROPERTIES = {"nu": "nonunique", "no": "nonordered"}
_WIDTHS = {"pointerBitWidth": "posWidth", "indexBitWidth": "crdWidth", "posWidth": "posWidth", "crdWidth": "crdWidth"}


@dataclass(frozen=True)
class Rule:
    change: str
    pattern: str
    replacement: str | Callable[[re.Match[str]], str]


def _sizes_and_element(type_: str) -> tuple[list[str], str]:
    shaped = _SHAPED.match(type_)
    return (shaped[1].split("x")[:-1], shaped[2]) if shaped else (["?"], type_)


def _shaped(kind: str, sizes: list[str], element: str) -> str:
    return f"{kind}<{'x'.join([*sizes, element])}>"


def _encoding(found: re.Match[str]) -> str:
    fields = {name.strip(): value.strip() for name, _, value in (f.partition("=") for f in split_list(found[1]))}
    levels = re.findall(r'"([\w-]+)"', fields.get("lvlTypes") or fields.get("dimLevelType") or "")
    identity = ", ".join(f"d{n}" for n in range(len(levels)))
    ordering = fields.get("dimToLvl") or fields.get("higherOrdering") or fields.get("dimOrdering")
    sides = re.search(r"\((.*?)\)\s*->\s*\((.*)\)", ordering or f"({identity}) -> ({identity})", re.DOTALL)
    if not sides or "slice" in "".join(fields).lower():
        return found[0]
    listed = ", ".join(f"{where} : {_level(how)}" for where, how in zip(split_list(sides[2]), levels, strict=False))
    widths = "".join(f", {new} = {fields[old]}" for old, new in _WIDTHS.items() if old in fields)
    # Later lines keep their numbers.
    return f"#sparse_tensor.encoding<{{ map = ({sides[1]}) -> ({listed}){widths} }}>" + "\n" * found[0].count("\n")


def _level(old: str) -> str:
    """Today's spelling of an old level type, such as `compressed(nonunique)` for `compressed-nu`."""
    format_, *marks = re.split("[-_]", old)
    properties = ", ".join(_PROPERTIES[mark] for mark in marks if mark in _PROPERTIES)
    if "hi" in marks:
        format_ = f"loose_{format_}"
    return f"{format_}({properties})" if properties else format_


def _assemble(found: re.Match[str]) -> str:
    (values, *levels), (value_type, *level_types) = split_list(found[1]), split_list(found[2])
    return f"sparse_tensor.assemble ({', '.join(levels)}), {values} : ({', '.join(level_types)}), {value_type} to"


def _output_shape(found: re.Match[str]) -> str:
    sizes = _sizes_and_element(found[3])[0]
    return found[0] if "?" in sizes else f"{found[1]} output_shape [{', '.join(sizes)}]{found[2]}{found[3]}"


def _extract(found: re.Match[str]) -> str:
    sizes, element = _sizes_and_element(found[3])
    left = sizes[len(split_list(found[2])) :]
    return f"{found[1]}[{found[2]}] : {_shaped('vector', left, element) if left else element} from {found[3]}"


def _element_access(found: re.Match[str]) -> str:
    index, cast = found["index"] or "", ""
    if index and found["kind"] != "index":
        index = f"%index_at_{found.start()}"
        cast = f"{index} = arith.index_cast {found['index']} : {found['kind']} to index "
    joint = "from" if found["verb"] == "extract" else "into"
    types = f"{_sizes_and_element(found['type'])[1]} {joint} {found['type']}"
    return f"{cast}{found['result']}vector.{found['verb']} {found['operands']}[{index}] : {types}"


def _map_with_init_argument(found: re.Match[str]) -> str:
    initial = f"%init_at_{found.start()}: {_sizes_and_element(found[2])[1]}"
    return f"{found[1]}{', '.join([*split_list(found[3]), initial])})"


def _transposed_matmul(found: re.Match[str]) -> str:
    operands = ("k, m", "k, n", "m, n") if found[1] == "a" else ("m, k", "n, k", "m, n")
    return f"linalg.matmul indexing_maps = [{', '.join(f'affine_map<(m, n, k) -> ({o})>' for o in operands)}]"


RULES = (
    Rule(
        "a sparse encoding has a map in place of its list of level types",
        r"#sparse_tensor\.encoding<\s*\{([^{}]*(?:lvlTypes|dimLevelType)[^{}]*)\}\s*>",
        _encoding,
    ),
    Rule(
        "sparse_tensor.pack is now sparse_tensor.assemble, with the values last",
        rf"sparse_tensor\.(?:pack|assemble)\s+(%[^:]*):((?:\s*{_TYPE}\s*,?)+)\s*to",
        _assemble,
    ),
    Rule("sparse_tensor.insert is now tensor.insert", r"\bsparse_tensor\.insert\b", "tensor.insert"),
    Rule(
        "pointers have no element type",
        r"!llvm\.ptr<(?!\d)(?:[^<>,]|<(?:[^<>]|<[^<>]*+>)*+>)++(?:, *(\d+))?>",
        lambda found: "!llvm.ptr" + (f"<{found[1]}>" if found[1] else ""),
    ),
    Rule("arith.maxf and minf are now maximumf and minimumf", r"(arith\.|<)(max|min)f\b", r"\1\2imumf"),
    Rule(
        "expand_shape names its output_shape",
        rf"(\.expand_shape\s+{_VALUE}\s*\[[\[\]\d,\s]*\])(\s*:\s*{_TYPE}\s*into\s*)({_TYPE})",
        _output_shape,
    ),
    Rule(
        "vector.extract names its result's type",
        rf"(vector\.extract\s+{_VALUE})\s*\[([^\]]*)\]\s*:\s*({_TYPE})(?!\s*from)",
        _extract,
    ),
    Rule(
        "bufferization.to_memref names both types",
        rf"(bufferization\.to_memref[^:\n]*:\s*)(?=memref<)({_TYPE})",
        lambda found: f"{found[1]}{_shaped('tensor', *_sizes_and_element(found[2]))} to {found[2]}",
    ),
    Rule(
        "bufferization.to_tensor names both types",
        rf"(bufferization\.to_tensor[^:\n]*:\s*)(?=memref<)({_TYPE})(?!\s*to\b)",
        lambda found: f"{found[0]} to {_shaped('tensor', *_sizes_and_element(found[2]))}",
    ),
    Rule("bufferization.to_memref is now to_buffer", r"\bbufferization\.to_memref\b", "bufferization.to_buffer"),
    Rule("tensor.pack and unpack are now in linalg", r"(?<![\w.])tensor\.((?:un)?pack)\b", r"linalg.\1"),
    Rule(
        "linalg.elemwise_binary and elemwise_unary are now linalg.elementwise",
        r"linalg\.elemwise_(?:(bi)|u)nary(?:\s*\{\s*fun\s*=\s*#linalg\.\w+<(\w+)>\s*\})?(?!\s*\{)",
        lambda found: f"linalg.elementwise kind=#linalg.elementwise_kind<{found[2] or ('add' if found[1] else 'exp')}>",
    ),
    Rule(
        "the body of linalg.map takes the initial value too",
        rf"(linalg\.map\s[^{{}}]*?outs\s*\({_VALUE}\s*:\s*({_TYPE})\s*\)\s*\()([^()]*)\)",
        _map_with_init_argument,
    ),
    Rule(
        "vector.splat is now vector.broadcast",
        rf"vector\.splat\s+({_VALUE})\s*:\s*({_TYPE})",
        lambda found: f"vector.broadcast {found[1]} : {_sizes_and_element(found[2])[1]} to {found[2]}",
    ),
    Rule(
        "vector.extractelement and insertelement are now extract and insert",
        rf"(?P<result>{_VALUE}\s*=\s*)vector\.(?P<verb>extract|insert)element\s+(?P<operands>[^\[\n]*)"
        rf"\[\s*(?:(?P<index>{_VALUE})\s*:\s*(?P<kind>\w+))?\s*\]\s*:\s*(?P<type>{_TYPE})",
        _element_access,
    ),
    Rule(
        "a transposed linalg.matmul is written with indexing_maps",
        r"linalg\.matmul_transpose_([ab])\b",
        _transposed_matmul,
    ),
    Rule("the attribute of tosa.const is now called values", r'(tosa\.const"?\s*\(\)\s*<?\{\s*value)\b', r"\1s"),
    Rule("tosa.div and int_div are now intdiv", r"\btosa\.(?:int_)?div\b", "tosa.intdiv"),
    Rule("the bounds of tosa.clamp have its type", old_tosa.pattern("clamp", 1), old_tosa.clamp_with_typed_bounds),
    Rule("the shift of tosa.mul is an operand", old_tosa.pattern("mul", 2), old_tosa.shift_as_an_operand),
    Rule(
        "tosa.reshape, tile and slice take their shapes as operands",
        old_tosa.pattern("(?P<name>reshape|tile|slice)", 1),
        old_tosa.shapes_as_operands,
    ),
    Rule("tosa.negate takes zero points", old_tosa.pattern("(?P<name>negate)", 1), old_tosa.zero_points_as_operands),
    Rule("tosa.matmul takes zero points", old_tosa.pattern("(?P<name>matmul)", 2), old_tosa.zero_points_as_operands),
    Rule("func is now func.func", r"(?m)(?<![\w.])func(?= +(?:private +)?@)", "func.func"),
)


def upgraded_syntax(text: str, line: int, used: set[Rule]) -> tuple[str, Rule] | None:
    """Apply the first rule not in `used` that matches on or around `line`. Return the new text and that rule."""
    for rule in (rule for rule in RULES if rule not in used):
        spans = (
            (text.count("\n", 0, found.start()) + 1, found[0].count("\n")) for found in re.finditer(rule.pattern, text)
        )
        # The parser may notice only at the next token, which can be on the next line.
        if any(first <= line <= first + more + 1 for first, more in spans):
            new = re.sub(rule.pattern, rule.replacement, text)
            if new != text:
                return new, rule
    return None
