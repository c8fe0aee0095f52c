"""The repair for the default toolchain's `i1` defect. Delete this file when that build is fixed.

One of its patches asserts when it lowers a `memref.load` or `memref.store` of an integer narrower than a byte. For i4
it packs two elements into a byte, although its globals and views do not. Upstream gives each such element a byte. So
just before the lowering, we reach those bytes through an i8 view of the same buffer, whose cast disappears with the
others that the lowering makes.
"""

from typing import Any

from mlir import ir, passmanager

from testbench.engine.context import new_context, select
from testbench.model.journal import OUR_CODE, Journal, Repaired
from testbench.model.toolchain import I1_DEFECT_PROBE

DEFECTIVE_PASSES = frozenset(
    {
        "finalize-memref-to-llvm",
        "convert-to-llvm",
        "convert-openmp-to-llvm",
        "gpu-to-llvm",
        "convert-gpu-to-nvvm",
        "convert-gpu-to-rocdl",
    }
)
_DEFECTIVE_WIDTHS = range(1, 8)


def provoke_defect() -> None:
    """Lower a small module that shows the defect. On a build that has it, this aborts the process."""
    with new_context():
        module = ir.Module.parse(I1_DEFECT_PROBE)
        passmanager.PassManager.parse("builtin.module(finalize-memref-to-llvm)").run(module.operation)


def repair(root: Any, journal: Journal) -> None:
    """Rewrite every load and store of a narrow integer under `root` to go through bytes, and record it if any was."""
    journal.set_activity(OUR_CODE)
    accesses = select(root.operation, lambda name: name in ("memref.load", "memref.store"))
    narrow = [access for access in accesses if _is_narrow(_accessed_value(access).type)]
    for access in narrow:
        with ir.InsertionPoint(access), access.location:
            if access.name == "memref.load":
                _repair_load(access)
            else:
                _repair_store(access)
    if narrow:
        journal.record(Repaired("i1"))


def _accessed_value(access: Any) -> Any:
    return access.results[0] if access.name == "memref.load" else access.operands[0]


def _is_narrow(type_: Any) -> bool:
    return isinstance(type_, ir.IntegerType) and type_.width in _DEFECTIVE_WIDTHS


def _repair_load(load: Any) -> None:
    buffer, *indices = load.operands
    byte = _create("memref.load", _byte_type(load), _as_bytes(buffer), *indices)
    signless = ir.IntegerType.get_signless(load.result.type.width, load.context)
    load.result.replace_all_uses_with(_cast(_create("llvm.trunc", signless, byte), load.result.type))
    load.erase()


def _repair_store(store: Any) -> None:
    value, buffer = store.operands[0], store.operands[1]
    signless = _cast(value, ir.IntegerType.get_signless(value.type.width, store.context))
    store.operands[0] = _create("llvm.zext", _byte_type(store), signless)
    store.operands[1] = _as_bytes(buffer)


def _as_bytes(buffer: Any) -> Any:
    type_ = buffer.type
    return _cast(buffer, ir.MemRefType.get(type_.shape, _byte_type(buffer), type_.layout, type_.memory_space))


def _byte_type(owner: Any) -> Any:
    return ir.IntegerType.get_signless(8, owner.context)


def _cast(value: Any, type_: Any) -> Any:
    return value if value.type == type_ else _create("builtin.unrealized_conversion_cast", type_, value)


def _create(name: str, result_type: Any, *operands: Any) -> Any:
    return ir.Operation.create(name, results=[result_type], operands=list(operands)).results[0]
