"""Numbers as people write them. Each spelling is matched in full, so that nothing is rounded or half read."""

from typing import Literal

import polars as pl

Mark = Literal["point", "comma"]

FULL_WIDTH = dict(
    zip("０１２３４５６７８９．，＋－−／：\u00a0\u202f\u2009\u3000’", "0123456789.,+--/:    '", strict=True)
)
EXPONENT = r"(?:[eE][+-]?[0-9]+)?"


def narrow(cells: pl.Series) -> pl.Series:
    """Full-width digits and typographic signs and spaces as their ASCII forms."""
    return cells.str.replace_many(FULL_WIDTH).str.strip_chars()


def plain_numbers(cells: pl.Series, mark: Mark | None) -> pl.Series:
    """Each cell respelt like -1234.5, or null if it is no number. With no mark known, a comma is never guessed at."""
    decimal, grouping = {"point": (r"\.", "[, ']"), "comma": (",", "[. ']"), None: (r"\.", "[ ']")}[mark]
    # (12), 12- and the Japanese ▲12 are how accounts write a negative.
    text = narrow(cells).str.replace(r"^(?:\(([0-9][^()]*)\)|([0-9][^-]*)-|[▲△] ?(.+))$", "-${1}${2}${3}")
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+)"
    fits = text.str.contains(rf"^[+-]?(?:{whole}(?:{decimal}[0-9]*)?|{decimal}[0-9]+){EXPONENT}$")
    return text.str.replace_all(grouping, "").str.replace(",", ".", literal=True).set(~fits.fill_null(False), None)


def read_numbers(cells: pl.Series, mark: Mark | None, whole: bool) -> pl.Series:
    """Int64 or Float64, null where a cell is no such number. Only the cells that need it take the slow road."""
    numbers = cells.cast(pl.Int64 if whole else pl.Float64, strict=False)
    if mark == "comma" and not whole:
        numbers = numbers.set(cells.str.contains(".", literal=True).fill_null(False), None)
    if numbers.null_count() > cells.null_count():
        rows = (numbers.is_null() & cells.is_not_null()).arg_true()
        odd = cells.gather(rows)
        spellings = odd.unique()
        plain = plain_numbers(spellings, mark)
        values = _whole_numbers(plain) if whole else plain.cast(pl.Float64, strict=False)
        numbers = numbers.scatter(rows, odd.replace_strict(spellings, values, return_dtype=numbers.dtype))
    return finite(numbers)


def finite(cells: pl.Series) -> pl.Series:
    return cells.set(~cells.is_finite().fill_null(True), None) if cells.dtype.is_float() else cells


def is_whole(cells: pl.Series) -> bool:
    return cells.dtype.is_integer() or (cells.dtype.is_float() and bool((cells == cells.round()).all()))


def _whole_numbers(plain: pl.Series) -> pl.Series:
    exact = plain.str.replace(r"\.0*$", "").cast(pl.Int64, strict=False)
    floats = plain.cast(pl.Float64, strict=False)
    is_exact = (floats == floats.round()) & (floats.abs() < 2**53) & plain.str.contains("[eE]")
    return exact.fill_null(floats.set(~is_exact.fill_null(False), None).cast(pl.Int64))
