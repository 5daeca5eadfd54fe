"""How many local workers are worth starting."""

import os

MAX_WORKERS = 8
"""Each holds a few batches in memory, so this bounds what a large machine uses unasked."""


def cores() -> int:
    """Those that this process may use, up to MAX_WORKERS."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, MAX_WORKERS)
