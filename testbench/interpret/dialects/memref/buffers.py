"""Allocating, reading, writing and freeing buffers."""

import dataclasses
import math

from testbench.errors import unsupported
from testbench.interpret import constants, races
from testbench.interpret.alignment import aligned_position, require_aligned
from testbench.interpret.data import POISON, Data, element_of, filled, index
from testbench.interpret.dialects.arith import combining
from testbench.interpret.faults import require_equal
from testbench.interpret.machine import Machine, Value
from testbench.interpret.memory import View, allocate, holding
from testbench.interpret.program import Operation
from testbench.interpret.registry import operation, terminators
from testbench.ir.types import VectorType

terminators("memref.alloca_scope.return", "memref.atomic_yield")

# Each buffer has its own multiple of this as its address, which satisfies any alignment.
_ADDRESS_STEP = 2**32


@operation("memref.alloc", "memref.alloca")
def alloc(machine: Machine, op: Operation, *operands: Data) -> View:
    sizes, symbols = op.groups(operands)
    if symbols:
        raise op.lacking("with symbols for its layout")
    type_, element = op.type, op.type.element
    if isinstance(element, VectorType):
        # The buffer holds a scalable vector at the size that it has in this run.
        fixed = VectorType(machine.shape_of(element), element.element, (False,) * len(element.shape))
        type_ = dataclasses.replace(type_, element=fixed)
    view = allocate(type_, machine.shape_of(type_, sizes), "heap" if op.name == "memref.alloc" else "stack", op)
    (machine.allocated if op.name == "memref.alloc" else machine.stack_buffers).append(view.buffer)
    return view


@operation("memref.alloca_scope")
def alloca_scope(machine: Machine, op: Operation) -> list[Value]:
    return machine.run_with_own_stack(op, op.regions[0], ())


@operation("memref.dealloc")
def dealloc(machine: Machine, op: Operation, view: View) -> None:
    buffer = view.buffer
    # A base buffer has no dimensions, and is how the deallocation passes free one.
    if buffer.storage_class == "heap" and view.shape:
        is_whole = buffer.owner is buffer and math.prod(view.shape) >= len(buffer.array)
        machine.require_if_strict(is_whole, "invalid-free", "a part of a buffer is freed")
    buffer.free(op)


@operation("memref.realloc")
def realloc(machine: Machine, op: Operation, view: View, *sizes: Data) -> View:
    new = allocate(op.type, machine.shape_of(op.type, sizes), "heap", op)
    kept = (min(view.shape[0], new.shape[0]),)
    View(new.buffer, 0, kept, (1,)).write(View(view.buffer, view.offset, kept, (1,)).read())
    view.buffer.free(op)
    machine.allocated.append(new.buffer)
    return new


def global_buffer(machine: Machine, definition: Operation) -> View:
    """The buffer of a `memref.global`, which is made when it is first used."""
    if definition not in machine.globals:
        type_, initial = definition.attribute("type"), definition.attribute("initial_value")
        shape = machine.shape_of(type_)
        if initial is not None:
            value = constants.constant(initial, element_of(type_), shape, machine.program.resources)
            view = holding(value, type_, "global", definition)
        elif definition.has("initial_value"):
            view = allocate(type_, shape, "global", definition)
        else:
            name = definition.written.symbol
            raise unsupported(f"the global @{name} is only declared, so its contents are not known")
        view.buffer.is_read_only = definition.has("constant")
        machine.globals[definition] = view
    return machine.globals[definition]


@operation("memref.get_global")
def get_global(machine: Machine, op: Operation) -> View:
    return global_buffer(machine, op.resolve(op.attribute("name")))


@operation("memref.load")
def load(machine: Machine, op: Operation, view: View, *indices: Data) -> Data:
    return view.load(aligned_position(machine, op, view, indices))


@operation("memref.store")
def store(machine: Machine, op: Operation, value: Data, view: View, *indices: Data) -> None:
    view.store(aligned_position(machine, op, view, indices), value)


@operation("memref.copy", steps=4)
def copy(machine: Machine, op: Operation, source: View, target: View) -> None:
    require_equal("size-mismatch", "the operands of memref.copy differ in shape", source.shape, target.shape)
    machine.checked_shape(source.shape)
    are_apart = source == target or not source.overlaps(target)
    machine.require_if_strict(are_apart, "invalid-operand", "the operands of memref.copy overlap")
    target.write(source.read())


@operation("memref.atomic_rmw")
def atomic_rmw(machine: Machine, op: Operation, value: Data, view: View, *indices: Data) -> Data:
    place = machine.position(indices, view)
    kind = combining.atomic_kind(machine, op.integer("kind"))
    with races.atomically():
        old = view.load(place)
        view.store(place, combining.combine(machine, kind, op.type, old, value))
    return old


@operation("memref.generic_atomic_rmw")
def generic_atomic_rmw(machine: Machine, op: Operation, view: View, *indices: Data) -> Data:
    place = machine.position(indices, view)
    with races.atomically():
        old = view.load(place)
        view.store(place, machine.run_region(op.regions[0], [old])[0])
    # MLIR describes the result as the new value and lowers it to the old one, so a program can rely on neither.
    return filled(op.type, (), POISON) if machine.settings.is_strict else old


@operation("memref.prefetch", "affine.prefetch")
def prefetch(machine: Machine, op: Operation, *operands: Value) -> None:
    """Do nothing, since it is only a hint."""


@operation("memref.assume_alignment")
def assume_alignment(machine: Machine, op: Operation, view: View) -> list[View]:
    require_aligned(machine, op, view.buffer, [view.offset])
    # It had no result before LLVM 21.
    return [view for _ in op.results]


@operation("memref.distinct_objects")
def distinct_objects(machine: Machine, op: Operation, *views: View) -> list[View]:
    overlap = any(one.overlaps(other) for number, one in enumerate(views) for other in views[:number])
    machine.require(not overlap, "invalid-operand", "the operands of memref.distinct_objects overlap")
    return list(views)


@operation("memref.extract_aligned_pointer_as_index")
def aligned_pointer(machine: Machine, op: Operation, view: View) -> Data:
    # No other run need have the same addresses.
    machine.flagged.add(op)
    return index(view.buffer.owner.number * _ADDRESS_STEP + view.buffer.start)
