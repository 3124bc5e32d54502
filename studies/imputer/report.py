"""Muraoka and Kimura's tables and their plot, with the published figures beside ours."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

import altair as alt
from markupsafe import Markup

from ...reports.pages import REAL, svg
from ..exhibits import Exhibit, Results, figure

PUBLISHED_MCAR = {
    "published: GAIN": {"breast": 0.0546, "spam": 0.0513, "letter": 0.120, "credit": 0.186},
    "published: MissForest": {"breast": 0.0608, "spam": 0.0553, "letter": 0.161, "credit": 0.198},
    "published: transformer 0:0:10": {"breast": 0.0484, "spam": 0.0304, "credit": 0.0317, "pima": 0.0209},
    "published: transformer 7:2:1": {"letter": 0.246},
}
PUBLISHED_PIMA = {
    "published: transformer 0:0:10": {"mar": 2.10, "mnar": 2.41},
    "published: transformer 7:2:1": {"mar": 0.537, "mnar": 0.777},
}
PUBLISHED_TOKENIZERS = {"published: global": {"letter": 0.246}, "published: feature": {"letter": 0.269}}

TITLE = "Imputation with a masked Transformer (Muraoka and Kimura)"
INTRODUCTION = (
    "Each figure is the RMSE of predictions for hidden numbers, each column scaled to its range: lower is better. "
    "It is {masks}, on at most {rows:,} rows of a table, and all methods get the same masks. A ratio is the share of "
    "training targets that become a fixed value, a random value, or stay as they are. A sample has narrower ranges "
    "than its table, so only a run on all rows compares with published figures."
)
DIFFERENCE = (
    " The published figures for Spam, Credit and Pima are lower than any that we reach with the value hidden. They use "
    "the ratio 0:0:10, under which the network always sees its target in training and learns to copy it, so they would "
    "be expected if the value was also visible at test time. The paper's code was not available to confirm this. "
    "Its baseline figures come from other masks than ours."
)


def exhibits(results: Results) -> list[Exhibit]:
    mcar, biased, sweep, tokenizer = (
        [result for result in results if result["experiment"] in names]
        for names in (["mcar"], ["mar", "mnar"], ["sweep"], ["tokenizer"])
    )
    has_papers_data, is_pima = any(result["paper_table"] for result in mcar), biased[0]["paper_table"] == "pima"
    return [
        _exhibit(
            "Table 3. Missing completely at random",
            "20% of the cells are hidden." + (DIFFERENCE if has_papers_data else ""),
            mcar,
            "table",
            PUBLISHED_MCAR,
        ),
        _exhibit(
            f"Tables 4 and 5. MAR and MNAR in {biased[0]['table']}",
            f"MAR hides {' and '.join(biased[0]['columns'])} for the 10% with the highest {biased[0]['drivers'][0]}. "
            "MNAR hides their own highest 10%, as a measuring limit would. The weighted network uses "
            "propensity weights for MAR, and a tilt of 1 for MNAR."
            + (" The paper gives neither its columns nor its scale, so only the order compares." if is_pima else ""),
            biased,
            "experiment",
            PUBLISHED_PIMA if is_pima else {},
        ),
        _exhibit(f"From 10% to 80% missing in {sweep[0]['table']}", "The paper gives a plot only.", sweep, "rate", {}),
        _exhibit(
            "Table 6. Tokenizers",
            "Ratio 7:2:1, 20% hidden. A global token reads the whole row, and a feature token its own cell. A light "
            "token adds one shared summary of the row to a feature token.",
            tokenizer,
            "table",
            PUBLISHED_TOKENIZERS,
        ),
    ]


def _exhibit(
    title: str, note: str, results: Results, across: str, published: Mapping[str, dict[str, float]]
) -> Exhibit:
    found: dict[tuple[str, Any], list[float]] = {}
    for result in results:
        if result["rmse"] is not None:
            found.setdefault((result["method"], result[across]), []).append(result["rmse"])
    means = {cell: fmean(values) for cell, values in found.items()}
    # Each heading's key among the published figures.
    keys = {result[across]: result["paper_table" if across == "table" else across] for result in results}
    methods = dict.fromkeys(result["method"] for result in results)
    rows = [[method, *(figure(means.get((method, place)), 4) for place in keys)] for method in methods]
    for method, theirs in published.items():
        if theirs.keys() & keys.values():
            rows.append([method, *(f"{theirs[key]:g}" if key in theirs else figure(None) for key in keys.values())])
    headings = [f"{place:.0%}" if across == "rate" else place for place in keys]
    points = [{"method": method, "place": place, "rmse": value} for (method, place), value in means.items()]
    return Exhibit(title, note, ["method", *headings], rows, _lines(points) if across == "rate" else _bars(points))


def _bars(points: Results) -> Markup:
    bars = alt.Chart(alt.Data(values=points), width=150, height=alt.Step(15)).mark_bar(color=REAL)
    x, y = alt.X("rmse:Q", title="RMSE", axis=alt.Axis(tickCount=3)), alt.Y("method:N", sort=None, title=None)
    return svg(bars.encode(x, y).facet(alt.Facet("place:N", title=None), columns=3).resolve_scale(x="independent"))


def _lines(points: Results) -> Markup:
    lines = alt.Chart(alt.Data(values=points), width=560, height=260).mark_line(point=True)
    x = alt.X("place:Q", title="Share of cells hidden", axis=alt.Axis(format="%", tickCount=8))
    y = alt.Y("rmse:Q", title="RMSE", scale=alt.Scale(zero=False))
    return svg(lines.encode(x, y, alt.Color("method:N", sort=None)))
