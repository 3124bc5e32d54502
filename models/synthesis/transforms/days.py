"""Where a day lies in the calendar. Days are counted from 1970, as dates are encoded.

A day's kind is a number: 0 to 6 for an ordinary weekday, from Monday; MONTHLY + d for day d of any month; and
YEARLY + 100 m + d for day d of month m, from 0. The last of a month counts as its 31st.
"""

import numpy as np

from ....core.encoding import Indices, Mask, Vector

MONTHLY, YEARLY = 100, 10_000
LAST = 31
PEAK, SIGNIFICANT = 2, 5
"""A day stands out if it is so many times as common as the days around it, and by so many standard errors."""
RECURRENCES = 3
"""In fewer months or years, it is a busy day and no rule of the calendar."""
UNEVEN = 20
"""Pearson's chi-squared that seven equally likely classes pass three times in a thousand."""


def weekday(days: Vector) -> Indices:
    return ((days + 3) % 7).astype(np.intp)


def month_of(days: Vector) -> Indices:
    return days.astype(np.int64).astype("datetime64[D]").astype("datetime64[M]").astype(np.intp)


def first_of(months: Indices) -> Vector:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64).astype(float)


def as_digits(days: Vector) -> Vector:
    """Such as 20240229. NaN stays NaN."""
    whole = np.floor(np.nan_to_num(days))
    months = month_of(whole)
    digits = (1970 + months // 12) * 10_000 + (months % 12 + 1) * 100 + whole - first_of(months) + 1
    return np.where(np.isnan(days), np.nan, digits)


def once_per_unit(values: Vector, units: Indices) -> Vector:
    """A household's one interview is one piece of evidence, however many rows repeat it."""
    order = np.lexsort((values, units))
    return values[order][np.r_[True, (np.diff(values[order]) != 0) | (np.diff(units[order]) != 0)]]


def is_uneven(classes: Indices) -> bool:
    """Of classes 0 to 6. The last two, a weekend, are also tested together, which finds a mild dip sooner."""
    counts, expected = np.bincount(classes, minlength=7), max(len(classes), 1) / 7
    weekend = (counts[5:].sum() - 2 * expected) ** 2 / (2 * expected * 5 / 7)
    return bool(((counts - expected) ** 2 / expected).sum() > UNEVEN or weekend > UNEVEN / 2)


def find_peaks(days: Vector) -> Indices:
    """The kinds of day on which dates pile up, such as 1 January or the last of the month."""
    days, counts = np.unique(days, return_counts=True)
    peaks: list[int] = []
    for kind_of in (_yearly, _monthly):
        kinds = kind_of(days)
        totals = np.bincount(kinds, counts)
        # Against the days just around it, and a week away, so that neither a season nor a weekday passes for a peak.
        near, week_away = (
            np.mean([np.bincount(kind_of(days + shift), counts, 2 * YEARLY) for shift in shifts], axis=0)
            for shifts in ((-2, -1, 1, 2), (-7, 7))
        )
        for kind in np.flatnonzero(np.bincount(kinds) >= RECURRENCES).tolist():
            # Nor may 1 March, where every month has its peak on the first.
            other_months = (totals[YEARLY + kind % 100 :: 100].sum() - totals[kind]) / 11
            usual = max(near[kind], week_away[kind], other_months)
            # One busy day, or one code for "not yet", must not carry its kind.
            recurring = totals[kind] - counts[kinds == kind].max() + np.median(counts[kinds == kind])
            if recurring >= PEAK * usual and recurring - usual >= SIGNIFICANT * np.sqrt(usual + 1):
                peaks.append(kind)
        days, counts = days[~np.isin(kinds, peaks)], counts[~np.isin(kinds, peaks)]
    return np.array(peaks, dtype=np.intp)


def kinds_of(days: Vector, peaks: Indices) -> Indices:
    if not len(peaks):
        return weekday(days)
    yearly, monthly = _yearly(days), _monthly(days)
    return np.select([np.isin(yearly, peaks), np.isin(monthly, peaks)], [yearly, monthly], weekday(days))


def day_of_kind(kinds: Indices, days: Vector, later: int = 0) -> Vector:
    """The day of each kind in the week, month or year of each day, or so many of those later."""
    months = month_of(days)
    months = np.where(kinds >= YEARLY, (months // 12 + later) * 12 + (kinds - YEARLY) // 100, months + later)
    in_month = np.minimum(first_of(months) + kinds % 100, first_of(months + 1)) - 1
    return np.where(kinds < MONTHLY, days - weekday(days) + kinds + 7 * later, in_month)


def is_peak(kinds: Indices) -> Mask:
    return kinds >= MONTHLY


def _monthly(days: Vector) -> Indices:
    months = month_of(days)
    return MONTHLY + np.where(days + 1 == first_of(months + 1), LAST, days - first_of(months) + 1).astype(np.intp)


def _yearly(days: Vector) -> Indices:
    return YEARLY + 100 * (month_of(days) % 12) + _monthly(days) - MONTHLY
