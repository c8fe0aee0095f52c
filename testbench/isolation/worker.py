"""A forked worker: it serves the requests of one job, and exits."""

import contextlib
import functools
import os
import socket
import traceback
from typing import Any

from testbench.engine import native, signals
from testbench.engine.job import Job
from testbench.errors import Status, UsageError, as_halt
from testbench.isolation import wire
from testbench.model.journal import FileJournal
from testbench.model.messages import Become, Raised, Request, Surroundings

# The channel, the journal and three standard streams.
_MOST_DESCRIPTORS = 5


def work(context: Any, door: socket.socket) -> None:
    """Wait for a job's descriptors to come through the door, and serve it."""
    signals.skip_destructors_on_exit()
    with door:
        descriptors = socket.recv_fds(door, 1, _MOST_DESCRIPTORS)[1]
    if not descriptors:
        return
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    channel_descriptor, journal_descriptor, *streams = descriptors
    journal = FileJournal(journal_descriptor)
    with socket.socket(fileno=channel_descriptor) as channel, contextlib.suppress(ConnectionError):
        _adopt(wire.receive(channel), streams)
        request = wire.receive(channel)
        if isinstance(request, Become):
            from testbench.engine.tools.serve import become

            become(request, context, journal)
        job = Job(journal, in_caller=False, context=context, ask=functools.partial(_ask, channel))
        while True:
            reply = _answer(job, request)
            native.flush_output()
            _send(channel, reply)
            request = wire.receive(channel)


def _ask(channel: socket.socket, query: object) -> Any:
    wire.send(channel, query)
    return wire.receive(channel)


def _send(channel: socket.socket, reply: object) -> None:
    try:
        wire.send(channel, reply)
    except ConnectionError:
        raise
    except Exception:
        # The reply cannot be pickled, and that comes before any of it is sent.
        wire.send(channel, Raised(Status.INTERNAL_ERROR, traceback.format_exc()))


def _adopt(surroundings: Surroundings, descriptors: list[int]) -> None:
    for descriptor, stream in zip(descriptors, surroundings.streams, strict=True):
        os.dup2(descriptor, stream)
        os.close(descriptor)
    if surroundings.folder:
        with contextlib.suppress(OSError):
            os.chdir(surroundings.folder)
    for name, value in surroundings.environment_changes.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _answer(job: Job, request: Request[object]) -> object:
    try:
        return job.answer(request)
    except UsageError as error:
        return Raised(None, str(error))
    except Exception as error:
        halt = as_halt(error)
        return Raised(halt.status, halt.message)
