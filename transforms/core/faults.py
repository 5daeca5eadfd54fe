"""Expected failures travel as data, so that one capture's fault stops no other."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from transforms.core.errors import OUT_OF_MEMORY, SimhydrateError
from transforms.core.tally import Tally


@contextmanager
def caught(tally: Tally, subject: str) -> Iterator[None]:
    """Ends the block at an expected failure, which goes to the tally. `subject` is a path."""
    try:
        yield
    except SimhydrateError as error:
        tally.errors.append(error)
    except MemoryError:
        tally.errors.append(SimhydrateError(OUT_OF_MEMORY))
    except OSError as error:
        tally.errors.append(explain(error, subject))


def explain(error: OSError, subject: str) -> SimhydrateError:
    cause = error.strerror or str(error).partition("\n")[0]
    where = f" ({error.filename})" if error.filename and error.filename != subject else ""
    return SimhydrateError(
        f"{subject}: {cause}{where}. Check the path, its permissions and the free space."
    )
