"""Mutations of what operations say of themselves: constants, numbers, predicates, flags, maps, shapes and types."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from testbench.hunting.corpus.arithmetic import INDEX_PREDICATES, PREDICATE_COUNTS
from testbench.hunting.corpus.editing import Mutant, NoFit, with_values
from testbench.ir.brackets import STRING, split_list
from testbench.ir.building import mapped
from testbench.ir.tree import Op, printed
from testbench.reducing.edits import swapped
from testbench.reducing.types import resized_text

_FIXED_ENTRIES = re.compile(r"(operandSegmentSizes|function_type|type|sym_\w+|value|\w+_attrs|linalg\.memoized\w*) =")
_INTEGER = re.compile(rf"{STRING}|(?<![\w.])(-?\d{{1,6}})(?![\w.])")
_MAP_RESULTS = re.compile(r"affine_map<\(([^)]*)\)(?:\[[^\]]*\])? -> \(([^>]+)\)>")
# Each word of a group can stand in for the others.
_ALTERNATIVES = (
    ("true", "false"),
    ("overflow<none>", "overflow<nsw>", "overflow<nuw>", "overflow<nsw, nuw>"),
    ("fastmath<none>", "fastmath<nnan>", "fastmath<ninf>", "fastmath<nsz>", "fastmath<reassoc>", "fastmath<contract>"),
    tuple(f"kind<{kind}>" for kind in ("add", "mul", "minsi", "minui", "maxsi", "maxui", "and", "or", "xor")),
    tuple(f"kind<{kind}>" for kind in ("add", "mul", "minimumf", "maximumf", "minnumf", "maxnumf")),
    ("floordiv", "ceildiv", "mod"),
    (">= 0", "== 0"),
    INDEX_PREDICATES,
)
_ELEMENTS = (("f32", "f64", "f16", "bf16"), ("i32", "i64", "i16", "i8", "i1", "index"))
_SHARE_CHANGED_EVERYWHERE = 0.3
SHAPE = re.compile(r"\b(tensor|memref|vector)<((?:(?:\d+|\?|\[\d+\])x)+)")


def constant(mutant: Mutant) -> None:
    op = mutant.one_of([op for op in mutant.root.walk() if op.name in ("arith.constant", "index.constant")])
    if not (literal := mutant.literal(op.results[0].type)):
        raise NoFit
    mutant.put(op, op.with_property("value", f"{literal} : {op.results[0].type}"))


def edit_entry(mutant: Mutant, pattern: re.Pattern[str], change: Callable[[re.Match[str]], str]) -> None:
    """Replace one match of the pattern in a property or an attribute. A match without a group is passed over."""
    found = [
        (op, entry, match)
        for op in mutant.root.walk()
        for entry in (*op.properties, *op.attributes)
        if not _FIXED_ENTRIES.match(entry)
        for match in pattern.finditer(entry)
        if match.lastindex
    ]
    op, entry, match = mutant.one_of(found)
    new = entry[: match.start()] + change(match) + entry[match.end() :]
    # Nothing verifies a script's sizes, and what it makes of a negative one is the script's fault.
    if op is mutant.root or (op.name.startswith("transform.") and new.count("-") > entry.count("-")):
        raise NoFit
    # A pattern may ask that two operations say the same, so now and then all that do are changed together.
    is_everywhere = mutant.chance.random() < _SHARE_CHANGED_EVERYWHERE

    def edited(one: Op) -> Op:
        properties, attributes = (
            tuple(new if e == entry else e for e in old) for old in (one.properties, one.attributes)
        )
        return replace(one, properties=properties, attributes=attributes)

    mutant.root = mapped(mutant.root, edited) if is_everywhere else swapped(mutant.root, op, edited(op))


def number(mutant: Mutant) -> None:
    """Change a bound, a step, an offset, a position, a tile size or any other small number."""

    def nearby(match: re.Match[str]) -> str:
        old = int(match[0])
        return str(
            mutant.one_of([new for new in (0, 1, 2, 3, old - 1, old + 1, 2 * old, old // 2, -old) if new != old])
        )

    edit_entry(mutant, _INTEGER, nearby)


def predicate(mutant: Mutant) -> None:
    op = mutant.one_of([op for op in mutant.root.walk() if op.name in PREDICATE_COUNTS])
    mutant.put(op, op.with_property("predicate", f"{mutant.chance.randrange(PREDICATE_COUNTS[op.name])} : i64"))


def flag(mutant: Mutant) -> None:
    text = printed(mutant.root)
    group = mutant.one_of([group for group in _ALTERNATIVES if any(word in text for word in group)])
    words = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, group))})(?!\w)")
    edit_entry(mutant, words, lambda match: mutant.one_of([word for word in group if word != match[0]]))


def affine_map(mutant: Mutant) -> None:
    def changed(match: re.Match[str]) -> str:
        dimensions, results = split_list(match[1]), split_list(match[2])
        position, number = mutant.chance.randrange(len(results)), mutant.chance.choice((1, 2, 2, 3, 4))
        old = results[position]
        forms = [f"({old}) {operator} {number}" for operator in ("+", "-", "*", "floordiv", "ceildiv", "mod")]
        forms += [f"{number} - ({old})", str(number - 1), *dimensions, *(f"({old}) + {one}" for one in dimensions)]
        if len(results) > 1 and mutant.chance.random() < 0.5:
            mutant.chance.shuffle(results)
        else:
            results[position] = mutant.chance.choice(forms)
        return f"{match[0][: match.start(2) - match.start()]}{', '.join(results)})>"

    edit_entry(mutant, _MAP_RESULTS, changed)


def sizes_in(text: str) -> list[int]:
    """The distinct static sizes of the shaped types, from the smallest."""
    return sorted({int(size) for _, extents in SHAPE.findall(text) for size in re.findall(r"\d+", extents)})


def shape(mutant: Mutant) -> None:
    """Change one size wherever it occurs, to another or to a dynamic one."""
    text = printed(mutant.finished())
    old = mutant.one_of(sizes_in(text))
    if mutant.chance.random() < 0.25:

        def dynamic(match: re.Match[str]) -> str:
            return match[0] if match[1] == "vector" else re.sub(rf"(?<!\d){old}x", "?x", match[0])

        text = SHAPE.sub(dynamic, text)
    else:
        new = mutant.one_of([size for size in (1, 1, 2, 3, 4, 5, 7, old - 1, old + 1, old // 2, 0) if 0 <= size != old])
        text = resized_text(text, old, new)
        if mutant.chance.random() < 0.5:
            text = text.replace(f"value = {old} : index", f"value = {new} : index")
    mutant.put_text(text)


def element_type(mutant: Mutant) -> None:
    """Change one element type wherever it occurs."""
    types = " ".join({value.type: None for op in mutant.root.walk() for value in (*op.results, *op.operands)})
    group = mutant.one_of([group for group in _ELEMENTS if _word(group[:4]).search(types)])
    old = mutant.one_of([name for name in group[:4] if _word([name]).search(types)])
    new = mutant.one_of([name for name in group if name != old])
    _retype(mutant, lambda text: _word([old]).sub(new, text), lambda literal: literal)


def vector_types(mutant: Mutant) -> None:
    """Make a function of scalar arithmetic work on vectors or tensors."""
    if not all(op.name.startswith(("arith.", "math.", "func.")) for op in mutant.function.walk()):
        raise NoFit
    shaped = mutant.chance.choice(("vector<3x", "vector<2x2x", "vector<1x", "vector<", "tensor<3x"))
    scalar = re.compile(r"(?<![\w<])(b?f\d+|i\d+|index)\b")
    _retype(mutant, lambda text: scalar.sub(rf"{shaped}\1>", text), lambda literal: f"dense<{literal}>")


def _word(names: Sequence[str]) -> re.Pattern[str]:
    """A pattern for these types, alone or as the element of another."""
    return re.compile(rf"(?:(?<=x)|(?<!\w))(?:{'|'.join(names)})\b")


def _retype(mutant: Mutant, new_type: Callable[[str], str], new_literal: Callable[[str], str]) -> None:
    def entry(text: str) -> str:
        name, _, value = text.partition(" = ")
        if name in ("value", "initial_value") and " : " in value:
            literal, _, type_ = value.rpartition(" : ")
            return f"{name} = {new_literal(literal)} : {new_type(type_)}"
        return f"{name} = {new_type(value)}" if name in ("function_type", "type") else text

    retyped = with_values(mutant.root, lambda value: value._replace(type=new_type(value.type)))
    mutant.root = mapped(retyped, lambda op: replace(op, properties=tuple(map(entry, op.properties))))
