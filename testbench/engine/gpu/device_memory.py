"""What each side may touch: the device's buffers, and the host memory that it was given."""

from testbench.engine.sanitize.checker import Checker
from testbench.engine.sanitize.editor import is_write
from testbench.engine.sanitize.ledger import Buffer, BufferKind, Ledger
from testbench.engine.sanitize.report import described


class DeviceMemory:
    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self.ledger = Ledger()

    def refuse_host(self, root: int, site: int) -> None:
        """Stop the code if `root`, which host code is about to use, points into a device buffer."""
        buffer = self.ledger.find(root)
        if buffer and buffer.kind is BufferKind.DEVICE:
            message = f"host code {'writes' if is_write(site) else 'reads'} {described(buffer)}"
            raise self._checker.report.fatal("host-access", message, site or buffer.site, buffer)

    def check(self, root: int, address: int, size: int, site: int) -> Buffer | None:
        """Check an access by a kernel or a library call. Returns the buffer, or None if the access is empty."""
        if not size:
            return None
        buffer, on_host = self.ledger.find(root), self._checker.ledger.find(root)
        if buffer is None:
            what = described(on_host) if on_host else "memory"
            message = f"device code is given {what} that is on the host, and neither registered nor managed"
            raise self._checker.report.fatal("device-access", message, site, on_host)
        if on_host and buffer.kind is BufferKind.REGISTERED:
            self._checker.judge(on_host, address, size, site)
        self._checker.judge(buffer, address, size, site)
        return buffer

    def is_device(self, pointer: int) -> bool:
        buffer = self.ledger.find(pointer)
        return buffer is not None and buffer.kind in (BufferKind.DEVICE, BufferKind.MANAGED)
