"""`mlir-opt`, after mlir/lib/Tools/mlir-opt/MlirOptMain.cpp."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mlir import passmanager

from testbench.engine import native
from testbench.engine.compile.instrumentation import Passes
from testbench.engine.compile.parse import parse_named
from testbench.engine.compile.pipeline import why_refused
from testbench.engine.compile.progress import Progress
from testbench.engine.context import new_context
from testbench.engine.tools.command import Declined, Invocation, kernels_comment, kernels_in, write_output
from testbench.engine.tools.opt_flags import read_flags
from testbench.engine.tools.reporter import Printer, Verifier
from testbench.errors import Status
from testbench.ir import chunks
from testbench.ir.source import BYTECODE_MAGIC
from testbench.model.findings import GPU_VARIABLE, VALIDATE_VARIABLE
from testbench.model.journal import Journal, Place, Rewrote, Stopped
from testbench.model.messages import RunPasses
from testbench.model.toolchain import Toolchain
from testbench.passes.lowering import subgroup_operations
from testbench.passes.nesting import nested
from testbench.passes.syntax import ROOT, RefusedStep, nest
from testbench.plumbing.streams import captured


class _Piece(NamedTuple):
    """A part of the input that is parsed and transformed by itself, under the file name that diagnostics give it."""

    name: str
    text: bytes
    # The line and column that an implicit module gets.
    origin: tuple[int, int] = (0, 0)


class Opt:
    def __init__(self, command: Invocation, context: Any, journal: Journal, toolchain: Toolchain) -> None:
        self._flags = read_flags(command)
        self._command = command
        self._journal = journal
        self._toolchain = toolchain
        # Since LLVM 22, a chunk keeps the file's name and lines, and a nested pass that fails on one function still
        # runs on the rest without threads. Neither can be probed through the bindings.
        self._is_llvm_22_or_later = toolchain.major >= 22
        self._unused_context = context
        self._printer = Printer()
        self._error: BaseException | None = None
        # Destroying a context takes longer than most chunks do, and this process is about to exit.
        self._never_destroyed: list[Any] = []

    def run(self) -> int:
        """Do what the command line asks, and return the exit code."""
        flags = self._flags
        if flags.verify == "only-expected" and not self._is_llvm_22_or_later:
            raise Declined("--verify-diagnostics=only-expected")
        self._pipeline = self._resolve_pipeline()
        name, data = self._command.read()
        if data.startswith(BYTECODE_MAGIC) or b"external_resources" in data:
            raise Declined("bytecode or external resources in the input")
        self._printer.texts[name] = data
        pieces, near_misses = self._split_into_pieces(name, data)
        verifiers = self._verifiers([piece.name for piece in pieces])
        with self._output() as write:
            for offset in near_misses:
                self._printer.print_at(_place(name, data, offset), "warning", "near miss with file split marker")
            if flags.printing:
                native.register_printing_flags()
                native.give_llvm_flags("mlir-opt", *flags.printing)
            succeeded = True
            for number, piece in enumerate(pieces):
                if number > 0:
                    write(f"{flags.output_marker}\n".encode())
                printed = self._run_piece(piece, verifiers.get(piece.name, self._printer))
                write(printed or b"")
                succeeded &= printed is not None
            if flags.verify:
                succeeded = all([verifier.finish() for verifier in verifiers.values()])  # noqa: C419 (each prints)
        if not succeeded and flags.output != "-" and Path(flags.output).is_file():
            Path(flags.output).unlink()
        return 0 if succeeded else 1

    def _resolve_pipeline(self) -> str:
        """The text of the pipeline that the flags ask for. Raises Declined if MLIR refuses it."""
        flags, context = self._flags, self._unused_context
        try:
            # If MLIR refuses the pipeline, the real program will say why.
            with captured(2, lambda _: None):
                if flags.pipeline is None:
                    refusal = functools.partial(why_refused, context)
                    return nest(ROOT, [nested(step, ROOT, refusal) for step in flags.passes])
                passmanager.PassManager.parse(flags.pipeline, context)
                return flags.pipeline
        except (RefusedStep, ValueError) as error:
            if unknown := re.search(r"'(test-[\w-]+)' does not refer to a registered pass", str(error)):
                self._journal.record(Stopped(Status.UNSUPPORTED, f"the toolchain has no test pass '{unknown[1]}'"))
            raise Declined(f"--{error.step.name if isinstance(error, RefusedStep) else 'pass-pipeline'}") from None

    def _split_into_pieces(self, name: str, data: bytes) -> tuple[list[_Piece], list[int]]:
        """The pieces of the input, and the offsets of near misses of the split marker."""
        if not self._flags.split_marker:
            return [_Piece(name, data)], []
        found, near_misses = chunks.split(data, self._flags.split_marker.encode())
        pieces = []
        for chunk in found:
            _, line, column = _place(name, data, chunk.start)
            if self._is_llvm_22_or_later:
                # Blank padding keeps the chunk at its line and column in the file.
                text = b"\n" * (line - 1) + b" " * (column - 1) + chunk.text
                pieces.append(_Piece(name, text, (line, column) if chunk.start else (0, 0)))
            else:
                pieces.append(_Piece(f"within split at {name}:{line} offset ", chunk.text))
                self._printer.texts[pieces[-1].name] = chunk.text
        return pieces, near_misses

    def _verifiers(self, names: list[str]) -> dict[str, Verifier]:
        """A verifier for each of these file names, or none at all without `--verify-diagnostics`."""
        if not self._flags.verify:
            return {}
        verifiers = {}
        for name in dict.fromkeys(names):
            verifiers[name] = Verifier(self._printer, only_expected=self._flags.verify == "only-expected")
            try:
                expected = verifiers[name].expect(name)
            except ValueError as error:
                raise Declined(str(error)) from None
            if not self._is_llvm_22_or_later and any(expectation.line is None for expectation in expected):
                raise Declined("a diagnostic expected @unknown")
        return verifiers

    @contextlib.contextmanager
    def _output(self) -> Iterator[Callable[[bytes], object]]:
        if self._flags.output == "-":
            yield write_output
            return
        try:
            file = Path(self._flags.output).open("wb")  # noqa: SIM115 (closed just below)
        except OSError as error:
            raise Declined(f"{self._flags.output}: {error.strerror}") from None
        with file:
            yield file.write

    def _run_piece(self, piece: _Piece, handle: Callable[[Any], None]) -> bytes | None:
        """Parse a piece and run the pipeline on it, giving diagnostics to `handle`.

        Returns its IR, or None on failure.
        """
        context = self._context_with_handler(handle)
        module = parse_named(piece.text, piece.name, context, piece.origin)
        printed = None
        if module is not None:
            passes = Passes(passmanager.PassManager.parse(self._pipeline, context))
            passes.manager.enable_verifier(self._flags.verify_each)
            gpu, repairs = os.environ.get(GPU_VARIABLE), self._toolchain.has_i1_defect
            emulated = gpu == "emulated"
            # Only the conversions to LLVM and to GPU binaries need watching, and watching slows every pass.
            observes = self._toolchain.observes_passes and bool(repairs or gpu) and "-to-" in str(passes.manager)
            expanded = subgroup_operations(str(passes.manager)) if gpu and observes else ()
            progress = Progress(self._journal, RunPasses(observes, repairs, emulated, expanded))
            # Callbacks from a pool's threads would wait for the GIL for ever.
            context.enable_multithreading(not (self._is_llvm_22_or_later or self._flags.disable_threading or observes))
            if passes.run(module, progress if observes else None):
                printed = module.operation.get_asm(binary=True, assume_verified=self._flags.verify_each) + b"\n"
                if os.environ.get(VALIDATE_VARIABLE) and (self._flags.passes or self._flags.pipeline):
                    self._journal.record(Rewrote(piece.name, piece.text, printed, self._pipeline))
                if emulated:
                    printed += kernels_comment(kernels_in(piece.text) | progress.kernels)
        self._never_destroyed += [context, module]
        if self._error:
            raise self._error
        return printed

    def _context_with_handler(self, handle: Callable[[Any], None]) -> Any:
        def guarded(diagnostic: Any) -> bool:
            try:
                handle(diagnostic)
            except Exception as error:
                self._error = error
            return True

        context, self._unused_context = self._unused_context or new_context(), None
        context.allow_unregistered_dialects = self._flags.allow_unregistered
        context.emit_error_diagnostics = True
        self._never_destroyed.append(context.attach_diagnostic_handler(guarded))
        prints_operation = self._flags.print_op_on_diagnostic and not self._flags.verify
        native.print_op_on_diagnostic(native.address_of(context), prints_operation)
        return context


def _place(name: str, data: bytes, offset: int) -> Place:
    return Place(name, data.count(b"\n", 0, offset) + 1, offset - data.rfind(b"\n", 0, offset))
