"""The time column of an upload: dates in their many spellings, clock times and plain numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from transforms.errors import SimhydrateError
from transforms.uploads import names
from transforms.uploads.cells import BLOCK_ROWS

DAY_US = 86_400_000_000

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = (
    r"(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:[.,:](?<fraction>[0-9]+))?)?"
    r"\s*(?:(?<half>[ap])\.?m\.?)?"
    r"\s*(?<zone>z|utc|gmt)?(?:(?<sign>[-+])(?<zone_hour>[0-9]{1,2}):?(?<zone_minute>[0-9]{2})?)?"
)
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
    r"(?<a>[0-9]{1,4}|[a-z]{3,9})(?<mark>[-/.\s])\s*(?<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"[-/.,\s]+(?<c>[0-9]{1,4})"
)
_MOMENT = rf"^(?:{_DATE}(?:[t_,\s]+|$))?(?:{_CLOCK})?$"
_COMPACT = (
    r"^([12][0-9]{3})([01][0-9])([0-3][0-9])[t_ ]?([0-2][0-9])([0-5][0-9])([0-5][0-9])(\D.*)?$"
)

_SPREADSHEET_EPOCH = 25_569  # 1970-01-01 as a spreadsheet's day number
_UNIX_SECONDS = 1e8  # 1973. Smaller numbers count from the recording's own start.


class AmbiguousDates(SimhydrateError):
    """Day and month could be either way round."""


@dataclass(frozen=True)
class Times:
    """A time column, read."""

    name: str
    microseconds: pl.Series
    """Null where a cell is no time."""
    cells: pa.ChunkedArray
    """As typed."""
    respelt: pa.ChunkedArray | None
    """With dates and clock times as in ISO 8601. None if that changes no cell."""
    dated: bool
    """Whether it counts from 1970, and not from midnight or from the recording's start."""
    clock: bool = False
    """Whether it holds times of day alone."""


class _Convention(NamedTuple):
    """What only the whole column can tell about any one of its cells."""

    order: str
    dated: bool


def read_times(name: str, cells: pa.ChunkedArray, date_order: str | None = None) -> Times:
    """Reads a column as whichever of moments and numbers most of its cells are."""
    moments = _moments(name, cells, date_order)
    if moments.microseconds.null_count() == cells.null_count:
        return moments
    return min(moments, _numbers(name, cells), key=lambda times: times.microseconds.null_count())


def _blocks(cells: pa.ChunkedArray) -> Iterator[pl.Series]:
    """Taking a cell apart needs hundreds of bytes, so only some are read at a time."""
    for start in range(0, max(len(cells), 1), BLOCK_ROWS):
        yield pl.Series(cells.slice(start, BLOCK_ROWS).combine_chunks())


def across_midnight(microseconds: pl.Series) -> pl.Series:
    """Times of day, counted on into the next day wherever they step back by over half a day."""
    counted, last, days = [microseconds.clear()], microseconds.clear(1), 0
    for start in range(0, len(microseconds), BLOCK_ROWS):
        block = microseconds.slice(start, BLOCK_ROWS)
        filled = pl.concat([last, block]).forward_fill()
        steps_back = (filled.diff().slice(1) < -DAY_US // 2).fill_null(False)
        passed = steps_back.cum_sum().cast(pl.Int64) + days
        last, days = filled.tail(1), passed[-1]
        counted.append(block + passed * DAY_US if days else block)
    return pl.concat(counted)


def _numbers(name: str, cells: pa.ChunkedArray) -> Times:
    pointed = (block.str.replace(",", ".", literal=True) for block in _blocks(cells))
    values = [block.cast(pl.Float64, strict=False) for block in pointed]
    typical = pl.concat(v.filter(v.is_finite()).abs() for v in values).quantile(0.5) or 0.0
    unit, epoch = names.unit_microseconds(name), 0
    if unit is None and names.is_date_name(name) and 20_000 < typical < 80_000:
        unit, epoch = DAY_US, _SPREADSHEET_EPOCH
        typical -= epoch
    # Unix times in s, ms, µs and ns are a thousand times apart, so their size tells the unit.
    unit = unit or next((u for u in (1e-3, 1.0, 1e3) if typical * u >= _UNIX_SECONDS * 1e6), 1e6)
    microseconds = pl.concat(
        ((v - epoch) * unit).round().cast(pl.Int64, strict=False) for v in values
    )
    return Times(name, microseconds, cells, None, typical * unit >= _UNIX_SECONDS * 1e6)


def _moments(name: str, cells: pa.ChunkedArray, date_order: str | None) -> Times:
    """The first rows nearly always show the convention. If they mislead, all are read again."""
    first = _readings(_parts(next(_blocks(cells[:1000]))))
    assumed = _convention(first, date_order or "dmy")
    times, examples = _moments_as(name, cells, assumed)
    found = _convention(examples, date_order)
    return times if found == assumed else _moments_as(name, cells, found)[0]


def _moments_as(
    name: str, cells: pa.ChunkedArray, convention: _Convention
) -> tuple[Times, pl.DataFrame]:
    """Also gives readings that show the column's convention as well as all of them would."""
    microseconds: list[pl.Series] = []
    texts: list[pa.Array] = []
    examples, changed = [], False
    for block in _blocks(cells):
        parts = _parts(block)
        readings = _readings(parts)
        examples.append(_examples(readings))
        parts = _timed(
            parts.with_columns(date=_dates(readings, convention.order)), convention.dated
        )
        text = parts.select(pl.when(pl.col("us").is_not_null()).then(_iso()).otherwise("cell"))
        same = text.to_series().equals(block)
        own = cells.slice(len(microseconds) * BLOCK_ROWS, len(block)).chunks
        texts += own if same else [text.to_series().to_arrow().cast(pa.string())]
        microseconds.append(parts["us"])
        changed |= not same
    respelt = pa.chunked_array(texts) if changed else None
    dated = convention.dated
    return Times(name, pl.concat(microseconds), cells, respelt, dated, not dated), pl.concat(
        examples
    )


def _parts(cells: pl.Series) -> pl.DataFrame:
    plain = cells.str.to_lowercase().str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6$7")
    return plain.str.extract_groups(_MOMENT).struct.unnest().with_columns(cell=cells)


def _timed(parts: pl.DataFrame, dated: bool) -> pl.DataFrame:
    """Adds `time`, and the whole moment as `us`."""
    has_date, has_time = pl.col("a").is_not_null(), pl.col("hour").is_not_null()
    day = pl.col("date").cast(pl.Int64) * DAY_US if dated else pl.when(~has_date).then(0)
    time = pl.when(has_time).then(pl.col("time").cast(pl.Int64) // 1000).when(has_date).then(0)
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    parts = parts.with_columns(time=_time_of_day())
    return parts.with_columns(us=day + time + fraction - _offset_minutes() * 60_000_000)


def _number(group: str) -> pl.Expr:
    return pl.col(group).cast(pl.Int64, strict=False)


def _month_name(group: str) -> pl.Expr:
    months = {name: number for number, name in enumerate(_MONTHS, 1)}
    return pl.col(group).str.head(3).replace_strict(months, default=None, return_dtype=pl.Int64)


def _date(year: str, month: pl.Expr, day: str) -> pl.Expr:
    """Null where there is no such day. Two-digit years run from 1969 to 2068, as in POSIX."""
    given = _number(year)
    full = pl.when(given < 69).then(given + 2000).when(given < 100).then(given + 1900)
    text = pl.concat_str(full.otherwise(given), month, _number(day), separator="-")
    return text.str.to_date("%Y-%m-%d", strict=False)


def _readings(parts: pl.DataFrame) -> pl.DataFrame:
    """Each date where its spelling leaves no doubt, and otherwise read both ways."""
    year_first = pl.col("a").str.contains("^[0-9]{4}$")
    return parts.select(
        "cell",
        "mark",
        sure=pl.when(year_first)
        .then(_date("a", pl.coalesce(_number("b"), _month_name("b")), "c"))
        .otherwise(
            pl.coalesce(_date("c", _month_name("b"), "a"), _date("c", _month_name("a"), "b"))
        ),
        dmy=pl.when(~year_first).then(_date("c", _number("b"), "a")),
        mdy=pl.when(~year_first).then(_date("c", _number("a"), "b")),
    )


def _dates(readings: pl.DataFrame, order: str) -> pl.Series:
    return readings["sure"].fill_null(readings[order])


def _examples(readings: pl.DataFrame) -> pl.DataFrame:
    """The first reading of each kind that `_convention` tells apart."""
    readable = pl.col("sure", "dmy", "mdy").is_not_null()
    kind = pl.struct(readable, differ=pl.col("dmy") != pl.col("mdy"), point=pl.col("mark") == ".")
    # Copied, since a filtered column would keep the text of the whole block alive.
    return pl.DataFrame(
        readings.filter(kind.is_first_distinct()).rows(), readings.schema, orient="row"
    )


def _convention(readings: pl.DataFrame, given: str | None) -> _Convention:
    order = _date_order(readings, given)
    return _Convention(order, _dates(readings, order).is_not_null().any())


def _date_order(readings: pl.DataFrame, given: str | None) -> str:
    """Which of "dmy" and "mdy" a file uses. Its own dates count for more than the option."""
    dmy, mdy = pl.col("dmy"), pl.col("mdy")
    only_dmy = readings.filter(dmy.is_not_null() & mdy.is_null())["cell"]
    only_mdy = readings.filter(mdy.is_not_null() & dmy.is_null())["cell"]
    if only_dmy.is_empty() != only_mdy.is_empty():
        return "mdy" if only_dmy.is_empty() else "dmy"
    if given:
        return given
    if not only_dmy.is_empty():
        raise AmbiguousDates(
            f"{only_dmy[0]!r} has the day first, but {only_mdy[0]!r} has the month first"
        )
    # Those who write dates with points put the day first.
    either = readings.filter((dmy != mdy) & (pl.col("mark") != "."))["cell"]
    if not either.is_empty():
        raise AmbiguousDates(f"{either[0]!r} could have the day or the month first")
    return "dmy"


def _time_of_day() -> pl.Expr:
    afternoon = (pl.col("half") == "p").cast(pl.Int64)
    hour = pl.coalesce(_number("hour") % 12 + 12 * afternoon, _number("hour"))
    text = pl.concat_str(hour, "minute", pl.col("second").fill_null("00"), separator=":")
    return text.str.to_time("%H:%M:%S", strict=False)


def _offset_minutes() -> pl.Expr:
    minutes = _number("zone_hour") * 60 + _number("zone_minute").fill_null(0)
    return pl.when(pl.col("sign") == "-").then(-minutes).otherwise(minutes).fill_null(0)


def _iso() -> pl.Expr:
    """No digit is lost and no zone is made up: the fraction and the offset stay as they were."""
    offset = pl.concat_str(
        "sign",
        pl.col("zone_hour").str.zfill(2),
        pl.lit(":"),
        pl.col("zone_minute").fill_null("00"),
    )
    zoned = pl.col("zone").is_not_null() | pl.col("sign").is_not_null()
    zone = pl.when(_offset_minutes() != 0).then(offset).when(zoned).then(pl.lit("Z"))
    clock = pl.col("time").dt.to_string("%H:%M:%S")
    time = clock + ("." + pl.col("fraction")).fill_null("") + zone.fill_null("")
    return pl.concat_str(pl.col("date").cast(pl.String), time, separator="T", ignore_nulls=True)
