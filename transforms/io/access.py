"""Who may read a local file, so that a copy of its bytes can be kept as private as it is."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from transforms.io import files

OWNER, GROUP, OTHERS = 0o700, 0o070, 0o007


def allowed_mode(sources: Iterable[str], copy: str, group: int | None) -> int:
    """The most that the mode of `copy`, in `group`, may allow if it has bytes of all `sources`."""
    mode, shared = OWNER | GROUP | OTHERS, set(Path(os.path.realpath(copy)).parents)
    for source in sources:
        try:
            mode &= OWNER if files.is_url(source) else _readers(source, shared, group)
        except OSError:
            return OWNER
    return mode


def _readers(source: str, shared: set[Path], group: int | None) -> int:
    """Folders that the copy lies under too guard both alike, so only the others count."""
    path, mode = Path(os.path.realpath(source)), OWNER | GROUP | OTHERS
    gates = [(path, stat.S_IROTH), *((f, stat.S_IXOTH) for f in path.parents if f not in shared)]
    for gate, bit in gates:
        found = gate.stat()
        others, members = found.st_mode & bit, found.st_mode & bit << 3
        if _has_access_list(gate):
            return OWNER
        if not (others and members):
            mode &= OWNER | (GROUP if members and found.st_gid == group else 0)
    return mode


def _has_access_list(path: Path) -> bool:
    with suppress(OSError, AttributeError):
        return bool(os.getxattr(path, "system.posix_acl_access"))
    return False


def restrict(path: str, sources: Iterable[str]) -> None:
    """Makes a local file no more readable than any of `sources`."""
    found = os.stat(path)
    mode = stat.S_IMODE(found.st_mode)
    if (narrower := mode & allowed_mode(sources, path, found.st_gid)) != mode:
        with suppress(PermissionError):  # FAT and some shares have one mode for all files.
            os.chmod(path, narrower)


def is_public(path: str) -> bool:
    """Whether every user of this machine may read a local file, by its own mode."""
    return bool(allowed_mode([path], path, None) & OTHERS)
