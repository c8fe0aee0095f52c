"""Mutations of arithmetic: another operation of the same kind, and new ones on the values that are there."""

import re
from dataclasses import replace

from testbench.hunting.corpus.editing import Mutant, Point, with_operand
from testbench.ir.affine import DIVISIONS
from testbench.ir.reader import read_type
from testbench.ir.tree import Op, Value
from testbench.ir.types import FloatType, IndexType, IntegerType, TensorType, VectorType
from testbench.values.types import has_encoding


def _names(dialect: str, words: str) -> tuple[str, ...]:
    return tuple(f"{dialect}.{word}" for word in words.split())


_INTEGER_BINARY = _names(
    "arith",
    "addi subi muli divsi divui ceildivsi ceildivui floordivsi remsi remui andi ori xori shli shrsi shrui minsi minui "
    "maxsi maxui",
)
_INDEX_BINARY = _names(
    "index", "add sub mul divs divu ceildivs ceildivu floordivs rems remu mins minu maxs maxu and or xor"
)
_FLOAT_BINARY = _names("arith", "addf subf mulf divf remf minimumf maximumf minnumf maxnumf") + _names(
    "math", "powf copysign atan2"
)
_INTEGER_UNARY = _names("math", "absi ctlz cttz ctpop")
_FLOAT_UNARY = (
    "arith.negf",
    *_names("math", "absf ceil floor trunc round roundeven sqrt rsqrt cbrt exp exp2 expm1 log log2 log10 log1p"),
    *_names("math", "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf"),
)
# The operations of a group take and give the same types.
_SIBLINGS = (
    _INTEGER_BINARY,
    _FLOAT_BINARY,
    _INTEGER_UNARY,
    _FLOAT_UNARY,
    _names("arith", "extsi extui"),
    _names("arith", "sitofp uitofp"),
    _names("arith", "fptosi fptoui"),
    _names("arith", "index_cast index_castui"),
    _names("arith", "mulsi_extended mului_extended"),
    _INDEX_BINARY,
    _names("complex", "add sub mul div"),
    _names("complex", "neg conj exp log sqrt sign"),
    _names("affine", "min max"),
    _names("memref", "alloc alloca"),
)
# Each pair of casts leads back to the type that it starts from, by way of the type in the middle.
_ROUND_TRIPS = {
    "integer": [
        *(("arith.trunci", "i8", f"arith.ext{sign}i") for sign in "su"),
        *((f"arith.ext{sign}i", "i64", "arith.trunci") for sign in "su"),
        *((f"arith.{one}itofp", "f32", f"arith.fpto{other}i") for one in "su" for other in "su"),
        *(
            (f"arith.index_cast{one}", "index", f"arith.index_cast{other}")
            for one in ("", "ui")
            for other in ("", "ui")
        ),
    ],
    "index": [
        (f"arith.index_cast{one}", "i16", f"arith.index_cast{other}") for one in ("", "ui") for other in ("", "ui")
    ],
    "float": [
        ("arith.truncf", "f16", "arith.extf"),
        ("arith.truncf", "bf16", "arith.extf"),
        ("arith.extf", "f64", "arith.truncf"),
        *((f"arith.fpto{one}i", "i32", f"arith.{other}itofp") for one in "su" for other in "su"),
    ],
}
INDEX_PREDICATES = tuple(
    f"cmp_predicate {name}" for name in ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
)
PREDICATE_COUNTS = {"arith.cmpi": 10, "arith.cmpf": 16}
_LAST_WORD = re.compile(r"(?:b?f\d+|i\d+|index)(?=>?$)")


def sibling(mutant: Mutant) -> None:
    op, group = mutant.one_of([(op, group) for op in mutant.root.walk() for group in _SIBLINGS if op.name in group])
    # A flag of one arithmetic operation may not exist on another.
    properties = () if op.name.startswith(("arith", "math")) else op.properties
    mutant.put(op, replace(op, name=mutant.one_of([name for name in group if name != op.name]), properties=properties))


def new_steps(mutant: Mutant) -> None:
    """Add a few steps of arithmetic on a value that is there."""
    place = mutant.place()
    value = mutant.one_of([value for value in place.visible if _number_kind(value)][-8:])
    added: list[Op] = []
    for _ in range(mutant.chance.choice((1, 1, 2, 3))):
        value = _computed_from(mutant, place, value, added)
    mutant.insert(place, added)


def step_in_between(mutant: Mutant) -> None:
    """Put a step of arithmetic between an operation and one of its operands, which a pattern may look through."""
    place, position = mutant.operand(_number_kind)
    added: list[Op] = []
    value = _computed_from(mutant, place, place.op.operands[position], added)
    mutant.put(place.op, *added, with_operand(place.op, position, value))


def _number_kind(value: Value) -> str | None:
    """Which kind of `arith` operations take the value, if any do."""
    type_ = read_type(value.type)
    element = type_.element if isinstance(type_, VectorType | TensorType) and not has_encoding(type_) else type_
    if isinstance(element, IntegerType):
        return None if element.signedness else "integer"
    return {FloatType: "float", IndexType: "index"}.get(type(element))


def _computed_from(mutant: Mutant, place: Point, value: Value, added: list[Op]) -> Value:
    """Append operations that make another value of the same type from this one, and return it."""

    def emit(name: str, operands: list[Value], type_: str = value.type, *properties: str) -> Value:
        added.append(Op(name, (mutant.fresh(type_),), tuple(operands), properties))
        return added[-1].results[0]

    kind = str(_number_kind(value))
    weights = {"binary": 5, "unary": 4 if kind == "float" else 1, "select": 2, "casts": 1.5}
    weights |= {"affine": 4} if value.type == "index" else {}
    form = mutant.chance.choices(list(weights), list(weights.values()))[0]
    if form == "affine":
        expression = f"d0 {mutant.chance.choice(('+', '-', '*', *DIVISIONS))} {mutant.chance.choice((2, 3, 4, 7))}"
        return emit("affine.apply", [value], "index", f"map = affine_map<(d0) -> ({expression})>")
    if form == "unary":
        return emit(mutant.chance.choice(_FLOAT_UNARY if kind == "float" else _INTEGER_UNARY), [value])
    if form == "casts":
        there, middle, back = mutant.chance.choice(_ROUND_TRIPS[kind])
        return emit(back, [emit(there, [value], _LAST_WORD.sub(middle, value.type))])
    # Many folds are for an operation on a value and itself.
    pair = [value, value if mutant.chance.random() < 0.2 else mutant.value(place, value.type, added)]
    mutant.chance.shuffle(pair)
    is_in_index_dialect = value.type == "index" and mutant.chance.random() < 0.4
    if form == "binary":
        names = _INDEX_BINARY if is_in_index_dialect else _FLOAT_BINARY if kind == "float" else _INTEGER_BINARY
        return emit(mutant.chance.choice(names), pair)
    if is_in_index_dialect:
        comparison, predicate = "index.cmp", f"pred = #index<{mutant.chance.choice(INDEX_PREDICATES)}>"
    else:
        comparison = "arith.cmpf" if kind == "float" else "arith.cmpi"
        predicate = f"predicate = {mutant.chance.randrange(PREDICATE_COUNTS[comparison])} : i64"
    holds = emit(comparison, pair, _LAST_WORD.sub("i1", value.type), predicate)
    return emit(
        "arith.select",
        [holds, *(mutant.value(place, value.type, added) if mutant.chance.random() < 0.3 else one for one in pair)],
    )
