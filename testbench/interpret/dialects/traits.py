"""Which operations are loops, and which a pass may run where the source does not, as MLIR's definitions declare.

An operation with a region may be speculated only if all that is in the region may.
"""

from testbench.interpret.registry import Trait, declare


def _in(dialect: str, names: str) -> list[str]:
    return [f"{dialect}.{name}" for name in names.split()]


declare("scf.while", "scf.reduce", "memref.generic_atomic_rmw", "linalg.reduce", traits=Trait.LOOP)
declare(*_in("sparse_tensor", "reduce foreach iterate coiterate"), traits=Trait.LOOP)
declare("scf.for", "affine.for", traits=Trait.LOOP | Trait.COUNTED)
declare("scf.parallel", "scf.forall", "affine.parallel", traits=Trait.LOOP | Trait.COUNTED | Trait.PARALLEL)

declare(
    *("arith.*", "complex.*", "index.*", "math.*", "ub.poison", "func.constant", "scf.if", "scf.for"),
    *_in("affine", "apply min max linearize_index delinearize_index if for parallel"),
    *_in("bufferization", "to_buffer to_memref"),
    *_in("memref", "cast memory_space_cast reinterpret_cast subview view reshape collapse_shape expand_shape"),
    *_in("memref", "transpose rank get_global extract_strided_metadata extract_aligned_pointer_as_index"),
    *_in("memref", "assume_alignment distinct_objects"),
    *_in("sparse_tensor", "convert concatenate number_of_entries positions coordinates coordinates_buffer values"),
    "vector.type_cast",
    traits=Trait.SPECULATABLE,
)
declare("linalg.*", "tensor.*", "vector.*", traits=Trait.SPECULATABLE_ON_VALUES)
declare("memref.dim", "tensor.dim", "sparse_tensor.lvl", traits=Trait.SPECULATABLE_BY_A_CONSTANT)
# MLIR 22 declares the last three pure. A divisor of zero stops their compiled code all the same.
declare(
    *_in("arith", "divsi divui ceildivsi ceildivui floordivsi remsi remui"), traits=Trait.SPECULATABLE_BY_A_SAFE_DIVISOR
)
declare(
    *_in("index", "divs divu ceildivs ceildivu floordivs rems remu"), "linalg.softmax", traits=Trait.NOT_SPECULATABLE
)
