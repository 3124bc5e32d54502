"""Labels that are bands of an amount, such as 25-34, 65+, <10k and less than 5 years."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)(?: ?(k|m|million)\b)?")
THOUSANDS = re.compile(r"(?<=[0-9])[,.' ](?=[0-9]{3}(?![0-9]))")
MULTIPLES = {"": 1.0, "k": 1e3, "m": 1e6, "million": 1e6}
DAYS = {"min": 1 / 1440, "hour": 1 / 24, "hr": 1 / 24, "day": 1.0, "week": 7.0, "month": 30.0, "year": 360, "yr": 360}
"""A year is twelve months exactly, so that bands in both units meet."""
PERIOD = re.compile(rf" ?\+? ?({'|'.join(DAYS)})")
BELOW = re.compile(r"[<≤]|\b(?:under|below|less|fewer|younger|lt|up to|at most)\b|未満|以下")
ABOVE = re.compile(r"[>≥+]|-$|\b(?:over|above|more|older|plus|greater|higher|at least|and up)\b|以上")
FILLING = re.compile(rf"\b(?:to|and|or|than|from|between|aged?|old|(?:{'|'.join(DAYS)})\w*)\b|[\W\d]")
NOUGHT = ("none", "never", "zero")
MOST_MEETING = 2 / 3
"""Of neighbouring bands, the share that must meet. Ranges of a classification's codes, such as 31-33, leave gaps."""


class Band(NamedTuple):
    low: float
    high: float
    step: float
    """The unit of its last figure: a band that starts this much higher leaves no gap."""
    subject: str
    """Its other words."""


def banded_order(labels: Sequence[str]) -> list[int]:
    """The places of the labels that are bands, lowest first. None, unless they are of one thing and do not overlap."""
    bands = {place: band for place, label in enumerate(labels) if (band := _band(label))}
    order = sorted(bands, key=bands.__getitem__)
    pairs = list(pairwise(bands[place] for place in order))
    if all(band.low == band.high for band in bands.values()) or len({band.subject for band in bands.values()}) > 2:
        return []
    if any(upper.low < lower.high or lower[:2] == upper[:2] for lower, upper in pairs):
        return []
    meeting = sum(upper.low - lower.high <= max(lower.step, upper.step) * 1.001 for lower, upper in pairs)
    return order if meeting >= MOST_MEETING * len(pairs) else []


def _band(label: str) -> Band | None:
    text = THOUSANDS.sub("", label.lower().replace("_", " ")).strip()
    if text in NOUGHT:
        return Band(0, 0, 1, "")
    found = list(NUMBER.finditer(text))
    if not 1 <= len(found) <= 2:
        return None
    # In `10-20k` and `1-2 years`, the first figure takes the unit of the second.
    step, own = _unit(text, found[-1]) or 1.0, _unit(text, found[0])
    high = float(found[-1][1]) * step
    low = float(found[0][1]) * (own or step)
    low = float(found[0][1]) if low > high and not own else low  # as in `500-1k`
    subject = FILLING.sub("", ABOVE.sub("", BELOW.sub("", NUMBER.sub(" ", text))))
    if len(found) == 2:
        return Band(low, high, step, subject) if low < high else None
    if BELOW.search(text):
        return Band(-math.inf, high, step, subject)
    return Band(low, math.inf if ABOVE.search(text) else high, step, subject)


def _unit(text: str, number: re.Match[str]) -> float | None:
    period = PERIOD.match(text, number.end())
    return MULTIPLES[number[2]] if number[2] else DAYS[period[1]] if period else None
