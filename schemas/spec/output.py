"""The files of a release."""

from typing import Literal

from pydantic import Field

from .section import Section


class Output(Section):
    formats: list[Literal["csv", "tsv", "parquet", "xlsx", "sav", "dta"]] = Field(
        default=["csv", "parquet"], min_length=1
    )
    """By extension: csv, tsv, parquet, xlsx (Excel), sav (SPSS) or dta (Stata)."""
