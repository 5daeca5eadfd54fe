"""From a node's products to its published artefact, in steps with a shuffle between each.

stage -> group by (capture, group) -> plan -> spread -> render -> group by capture -> commit
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from transforms.capture.listing import identity_of
from transforms.config.checks import settle
from transforms.config.nodes import HydrateConfig, NodeConfig
from transforms.core import files, progress, rejects
from transforms.core.audience import Output, path_of
from transforms.core.errors import ConfigError
from transforms.core.faults import caught
from transforms.core.job import Job, Writer
from transforms.core.packets import SchemaSpec
from transforms.core.product import Product
from transforms.core.sources import Piece
from transforms.core.tally import Tally
from transforms.nodes import verdict
from transforms.nodes.kinds import writer_for
from transforms.store.commit import Consumed, confirm
from transforms.store.ledger import Update
from transforms.store.outcome import Outcome
from transforms.store.overlap import is_also_input, own_files
from transforms.store.publish import publish, published, recorded, scratch_for


@dataclass(frozen=True)
class Ticket:
    """All that a worker needs to take up a job."""

    capture: str
    config: NodeConfig
    schema: SchemaSpec
    job: Job

    def writer(self) -> Writer:
        return writer_for(self.config, self.schema, self.job)


@dataclass
class Receipt:
    """What was read, and what there is to report."""

    tally: Tally
    pieces: list[Piece] = field(default_factory=list)
    leftovers: set[str] = field(default_factory=set)
    skipped: str = ""
    updates: list[Update] = field(default_factory=list)


@dataclass(frozen=True)
class Parcel:
    """What crosses a shuffle: a writer's note, task or part, or a receipt, or both."""

    ticket: Ticket
    order: tuple[Any, ...]
    content: tuple[Any] | None = None
    receipt: Receipt | None = None


def stage(product: Product, output: Output) -> Iterator[tuple[tuple[str, str], Parcel]]:
    head, tally = product.head, Tally().add(product.tally)
    path = path_of(output, head.capture)
    job = Job(path, scratch_for(path, head.run), head.bases.get(path))
    ticket = Ticket(head.capture, product.config, head.schema, job)
    receipt = Receipt(tally, list(recorded(head, product.config)), set(product.leftovers))
    receipt.updates += head.ledger_updates.get(path, ())
    tally.add(head.tallies.get(path, Tally()))
    notes: list[tuple[str, Any]] = []
    if (declined := head.declined.get(path)) is not None:
        receipt.tally = Tally(errors=[] if isinstance(declined, str) else [declined])
        receipt.skipped = declined if isinstance(declined, str) else ""
    else:
        progress.listener.scratch(job.scratch.folder)
        with caught(tally, path):
            ticket = replace(ticket, config=_settled(product, job))
            if product.data is not None and not tally.errors:
                notes = list(ticket.writer().stage(product.data, head.number, tally))
            rejects.spool(tally, job.scratch, head.pieces)
    for n, (group, note) in enumerate(notes):
        yield (head.capture, group), Parcel(ticket, (head.number, n), (note,))
    yield (head.capture, ""), Parcel(ticket, (head.number, -1), receipt=receipt)


def _settled(product: Product, job: Job) -> NodeConfig:
    """The configuration for this output, if the products were made in a way that suits it."""
    given, path = product.config, job.output
    config = settle(given, path)
    rows = isinstance(config, HydrateConfig) and config.target != "SignalPDU"
    if rows and getattr(config, "output_format", "") == "bin" != getattr(
        given, "output_format", ""
    ):
        raise ConfigError(f"To write {path}, give HydrateProtobuf the outputFormat bin.")
    if config.incremental and job.base is None:
        raise ConfigError(
            f"{path} is incremental, so ReadBundles must know of it: "
            "pass it outputs={path: configuration}."
        )
    if any(p.audience is not None and path not in p.audience for p in product.head.pieces):
        raise ConfigError(
            f"The input was read for other outputs than {path}. Name it in ReadBundles' outputs, "
            "and as the node's output."
        )
    if unchecked := [p.source.path for p in product.head.pieces if p.container and not p.audience]:
        own = own_files(path, config)
        if source := next((file for file in unchecked if own.fullmatch(identity_of(file))), None):
            raise is_also_input(source)
    return config


def plan(group: str, parcels: Iterable[Parcel]) -> Iterator[Parcel]:
    """Receipts join the group "", so that a table is not rendered once its run has failed."""
    ordered = sorted(parcels, key=lambda parcel: parcel.order)
    ticket, receipt = ordered[0].ticket, _merged(ordered)
    notes = [parcel.content[0] for parcel in ordered if parcel.content]
    tasks = []
    with caught(receipt.tally, ticket.job.output):
        if notes and not verdict.failure(receipt.tally, ticket.config, ticket.job):
            tasks = list(ticket.writer().plan(group, notes, receipt.tally))
        rejects.spool(receipt.tally, ticket.job.scratch)
    progress.listener.expect(progress.WRITING, len(tasks))
    yield from (Parcel(ticket, (group, n), (task,)) for n, task in enumerate(tasks))
    yield Parcel(ticket, (group, -1), receipt=receipt)


def render(parcel: Parcel) -> Parcel:
    if parcel.content is None:
        return parcel
    tally, job, part = Tally(), parcel.ticket.job, None
    with caught(tally, job.output):
        part = (parcel.ticket.writer().render(parcel.content[0], tally),)
        rejects.spool(tally, job.scratch)
    progress.listener.advance(progress.WRITING, 1)
    return replace(parcel, content=part, receipt=Receipt(tally))


def commit(parcels: Iterable[Parcel]) -> Outcome:
    """Publishes one capture's artefact unless anything failed, and clears up.

    A second call with the same parcels finds what the first published, and changes nothing.
    """
    ordered = sorted(parcels, key=lambda parcel: parcel.order)
    ticket, receipt = ordered[0].ticket, _merged(ordered)
    config, job, tally = ticket.config, ticket.job, receipt.tally
    read, outcome = Consumed(receipt.pieces, receipt.updates), None
    verdict.warn_of_tails(receipt.pieces, tally)
    with caught(tally, job.output):
        if receipt.skipped:
            outcome = _skip(job, receipt.skipped, read)
        elif not (verdict.failure(tally, config, job) or (outcome := published(job, tally))):
            draft = ticket.writer().assemble([p.content[0] for p in ordered if p.content], tally)
            rejects.spool(tally, job.scratch)
            if not verdict.failure(tally, config, job):
                outcome = publish(job, config, draft, read, tally)
    outcome = outcome or verdict.failed(tally, config, job)
    with caught(Tally(), job.output):
        for folder in (job.scratch.folder, *receipt.leftovers):
            files.remove_folder(folder)
    return outcome


def _skip(job: Job, reason: str, read: Consumed) -> Outcome:
    if job.base and job.base.current:
        confirm(job, read)
    return verdict.skipped(job, reason)


def _merged(ordered: list[Parcel]) -> Receipt:
    total = Receipt(Tally())
    for receipt in (parcel.receipt for parcel in ordered if parcel.receipt):
        total.tally.add(receipt.tally)
        total.pieces += receipt.pieces
        total.updates += receipt.updates
        total.leftovers |= receipt.leftovers
        total.skipped = total.skipped or receipt.skipped
    return total
