"""A study's results: tables in the terminal, a page with their charts, and every figure as JSON."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup
from rich.console import Console
from rich.table import Table

from ..reports.pages import render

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

    def write(self) -> None:
        self.folder.mkdir(parents=True)
        (self.folder / "results.json").write_text(self.as_json(), encoding="utf-8")
        self.report.write_text(render("study.html", study=self), encoding="utf-8")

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
        console.print(
            f"\nNothing was released. The report, which is as confidential as the data: {self.report}", soft_wrap=True
        )


def figure(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:,.{digits}f}"
