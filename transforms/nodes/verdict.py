"""Whether a run may publish, and its outcome where it does not."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from transforms.capture.container import DAMAGED_RECORDS, SNAPPED_DATAGRAMS
from transforms.config.nodes import NodeConfig
from transforms.core.errors import SimhydrateError
from transforms.core.faults import caught
from transforms.core.job import Job
from transforms.core.sources import Piece
from transforms.core.tally import Tally
from transforms.core.words import counted
from transforms.dis.framing import DATAGRAMS, UNWANTED_PDUS, WHOLE_PDUS
from transforms.schema.select import SELECTED_PAYLOADS, VALID_PAYLOADS, foreign_capture
from transforms.store import publish
from transforms.store.matching import tail_warning
from transforms.store.outcome import Outcome

_USED = ("observations", "signals", "archived")


@dataclass(frozen=True)
class Skipped(Outcome):
    reason: str = ""


def skipped(job: Job, reason: str) -> Outcome:
    return Skipped(job.output, unchanged=True, reason=reason)


def failure(tally: Tally, config: NodeConfig, job: Job) -> SimhydrateError | None:
    """Why nothing may be published, by what is known so far."""
    counts = tally.counts
    if tally.errors:
        return tally.errors[0]
    if not job.prior and (foreign := foreign_capture(tally)):
        return foreign
    # A store that is under way has read some of its input, and must get past a bad chunk.
    if not job.prior and (lost := _all_lost(tally)):
        return lost
    if config.max_rejects is not None and counts["rejects"] > config.max_rejects:
        return SimhydrateError(
            f"{counts['rejects']:,} rejects are more than maxRejects allows "
            f"({config.max_rejects:,}). Mend the input, or raise it.\n"
            f"The first is in {_first_reject(tally)}"
        )
    return None


def _all_lost(tally: Tally) -> SimhydrateError | None:
    """The failure, if the output would be empty only because of what could not be read."""
    counts = tally.counts
    usable = counts[WHOLE_PDUS] + counts[VALID_PAYLOADS]
    # A snap length spares the shortest PDUs, which may be of no use to this node.
    used = usable > counts[UNWANTED_PDUS] or any(counts[key] for key in _USED)
    if counts[SNAPPED_DATAGRAMS] and not used and (counts["rejects"] or not counts["packets"]):
        return SimhydrateError(
            "None of the input could be read: the capture's snap length cut "
            f"{counted(counts[SNAPPED_DATAGRAMS], 'datagrams')} short. Record with `-s 0`."
        )
    if counts["packets"]:
        lost = counts[SELECTED_PAYLOADS] + counts[DATAGRAMS] > 0 and not usable
    else:
        lost = counts[DAMAGED_RECORDS] > 0 or (counts["files"] > 0 and not counts["files_read"])
    if lost and counts["rejects"]:
        return SimhydrateError(f"None of the input could be read. {_first_reject(tally)}")
    return None


def failed(tally: Tally, config: NodeConfig, job: Job) -> Outcome:
    """Keeps the rejects, which are often the explanation."""
    error, kept = failure(tally, config, job), None
    with caught(Tally(), job.output):
        error = publish.overtaken(job) or error
        kept = publish.write_rejects(job.output, tally.reject_lines)
    return Outcome(job.output, rejects=kept, tally=tally, error=error)


def warn_of_tails(pieces: Iterable[Piece], tally: Tally) -> None:
    for piece in (piece for piece in pieces if piece.pending):
        tally.warnings[tail_warning(piece.source.path, piece.pending)] += 1


def _first_reject(tally: Tally) -> str:
    return f"{tally.first_reject.rstrip('.')}."
