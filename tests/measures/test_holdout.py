from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.dataset import Dataset
from synthgate.core.linkage import link
from synthgate.measures.split import pseudonyms as keyed
from synthgate.measures.split.folds import count_fits, is_held_out
from synthgate.measures.split.pseudonyms import content_digest
from synthgate.schemas.spec.columns import Column


def pseudonymise(table, columns, *more):
    return keyed.pseudonymise(Dataset.flat(table, columns), *more)


def test_a_person_keeps_their_side_in_a_reordered_and_longer_edition(town, town_columns):
    first = town(1000)
    second = pl.concat([town(200, seed=9), first.reverse()]).select(first.columns[::-1])
    pseudonyms = pseudonymise(first, town_columns, b"key")
    assert (pseudonymise(second, town_columns, b"key")[200:][::-1] == pseudonyms).all()
    assert not np.isin(pseudonymise(first, town_columns, b"other key"), pseudonyms).any()


def test_a_household_is_never_divided_and_equal_rows_are():
    table = pl.DataFrame({"home": np.arange(3000) // 3, "x": 1})
    together = is_held_out(pseudonymise(table, {"home": Column(type="integer", role="household")}, b"key"), 0.2)
    assert set(together.reshape(-1, 3).sum(axis=1)) == {0, 3}
    assert is_held_out(pseudonymise(table.select("x"), {}, b"key"), 0.2).mean() == pytest.approx(0.2, abs=0.03)


def test_a_smaller_table_is_fitted_more_often_unless_the_spec_chooses_its_holdout():
    assert [count_fits(units) for units in (300, 8000, 12_000, 27_000, 35_000)] == [5, 5, 3, 2, 1]
    assert count_fits(300, 0.5) == 1


@given(st.integers(250, 2000), st.integers(0, 99))
def test_the_released_fit_learns_from_four_fifths_and_no_unit_is_a_control_twice(units, seed):
    pseudonyms = np.random.default_rng(seed).integers(2**64, size=units, dtype=np.uint64).repeat(2)
    folds = np.array([is_held_out(pseudonyms, fold=fold) for fold in range(5)])
    assert 0.1 < folds[0].mean() <= 0.2
    assert folds.sum(axis=0).max() == 1
    assert folds.any(axis=0).mean() > 0.9


@pytest.fixture(scope="module")
def released(town, town_columns):
    moments = pl.datetime(2020, 1, 1) + pl.duration(minutes=pl.int_range(2000) % 7)
    table = town(2000).with_columns(asked=moments)
    return table, town_columns | {"asked": Column(type="datetime")}


ID = {"id": Column(type="text", role="identifier")}
serial = pl.int_range(2000)


def kept(before, before_columns, now, columns):
    pseudonyms = pseudonymise(before, before_columns, b"key")
    return (pseudonymise(now, columns, b"key", [(link(now, before, columns), pseudonyms)]) == pseudonyms).mean()


@pytest.mark.parametrize(
    "saved",
    [
        pl.col("asked").dt.cast_time_unit("ns"),
        pl.col("asked").dt.replace_time_zone("UTC"),
        pl.col("height").cast(pl.Decimal(12, 2)),
    ],
)
def test_another_formats_types_are_the_same_records(released, saved):
    assert content_digest(released[0].with_columns(saved)) == content_digest(released[0])


def test_the_digest_that_ledgers_hold_does_not_change_with_a_library():
    table = pl.DataFrame(
        {"a": [1, None], "b": [0.1, 2e21], "c": ["x", ""], "d": [date(2020, 1, 2), None], "e": [True, False]}
    )
    assert content_digest(table.with_columns(f=pl.datetime(2020, 1, 2, 3), g=pl.time(4, 5)))[:16] == "fb405bc5ed5dfffa"


def test_people_are_known_again_after_a_revision_or_a_new_id(released):
    table, columns = released
    assert kept(table, columns, table.with_columns(pl.col("weight") * 1.01), columns) == 1
    assert kept(table, columns, table.with_columns(id=serial), columns | ID) == 1
    padded = table.with_columns(id=serial.cast(pl.String).str.zfill(6))
    assert kept(padded, columns | ID, table.with_columns(pl.col("age", "height") + 1, id=serial), columns | ID) == 1
    assert kept(padded, columns | ID, table.with_columns(id=serial + 10**6), columns | ID) == 1


def test_a_household_that_is_declared_later_takes_its_first_members_side(released):
    table, columns = released
    homes = columns | {"home": Column(type="integer", role="household")}
    assert kept(table, columns, table.with_columns(home=serial // 2), homes) == 0.5


def test_strangers_are_not_taken_for_the_same_people(town, town_columns):
    assert kept(town(2000), town_columns, town(2000, seed=1), town_columns) == 0


def test_a_person_with_several_visits_stays_on_one_side(town, town_columns):
    visits = town(3000).with_columns(visit_id=pl.int_range(3000), person_id=pl.int_range(3000) % 600)
    columns = dict.fromkeys(["visit_id", "person_id"], Column(type="integer", role="identifier")) | town_columns
    sides = is_held_out(pseudonymise(visits, columns, b"key")).reshape(5, 600)
    assert (sides == sides[0]).all()


def test_households_that_a_mover_ties_together_share_a_side_that_is_drawn_fairly():
    person, wave = np.arange(8000) // 2, np.arange(8000) % 2
    table = pl.DataFrame({"home": 2 * (person // 2) + wave, "person": person})
    columns = {"home": Column(type="integer", role="household"), "person": Column(type="integer", role="identifier")}
    pseudonyms = pseudonymise(table, columns, b"key")
    sides = is_held_out(pseudonyms, 0.2).reshape(-1, 4)
    assert set(sides.sum(axis=1)) == {0, 4}
    assert sides.mean() == pytest.approx(0.2, abs=0.03)
    assert (pseudonymise(table.reverse(), columns, b"key")[::-1] == pseudonyms).all()
