import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.models.release import FullySynthetic
from synthgate.models.survey.strata import Population
from synthgate.models.synthesis.carry_over import carry_over
from synthgate.schemas.release.standing import StandingFile
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis

ROWS = 6000


@pytest.fixture(scope="module")
def update(town, town_columns):
    """Two samples of the town stand for two draws."""

    def run(drawn, old=None, turnover=0.0, moved=(), pairs=(), columns=None):
        standing = StandingFile(town(ROWS) if old is None else old, turnover, list(moved), list(pairs))
        described, rng = town_columns | (columns or {}), np.random.default_rng(0)
        return carry_over(drawn, np.arange(drawn.height), standing, described, [], rng)

    return run


@pytest.mark.parametrize(("turnover", "least", "most"), [(0, 0.9, 1), (0.2, 0.78, 0.81), (0.7, 0.29, 0.31)])
def test_the_stayers_share_of_the_rows_is_carried_whole_and_once(town, update, turnover, least, most):
    table, carried = update(drawn := town(ROWS, 1), turnover=turnover)
    assert least <= carried.mean() <= most
    assert len(set(table.filter(carried).rows()) & set(town(ROWS).rows())) >= carried.sum() - 5  # a few children tie
    assert table.filter(~carried).equals(drawn.filter(~carried))


def test_a_shift_is_followed_without_bending_the_columns_that_go_with_it(town, update):
    drawn = town(ROWS, 1).with_columns(pl.col("income") * 6 // 5)
    table, carried = update(drawn, moved=["income"])
    figures = [pl.col("income").log().mean(), pl.col("hours").log().mean(), (pl.col("job") == "farm").mean()]
    assert table.select(figures).row(0) == pytest.approx(drawn.select(figures).row(0), abs=0.03)
    assert carried.mean() > 0.7


def test_a_relation_that_has_changed_is_followed(town, update):
    drawn = town(ROWS, 1).with_columns(region=pl.when(sex="male", region="01").then(pl.lit("02")).otherwise("region"))
    table, _ = update(drawn, moved=["region"], pairs=[("sex", "region")])
    assert table.filter(sex="male", region="01").height < 0.1 * town(ROWS).filter(sex="male", region="01").height


def test_new_levels_arrive_and_those_that_the_new_draw_lacks_are_not_carried(town, update):
    table, _ = update(drawn := town(ROWS, 1).with_columns(pl.col("region").replace("06", "07")), moved=["region"])
    assert set(table["region"]) == set(drawn["region"])
    assert (table["region"] == "07").sum() == (drawn["region"] == "07").sum()


@pytest.mark.parametrize(("rules", "is_carried"), [([], True), (["year > age"], False)])
def test_a_carried_row_takes_the_new_year_unless_a_rule_hangs_on_it(town, update, rules, is_carried):
    drawn, old = (town(500, seed).with_columns(year=2025 + seed) for seed in (1, 0))
    table, carried = update(drawn, old, moved=["year"], columns={"year": Column(type="integer", rules=rules)})
    assert (set(table["year"]), carried is not None) == ({2026}, is_carried)


def test_households_are_carried_whole_and_strata_and_weights_are_the_new_editions():
    columns = {
        "home": Column(type="integer", role="household"),
        "region": Column(type="category"),
        "age": Column(type="integer"),
        "factor": Column(type="number", role="weight"),
    }
    settings, files = Synthesis(strata=["region"]), []
    for seed, north in enumerate((0.5, 0.6)):
        rng = np.random.default_rng(seed)
        homes = pl.DataFrame(
            {
                "home": range(600),
                "region": np.where(rng.random(600) < north, "N", "S"),
                "factor": rng.uniform(1, 9, 600),
            }
        )
        table = homes[np.repeat(np.arange(600), rng.integers(1, 4, 600))]
        real = Dataset.flat(table.with_columns(age=rng.integers(0, 90, table.height)), columns)
        (model := FullySynthetic(Method(name="cart"), settings)).fit(real, rng)
        standing = StandingFile(files[0].stacked_as_drawn, 0.2, ["region"], []) if files else None
        files.append(model.generate(rng, Population.of(real, settings), standing=standing))

    def households(rows):
        return set(rows.group_by("home").agg(pl.struct(pl.exclude("home")).hash().sum().alias("all"))["all"])

    old, new = files
    assert new.carried.mean() > 0.6
    assert households(new.stacked_as_drawn.filter(new.carried)) <= households(old.stacked_as_drawn)
    assert not set(new.stacked["home"].filter(new.carried)) & set(new.stacked["home"].filter(~new.carried))
    ours, theirs = (
        one.group_by("region").agg(pl.len(), pl.sum("factor")).sort("region") for one in (new.stacked, table)
    )
    assert ours[:, 1:].to_numpy() == pytest.approx(theirs[:, 1:].to_numpy(), rel=0.01)
