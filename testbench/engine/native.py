"""Every C and C++ function of MLIR and LLVM that we call, for what the bindings leave out.

A build may hide any of them. Calling one that it hides raises `unsupported`, and names the feature that is lost.
"""

import ctypes
import functools
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from mlir import _mlir_libs

from testbench.errors import unsupported

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

libc = ctypes.CDLL(None)
libc.free.argtypes = [c_void_p]

_pointer_of = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
_name_of = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_of = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))


class StringRef(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("length", c_size_t))


def string_ref(text: bytes) -> StringRef:
    return StringRef(text, len(text))


@functools.cache
def _extension() -> ctypes.PyDLL:
    # A lookup through the extension module also searches the libraries that it depends on.
    return ctypes.PyDLL(_mlir_libs._mlir.__file__)


class Symbol:
    def __init__(self, linker_name: str, feature: str, result: Any, *parameters: Any) -> None:
        self.linker_name = linker_name
        self.feature = feature
        self._types = (result, *parameters)
        SYMBOLS.append(self)

    @functools.cached_property
    def _function(self) -> Any:
        try:
            return ctypes.PYFUNCTYPE(*self._types)((self.linker_name, _extension()))
        except AttributeError:
            return None

    @property
    def is_exported(self) -> bool:
        return self._function is not None

    def __call__(self, *arguments: Any) -> Any:
        if self._function is None:
            raise unsupported(f"this build of MLIR hides {self.linker_name}, which {self.feature} needs")
        return self._function(*arguments)


SYMBOLS: list[Symbol] = []


def can(feature: str) -> bool:
    """Whether this build exports every function that the feature needs."""
    return all(symbol.is_exported for symbol in SYMBOLS if symbol.feature == feature)


OBSERVING_PASSES = "a culprit, a trace or timing"
add_instrumentation = Symbol(
    "_ZN4mlir11PassManager18addInstrumentationESt10unique_ptrINS_19PassInstrumentationESt14default_deleteIS2_EE",
    OBSERVING_PASSES,
    None,
    c_void_p,
    c_void_p,
)

STACK_TRACES = "the stack of a crash"
add_signal_handler = Symbol("_ZN4llvm3sys16AddSignalHandlerEPFvPvES1_", STACK_TRACES, None, c_void_p, c_void_p)
print_stack_on_signal = Symbol(
    "_ZN4llvm3sys28PrintStackTraceOnErrorSignalENS_9StringRefEb", STACK_TRACES, None, StringRef, c_bool
)

BYTECODE = "reading bytecode"
parse_module = Symbol("mlirModuleCreateParse", BYTECODE, c_void_p, c_void_p, StringRef)

NAMED_SOURCES = "a Transform or a served lit command"
module_body = Symbol("mlirModuleGetBody", NAMED_SOURCES, c_void_p, c_void_p)
remove_from_parent = Symbol("mlirOperationRemoveFromParent", NAMED_SOURCES, None, c_void_p)
parse_into_block = Symbol(
    "_ZN4mlir17parseSourceStringEN4llvm9StringRefEPNS_5BlockERKNS_12ParserConfigES1_PNS_12LocationAttrE",
    NAMED_SOURCES,
    c_bool,
    StringRef,
    c_void_p,
    c_void_p,
    StringRef,
    c_void_p,
)

TRANSFORMS = "a Transform"
new_transform_options = Symbol("mlirTransformOptionsCreate", TRANSFORMS, c_void_p)
apply_named_sequence = Symbol("mlirTransformApplyNamedSequence", TRANSFORMS, c_bool, *[c_void_p] * 4)

PASSES_OUTPUT = "what passes print"
llvm_outs = Symbol("_ZN4llvm4outsEv", PASSES_OUTPUT, c_void_p)
set_buffered = Symbol("_ZN4llvm11raw_ostream11SetBufferedEv", PASSES_OUTPUT, None, c_void_p)

LLVM_FLAGS = "LLVM's own flags"
parse_command_line = Symbol("LLVMParseCommandLineOptions", LLVM_FLAGS, None, c_int, c_void_p, c_char_p)

LISTING_PASSES = "the list of passes"
construct_pass_flags = Symbol(
    "_ZN4mlir20PassPipelineCLParserC1EN4llvm9StringRefES2_", LISTING_PASSES, None, c_void_p, StringRef, StringRef
)

SERVING = "a served lit command"
write_to_stream = Symbol("_ZN4llvm11raw_ostream5writeEPKcm", SERVING, c_void_p, c_void_p, c_char_p, c_size_t)
print_op_on_diagnostic = Symbol("_ZN4mlir11MLIRContext19printOpOnDiagnosticEb", SERVING, None, c_void_p, c_bool)
register_printing_flags = Symbol("_ZN4mlir27registerAsmPrinterCLOptionsEv", SERVING, None)


def give_llvm_flags(*words: str) -> None:
    """Have LLVM parse a command line, whose first word is the program's name."""
    parse_command_line(len(words), (c_char_p * len(words))(*(word.encode() for word in words)), b"")


def flush_output() -> None:
    """Flush both buffers of standard output: passes print through LLVM's, and compiled code through C's."""
    if llvm_outs.is_exported and set_buffered.is_exported:
        # `flush` is inline, but `SetBuffered` calls it.
        set_buffered(llvm_outs())
    libc.fflush(None)


def bindings_folder() -> Path:
    return Path(_mlir_libs.__file__).parent.parent


def address_of(wrapper: Any) -> c_void_p:
    """Return the address of the C++ object that a Python object of the bindings wraps."""
    return c_void_p(_pointer_of(capsule := wrapper._CAPIPtr, _name_of(capsule)))


def wrap(kind: Any, address: int, capsule_name: bytes) -> Any:
    """Make the bindings' Python object for the C++ object at this address."""
    return kind._CAPICreate(_capsule_of(address, capsule_name, None))


def keep_freed_memory() -> None:
    """Make `malloc` reuse large blocks. It would give each back, and pay for every page of the next."""
    libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(_M_TRIM_THRESHOLD, 128 << 20)
