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
