"""The charts of the two reports."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import altair as alt
import numpy as np
import polars as pl
from markupsafe import Markup
from scipy.stats import rankdata
from scipy.stats.contingency import association, crosstab

from ..core.encoding import Encoding, Indices, Matrix
from ..measures.cells import Binning
from ..measures.gate.search import Trial
from ..measures.gate.verdict import Assessment
from ..measures.utility.regression import Coefficient
from .figures import number
from .pages import FLOOR, REAL, SYNTHETIC, svg

MOST_ROWS = 30_000  # no chart can show the difference from a longer table
# These five are what fits on a page.
MOST_PANELS = 24
MOST_BARS = 8
MOST_CORRELATED = 30
MOST_TERMS = 40
LONGEST_LABEL = 24
SIDES = alt.Scale(domain=["real", "synthetic"], range=[REAL, SYNTHETIC])
HIGHEST_RISK = 2.0  # twice the limit. A higher risk is drawn at the top edge


def charted(encoding: Encoding, table: pl.DataFrame) -> Matrix:
    return encoding.encode(table.sample(min(table.height, MOST_ROWS), seed=0))


def distributions(encoding: Encoding, tables: dict[str, Matrix]) -> Markup:
    """One panel for each column. The first table sets the cells; with two, the most different columns are shown."""
    cells = Binning(next(iter(tables.values())), encoding.fields, groups=MOST_BARS - 2, most_levels=MOST_BARS - 1)
    shares = {
        side: [
            np.bincount(cut, minlength=size) / len(rows)
            for cut, size in zip(cells.of(rows).T, cells.sizes, strict=True)
        ]
        for side, rows in tables.items()
    }
    by_column = [np.array(sides) for sides in zip(*shares.values(), strict=True)]
    shown = np.argsort([-np.ptp(sides, axis=0).sum() for sides in by_column], kind="stable")[:MOST_PANELS]
    bars = [
        {"column": encoding.names[j], "panel": panel, "cell": label, "place": place or 99, "side": side, "share": share}
        for panel, j in enumerate(shown)
        for place, label in enumerate(_cell_labels(encoding, j, cells.edges[j]))
        for side, share in zip(tables, by_column[j][:, place].tolist(), strict=True)
        if by_column[j][:, place].any()
    ]
    chart = alt.Chart(alt.Data(values=bars), width=135, height=125).mark_bar()
    chart = chart.encode(
        alt.X("share:Q", title=None, axis=alt.Axis(format="%", tickCount=3)),
        alt.Y(
            "cell:N",
            title=None,
            sort=alt.EncodingSortField("place", op="min"),
            axis=alt.Axis(labelLimit=115, minExtent=115, ticks=False),
        ),
        alt.YOffset("side:N"),
        alt.Color("side:N", scale=SIDES, legend=alt.Legend() if len(tables) > 1 else None),
    )
    header = alt.Header(labelFontSize=12, labelFontWeight="bold", labelPadding=4, labelLimit=200)
    panels = alt.Facet("column:N", title=None, sort=[encoding.names[j] for j in shown], header=header)
    return svg(chart.facet(panels, columns=3).resolve_scale(x="independent", y="independent", yOffset="independent"))


def _cell_labels(encoding: Encoding, j: int, edges: np.ndarray) -> Iterator[str]:
    yield "(empty)"
    if encoding.fields[j].is_category:
        yield from encoding.levels[j].head(len(edges)).cast(pl.String)
        yield "(other)"
        return
    # A heap's cell starts a hair below it.
    below_heap = np.isin(np.nextafter(edges, np.inf), edges)
    values = encoding.only([j]).decode(edges[:, None]).to_series()
    texts = [f"{value:,.10g}" if isinstance(value, int | float) else str(value) for value in values]
    for place, text in enumerate(texts):
        yield f"under {text}" if below_heap[place] else text if place and below_heap[place - 1] else f"up to {text}"
    yield f"over {texts[-1]}" if texts else "(other)"


def correlation_differences(encoding: Encoding, real: Matrix, synthetic: Matrix) -> Markup | None:
    shown = range(min(len(encoding.fields), MOST_CORRELATED))
    if len(shown) < 2:
        return None
    cells = Binning(real, encoding.fields, groups=10, most_levels=20)
    ours, theirs = (_associations(rows[:, shown], cells.of(rows), encoding) for rows in (real, synthetic))
    names = encoding.names[: len(shown)]
    tiles = [{"a": names[i], "b": names[j], "gap": theirs[i, j] - ours[i, j]} for i, j in combinations(shown, 2)]
    scale = alt.Scale(scheme="redblue", domain=[-0.2, 0.2], clamp=True)
    step = alt.Step(min(30, 600 // len(shown)))
    chart = alt.Chart(alt.Data(values=tiles), width=step, height=step).mark_rect(stroke="white")
    return svg(
        chart.encode(
            alt.X("a:N", sort=names, title=None),
            alt.Y("b:N", sort=names, title=None),
            alt.Color("gap:Q", scale=scale, legend=alt.Legend(orient="right")),
        )
    )


def _associations(rows: Matrix, cut: Indices, encoding: Encoding) -> Matrix:
    fields = encoding.fields[: rows.shape[1]]
    ordered = np.column_stack([field.ordered(values) for field, values in zip(fields, rows.T, strict=True)])
    ranks = rankdata(ordered, axis=0, nan_policy="omit")
    found = np.zeros((rows.shape[1],) * 2)
    for i, j in combinations(range(rows.shape[1]), 2):
        if any(field.is_category and not field.scale for field in (fields[i], fields[j])):
            found[i, j] = _cramers_v(cut[:, i], cut[:, j])
        elif len(both := ranks[:, [i, j]][~np.isnan(ranks[:, [i, j]]).any(axis=1)]) > 1 and both.std(axis=0).all():
            found[i, j] = np.corrcoef(both.T)[0, 1]
    return found


def _cramers_v(a: Indices, b: Indices) -> float:
    counts = np.asarray(crosstab(a, b).count)
    return association(counts, method="cramer") if min(counts.shape) > 1 else 0.0


def coefficient_plot(coefficients: list[Coefficient]) -> Markup | None:
    if not coefficients:
        return None
    marks = []
    for one in coefficients[:MOST_TERMS]:
        centre, error = one.real[0], (one.real[2] - one.real[1]) / (2 * 1.96)
        term = f"{one.term}   {number(centre)} → {number(one.synthetic[0])}"
        for side, found in (("real", one.real), ("synthetic", one.synthetic)):
            value, low, high = ((end - centre) / error for end in found)
            marks.append({"term": term, "side": side, "value": value, "low": low, "high": high})
    base = alt.Chart(alt.Data(values=marks), width=440, height=alt.Step(11)).encode(
        alt.Y("term:N", sort=None, title=None, axis=alt.Axis(labelLimit=340)),
        alt.YOffset("side:N"),
        alt.Color("side:N", scale=SIDES),
    )
    intervals = base.mark_rule(strokeWidth=2).encode(alt.X("low:Q", title=None), alt.X2("high:Q"))
    return svg(intervals + base.mark_circle(size=40, opacity=1).encode(alt.X("value:Q")))


def risk_utility_map(assessments: list[tuple[str, Assessment]], path: Sequence[Trial] = ()) -> Markup:
    points = [
        {
            "name": name[: 2 * LONGEST_LABEL],
            "utility": found.utility,
            "risk": min(found.risk, HIGHEST_RISK),
            "verdict": "passed" if found.passed else "blocked",
        }
        for name, found in assessments
    ]
    steps = [
        {"step": step, "utility": trial.utility, "risk": min(trial.risk, HIGHEST_RISK)}
        for step, trial in enumerate(path, 1)
    ]
    detection = next(
        (one for _, found in assessments for one in found.utility_figures if one.name == "detection_auc"), None
    )
    baselines = (
        {"a real sample": detection.real_sample, "independent columns": detection.independent} if detection else {}
    )
    guides = [{"name": name, "utility": min(1, 2 * (1 - auc))} for name, auc in baselines.items() if auc is not None]

    x = alt.X("utility:Q", scale=alt.Scale(domain=[0, 1], padding=25), title="Utility")
    y = alt.Y("risk:Q", scale=alt.Scale(domain=[0, HIGHEST_RISK]), title="Risk, as a share of the limit")
    colours = alt.Color("verdict:N", scale=alt.Scale(domain=["passed", "blocked"], range=["#1c7a4a", "#b3261e"]))
    safe = (
        alt.Chart(alt.Data(values=[{"risk": 1, "zero": 0}]))
        .mark_rect(color="#1c7a4a", opacity=0.08)
        .encode(y, alt.Y2("zero:Q"))
    )
    guide = alt.Chart(alt.Data(values=guides)).encode(x)
    dots = alt.Chart(alt.Data(values=points)).encode(x, y)
    route = alt.Chart(alt.Data(values=steps + points if steps else [])).encode(x, y)
    tried = alt.Chart(alt.Data(values=steps)).encode(x, y)
    layers = [
        safe,
        guide.mark_rule(color=FLOOR, strokeDash=[4, 3]),
        guide.mark_text(color=REAL, angle=270, align="right", dy=-8, y=14).encode(text="name:N"),
        route.mark_line(color=FLOOR, order=False),
        tried.mark_point(size=260, color=REAL, fill="white", opacity=1),
        tried.mark_text(fontSize=11).encode(text="step:N"),
        dots.mark_circle(size=140, opacity=1).encode(colours),
        dots.mark_text(align="right", dx=-14, fontSize=12).encode(text="name:N"),
    ]
    return svg(alt.layer(*layers, width=620, height=260))
