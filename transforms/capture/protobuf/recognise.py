"""Tells a packet from other bytes. Protobuf has no magic number, and will parse almost anything."""

from __future__ import annotations

import re
from itertools import islice

from transforms.schema import wire
from transforms.schema.envelopes import Packet
from transforms.schema.names import Path
from transforms.schema.reflection import ANY, holds
from transforms.schema.wire import Field, Malformed

_MAX_FIELDS = 64
_MAX_URL = 512
_TYPE_URL = re.compile(rb"([!-~]*/)?[A-Za-z_][\w.]*")


def is_packet(packet: Packet, data: bytes, start: int, end: int) -> bool:
    """Whether the range has a packet's fields, each of its own wire type, and a payload.

    Raises IndexError if that depends on bytes past the data.
    """
    if packet.message.full_name == ANY:
        return _is_any(data, start, end)
    known = wire.tags_of(packet.message)
    slots = {wire.tag_of(slot[0]): slot for slot in packet.slots}
    seen: set[int] = set()
    typed = strange = False
    try:
        for field in islice(wire.read_fields(data, start, end), _MAX_FIELDS):
            if field.tag not in known:
                if not seen or field.tag >> 3 in packet.message.fields_by_number:
                    return False
                strange = True
            elif field.tag in seen and not known[field.tag].is_repeated:
                return False
            elif _is_packed(slots.get(field.tag)):
                typed = _is_any(data, field.body, field.end)
                if not typed:
                    return False
            seen.add(field.tag)
    except Malformed:
        return False
    if strange and len(seen & known.keys()) < 2:
        return False
    return typed or (len(seen) > 1 and not seen.isdisjoint(slots))


def names_its_types(packet: Packet) -> bool:
    """Whether payloads come with a type URL, which no other message is mistaken for."""
    return all(not slot or _is_packed(slot) for slot in packet.slots)


def _is_packed(slot: Path | None) -> bool:
    return slot is not None and len(slot) == 1 and holds(slot[0], ANY)


def _is_any(data: bytes, start: int, end: int) -> bool:
    try:
        url = next(wire.read_fields(data, start, end), None)
        if url is None or url.tag != 0x0A or url.end - url.body > _MAX_URL:
            return False
        if url.end > len(data):
            raise IndexError
        value = next(wire.read_fields(data, url.end, end), None)
    except Malformed:
        return False
    whole = value is None or (value.tag, value.end) == (0x12, end)
    return whole and _TYPE_URL.fullmatch(data, url.body, url.end) is not None


def leading_fields(head: bytes) -> list[Field] | None:
    """The first fields of a file. None if it does not start as a protobuf message."""
    found: list[Field] = []
    at = 0
    try:
        while at < len(head) and len(found) < _MAX_FIELDS:
            found.append(wire.read_field(head, at))
            at = found[-1].end
    except Malformed:
        return None
    except IndexError:
        pass
    return found
