"""Who is the same person as in an earlier table. The true place of each row is known."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.linkage import NOT_FOUND, link
from synthgate.schemas.spec.columns import Column

ROWS = 2000
COARSE = ["age", "sex", "region", "schooling"]


def numbered(table):
    return table.with_columns(id=pl.int_range(1, table.height + 1))


def linked(now, earlier):
    is_id = {name: name.lower() in ("id", "nr") for name in now.columns}
    return link(
        now, earlier, {name: Column(type="category", role="identifier" if is_id[name] else None) for name in is_id}
    )


@pytest.mark.parametrize("names", [pl.all(), COARSE], ids=["fine", "coarse"])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_two_surveys_that_both_count_from_one_share_nobody(town, names, is_sorted):
    ours, theirs = (town(ROWS, seed).select(names) for seed in (0, 1))
    ours, theirs = (numbered(part.sort("region", "age") if is_sorted else part) for part in (ours, theirs))
    assert not linked(ours, theirs).is_found.any()


def test_nor_do_two_panels_with_the_same_waves_or_surveys_on_other_subjects(town):
    ours, theirs = (town(ROWS, seed).with_columns(id=np.arange(ROWS) // 4, wave=np.arange(ROWS) % 4) for seed in (0, 1))
    assert not linked(ours, theirs).is_found.any()
    farms = pl.DataFrame({"id": range(ROWS), "cows": np.random.default_rng(0).poisson(30, ROWS)})
    assert not linked(farms, theirs).is_found.any()


@given(st.integers(0, ROWS - 1))
def test_people_are_found_when_they_are_renumbered_after_a_deletion(town, gone):
    kept = np.delete(np.arange(ROWS), gone)
    assert (linked(numbered(town(ROWS)[kept]), numbered(town(ROWS))).places == kept).all()


def test_a_coarse_table_is_found_again_by_its_equal_rows(town):
    earlier = town(ROWS).select(COARSE)
    found = linked(numbered(earlier[1:]), numbered(earlier))
    assert found.is_found.all()
    assert earlier[found.places].equals(earlier[1:])


def test_without_an_id_look_alikes_count_as_the_same_people(town):
    assert linked(town(ROWS).select(COARSE), town(ROWS, seed=1).select(COARSE)).is_found.any()


def test_a_small_overlap_between_two_samples_is_found(town):
    found = linked(numbered(pl.concat([town(ROWS, seed=1), town(ROWS)[:40]])), numbered(town(ROWS)))
    assert found.places.tolist() == [NOT_FOUND] * ROWS + list(range(40))


def test_the_next_wave_is_found_by_its_ids_and_a_column_that_has_changed_is_not_stable(town):
    earlier, later = numbered(town(ROWS)), town(ROWS, seed=1)
    wave = later.with_columns(earlier["id"], earlier["sex"], earlier["age"] + 1).reverse()
    found = linked(wave, earlier)
    assert (found.places == np.arange(ROWS)[::-1]).all()
    assert set(found.stable) == {"id", "sex", "age"}


@pytest.mark.parametrize("rename", [str.upper, lambda name: "nr" if name == "id" else name[::-1]])
def test_columns_are_known_under_other_names_and_in_another_order(town, rename):
    earlier = numbered(town(ROWS))
    now = earlier[5:].drop("job").with_columns(pl.col("region").cast(pl.Int8), new=1).rename(rename)
    found = linked(now.select(now.columns[::-1]), earlier)
    assert (found.places == np.arange(5, ROWS)).all()
    assert {name: found.names[name] for name in found.stable} == {rename(n): n for n in earlier.columns if n != "job"}


def test_new_codes_and_units_in_many_columns_hide_nobody(town):
    sex = pl.col("sex").replace_strict({"female": 1, "male": 2})
    now = town(ROWS).with_columns(sex, pl.col("job").str.to_uppercase(), pl.col("income", "weight") * 1000)
    found = linked(now.reverse(), numbered(town(ROWS)))
    assert (found.places == np.arange(ROWS)[::-1]).mean() > 0.95
    assert set(now.columns) - set(found.stable) == {"income", "weight"}
    assert (found.recodes["sex"], found.recodes["job"]["farm"]) == ({"female": "1", "male": "2"}, "FARM")


def test_two_names_that_were_swapped_are_set_right(town):
    found = linked(town(ROWS).rename({"height": "weight", "weight": "height"}), town(ROWS))
    assert (found.names["height"], found.names["weight"]) == ("weight", "height")


def test_ids_tell_look_alikes_apart_when_an_amount_has_risen_for_everyone(town):
    earlier = numbered(town(ROWS).select("weight", *COARSE))
    now = earlier.reverse().with_columns((pl.col("weight") * 1.02).round(2))
    columns = {name: Column(type="category") for name in COARSE}
    found = link(
        now, earlier, columns | {"weight": Column(type="number"), "id": Column(type="integer", role="identifier")}
    )
    assert (found.places == np.arange(ROWS)[::-1]).all()
    assert found.rescalings == {"weight": pytest.approx([1.02, 0], abs=0.01)}
