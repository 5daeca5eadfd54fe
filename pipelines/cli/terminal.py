"""What the person at the terminal sees. It all goes to stderr."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any

from transforms.diagnostics import progress
from transforms.diagnostics.words import printable


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


class Watcher(progress.Listener):
    """Keeps what a run's workers report, and moves the bars if there are any."""

    def __init__(self, bars: Any = None) -> None:
        self.outcomes: dict[str, Any] = {}
        """By output."""
        self._bars, self._lock = bars, Lock()
        self._tasks: dict[str, Any] = {}
        self._totals: Counter[str] = Counter()

    def expect(self, phase: str, amount: int) -> None:
        if self._bars and amount:
            with self._lock:
                self._totals[phase] += amount
                if phase not in self._tasks:
                    self._tasks[phase] = self._bars.add_task(phase)
                self._bars.update(self._tasks[phase], total=self._totals[phase])

    def advance(self, phase: str, amount: int) -> None:
        if phase in self._tasks:
            self._bars.advance(self._tasks[phase], amount)

    def finished(self, outcome: Any) -> None:
        self.outcomes[outcome.output] = outcome


@contextmanager
def watching(bars: bool = True) -> Iterator[Watcher]:
    if not (bars and sys.stderr.isatty()):
        with progress.listening(watcher := Watcher()):
            yield watcher
        return
    from rich.console import Console
    from rich.progress import Progress

    shown = Progress(console=Console(stderr=True), transient=True)
    with shown, progress.listening(watcher := Watcher(shown)):
        yield watcher
