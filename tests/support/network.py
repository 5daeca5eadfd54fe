"""Ethernet frames, and pcap and pcapng files of them as lists of records, written with struct."""

import struct

from tests.support.captures import START

ARP = bytes([255] * 6 + [2] * 6) + b"\x08\x06\0\1\x08\0\6\4\0\1" + bytes(38)


def ip(payload, protocol=17, identity=0, fragment=0):
    fields = 0x45, 20 + len(payload), identity, fragment, 64, protocol, 0x0A000001, 0x0A0000FF
    return struct.pack(">BxHHHBB2xII", *fields) + payload


def udp(data):
    return struct.pack(">HHHxx", 3000, 3000, 8 + len(data)) + data


def ethernet(packet, vlan=False):
    return (bytes([255] * 6 + [2] * 6) + b"\x81\0\0\5" * vlan + b"\x08\0" + packet).ljust(60, b"\0")


def frame(data):
    return ethernet(ip(udp(data)))


def pcap(frames, order="<", link=1, snap=1 << 18):
    records = [struct.pack(order + "IHH8xII", 0xA1B2C3D4, 2, 4, snap, link)]
    for n, data in enumerate(frames):
        seconds, ms = divmod(START + n, 1000)
        lengths = min(len(data), snap), len(data)
        records.append(struct.pack(order + "4I", seconds, 1000 * ms, *lengths) + data[:snap])
    return records


def pcapng(frames, order="<", link=1, snap=1 << 18):
    def block(kind, body):
        length = struct.pack(order + "I", len(body) + -len(body) % 4 + 12)
        return struct.pack(order + "I", kind) + length + body + bytes(-len(body) % 4) + length

    blocks = [
        block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1)),
        block(1, struct.pack(order + "HHI", link, 0, snap)),
    ]
    for n, data in enumerate(frames):
        fields = 0, *divmod(1000 * (START + n), 1 << 32), min(len(data), snap), len(data)
        blocks.append(block(6, struct.pack(order + "5I", *fields) + data[:snap]))
    return blocks
