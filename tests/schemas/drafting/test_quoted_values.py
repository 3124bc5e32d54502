"""A drafted spec quotes the file's metadata, and no cell that few units hold."""

import numpy as np
import polars as pl
import pyreadstat
import pytest

from synthgate.models import synthesize
from synthgate.schemas.drafting import draft_columns
from synthgate.schemas.drafting.spec_text import spec_text
from synthgate.schemas.spec.source import Source
from synthgate.storage.readers.drafts import read_and_draft
from synthgate.storage.tables import open_table

ROWS = 1200


def incomes(odd, rows):
    """Of persons with six rows each."""
    rng = np.random.default_rng(0)
    income = rng.lognormal(8, 0.5, ROWS).astype(int)
    income[:rows] = odd
    return pl.DataFrame({"person_id": np.arange(ROWS) // 6, "income": income, "kind": rng.choice(["a", "b"], ROWS)})


def drafted(path):
    """The text of the spec, and the table and columns as a run would read them with it."""
    reading = read_and_draft(Source(path=path))
    text = spec_text(reading.table, reading.source, reading.columns, path.parent)
    (spec := path.with_suffix(".yaml")).write_text(text)
    table, columns = open_table(path, spec)
    for name, column in reading.columns.items():
        assert (columns[name].special_codes, columns[name].missing_codes) == (
            column.special_codes,
            column.missing_codes,
        )
    return text.split("\ncolumns:")[1].split("# Other settings")[0], table, columns


@pytest.mark.parametrize(
    ("odd", "rows", "is_code"),
    [(-300_000, 1, False), (-300_000, 12, False), (-300_000, 30, True), (-200, 6, False), (999_999, 1, True)],
)
def test_a_guessed_code_needs_five_units_or_to_be_a_filler(odd, rows, is_code):
    assert draft_columns(incomes(odd, rows))["income"].special_codes == [odd] * is_code


def test_a_lone_loss_is_not_synthesized_verbatim():
    table = incomes(-300_000, 1).drop("person_id")
    assert -300_000 not in synthesize(table, method="cart", rows=10 * ROWS, seed=0)["income"]


def test_declared_codes_are_kept_however_few_hold_them(tmp_path):
    rng = np.random.default_rng(0)
    years, answer = rng.integers(0, 21, ROWS).astype(float), rng.choice(["yes", "no"], ROWS).astype(object)
    years[:3], answer[0] = [77, 88, 88], "dk"
    pyreadstat.write_sav(
        pl.DataFrame({"schooling": years, "answer": list(answer)}),
        path := tmp_path / "in.sav",
        variable_value_labels={"schooling": {77: "refused", 88: "unknown"}},
        missing_ranges={"schooling": [77, 88], "answer": ["dk"]},
    )
    _, _, columns = drafted(path)
    assert columns["schooling"].special_codes == [77, 88]
    assert columns["schooling"].labels == {"77": "refused", "88": "unknown"}
    assert columns["answer"].missing_codes == ["dk"]


def test_an_amount_inside_a_missing_range_is_empty_and_never_quoted(tmp_path):
    table = incomes(-300_000, 6).with_columns(pl.col("income").cast(float))
    table = table.with_columns(table["income"].scatter([10, 11], [-4321, -2]).scatter(range(20, 60), -8))
    pyreadstat.write_sav(
        table,
        path := tmp_path / "in.sav",
        variable_value_labels={"income": {-2: "refused"}},
        missing_ranges={"income": [{"lo": -1e9, "hi": -1}]},
    )
    text, read, columns = drafted(path)
    assert (columns["income"].special_codes, read["income"].null_count()) == ([-8, -2], 7)
    assert "300000" not in text and "4321" not in text


def test_a_level_of_one_person_is_in_no_list_and_no_skip(tmp_path):
    person = np.arange(6000) // 20
    illness = np.where(person == 0, "kuru", np.where(person % 2, "flu", "cold"))
    table = pl.DataFrame({"person_id": person, "illness": illness}).with_columns(
        dose=pl.when(pl.col("person_id") > 0).then(1)
    )
    table.write_parquet(path := tmp_path / "in.parquet")
    assert "kuru" not in drafted(path)[0]


def test_a_skip_does_not_quote_an_amount_that_one_unit_holds():
    debt = np.r_[np.zeros(600, dtype=int), 1234, np.repeat(np.arange(2, 12) * 1000, 60)]
    table = pl.DataFrame({"debt_amount": debt}).with_columns(rate=pl.when(pl.col("debt_amount") > 0).then(1.5))
    assert draft_columns(table)["rate"].skip_if == "debt_amount <= 0"
