"""The release in force, and how far the data have moved since it was made."""

from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Movement:
    """What has changed between two editions by more than a new sample's error. It names columns, and no value."""

    totals: list[str] = field(default_factory=list)
    """In words, such as the number of rows."""
    columns: list[str] = field(default_factory=list)
    pairs: list[tuple[str, str]] = field(default_factory=list)
    regressions: list[str] = field(default_factory=list)
    mean_square: float = 0
    """Of the changes in the columns' shares, in standard errors. A new sample's error has one of 1."""

    @property
    def reasons(self) -> list[str]:
        """Empty if a file of the one edition describes the other as well."""
        found = [
            *self.totals,
            *(f"the distribution of {name}" for name in self.columns),
            *(f"the relation between {first} and {second}" for first, second in self.pairs),
            *(f"the coefficients of {formula}" for formula in self.regressions),
        ]
        return found or ["the columns' distributions, taken together"] * (self.mean_square > 1)


@dataclass(frozen=True)
class StandingFile:
    """One fit of the release in force, whose rows a new file may carry over."""

    rows: pl.DataFrame
    """As they were drawn, before any weight was scaled."""
    turnover: float
    """The share of the new edition's rows that are of people who came since."""
    columns: list[str]
    pairs: list[tuple[str, str]]
    """The distributions and relations that must be those of the new edition in detail."""
