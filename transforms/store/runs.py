"""Names for runs, and telling a dead run's temporary files from a live one's."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import socket
import time
import uuid
from functools import cache

from transforms.io import files
from transforms.store.disks import disk_for

FOLDER = ".tmp"
"""In a store, the parent of each run's scratch folder."""
ABANDONED_SECONDS = 24 * 3600
"""A run on another machine counts as dead once it has written nothing for this long."""

_NAME = re.compile(r"(?P<machine>[0-9a-f]{12})-(?P<pid>[0-9]{1,9})-[0-9a-f]{12}")


def new_run() -> str:
    """A unique name that says which process began the run."""
    return this_process() + uuid.uuid4().hex[:12]


def this_process() -> str:
    """The start of the name of every run that this process begins."""
    return f"{_machine()}-{os.getpid()}-"


def mark(scratch_folder: str) -> str:
    """A short stand-in for the run that owns a scratch folder."""
    return hashlib.sha256(os.fsencode(os.path.basename(scratch_folder))).hexdigest()[:12]


def clear_dead(own_folder: str, prefix: str = "") -> list[str]:
    """Removes dead runs' folders, named `prefix` + run, beside ours. Returns the live ones."""
    parent, own = os.path.split(own_folder)
    alive = []
    for name in disk_for(parent).names(parent, prefix):
        if name == own:
            continue
        folder = os.path.join(parent, name)
        if _is_dead(name.removeprefix(prefix), folder):
            files.remove_folder(folder)
        else:
            alive.append(folder)
    return alive


def _is_dead(run: str, folder: str) -> bool:
    owner = _NAME.match(run)
    if owner and owner["machine"] == _machine() and os.name == "posix":
        return not _exists(int(owner["pid"]))
    written = disk_for(folder).last_written(folder)
    return written is not None and time.time() - written > ABANDONED_SECONDS


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)  # Signal 0 sends nothing.
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


@cache
def _machine() -> str:
    """Differs wherever a process id means something else: by host, boot and container."""
    facts = [socket.gethostname()]
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
        facts += [boot.read(), os.readlink("/proc/self/ns/pid")]
    return hashlib.sha256(" ".join(facts).encode()).hexdigest()[:12]
