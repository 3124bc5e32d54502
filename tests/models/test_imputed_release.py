from collections import namedtuple

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.dataset import Dataset
from synthgate.core.errors import InputError
from synthgate.measures.gate.soundness import rule_violations
from synthgate.measures.risk.key_uniques import singled_out_share
from synthgate.models.masking.steps import suppress
from synthgate.models.release.imputed import ImputedRecords
from synthgate.schemas.recoding.columns import mask_column
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.imputation import ImputedRelease, Masking

File = namedtuple("File", "candidate columns notes")


def imputed_file(real, completed, columns, settings, rng):
    method = ImputedRecords(settings, 5, real)
    method.fit(Dataset.flat(completed, columns), rng)
    return File(method.generate(rng), method.columns, method.notes)


@pytest.fixture
def release(town, town_columns):
    real = town(1500).with_columns(
        home=pl.int_range(pl.len()) // 3 + 1, name=pl.format("person-{}", pl.int_range(pl.len()))
    )
    real = real.with_columns(
        real["schooling"].clone().scatter(0, "doctorate"), real["income"].clone().scatter(1, 10**7)
    )
    completed = real.with_columns(hours=pl.when(pl.col("age") >= 15).then(pl.col("hours").fill_null(99)))
    columns = town_columns | {"home": Column(type="integer", role="household"), "name": Column(type="text", drop=True)}

    def make(**settings):
        return imputed_file(real, completed, columns, ImputedRelease.parse(settings), np.random.default_rng(0))

    return real, make


def test_flags_follow_their_rows_through_the_shuffle(release):
    real, make = release
    candidate, columns, _ = make()
    table = candidate.tables[0]
    assert candidate.kind.name == "imputed" and table.columns == list(columns)
    assert table["hours_imputed"].equals((table["hours"] == 99).fill_null(False))
    assert table["hours_imputed"].sum() == real.filter(pl.col("age") >= 15)["hours"].null_count()
    assert not table["age"].equals(real["age"]) and table["age"].sort().equals(real["age"].sort())


def test_households_keep_their_members_under_new_numbers(release):
    real, make = release
    table = make().candidate.tables[0]

    def members(rows):
        return sorted(rows.group_by("home").agg(pl.col("age").sort())["age"].to_list())

    assert members(table) == members(real)
    assert "name" not in table.columns and not set(table["home"]) & set(real["home"])


def test_a_rare_level_and_an_extreme_value_are_not_released(release):
    table = release[1]().candidate.tables[0]
    assert "doctorate" not in table["schooling"] and table["income"].max() < 10**6


def test_masking_lets_a_file_pass(release):
    _, make = release
    plain, banded = make(), make(mask={"age": {"bands": [15, 40, 65, 88]}}, suppress_below=3)
    assert singled_out_share(plain.candidate.tables[0], plain.columns) > 0.2
    assert singled_out_share(banded.candidate.tables[0], banded.columns, fewest=3) == 0
    assert banded.candidate.tables[0]["age"].null_count() < 30
    assert banded.columns["income"].skip_if is None


@pytest.mark.parametrize(
    ("masking", "expected"),
    [
        (Masking(top=50, bottom=10), [10, 15, 50, -8, None]),
        (Masking(bands=[15, 65]), ["under 15", "15 to under 65", "65 and over", "-8", None]),
    ],
)
def test_masking_a_number_leaves_blanks_and_special_codes(masking, expected):
    ages = pl.Series("age", [3, 15, 99, -8, None])
    assert mask_column(ages, Column(type="integer", special_codes=[-8]), masking)[0].to_list() == expected


def test_groups_merge_levels_in_the_codebook_too():
    column = Column(type="category", levels=["1", "2", "3"])
    series, described = mask_column(pl.Series([1, 2, 3, None]), column, Masking(groups={"north": ["1", "2"]}))
    assert (series.to_list(), described.levels) == (["north", "north", "3", None], ["north", "3"])


@given(st.integers(0, 999), st.integers(2, 5), st.integers(1, 8))
def test_suppression_reaches_its_class_size_and_only_blanks(seed, fewest, width):
    keys = pl.DataFrame(np.random.default_rng(seed).geometric(0.6, (80, width)))
    kept = suppress(keys, np.arange(80), fewest)
    assert singled_out_share(kept, dict.fromkeys(keys.columns, Column(type="integer", role="key")), fewest) == 0
    assert all((new == old).all() for new, old in zip(kept, keys, strict=True))


@pytest.mark.parametrize(
    ("mask", "advice"),
    [
        ({"agee": {"top": 80}}, "Did you mean age"),
        ({"sex": {"top": 1}}, "for numbers"),
        ({"sex": {"groups": {"any": ["femle"]}}}, "spelling"),
        ({"age": {"bands": [30, 20]}}, "rising order"),
    ],
)
def test_a_mistaken_mask_is_refused(release, mask, advice):
    with pytest.raises(InputError, match=advice):
        release[1](mask=mask)


def test_a_rule_that_pooling_breaks_is_no_longer_claimed():
    rng = np.random.default_rng(0)
    real = pl.DataFrame({name: rng.integers(0, most, 400) for name, most in {"a": 9999, "b": 9999, "low": 3}.items()})
    real = real.with_columns(total=pl.col("a") + pl.col("b"), high=pl.col("low") + 1)
    columns = dict.fromkeys(real.columns, Column(type="integer")) | {
        "total": Column(type="integer", rules=["total = a + b"]),
        "high": Column(type="integer", role="key", rules=["high > low"]),
    }
    file = imputed_file(real, real, columns, ImputedRelease(), rng)
    assert rule_violations(file.candidate.stacked, columns).estimate.value == 1
    assert rule_violations(file.candidate.stacked, file.columns).estimate.value == 0
    assert file.columns["high"].rules == ["high > low"]
    assert any(note.startswith("total: protection changed") for note in file.notes)
