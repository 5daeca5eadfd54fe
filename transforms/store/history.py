"""Copies of a watched input, for outputs that are written anew in each round.

Such an output would otherwise lose a file's rows when a ring deletes or overwrites the file.
"""

from __future__ import annotations

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ValidationError

from transforms.capture.container import ReadSettings
from transforms.capture.listing import numbered, parse_input, would_list
from transforms.capture.probes import Probe, probe_all
from transforms.capture.unreadable import changed, unreadable
from transforms.config.outputs import hidden_beside
from transforms.errors import SimhydrateError
from transforms.io import files
from transforms.io.scratch import Scratch, Span
from transforms.packets.sources import Source
from transforms.store import runs
from transforms.store.copies import are_namesakes, find_copies
from transforms.store.disks import disk_for, explained
from transforms.store.ledger import Places, name_of
from transforms.store.outcome import StoreError, lost_race

_INDEX = "index.json"


class _Copy(BaseModel):
    file: str
    size: int
    modified_ns: int
    place: str
    name: str
    parent: str


class _Index(BaseModel):
    version: Literal[1] = 1
    copies: list[_Copy] = []
    """In order of arrival."""
    seen: dict[str, str | None] = {}
    """By an input's place, size and times: the copy that equals it. None if one is longer."""


def folder_for(output: str, inside: bool = False) -> str:
    """A hidden folder beside the output, or `inside` a session's.

    Copies hold more than the output does, so they never go to a bucket. They then go with this
    user's own state, as they do where nothing can be written beside a store.
    """
    path = output.rstrip("/") if files.is_url(output) else os.path.realpath(output)
    if not files.is_url(path):
        if inside:
            return os.path.join(path, ".inputs")
        if not os.path.isdir(path) or os.access(os.path.dirname(path), os.W_OK):
            return hidden_beside(path, "inputs")
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(state, "simhydrate", _digest(path))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:12]


class History:
    """What has ever been in the input of an output, or of a session's nodes with these parents."""

    def __init__(
        self, root: str, parents: Iterable[str], inputs: Sequence[str], settings: ReadSettings
    ) -> None:
        self.root, self._folder = root, os.path.join(root, _digest(sorted(parents)))
        self._inputs, self._settings, self._places = inputs, settings, Places(root)
        paths = {self._places.path(self._places.of(parse_input(text)[1])) for text in inputs}
        # A shell's `ring/*` names only the files that are there when the command starts.
        self._named = paths if len(paths) == 1 else {*paths, *map(os.path.dirname, paths)}
        self._disk = disk_for(root)
        self.has_departed = False
        """Whether the last `update` gave files that the input no longer holds."""

    def update(self, sources: Sequence[Source], forget: bool) -> list[Source]:
        """Copies what is new in `sources`, and gives the files to read in their place.

        Those are the files themselves until one is gone, and then the copies in order of arrival.
        With `forget`, those that are gone are deleted.
        """
        with explained("keep the input in", self.root):
            old, version = self._load()
            index = _Index() if forget else old.model_copy(deep=True)
            keys = {source: self._key(source) for source in sources}
            index.seen = {key: index.seen[key] for key in keys.values() if key in index.seen}
            fresh = probe_all([s for s in sources if keys[s] not in index.seen], self._settings)
            self._add(index, old, version, {keys[p.source]: p for p in fresh if p.container})
        holders = {index.seen.get(keys[source]): source for source in reversed(sources)}
        others = [source for source in sources if keys[source] not in index.seen]
        copies = [c for c in index.copies if c.file in holders or self._is_asked_for(c)]
        self.has_departed = any(copy.file not in holders for copy in copies)
        if self.has_departed:
            ordered = [*map(self._source, copies), *others]
            return numbered([source._replace(argument=n) for n, source in enumerate(ordered)])
        wanted = {*others, *(source for file, source in holders.items() if file)}
        return numbered([source for source in sources if source in wanted])

    def _is_asked_for(self, copy: _Copy) -> bool:
        """Whether the arguments would match the file if it were still there."""
        path = self._places.path(copy.place)
        if path in self._named or would_list(self._inputs, path):
            return True
        return os.path.dirname(path) in self._named and not os.path.exists(path)

    def _load(self) -> tuple[_Index, str | None]:
        path = os.path.join(self._folder, _INDEX)
        if (found := self._disk.read(path)) is None:
            return _Index(), None
        try:
            return _Index.model_validate(json.loads(found[0])), found[1]
        except (ValueError, ValidationError):
            raise StoreError(f"{path} is damaged. Restore it, or move {self.root} away.") from None

    def _key(self, source: Source) -> str:
        place = self._places.of(source.path)
        return f"{source.size} {source.modified_ns} {source.changed_ns} {place}"

    def _source(self, copy: _Copy) -> Source:
        path = os.path.join(self._folder, copy.file)
        if (found := self._disk.stat(path)) is None or found[0] != copy.size:
            raise StoreError(
                f"{path}, a copy of the input, is missing or damaged. Restore it, or start over "
                "with --reprocess --discard_missing."
            )
        return Source(path, *found, copy.parent, 0, 0, False, copy.name)

    def _add(self, index: _Index, old: _Index, version: str | None, new: dict[str, Probe]) -> None:
        if not new and index == old:
            return
        os.makedirs(self.root, mode=0o700, exist_ok=True)
        scratch = Scratch(os.path.join(self._folder, runs.FOLDER, runs.new_run()))
        made: list[_Copy] = []
        kept = old.copies
        try:
            for key, probe in new.items():
                made.append(self._copy(probe, scratch))
                index.seen[key] = made[-1].file
            if made:
                self._merge(index, made)
            data = json.dumps(index.model_dump()).encode()
            kept = [*old.copies, *made]  # A swap that fails may yet have taken effect.
            if not self._disk.swap(os.path.join(self._folder, _INDEX), data, version, scratch):
                raise lost_race(self.root)
            kept = index.copies
        finally:
            spare = {copy.file for copy in (*old.copies, *made)} - {copy.file for copy in kept}
            with suppress(OSError):
                self._disk.delete(os.path.join(self._folder, file) for file in spare)
                runs.clear_dead(scratch.folder)
            files.remove_folder(scratch.folder)

    def _copy(self, probe: Probe, scratch: Scratch) -> _Copy:
        source = probe.source
        file = f"{uuid.uuid4().hex[:12]}-{os.path.basename(source.path)[-50:]}"
        try:
            whole = scratch.write(Span(source.path, 0, source.size).chunks())
        except FileNotFoundError as error:
            raise unreadable(source, error) from error
        except SimhydrateError as error:
            raise changed(source, "shortened") from error
        staged = self._disk.stage([whole], scratch)
        self._disk.place(staged, os.path.join(self._folder, file), "", durable=True)
        return _Copy(
            file=file,
            size=source.size,
            modified_ns=source.modified_ns,
            place=self._places.of(source.path),
            name=name_of(source),
            parent=source.parent,
        )

    def _merge(self, index: _Index, made: list[_Copy]) -> None:
        """Adds the new copies. One that holds an older one's capture takes its turn."""
        copies = {copy.file: copy for copy in (*index.copies, *made)}
        found = probe_all(list(map(self._source, copies.values())), self._settings)
        probes = dict(zip(copies, found, strict=True))
        file_of = {probe: file for file, probe in probes.items()}
        twins = find_copies({probes[file]: copy.place for file, copy in copies.items()})
        successors = {file_of[copy]: file_of[original] for copy, original in twins.items()}
        present = set(index.seen.values())
        departed = [copy for copy in index.copies if copy.file not in present]
        originals = [copy for copy in made if copy.file not in successors]
        for old in (copy for copy in departed if copy.file not in successors):
            if old.file in successors.values():
                continue
            later = (new for new in originals if _replaces(new, old, probes))
            if successor := next(later, None):
                successors[old.file] = successor.file
                originals.remove(successor)
        for key, file in index.seen.items():
            if file in successors:
                equal = probes[file].whole.whole == probes[successors[file]].whole.whole
                index.seen[key] = successors[file] if equal else None
        index.copies = [
            copies[file] for file in dict.fromkeys(successors.get(f, f) for f in copies)
        ]


def _replaces(new: _Copy, old: _Copy, probes: dict[str, Probe]) -> bool:
    """Whether a new file is a departed one after an edit, or a timeless one under a new name."""
    before, now = probes[old.file], probes[new.file]
    if before.is_timeless:
        related = new.modified_ns == old.modified_ns or are_namesakes(new.place, old.place)
        return related and now.starts_with(before.whole.whole)
    return new.place == old.place and (before.opening is None or now.opens_with(before.opening))
