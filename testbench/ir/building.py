"""Making operations, and putting them into a tree."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from testbench.ir.reader import read_type
from testbench.ir.tree import FUNCTION, Block, Op, Value, function_type
from testbench.ir.types import FloatType, IndexType, IntegerType, TensorType, VectorType


def rewritten(root: Op, change: Callable[[Op], Iterable[Op] | None]) -> Op:
    """Return the tree with each operation replaced by those that `change` gives for it.

    Where `change` gives None, the operation stays, and those inside it are offered in turn.
    """

    def block(old: Block) -> Block:
        operations: list[Op] = []
        for op in old.operations:
            new = change(op)
            operations += [rewritten(op, change)] if new is None else new
        return Block(old.label, old.arguments, tuple(operations))

    return root.with_blocks(block) if root.regions else root


def replaced(root: Op, new: Mapping[int, Iterable[Op]]) -> Op:
    """The tree with other operations in place of those whose `id`s are the keys of `new`."""
    return rewritten(root, lambda op: new.get(id(op)))


def mapped(op: Op, change: Callable[[Op], Op]) -> Op:
    """Apply `change` to every operation inside this one, innermost first, and then to this one."""
    return change(rewritten(op, lambda child: [mapped(child, change)]))


def with_function_body(function: Op, operations: Sequence[Op]) -> Op:
    """A function of one block with these operations, and with the type that follows from the last, its return."""
    type_ = function_type([v.type for v in function.blocks[0].arguments], [v.type for v in operations[-1].operands])
    return function.with_body(operations).with_property("function_type", type_)


def new_function(name: str, parameters: Iterable[Value], operations: Sequence[Op]) -> Op:
    """A public function of one block. The last of the operations is its return."""
    empty = Op(FUNCTION, properties=(f'sym_name = "{name}"',), regions=((Block("^bb0", tuple(parameters), ()),),))
    return with_function_body(empty, operations)


def constant_op(value: Value, attribute: str) -> Op:
    return Op("arith.constant", (value,), properties=(f"value = {attribute}",))


def constant(value: Value, number: int = 0) -> Op | None:
    """An operation that defines the value as this number, or None if its type has no such constant."""
    element = type_ = read_type(value.type)
    if (
        isinstance(type_, TensorType) and type_.encoding is None and type_.shape is not None and None not in type_.shape
    ) or (isinstance(type_, VectorType) and not any(type_.scalable)):
        element = type_.element
    if isinstance(element, FloatType):
        literal = f"{number}.0"
    elif isinstance(element, IndexType) or (isinstance(element, IntegerType) and not element.signedness):
        literal = str(number % 2 if element == IntegerType(1) else number)
    else:
        return None
    return constant_op(value, f"{literal if element is type_ else f'dense<{literal}>'} : {value.type}")
