"""Decimal commas."""

from __future__ import annotations

import numpy as np
import polars as pl

from transforms.uploads.cells import Cells

_COMMA_NUMBER = (
    r"^[-+−]?(?:[0-9]*|[0-9]{1,3}(?:[. \u00a0\u202f][0-9]{3})+),[0-9]+(?:[eE][-+]?[0-9]+)?$"
)
_THOUSANDS = r"^[-+−]?[1-9][0-9]{0,2},[0-9]{3}$"
_POINT_NUMBER = r"^[-+−]?[0-9]*\.[0-9]+$"
_GROUPED = r"^[-+−]?[1-9][0-9]{0,2}\.[0-9]{3}$"


def decimal_comma_columns(table: Cells) -> np.ndarray | None:
    """A mask of the columns whose commas are all decimal marks.

    None if all the numbers' commas read either way, as in 1,234, and nothing else tells.
    """
    numeric, other = (np.zeros(len(table.names), bool) for _ in range(2))
    certain = False
    for cells, places in table.having(b","):
        numbers = cells.str.contains(_COMMA_NUMBER)
        numeric[places[numbers.to_numpy()]] = True
        other[places[~numbers.to_numpy()]] = True
        certain = certain or not cells.filter(numbers).str.contains(_THOUSANDS).all()
    if certain or not numeric.any():
        return numeric & ~other
    return np.zeros_like(numeric) if _has_decimal_points(table) else None


def _has_decimal_points(table: Cells) -> bool:
    return any(
        (cells.str.contains(_POINT_NUMBER) & ~cells.str.contains(_GROUPED)).any()
        for cells, _ in table.having(b".")
    )


def with_decimal_points(cells: pl.Series) -> pl.Series:
    """Respells 1.234,5 as 1234.5, in columns whose decimal mark is the comma."""
    respelt = cells.str.replace_all(r"[. \u00a0\u202f]", "").str.replace(",", ".", literal=True)
    # Beside 1,5 the cell 1.234 is a thousand and more, and would be misread if it kept its point.
    return respelt.zip_with(cells.str.contains(f"{_COMMA_NUMBER}|{_GROUPED}"), cells)
