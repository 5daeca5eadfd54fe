"""Which capture a backfill's store belongs to. Two captures may have folders of the same name."""

from __future__ import annotations

import heapq
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from transforms.capture.container import ReadSettings
from transforms.capture.probes import Probe, probe_all
from transforms.io.files import is_url
from transforms.packets.sources import Source
from transforms.store import ledger
from transforms.store.manifest import DamagedError, Manifest, Owner
from transforms.store.matching import find_missing
from transforms.store.outcome import StoreError
from transforms.store.shaping import listing_digests

_WITNESSES = 3


class OtherCaptureError(StoreError):
    """The store belongs to another capture of the same name."""


@dataclass(frozen=True)
class CaptureFolder:
    """A capture of a backfill, with the files that one node reads of it."""

    path: str
    sources: Sequence[Source]
    settings: ReadSettings

    def owner(self, store: str) -> Owner:
        return Owner(folder=self._place(store), heads=self._heads, inode=self._inode)

    def _place(self, store: str) -> str:
        return ledger.Places(store).of(f"{self.path.rstrip('/')}/")

    @cached_property
    def _inode(self) -> int:
        return 0 if is_url(self.path) else os.stat(self.path).st_ino

    @cached_property
    def _heads(self) -> list[tuple[int, int]]:
        ranked = sorted(self.sources, key=lambda source: -source.size)
        probes = (Probe(source, self.settings) for source in ranked)
        return [p.head.whole for p in islice((p for p in probes if p.container), _WITNESSES)]

    def has_recorded(self, store: str, old: Manifest) -> bool:
        owner = old.capture
        return owner is not None and (owner.folder, owner.inode) == (
            self._place(store),
            self._inode,
        )

    def check(self, store: str, old: Manifest, with_parents: bool, reprocess: bool) -> None:
        """Raises an OtherCaptureError unless the store is this capture's, which may have moved."""
        if self.has_recorded(store, old):
            return
        if old.capture and old.capture.folder == self._place(store):
            if not (reprocess or len(self._lacks(old.capture)) < max(len(old.capture.heads), 1)):
                raise OtherCaptureError(
                    f"{store} holds the capture that was at {self.path} before. Give this backfill "
                    "an --output of its own, or if it is that capture, run with --reprocess."
                )
        elif old.capture:
            if self._lacks(old.capture):
                other = ledger.Places(store).path(old.capture.folder)
                raise OtherCaptureError(
                    f"{store} holds the capture {other}, and {self.path} is another of that name. "
                    "Give this backfill an --output of its own."
                )
        elif old.kind != "full":
            if not self._was_consumed(store, old):
                raise OtherCaptureError(
                    f"{store} holds none of the files of {self.path}, which must be another "
                    "capture of that name. Give this backfill an --output of its own."
                )
        elif not (reprocess or self._was_listed(old, with_parents)):
            raise OtherCaptureError(
                f"{store} does not say which capture it holds, and was made from other files than "
                f"{self.path} has. If it is that capture's, run with --reprocess. If not, give "
                "this backfill an --output of its own."
            )

    def _lacks(self, owner: Owner) -> list[tuple[int, int]]:
        """The heads of the owner's largest files that no file here has."""
        lengths = [length for length, _ in owner.heads]
        probes = probe_all(self.sources, self.settings)
        found = {prefix for probe in probes for prefix in probe.prefixes(lengths).values()}
        return [head for head in owner.heads if head not in found]

    def _was_consumed(self, store: str, old: Manifest) -> bool:
        """For a store that records no folder: whether it read from this one, or read its files."""
        try:
            entries = {n: entry for n, entry in ledger.load(store, old).items() if entry.offset}
        except DamagedError:
            return True  # Resuming reports it, and only --discard_missing gets past that.
        folder = self._place(store)
        if not entries or any(entry.place.startswith(folder) for entry in entries.values()):
            return True
        largest = max(entries.values(), key=lambda entry: entry.offset)
        newest = max(entries.values(), key=lambda entry: entry.number)
        return any(
            not find_missing(store, {entry.number: entry}, self.sources, self.settings)
            for entry in {largest.number: largest, newest.number: newest}.values()
        )

    def _was_listed(self, old: Manifest, with_parents: bool) -> bool:
        """The same for a full output: whether its files are here, apart from any newer ones."""
        oldest = set(heapq.nsmallest(old.watermark, self.sources, key=lambda s: s.modified_ns))
        listed = [source for source in self.sources if source in oldest]
        return old.listing in listing_digests(listed, with_parents)
