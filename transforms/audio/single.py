"""The Writer of one WAV, which has every chunk end to end."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from transforms.audio import wav
from transforms.audio.clips import Clip, Signals, spool
from transforms.audio.codecs import from_8_bit
from transforms.audio.playback import Player, Tails
from transforms.audio.splice import Runs, divide, splice
from transforms.audio.timeline import find_transmissions
from transforms.diagnostics.totals import Diagnostics
from transforms.io.scratch import Span
from transforms.store.context import Draft, OutputContext


class SpliceTask(NamedTuple):
    format: wav.Format
    runs: Runs


class Samples(NamedTuple):
    format: wav.Format
    pcm: Span
    tails: Tails


class WavWriter:
    """See transforms.store.context.Writer."""

    def __init__(self, context: OutputContext, incremental: bool) -> None:
        self._context, self._incremental = context, incremental
        self._state = context.previous.state if context.previous else {}
        self._earlier: int = self._state.get("samples", 0)
        self._format = wav.Format(*self._state.get("format", ()))

    def stage(
        self, data: Signals, number: tuple[int, ...], diagnostics: Diagnostics
    ) -> list[Clip] | None:
        return spool(data, number, self._context.scratch) or None

    def plan(self, notes: list[list[Clip]], diagnostics: Diagnostics) -> list[SpliceTask]:
        if not (clips := [clip for note in notes for clip in note]):
            return []
        format = wav.choose_format(clips)
        if self._earlier:
            format = wav.Format(self._format.rate, max(self._format.width, format.width))
        transmissions = find_transmissions(clips)
        diagnostics.counts["transmissions"] += len(transmissions)
        length = self._earlier + sum(each.length(format.rate) for each in transmissions)
        remedy = "Write a .zip with --group_by_radio, or hydrate the capture in shorter parts."
        format.check_length(length, "The WAV", remedy)
        return [SpliceTask(format, runs) for runs in divide(transmissions, format.rate)]

    def render(self, task: SpliceTask, diagnostics: Diagnostics) -> Samples:
        player = Player(diagnostics, self._state.get("tails"))
        pcm = map(task.format.pcm, splice(task.runs, task.format.rate, player))
        return Samples(task.format, self._context.scratch.write(pcm), player.tails())

    def assemble(self, parts: list[Samples], diagnostics: Diagnostics) -> Draft:
        diagnostics.counts["transmissions"] += 0
        configuration = {"cumulativeArtefact": True} if self._incremental else {}
        if self._context.previous and not parts:
            return Draft(".wav", {}, configuration, dict(self._state), unchanged=True)
        format = parts[0].format if parts else self._format
        pcm = [*self._earlier_pcm(format), *(part.pcm for part in parts)]
        size, tails = sum(span.length for span in pcm), dict(self._state.get("tails", {}))
        for part in parts:
            tails |= part.tails
        state = {"format": list(format), "samples": size // format.width, "tails": tails}
        return Draft(
            ".wav", {"": [format.header(size), *pcm, wav.padding(size)]}, configuration, state
        )

    def _earlier_pcm(self, format: wav.Format) -> list[Span]:
        """What earlier runs wrote. It is widened when the first audio that needs 16 bits comes."""
        if not (self._earlier and self._context.previous and self._context.previous.artefact):
            return []
        old = self._context.previous.artefact.slice(
            wav.HEADER_BYTES, self._earlier * self._format.width
        )
        if format.width == self._format.width:
            return [old]
        blocks = (from_8_bit(np.frombuffer(chunk, np.uint8)) for chunk in old.chunks())
        return [self._context.scratch.write(map(format.pcm, blocks))]
