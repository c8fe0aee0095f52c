"""The wrappers that MLIR's GPU lowering calls.

From mlir/lib/ExecutionEngine/CudaRuntimeWrappers.cpp and its caller, GPUToLLVMConversion.cpp. A module that
declares one differently is refused.
"""

import functools
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Wrapper:
    """A wrapper's signature. `parameters` and `result` have one letter of `runtime.TYPES` for each value."""

    parameters: str
    result: str = ""
    # The resource that it makes or ends. It is the result, or else the first parameter.
    creates: str | None = None
    destroys: str | None = None


WRAPPERS = {
    "mgpuStreamCreate": Wrapper("", "p", creates="stream"),
    "mgpuStreamDestroy": Wrapper("p", destroys="stream"),
    "mgpuStreamSynchronize": Wrapper("p"),
    "mgpuStreamWaitEvent": Wrapper("pp"),
    "mgpuEventCreate": Wrapper("", "p", creates="event"),
    "mgpuEventDestroy": Wrapper("p", destroys="event"),
    "mgpuEventSynchronize": Wrapper("p"),
    "mgpuEventRecord": Wrapper("pp"),
    "mgpuSetDefaultDevice": Wrapper("i"),
    "mgpuMemAlloc": Wrapper("wpb", "p", creates="device buffer"),
    "mgpuMemFree": Wrapper("pp", destroys="device buffer"),
    "mgpuMemcpy": Wrapper("ppwp"),
    "mgpuMemset16": Wrapper("phwp"),
    "mgpuMemset32": Wrapper("piwp"),
    "mgpuMemHostRegisterMemRef": Wrapper("wpw"),
    "mgpuMemHostUnregisterMemRef": Wrapper("wpw"),
    "mgpuCreateSparseEnv": Wrapper(""),
    "mgpuDestroySparseEnv": Wrapper(""),
    "mgpuCreateDnVec": Wrapper("wpip", "p", creates="dense vector handle"),
    "mgpuDestroyDnVec": Wrapper("pp", destroys="dense vector handle"),
    "mgpuCreateDnMat": Wrapper("wwpip", "p", creates="dense matrix handle"),
    "mgpuDestroyDnMat": Wrapper("pp", destroys="dense matrix handle"),
    "mgpuCreateCoo": Wrapper("wwwpppiip", "p", creates="sparse matrix handle"),
    "mgpuCreateCsr": Wrapper("wwwpppiiip", "p", creates="sparse matrix handle"),
    "mgpuCreateCsc": Wrapper("wwwpppiiip", "p", creates="sparse matrix handle"),
    "mgpuCreateBsr": Wrapper("wwwwwpppiiip", "p", creates="sparse matrix handle"),
    "mgpuDestroySpMat": Wrapper("pp", destroys="sparse matrix handle"),
    "mgpuSpMVBufferSize": Wrapper("ipppip", "w"),
    "mgpuSpMV": Wrapper("ipppipp"),
    "mgpuSpMMBufferSize": Wrapper("iipppip", "w"),
    "mgpuSpMM": Wrapper("iipppipp"),
    "mgpuSDDMMBufferSize": Wrapper("iipppip", "w"),
    "mgpuSDDMM": Wrapper("iipppipp"),
    "mgpuSpGEMMCreateDescr": Wrapper("p", "p", creates="SpGEMM handle"),
    "mgpuSpGEMMDestroyDescr": Wrapper("pp", destroys="SpGEMM handle"),
    "mgpuSpGEMMWorkEstimation": Wrapper("piipppiwpp", "w"),
    "mgpuSpGEMMCompute": Wrapper("piipppiwpp", "w"),
    "mgpuSpGEMMCopy": Wrapper("piipppip"),
    "mgpuSpMatGetSize": Wrapper("ppppp"),
    "mgpuSetCsrPointers": Wrapper("ppppp"),
    "mgpuCreateSparseLtEnv": Wrapper(""),
    "mgpuDestroySparseLtEnv": Wrapper(""),
    "mgpuCreateCuSparseLtDnMat": Wrapper("pwwpip", creates="cuSPARSELt dense handle"),
    "mgpuDestroyCuSparseLtDnMat": Wrapper("pp", destroys="cuSPARSELt dense handle"),
    "mgpuCusparseLtCreate2To4SpMat": Wrapper("pwwpip", creates="2:4 matrix handle"),
    "mgpuDestroyCuSparseLtSpMat": Wrapper("pp", destroys="2:4 matrix handle"),
    "mgpuCuSparseLtSpMMBufferSize": Wrapper("piipppiip"),
    "mgpuCuSparseLtSpMM": Wrapper("ppppppp"),
}


@functools.cache
def method_name(wrapper: str) -> str:
    """The name of the back end's method for a wrapper: mgpuCreateDnVec becomes create_dn_vec."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])", "_", wrapper.removeprefix("mgpu")).lower()
