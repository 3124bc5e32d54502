"""The report that goes out with a release. It is handed no real row, and shows no risk figure, seed or real count."""

import math
from collections.abc import Iterator

import polars as pl
from pydantic import BaseModel

from ..core.columns import Columns
from ..core.encoding import Encoding
from ..measures.gate.figures import FIGURES
from ..measures.gate.findings import Figure
from ..measures.gate.verdict import Assessment
from ..schemas.release.kinds import Kind
from ..schemas.spec.policy import Loosened
from ..schemas.spec.purposes import FIT_FOR, Purpose
from . import charts
from .pages import render

PUBLIC_FIGURES = [
    "columns",
    "pairs",
    "weighted_columns",
    "weighted_pairs",
    "detection_auc",
    "f1",
    "auroc",
    "r2",
    "interval_overlap",
    "sign_agreement",
]
"""Broad averages only: a figure on means or distances to records could be worked back to a real value."""
CLOSE = 0.02
"""A use is claimed only if the file scores within this of a real sample."""
MOST_LOST = 0.15
"""Of the clear relations, for a claim about two-way tables."""


class SurveyDesign(BaseModel):
    """The released columns that an analysis should allow for."""

    weights: str | None = None
    cluster: str | None = None
    strata: list[str] = []


class Notice(BaseModel):
    """What a release says about itself, on its pages and in its manifest."""

    title: str
    credit: str | None
    release: str
    kind: str
    label: str
    purpose: Purpose | None
    """The highest that the evidence supports."""
    method: str
    rows: int
    copies: int
    imputed: bool
    training_rows: int
    loosened: Loosened
    design: SurveyDesign
    absent_levels: dict[str, int]
    """How many levels each column lacks. Which they are stays in the vault."""
    masked: list[str] = []
    """The columns that were put into bands or groups, or capped."""
    is_update: bool = False
    """Some of its rows were carried over from the release before it."""


def public_report(notice: Notice, kind: Kind, assessment: Assessment, table: pl.DataFrame, columns: Columns) -> str:
    figures = {figure.name: figure for figure in assessment.utility_figures if figure.name in PUBLIC_FIGURES}
    encoding = Encoding.fit(table, columns)
    panels = kind.is_synthesized and charts.distributions(encoding, {"synthetic": charts.charted(encoding, table)})
    return render(
        "public.html",
        notice=notice,
        kind=kind,
        fit_for=FIT_FOR,
        uses=[*_uses(figures, assessment), *_regression_uses(assessment)],
        widening=math.sqrt((notice.rows + max(notice.rows, notice.training_rows)) / notice.training_rows),
        figures=list(figures.values()),
        names=FIGURES,
        distributions=panels,
    )


def _uses(figures: dict[str, Figure], assessment: Assessment) -> Iterator[str]:
    """Only what was measured to hold."""

    def shortfall(name: str) -> float:
        figure = figures.get(name)
        if figure is None or figure.candidate is None or figure.real_sample is None:
            return math.inf
        is_distance = name in ("columns", "pairs")
        return (figure.candidate - figure.real_sample) * (1 if is_distance else -1)

    if shortfall("columns") < CLOSE:
        yield "Exploring single columns: on average they are nearly as close to the real ones as a real sample's."
    if assessment.purpose not in ("teaching", "analysis"):  # a column that follows from a rule is predicted even so
        return
    # A table's distance hardly moves when a correlation is lost, so it cannot carry this claim alone.
    if shortfall("pairs") < CLOSE and assessment.is_within("lost_relations", MOST_LOST):
        some = " Some pairs of columns are related differently than in the real data." * bool(assessment.relations)
        yield f"Exploring two-way tables: on average they are nearly as close as a real sample's.{some}"

    def predicts(name: str, chance: float) -> bool:
        """Where real rows predict next to nothing, a small shortfall is all of it."""
        return shortfall(name) < CLOSE and shortfall(name) < 0.1 * ((figures[name].real_sample or 0) - chance)

    if predicts("auroc", 0.5) or predicts("r2", 0):
        yield "Drafting prediction models: the one that was tried did nearly as well as one trained on real rows."


def _regression_uses(assessment: Assessment) -> Iterator[str]:
    """The check allows for the number of coefficients, which a reader of one interval does not. So both are told."""
    coefficients = [one for several in assessment.coefficients.values() for one in several]
    if coefficients and assessment.is_within("regression_error", 1):
        missed = sum((one.p_value or 0) < 0.05 for one in coefficients)
        yield (
            "Drafting these regressions, which were checked without survey weights against the real records that "
            f"answered: {'; '.join(assessment.coefficients)}. Taken together, their {len(coefficients)} coefficients "
            f"differ from the real ones by no more than a new sample's might. Taken singly, {missed or 'none'} of them "
            f"{'differ' if missed > 1 else 'differs'} significantly at the 5% level. No other regression was checked."
        )
