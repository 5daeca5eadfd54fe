"""What a draft makes of a store's output: a new one, one more part or window, or no change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from transforms.config.nodes import NodeConfig
from transforms.errors import ConfigError
from transforms.io.segments import Segment, chunks, length, md5_of
from transforms.store import checks, expiry, tidy
from transforms.store.context import Draft
from transforms.store.manifest import (
    FORMAT_VERSION,
    DamagedError,
    Earlier,
    Kind,
    Manifest,
    Stored,
    Window,
)
from transforms.store.resume import Opened

Members = dict[str, Any]
"""Those fields of a Manifest that describe its outputs."""

_CARRIED = (
    *("id", "artefact", "artefacts", "parts", "part_columns"),
    *("size_bytes", "md5", "earlier", "output_version"),
)
_JOINABLE = (".csv", ".ndjson", ".bin")
_AUDIO_MD5 = "originAudioMd5"
_ROWS_ADDED = "csvRowsAdded"


@dataclass(frozen=True)
class NextOutput:
    store: str
    config: NodeConfig
    snapshot: Opened
    old: Manifest | None
    draft: Draft
    put: Callable[[str, Sequence[Segment]], str]
    """Writes a data file, given the end of its name, and returns its path."""

    @property
    def extended(self) -> Manifest | None:
        return self.old if self.snapshot.previous else None

    @property
    def kind(self) -> Kind:
        if self.extended:
            return self.extended.kind
        if not self.config.incremental:
            return "full"
        if self.draft.delta:
            return "delta"
        return "journal" if self.config.is_journal else "cumulative"

    def members(self) -> Members:
        make = {"journal": self._part, "delta": self._window}.get(self.kind, self._replacement)
        return {"kind": self.kind, "extension": self.draft.extension, **make()}

    def _replacement(self) -> Members:
        old, prefix = self.extended, None
        if old and old.artefact:
            prefix = checks.check_file(self.store, old.artefact, old.md5)
        if old and self.draft.unchanged:
            return self._same(old)
        md5s = {key: self._md5(segments, prefix) for key, segments in self.draft.files.items()}
        if self.old and self._is_duplicate(self.old, md5s):
            return self._same(self.old)
        return self._new(md5s)

    def _md5(self, segments: list[Segment], prefix: Any) -> str:
        if not (
            prefix and self.snapshot.previous and segments[:1] == [self.snapshot.previous.artefact]
        ):
            return md5_of(segments)
        digest = prefix.copy()
        for chunk in chunks(segments[1:]):
            digest.update(chunk)
        return digest.hexdigest()

    def _is_duplicate(self, old: Manifest, md5s: dict[str, str]) -> bool:
        if self.kind == "full" and not self.config.enable_upload_deduplication:
            return False
        stored, extension = old.whole_files(), self.draft.extension
        if [file.md5 for file in stored] != list(md5s.values()):
            return False
        if not all(f.path.endswith(k + extension) for f, k in zip(stored, md5s, strict=True)):
            return False
        return bool(self.extended) or (old.parts is None and self._is_whole(old))

    def _is_whole(self, old: Manifest) -> bool:
        try:
            for file in old.whole_files():
                checks.check_file(self.store, file.path, file.md5)
        except DamagedError:
            return False
        return True

    def _same(self, old: Manifest) -> Members:
        configuration = dict(self.draft.configuration)
        if self.extended:
            configuration = old.configuration | configuration
            if _ROWS_ADDED in old.configuration:  # It describes the output, which stays.
                configuration[_ROWS_ADDED] = old.configuration[_ROWS_ADDED]
        return {name: getattr(old, name) for name in _CARRIED} | {"configuration": configuration}

    def _new(self, md5s: dict[str, str]) -> Members:
        stored = [
            Stored(
                path=self.put(key + self.draft.extension, segments),
                size_bytes=sum(map(length, segments)),
                md5=md5s[key],
            )
            for key, segments in self.draft.files.items()
        ]
        members = self._successor() | {"size_bytes": sum(file.size_bytes for file in stored)}
        if list(md5s) == [""]:
            return members | {"artefact": stored[0].path, "md5": md5s[""]}
        return members | {"artefacts": stored, "md5": md5_of(m.encode() for m in md5s.values())}

    def _successor(self) -> Members:
        old = self.old
        members = {"configuration": self.draft.configuration, "output_version": FORMAT_VERSION}
        if old is None:
            orphans = (
                tidy.data_files(self.store, self.snapshot.orphaned)
                if self.snapshot.orphaned
                else []
            )
            earlier = [Earlier(id=0, files=orphans, keep="always")] if orphans else []
            return members | {"id": 1, "earlier": earlier}
        replaced = expiry.replaced(old, superseded=bool(self.extended) or self.snapshot.live)
        return members | {"id": old.id + 1, "earlier": [*old.earlier, replaced]}

    def _window(self) -> Members:
        old, audio = self.extended, self.draft.configuration.get(_AUDIO_MD5)
        if old and (self.draft.unchanged or (audio and audio == old.configuration.get(_AUDIO_MD5))):
            return self._same(old) | {"configuration": old.configuration, "windows": old.windows}
        members = self._new({"": md5_of(self.draft.files[""])})
        start, stop = self.snapshot.watermark_from, self.snapshot.watermark_to
        facts = {name: members[name] for name in ("id", "artefact", "size_bytes", "md5")}
        window = Window(**facts, watermark_from=start, watermark_to=stop)
        bounds = {"watermarkFrom": start, "watermarkTo": stop}
        return members | {
            "configuration": self.draft.configuration | bounds,
            "windows": [*(old.windows if old else []), window],
        }

    def _part(self) -> Members:
        old, draft = self.extended, self.draft
        if draft.extension not in _JOINABLE or list(draft.files) != [""]:
            raise ConfigError("journal needs one table of CSV or NDJSON rows. Turn it off.")
        if old and draft.unchanged:
            return self._same(old)
        if old:
            members = self._same(old)
            members |= {"id": old.id + 1, "configuration": draft.configuration}
        else:
            empty = {"parts": [], "part_columns": [], "size_bytes": 0, "md5": md5_of([])}
            members = self._successor() | empty
        header = draft.configuration.get("csvHeaders")
        rows = draft.files[""][0 if header is None else 1 :]
        if size := sum(map(length, rows)):
            md5, widths = md5_of(rows), members["part_columns"]
            if header is not None and (not widths or widths[-1][1] != len(header)):
                members["part_columns"] = [*widths, (len(members["parts"]), len(header))]
            members["parts"] = [*members["parts"], self.put(f"-{md5}{draft.extension}", rows)]
            members["size_bytes"] += size
            members["md5"] = md5_of([members["md5"].encode(), md5.encode()])
        return members
