"""Running many jobs at once. Each job is a process already, so threads are enough to use every core."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from testbench.errors import UsageError
from testbench.isolation.watch import interrupted
from testbench.plumbing.displayable import shorten_interrupt

Item = TypeVar("Item")
Result = TypeVar("Result")


def worker_count(workers: int | None) -> int:
    if workers is not None and (type(workers) is not int or workers < 1):
        raise UsageError(f"workers must be 1 or more, not {workers!r}")
    return workers or len(os.sched_getaffinity(0))


class Pool(ThreadPoolExecutor):
    """A thread pool that stops the jobs that are still running when its `with` block is left."""

    def __init__(self, workers: int | None) -> None:
        self.size = worker_count(workers)
        self._leaving = threading.Event()
        super().__init__(self.size, initializer=interrupted.set, initargs=((*interrupted.get(), self._leaving),))

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        shorten_interrupt(error)
        self._leaving.set()
        self.shutdown(cancel_futures=True)


def in_order(
    executor: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Generator[Result, None, None]:
    """Yield `work(item)` for each item, in order, as `Executor.map` does.

    Unlike it, this takes items lazily: at most `ahead` of them are submitted and not yet yielded.
    """
    unsent = iter(items)
    pending: deque[Future[Result]] = deque()
    try:
        while True:
            pending.extend(executor.submit(work, item) for item in itertools.islice(unsent, ahead - len(pending)))
            if not pending:
                return
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
