"""Dates and times as people write them. Each is respelt in ISO form first, so that one strict parser reads them all."""

import polars as pl

from ..spec.source import Source
from .numbers import narrow

MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {name[:end]: str(number) for number, name in enumerate(MONTHS.split(), 1) for end in (3, 4, None)}
ISO = {"date": (pl.Date, "%Y-%m-%d", 10), "datetime": (pl.Datetime("us"), "%Y-%m-%d %H:%M:%S", 19)}
CLOCK = (
    r"(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2})(?P<part>[.,][0-9]+)?)?)"
    r" ?(?P<half>am|pm)? ?(?P<zone>z|utc|[+-][0-9]{2}(?::?[0-9]{2})?)?"
)
YEAR, SHORT_YEAR = "(?P<year>[0-9]{4})", "(?P<year>[0-9]{4}|[0-9]{2})"
DAY, MONTH, MONTH_NAME = "(?P<day>[0-9]{1,2})", "(?P<month>[0-9]{1,2})", r"(?P<month>[a-z]{3,9})\.?"
UNAMBIGUOUS = [
    f"{YEAR}[-/.年] ?{MONTH}[-/.月] ?{DAY}日?",
    f"{DAY}[-/. ]*{MONTH_NAME}[-/, ]*{SHORT_YEAR}",
    f"{MONTH_NAME} {DAY},? {YEAR}",
]
BY_ORDER = {"day-first": f"{DAY}[-/.]{MONTH}[-/.]{SHORT_YEAR}", "month-first": f"{MONTH}[-/.]{DAY}[-/.]{SHORT_YEAR}"}


def read_temporal(cells: pl.Series, kind: str, source: Source, spelling: str | None = None) -> pl.Series:
    """Date, Datetime or Time by `kind`, null where a cell is none. A time with an offset is moved to UTC."""
    if kind in ISO and not spelling:
        dtype, layout, length = ISO[kind]
        if (cells.str.len_bytes() == length).all() and cells.str.contains("^[0-9]{4}-").all():
            values = cells.str.strptime(dtype, layout, strict=False, cache=False)
            if values.null_count() == cells.null_count():
                return values
    distinct = cells.drop_nulls().unique()
    text = narrow(distinct)
    if kind == "time":
        values = text.str.to_time(spelling, strict=False) if spelling else _times(text)
    else:
        values = text.str.to_datetime(spelling, time_unit="us", strict=False) if spelling else _datetimes(text, source)
        values = values.dt.replace_time_zone(None)
    if kind == "date":
        values = values.dt.date().set((values != values.dt.truncate("1d")).fill_null(False), None)
    if distinct.is_empty():
        return cells.cast(values.dtype, strict=False)
    return cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)


def _datetimes(text: pl.Series, source: Source) -> pl.Series:
    read = pl.repeat(None, len(text), dtype=pl.Datetime("us"), eager=True)
    for pattern in [*UNAMBIGUOUS, *([BY_ORDER[source.date_order]] if source.date_order else [])]:
        if not read.has_nulls():
            break
        parts = text.str.to_lowercase().str.extract_groups(f"^{pattern}(?:[t :,]+{CLOCK})?$").struct.unnest()
        year, first = pl.col("year").cast(pl.Int32), source.first_year
        year = pl.when(pl.col("year").str.len_bytes() == 4).then(year).otherwise(first and first + (year - first) % 100)
        iso = pl.format("{}-{}-{} {}", year, pl.col("month").replace(MONTH_NUMBERS), "day", _clock())
        local = iso.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        read = read.fill_null(parts.select(local - _offset()).to_series())
    return read


def _times(text: pl.Series) -> pl.Series:
    text = text.str.to_lowercase().str.replace(r"^([0-9]{1,2})\.([0-9]{2})\.([0-9]{2})$", "${1}:${2}:${3}")
    parts = text.str.extract_groups(f"^{CLOCK}$").struct.unnest()
    is_time = pl.col("hour").is_not_null() & pl.col("zone").is_null()
    return parts.select(pl.when(is_time).then(_clock().str.to_time("%H:%M:%S%.f", strict=False))).to_series()


def _clock() -> pl.Expr:
    hour, half = pl.col("hour").cast(pl.Int32).fill_null(0), pl.col("half")
    hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "pm").cast(pl.Int32))
    part = pl.col("part").str.replace(",", ".").fill_null("")
    return pl.format("{}:{}:{}{}", hour, pl.col("minute").fill_null("00"), pl.col("second").fill_null("00"), part)


def _offset() -> pl.Expr:
    digits = pl.col("zone").str.replace_all("[^0-9]", "").str.pad_end(4, "0").cast(pl.Int32).fill_null(0)
    sign = pl.when(pl.col("zone").str.starts_with("-")).then(-1).otherwise(1)
    return pl.duration(minutes=sign * (digits // 100 * 60 + digits % 100), time_unit="us")
