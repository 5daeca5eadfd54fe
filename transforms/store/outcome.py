"""How one node's run over one capture ended."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from transforms.diagnostics.totals import Diagnostics
from transforms.errors import SimhydrateError


class StoreError(SimhydrateError):
    """An output cannot be read, extended or written."""


class RaceError(StoreError):
    """Another run published to the store first. A new run will build on what it left."""


def lost_race(store: str) -> RaceError:
    return RaceError(
        f"Another run published to {store} first, so this one published nothing. "
        "Run again to add whatever is left."
    )


@dataclass(frozen=True)
class Outcome:
    output: str
    paths: tuple[str, ...] = ()
    """The files that hold the artefact. For a journal, only this run's part."""
    rejects: str | None = None
    """The file that holds this run's rejects, if it had any."""
    tally: Diagnostics = field(default_factory=Diagnostics)
    unchanged: bool = False
    """The store kept the artefact that it had."""
    error: SimhydrateError | None = None
    """Why nothing was published."""
    capture: str = ""
    """In a backfill, the capture's name."""
    nouns: Mapping[str, str] = field(default_factory=lambda: {"rows": "rows"})
    """The counts that say what was written, and what a summary calls each."""

    @property
    def rows(self) -> int:
        """How many rows were written, or for a fold how many keys."""
        return self.tally.counts[next(iter(self.nouns))]
