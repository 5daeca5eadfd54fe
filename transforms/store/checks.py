"""Checking a store's files against what latest.json says of them."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from typing import Any

from transforms.errors import SimhydrateError
from transforms.io import files
from transforms.io.scratch import CHUNK_BYTES
from transforms.io.segments import md5_of
from transforms.store.disks import disk_for
from transforms.store.manifest import DamagedError, Stored


def new_md5() -> Any:
    return hashlib.md5(usedforsecurity=False)


def check_sizes(store: str, stored: Iterable[Stored]) -> None:
    """The cheap check. `stored` has the whole of each file that it names, or ranges in it."""
    ends: dict[str, int] = {}
    for file in stored:
        ends[file.path] = max(ends.get(file.path, 0), file.offset + file.size_bytes)
    for name, end in ends.items():
        if (size := size_of(store, name)) < end:
            problem = f"has {size:,} bytes and should have {end:,}, so it fails its md5"
            raise DamagedError(os.path.join(store, name), problem)


def size_of(store: str, name: str) -> int:
    path = os.path.join(store, name)
    found = disk_for(store).stat(path)
    if found is None:
        raise DamagedError(path, "is missing")
    return found[0]


def check_range(store: str, stored: Stored) -> None:
    span = stored.span(store)
    try:
        whole = md5_of([span]) == stored.md5
    except FileNotFoundError:
        raise DamagedError(span.path, "is missing") from None
    except SimhydrateError:
        whole = False
    if not whole:
        raise DamagedError(span.path, "fails its md5")


def check_file(store: str, name: str, md5: str) -> Any:
    """Returns the digest, so that a longer file's can be had without reading this one twice."""
    digest = new_md5()
    for _ in read_checked(store, name, md5, digest):
        pass
    return digest


def read_checked(store: str, name: str, md5: str, digest: Any = None) -> Iterator[bytes]:
    """A whole file's bytes. It raises at the end if they were not the right ones."""
    path, digest = os.path.join(store, name), digest or new_md5()
    try:
        with files.open_read(path) as stream:
            while chunk := stream.read(CHUNK_BYTES):
                digest.update(chunk)
                yield chunk
    except FileNotFoundError:
        raise DamagedError(path, "is missing") from None
    if digest.hexdigest() != md5:
        raise DamagedError(path, "fails its md5")


def part_md5(name: str) -> str:
    """A journal part's md5 ends its name, so that the list of parts needs nothing beside it."""
    return os.path.splitext(name)[0][-32:]
