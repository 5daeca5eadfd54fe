"""Options for reading a capture."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from transforms.config.options import CommaList, Options

Moment = Annotated[datetime, AfterValidator(lambda t: t if t.tzinfo else t.replace(tzinfo=UTC))]


def _pairs(value: Any) -> Any:
    return (
        [f"{ours}={theirs}" for ours, theirs in value.items()] if isinstance(value, dict) else value
    )


class ReadOptions(Options):
    """What content alone cannot tell about the input."""

    root_type: str | None = None
    """The message that each file holds, where it has no envelope or a site's own."""
    delimited: bool = False
    """Each file holds many rootType messages, each after a varint length, as `bin` output does."""
    descriptor_set: str | None = None
    """A site's own schema, from `protoc --include_imports --descriptor_set_out`."""
    field_map: Annotated[CommaList[str], BeforeValidator(_pairs)] = ()
    """The names that differ in a site's schema, as OURS=THEIRS: `EntityState.id=uid`."""
    dis_ports: CommaList[Annotated[int, Field(ge=0, le=65535)]] = ()
    """In a pcap, look for DIS only to or from these UDP ports. Default: on any."""
    start_time: Moment | None = None
    """When a .dislog or a file of raw PDUs began: ISO 8601 (UTC unless it says), or Unix time."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.delimited and not self.root_type:
            raise ValueError("delimited needs rootType, to say which message the files hold")
        if self.field_map and not self.descriptor_set:
            raise ValueError(
                "fieldMap renames fields of a site's schema, so it needs descriptorSet"
            )
        for pair in self.field_map:
            if not all(pair.partition("=")):
                raise ValueError(f"fieldMap has {pair!r}. Write each entry as OURS=THEIRS")
        return self


@dataclass(frozen=True)
class SchemaSpec:
    """A protobuf schema as it travels to workers. The default is our own, capture.v1."""

    descriptor_set: bytes | None = field(default=None, repr=False)
    field_map: tuple[tuple[str, str], ...] = ()
