"""Invented tables of any size. Their columns are related, so that a synthesizer and the gate have real work to do."""

import numpy as np
import polars as pl


def census(rows: int, rng: np.random.Generator) -> pl.DataFrame:
    """Fifteen related columns: nine of labels and six of numbers, with heaps, skips and nonresponse."""

    def labelled(name: str, codes: np.ndarray) -> pl.Series:
        return pl.Series(name, [f"{name} {code:02}" for code in range(codes.max() + 1)]).gather(codes)

    def graded(score: np.ndarray, levels: int) -> np.ndarray:
        return np.clip((score + rng.normal(size=rows)) * levels / 6 + levels / 2, 0, levels - 1).astype(int)

    def skewed(levels: int, power: float) -> np.ndarray:
        weights = np.arange(1, levels + 1) ** -power
        return rng.choice(levels, rows, p=weights / weights.sum())

    age, sex, region, means = (
        rng.triangular(0, 35, 100, rows).astype(int),
        skewed(2, 0),
        skewed(47, 0.7),
        rng.normal(size=rows),
    )
    schooling = np.minimum(graded(means, 8), age // 3)
    job = graded(means + schooling / 4 - sex, 30)
    hours = np.where(rng.random(rows) < 0.5, 40, rng.normal(38 - 6 * sex, 11).clip(1, 90).astype(int))
    income = np.exp(8.6 + 0.35 * means + 0.02 * hours + 0.02 * job + 0.006 * age + rng.normal(0, 0.4, rows))
    tenure = graded(means / 2 + (age - 45) / 40, 4)
    table = pl.DataFrame(
        [
            pl.Series("age", age),
            labelled("sex", sex),
            labelled("region", region),
            labelled("marital", graded((age - 45) / 15, 5) * (age >= 18)),
            labelled("origin", skewed(20, 2.5) * (rng.random(rows) < 1 - region / 60)),
            labelled("schooling", schooling),
            labelled("job", job),
            labelled("industry", (job // 2 + skewed(12, 1.5)) % 18),
            labelled("tenure", tenure),
            pl.Series("hours", hours),
            pl.Series("income", np.where(rng.random(rows) < 0.3, income.round(-3), income.round()).astype(int)),
            pl.Series(
                "rent", (rng.lognormal(6.6 + means / 5 - region / 100, 0.3) * (tenure < 2)).round(-1).astype(int)
            ),
            pl.Series("savings", (rng.lognormal(8 + means + age / 50, 1.2) * (rng.random(rows) < 0.6)).round(2)),
            pl.Series("floor_area", rng.lognormal(4 + tenure / 6 + means / 8, 0.3).round(1)),
            labelled("health", graded((45 - age) / 30 + means / 3, 5)),
        ]
    )
    works, answered = pl.col("age").is_between(15, 69), pl.Series(rng.random(rows) > 0.05)
    return table.with_columns(
        pl.when(works).then(pl.col("job", "industry", "hours")), income=pl.when(answered).then("income")
    )


def wide(rows: int, columns: int, rng: np.random.Generator) -> pl.DataFrame:
    """A long questionnaire, driven by twelve traits. Every third column is an amount, and every fifth has blanks."""
    traits, made = rng.normal(size=(rows, 12)), []
    for j in range(columns):
        score = traits[:, rng.choice(12, 2, replace=False)] @ rng.uniform(0.4, 1, 2) + rng.normal(0, 0.7, rows)
        if j % 3:
            cuts = np.sort(rng.normal(size=rng.integers(1, 7)))
            series = pl.Series(list("abcdefg")).gather(np.searchsorted(cuts, score))
        else:
            series = pl.Series(np.exp(3 + score / 2).round(j % 2))
        made.append(series.set(pl.Series(rng.random(rows) < 0.05 * (j % 5 == 0)), None).alias(f"q{j + 1}"))
    return pl.DataFrame(made)
