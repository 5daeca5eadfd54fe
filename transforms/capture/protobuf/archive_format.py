"""The Avro archive of packets: its schema, header and blocks."""

from __future__ import annotations

import hashlib
import io
import json
import zlib
from collections.abc import Mapping

import fastavro

from transforms.config.reading import SchemaSpec
from transforms.schema import wire

MAGIC = b"Obj\x01"
VERSION = 1
VERSION_KEY = "simhydrate.archive.version"
SITE_KEY = "simhydrate.descriptor_set.sha256"
SYNC = hashlib.sha256(b"simhydrate packet archive").digest()[:16]

COLUMNS = {
    "timestamp_unix_ms": "timestamp_ms",
    "bundle_timestamp_unix_ms": "bundle_timestamp_ms",
    "origin_uuid": "origin",
    "type": "type",
    "payload": "payload",
}
"""A record's fields, and the column of PACKETS that each holds."""

_TYPES = ("long", ["null", "long"], "string", "string", "bytes")
SCHEMA = json.dumps(
    {
        "type": "record",
        "name": "Packet",
        "namespace": "simhydrate",
        "fields": [{"name": n, "type": t} for n, t in zip(COLUMNS, _TYPES, strict=True)],
    }
)

MAX_RATIO = 8
"""Readers size their batches by bytes in the file, so no block may grow by more than this."""

_STEP_BYTES = 1 << 20
_EMPTY_DEFLATE_BLOCK = b"\x00\x00\x00\xff\xff"


def site_digest(schema: SchemaSpec) -> str:
    return hashlib.sha256(schema.descriptor_set).hexdigest() if schema.descriptor_set else ""


def long(value: int) -> bytes:
    """Of a number that is not negative."""
    return wire.varint(value << 1)


def read_long(data: bytes, at: int) -> tuple[int, int]:
    value, end = wire.read_varint(data, at)
    return value >> 1 ^ -(value & 1), end


def header(metadata: Mapping[str, str], codec: str = "deflate") -> bytes:
    """`metadata` is what follows Avro's own keys."""
    stream, keys = io.BytesIO(), {"avro.schema": SCHEMA, "avro.codec": codec, **metadata}
    fastavro.writer(stream, json.loads(SCHEMA), [], codec, metadata=keys, sync_marker=SYNC)
    return stream.getvalue()


def read_header(data: bytes) -> tuple[dict[str, str], bytes, int]:
    """The metadata, the sync marker and the header's length. Raises IndexError if it is cut."""
    texts: list[str] = []
    count, at = read_long(data, len(MAGIC))
    while count:
        if count < 0:
            at = read_long(data, at)[1]
        for _ in range(2 * abs(count)):
            length, at = read_long(data, at)
            if length < 0:
                raise wire.Malformed
            texts.append(data[at : at + length].decode(errors="replace"))
            at += length
        count, at = read_long(data, at)
    end = at + len(SYNC)
    if end > len(data):
        raise IndexError
    return dict(zip(texts[::2], texts[1::2], strict=True)), data[at:end], end


def deflated_block(count: int, rows: bytes | memoryview) -> list[bytes]:
    """Its pieces. Deflate has no checksum, so a CRC-32 follows, where Avro readers do not look."""
    stream = zlib.compressobj(level=1, wbits=-15)
    packed = [
        stream.compress(rows[at : at + _STEP_BYTES]) for at in range(0, len(rows), _STEP_BYTES)
    ]
    packed.append(stream.flush())
    padding = (len(rows) // MAX_RATIO - sum(map(len, packed))) // len(_EMPTY_DEFLATE_BLOCK)
    data = [_EMPTY_DEFLATE_BLOCK * padding, *packed, zlib.crc32(rows).to_bytes(4)]
    return [long(count), long(sum(map(len, data))), *data, SYNC]


def inflated(data: bytes | memoryview, limit: int) -> tuple[bytes, bool] | None:
    """A block's rows, and whether a checksum vouches for them. None if damaged or over `limit`."""
    stream = zlib.decompressobj(wbits=-15)
    try:
        rows = stream.decompress(data, max(limit, 1))
    except zlib.error:
        return None
    # Other writers leave nothing after the stream, or three bytes of zlib's own checksum.
    if stream.eof and len(stream.unused_data) < 4:
        return rows, False
    return (rows, True) if stream.unused_data == zlib.crc32(rows).to_bytes(4) else None
