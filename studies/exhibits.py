"""What the studies share: tables for the terminal, a page with charts, and every figure as JSON."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import altair as alt
from markupsafe import Markup
from rich.console import Console
from rich.table import Table

from ..reports.pages import REAL, SYNTHETIC, render
from ..storage.vault.home import Home
from ..tasks.lifecycle import run_name

Results = list[dict[str, Any]]


@dataclass(frozen=True)
class Exhibit:
    title: str
    note: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    chart: Markup | None = None


@dataclass(frozen=True)
class Study:
    title: str
    introduction: str
    exhibits: Sequence[Exhibit]
    results: Results
    """The figures behind the exhibits, unrounded."""
    folder: Path

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def as_json(self) -> str:
        return json.dumps({"report": str(self.report), "results": self.results}, indent=1)

    def show(self) -> None:
        console = Console(markup=False, highlight=False, emoji=False, width=200)
        console.print(self.title, self.introduction, sep="\n", soft_wrap=True)
        for exhibit in self.exhibits:
            table = Table(exhibit.headings[0], box=None, pad_edge=False)
            for heading in exhibit.headings[1:]:
                table.add_column(heading, justify="right")
            for row in exhibit.rows:
                table.add_row(*row)
            console.print(f"\n{exhibit.title}", style="bold")
            console.print(exhibit.note, soft_wrap=True)
            console.print(table)
        closing = f"\nNothing was released. The report, which is as confidential as the data: {self.report}"
        console.print(closing, soft_wrap=True)


def write_study(home: Home, name: str, title: str, opening: str, exhibits: list[Exhibit], results: Results) -> Study:
    study = Study(title, opening, exhibits, results, home.vault / "studies" / run_name(name))
    study.folder.mkdir(parents=True)
    (study.folder / "results.json").write_text(study.as_json(), encoding="utf-8")
    study.report.write_text(render("study.html", study=study), encoding="utf-8")
    return study


def figure(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"


def beside(ours: float | None, published: float | None) -> str:
    return figure(ours) + ("" if published is None else f" [{published:.3f}]")


def dot_plot(points: Results, width: int, x: alt.X, y: alt.Y) -> alt.Chart:
    """Each point is `by` "ours" or "published"."""
    colour = alt.Color("by:N", scale=alt.Scale(domain=["ours", "published"], range=[SYNTHETIC, REAL]))
    return alt.Chart(alt.Data(values=points), width=width).mark_point(filled=True, size=70).encode(x, y, colour)
