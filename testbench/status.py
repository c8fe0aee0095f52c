"""How a job ended."""

from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    REJECTED = "rejected"
    CRASH = "crash"
    TIMEOUT = "timeout"
    RESOURCE_LIMIT = "resource-limit"
    MISMATCH = "mismatch"
    MEMORY_ERROR = "memory-error"
    INTERNAL_ERROR = "internal-error"
    UNSUPPORTED = "unsupported"

    @property
    def is_fault(self) -> bool:
        """Whether the compiler or the compiled code did something that it must never do."""
        return self not in (Status.OK, Status.REJECTED, Status.INTERNAL_ERROR, Status.UNSUPPORTED)
