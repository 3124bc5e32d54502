"""A synthetic release is masked before anything is learnt, so the model and the gate both see the recoded table."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ...core.columns import Columns
from ...core.errors import InputError
from ..rules.edits import find_edits
from ..spec.columns import BLANK, Column
from ..spec.masking import Masking, Masks
from .columns import mask_column, spell
from .proxies import undoing
from .rules import Restatement


class Recoded(NamedTuple):
    table: pl.DataFrame
    columns: dict[str, Column]
    notes: list[str]


def recode(table: pl.DataFrame, columns: Columns, mask: Masks) -> Recoded:
    """All rows are recoded. Rules are restated on those that meet the source's."""
    if not mask:
        return Recoded(table, dict(columns), [])
    recoded, described = table, dict(columns)
    for name, masking in mask.items():
        series, column = mask_column(table[name], columns[name], masking)
        recoded, described[name] = recoded.with_columns(series), _as_source(column, masking)
    if problems := list(undoing(table, recoded, columns, mask)):
        raise InputError(*problems)
    sound = np.ones(table.height, dtype=bool)
    for edit in find_edits(columns, table.schema):
        sound &= ~table.select(edit.broken).to_series().to_numpy()
    restatement = Restatement(table.filter(sound), columns, recoded.filter(sound), dict(described), mask)
    notes = [f"{name}: {masking.treatment}, before synthesis and in every measure." for name, masking in mask.items()]
    for name in columns:
        described[name], own = restatement.of(name)
        notes += own
    return Recoded(recoded, described, notes)


def _as_source(column: Column, masking: Masking) -> Column:
    """Fit to be learnt from: caps become bounds, and show in the label, which every output format carries."""
    if masking.bands:
        if isinstance(codes := column.nonresponse, list):
            codes = [code if code == BLANK else spell(float(code)) for code in codes]
        labels = {code: label for code, label in column.labels.items() if code in column.missing_codes}
        return column.model_copy(update={"nonresponse": codes, "labels": labels})
    if masking.groups:
        return column
    caps = {"min": ("bottom", masking.bottom), "max": ("top", masking.top)}
    caps = {bound: (side, cap) for bound, (side, cap) in caps.items() if cap is not None}
    coded = ", ".join(f"{side}-coded at {spell(cap)}" for side, cap in caps.values())
    label = f"{column.label} ({coded})" if column.label else coded.capitalize()
    low, high = masking.bottom, masking.top
    bounds = {
        bound: caps[bound][1] if own is None else float(np.clip(own, low, high))
        for bound, own in (("min", column.min), ("max", column.max))
        if own is not None or bound in caps
    }
    return column.model_copy(update=bounds | {"label": label})
