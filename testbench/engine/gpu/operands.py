"""The matrices behind the emulated cuSPARSE's handles."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from testbench.engine.gpu.emulated_core import array_at
from testbench.errors import Halt, Status, unsupported
from testbench.values.types import Array

# cudaDataType_t and cusparseIndexType_t.
VALUE_TYPES = {0: "float32", 1: "float64", 2: "float16", 3: "int8", 4: "complex64", 5: "complex128", 10: "int32"}
_INDEX_TYPES = {1: "uint16", 2: "int32", 3: "int64"}


@dataclass(frozen=True)
class Part:
    """An array in device memory, which can be read only while the device's work runs."""

    address: int
    count: int
    dtype: str

    @property
    def size(self) -> int:
        return self.count * np.dtype(self.dtype).itemsize

    def array(self) -> Array:
        return array_at(self.address, self.count, self.dtype)

    def numbers(self) -> Array:
        """The array, with float16 and int8 widened for computing. SciPy has no float16."""
        return self.array().astype({"float16": "float32", "int8": "int32"}.get(self.dtype, self.dtype), copy=False)


def values(address: int, count: int, code: int) -> Part:
    if code not in VALUE_TYPES:
        raise unsupported(f"the emulated cuSPARSE has no element type with the code {code}")
    return Part(address, count, VALUE_TYPES[code])


def indices(address: int, count: int, code: int) -> Part:
    if code not in _INDEX_TYPES:
        raise library_error(f"there is no index type with the code {code}")
    return Part(address, count, _INDEX_TYPES[code])


def library_error(reason: str) -> Halt:
    return Halt(Status.CRASH, f"the emulated cuSPARSE refuses a call: {reason}")


@dataclass
class Dense:
    shape: tuple[int, ...]
    values: Part

    def parts(self) -> list[Part]:
        return [self.values]

    def matrix(self) -> Any:
        return self.values.numbers().reshape(self.shape)


@dataclass
class Sparse:
    format: str
    shape: tuple[int, int]
    # The rows of a COO matrix, or else the positions.
    major: Part
    minor: Part
    values: Part
    block: tuple[int, int] = (1, 1)

    def parts(self) -> list[Part]:
        return [self.major, self.minor, self.values]

    def matrix(self) -> Any:
        major, minor, data = self.major.array(), self.minor.array(), self.values.numbers()
        try:
            if self.format == "coo":
                return sp.coo_array((data, (major, minor)), shape=self.shape)
            if major[-1] != len(minor):
                raise ValueError(f"its positions end at {major[-1]}, and it has {len(minor)} entries")
            kind: Any = {"csr": sp.csr_array, "csc": sp.csc_array, "bsr": sp.bsr_array}[self.format]
            matrix = kind((data.reshape(-1, *self.block) if self.format == "bsr" else data, minor, major), self.shape)
            # SciPy would crash on an index out of range. Seen as unsigned, a negative one is large too.
            bound = self.shape[self.format != "csc"] // self.block[1]
            if len(minor) and minor.view(f"u{minor.itemsize}").max() >= bound:
                raise ValueError(f"it has a coordinate that is not below {bound}")
            if np.any(major[1:] < major[:-1]):
                raise ValueError("its positions fall")
        except ValueError as error:
            raise library_error(f"an invalid {self.format.upper()} matrix: {error}") from None
        return matrix


def transposed(matrix: Any, mode: int) -> Any:
    """Apply a cusparseOperation_t: 0 leaves the matrix as it is, 1 transposes it, and 2 also conjugates it."""
    if mode == 0:
        return matrix
    return matrix.T if mode == 1 else matrix.conj().T
