"""This process and forked helpers, sharing lists of work.

Threads would not do: protobuf and ptars hold the GIL, and so does the Python between numpy's calls.
"""

from __future__ import annotations

import fcntl
import os
import pickle
import queue
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from transforms.core import progress
from transforms.core.errors import SimhydrateError
from transforms.core.forks import fork, succeeded

Item = TypeVar("Item")
Result = TypeVar("Result")
_LONG_SECONDS = 0.05


class Crew:
    """Forks when it is made. What the helpers report reaches this process's progress.listener."""

    def __init__(self, helpers: int, warm_up: Callable[[], object]) -> None:
        """There are fewer helpers if the system has no room for more.

        `warm_up` does early, while a process can be spared, what it would have to do later.
        """
        self._tickets, self._warm_up = _Tickets(), warm_up
        self._pipes: dict[int, Connection] = {}
        self._readers: list[threading.Thread] = []
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._failure: BaseException | None = None
        with suppress(OSError):
            for _ in range(helpers):
                ours, theirs = Pipe()
                with theirs:
                    self._pipes[fork(partial(_serve, theirs, self._tickets, warm_up))] = ours
        for pid, pipe in self._pipes.items():
            self._readers.append(threading.Thread(target=self._read, args=(pid, pipe), daemon=True))
            self._readers[-1].start()

    def share(
        self, work: Callable[[Iterator[Item]], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Each process calls `work` once at most, and takes the next item whenever it is free."""
        claims = _Claims(self._tickets, self._tickets.issued(), items)
        if len(items) > 1 and self._pipes:
            message = pickle.dumps((work, claims.first, items), pickle.HIGHEST_PROTOCOL)
            for pipe in self._pipes.values():
                with suppress(OSError):  # Its reader will say what became of it.
                    pipe.send_bytes(message)
        results = [work(self._own_share(claims))]
        left = len(items) - claims.taken
        while left and not self._failure:
            if reply := self._replies.get():
                left -= reply[0]
                results.append(reply[1])
        if self._failure:
            raise self._failure
        return results

    def _own_share(self, claims: _Claims) -> Iterator[Any]:
        started = time.monotonic()
        for item in claims:
            yield item
            if self._failure:
                raise self._failure
            if claims.taken > 1 and time.monotonic() - started > _LONG_SECONDS:
                self._warm_up()  # The helpers have enough to do meanwhile.

    def _read(self, pid: int, pipe: Connection) -> None:
        try:
            while True:
                kind, *content = pipe.recv()
                if kind == "failure":
                    raise content[0]
                if kind == "reply":
                    self._replies.put(content)
                else:
                    getattr(progress.listener, kind)(*content)
        except (EOFError, ConnectionError):
            self._failure = SimhydrateError(
                f"The worker process {pid} was killed, perhaps for lack of memory. "
                "Run again, with --direct_num_workers=1 if it was."
            )
        except BaseException as error:
            self._failure = error
        self._replies.put(None)

    def stop(self) -> None:
        """Once it returns, no helper writes anything, and all that they reported has been heard."""
        for pid in self._pipes:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for reader in self._readers:
            reader.join()
        while self._pipes:
            pid, pipe = self._pipes.popitem()
            pipe.close()
            succeeded(pid)
        self._tickets.close()


class _Tickets:
    """A counter that all the processes share. The kernel drops its lock if the holder dies."""

    def __init__(self) -> None:
        self._file = open(os.memfd_create("tickets"), "r+b", buffering=0)  # noqa: SIM115
        self.close = self._file.close

    def issued(self) -> int:
        return int.from_bytes(os.pread(self._file.fileno(), 8, 0))

    def take(self, limit: int) -> int | None:
        """The next number, if it is below `limit`."""
        fcntl.lockf(self._file, fcntl.LOCK_EX)
        try:
            if (number := self.issued()) >= limit:
                return None
            os.pwrite(self._file.fileno(), (number + 1).to_bytes(8), 0)
            return number
        finally:
            fcntl.lockf(self._file, fcntl.LOCK_UN)


class _Claims:
    """The items that this process gets to first. One that comes late to a list gets none."""

    def __init__(self, tickets: _Tickets, first: int, items: Sequence[Any]) -> None:
        self._tickets, self.first, self._items = tickets, first, items
        self.taken = 0

    def __iter__(self) -> Iterator[Any]:
        while (number := self._tickets.take(self.first + len(self._items))) is not None:
            self.taken += 1
            yield self._items[number - self.first]


def _serve(pipe: Connection, tickets: _Tickets, warm_up: Callable[[], object]) -> None:
    """A helper's life."""
    progress.listener = _Relay(pipe)
    try:
        warm_up()
        while True:
            if not pipe.poll(_LONG_SECONDS):
                _release_memory()  # The last step is serial, and may need as much again.
            work, first, items = pipe.recv()
            claims = _Claims(tickets, first, items)
            result = work(iter(claims))
            if claims.taken:
                pipe.send(("reply", claims.taken, result))
    except BaseException as error:
        pipe.send(("failure", _portable(error)))


def _release_memory() -> None:
    import pyarrow as pa

    pa.default_memory_pool().release_unused()


def _portable(error: BaseException) -> BaseException:
    """The error with its traceback as text, or only the text if it would not survive a pickle."""
    text = "In a worker process:\n" + "".join(traceback.format_exception(error))
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(text)
    copy.add_note(text)
    return copy


class _Relay(progress.Listener):
    retries = False

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    def expect(self, phase: str, amount: int) -> None:
        self._pipe.send(("expect", phase, amount))

    def advance(self, phase: str, amount: int) -> None:
        self._pipe.send(("advance", phase, amount))

    def scratch(self, folder: str) -> None:
        self._pipe.send(("scratch", folder))

    def finished(self, capture: str, outcome: Any) -> None:
        self._pipe.send(("finished", capture, outcome))
