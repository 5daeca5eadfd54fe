"""What workers tell a launcher that shares their process. Elsewhere nobody listens."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

READING, WRITING = "Reading", "Writing"


class Listener:
    """Called from any thread."""

    retries = True
    """Whether the runner may try a step again. One that does not also starts tasks in order."""

    def expect(self, phase: str, amount: int) -> None:
        """More work has come to light."""

    def advance(self, phase: str, amount: int) -> None:
        """Some of it is done."""

    def scratch(self, folder: str) -> None:
        """A temporary folder may now exist."""

    def finished(self, capture: str, outcome: Any) -> None:
        """One node's run over one capture has ended, well or not."""


listener = Listener()


@contextmanager
def listening(new: Listener) -> Iterator[None]:
    global listener
    old, listener = listener, new
    try:
        yield
    finally:
        listener = old
