"""Finds the IP payload in many frames at once."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from transforms.columns.binary import gather

UDP = 17

# By link type: where the EtherType is (None if the IP header has to tell), and the header's size.
LINKS: dict[int, tuple[int | None, int]] = {
    0: (None, 4),  # BSD loopback
    1: (12, 14),  # Ethernet
    12: (None, 0),  # raw IP, as most systems number it
    14: (None, 0),  # raw IP on OpenBSD
    101: (None, 0),  # raw IP
    108: (None, 4),  # OpenBSD loopback
    113: (14, 16),  # Linux cooked
    228: (None, 0),  # IPv4
    229: (None, 0),  # IPv6
    276: (0, 20),  # Linux cooked v2
}
_VLAN_TAGS = (0x8100, 0x88A8, 0x9100)
_ETHER_IPV4, _ETHER_IPV6 = 0x0800, 0x86DD
_IPV4_BYTES, _IPV6_BYTES = 20, 40
_FRAGMENT, _AUTHENTICATION = 44, 51
_EXTENSIONS = (0, 43, _FRAGMENT, _AUTHENTICATION, 60)
_MAX_NESTING = 8  # of VLAN tags, and of IPv6 extension headers
_IPV4 = np.dtype(
    {
        "names": ["first", "total", "id", "fragment", "protocol"],
        "formats": ["u1", ">u2", ">u2", ">u2", "u1"],
        "offsets": [0, 2, 4, 6, 9],
    }
)


@dataclass(slots=True)
class Ip:
    """One value a frame. Where `version` is 0 the frame is not IP, and the rest means nothing."""

    version: np.ndarray
    header: np.ndarray
    start: np.ndarray
    """Of the payload."""
    end: np.ndarray
    """As the header declares it, which a snap length may cut."""
    protocol: np.ndarray
    identity: np.ndarray
    position: np.ndarray
    """Of a fragment, in its datagram."""
    more: np.ndarray

    def fragments(self) -> np.ndarray:
        """Which frames are pieces of a UDP datagram."""
        return (self.more | (self.position > 0)) & (self.protocol == UDP) & (self.version > 0)


def peek(data: np.ndarray, at: np.ndarray, dtype: np.dtype | str) -> np.ndarray:
    """`gather`, for places that may lie past the end. The caller discards what those give."""
    size = np.dtype(dtype).itemsize
    if len(data) < size:
        return np.zeros(len(at), dtype)
    return gather(data, np.minimum(at, len(data) - size), dtype)


def locate(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, links: np.ndarray) -> Ip:
    header, ether_type = _past_link(data, starts, ends, links)
    v4 = peek(data, header, _IPV4)
    nibble, size = v4["first"] >> 4, (v4["first"] & 0xF).astype(np.int64) * 4
    untyped = ether_type < 0
    is_v4 = (nibble == 4) & (untyped | (ether_type == _ETHER_IPV4))
    is_v4 &= (size >= _IPV4_BYTES) & (header + size <= ends)
    total, fragment = v4["total"].astype(np.int64), v4["fragment"].astype(np.int64)
    ip = Ip(
        version=is_v4 * np.uint8(4),
        header=header,
        start=header + size,
        end=np.where(total == 0, ends, header + total),  # 0 under segmentation offload
        protocol=v4["protocol"].copy(),
        identity=v4["id"].astype(np.int64),
        position=(fragment & 0x1FFF) * 8,
        more=(fragment & 0x2000) > 0,
    )
    is_v6 = (nibble == 6) & (untyped | (ether_type == _ETHER_IPV6))
    if is_v6.any():
        _add_ipv6(ip, data, np.flatnonzero(is_v6 & (header + _IPV6_BYTES <= ends)), ends)
    return ip


def _past_link(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, links: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where each network header starts, and its EtherType: -1 if there is none, 0 if unknown."""
    header, ether_type = starts.copy(), np.zeros(len(starts), np.int32)
    uniform = len(links) and links.min() == links.max()
    for link in (links[:1] if uniform else np.unique(links)).tolist():
        if link in LINKS:
            rows = slice(None) if uniform else links == link
            place, size = LINKS[link]
            ether_type[rows] = -1 if place is None else peek(data, starts[rows] + place, ">u2")
            header[rows] += size
    tagged = np.flatnonzero(ether_type > _ETHER_IPV4)
    for _ in range(_MAX_NESTING):
        if not len(tagged):
            break
        tagged = tagged[np.isin(ether_type[tagged], _VLAN_TAGS) & (header[tagged] < ends[tagged])]
        ether_type[tagged] = peek(data, header[tagged] + 2, ">u2")
        header[tagged] += 4
    return header, ether_type


def _add_ipv6(ip: Ip, data: np.ndarray, rows: np.ndarray, ends: np.ndarray) -> None:
    header = ip.header[rows]
    length = gather(data, header + 4, ">u2")
    ip.version[rows], ip.position[rows], ip.more[rows] = 6, 0, False
    ip.start[rows] = header + _IPV6_BYTES
    ip.end[rows] = np.where(length == 0, ends[rows], ip.start[rows] + length)
    ip.protocol[rows] = data[header + 6]
    for _ in range(_MAX_NESTING):
        rows = rows[np.isin(ip.protocol[rows], _EXTENSIONS) & (ip.start[rows] + 8 <= ends[rows])]
        if not len(rows):
            break
        at, kind = ip.start[rows], ip.protocol[rows]
        units = data[at + 1].astype(np.int64)
        size = np.where(kind == _AUTHENTICATION, (units + 2) * 4, (units + 1) * 8)
        cut = kind == _FRAGMENT
        fragment = gather(data, at[cut] + 2, ">u2")
        ip.position[rows[cut]], ip.more[rows[cut]] = fragment & 0xFFF8, fragment & 1
        ip.identity[rows[cut]] = gather(data, at[cut] + 4, ">u4")
        ip.start[rows], ip.protocol[rows] = at + np.where(cut, 8, size), data[at]
        rows = rows[~ip.more[rows] & (ip.position[rows] == 0)]


def senders(data: np.ndarray, header: np.ndarray, version: np.ndarray) -> pa.Array:
    """Each packet's source address as text."""
    names: list[str] = []
    codes = np.zeros(len(header), np.int32)
    for number, place, size in ((4, 12, 4), (6, 8, 16)):
        rows = version == number
        if rows.any():
            raw = pa.py_buffer(gather(data, header[rows] + place, f"V{size}").view(np.uint8))
            addresses = pa.Array.from_buffers(pa.binary(size), raw.size // size, [None, raw])
            distinct = addresses.dictionary_encode()
            codes[rows] = distinct.indices.to_numpy() + len(names)
            names += [str(ipaddress.ip_address(one)) for one in distinct.dictionary.to_pylist()]
    return pa.array(names, pa.string()).take(codes)
