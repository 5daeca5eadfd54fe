"""Settings for the whole process. A command may make them, and a library should not."""

from __future__ import annotations

import atexit
import ctypes
import gc
import logging
import os
import re
import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from typing import NoReturn

from transforms.core.cores import cores

_UNUSED = ("pandas", "pymongo", "apitools")
_UNUSED_BY_BEAM = ("google.auth", "google.api_core", "google.cloud.")

# glibc's mallopt parameters
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3


def tune(on_beam: bool) -> None:
    """Call it before numpy, Polars or Beam is imported."""
    if on_beam:
        gc.disable()  # Searching Beam's imports for cycles takes a third of their time.
        logging.disable(logging.WARNING)  # They also warn of each connector that is not there.
    os.environ.setdefault("POLARS_THP", "1")
    if sys.platform == "linux":  # Arrow then reuses what numpy frees, and the reverse.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # It would spin, and we use none of it.
    os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")  # See can_fork.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        # Each batch's arrays then reuse the last one's pages, instead of faulting in new ones.
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 128 << 20)
        mallopt(_TOP_PAD, 4 << 20)


def skip_unused_extras(argv: Sequence[str]) -> None:
    """Beam imports these if they are installed, which slows its start. A local run needs none."""
    runners = re.findall(r"--runner[= ](\S+)", " ".join(argv))
    if all(runner.lower().startswith("direct") for runner in runners):
        sys.meta_path.insert(0, _Hiding())


class _Hiding(MetaPathFinder):
    """Makes modules look as if they were not installed. Ours import Google's for gs:// paths."""

    def find_spec(self, name: str, *_: object) -> None:
        beam = sys.modules.get("apache_beam")
        importing_beam = beam is not None and not hasattr(beam, "__version__")
        if name in _UNUSED or (importing_beam and name.startswith(_UNUSED_BY_BEAM)):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def share_cores(processes: int) -> None:
    """Call it before Polars is imported, which would start a thread for each core in each."""
    os.environ.setdefault("POLARS_MAX_THREADS", str(max(cores() // processes, 1)))


def imported() -> None:
    """Logs and collects garbage again, but never searches what has been imported so far."""
    logging.disable(logging.NOTSET)
    if not gc.isenabled():
        gc.freeze()
        gc.set_threshold(100_000)  # Many small files make many small objects, and no cycles.
        gc.enable()


def leave(code: int) -> NoReturn:
    """Like sys.exit, but without taking apart Beam's thousand modules, object by object."""
    atexit.register(gc.freeze)
    sys.exit(code)
