"""Changes to the columns that carry a check's risk: a mask, or else leaving the column out."""

from collections.abc import Iterator

from ...core.columns import modelled
from ...core.dataset import Dataset
from ...core.errors import InputError
from ...schemas.recoding.table import recode
from ...schemas.rules.formulas import Formula
from ...schemas.spec.document import Spec
from ...schemas.spec.editing import Edit
from ...schemas.spec.masking import Masking, Masks
from ..gate.verdict import UNION, Assessment, Check
from .coarsening import capped, coarsened
from .situation import Change, Situation

MASK, RELEASE_MASK = ("synthesis", "mask"), ("imputation", "release", "mask")
MOST_CHANGED = 3
FINE_SHARE = 0.25  # a column with fewer distinct values than this share of the finest's adds little to a rare set
FEWEST_LEFT = 2  # columns. Of a plan's several checks, each may drop some
CAPPING, COARSENING, DROPPING = range(3)


def carrying(check: Check, assessment: Assessment, training: Dataset) -> list[str]:
    """The columns to change for this check, the likeliest first."""
    if not check.columns:
        return [] if check.name.startswith(UNION) else list(assessment.carriers.columns)[:MOST_CHANGED]
    distinct = {name: training.rows[name].n_unique() for name in check.columns}
    if "cap" in check.definition.remedies:  # each of them blocks alone
        return list(distinct)
    finest = sorted(distinct, key=lambda name: -distinct[name])[:MOST_CHANGED]
    return [name for name in finest if distinct[name] >= FINE_SHARE * distinct[finest[0]]]


def needed_by(spec: Spec, name: str) -> list[str]:
    """The keys of the spec that would lose their meaning if the column were masked or dropped."""
    synthesis = spec.synthesis
    uses = {
        "analysis.regressions": [one for text in spec.analysis.regressions for one in Formula.parse(text).columns],
        "synthesis.strata": synthesis.strata,
        "synthesis.totals": synthesis.totals,
        "its role as weight": [name] if spec.columns[name].role == "weight" else [],
    }
    return [key for key, names in uses.items() if name in names]


def coarsen(situation: Situation, check: Check) -> list[Change]:
    return list(_changes(situation, check, COARSENING))


def cap(situation: Situation, check: Check) -> list[Change]:
    return list(_changes(situation, check, CAPPING))


def _changes(situation: Situation, check: Check, strength: int) -> Iterator[Change]:
    spec, place = situation.spec, RELEASE_MASK if situation.spec.imputation.release else MASK
    names = [name for name in carrying(check, situation.assessment, situation.training) if not needed_by(spec, name)]
    masks = _accepted(situation, {name: masking for name in names if (masking := _masking(situation, name, strength))})
    can_drop = len(modelled(spec.columns)) - len(names) >= FEWEST_LEFT and not spec.imputation.release
    for name in names:
        if masking := masks.get(name):
            edit = Edit((*place, name), _written(masking))
            yield Change(f"columns.{name}", _in_words(name, masking, ".".join(place)), (edit,), strength=strength)
        elif can_drop and not _must_stay(spec.as_written, name):
            yield _dropping(spec.as_written, name)


def _masking(situation: Situation, name: str, strength: int) -> Masking | None:
    """None where the column has been masked as far. Bands can still take the place of a cap."""
    spec = situation.spec
    before = (spec.imputation.release or spec.synthesis).mask.get(name)
    if before and (strength == CAPPING or before.makes_levels):
        return None
    return (capped if strength == CAPPING else coarsened)(situation.training, name, spec.synthesis.min_units)


def _accepted(situation: Situation, masks: Masks) -> Masks:
    """Two terms of a sum can be masked together, although the sum would give either back alone."""
    all_but_one = (
        {name: one for name, one in masks.items() if name != left} for left in list(masks)[::-1][:MOST_CHANGED]
    )
    together = next((some for some in (masks, *all_but_one) if _can_mask(situation, some)), None)
    return together or {name: one for name, one in masks.items() if _can_mask(situation, {name: one})}


def _can_mask(situation: Situation, masks: Masks) -> bool:
    """A run refuses a mask that another column undoes, or that hides a skip."""
    if not situation.spec.imputation.release:
        try:
            recode(situation.training.rows, situation.training.columns, masks)
        except InputError:
            return False
    return True


def _in_words(name: str, masking: Masking, key: str) -> str:
    if masking.groups:
        return f"Merge levels of {name} under {key}: as proposed or, better, by a coarser public classification."
    if masking.bands:
        return f"Band {name} under {key}."
    ends = [end for end, code in (("top", masking.top), ("bottom", masking.bottom)) if code is not None]
    return f"{'- and '.join(ends).capitalize()}-code {name} under {key}."


def _written(masking: Masking) -> dict[str, object]:
    def plain(value: object) -> object:
        if isinstance(value, list):
            return [plain(one) for one in value]
        return int(value) if isinstance(value, float) and value.is_integer() else value

    return {key: plain(value) for key, value in masking.model_dump(exclude_defaults=True).items()}


def _must_stay(spec: Spec, name: str) -> bool:
    """Without its skip, another column's blanks would be imputed. A partial file's columns are what it is about."""
    skips = [one for column in spec.columns.values() if column.skip_rule for one in column.skip_rule.columns]
    return name in (spec.analysis.target, *skips) or bool(spec.synthesis.partial)


def _dropping(spec: Spec, name: str) -> Change:
    """Its own rules go with it."""
    rules = [
        Edit(("columns", owner, "rules"), without=text)
        for owner, column in spec.columns.items()
        for text, rule in zip(column.rules, column.edit_rules, strict=True)
        if name in rule.columns and owner != name
    ]
    lists = ("editions", "may_change"), ("imputation", "trial", "columns"), ("imputation", "trial", "drivers")
    edits = [Edit((*MASK, name)), *(Edit(path, without=name) for path in lists), *rules]
    if spec.keep:
        words, edit = f"Take {name} out of keep", Edit(("keep",), without=name)
    else:
        words, edit = f"Give {name} `drop: true`", Edit(("columns", name, "drop"), True)
    if rules:
        words += f", and remove the rules that use it from {', '.join(dict.fromkeys(one.path[1] for one in rules))}"
    return Change(f"columns.{name}", f"{words}.", (edit, *edits), strength=DROPPING)
