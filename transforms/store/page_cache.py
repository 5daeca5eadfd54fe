"""Keeps a long file that is being joined from filling the page cache."""

from __future__ import annotations

import os
import threading
from contextlib import suppress

_KEPT_BYTES, _WINDOW_BYTES = 32 << 20, 256 << 20
_BUSY = threading.Lock()


def release(path: str, end: int) -> None:
    """Starts the bytes before `end` on their way to the disk, and frees those that are there.

    What is written next then reuses that memory, which on a virtual machine is several times as
    fast as new memory. It is only a hint, so nothing waits for a slow disk.
    """
    if end > _KEPT_BYTES and hasattr(os, "posix_fadvise") and _BUSY.acquire(blocking=False):
        threading.Thread(target=_advise, args=(path, end), daemon=True).start()


def _advise(path: str, end: int) -> None:
    try:
        with suppress(OSError), open(path, "rb", buffering=0) as file:
            start = max(end - _WINDOW_BYTES, _KEPT_BYTES)
            os.posix_fadvise(file.fileno(), start, end - start, os.POSIX_FADV_DONTNEED)
    finally:
        _BUSY.release()
