"""Sano and Minami's Tables 2, 3 and 4, with their published figures beside ours."""

from typing import Any

import altair as alt
from markupsafe import Markup

from ...reports.pages import svg
from ..exhibits import Exhibit, Results, beside, dot_plot, figure

ERRORS = ["maeo", "maeo_median", "maem", "maem_median", "maec", "maec_median"]
SCORES = ["accuracy", "recall", "precision", "f"]
OUR_SCORES = ["accuracy_unscaled", "accuracy_cv", "pmse", "s_pmse"]
# By output and k: the ERRORS of Table 2, then the SCORES of Table 3.
PUBLISHED = {
    ("reconstructed", 3): (7.518, 0.623, 0.053, 0.057, 0.219, 0.094, 0.628, 0.633, 0.627, 0.630),
    ("reconstructed", 5): (7.585, 0.596, 0.132, 0.141, 0.223, 0.094, 0.620, 0.544, 0.641, 0.589),
    ("reconstructed", 10): (8.546, 0.609, 0.033, 0.029, 0.228, 0.093, 0.576, 0.604, 0.572, 0.588),
    ("reconstructed", 15): (7.068, 0.593, 0.076, 0.081, 0.230, 0.092, 0.619, 0.574, 0.631, 0.601),
    ("reconstructed", 20): (7.287, 0.590, 0.031, 0.023, 0.230, 0.092, 0.617, 0.536, 0.639, 0.583),
    ("reconstructed", 32): (8.185, 0.632, 0.008, 0.005, 0.232, 0.092, 0.559, 0.569, 0.558, 0.564),
    ("generated", 3): (14.193, 0.895, 0.152, 0.161, 0.226, 0.092, 0.589, 0.625, 0.583, 0.603),
    ("generated", 5): (14.017, 0.895, 0.183, 0.197, 0.223, 0.089, 0.583, 0.579, 0.584, 0.581),
    ("generated", 10): (15.508, 0.905, 0.136, 0.145, 0.227, 0.091, 0.560, 0.605, 0.555, 0.579),
    ("generated", 15): (14.161, 0.886, 0.170, 0.181, 0.228, 0.089, 0.530, 0.558, 0.528, 0.543),
    ("generated", 20): (18.186, 0.904, 0.117, 0.112, 0.234, 0.089, 0.572, 0.561, 0.574, 0.567),
    ("generated", 32): (14.732, 0.892, 0.125, 0.127, 0.230, 0.091, 0.531, 0.563, 0.529, 0.546),
}
# Table 4, the intercept first and R2 last. For synthetic data, the least and the greatest over the six values of k.
PUBLISHED_REGRESSIONS = {
    "original": (-1815303.13, 229.51, 1328.62, -1727.02, 380.19, -43.66, 0.96),
    "reconstructed, least": (300162.31, -24.05, 805.04, -6221.73, -851.94, -130.07, 0.99),
    "reconstructed, greatest": (4111233.31, 238.36, 4721.19, -1040.29, -325.10, 414.91, 1.00),
    "generated, least": (750052.42, 81.76, 543.07, -691.78, 11.90, -676911.35, 0.99),
    "generated, greatest": (2491005.49, 181.17, 3119.21, 227.91, 357.91, -263507.39, 0.99),
}
STARS = {0.001: "***", 0.01: "**", 0.05: "*"}

TITLE = "Synthetic data from variational autoencoders (Sano and Minami)"
INTRODUCTION = (
    "Every method is fitted once, to all rows of the {numbers} numeric columns, with protection off, as in the paper. "
    "Row i of reconstructed data comes from real row i. Calibrated data is generated data moved onto the real means "
    "and covariances."
)


def exhibits(results: Results, is_papers_data: bool, is_papers_regression: bool) -> list[Exhibit]:
    """The first result is the original data's."""
    original, *made = results
    published = PUBLISHED if is_papers_data else {}

    def cells(result: dict[str, Any], names: list[str]) -> list[str]:
        theirs = dict(zip(ERRORS + SCORES, published.get((result["output"], result["k"]), ()), strict=False))
        return [beside(result.get(name), theirs.get(name)) for name in names]

    brackets = " The published figure is in brackets." if published else ""
    shown = [
        Exhibit(
            "Table 2. Errors of observations, means and correlations",
            f"Lower is better. Except for reconstructed data, MAEO pairs the rows arbitrarily.{brackets}",
            ["data", "MAEO", "median", "MAEM", "median", "MAEC", "median"],
            [[_label(result), *cells(result, ERRORS)] for result in made],
            _chart(made, published),
        ),
        Exhibit(
            "Table 3. Logistic discrimination",
            "In-sample and unpenalised, with real rows as the positive class. A verbatim copy would score 0.5, so this "
            'says nothing about disclosure. "Unscaled" is the accuracy of a default fit on raw values, which does not '
            f"converge and so finds less.{brackets}",
            ["data", "accuracy", "recall", "precision", "F", "unscaled", "cross-validated", "pMSE", "S_pMSE"],
            [[_label(result), *cells(result, SCORES + OUR_SCORES)] for result in made],
        ),
    ]
    if original.get("coefficients"):
        shown.append(_regressions(results, is_papers_data and is_papers_regression))
    return shown


def _label(result: dict[str, Any]) -> str:
    return result["method"] + (f", k = {result['k']}" if result["k"] else "") + f", {result['output']}"


def _regressions(results: Results, with_published: bool) -> Exhibit:
    terms = list(results[0]["coefficients"])

    def row(result: dict[str, Any]) -> list[str]:
        found = [result["coefficients"].get(term) for term in terms]
        estimates = [figure(one["estimate"], 2) + _stars(one["p"]) if one else "–" for one in found]
        label = "original" if result is results[0] else _label(result)
        signs = f"{result.get('signs', 0)}/{len(terms)}"
        return [label, *estimates, figure(result.get("r2"), 2), signs, figure(result.get("overlap"), 2)]

    rows = [row(result) for result in results]
    note = "Stars: *** 0.1%, ** 1%, * 5%. Overlap is that of the 95% intervals: 1 if equal, negative if apart."
    if with_published:
        theirs = [
            [f"published: {name}", *(figure(value, 2) for value in values), "", ""]
            for name, values in PUBLISHED_REGRESSIONS.items()
        ]
        rows = [rows[0], *theirs, *rows[1:]]
        note += " The paper's F2221 for generated data is far too large for a head count, and may be a misprint."
    headings = ["data", *terms, "R²", "signs", "overlap"]
    return Exhibit("Table 4. The same regression on each data set", note, headings, rows)


def _stars(p: float) -> str:
    return next((stars for level, stars in STARS.items() if p < level), "")


def _chart(results: Results, published: dict[tuple[str, int], tuple[float, ...]]) -> Markup:
    points = [{"data": _label(result), "by": "ours", "maec": result.get("maec")} for result in results]
    for result in results:
        if theirs := published.get((result["output"], result["k"])):
            points.append({"data": _label(result), "by": "published", "maec": theirs[ERRORS.index("maec")]})
    y = alt.Y("data:N", title=None, sort=None, axis=alt.Axis(labelLimit=260, grid=True))
    return svg(dot_plot(points, 420, alt.X("maec:Q", title="Error of correlations (MAEC)"), y))
