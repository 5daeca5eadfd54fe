"""What every kind of storage has in common."""

from typing import NamedTuple

READ_AHEAD_BYTES = 256 << 10


class Listed(NamedTuple):
    """An object under a URL."""

    path: str
    size: int
    modified_ns: int
    checksum: str = ""
    """Of its content, where the service keeps one."""
