"""A store's `current.EXT`: the current artefact under a name that does not change."""

from __future__ import annotations

import os

from transforms.io.scratch import Scratch
from transforms.store import manifest
from transforms.store.disks import disk_for
from transforms.store.manifest import Manifest
from transforms.store.outcome import StoreError


def refresh(store: str, latest: Manifest | None, scratch: Scratch) -> None:
    """Follows a commit. If another run commits meanwhile, its artefact is the one that stays."""
    while latest and latest.current and latest.artefact:
        source, name = (os.path.join(store, path) for path in (latest.artefact, latest.current))
        failure = None
        try:
            disk_for(store).mirror(source, name, scratch)
        except OSError as error:
            failure = error
        mirrored, latest = latest.artefact, manifest.load(store, True).manifest
        if latest and latest.artefact == mirrored:
            if failure:
                raise StoreError(
                    f"{store} has its new output, but {name} could not be replaced: "
                    f"{failure.strerror or failure}. Fix that, and run again."
                ) from failure
            return
