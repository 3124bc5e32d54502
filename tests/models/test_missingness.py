import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.errors import InputError
from synthgate.models.imputation.amputation import inject
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.imputation import Injection

MECHANISMS = ["mcar", "mar", "mar-sorted", "mnar", "mnar-limit", "patterns", "replay"]


def emptied(table, described, seed=0, **settings):
    return inject(table, described, Injection(**settings), np.random.default_rng(seed))


def skewed(rows=4000):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.lognormal(0, 1.5, rows) for name in "abcd"})
    return table, dict.fromkeys("abcd", Column(type="number", nonresponse=True))


@given(st.sampled_from(MECHANISMS), st.floats(0.05, 0.6), st.integers(0, 99))
def test_the_rate_is_reached_and_reported_and_other_cells_stay(town, town_columns, mechanism, rate, seed):
    table = town(3000)
    after, hidden = emptied(table, town_columns, seed, mechanism=mechanism, rate=rate)
    chosen = ["hours"] if mechanism == "replay" else table.columns
    known = sum(table[name].count() for name in chosen)
    assert hidden.rate == pytest.approx(1 - sum(after[name].count() for name in chosen) / known)
    assert hidden.rate == pytest.approx(rate, abs=0.03)
    assert after.schema == table.schema
    assert all(
        (new == old).all() and new.filter(old.is_null()).count() == 0 for new, old in zip(after, table, strict=True)
    )


@pytest.mark.parametrize("mechanism", ["mar", "mar-sorted"])
def test_mar_follows_its_driver_and_not_the_hidden_value(mechanism):
    table, columns = skewed()
    after, _ = emptied(table, columns, mechanism=mechanism, drivers=["a"])
    gone = after["b"].is_null()
    assert not after["a"].has_nulls()
    assert table["a"].rank().filter(gone).mean() > 2300
    assert table["b"].rank().filter(gone).mean() == pytest.approx(2000, abs=120)


def test_sorted_mar_takes_exactly_the_top_rows():
    table, columns = skewed()
    after, _ = emptied(table, columns, mechanism="mar-sorted", drivers=["a"], columns=["b"], rate=0.1)
    assert after["b"].is_null().equals(table["a"].rank() > 3600)


@pytest.mark.parametrize(("tail", "sign"), [("high", 1), ("low", -1)])
def test_mnar_follows_the_hidden_value(tail, sign):
    table, columns = skewed()
    soft, _ = emptied(table, columns, mechanism="mnar", tail=tail)
    sharp, _ = emptied(table, columns, mechanism="mnar-limit", tail=tail)
    assert sign * (table["a"].filter(soft["a"].is_null()).mean() - table["a"].mean()) > 0.5
    assert (sign * table["a"].filter(sharp["a"].is_null())).min() > (sign * sharp["a"]).max()


def test_amputation_makes_only_the_given_patterns():
    table, columns = skewed()
    after, _ = emptied(table, columns, mechanism="patterns", patterns=[["a", "b"], ["c"]])
    seen = set(after.select(pl.all().is_null().cast(int)).rows())
    assert seen == {(0, 0, 0, 0), (1, 1, 0, 0), (0, 0, 1, 0)}


def test_replay_is_the_default_and_copies_real_patterns_onto_complete_rows():
    table, columns = skewed()
    table = table.with_columns(pl.when(pl.int_range(pl.len()) >= 200).then(pl.col("a", "b")))
    after, hidden = emptied(table, columns)
    assert hidden.mechanism == "replay"
    assert set(map(tuple, hidden.cells[200:].astype(int).tolist())) == {(0, 0, 0, 0), (1, 1, 0, 0)}
    assert after.head(200).equals(table.head(200))


def test_identifiers_and_special_codes_are_never_hidden():
    table = pl.DataFrame({"id": range(400), "pay": [-8, 10, 20, 30] * 100})
    columns = {"id": Column(type="integer", role="identifier"), "pay": Column(type="integer", special_codes=[-8])}
    after, _ = emptied(table, columns, mechanism="mcar", rate=0.9)
    assert (after["id"].count(), (after["pay"] == -8).sum()) == (400, 100)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"mechanism": "replay"}, "no nonresponse"),
        ({"mechanism": "mcar", "drivers": ["a"]}, "Drivers are for"),
        ({"mechanism": "mar", "rate": 0.9}, "too high"),
        ({"mechanism": "patterns", "patterns": [["a"], ["b"]], "rate": 0.7}, "wider patterns"),
        ({"mechanism": "mcar", "columns": ["e"]}, "e is not a modelled column"),
    ],
)
def test_what_cannot_be_done_is_refused(settings, advice):
    with pytest.raises(InputError, match=advice):
        emptied(*skewed(), **settings)
