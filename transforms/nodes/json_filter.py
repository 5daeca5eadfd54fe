"""The json-filter node: a JMESPath expression over another node's artefact."""

from __future__ import annotations

from transforms.capture.container import ReadSettings
from transforms.capture.listing import list_sources
from transforms.config.nodes import FilterConfig
from transforms.core import files, progress
from transforms.core.errors import InputChangedError, SimhydrateError
from transforms.core.faults import caught
from transforms.core.job import Draft, Job
from transforms.core.sources import Source
from transforms.core.tally import Tally
from transforms.fold.query import search
from transforms.nodes.reading import CURRENT
from transforms.nodes.verdict import Skipped
from transforms.store import contents, runs
from transforms.store.commit import Consumed, confirm
from transforms.store.outcome import Outcome, RaceError
from transforms.store.publish import publish, scratch_for
from transforms.store.resume import resume


def run(parent: Outcome, config: FilterConfig, output: str, live: bool) -> Outcome:
    """Safe to call twice. `live` says that the run is a round of --watch or of a stream."""
    if isinstance(parent.error, InputChangedError | RaceError):  # These are worth another round.
        return Outcome(output, error=parent.error)
    if parent.error:
        return Outcome(output, error=SimhydrateError(f"Its parent {parent.output} failed."))
    if isinstance(parent, Skipped) and parent.reason != CURRENT:
        return Skipped(output, unchanged=True, reason=parent.reason)
    tally, scratch = Tally(), scratch_for(output, runs.new_run())
    progress.listener.scratch(scratch.folder)
    try:
        with caught(tally, output):
            source = _artefact(parent.output)
            job = Job(output, scratch, resume(output, config, ReadSettings(), [source], live).base)
            if job.base and job.base.current:
                confirm(job, Consumed())
                return Skipped(output, unchanged=True, reason=CURRENT)
            return _publish(parent.output, config, job)
    finally:
        files.remove_folder(scratch.folder)
    return Outcome(output, error=tally.errors[0])


def is_current(parent: str, config: FilterConfig, output: str) -> bool:
    return resume(output, config, ReadSettings(), [_artefact(parent)]).base.current


def _artefact(store: str) -> Source:
    """Its name is unique to its content, so a store can tell whether it has seen it."""
    return list_sources([f"{store}/{contents.describe(store)['artefact']}"])[0]


def _publish(parent: str, config: FilterConfig, job: Job) -> Outcome:
    document = contents.stream(parent, contents.latest(parent))
    draft = Draft(".json", {"": [job.scratch.write(search(config.expression, document))]})
    if config.reprocess:  # It has not looked at the store, which a first attempt may have made.
        config = config.updated(enable_upload_deduplication=True)
    return publish(job, config, draft, Consumed(), Tally())
