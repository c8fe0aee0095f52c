"""The limits of a job."""

import math
import numbers
from dataclasses import dataclass

from testbench.errors import UsageError


@dataclass(frozen=True)
class Limits:
    timeout: float = 60.0
    memory_limit: int = 4 << 30
    source_limit: int = 1 << 30
    output_limit: int = 256 << 20

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, numbers.Real) or math.isnan(value) or value <= 0:
                raise UsageError(f"{name} must be a positive number, not {value!r}")
