"""Where a blocked file's risk lies and what to change, as they are stored. Column names are not confidential."""

from pydantic import BaseModel


class Carriers(BaseModel):
    are_measured: bool = False
    columns: dict[str, float] = {}
    """Those that stand out, each with its share of all that the file's tables show of members. The largest is first."""
    group: str = ""
    """In words, the people who bear far more than their share of that. It quotes levels or amounts."""
    isolated: list[int] = []
    """The isolated records that the file gives away, as places in the training part."""
    large_units: dict[int, int] = {}
    """The units that have far more rows than others: the place of one of them, and their number."""


class Paste(BaseModel):
    where: str
    lines: str
    """YAML, indented as it must stand in the spec. It may hold levels and amounts."""


class Plan(BaseModel):
    """Changes that are made together, to answer every check that a change can answer."""

    steps: list[str]
    pastes: list[Paste]


class Advice(BaseModel):
    carriers: list[str] = []
    """In words. They may quote levels, amounts and ids."""
    plans: list[Plan] = []
    """The recommended one is first."""
    summary: list[str] = []
    """What may be shown outside the vault."""
