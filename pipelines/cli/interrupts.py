"""Ctrl-C and SIGTERM, both of which end a command after it has removed its temporary files."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MESSAGE = "Interrupted. Nothing half-written was published."

received: list[int] = []
"""Beam and Polars turn a KeyboardInterrupt into errors of their own, so this tells what it was."""


def _raise(number: int, _: object) -> None:
    received.append(number)
    raise KeyboardInterrupt


@contextmanager
def raising() -> Iterator[None]:
    """Both signals raise KeyboardInterrupt, unless they are ignored or --watch is handling them."""
    usual = (signal.default_int_handler, signal.SIG_DFL, _raise)
    main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if main and signal.getsignal(n) in usual]
    received.clear()
    before = {number: signal.signal(number, _raise) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def ignore() -> None:
    """For the rest of a `raising` block, so that a second Ctrl-C does not cut its clearing up."""
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is _raise:
            signal.signal(number, signal.SIG_IGN)


def exit_code() -> int:
    """The one that a shell gives a process that the signal killed."""
    return 128 + (received[-1] if received else signal.SIGINT)
