"""The ordinal type, from the spec to the files that are written."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from synthgate.core.errors import InputError
from synthgate.core.linkage.cells import cell_hashes
from synthgate.measures.drift.comparison import compare
from synthgate.measures.drift.profile import EditionProfile
from synthgate.measures.drift.suite import edition_suite
from synthgate.reports.codebook import codebook
from synthgate.schemas.frames import as_polars, describe
from synthgate.schemas.recoding.columns import mask_column
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.document import load_spec
from synthgate.schemas.spec.imputation import Masking
from synthgate.schemas.spec.operations import Editions
from synthgate.schemas.validation.pandera_schema import violations
from synthgate.storage.tables import open_table
from synthgate.storage.writers.formats import write_table

RANKS = ["private", "sergeant", "major"]
RANK = Column(type="ordinal", levels=RANKS, missing_codes=["would rather not say"])
TABLE = pl.DataFrame({"rank": [*RANKS, "would rather not say"] * 10, "points": ["10", "2", "1", "99"] * 10})
COLUMNS = {"rank": RANK, "points": Column(type="ordinal", missing_codes=["99"])}


def test_text_needs_its_levels_and_no_cell_is_quoted():
    assert violations(TABLE, COLUMNS) == []
    [problem] = violations(TABLE, COLUMNS | {"rank": Column(type="ordinal")})
    assert "lowest to highest" in problem and "private" not in problem
    with pytest.raises(InputError, match="columns.rank: .*lowest to highest"):
        describe(TABLE, {"rank": {"type": "ordinal"}})


def test_a_rule_may_not_rank_levels_by_the_alphabet(tmp_path):
    (path := tmp_path / "spec.yaml").write_text(
        "name: a\nsource: {path: a.csv}\ncolumns:\n  rank: {type: ordinal, levels: [private, sergeant, major]}\n"
        "  staff: {type: integer, skip_if: rank < 'major'}"
    )
    with pytest.raises(InputError, match="do not follow the levels of rank"):
        load_spec(path)


def test_the_codebook_is_in_the_order_of_the_scale():
    listed = [list(entry["codes"]) for entry in codebook(TABLE, COLUMNS)]
    assert listed == [[*RANKS, "would rather not say"], ["1", "2", "10", "99"]]


def test_spss_keeps_the_measure_level(tmp_path):
    write_table(TABLE, path := tmp_path / "a.sav", COLUMNS)
    assert pyreadstat.read_sav(path)[1].variable_measure == {"rank": "ordinal", "points": "ordinal"}
    table, columns = open_table(path)
    assert table.equals(TABLE.cast({"points": pl.Int64}))
    assert (columns["points"].type, columns["points"].missing_codes) == ("ordinal", ["99"])
    assert columns["rank"].type == "category"  # SPSS does not hold the order of text


def test_parquet_keeps_the_order(tmp_path):
    write_table(TABLE, path := tmp_path / "ours.parquet", COLUMNS)
    assert open_table(path)[1] == COLUMNS
    pd.DataFrame({"rank": pd.Categorical(RANKS[::-1] * 9, RANKS, ordered=True)}).to_parquet(path)
    table, columns = open_table(path)
    write_table(table, path, columns)
    assert pd.read_parquet(path)["rank"].dtype == pd.CategoricalDtype(RANKS, ordered=True)


def test_a_frames_own_order_makes_an_ordinal():
    grades = pd.DataFrame({name: pd.Categorical(list("abc") * 9, ordered=name == "yes") for name in ("yes", "no")})
    assert [one.levels for one in describe(as_polars(grades), None, grades).values()] == [list("abc"), None]
    enums = pl.DataFrame({"yes": RANKS * 9, "no": RANKS * 9}, {"yes": pl.Enum(RANKS), "no": pl.Enum(sorted(RANKS))})
    assert [one.levels for one in describe(enums, None).values()] == [RANKS, None]


@pytest.mark.parametrize(
    ("members", "kind", "levels"), [(["1", "2"], "ordinal", ["some", "10"]), (["1", "10"], "category", None)]
)
def test_only_merged_neighbours_keep_the_order(members, kind, levels):
    masked, column = mask_column(TABLE["points"], COLUMNS["points"], Masking(groups={"some": members}))
    assert (column.type, column.levels) == (kind, levels)
    assert violations(masked.to_frame(), {"points": column}) == []


@pytest.mark.parametrize("was", ["integer", "category"])
def test_an_edition_is_compared_with_one_from_before_it_was_ordinal(was):
    old = pl.DataFrame({"points": np.arange(2000) % 5 + 1})
    before, columns = EditionProfile.of(old, {"points": Column(type=was)}), {"points": Column(type="ordinal")}

    def changes(table):
        table = table.cast(pl.String)
        return compare(edition_suite(before), before, EditionProfile.of(table, columns), table, columns, Editions())

    assert changes(old).model_dump() == {"drifts": [], "changes": []}
    assert [drift.column for drift in changes(old.select(pl.all().clip(4))).drifts] == ["points"]


def test_a_code_links_to_the_number_that_it_was():
    assert (cell_hashes(pl.Series(["0.0", "3.0", "10.00", "20"])) == cell_hashes(pl.Series([0, 3, 10, 20]))).all()
