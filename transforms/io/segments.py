"""A file that is still in pieces: bytes in memory and ranges of other files, to be joined."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator

from transforms.io.scratch import Span

Segment = bytes | Span


def length(segment: Segment) -> int:
    return segment.length if isinstance(segment, Span) else len(segment)


def chunks(segments: Iterable[Segment]) -> Iterator[bytes]:
    for segment in segments:
        if isinstance(segment, Span):
            yield from segment.chunks() if segment.length else ()
        else:
            yield segment


def md5_of(segments: Iterable[Segment]) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    for chunk in chunks(segments):
        digest.update(chunk)
    return digest.hexdigest()
