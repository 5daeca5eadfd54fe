"""latest.json, which names every file that a node store needs. docs/live.md gives the format."""

from __future__ import annotations

import json
import os
import re
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError
from pydantic.alias_generators import to_camel

from transforms.io.scratch import Span
from transforms.store.disks import disk_for
from transforms.store.outcome import StoreError

FORMAT_VERSION = 2
LATEST = "latest.json"
DATA = "data"
CURRENT = "current"
WATERMARK = "incrementalLastParentOutputId"

_PART = re.compile(r"-[0-9a-f]{32}\.[a-z]+$")

Kind = Literal["full", "cumulative", "journal", "delta"]
Keep = Literal["always", "until told", "briefly"]
DataPath = Annotated[str, StringConstraints(pattern=rf"^{DATA}/[0-9]+-[^/]+$")]


class DamagedError(StoreError):
    """A file of the store is missing, or is not what the store wrote."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(path, problem)

    def __str__(self) -> str:
        return "{} {}. Restore it, or start over with --reprocess.".format(*self.args)


class _Record(BaseModel):
    model_config = ConfigDict(
        frozen=True, alias_generator=to_camel, populate_by_name=True, defer_build=True
    )


class Stored(_Record):
    """A file, or a range of one."""

    path: DataPath
    offset: int = 0
    size_bytes: int
    md5: str

    def span(self, store: str) -> Span:
        return Span(os.path.join(store, self.path), self.offset, self.size_bytes)


class Window(_Record):
    id: int
    artefact: DataPath
    size_bytes: int
    md5: str
    watermark_from: int
    watermark_to: int


class Earlier(_Record):
    id: int
    files: list[DataPath]
    keep: Keep = "until told"
    """Never deleted, deleted only under keepOutputs, or deleted once two newer outputs exist."""


class Owner(_Record):
    """The capture that a backfill made the store of."""

    folder: str
    """A URL, or else its path from the store."""
    heads: list[tuple[int, int]]
    """The Prefix of each of its largest files, by which it is known if it has moved."""
    inode: int = 0
    """A local folder's, which tells it from another that has taken its path."""


class Manifest(_Record):
    format_version: int
    id: int
    kind: Kind
    artefact: DataPath | None = None
    artefacts: list[Stored] | None = None
    parts: list[DataPath] | None = None
    current: Annotated[str, StringConstraints(pattern=rf"^{CURRENT}\.[a-z]+$")] | None = None
    size_bytes: int
    md5: str
    configuration: dict[str, Any]
    windows: list[Window] = []
    rejects: list[DataPath] = []
    earlier: list[Earlier] = []

    extension: str
    output_version: int = 1
    """The formatVersion under which the current output was written."""
    capture: Owner | None = None
    part_columns: list[tuple[int, int]] = []
    revision: int
    runs: list[str]
    options: dict[str, Any]
    listing: str = ""
    state: dict[str, Any] = {}
    kept: dict[str, Stored] = {}
    ledger: Stored | None = None
    inputs: list[list[Any]] = []

    @property
    def watermark(self) -> int:
        return self.configuration.get(WATERMARK, 0)

    def whole_files(self) -> list[Stored]:
        """The current output, unless it is a journal."""
        if self.artefact is None:
            return self.artefacts or []
        return [Stored(path=self.artefact, size_bytes=self.size_bytes, md5=self.md5)]

    def output_paths(self) -> list[str]:
        return self.parts or [file.path for file in self.whole_files()]

    def needed(self) -> set[str]:
        own = [*self.kept.values(), *([self.ledger] if self.ledger else [])]
        earlier = [path for output in self.earlier for path in output.files]
        return {*self.output_paths(), *self.rejects, *earlier, *(file.path for file in own)}

    def to_bytes(self) -> bytes:
        """A key a line: easy on the eye, and quick however many parts there are."""
        members = self.model_dump(by_alias=True, exclude_defaults=True).items()
        lines = (f'  "{key}": {json.dumps(value)}' for key, value in members)
        return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


class Found(NamedTuple):
    manifest: Manifest | None
    version: str | None


def load(store: str, starting_over: bool = False) -> Found:
    """What is there now. One who is starting over may replace a damaged file, but not a newer."""
    path = os.path.join(store, LATEST)
    found = disk_for(store).read(path)
    if found is None:
        return Found(None, None)
    try:
        return Found(_parse(path, found[0]), found[1])
    except DamagedError:
        if not starting_over:
            raise
        return Found(None, found[1])


def _parse(path: str, data: bytes) -> Manifest:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        raise DamagedError(path, "is not valid JSON") from None
    version = value.get("formatVersion") if isinstance(value, dict) else None
    if not isinstance(version, int):
        raise StoreError(f"{path} is not a node store's: it has no formatVersion. Check the path.")
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has formatVersion {version}, and this simhydrate reads up to "
            f"{FORMAT_VERSION}. Upgrade simhydrate."
        )
    try:
        found = Manifest.model_validate(value)
    except ValidationError as error:
        raise DamagedError(path, f"has no valid {error.errors()[0]['loc'][0]}") from None
    return _from_format_1(found) if version == 1 else found


def _from_format_1(found: Manifest) -> Manifest:
    """That format does not say which earlier outputs are windows or a journal's parts."""

    def marked(output: Earlier) -> Earlier:
        is_data = found.kind == "delta" or any(map(_PART.search, output.files))
        return output.model_copy(update={"keep": "always"}) if is_data else output

    return found.model_copy(update={"earlier": list(map(marked, found.earlier))})
