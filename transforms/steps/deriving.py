"""Runs a DerivedNode once its parents have ended."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from transforms.capture.container import ReadSettings
from transforms.capture.listing import list_sources
from transforms.diagnostics.faults import caught
from transforms.diagnostics.totals import Diagnostics
from transforms.errors import InputChangedError, SimhydrateError
from transforms.io import files
from transforms.nodes.base import DerivedNode
from transforms.nodes.table import node_for
from transforms.steps.inputs import Capture, DerivedSpec
from transforms.steps.needs import CURRENT
from transforms.steps.verdict import Skipped
from transforms.store import contents, runs
from transforms.store.commit import Consumed, confirm
from transforms.store.context import OutputContext, StoreSnapshot
from transforms.store.outcome import Outcome, RaceError
from transforms.store.publish import publish, scratch_for
from transforms.store.resume import resume


def run_all(capture: Capture, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    """The outcomes of a capture's derived nodes, from those of the nodes that read it."""
    ended = {outcome.output: outcome for outcome in outcomes}
    for output, spec in capture.derived.items():
        parents = [ended[store] for store in spec.parents.values()]
        ended[output] = run(spec, output, parents, capture.live)
        yield ended[output]


def run(spec: DerivedSpec, output: str, parents: Sequence[Outcome], live: bool) -> Outcome:
    """Safe to call twice. `live` says that the run is a round of --watch or of a stream."""
    outcome = _inherited(output, parents) or _run(spec, output, live)
    return replace(outcome, capture=parents[0].capture, nouns=node_for(spec.config).nouns)


def _inherited(output: str, parents: Sequence[Outcome]) -> Outcome | None:
    """How the node ends without running, if a parent has no result."""
    for parent in (parent for parent in parents if parent.error):
        if isinstance(parent.error, InputChangedError | RaceError):  # Worth another round.
            return Outcome(output, error=parent.error)
        return Outcome(output, error=SimhydrateError(f"Its parent {parent.output} failed."))
    for parent in parents:
        if isinstance(parent, Skipped) and parent.reason != CURRENT:
            return Skipped(output, unchanged=True, reason=parent.reason)
    return None


def _run(spec: DerivedSpec, output: str, live: bool) -> Outcome:
    diagnostics, scratch = Diagnostics(), scratch_for(output, runs.new_run())
    try:
        with caught(diagnostics, output):
            context = OutputContext(output, scratch, snapshot_of(spec, output, live))
            return _publish(spec, context, diagnostics)
    finally:
        files.remove_folder(scratch.folder)
    return Outcome(output, error=diagnostics.errors[0])


def snapshot_of(spec: DerivedSpec, output: str, live: bool = False) -> StoreSnapshot:
    """An artefact's name is unique to its content, so the store can tell whether it has seen it."""
    paths = [path for store in spec.parents.values() for path in contents.describe(store)["paths"]]
    return resume(output, spec.config, ReadSettings(), list_sources(paths), live).snapshot


def _publish(spec: DerivedSpec, context: OutputContext, diagnostics: Diagnostics) -> Outcome:
    if context.snapshot and context.snapshot.current:
        confirm(context, Consumed())
        return Skipped(context.output, unchanged=True, reason=CURRENT)
    config, node = spec.config, node_for(spec.config)
    assert isinstance(node, DerivedNode)
    draft = node.derive(spec.parents, context, diagnostics)
    if config.reprocess:  # It has not looked at the store, which a first attempt may have made.
        config = config.updated(enable_upload_deduplication=True)
    return publish(context, config, draft, Consumed(), diagnostics)
