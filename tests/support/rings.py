"""Capture files whose packets are numbered, and the numbers that an output holds."""

import csv
import io
import struct

from protos.capture_pb2 import DataPacketBundle
from tests.support import captures, pdus, stores
from tests.support.captures import START
from transforms import HydrateConfig

TABLE = {"target_proto_type": "PDU", "output_format": "csv"}
JOURNAL = HydrateConfig(**TABLE, journal=True)
CUMULATIVE = HydrateConfig(**TABLE, incremental_hydration=True)


def _block(kind, body):
    body += bytes(-len(body) % 4)
    return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)


# As long as dumpcap's, so that small files have more of it in common than they have apart.
_COMMENT = struct.pack("<HH", 1, 300) + b"c" * 300 + bytes(4)
HEADERS = {
    "pcap": captures.PCAP_HEADER,
    "pcapng": _block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1) + _COMMENT)
    + _block(1, struct.pack("<HHI", 101, 0, 0)),
    "bundle": b"",
}


def record(number, kind="pcap"):
    """Records differ only in their time, which is START + number."""
    data, time = pdus.entity_state(), START + number
    if kind == "bundle":
        return DataPacketBundle(packets=[captures.packet(data, time)]).SerializeToString()
    (classic,) = captures.pcap_records([data], [time])
    if kind == "pcap":
        return classic
    frame = classic[16:]
    head = struct.pack("<5I", 0, *divmod(time * 1000, 2**32), len(frame), len(frame))
    return _block(6, head + frame)


def content(numbers, kind="pcap"):
    return HEADERS[kind] + b"".join(record(number, kind) for number in numbers)


def write(path, numbers, kind="pcap"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content(numbers, kind))
    return path


def numbers_in(table):
    rows = csv.DictReader(io.StringIO(table.decode()))
    return [int(row["packet_timestamp_unix_ms"]) - START for row in rows]


def held(store):
    return numbers_in(stores.current(store))
