"""The STaSy paper's evaluation, ablation and sensitivity tables, with its published figures beside ours."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import altair as alt
import numpy as np
from markupsafe import Markup

from ...reports.pages import svg
from ..exhibits import Exhibit, Results, beside, dot_plot, figure

ABLATION = ["neither", "self-paced only", "fine-tuning only", "both"]


class Published(NamedTuple):
    """One of the paper's data sets, with the settings that it chose and its figures."""

    name: str
    target: str
    width: int
    sde: str
    layer: str
    auroc: float
    coverage: float

    def f1(self, variant: str) -> float | None:
        main = dict(zip(["real rows", *ABLATION], PUBLISHED_F1[self.name], strict=True))
        return (main | PUBLISHED_VARIANTS.get(self.name, {})).get(variant)


PUBLISHED = [
    Published("Default", "default_payment_next_month", 24, "vp", "concatsquash", 0.747, 0.101),
    Published("Magic", "class", 11, "sub_vp", "squash", 0.905, 0.944),
    Published("Shoppers", "Revenue", 18, "ve", "concatsquash", 0.910, 0.798),
    Published("Spambase", "spam", 58, "sub_vp", "concat", 0.961, 0.727),
    Published("Contraceptive", "Contraceptive_method", 10, "vp", "concatsquash", 0.680, 0.894),
]
PUBLISHED_F1 = {  # for real rows, and then for each of ABLATION
    "Default": (0.452, 0.509, 0.517, 0.511, 0.523),
    "Magic": (0.782, 0.780, None, None, 0.781),
    "Shoppers": (0.611, 0.635, 0.642, 0.635, 0.642),
    "Spambase": (0.940, 0.884, None, None, 0.893),
    "Contraceptive": (0.498, 0.418, 0.437, 0.434, 0.451),
}
PUBLISHED_VARIANTS = {  # the paper's Tables 8 and 7, a line for each setting that it varies
    "Magic": {"ode": 0.781, "euler": 0.779, "reverse": 0.779, "ancestral": 0.752}
    | {"euler + Langevin": 0.771, "reverse + Langevin": 0.775, "ancestral + Langevin": 0.777},
    "Spambase": {"sde ve": 0.866, "sde vp": 0.875, "sde sub_vp": 0.893}
    | {"alpha_0 0.05": 0.890, "alpha_0 0.1": 0.888, "alpha_0 0.3": 0.888}
    | {"beta_0 0.7": 0.890, "beta_0 0.8": 0.893, "beta_0 0.9": 0.890},
}

TITLE = "STaSy: score-based tabular data synthesis (Kim, Lee and Park)"
INTRODUCTION = (
    "A processor forces a reduced budget. Here the paper's models have layers of {hidden}, and all models train for "
    "{steps:,} steps at most; the paper's own have up to six layers of 256 to 1,024 and train for 10,000 epochs on a "
    "GPU. Fine-tuning uses at most 500 rows, one probe and 5 epochs at a rate of 2e-6. The learners have fixed "
    "settings, and checkpoints are chosen on held-out training rows, where the paper's code uses the test score. "
    "Runs averaged for each figure, on one 80/20 split: {repeats}. Published figures are in brackets. A dash marks "
    "a figure that does not apply, or whose ODE diverged. Coverage near zero means that the model did not learn the "
    "table at this budget, and then its ablation and sensitivity figures mean nothing."
)


def find_published(names: Sequence[str]) -> Published | None:
    return next((one for one in PUBLISHED if one.target in names and one.width == len(names)), None)


def exhibits(results: Results, published: dict[str, Published | None]) -> list[Exhibit]:
    """`published` has an entry for each table."""

    def mean(table: str, variant: str, *names: str) -> float | None:
        runs = [result for result in results if (result["table"], result["variant"]) == (table, variant)]
        values = [run[name] for run in runs for name in names if name in run]
        return float(np.mean(values)) if values else None

    def cell(table: str, variant: str, measure: str) -> str:
        theirs = published[table]
        if measure == "score":
            return beside(mean(table, variant, "f1", "r2"), theirs and theirs.f1(variant))
        is_published = theirs and variant == "both" and measure in ("auroc", "coverage")
        return beside(mean(table, variant, measure), getattr(theirs, measure) if is_published else None)

    def by_variant(title: str, note: str, variants: Iterable[str], *more: str) -> Exhibit:
        measures = {"score": "F1 or R²"} | {name: name.replace("_", " ") for name in more}
        places = [(table, measure) for table in published for measure in measures]
        rows = [[variant, *(cell(table, variant, measure) for table, measure in places)] for variant in variants]
        return Exhibit(title, note, ["", *(f"{table}: {measures[measure]}" for table, measure in places)], rows)

    def named(part: str) -> list[str]:
        return sorted({result["variant"] for result in results if result["part"] == part})

    evaluation, points = [], []
    for table, theirs in published.items():
        for variant in ("real rows", "neither", "both", "tuned"):
            cells = [cell(table, variant, measure) for measure in ("score", "weighted_f1", "auroc", "rmse", "coverage")]
            evaluation.append([f"{table}, {variant}", *cells, figure(mean(table, variant, "seconds"), 1)])
        for variant in ("real rows", *ABLATION, "tuned"):
            sides = {"ours": mean(table, variant, "f1", "r2"), "published": theirs and theirs.f1(variant)}
            points += [{"table": table, "variant": variant, "by": by, "score": value} for by, value in sides.items()]
    shown = [
        Exhibit(
            "Train on synthetic, coverage and sampling time",
            '"Neither" is the paper\'s Naive-STaSy, and "both" its STaSy. Coverage is of the test rows, in the space '
            "that the gate uses. Time is processor seconds for a table of the training size. Over its 15 data sets the "
            "paper reports a weighted F1 of 0.818 (real rows), 0.786 (neither) and 0.801 (both), and 10.7 s on a GPU.",
            ["", "F1 or R²", "weighted F1", "AUROC", "RMSE", "coverage", "seconds"],
            evaluation,
            _chart(points),
        ),
        by_variant("Ablation", "The log-likelihood is the median over 200 test rows.", ABLATION, "log_likelihood"),
        by_variant("Sensitivity", "Self-paced learning, with one setting changed at a time.", named("sensitivity")),
        by_variant(
            "Samplers", "With neither training strategy. Sub-VP has no ancestral sampler.", named("samplers"), "seconds"
        ),
    ]
    return [exhibit for exhibit in shown if exhibit.rows]


def _chart(points: Results) -> Markup:
    x = alt.X("score:Q", title="F1 or R²", scale=alt.Scale(zero=False))
    y = alt.Y("variant:N", title=None, sort=["real rows", *ABLATION, "tuned"], axis=alt.Axis(grid=True))
    chart = dot_plot(points, 230, x, y).facet(alt.Facet("table:N", title=None), columns=2)
    return svg(chart.resolve_scale(x="independent"))
