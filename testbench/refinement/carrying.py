"""Values whose types a pass has converted. They are carried bit for bit, with the low part first."""

import math
from typing import Any

from testbench.interpret.bits import have_same_bits, reinterpreted, size_in_bits
from testbench.interpret.data import UNINITIALISED, Data, element_of, filled
from testbench.interpret.machine import Machine
from testbench.interpret.memory import mapped_places
from testbench.interpret.sparse import is_sparse
from testbench.ir.affine import AffineMap
from testbench.ir.types import MemRefType, TensorType, Type
from testbench.model.verdict import EarlyVerdict, Reason
from testbench.refinement.damage import stands_for
from testbench.refinement.inputs import Contents
from testbench.values.types import Array


def can_carry(new: Type, old: Type) -> bool:
    """Whether the new type stands for the old one, as it is or with the same bits."""
    if stands_for(new, old) or have_same_bits(new, old):
        return True
    if not isinstance(new, TensorType | MemRefType) or type(new) is not type(old) or is_sparse(new) or is_sparse(old):
        return False
    assert isinstance(old, TensorType | MemRefType)
    if _is_normalised(new, old):
        return True
    if new.shape == old.shape:
        return have_same_bits(new.element, old.element)
    # Narrow elements are packed into a flat array of wider ones.
    is_flat = len(new.shape or ()) <= 1 and not (getattr(new, "layout", None) or getattr(old, "layout", None))
    return is_flat and new.element != old.element and _bits_in(new) is not None and _bits_in(new) == _bits_in(old)


def _is_normalised(new: Type, old: Type) -> bool:
    """Whether the new type has the old one's elements at the indices that the old one's layout gives them."""
    if not (isinstance(new, MemRefType) and isinstance(old, MemRefType) and isinstance(old.layout, AffineMap)):
        return False
    is_static = all(shape is not None and None not in shape for shape in (new.shape, old.shape))
    has_the_rank = is_static and len(old.layout.results) == len(new.shape or ()) and not old.layout.symbols
    return has_the_rank and new.layout is None and new.element == old.element


def _bits_in(type_: TensorType | MemRefType) -> int | None:
    size = size_in_bits(type_.element)
    if size is None or size[1] or type_.shape is None or None in type_.shape:
        return None
    return size[0] * math.prod(extent or 0 for extent in type_.shape)


def carried(machine: Machine, contents: Contents, from_type: Type, to_type: Type) -> Contents:
    """The same contents in the other of two types of which `can_carry` holds."""
    if _is_normalised(to_type, from_type):
        assert isinstance(contents, Data)
        shape = machine.shape_of(to_type) + machine.shape_of(to_type.element)  # type: ignore[union-attr]
        return filled(element_of(to_type), shape, UNINITIALISED).with_part(
            _places(machine, from_type, to_type), contents
        )
    if _is_normalised(from_type, to_type):
        return contents[_places(machine, to_type, from_type)]  # type: ignore[index]
    if stands_for(to_type, from_type) or stands_for(from_type, to_type):
        return contents
    assert isinstance(contents, Data)
    if not isinstance(to_type, TensorType | MemRefType):
        return reinterpreted(machine, contents, from_type, to_type, machine.shape_of(to_type))
    assert isinstance(from_type, TensorType | MemRefType)
    rank = len(contents.shape) - len(machine.shape_of(from_type.element))
    sizes = contents.shape[:rank] if to_type.shape == from_type.shape else machine.shape_of(to_type)
    return reinterpreted(machine, contents, from_type, to_type, sizes + machine.shape_of(to_type.element))


def _places(machine: Machine, laid_out: Any, normalised: Type) -> tuple[Array, ...]:
    places = mapped_places(laid_out.layout, machine.shape_of(laid_out))
    if any(
        ((axis < 0) | (axis >= size)).any() for axis, size in zip(places, machine.shape_of(normalised), strict=True)
    ):
        raise EarlyVerdict(Reason.CHANGED_SIGNATURE, f"{normalised} has no room for the elements of {laid_out}")
    return places
