"""What the benchmarks of limits share: making a large input, and finding its costliest job."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from pathlib import Path

from google.protobuf.message import Message

from benchmarks.measure import FOLDER, OUT, Line, clear, command, once, timed
from protos.capture_pb2 import DataPacket, DataPacketBundle


def made(name: str, make: Callable[[], bytes]) -> Path:
    """In another process, since a command's peak memory counts that of the one that forked it."""
    path = FOLDER / f"limit-{name}"
    FOLDER.mkdir(parents=True, exist_ok=True)
    process = multiprocessing.get_context("fork").Process(target=lambda: path.write_bytes(make()))
    process.start()
    process.join()
    assert process.exitcode == 0
    return path


def _line(source: Path, job: str) -> Line:
    """A job is a command or a target, and then the output's ending."""
    name, _, ending = job.partition(".")
    output = ("--output", OUT / f"out.{ending}") if ending else ()
    if name.islower():
        return command(name, "--input", source, *output)
    return command("hydrate", "--input", source, "--target_proto_type", name, *output)


def most_memory(what: str, source: Path, jobs: list[str], *flags: object, rejects: int = 0) -> None:
    """Reports the job that takes the most memory."""
    runs = {}
    for job in jobs:
        clear()
        runs[job] = once([*_line(source, job), *flags])
        assert job == "info" or f" {rejects:,} reject" in runs[job].said, runs[job].said
    worst = max(runs, key=lambda job: runs[job].mib)
    timed(f"{what} (the most of {len(jobs)}: {worst})", runs[worst])


def packet_of(payload: Message) -> DataPacket:
    packet = DataPacket(timestamp_unix_ms=1_777_000_000_000, origin_uuid="a")
    packet.payload.Pack(payload)
    return packet


def bundle_of(*packets: DataPacket) -> bytes:
    return DataPacketBundle(packets=packets).SerializeToString()
