"""Starts a command as usual, but in pieces so small that the sample keeps several processes busy.

    python -m tests.support.in_pieces LOG FAULT COMMAND ARGUMENTS...

LOG gets the process and "tape" or "file" for each part, and first "helper" if a helper took it.
"""

import errno
import os
import signal
import sys
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from pipelines.cli import tuning

PARENT = os.getpid()


def fill_the_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def kill_the_parent():
    os.kill(PARENT, signal.SIGKILL)
    time.sleep(600)


FAULTS = {
    "none": int,
    "full": fill_the_disk,
    "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "orphaned": kill_the_parent,
    "interrupted": lambda: (os.killpg(PARENT, signal.SIGINT), time.sleep(600)),
    "terminated": lambda: (os.kill(PARENT, signal.SIGTERM), time.sleep(600)),
    "starved": lambda: bytearray(1 << 60),
}
"""What befalls a helper as it writes a part."""


def shrink(log, fault):
    from transforms.columns import rows
    from transforms.core import tapes
    from transforms.fold import buckets
    from transforms.steps import reading
    from transforms.tables import slices
    from transforms.targets.pdu import PduTarget

    settings_for, write = reading.settings_for, tapes.Turn.write
    reading.settings_for = lambda options: replace(settings_for(options), batch_bytes=300_000)
    rows.Target.slice_bytes = PduTarget.slice_bytes = 100_000
    slices.SORTED_CHUNK_BYTES = 30_000
    buckets.MIN_ROWS, buckets.ROWS_PER_RUN = 2500, 1

    if fault is FAULTS["killed"]:
        tapes.PATIENCE_SECONDS = 0.5

    def logged(turn, size, writer):
        shared, helped = turn.tape is not None, Path(f"{log}.helped")
        if os.getpid() != PARENT:
            helped.touch()
            with open(log, "a") as lines:
                print(os.getpid(), "helper", file=lines)
            fault()
        deadline = time.monotonic() + 60
        while shared and not helped.exists() and time.monotonic() < deadline:
            time.sleep(0.001)
        span = write(turn, size, writer)
        with open(log, "a") as lines:
            print(os.getpid(), "tape" if span.path.endswith(".tape") else "file", file=lines)
        return span

    tapes.Turn.write = logged


if __name__ == "__main__":
    log, fault, command, *arguments = sys.argv[1:]
    tuning.tune(on_beam=True)
    tuning.skip_unused_extras(arguments)
    shrink(log, FAULTS[fault])
    import_module(f"pipelines.{command}").COMMAND.start(arguments)
