"""The parts of a spec that say when it runs and who hears of it. No change to them calls for a new release."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator, model_validator

from .section import Section

CRON_FIELDS = 5


class Schedule(Section):
    cron: str
    """Minute, hour, day of the month, month and day of the week: `0 6 * * MON`."""
    timezone: str = "UTC"
    """Such as Europe/Paris."""

    @model_validator(mode="before")
    @classmethod
    def _from_cron(cls, content: Any) -> Any:
        return {"cron": content} if isinstance(content, str) else content

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, text: str) -> str:
        if len(text.split()) != CRON_FIELDS:
            raise ValueError("give five fields: minute, hour, day of the month, month and day of the week")
        try:
            CronSim(text, datetime.now(UTC))
        except CronSimError as error:
            raise ValueError(f"{str(error).lower()}; '0 6 * * MON' is every Monday at six") from None
        return " ".join(text.split())

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        if name not in available_timezones():
            raise ValueError("not a time zone; give a region and a city, such as Europe/Paris")
        return name


class NewData(Section):
    watch: bool = True
    """Under `serve`, a new or changed source file starts a run."""
    settle_seconds: float = Field(default=5, ge=1, le=3600)
    """How long the files must have stood still to count as complete. Raise it for copies that stall."""


class Editions(Section):
    """How far an edition may differ from the last accepted one. Sampling error is allowed on top."""

    rows: float = Field(default=0.2, gt=0, le=10)
    """The relative change in the number of rows."""
    empty_share: float = Field(default=0.1, gt=0, le=1)
    """The change in a column's share of empty cells, or of zeros and special codes."""
    level_share: float = Field(default=0.05, gt=0, le=1)
    """The share of rows in new levels or beyond the old range, and the share of a level that may vanish."""
    shift: float = Field(default=0.15, gt=0, le=1)
    """The share of rows that may move past a quartile, or into other levels."""
    inflation: float = Field(default=0.1, ge=0, le=10)
    """The relative change in a quartile that is not drift, as far as it stays under the interquartile range."""
    may_change: list[str] = []
    """Columns that differ in every edition, such as the wave."""
    keep_release: bool = True
    """The standing release is kept for as long as it describes a new edition as well as a new draw would."""
    carry_over: bool = True
    """A new release takes from the standing one the rows that still fit the data. Otherwise all are drawn anew."""
