"""The inputs that are measured. Each exercise is written once, by pipelines.sample."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import FOLDER, command, once


def made(name: str, make: Callable[[], bytes]) -> Path:
    """In another process, since a command's peak memory counts that of the one that forked it."""
    path = FOLDER / f"limit-{name}"
    FOLDER.mkdir(parents=True, exist_ok=True)
    process = multiprocessing.get_context("fork").Process(target=lambda: path.write_bytes(make()))
    process.start()
    process.join()
    assert process.exitcode == 0
    return path


def exercise(ending: str = "", /, **options: object) -> Path:
    name = "-".join(f"{key}{value}".replace(",", "+") for key, value in options.items())
    path, done = FOLDER / (name + ending), FOLDER / f".{name}{ending}.done"
    if not done.exists():
        flags = [f"--{key}={value}" for key, value in options.items()]
        once(command("sample", "--output", path, "--overwrite", *flags))
        done.touch()
    return path


def pdus(scale: float = 1) -> Path:
    """About 2M PDUs of eleven types, at scale 1."""
    return exercise(".pcap", entities=500, origins=16, duration=3600 * scale)


def frames(scale: float = 1, chunks: int = 100) -> Path:
    """6M components from 4 origins that overlap in time, at scale 1."""
    chunks = round(chunks * scale)
    return exercise(payloads="frames", entities=200, duration=10_000 * scale, chunks=chunks)
