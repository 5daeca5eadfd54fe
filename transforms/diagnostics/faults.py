"""Expected failures travel as data, so that one capture's fault stops no other."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from transforms.diagnostics.totals import Diagnostics
from transforms.errors import OUT_OF_MEMORY, SimhydrateError


@contextmanager
def caught(diagnostics: Diagnostics, subject: str) -> Iterator[None]:
    """Ends the block at an expected failure, which is noted. `subject` is a path."""
    try:
        yield
    except SimhydrateError as error:
        diagnostics.errors.append(error)
    except MemoryError:
        diagnostics.errors.append(SimhydrateError(OUT_OF_MEMORY))
    except OSError as error:
        diagnostics.errors.append(explain(error, subject))


def explain(error: OSError, subject: str) -> SimhydrateError:
    cause = error.strerror or str(error).partition("\n")[0]
    where = f" ({error.filename})" if error.filename and error.filename != subject else ""
    return SimhydrateError(
        f"{subject}: {cause}{where}. Check the path, its permissions and the free space."
    )
