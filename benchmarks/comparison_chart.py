"""The comparison's chart: quality against risk, and against time. A point is one method on one table."""

from pathlib import Path

import altair as alt
import polars as pl

COLOURS = ["#0072b2", "#d55e00", "#777777", "#009e73", "#cc79a7", "#e69f00"]


def draw_chart(results: pl.DataFrame, file: Path) -> None:
    methods = results["method"].unique(maintain_order=True).to_list()
    points = (
        alt.Chart(results, width=300, height=280)
        .mark_point(size=70, filled=True, opacity=0.85)
        .encode(
            alt.Y("missed:Q", title="Intervals that miss the real estimate, %"),
            alt.Color("method:N").scale(domain=methods, range=COLOURS),
        )
    )
    risk = points.encode(alt.X("member:Q", title="Membership AUC (0.5 is ideal)").scale(zero=False))
    seconds = alt.X("seconds:Q", title="Processor seconds to fit and sample").scale(type="log", nice=False, padding=20)
    # Times from another run cannot be compared.
    time = points.transform_filter("indexof(datum.method, 'not rerun') < 0").encode(
        seconds.axis(values=[1, 3, 10, 30, 100, 300, 1000])
    )
    (risk | time).properties(title="Lower and further left is better").save(file)
