"""Why each copy or allocation is there, in words, and what would remove it."""

from collections.abc import Mapping
from typing import NamedTuple

from testbench.copying.analysis import Analysis, Conflict, Definition, Use, is_analysed, is_tensor
from testbench.copying.made import CLONE, Made
from testbench.copying.report import Reason
from testbench.ir.brackets import split_list
from testbench.ir.source import Source
from testbench.ir.tree import Op

UNEXPLAINED = "MLIR gives no reason for it"
_LOOPS = ("scf.for", "scf.while", "scf.forall", "scf.parallel", "affine.for")
_PARALLEL = ("scf.forall", "scf.parallel")
_IN_PLACE_SLICE = (
    "Compute the slice where it belongs: give its producer an extract_slice of the destination to write to. "
    "If the producer starts from a tensor.empty, eliminate-empty-tensors may do that"
)
_LOOP_YIELD = (
    "a loop must yield a buffer that it owns, and MLIR cannot tell that this is the one that the trip began with",
    "Write each trip's result into the loop's own argument, and yield that",
)
_LAYOUT = "the operand's layout is not the one that is asked for, so it cannot be viewed as it is"
_INFER_LAYOUTS = "Let layouts be inferred at function boundaries, as '-p bufferize' does"
# For the operations that copy by their nature: why, and what would remove the copy.
_COPYING: dict[str, tuple[str, str | None]] = {
    "tensor.insert_slice": ("the slice was computed in a buffer of its own", _IN_PLACE_SLICE),
    "tensor.parallel_insert_slice": ("the slice was computed in a buffer of its own", _IN_PLACE_SLICE),
    "tensor.pad": ("the operand goes into the middle of a new, larger buffer", None),
    "tensor.concat": ("each operand goes into its part of a new buffer", None),
    "bufferization.materialize_in_destination": (
        "the source was not computed in the destination",
        "Give the source's producer the destination to write to, or run eliminate-empty-tensors first",
    ),
    "bufferization.alloc_tensor": ("the operation asks for a copy", None),
    "memref.copy": ("the source has this copy already", None),
    "memref.realloc": ("a buffer that grows has to move", None),
    "scf.yield": _LOOP_YIELD,
    "scf.condition": _LOOP_YIELD,
    "func.call": (_LAYOUT, _INFER_LAYOUTS),
    "func.return": (_LAYOUT, _INFER_LAYOUTS),
    **dict.fromkeys(
        (
            *("tensor.collapse_shape", "tensor.expand_shape", "tensor.reshape"),
            *("bufferization.to_buffer", "bufferization.to_memref"),
        ),
        (_LAYOUT, None),
    ),
}
_NEW_TENSORS = (
    *("tensor.empty", "tensor.from_elements", "tensor.generate", "tensor.splat", "tensor.pad", "tensor.concat"),
    "bufferization.alloc_tensor",
)


class Why(NamedTuple):
    reason: Reason
    words: str
    remedy: str | None = None
    # The operations that the words refer to. For a conflict, the first is the read.
    others: tuple[Op, ...] = ()


class Explainer:
    def __init__(
        self, analysis: Analysis, lines: Mapping[int, int | None], source: Source, skips_analysis: bool
    ) -> None:
        """`skips_analysis` is whether the pass was told to leave some or all functions unanalysed."""
        self._analysis = analysis
        self._lines = lines
        self._source = source
        self._skips_analysis = skips_analysis

    def why(self, made: Made) -> Why:
        if made.use:
            return self._new_buffer(made.use)
        if made.op.name == CLONE and not (made.source and made.source.name == CLONE):
            return Why(
                "required",
                "a function must own the buffers that it returns, so deallocation clones one that it may not own",
                "Return a tensor that was built in this function, or write the result into a memref argument",
            )
        if made.is_onto_itself:
            words = "the slice was computed in place, and is copied onto itself"
            return Why("required", words, "Run cse and canonicalize after bufferization")
        return self._by_nature(made, made.source) if made.source else Why("required", UNEXPLAINED)

    def _by_nature(self, made: Made, op: Op) -> Why:
        if made.kind == "allocation" and op.name in _NEW_TENSORS:
            return Why("required", "the operation makes a new tensor")
        if made.op.name == op.name:
            return Why("required", f"the source has this {made.kind} already")
        if self._skips_analysis and not is_analysed(op) and any(map(is_tensor, op.operands)):
            words = "the analysis is switched off, so each operand that is written gets a new buffer"
            if op.name not in _COPYING:
                return Why("required", words, "Leave out copy-before-write and no-analysis-func-filter")
            return Why("required", f"either {words}, or {_COPYING[op.name][0]}")
        if op.name in _COPYING:
            return Why("required", *_COPYING[op.name])
        if made.op.name == "memref.alloca" and op.name.startswith("vector."):
            return Why("required", "lowering takes the vector apart in a buffer on the stack")
        if made.for_layout_of:
            words = f"the result goes to a {made.for_layout_of.name}, which takes another layout than its buffer has"
            return Why("required", words, _INFER_LAYOUTS)
        if made.kind == "allocation" and made.op.results[0].type.endswith(("xindex>", "xi1>")):
            return Why("required", "deallocation needs a list of buffers, to find at run time which of them are one")
        return Why("required", UNEXPLAINED)

    def _new_buffer(self, use: Use) -> Why:
        cause = self._analysis.cause(use)
        if isinstance(cause, Conflict):
            return self._conflict(use, cause)
        if cause:
            return self._not_writable(use, cause)
        loops = (op for op in (use.op, *self._analysis.around(use.op), *use.op.walk()) if op.name in _PARALLEL)
        if loop := next(loops, None):
            words = f"the tensor is written in {self._named(loop)}, so each thread needs a buffer of its own"
            return Why("required", words, "Pass it in shared_outs, and write only the thread's own slice", (loop,))
        return Why("required", UNEXPLAINED)

    def _conflict(self, use: Use, conflict: Conflict) -> Why:
        write, read, definition = conflict.write.op, conflict.read.op, conflict.definition
        writer = "this operation" if write is use.op else self._named(write)
        if read.origin <= write.origin and (loop := self._loop_around(conflict)):
            reading = f"{self._named(read)} reads it again on the next trip of {self._named(loop)}"
            remedy = None
        elif read is write:
            reading = f"the same operation reads it as operand {conflict.read.position + 1}"
            remedy = "Give the operation a destination of its own"
        else:
            reading = f"{self._named(read)} {'returns' if read.name == 'func.return' else 'reads'} it later"
            remedy = self._reordering(write, read)
        if not remedy and definition.op.name == "linalg.fill":
            remedy = f"Give this operation a linalg.fill of its own tensor.empty, like the one{self._on(definition.op)}"
        words = f"{writer} would overwrite {self._tensor(definition)}, and {reading}"
        return Why("conflict", words, remedy, (read,) if write is use.op else (read, write))

    def _loop_around(self, conflict: Conflict) -> Op | None:
        """The innermost loop that repeats both the write and the read, and not the definition."""
        around_read = {op.origin for op in self._analysis.around(conflict.read.op)}
        definition = conflict.definition
        repeating = {op.origin for op in (definition.op, *self._analysis.around(definition.op))}
        loops = (op for op in self._analysis.around(conflict.write.op) if op.name in _LOOPS)
        return next((loop for loop in loops if loop.origin in around_read - repeating), None)

    def _reordering(self, write: Op, read: Op) -> str | None:
        """Advice to move the read above the write, if it gives no tensor and so is done with the buffer once it ran."""
        analysis = self._analysis
        is_beside = next(analysis.around(write)) is next(analysis.around(read))
        gives_numbers = read.results and not any(map(is_tensor, read.results))
        if is_beside and gives_numbers and read.origin > write.origin and not analysis.depends_on(read, write):
            return f"Move the read{self._on(read)} above the write{self._on(write)}"
        return None

    def _not_writable(self, use: Use, frozen: Definition) -> Why:
        op, remedy = frozen.op, None
        if op.name == "func.func" and "bufferization.writable = false" in _argument_attributes(op, frozen.position):
            because, remedy = (
                "it is marked bufferization.writable = false",
                "Remove that mark, if the caller can spare it",
            )
        elif op.name == "func.func":
            because = "function boundaries are not bufferized"
            remedy = "Give one-shot-bufferize the option bufferize-function-boundaries"
        elif op.name == "arith.constant":
            because = "constants lie in read-only memory"
            remedy = "If all its elements are equal, build it with linalg.fill and tensor.empty"
        elif op.name == "bufferization.to_tensor":
            because, remedy = "it is not marked writable", "Add 'writable' to it, if the memref may change"
        else:
            because = f"{op.name} does not let it be written"
        words = f"{self._tensor(frozen)} would be written to, and it is not writable: {because}"
        return Why("not-writable", words, remedy, (op,) if op is not use.op else ())

    def _tensor(self, definition: Definition) -> str:
        op, position = definition.op, definition.position
        if not definition.is_argument:
            return f"the constant{self._on(op)}" if op.name == "arith.constant" else f"the result of {self._named(op)}"
        if op.name != "func.func":
            return f"an argument of {self._named(op)}"
        names = self._source.parameter_names(op.symbol)[position : position + 1]
        return f"argument {position + 1}{''.join(f' ({name})' for name in names)} of @{op.symbol}"

    def _named(self, op: Op) -> str:
        return f"the {op.name}{self._on(op)}"

    def _on(self, op: Op) -> str:
        line = self._lines[op.origin]
        return f" on line {line}" if line else ""


def _argument_attributes(function: Op, position: int) -> str:
    listed = split_list((function.get("arg_attrs") or "[]")[1:-1])
    return listed[position] if position < len(listed) else ""
