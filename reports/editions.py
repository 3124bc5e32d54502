"""The internal report of a run that drift in the data has stopped. It is confidential."""

from ..measures.drift.comparison import EditionChanges
from ..measures.drift.profile import EditionProfile
from .pages import render

MOST_LEVELS = 12
"""Those whose shares changed most. A longer table would hide them."""


def edition_report(
    title: str, run: str, baseline: str, before: EditionProfile, now: EditionProfile, comparison: EditionChanges
) -> str:
    tables = {found.column: _side_by_side(found.column, before, now) for found in comparison.drifts if found.column}
    return render("edition.html", title=title, run=run, baseline=baseline, comparison=comparison, tables=tables)


def _side_by_side(name: str, before: EditionProfile, now: EditionProfile) -> list[list[str]]:
    old, new = before.columns[name], now.columns[name]
    rows = [["empty", f"{1 - old.filled / before.rows:.1%}", f"{1 - new.filled / now.rows:.1%}"]]
    shares = {
        level: (old.levels.get(level, 0) / before.rows, new.levels.get(level, 0) / now.rows)
        for level in {**old.levels, **new.levels}
        if not old.is_number  # it has become ordinal since, and no level was counted then
    }
    for level in sorted(shares, key=lambda level: -abs(shares[level][0] - shares[level][1]))[:MOST_LEVELS]:
        rows.append([f"level {level}", *(f"{share:.1%}" for share in shares[level])])
    if old.percentiles and new.percentiles:
        rows.append(["amounts other than zero", f"{old.amounts / before.rows:.1%}", f"{new.amounts / now.rows:.1%}"])
        rows += [
            [f"percentile {rank} of those", *(f"{one.percentiles[rank]:,.10g}" for one in (old, new))]
            for rank in (5, 25, 50, 75, 95)
        ]
    return rows
