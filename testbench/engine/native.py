"""The C and C++ symbols behind the bindings, for what their Python API leaves out."""

import ctypes
import functools
from pathlib import Path
from typing import Any

from mlir import _mlir_libs

libc = ctypes.CDLL(None)
libc.free.argtypes = [ctypes.c_void_p]

_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_capsule_of = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_Getter = ctypes.PYFUNCTYPE(ctypes.c_void_p)


class StringRef(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("length", ctypes.c_size_t))


def string_ref(text: bytes) -> StringRef:
    return StringRef(text, len(text))


@functools.cache
def _extension() -> ctypes.PyDLL:
    # A lookup through the extension module also searches the libraries that it depends on.
    return ctypes.PyDLL(_mlir_libs._mlir.__file__)


def symbol(name: str) -> Any:
    """A function of MLIR or LLVM by its linker name, or None if this build hides it."""
    return getattr(_extension(), name, None)


def bindings_folder() -> Path:
    return Path(_mlir_libs.__file__).parent.parent


def address_of(wrapper: Any, capsule_name: bytes) -> ctypes.c_void_p:
    return ctypes.c_void_p(_pointer_of(wrapper._CAPIPtr, capsule_name))


def context_address(context: Any) -> ctypes.c_void_p:
    return address_of(context, b"mlir.ir.Context._CAPIPtr")


def llvm_outs() -> ctypes.c_void_p:
    return ctypes.c_void_p(ctypes.cast(symbol("_ZN4llvm4outsEv"), _Getter)())


def flush_output() -> None:
    """Passes print through LLVM's buffer, and compiled code through C's."""
    # `flush` is inline, but `SetBuffered` calls it.
    if (flush := symbol("_ZN4llvm11raw_ostream11SetBufferedEv")) and symbol("_ZN4llvm4outsEv"):
        flush(llvm_outs())
    libc.fflush(None)


def wrap(kind: Any, address: int, capsule_name: bytes) -> Any:
    return kind._CAPICreate(_capsule_of(address, capsule_name, None))
