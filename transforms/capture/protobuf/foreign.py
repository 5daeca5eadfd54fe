"""Protobuf that is no envelope of the schema. It is refused, since any reading would be a guess."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from transforms.capture.container import SNIFF_BYTES, ReadSettings, Step, Stretch
from transforms.capture.protobuf import recognise
from transforms.capture.protobuf.base import ProtobufContainer, envelopes_for
from transforms.packets.batch import PACKETS
from transforms.schema import wire


class ForeignFile(ProtobufContainer):
    name = "unknown protobuf"

    def sniff(self, head: bytes, settings: ReadSettings) -> bool:
        if head.lstrip().startswith((b"{", b"[")) and b'"@type"' in head:
            return True
        fields = recognise.leading_fields(head)
        if not fields or (
            len(head) < SNIFF_BYTES and fields[-1].end > len(head) and len(fields) < 3
        ):
            return False
        return any(_holds_fields(head, field) for field in fields)

    def is_evident(self, head: bytes, settings: ReadSettings) -> bool:
        return False

    def decode(
        self, stretches: Sequence[Stretch], settings: ReadSettings
    ) -> tuple[pa.Table, list[Step]]:
        if envelopes_for(settings).schema.is_ours:
            fault = (
                "it is protobuf, but not a capture.v1 bundle or packet. For a site's own schema "
                "add --descriptor_set (from protoc --include_imports), and for bare payloads "
                "--root_type"
            )
        else:
            fault = (
                "it is protobuf, but not a bundle or packet of the --descriptor_set. Name its "
                "message with --root_type, or its envelope with --field_map DataPacketBundle=NAME"
            )
        return PACKETS.empty_table(), [Step(0, s.state, fault) for s in stretches]


def _holds_fields(head: bytes, field: wire.Field) -> bool:
    if field.tag & 7 != wire.LENGTH or field.end == field.body:
        return False
    try:
        return bool(list(wire.read_fields(head, field.body, field.end)))
    except IndexError:
        return len(head) >= SNIFF_BYTES
    except wire.Malformed:
        return False
