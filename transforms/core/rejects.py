"""The lines of a rejects file."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import replace

from transforms.core import access, files
from transforms.core.scratch import Scratch, Span
from transforms.core.sources import Piece
from transforms.core.tally import Reject, Tally

REJECTS = ".rejects.ndjson"
"""Ends the name of every file of rejects. Such a file is no more readable than their sources."""
_WITHHELD = " (its bytes are not kept here, since the file is private)"


def line(reject: Reject) -> bytes:
    record = {
        "source": reject.source,
        "offset": reject.offset,
        "reason": reject.reason,
        "bytes": base64.b64encode(reject.data).decode(),
    }
    return json.dumps(record).encode() + b"\n"


def spool(tally: Tally, scratch: Scratch, pieces: Sequence[Piece] = ()) -> None:
    """Moves the tally's rejects to a file, in input order, so that they are never shuffled."""
    if not tally.rejects:
        return
    place = {piece.source.path: n for n, piece in enumerate(pieces)}
    ordered = sorted(tally.rejects, key=lambda r: (place.get(r.source, 0), r.offset))
    sources = {reject.source for reject in ordered}
    path, stream = scratch.create(REJECTS)
    with stream:
        if files.is_url(path):
            ordered = _without_private_bytes(ordered, sources)
        else:
            access.restrict(path, sources)
        stream.writelines(map(line, ordered))
        tally.reject_lines.append(Span(path, 0, stream.tell()))
    tally.first_reject = tally.first_reject or f"{ordered[0].source}: {ordered[0].reason}"
    tally.counts["rejects"] += len(ordered)
    tally.rejects = []


def _without_private_bytes(rejects: list[Reject], sources: set[str]) -> list[Reject]:
    """An object in a bucket has the bucket's readers, whoever could read the local file."""
    private = {path for path in sources if not (files.is_url(path) or access.is_public(path))}
    return [
        replace(reject, reason=reject.reason + _WITHHELD, data=b"")
        if reject.source in private
        else reject
        for reject in rejects
    ]
