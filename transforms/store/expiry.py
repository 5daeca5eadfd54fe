"""Which of a store's earlier outputs it keeps."""

from __future__ import annotations

from transforms.store.manifest import Earlier, Keep, Manifest


def replaced(old: Manifest, superseded: bool) -> Earlier:
    """The record of an output that a newer one replaces.

    It is `superseded` if the newer one contains it, or is the next round of a live run.
    """
    keep: Keep = "briefly" if superseded and old.output_version > 1 else "until told"
    if old.kind in ("journal", "delta"):
        keep = "always"
    return Earlier(id=old.id, files=old.output_paths(), keep=keep)


def kept(earlier: list[Earlier], keep_outputs: int | None) -> list[Earlier]:
    """By default the last one stays too, since a consumer may still be reading it."""
    if keep_outputs is None:
        return [out for out in earlier if out.keep != "briefly" or out is earlier[-1]]
    first = len(earlier) + 1 - keep_outputs
    return [out for n, out in enumerate(earlier) if out.keep == "always" or n >= first]
