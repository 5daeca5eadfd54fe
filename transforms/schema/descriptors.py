"""The schema that a run's options ask for, read and checked at launch."""

from __future__ import annotations

from transforms.config.reading import ReadOptions, SchemaSpec
from transforms.errors import ConfigError
from transforms.io import files
from transforms.schema import reflection
from transforms.schema.binding import bind
from transforms.schema.envelopes import envelopes_of

MAX_BYTES = 16 << 20
MAX_TRIMMED_BYTES = 2 << 20
"""Without comments, which is about 100,000 fields. Bound, they take 100 times the room."""


def load_spec(options: ReadOptions) -> SchemaSpec:
    """Raises a ConfigError for a bad descriptor set, field map or root type."""
    spec = SchemaSpec()
    if options.descriptor_set:
        pairs = (pair.partition("=") for pair in options.field_map)
        field_map = tuple((ours.strip(), theirs.strip()) for ours, _, theirs in pairs)
        spec = SchemaSpec(_read(options.descriptor_set), field_map)
    if options.descriptor_set or options.root_type:
        bind(spec).check_field_map()
        envelopes_of(spec, options.root_type)
    return spec


def _read(path: str) -> bytes:
    try:
        with files.open_read(path) as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        reason = error.strerror or error
        raise ConfigError(f"Cannot read descriptorSet {path}: {reason}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise ConfigError(
            f"descriptorSet {path} is over {MAX_BYTES >> 20} MiB. Compile only the files that "
            "the capture uses, without --include_source_info."
        )
    trimmed = reflection.trimmed(data, f"descriptorSet {path}")
    if len(trimmed) > MAX_TRIMMED_BYTES:
        raise ConfigError(
            f"descriptorSet {path} is over {MAX_TRIMMED_BYTES >> 20} MiB without its comments. "
            "Compile only the files that the capture uses."
        )
    return trimmed
