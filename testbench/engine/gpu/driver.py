"""The few calls that we make of NVIDIA's driver ourselves."""

import ctypes
import functools


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def has_driver() -> bool:
    """Whether the driver loads. This does not start CUDA, so a fork can still use it."""
    try:
        _driver()
    except OSError:
        return False
    return True


def why_no_gpu() -> str | None:
    """Why there is no GPU to use, or None if there is one."""
    if not has_driver():
        return "no CUDA driver"
    if error := _driver().cuInit(0) or _driver().cuDeviceGetCount(ctypes.byref(count := ctypes.c_int())):
        return f"the CUDA driver reports error {error}"
    return None if count.value else "no CUDA device"


def describe_gpu() -> str:
    """The names of the GPUs, separated by commas, or "none (REASON)" if there is none to use."""
    if reason := why_no_gpu():
        return f"none ({reason})"
    _driver().cuDeviceGetCount(ctypes.byref(count := ctypes.c_int()))
    return ", ".join(map(_name, range(count.value)))


def _device(ordinal: int) -> ctypes.c_int:
    _driver().cuDeviceGet(ctypes.byref(device := ctypes.c_int()), ordinal)
    return device


def _name(ordinal: int) -> str:
    name = ctypes.create_string_buffer(256)
    _driver().cuDeviceGetName(name, len(name), _device(ordinal))
    return name.value.decode()


@functools.cache
def _primary_context(ordinal: int) -> ctypes.c_void_p:
    _driver().cuDevicePrimaryCtxRetain(ctypes.byref(context := ctypes.c_void_p()), _device(ordinal))
    return context


def use_device(ordinal: int) -> None:
    """Make a device's primary context, which upstream's wrappers use too, the current one of this thread."""
    _driver().cuCtxSetCurrent(_primary_context(ordinal))


def synchronize() -> str | None:
    """Wait for all the work of the current context. Returns the name of its error, if it has one."""
    if error := _driver().cuCtxSynchronize():
        _driver().cuGetErrorName(error, ctypes.byref(name := ctypes.c_char_p()))
        return name.value.decode() if name.value else f"error {error}"
    return None
