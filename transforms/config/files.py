"""The JSON files that people write: node configurations, templates and data sources."""

from __future__ import annotations

import json
from typing import Any

from transforms.errors import ConfigError
from transforms.io import files

MAX_BYTES = 4 << 20


def read_json(path: str) -> Any:
    """The file's value, or a ConfigError that says where it is wrong."""
    try:
        with files.open_read(path) as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(
            f"Cannot read {path}: {error.strerror or error}. Check the path."
        ) from None
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is over {MAX_BYTES >> 20} MiB. Is it really a configuration?")
    try:
        return json.loads(data, object_pairs_hook=lambda pairs: _unique(path, pairs))
    except json.JSONDecodeError as error:
        found = error.doc[error.pos : error.pos + 12].partition("\n")[0]
        where = f"at {found!r}, line {error.lineno}" if found.strip() else f"on line {error.lineno}"
        raise ConfigError(
            f"{path} is not valid JSON {where}: {error.msg.lower()}.\n"
            'JSON takes straight "double quotes", no comments, and no comma after a last item.'
        ) from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text. Save it with the UTF-8 encoding.") from None
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply to be a configuration.") from None


def read_object(path: str) -> dict[str, Any]:
    value = read_json(path)
    if not isinstance(value, dict):
        raise ConfigError(f'{path} must hold one JSON object, such as {{"key": "value"}}.')
    return value


def _unique(path: str, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ConfigError(f"{path} has the key {key!r} twice. Keep one.")
        members[key] = value
    return members
