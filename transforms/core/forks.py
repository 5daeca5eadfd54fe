"""Child processes that are copies of this one, and end with it. Linux only."""

from __future__ import annotations

import ctypes
import os
import pickle
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_SET_PARENT_DEATH_SIGNAL = 1


def can_fork() -> bool:
    """A fork copies no other thread, so the locks that one held would never be released."""
    with suppress(OSError):
        return hasattr(os, "memfd_create") and len(os.listdir("/proc/self/task")) == 1
    return False


def fork(work: Callable[[], object]) -> int:
    """The id of a process that does `work` and no more. Only the parent heeds Ctrl-C."""
    parent = os.getpid()
    if pid := os.fork():
        return pid
    code = 1
    try:
        # Blocked and not ignored, because importing Polars sets a handler.
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() == parent:
            work()
            code = 0
    finally:
        os._exit(code)


def succeeded(pid: int) -> bool:
    """Waits for a child."""
    with suppress(ChildProcessError):  # Whoever started us may have set SIGCHLD aside.
        return os.waitpid(pid, 0)[1] == 0
    return False


@dataclass(frozen=True)
class Errand:
    """A value that a child is working out. It can be pickled, for use in the same process."""

    pid: int
    file: int

    @staticmethod
    def start(work: Callable[[], object]) -> Errand:
        file = os.memfd_create("errand")

        def run() -> None:
            with open(file, "wb") as stream:
                pickle.dump(work(), stream, pickle.HIGHEST_PROTOCOL)

        return Errand(fork(run), file)

    def result(self) -> Any:
        """Waits for it, once. None if the child failed in any way."""
        with open(self.file, "rb") as stream:
            if not succeeded(self.pid):
                return None
            stream.seek(0)
            return pickle.load(stream)
