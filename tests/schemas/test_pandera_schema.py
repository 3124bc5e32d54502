from datetime import date, datetime, time
from decimal import Decimal

import polars as pl
import pytest

from synthgate.schemas.spec.columns import Column
from synthgate.schemas.validation.pandera_schema import violations


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        (Column(type="integer"), ["7", "secret"]),
        (Column(type="integer", min=0), ["7", "secret"]),
        (Column(type="number", max=9), [None, date(2020, 1, 1)]),
        (Column(type="date"), [None, "2020-01-01"]),
        (Column(type="datetime"), [None, "secret"]),
        (Column(type="time"), [None, "secret"]),
        (Column(type="category", levels=["a"]), [None, ["secret"]]),
    ],
)
def test_a_wrongly_typed_column_is_refused_and_no_cell_is_quoted(column, cells):
    table, columns = pl.DataFrame({"x": cells, "y": [-1, 1]}), {"x": column, "y": Column(type="integer", min=0)}
    mistyped, other = violations(table, columns)
    assert mistyped == f"x, row 2: not of type {column.type}. Convert the column, or correct its `type`."
    assert other.startswith("y, row 1: below its min")


CODES = pl.Series(["1", "2"])
NUMBERS = [CODES.cast(dtype) for dtype in (pl.UInt8, pl.Int64, pl.Float32, pl.String)]
NUMBERS += [pl.Series([Decimal("1.5")]), pl.Series([1.5]), pl.Series([True]), pl.Series([None])]
DAYS = [pl.Series([date(2020, 1, 1)]), pl.Series([datetime(2020, 1, 1)]).dt.replace_time_zone("Asia/Tokyo")]


@pytest.mark.parametrize(
    ("kind", "kept"),
    [
        ("integer", NUMBERS),
        ("number", NUMBERS),
        ("category", [*NUMBERS, *DAYS, CODES.cast(pl.Categorical), CODES.cast(pl.Enum(CODES))]),
        ("date", DAYS),
        ("datetime", DAYS),
        ("time", [pl.Series([time(8)]), pl.Series([None], dtype=pl.String)]),
    ],
)
def test_typed_files_and_other_programs_keep_their_own_dtypes(kind, kept):
    for cells in kept:
        assert violations(cells.to_frame("x"), {"x": Column(type=kind)}) == []
