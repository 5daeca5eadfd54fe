"""The Writer of a ZIP with a wall-clock track for each origin, or for each radio."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from transforms.audio import archive, manifest
from transforms.audio.clips import Signals, spool
from transforms.audio.encodings import Radio
from transforms.audio.manifest import Recording, Spoken
from transforms.audio.playback import Player, Tails
from transforms.audio.timeline import AHEAD_MS, find_transmissions
from transforms.audio.tracks import Track, lay_out, track_name, wav_buffers
from transforms.audio.tunings import Tunings
from transforms.core.job import Draft, Job
from transforms.core.scratch import Span
from transforms.core.tally import Tally

KEPT_TUNINGS = "tunings"
"""Where a store keeps each radio's latest frequency, as a table of tunings.TUNINGS."""
_TUNINGS = ""  # the group of the Transmitter PDUs, beside one for each origin


class Task(NamedTuple):
    origin: str
    radio: Radio | None
    track: Track


class Part(NamedTuple):
    recording: Recording
    tails: Tails


class ZipWriter:
    """See transforms.core.job.Writer. An incremental run writes only its own window."""

    def __init__(self, job: Job, incremental: bool, by_radio: bool) -> None:
        self._job, self._incremental, self._by_radio = job, incremental, by_radio
        self._tails: Tails = job.prior.state.get("tails", {}) if job.prior else {}

    def stage(
        self, data: Signals, number: tuple[int, ...], tally: Tally
    ) -> Iterator[tuple[str, Any]]:
        clips = spool(data, number, self._job.scratch)
        for origin, own in groupby(sorted(clips, key=_origin), _origin):
            yield f"origin {origin}", list(own)
        if len(data.tunings):
            yield _TUNINGS, self._job.scratch.write_tables([data.tunings])[0]

    def plan(self, group: str, notes: list[Any], tally: Tally) -> Iterator[Task | list[Span]]:
        if group == _TUNINGS:
            yield notes
            return
        found = find_transmissions(clip for note in notes for clip in note)
        origin = found[0].radio.origin
        for radio in sorted({each.radio for each in found if each.ahead}):
            tally.warnings[
                f"Radio {radio.name} of {origin} sends audio over {AHEAD_MS:,} ms faster than it "
                "plays, so its track runs behind the wall clock there."
            ] += 1
        for sender, own in groupby(found, lambda each: each.radio if self._by_radio else None):
            yield Task(origin, sender, lay_out(list(own), track_name(origin, sender)))

    def render(self, task: Task | list[Span], tally: Tally) -> Part | list[Span]:
        if not isinstance(task, Task):
            return task
        track, player = task.track, Player(tally, self._tails)
        member = archive.pack(wav_buffers(track, player), self._job.scratch)
        spoken = [Spoken(each.start_ms, each.end_ms, each.radio) for _, _, each in track.placed]
        facts = track.format, track.start_ms, track.length
        return Part(Recording(task.origin, task.radio, *facts, member, spoken), player.tails())

    def assemble(self, parts: list[Part | list[Span]], tally: Tally) -> Draft:
        job, tails = self._job, dict(self._tails)
        recordings, spans = [], list(job.prior.kept.values()) if job.prior else []
        for part in parts:
            if isinstance(part, Part):
                recordings.append(part.recording)
                tails |= part.tails
            else:
                spans += part
        tally.counts["tracks"] += len(recordings)
        tally.counts["transmissions"] += sum(len(each.spoken) for each in recordings)
        tunings = Tunings(span.read_table() for span in spans)
        draft = Draft(".zip", {"": self._zip(recordings, tunings)})
        draft.configuration["originAudioMd5"] = manifest.audio_md5(recordings)
        if self._incremental:
            draft.configuration["cumulativeArtefact"] = False
            draft.delta, draft.unchanged = True, bool(job.prior) and not recordings
            draft.state = {"tails": tails}
            draft.keep = self._kept(spans, tunings)
        return draft

    def _zip(self, recordings: list[Recording], tunings: Tunings) -> list[bytes | Span]:
        base = self._job.base
        window = (base.watermark_from, base.watermark_to) if base and self._incremental else None
        text = manifest.manifest(recordings, tunings, self._by_radio, window)
        return manifest.zip_of(text, recordings, self._job.scratch)

    def _kept(self, spans: list[Span], tunings: Tunings) -> dict[str, Span]:
        kept = dict(self._job.prior.kept) if self._job.prior else {}
        if len(spans) == len(kept):
            return kept
        return {KEPT_TUNINGS: self._job.scratch.write_tables([tunings.latest()])[0]}


def _origin(clip: Any) -> str:
    return clip.radio.origin
