"""Finding a node's store by name, in a file that each site keeps."""

from __future__ import annotations

import os
from typing import Any

from transforms.config.files import read_object
from transforms.config.nodes import NodeConfig
from transforms.config.options import did_you_mean, plain
from transforms.errors import ConfigError
from transforms.io import files

_EXAMPLE = '{"default": "stores/main", "archive": "gs://bucket/archive"}'


def resolve_output(config: NodeConfig, data_sources_path: str | None) -> str:
    """The output that dataSourceName names, or with no name the default one."""
    name = config.data_source_name
    if not data_sources_path:
        wanted = f"dataSourceName is {name!r}, but" if name else "There is no --output, and"
        raise ConfigError(f"{wanted} no --data_sources file is given. Give one, or --output.")
    stores = _read(data_sources_path)
    if name in stores:
        return stores[name]
    default = next((path for key, path in stores.items() if plain(key) == "default"), None)
    if default is not None and not name:
        return default
    if name:
        raise ConfigError(
            f"{data_sources_path} has no data source {name!r}."
            + (did_you_mean(name, stores) or f" It has: {', '.join(stores) or 'none'}.")
        )
    raise ConfigError(
        f'{data_sources_path} has no "default" store. Add one, or give dataSourceName or --output.'
    )


def _read(path: str) -> dict[str, str]:
    return {name: _location(path, name, value) for name, value in read_object(path).items()}


def _location(path: str, name: str, value: Any) -> str:
    """A relative path starts from the file's folder, so it means the same wherever one stands."""
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise ConfigError(f"In {path}, {name!r} must be a path, as in {_EXAMPLE}.")
    value = value.strip()
    if files.is_url(value):
        return value
    return os.path.join(os.path.dirname(path), os.path.expanduser(value))
