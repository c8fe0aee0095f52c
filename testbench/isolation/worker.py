"""A forked worker: it serves the requests of one job, and exits."""

import contextlib
import os
import socket
import traceback
from typing import Any

from testbench.engine import signals
from testbench.engine.job import Job
from testbench.engine.native import libc
from testbench.errors import Halt, UsageError
from testbench.isolation import wire
from testbench.journal import FileJournal
from testbench.status import Status


def work(context: Any, door: socket.socket) -> None:
    signals.skip_destructors_on_exit()
    with door:
        descriptors = socket.recv_fds(door, 1, 4)[1]
    if not descriptors:
        return
    channel_descriptor, stdout, stderr, journal = descriptors
    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    job = Job(FileJournal(journal), in_caller=False, context=context)
    with socket.socket(fileno=channel_descriptor) as channel:
        channel.set_inheritable(False)
        with contextlib.suppress(ConnectionError):
            _adopt(**wire.receive(channel))
            while True:
                reply = _answer(job, *wire.receive(channel))
                libc.fflush(None)
                wire.send(channel, reply)


def _adopt(folder: str | None, changed: dict[str, str | None]) -> None:
    """Take on the caller's folder and environment as they are now, not as they were when the server began."""
    if folder:
        with contextlib.suppress(OSError):
            os.chdir(folder)
    for name, value in changed.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _answer(job: Job, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"value": _call(job, **arguments) if method == "call" else getattr(job, method)(**arguments)}
    except UsageError as error:
        return {"usage": str(error)}
    except Halt as halt:
        return {"status": halt.status, "message": halt.message}
    except MemoryError as error:
        return {"status": Status.RESOURCE_LIMIT, "message": f"out of memory: {error}"}
    except Exception:
        return {"status": Status.INTERNAL_ERROR, "message": traceback.format_exc()}


def _call(job: Job, name: str, arguments: list[Any], regions: list[Any], views: list[Any]) -> list[Any]:
    from testbench.values.views import from_regions

    for position, view in from_regions(regions, views).items():
        arguments[position] = view
    return [job.call(name, arguments), regions]
