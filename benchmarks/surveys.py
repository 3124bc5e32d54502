"""Do synthetic files behave like surveys? Each part runs the example specs, or a simulation with known truth.

    python benchmarks/surveys.py rules DATA_FOLDER [--methods boosted vae stasy] [--max-steps N]
    python benchmarks/surveys.py households DATA_FOLDER [--seeds 10]
    python benchmarks/surveys.py totals DATA_FOLDER
    python benchmarks/surveys.py inference [--repeats 200]

DATA_FOLDER has tables/ and files/. As in a release, every model sees the training part alone.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from synthgate.core.columns import with_role
from synthgate.core.dataset import Dataset
from synthgate.core.streams import stream
from synthgate.measures.combining import fit_copies
from synthgate.measures.gate.soundness import rule_violations
from synthgate.measures.split.folds import is_held_out
from synthgate.measures.split.pseudonyms import pseudonymise
from synthgate.models.imputation.tables import complete, impute_multiple
from synthgate.models.release import synthesis_method
from synthgate.models.survey.strata import Population
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.document import Spec, load_spec
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis
from synthgate.schemas.validation.set_aside import set_aside
from synthgate.storage.tables import open_table

SPECS = Path(__file__).parents[1] / "deployments"
HOUSEHOLD_TABLES = {"eusilc": ("eqIncome", "age"), "cps_asec": ("INCTOT", "AGE")}
BOOSTED = Method(name="boosted")


def load(name: str, folder: Path) -> tuple[Spec, pl.DataFrame]:
    spec = load_spec(SPECS / f"{name}.yaml")
    return spec, open_table(next(folder.rglob(spec.source.paths[0].name)), spec)[0]


def candidate(spec: Spec, table: pl.DataFrame, method: Method, seed: int) -> tuple[pl.DataFrame, list[str]]:
    held_out = is_held_out(pseudonymise(source := Dataset.flat(table, spec.columns), bytes([seed])))
    training = table.filter(~held_out & set_aside(table, spec.columns, spec.policy.most_set_aside)[0])
    model = synthesis_method(method, spec.synthesis)
    model.fit(source.changed(complete(training, [], spec.columns, BOOSTED, stream(seed))[0]), stream(seed, "train"))
    return model.generate(stream(seed, "draw"), Population.of(source, spec.synthesis)).tables[0], model.notes


def rules(options: argparse.Namespace) -> None:
    for name in options.specs:
        spec, table = load(name, options.folder)
        for method in options.methods:
            budget = {"max_steps": options.max_steps} if options.max_steps and method in ("vae", "stasy") else {}
            made, notes = candidate(spec, table, Method(name=method, **budget), seed=0)
            print(
                name, method, "rules broken:", rule_violations(made, spec.columns).estimate.value, notes[-1], flush=True
            )


def income_statistics(income: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean, the Gini coefficient, and the share below 60% of the median."""
    order = np.argsort(income)
    income, shares = income[order], weights[order] / weights.sum()
    mean, ranks = income @ shares, np.cumsum(shares)
    median = income[np.searchsorted(ranks, 0.5)]
    return np.array([mean, (2 * ranks - shares) * income @ shares / mean - 1, shares[income < 0.6 * median].sum()])


def households(options: argparse.Namespace) -> None:
    for name, (income, age) in HOUSEHOLD_TABLES.items():
        spec, table = load(name, options.folder)
        home, weight = with_role(spec.columns, "household")[0], with_role(spec.columns, "weight")[0]

        def describe(people: pl.DataFrame, home=home, weight=weight, income=income, age=age) -> tuple:  # noqa: ANN001
            oldest = people.group_by(home).agg(pl.len(), a=pl.col(age).max(), b=pl.col(age).top_k(2).min())
            earners = people.drop_nulls(income)
            return (
                income_statistics(earners[income].to_numpy(), earners[weight].to_numpy()),
                np.bincount(oldest["len"], minlength=20) / oldest.height,
                oldest.filter(pl.col("len") > 1).select(pl.corr("a", "b")).item(),
            )

        earners, rng = table.drop_nulls(income), stream("bootstrap")
        homes = earners[home].rank("dense").to_numpy() - 1
        resampled = [
            income_statistics(
                earners[income].to_numpy(), earners[weight].to_numpy() * rng.poisson(1, homes.max() + 1)[homes]
            )
            for _ in range(1000)
        ]
        low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
        _, sizes, correlation = describe(table)
        found = [describe(candidate(spec, table, BOOSTED, seed)[0]) for seed in range(options.seeds)]
        statistics = np.array([one[0] for one in found])
        inside = (statistics >= low) & (statistics <= high)
        print(
            name,
            "mean, Gini and poverty rate: the original's interval",
            low,
            high,
            "synthetic mean",
            statistics.mean(axis=0),
        )
        print(f"  inside the interval: {inside.sum(axis=0)} of {options.seeds} each, {inside.mean():.0%} in all")
        print("  household sizes, total variation:", np.round([np.abs(one[1] - sizes).sum() / 2 for one in found], 3))
        print("  two oldest, error in correlation:", np.round([one[2] - correlation for one in found], 3), flush=True)


def totals(options: argparse.Namespace) -> None:
    spec, table = load("jp_employment", options.folder)
    made, keys = candidate(spec, table, BOOSTED, seed=0)[0], spec.synthesis.strata
    both = table.group_by(keys).agg(real=pl.sum("Weight")).join(made.group_by(keys).agg(pl.sum("Weight")), keys, "left")
    errors = (both["Weight"].fill_null(0) / both["real"] - 1).abs()
    print(f"{both.height} weighted totals: median error {errors.median():.2%}, largest {errors.max():.2%}")


def inference(options: argparse.Namespace) -> None:
    """y = 1 + 0.5 x + 0.5 group + noise, with 30% of y missing, more often where x is high."""
    columns = {
        "group": Column(type="category"),
        "x": Column(type="number"),
        "y": Column(type="number", nonresponse=True),
    }
    truth, covered, rows = {"mean of y": 1.25, "slope of x": 0.5, "effect of group": 0.5}, [], 1500
    for repeat in range(options.repeats):
        rng = stream("population", repeat)
        group, x = rng.integers(2, size=rows), rng.normal(size=rows)
        y = np.where(
            rng.random(rows) < 1 / (1 + np.exp(1.02 - x)), np.nan, 1 + 0.5 * x + 0.5 * group + rng.normal(size=rows)
        )
        table = pl.DataFrame({"group": group, "x": x, "y": y}, nan_to_null=True)
        training, copies = table.filter(~is_held_out(pseudonymise(Dataset.flat(table, columns), b"key"))), []
        for completed in impute_multiple(training, 5, columns, seed=repeat):
            model = synthesis_method(BOOSTED, Synthesis())
            model.fit(Dataset.flat(completed, columns), rng)
            copies.append(model.generate(rng, Population.of_size(rows)).tables[0])
        fits = [fit_copies(copies, formula, training.height) for formula in ("y ~ 1", "y ~ x + group")]
        found = pl.concat([fits[0], fits[1][1:]])
        covered.append((found["low"].to_numpy() <= [*truth.values()]) & (found["high"].to_numpy() >= [*truth.values()]))
    print(
        f"Coverage of 95% intervals in {options.repeats} repeats:",
        dict(zip(truth, np.mean(covered, axis=0).tolist(), strict=True)),
    )


def main() -> None:
    parts = {part.__name__: part for part in (rules, households, totals, inference)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--specs", nargs="+", default=["acs", "jp_employment", "sd2011", "eia", "ssdse"])
    parser.add_argument("--methods", nargs="+", default=["boosted", "vae", "stasy"])
    parser.add_argument(
        "--max-steps", type=int, help="Cut the networks' training short, which gives repair more to do."
    )
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=200)
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
