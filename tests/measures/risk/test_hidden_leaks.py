"""Leaks that no whole row shows, each planted with a known size, and the refits that a small table needs."""

import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.measures.gate import judge
from synthgate.measures.risk import partial_copies, records
from synthgate.measures.split.folds import Fold
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.policy import Policy

ROWS = 3000


@pytest.fixture
def judged(monkeypatch, town_columns):
    """The assessment of some checks alone."""

    def assess(names, training, holdout, file, refits=(), columns=town_columns, **options):
        monkeypatch.setattr(judge, "required_checks", lambda *_: [*names.split(), "detection_auc"])
        real = Dataset.flat(training, columns)
        gate = judge.Gate(real, real.changed(holdout), **options)
        candidate = Candidate([file], refits=[Candidate([one]) for one in refits])
        if names == "subgroup_copies":
            return gate.judge(candidate)
        found = gate.checks(candidate)
        return [next(one for one in found if one.name == name) for name in names.split()]

    return assess


@pytest.fixture(scope="module")
def parts(town):
    return [town(ROWS, seed) for seed in range(3)]


@pytest.mark.parametrize("most_rows", [partial_copies.MOST_ROWS, 1000])
def test_three_real_cells_of_one_in_twenty_are_found_and_their_columns_named(judged, parts, monkeypatch, most_rows):
    monkeypatch.setattr(partial_copies, "MOST_ROWS", most_rows)
    monkeypatch.setattr(partial_copies, "BLOCK_ROWS", 4500)
    training, holdout, fresh = parts
    leaked = fresh[:150].with_columns(training[:150].select("age", "height", "weight"))
    [found] = judged("partial_copies", training, holdout, pl.concat([leaked, fresh[150:]]))
    assert (found.verdict, 0.025 < found.value < 0.06) == ("fail", True)
    assert all(name in found.advice for name in ("age", "height", "weight"))
    assert judged("partial_copies", *parts)[0].value == 0


@pytest.mark.parametrize("most_targets", [ROWS, 300])
def test_a_copied_minority_is_named_in_the_details_alone(judged, parts, monkeypatch, most_targets):
    monkeypatch.setattr(records, "MOST_MEMBERS", most_targets)
    monkeypatch.setattr(records, "MOST_OTHERS", most_targets)
    region = pl.when(pl.int_range(ROWS) < 40).then(pl.lit("Skerry")).otherwise("region").alias("region")
    training, holdout, fresh = (part.with_columns(region) for part in parts)
    leaked = pl.concat([training[:40].with_columns(fresh[:40]["weight"]), fresh[40:]])
    found = judged("subgroup_copies", training, holdout, leaked)
    check = found.find("subgroup_copies")
    assert (check.verdict, "by region" in check.advice) == ("fail", True)
    assert found.details == {"subgroup_copies": "The group: region is Skerry."}
    assert "Skerry" not in check.model_dump_json()
    assert judged("subgroup_copies", training, holdout, fresh).find("subgroup_copies").verdict == "pass"


def test_counts_give_members_away_although_no_row_resembles_one(judged):
    """Twelve copies of the training part, each with its own four columns intact and the others shuffled."""
    rng, names = np.random.default_rng(0), list("abcdefghijkl")
    training, holdout, fresh = (pl.DataFrame(rng.integers(0, 12, (ROWS, 12)), names) for _ in range(3))
    blocks = [rng.permutation(12).reshape(3, 4) for _ in range(12)]
    copies = [
        pl.concat([training[rng.permutation(ROWS), own.tolist()] for own in block], how="horizontal")
        for block in blocks
    ]
    columns = dict.fromkeys(names, Column(type="category"))
    leaked = pl.concat([one.select(names) for one in copies]).sample(4 * ROWS, seed=0)
    near, counts = judged("near_copies counts_auc", training, holdout, leaked, columns=columns)
    assert (near.verdict, counts.verdict) == ("pass", "fail")
    assert judged("counts_auc", training, holdout, fresh, columns=columns)[0].value == pytest.approx(0.5, abs=0.02)


def test_published_tables_raise_the_limit_on_counts_for_a_small_survey_alone(judged, town):
    small, large = (judged("counts_auc", *(town(rows, seed) for seed in range(3)))[0] for rows in (1000, 20_000))
    assert (small.limit > 0.6, large.limit) == (True, 0.56)
    strict = Policy.parse({"limits": {"counts_auc": 0.55}})
    assert judged("counts_auc", *(town(1000, seed) for seed in range(3)), policy=strict)[0].limit == 0.55


def test_whoever_knows_everyone_else_gains_from_a_long_file_and_not_from_a_plain_sample(judged, parts):
    training, holdout, fresh = parts
    files = [training.sample(rows, with_replacement=True, seed=0) for rows in (ROWS, 20 * ROWS)]
    found = [judged("exact_counts", training, holdout, file)[0] for file in (fresh, *files)]
    assert [one.verdict for one in found] == ["pass", "pass", "fail"]
    assert found[0].value == pytest.approx(0.5, abs=0.025)


def test_a_model_learns_a_secret_from_keys_that_the_file_pairs_with_it(judged, parts):
    training, holdout, fresh = parts
    leaked = fresh.with_columns(training.select("age", "sex", "region", "schooling", "job", "income"))
    assert judged("learnt_inference", training, holdout, leaked)[0].verdict == "fail"


def test_two_tables_that_are_sorted_alike_are_no_leak(judged, parts):
    assert judged("row_order", *(part.sort("region", "age") for part in parts))[0].value == 0


def test_the_waves_of_a_balanced_panel_are_no_leak(judged, parts):
    assert judged("row_order", *(part.with_columns(age=20 + pl.int_range(ROWS) % 7) for part in parts))[0].value == 0


def test_a_sensitive_year_is_not_always_guessed_right(judged, parts):
    columns = {
        "age": Column(type="integer"),
        "sex": Column(type="category"),
        "born": Column(type="integer", role="sensitive"),
    }
    years = [part.select("age", "sex", born=1900 + pl.col("weight").round().cast(pl.Int64)) for part in parts]
    [found] = judged("inference", *years, columns=columns)
    assert (found.verdict, found.holdout < 0.7) == ("pass", True)


def test_a_filter_that_drops_every_real_record_shows_them_by_its_holes(judged, parts, plant, town_columns):
    columns = {name: town_columns[name] for name in ("age", "sex", "region", "schooling")}
    training, holdout, fresh = (part.select(*columns) for part in parts)
    filtered = plant("holes where the training records are", training, fresh, columns)
    [found] = judged("membership_auc", training, holdout, filtered, columns=columns)
    assert (found.verdict, "reversed" in found.note) == ("fail", True)


def test_a_coarse_table_is_judged_on_the_records_that_stand_alone(judged, parts, town_columns):
    columns = {name: town_columns[name] for name in ("age", "sex", "region", "schooling", "job")}
    training, holdout, fresh = (part.select(*columns) for part in parts)
    names = "exact_copies near_copies isolated_records smallest_leak"
    found = judged(names, training, holdout, fresh, columns=columns)
    assert ({one.verdict for one in found}, "stand alone" in found[0].note) == ({"pass"}, True)
    leaked = pl.concat([training[:600], fresh[600:]])
    assert judged("exact_copies", training, holdout, leaked, columns=columns)[0].verdict == "fail"


@pytest.mark.parametrize(("rows", "is_edited", "verdict"), [(1, False, "pass"), (40, False, "fail"), (1, True, "fail")])
def test_an_audit_allows_the_exceptions_to_a_rule_that_a_real_sample_has(judged, parts, rows, is_edited, verdict):
    training, holdout, fresh = parts
    broken = fresh.with_columns(age=pl.when(pl.int_range(ROWS) < rows).then(130).otherwise("age"))
    assert judged("rule_violations", training, holdout, broken, is_edited=is_edited)[0].verdict == verdict


class TestRefits:
    UNITS = 1200
    fold = np.arange(UNITS) // 240

    @pytest.fixture
    def refitted(self, judged, town):
        """Judges what a method makes from each of five training parts."""
        source = town(self.UNITS)[::-1]
        order = np.r_[240 : self.UNITS, :240]
        folds = [Fold.of(self.fold[order] == fold) for fold in range(1, 5)]

        def assess(names, method, fits=5):
            own, *refits = (method(source.filter(self.fold != fold), fold) for fold in range(fits))
            return judged(names, source[240:], source[:240], own, refits, folds=folds[: fits - 1])

        return assess

    def test_they_decide_what_one_split_cannot(self, refitted, town):
        names = "membership_auc outlier_auc outlier_tpr closest_record_share"
        once, pooled = (refitted(names, lambda _, fold: town(self.UNITS, 1 + fold), fits) for fits in (1, 5))
        assert "inconclusive" in {one.verdict for one in once}
        assert {one.verdict for one in pooled} == {"pass"}
        assert pooled[0].high - pooled[0].value < (once[0].high - once[0].value) / 2

    def test_clean_refits_do_not_hide_a_leak_in_the_released_file(self, refitted, town):
        def method(training, fold):
            return pl.concat([training[: 0 if fold else 20], town(self.UNITS - 20, 1 + fold)])

        [found] = refitted("exact_copies", method)
        assert (found.verdict != "pass", found.note.endswith("released file alone")) == (True, True)

    def test_shadow_models_see_a_pull_that_the_real_neighbours_hide(self, refitted, town):
        """The method moves the rows of one fixed sample a little way towards their nearest training records."""
        base = town(self.UNITS, 9).with_row_index().sort("height")

        def method(training, _):
            nearest = base.join_asof(
                training.sort("height"),
                on="height",
                by=["sex", "region", "schooling"],
                strategy="nearest",
                check_sortedness=False,
            )
            pulled = pl.col("weight") + 0.3 * (pl.col("weight_right") - pl.col("weight")).fill_null(0)
            return nearest.with_columns(pulled).select(training.columns)

        [found] = refitted("membership_auc", method)
        assert "shadow models" in found.note
        assert found.low > 0.5


def test_a_minority_that_is_spread_over_rare_levels_is_found_as_one(judged, parts):
    isle = pl.format("Isle {}", pl.int_range(ROWS) % 12)
    region = pl.when(pl.int_range(ROWS) < 36).then(isle).otherwise("region").alias("region")
    training, holdout, fresh = (part.with_columns(region) for part in parts)
    found = judged("subgroup_copies", training, holdout, pl.concat([training[:36], fresh[36:]]))
    assert found.find("subgroup_copies").value > 0.9
    assert found.details["subgroup_copies"].startswith("The group: region is Isle 0 or Isle 1 or")
