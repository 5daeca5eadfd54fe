"""A large message without its long bytes fields, which parsing would copy several times over."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor

from transforms.schema import wire

_LONG_BYTES = 256
_MAX_DEPTH = 8
_MARK = hashlib.sha256(b"simhydrate: a bytes field that was set aside").digest()[:16]


class Hollow:
    """`data` is the message with a mark and a number in place of each long bytes field."""

    def __init__(self, message: Descriptor, payload: memoryview) -> None:
        self._message = message
        self._taken: list[memoryview] = []
        self.data = self._emptied(message, payload, 0)

    def refilled(self, data: bytes) -> bytes:
        """Another spelling of `data`, with the fields put back."""
        return b"".join(self._filled(self._message, data))

    def _emptied(self, message: Descriptor, data: Any, depth: int) -> bytes:
        parts: list[Any] = []
        done = 0
        try:
            for field, known in _with_bodies(message, data):
                if field.end - field.body < _LONG_BYTES:
                    continue
                body = data[field.body : field.end]
                if known.type == known.TYPE_BYTES:
                    self._taken.append(body)
                    body = _MARK + (len(self._taken) - 1).to_bytes(4)
                elif depth < _MAX_DEPTH:
                    body = self._emptied(known.message_type, body, depth + 1)
                parts += data[done : field.start], wire.framed(known.number, body)
                done = field.end
        except (wire.Malformed, IndexError):
            pass  # The rest stays as it is, for protobuf to judge.
        return b"".join([*parts, data[done:]])

    def _filled(self, message: Descriptor, data: bytes) -> list[Any]:
        parts: list[Any] = []
        done = 0
        for field, known in _with_bodies(message, data):
            if _MARK not in (body := data[field.body : field.end]):
                continue
            if known.type == known.TYPE_BYTES:
                inner = [self._taken[int.from_bytes(body[len(_MARK) :])]]
            else:
                inner = self._filled(known.message_type, body)
            head = wire.varint(field.tag) + wire.varint(sum(map(len, inner)))
            parts += data[done : field.start], head, *inner
            done = field.end
        return [*parts, data[done:]]


def _with_bodies(message: Descriptor, data: bytes) -> Iterator[tuple[wire.Field, FieldDescriptor]]:
    """The fields that hold bytes or a message."""
    tags = wire.tags_of(message)
    for field in wire.read_fields(data, 0, len(data)):
        known = tags.get(field.tag)
        if known is not None and known.type in (known.TYPE_BYTES, known.TYPE_MESSAGE):
            yield field, known
