"""Leaks that are confined to known columns, levels and units."""

import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.measures.advice.attribution import find_carriers
from synthgate.measures.audit import audit
from synthgate.measures.gate.file_under_test import FileUnderTest, RealData
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.document import Analysis
from synthgate.schemas.spec.policy import Limits

ROWS = 3000


@pytest.fixture(scope="module")
def parts(town):
    return [town(ROWS, seed) for seed in range(3)]


def carriers(training, holdout, file, columns):
    real = Dataset.flat(training, columns)
    data = RealData(real, real.changed(holdout), Analysis(), [], 0)
    return find_carriers(FileUnderTest(Candidate([file]), data, [], Limits(), 0))


def test_a_fresh_sample_has_no_carrier(parts, town_columns):
    found = carriers(*parts, town_columns)
    assert (found.columns, found.group, found.large_units) == ({}, "", {})


@pytest.mark.parametrize("leaked", [["income"], ["height", "weight"], ["age", "hours"]])
def test_real_columns_in_a_fresh_sample_are_named_and_no_other(parts, town_columns, leaked):
    training, holdout, fresh = parts
    found = carriers(training, holdout, fresh.with_columns(training.select(leaked)), town_columns)
    assert (sorted(found.columns), found.group) == (leaked, "")


@pytest.mark.parametrize(
    ("inside", "words"), [(pl.col("region") == "03", "region is 03"), (pl.col("age") > 81, "age is from 82 to 89")]
)
def test_a_copied_level_or_tail_is_named(parts, town_columns, inside, words):
    training, holdout, fresh = parts
    file = pl.concat([training.filter(inside), fresh.filter(~inside)])
    assert words in carriers(training, holdout, file, town_columns).group


def test_a_unit_with_very_many_rows_is_found(parts, town_columns):
    firm = pl.when(pl.int_range(ROWS).is_between(100, 189)).then(100).otherwise(pl.int_range(ROWS))
    training, holdout, fresh = (part.with_columns(firm=firm + place * ROWS) for place, part in enumerate(parts))
    columns = town_columns | {"firm": Column(type="integer", role="household")}
    assert carriers(training, holdout, fresh, columns).large_units == {100: 90}


def test_an_audit_names_the_copied_outlier_by_row_and_speaks_to_the_files_maker(parts, town_columns):
    training, holdout, fresh = (part[:1000] for part in parts)
    training[41, "height"], training[41, "weight"] = 251.5, 300.5
    found = audit(pl.concat([fresh, training[41]]), training, holdout, town_columns)
    assert "the most isolated first: row 42." in " ".join(found.advice.carriers)
    assert "Have it made again" in found.find("isolated_records").advice
    shown = " ".join([*found.advice.summary, *(check.advice for check in found.checks)])
    assert not [word for word in ("row 42", "boosted", "caution", "synthesis.", "policy.holdout") if word in shown]
