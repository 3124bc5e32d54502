"""Changes to the columns that carry a check's risk: a mask, or else leaving the column out."""

from collections.abc import Iterator

from ...core.columns import modelled
from ...core.dataset import Dataset
from ...schemas.rules.formulas import Formula
from ...schemas.spec.document import Spec
from ...schemas.spec.editing import Edit
from ...schemas.spec.imputation import Masking
from ..gate.verdict import UNION, Assessment, Check
from .coarsening import capped, coarsened
from .situation import Change, Situation

_MASK = "synthesis", "mask"
MOST_CHANGED = 3
FINE_SHARE = 0.25  # a column with fewer distinct values than this share of the finest's adds little to a rare set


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
        "analysis.target": [spec.analysis.target],
        "synthesis.strata": synthesis.strata,
        "synthesis.totals": synthesis.totals,
        "synthesis.partial": synthesis.partial.columns if synthesis.partial else [],
        "role: weight": [name] if spec.columns[name].role == "weight" else [],
    }
    for other, column in spec.columns.items():
        if rule := column.skip_rule:
            uses[f"columns.{other}.skip_if"] = rule.columns
    return [key for key, names in uses.items() if name in names]


def coarsen(situation: Situation, check: Check) -> list[Change]:
    return list(_changes(situation, check, is_cap=False))


def cap(situation: Situation, check: Check) -> list[Change]:
    return list(_changes(situation, check, is_cap=True))


def _changes(situation: Situation, check: Check, is_cap: bool) -> Iterator[Change]:
    spec, training, release = situation.spec, situation.training, situation.spec.imputation.release
    masks, place = (release.mask, ("imputation", "release", "mask")) if release else (spec.synthesis.mask, _MASK)
    for name in carrying(check, situation.assessment, training):
        if needed_by(spec, name):
            continue
        before, masking = masks.get(name), None
        if not before or not (is_cap or before.bands or before.groups):  # bands can still take the place of a cap
            find = capped if is_cap else coarsened
            masking = find(training.rows[name], spec.columns[name], training.units, spec.synthesis.min_units)
        if masking:
            words, edits = _in_words(name, masking, ".".join(place)), [Edit((*place, name), _written(masking))]
        elif len(modelled(spec.columns)) > MOST_CHANGED and not release:
            words, edits = f"Leave {name} out, with `drop: true`", list(_dropping(situation, name))
        else:
            continue
        if rules := list(_rules_on(spec, name, with_own=bool(masking))):
            owners = ", ".join(dict.fromkeys(edit.path[1] for edit in rules))
            words += f", and remove the rules that use it from {owners}"
        yield Change(f"columns.{name}", f"{words}.", (*edits, *rules), strength=2 if not masking else int(not is_cap))


def _in_words(name: str, masking: Masking, key: str) -> str:
    if masking.groups or masking.bands:
        return f"{'Merge levels of' if masking.groups else 'Band'} {name} under {key}"
    ends = [end for end, code in (("top", masking.top), ("bottom", masking.bottom)) if code is not None]
    return f"{'- and '.join(ends).capitalize()}-code {name} under {key}"


def _written(masking: Masking) -> dict[str, object]:
    def plain(value: object) -> object:
        if isinstance(value, list):
            return [plain(one) for one in value]
        return int(value) if isinstance(value, float) and value.is_integer() else value

    return {key: plain(value) for key, value in masking.model_dump(exclude_defaults=True).items()}


def _dropping(situation: Situation, name: str) -> Iterator[Edit]:
    yield Edit(("columns", name, "drop"), True)
    yield Edit((*_MASK, name))
    for path in (("editions", "may_change"), *(("imputation", "trial", key) for key in ("columns", "drivers"))):
        yield Edit(path, without=name)


def _rules_on(spec: Spec, name: str, with_own: bool) -> Iterator[Edit]:
    """A dropped column's own rules go with it."""
    for owner, column in spec.columns.items():
        for text, rule in zip(column.rules, column.edit_rules, strict=True):
            if name in rule.columns and (with_own or owner != name):
                yield Edit(("columns", owner, "rules"), without=text)
