"""manifest.json, which ties each track of a ZIP to its sender and to the wall clock."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from transforms.audio.archive import Member, pack, zip_segments
from transforms.audio.encodings import Radio
from transforms.audio.names import safe_names
from transforms.audio.tunings import Tunings
from transforms.audio.wav import Format
from transforms.io.scratch import Scratch
from transforms.io.segments import Segment

VERSION = 1
NAME = "manifest.json"


class Spoken(NamedTuple):
    """One transmission."""

    start_ms: int
    end_ms: int
    radio: Radio


class Recording(NamedTuple):
    """A track that has been written."""

    origin: str
    radio: Radio | None
    """None where the track has all of the origin's radios."""
    format: Format
    start_ms: int
    samples: int
    member: Member
    spoken: list[Spoken]


def paths_of(recordings: Sequence[Recording]) -> list[str]:
    ids = [f"{r.origin}_{r.radio.name}" if r.radio else r.origin for r in recordings]
    return [f"origins/{name}.wav" for name in safe_names(ids)]


def audio_md5(recordings: Sequence[Recording]) -> str:
    """Covers who spoke and when, so that the same words said again are not taken for a repeat."""
    facts = [(r.origin, r.start_ms, r.member.md5, r.spoken) for r in recordings]
    return hashlib.md5(json.dumps(facts).encode(), usedforsecurity=False).hexdigest()


def manifest(
    recordings: Sequence[Recording],
    tunings: Tunings,
    by_radio: bool,
    window: tuple[int, int] | None,
) -> bytes:
    """`window` has the watermarks of an incremental run."""
    tracks = list(zip(recordings, paths_of(recordings), strict=True))
    spoken = sorted((each, path) for recording, path in tracks for each in recording.spoken)
    document = {
        "version": VERSION,
        "mode": "delta" if window else "full",
        "groupByOrigin": True,
        "groupByRadio": by_radio,
        "watermarkFrom": window and window[0],
        "watermarkTo": window and window[1],
        "origins": [_track(recording, path, tunings) for recording, path in tracks],
        "transmissions": [_transmission(each, path, tunings) for each, path in spoken],
    }
    return json.dumps(document, indent=2).encode() + b"\n"


def zip_of(text: bytes, recordings: Sequence[Recording], scratch: Scratch) -> list[Segment]:
    """The ZIP of a manifest and the tracks that it lists."""
    tracks = zip(paths_of(recordings), (r.member for r in recordings), strict=True)
    return zip_segments([(NAME, pack([text], scratch)), *tracks])


def radio_of(entry: dict[str, Any]) -> Radio:
    """The sender that one of a manifest's transmissions names."""
    site, application, entity, number = map(int, entry["radio"].split(":"))
    id = site << 48 | application << 32 | entity << 16 | number
    return Radio(entry["originUuid"], entry["exerciseId"], id)


def _track(recording: Recording, path: str, tunings: Tunings) -> dict[str, Any]:
    format = recording.format
    return {
        "originUuid": recording.origin,
        **(_radio(min(recording.spoken), tunings) if recording.radio else {}),
        "sampleRate": format.rate,
        "sampleWidth": format.width,
        "streamStartUnixMs": recording.start_ms,
        "streamEndUnixMs": recording.start_ms + format.milliseconds(recording.samples),
        "path": path,
        "md5": recording.member.md5,
        "pcmBytes": recording.samples * format.width,
    }


def _transmission(spoken: Spoken, path: str, tunings: Tunings) -> dict[str, Any]:
    return {
        "originUuid": spoken.radio.origin,
        **_radio(spoken, tunings),
        "startUnixMs": spoken.start_ms,
        "endUnixMs": spoken.end_ms,
        "path": path,
    }


def _radio(spoken: Spoken, tunings: Tunings) -> dict[str, Any]:
    radio = spoken.radio
    return {
        "radio": radio.name,
        "entityId": radio.entity_id,
        "radioNumber": radio.number,
        "exerciseId": radio.exercise,
        "frequencyHz": tunings.frequency(radio, spoken.start_ms, spoken.end_ms),
    }
