"""Naming a store's data files, and deleting those that it no longer needs.

A name holds the revision that the file was written for. Once latest.json has reached that revision
without listing the file, no run can ever publish it.
"""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterable
from contextlib import suppress

from transforms.io.scratch import Scratch
from transforms.store import runs
from transforms.store.disks import disk_for
from transforms.store.manifest import DATA, Manifest

FAILED_REJECTS = "failed.rejects.ndjson"

_NAME = re.compile(r"(?P<revision>[0-9]{6,})-(?P<run>[0-9a-f]{12})[0-9a-f]{4}[-.]")
_SMALL, _EVERY = 256, 64
"""A store of more than _SMALL files is searched for strays only at _EVERY-th revision."""


def new_stem(revision: int, run: str) -> str:
    """Differs between attempts too, since a runner may have two under way at once."""
    return f"{DATA}/{revision:06d}-{run}{uuid.uuid4().hex[:4]}"


def written_by(run: str, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if f"-{run}" in path]


def last_revision(store: str) -> int:
    """The highest that any data file was written for."""
    found = map(_NAME.match, disk_for(store).names(os.path.join(store, DATA)))
    return max((int(name["revision"]) for name in found if name), default=0)


def data_files(store: str, revision: int) -> list[str]:
    """The paths of those that were written for this revision or an earlier one."""
    found = map(_NAME.match, sorted(disk_for(store).names(os.path.join(store, DATA))))
    return [f"{DATA}/{m.string}" for m in found if m and int(m["revision"]) <= revision]


def tidy(store: str, scratch: Scratch, old: Manifest | None, new: Manifest) -> None:
    """After `new` replaced `old`. What it fails to delete is left for a later run."""
    disk, needed = disk_for(store), new.needed()
    with suppress(OSError):
        alive = set(map(runs.mark, runs.clear_dead(scratch.folder)))
        spare = old.needed() - needed if old else set()
        if len(needed) <= _SMALL or new.revision % _EVERY == 0:
            for name in disk.names(os.path.join(store, DATA)):
                found = _NAME.match(name)
                if found and int(found["revision"]) <= new.revision and found["run"] not in alive:
                    spare.add(f"{DATA}/{name}")
        spare = (spare - needed) | {FAILED_REJECTS}
        disk.delete(os.path.join(store, path) for path in spare)
