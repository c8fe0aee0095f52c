"""What the result's text alone shows to be wrong: a public symbol that is gone, or a returned value that is."""

from collections.abc import Iterator, Sequence

from testbench.interpret.data import width_of
from testbench.interpret.program import Operation, Program
from testbench.interpret.sparse import is_sparse
from testbench.ir.brackets import split_list
from testbench.ir.tree import MODULES
from testbench.ir.types import (
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    TensorType,
    Type,
    VectorType,
)
from testbench.model.verdict import EarlyVerdict, Judgement, Reason
from testbench.refinement.state import settable_globals, visible_globals
from testbench.refinement.subject import Subject, is_private, renumbered

_PLAIN_VALUES = IntegerType | IndexType | FloatType | ComplexType | VectorType


def stands_for(new: Type, old: Type) -> bool:
    """Whether a value of the old type can be handed over as one of the new."""
    if isinstance(new, MemRefType) and isinstance(old, TensorType | MemRefType) and not is_sparse(old):
        return (new.shape, new.element) == (old.shape, old.element)
    if isinstance(new, IndexType | IntegerType) and isinstance(old, IndexType | IntegerType):
        return width_of(new) == width_of(old)
    return new == old


def is_public(symbol: Operation) -> bool:
    """Whether a caller outside the file can name it."""
    module = symbol.parent
    return module is None or (not is_private(symbol) and module.name == "builtin.module" and is_public(module))


def missing_function(function: Operation, result: Program) -> Judgement:
    """The verdict on a function of the source for which the result has no body under the same name."""
    name = function.written.symbol
    is_elsewhere = any(
        op.get("sym_name") and op.symbol == name and op.blocks and op.name not in MODULES
        for op in result.root.written.walk()
    )
    is_device_code = function.parent is not None and function.parent.name == "gpu.module"
    if is_elsewhere or is_device_code:
        return Judgement(Reason.MOVED, "the result has it only in another module, or in another form")
    if is_public(function):
        return Judgement(Reason.LOST_SYMBOL, f"the public function @{name} is gone from the result, or its body is")
    return Judgement(Reason.DEAD_CODE, "it is private, nothing calls it, and the pipeline removed it")


def require_same_globals(source: Subject, result: Subject) -> None:
    """Raise an EarlyVerdict unless each global that the source can write can be compared."""
    for name in {*visible_globals(source), *settable_globals(source)} & source.mutable_globals.keys():
        old, new = source.mutable_globals[name], result.module.symbols.get(name)
        if new is None and not is_private(old):
            raise EarlyVerdict(Reason.LOST_SYMBOL, f"the public global @{name} is gone from the result")
        if new and new.name == "memref.global" and not stands_for(new.attribute("type"), old.attribute("type")):
            message = f"the result's type of the global @{name} cannot be matched with the source's"
            raise EarlyVerdict(Reason.CHANGED_SIGNATURE, message)


def require_every_result(source: Operation, result: Operation) -> None:
    """Raise an EarlyVerdict if a public function returns fewer values than it did, and no rule explains that."""
    if source.name != "func.func" or not is_public(source):
        return
    before = source.function_type
    if result.name == "llvm.func":
        # The lowering has taken memrefs apart, so an out-parameter cannot be told from the other parameters.
        needed = sum(isinstance(type_, _PLAIN_VALUES) for type_ in before.results)
        returned = _returned_by_llvm_function(result)
    elif result.name == "func.func" and _is_subsequence(result.function_type.results, before.results):
        parameters = result.function_type.inputs
        needed = sum(not _may_be_dropped(type_, parameters) for type_ in before.results)
        returned = len(result.function_type.results)
    else:
        return
    if returned < needed:
        raise dropped_result(source, returned)


def dropped_result(source: Operation, returned: int) -> EarlyVerdict:
    counts = f"returns {returned} value(s), and {len(source.function_type.results)} in the source"
    reason = Reason.DROPPED_RESULT if is_public(source) else Reason.CHANGED_SIGNATURE
    return EarlyVerdict(reason, f"@{source.written.symbol} {counts}, and no argument holds the rest")


def _may_be_dropped(type_: Type, parameters: Sequence[Type]) -> bool:
    """Whether one of the result's parameters could hold a returned value. A dialect's own type may hold nothing."""
    if not isinstance(type_, TensorType | MemRefType):
        return not isinstance(type_, _PLAIN_VALUES)
    return any(not isinstance(one, _PLAIN_VALUES | TensorType) for one in parameters)


def _is_subsequence(new: Sequence[Type], old: Sequence[Type]) -> bool:
    rest = iter(old)
    return all(any(stands_for(one, other) for other in rest) for one in new)


def _returned_by_llvm_function(function: Operation) -> int:
    """The lowering returns several values as the fields of a struct."""
    types = function.written.signature[1]
    fields = types[0].removeprefix("!llvm.") if types else ""
    return len(split_list(fields[len("struct<(") : -len(")>")])) if fields.startswith("struct<(") else len(types)


def changed_outside_functions(source: Program, result: Program) -> Judgement | None:
    """The verdict on the source's loose operations, or None if the result has them all as they were."""
    kept = {renumbered(op.written) for op in _outside_functions(result.root)}
    changed = [op.name for op in loose_operations(source) if renumbered(op.written) not in kept]
    if not changed:
        return None
    names = ", ".join(dict.fromkeys(changed))
    return Judgement(Reason.OUTSIDE_FUNCTIONS, f"the pipeline changed {names}, which no function has or refers to")


def loose_operations(program: Program) -> list[Operation]:
    """The operations that matter to the program's user, and that no comparison of a function takes in."""
    outside = [op for op in _outside_functions(program.root) if not is_private(op)]
    if not outside:
        return []
    reached = {op for function in program.functions.values() for op in Subject(program, function).symbols.values()}
    return [op for op in outside if op not in reached]


def _outside_functions(module: Operation) -> Iterator[Operation]:
    """A transform script is no part of the program, and a function's declaration has no code."""
    for op in (op for block in module.regions[0] for op in block.operations):
        if op.name in MODULES:
            yield from _outside_functions(op)
        elif not (
            op.name.startswith("transform.") or op.name.endswith((".func", "module_end")) or op.is_like_a_function
        ):
            yield op
