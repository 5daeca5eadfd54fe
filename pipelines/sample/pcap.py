"""Writes PDUs as a pcap of UDP broadcasts on Ethernet, one PDU a datagram."""

from __future__ import annotations

import struct
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from pipelines.sample.exercise import START_UNIX_MS, Packets
from pipelines.sample.pdu import U8, U16, U32, pack
from transforms.columns import binary

_FILE_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65_535, 1)
_ETHERNET_BYTES, _IP_BYTES, _UDP_BYTES = 14, 20, 8
_NETWORK = 0xC0000200  # 192.0.2.0/24, which is set aside for examples
_PORT = 3000


def write_pcap(path: str, windows: Iterable[list[Packets]]) -> None:
    with open(path, "wb") as stream:
        stream.write(_FILE_HEADER)
        for window in windows:
            order = np.argsort(np.concatenate([p.time_ms for p in window]), kind="stable")
            records = pa.concat_arrays([_records(packets) for packets in window])
            stream.write(binary.joined(records.take(order)).data)


def _records(packets: Packets) -> pa.Array:
    udp_bytes = _UDP_BYTES + np.diff(binary.buffers(packets.payload)[1])
    frame_bytes = _ETHERNET_BYTES + _IP_BYTES + udp_bytes
    seconds, milliseconds = np.divmod(START_UNIX_MS + packets.time_ms, 1000)
    host = packets.origin + 1
    fields = [
        (("<u4", 4), np.column_stack([seconds, milliseconds * 1000, frame_bytes, frame_bytes])),
        ((U8, 6), 0xFF),
        (U16, 0x0200),  # a locally administered address
        (U32, host),
        (U16, 0x0800),
        ((U16, 10), _ip_headers(host, _IP_BYTES + udp_bytes)),
        ((U16, 2), _PORT),
        (U16, udp_bytes),
        (U16, 0),  # no checksum
    ]
    return binary.concat(pack(len(host), fields), packets.payload)


def _ip_headers(host: np.ndarray, length: np.ndarray) -> np.ndarray:
    """Rows of ten 16-bit words: not to be fragmented, 64 hops to live, UDP."""
    high, low = divmod(_NETWORK, 0x10000)
    words = np.tile(
        [0x4500, 0, 0, 0x4000, 64 << 8 | 17, 0, high, low, high, low | 255], (len(host), 1)
    )
    words[:, 1] = length
    words[:, 7] += host
    words[:, 5] = -words.sum(axis=1) % 0xFFFF  # the ones' complement checksum
    return words
