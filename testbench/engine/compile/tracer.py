"""Writing the IR into the journal after each pass."""

import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from testbench.engine.compile.progress import Progress
from testbench.engine.context import select, symbol_name
from testbench.model.journal import INPUT_STEP, Journal, PassedStep
from testbench.model.messages import RunPasses

# One top-level step gets this many snapshots. After that, passes that take turns on many functions share one.
_MOST_SNAPSHOTS = 64
# On the stack of running passes, this stands for an adaptor, which runs nested passes and has no name.
_ADAPTOR = ""


class Tracer(Progress):
    def __init__(self, module: Any, journal: Journal, request: RunPasses) -> None:
        super().__init__(journal, request)
        self._root = module.operation
        self._stack: list[str] = []
        # The passes that have run since the last snapshot.
        self._pending: dict[str, None] = {}
        # The functions that they ran on, and the one that each running pass has.
        self._ran_on: dict[str, None] = {}
        self._anchors: list[str | None] = []
        self._snapshots = 0
        self._text: str | None = None
        self._last_snapshot_time = time.perf_counter()
        self._snapshot(INPUT_STEP)

    def before(self, name: str, operation: Callable[[], Any]) -> None:
        self._begin(name)
        anchor = operation().operation
        self._anchors.append(symbol_name(anchor) if anchor.parent and "sym_name" in anchor.attributes else None)
        super().before(name, operation)

    def after(self, name: str, failed: bool) -> None:
        super().after(name, failed)
        self._stack.pop()
        self._pending[name] = None
        if function := self._anchors.pop():
            self._ran_on[function] = None
        # An adaptor goes on to run the same pass on the next function, and that is one step.
        if self._stack[-1:] != [_ADAPTOR]:
            self._snapshot_pending_passes()

    def before_nested(self) -> None:
        self._begin(_ADAPTOR)

    def after_nested(self) -> None:
        self._stack.pop()
        self._snapshot_pending_passes()

    def _record_ir(self, name: str, operation: Any) -> None:
        """End the trace with what the pass has done to earlier functions, however many snapshots there are already."""
        if self._pending:
            self._snapshot(", ".join(self._pending))

    def _begin(self, name: str) -> None:
        """Push a pass or an adaptor that is starting, after recording what ran before it."""
        if self._pending and name not in self._pending:
            self._snapshot_pending_passes()
        elif not self._pending and self._is_inside_named_pass() and self._snapshots < _MOST_SNAPSHOTS:
            # A pass that runs others can also change the IR itself, between them.
            self._snapshot(self._stack[-1], only_if_changed=True)
        self._stack.append(name)

    def _is_inside_named_pass(self) -> bool:
        return bool(self._stack) and self._stack[-1] != _ADAPTOR

    def _snapshot_pending_passes(self) -> None:
        if self._pending and not self.failed and (self._snapshots < _MOST_SNAPSHOTS or not self._stack):
            self._snapshot(", ".join(self._pending))
            self._pending.clear()
            self._ran_on.clear()
        if not self._stack:
            self._snapshots = 0

    def _snapshot(self, name: str, *, only_if_changed: bool = False) -> None:
        """Record the IR as a step called `name`. A step that changed nothing is recorded without its text."""
        seconds = time.perf_counter() - self._last_snapshot_time
        text = self._root.get_asm(binary=True).decode(errors="replace")
        if text != self._text:
            counts = Counter(operation.name for operation in select(self._root, lambda _name: True))
            self._journal.record(PassedStep(name, text, seconds, dict(counts), ran_on=list(self._ran_on)))
        elif not only_if_changed:
            self._journal.record(PassedStep(name, None, seconds, ran_on=list(self._ran_on)))
        self._snapshots += 1
        self._text, self._last_snapshot_time = text, time.perf_counter()
