"""The Writer of the entities node: joins the buckets' text, and filters it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from transforms.config.nodes import EntitiesConfig
from transforms.core.errors import ConfigError
from transforms.core.job import Draft, Job, Segment
from transforms.core.packets import SchemaSpec
from transforms.core.scratch import Span
from transforms.core.tally import Tally
from transforms.core.tapes import Turn
from transforms.fold import kept, query
from transforms.fold.parts import DOCUMENTS, Part, Window, join_windows, render_part
from transforms.fold.products import Note, Outline, Unrendered, check_config
from transforms.fold.runs import read_stretch
from transforms.fold.state import merge

Entities = list[Segment]
"""The text of some whole entities, each after a comma."""


class EntitiesWriter:
    """See transforms.core.job.Writer."""

    def __init__(self, config: EntitiesConfig, schema: SchemaSpec, job: Job) -> None:
        check_config(config)
        self.config, self.job = config, job

    def stage(self, data: Note, number: tuple[int, ...], tally: Tally) -> list[tuple[str, Note]]:
        return [("", data)]

    def plan(self, group: str, notes: list[Note], tally: Tally) -> list[Note]:
        return notes

    def render(self, task: Note, tally: Tally) -> Outline | Part:
        if not isinstance(task, Unrendered):
            return task
        state = merge([read_stretch(task.stretch)])
        turn = Turn(self.job.scratch)
        return render_part(state, task.bucket, task.keep, self.config, turn, tally)

    def assemble(self, parts: list[Outline | Part], tally: Tally) -> Draft:
        outline = next((p for p in parts if isinstance(p, Outline)), Outline(None, (), False))
        rendered = [part for part in parts if isinstance(part, Part)]
        prior, extension = self.job.prior, DOCUMENTS[self.config.output_format].extension
        if outline.output != self.job.output and (prior or outline.output is not None):
            raise ConfigError(f"To write {self.job.output}, give FoldEntities that output too.")
        if prior and not outline.added:
            tally.counts["entities"] += prior.state["entities"]
            return Draft(extension, {}, {}, dict(prior.state), dict(prior.kept), unchanged=True)
        long_lived = {part.text.key for part in rendered if isinstance(part.text, Window)}
        count = len(long_lived) + sum(part.entities for part in rendered)
        tally.counts["entities"] += count
        draft = Draft(extension, {"": self._text(list(self._entities(rendered, tally)))})
        if self.config.incremental:
            draft.state = kept.stored_state(count)
            draft.keep = (
                kept.after_merging([part.run for part in rendered if part.run])
                if outline.merged
                else kept.after_adding(prior, outline.added)
            )
        return draft

    def _entities(self, parts: list[Part], tally: Tally) -> Iterator[Entities]:
        texts = (part.text for part in parts)
        for _, group in groupby(texts, lambda text: text.key if isinstance(text, Window) else text):
            own = list(group)
            windows = [text for text in own if isinstance(text, Window)]
            spans: Entities = [text for text in own if isinstance(text, Span)]
            yield spans or join_windows(windows, self.config, tally)

    def _text(self, shares: list[Entities]) -> list[Segment]:
        segments = self._document(shares)
        if self.config.filter is None:
            return segments
        chunks = (c for s in segments for c in (s.chunks() if isinstance(s, Span) else [s]))
        return [self.job.scratch.write(query.search(self.config.filter, chunks))]

    def _document(self, shares: list[Entities]) -> list[Segment]:
        opening = DOCUMENTS[self.config.output_format].opening
        if not shares:
            return [opening + b"]}\n"]
        first, *others = (segment for share in shares for segment in share)
        return [
            opening,
            first.slice(1) if isinstance(first, Span) else first[1:],
            *others,
            b"\n]}\n",
        ]
