"""Kinds of input that break other tools, from a CSV file through drafting and synthesis to a CSV file."""

import csv

import numpy as np
import polars as pl
import pytest

from synthgate.core.errors import InputError
from synthgate.models import synthesize
from synthgate.models.interface import synthesize_table
from synthgate.schemas.drafting import draft_columns
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.document import Spec
from synthgate.schemas.spec.synthesis import Synthesis
from synthgate.storage.tables import open_table, read_like
from synthgate.storage.writers.formats import write_table

ROWS = 2000
ODD_NAMES = ["two words", 'say "it"', "a.b", "x[1] (y)", "年齢", "Case", "case"]
TREES = ["boosted", "cart", "independent"]
# Barely trained: enough to show what must hold whatever a network has learnt.
NETWORKS = {
    "vae": {"name": "vae", "max_steps": 30, "hidden": [32]},
    "stasy": {"name": "stasy", "max_steps": 30, "hidden": [32, 32], "sampling_steps": 5},
}
METHODS = {name: name for name in TREES} | NETWORKS

learning = pytest.mark.parametrize("method", TREES, indirect=True)
joint = pytest.mark.parametrize("method", ["boosted", "cart"], indirect=True)
every = pytest.mark.parametrize("method", METHODS, indirect=True)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    rng, row = np.random.default_rng(0), np.arange(ROWS)
    age, refused = rng.integers(0, 90, ROWS), rng.random(ROWS) < 0.2

    def blank(values, where):
        return pl.Series(values).set(pl.Series(where), None)

    table = pl.DataFrame(
        {
            "age": age,
            "padded": rng.choice(["01", "002", "10"], ROWS),
            "coded": rng.choice([1, 2, 7, 40], ROWS),
            "name": [f"Person {n}" for n in row],
            "serial": rng.permutation(ROWS) + 70_000,
            "nothing": pl.Series([None] * ROWS, dtype=pl.String),
            "constant": ["same"] * ROWS,
            "twice": blank(row + 0.125, row > 1),
            "gains": np.where(rng.random(ROWS) < 0.9, 0, rng.lognormal(8, 1, ROWS)).round().astype(int),
            "heaped": np.where(rng.random(ROWS) < 0.7, 100 * rng.integers(1, 30, ROWS), rng.integers(100, 3000, ROWS)),
            "balance": rng.normal(0, 50, ROWS).round(2),
            "group": np.where(row < 3, "handful", np.where(row < 23, "one percent", rng.choice(["a", "b"], ROWS))),
            "rare code": np.where(row < 2, 55, rng.choice([10, 20, 30], ROWS)),
            "income": blank(rng.integers(1000, 9000, ROWS), age < 15),
            "rent": blank(rng.integers(300, 900, ROWS), refused),
            "tenure": blank(rng.choice(["own", "rent"], ROWS), refused),
            "special": np.where(row % 10 == 0, -8, np.where(row % 25 == 1, 999_999_999, rng.integers(50, 900, ROWS))),
            "country": rng.choice(["NA", "None", "null", "CH"], ROWS),
        }
        | {name: rng.choice(["u", "v"], ROWS) for name in ODD_NAMES}
    )
    path = tmp_path_factory.mktemp("awkward") / "real.csv"
    table.write_csv(path)
    return open_table(path)


@pytest.fixture(scope="module")
def made():
    return {}


@pytest.fixture
def method(request):
    return request.param


@pytest.fixture
def released(real, method, made, tmp_path):
    """The synthetic table as a user reads it from the file. Each method is trained once."""
    if method not in made:
        table, columns = real
        write_table(synthesize(table, columns, METHODS[method], rows=2 * ROWS, seed=1), tmp_path / "out.csv", columns)
        made[method] = read_like(tmp_path / "out.csv", columns)
    return made[method]


@every
def test_names_order_and_types_are_kept(real, released):
    assert released.schema == real[0].schema
    assert released.columns[-len(ODD_NAMES) :] == ODD_NAMES


@every
def test_only_codes_and_labels_that_exist_come_out(released):
    assert set(released["padded"]) <= {"01", "002", "10"}
    assert set(released["coded"]) <= {"1", "2", "7", "40"}
    assert set(released["country"]) == {"NA", "None", "null", "CH"}


@every
def test_no_identifier_is_released(real, released):
    for name in ("name", "serial"):
        assert set(released[name]).isdisjoint(real[0][name])


@every
def test_empty_and_constant_columns_are_carried_through(released):
    assert (set(released["nothing"]), set(released["constant"])) == ({None}, {"same"})


@every
def test_what_a_handful_hold_is_not_reproduced(real, released):
    assert "handful" not in released["group"]
    assert set(released["rare code"]) <= {"10", "20", "30"}
    assert set(released["twice"].drop_nulls()).isdisjoint(real[0]["twice"])


def test_a_column_with_two_observed_values_is_named_in_the_notes(real):
    notes = synthesize_table(*real, Synthesis(methods=["independent"]), 1, None)[1]
    assert any(note.startswith("twice") for note in notes)


@every
def test_skips_stay_where_they_belong(released):
    assert released.filter(pl.col("age") < 15)["income"].is_null().all()


@joint
def test_blanks_that_go_together_still_do(released):
    assert released["rent"].is_null().mean() == pytest.approx(0.2, abs=0.04)
    assert (released["rent"].is_null() == released["tenure"].is_null()).mean() > 0.98
    assert released.filter(pl.col("age") >= 15)["income"].is_null().mean() < 0.01


@every
def test_special_codes_are_never_blended_with_amounts(released):
    assert released["special"].filter(~released["special"].is_in([-8, 999_999_999])).is_between(50, 900).all()


@every
def test_precision_and_sign_are_kept(released):
    assert released["balance"].equals(released["balance"].round(2))
    assert released["balance"].min() < 0


@learning
def test_shares_of_small_levels_special_codes_and_heaps_are_kept(real, released):
    for share in (pl.col("group") == "one percent", pl.col("special") == -8, pl.col("heaped") % 100 == 0):
        expected = real[0].select(share.mean()).item()
        assert released.select(share.mean()).item() == pytest.approx(expected, abs=min(0.05, expected / 2))


@learning
def test_zeros_tail_and_total_are_kept(real, released):
    theirs, ours = real[0]["gains"], released["gains"]
    assert (ours == 0).mean() == pytest.approx((theirs == 0).mean(), abs=0.02)
    assert ours.quantile(0.99) == pytest.approx(theirs.quantile(0.99), rel=0.25)
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.2)


@every
@pytest.mark.parametrize("names", [["sex", "region"], ["age", "height"], ["height"], ["sex"]])
def test_only_categories_only_numbers_or_a_single_column(town, names, method):
    table = town(300).select(names)
    synthetic = synthesize(table, method=METHODS[method], seed=1)
    assert (synthetic.schema, synthetic.height, synthetic.drop_nulls().height) == (table.schema, 300, 300)


@learning
def test_thousands_of_levels(method):
    rng = np.random.default_rng(0)
    code = rng.permutation(np.repeat(np.arange(3000), 6))
    table = pl.DataFrame({"place": [f"P{n}" for n in code], "height": rng.normal(size=len(code)).round(1)})
    columns = {"place": Column(type="category", identifier=False), "height": Column(type="number")}
    places = set(synthesize(table, columns, method, seed=1)["place"])
    assert len(places) > 2700
    assert places <= set(table["place"])


def test_a_leading_zero_after_row_30_000_comes_back(tmp_path):
    (tmp_path / "real.csv").write_text("code\n" + "10\n11\n" * 15_500 + "01\n" * 500)
    table, columns = open_table(tmp_path / "real.csv")
    write_table(synthesize(table, columns, "independent", seed=1), tmp_path / "out.csv", columns)
    assert {row[0] for row in csv.reader((tmp_path / "out.csv").read_text().splitlines())} == {"code", "01", "10", "11"}


def test_a_new_edition_may_lack_a_level_add_one_and_reorder_its_columns(tmp_path, town):
    spec = Spec(name="town", source={"path": "town.csv"}, columns=draft_columns(town(600)))
    edition = town(600, seed=1).with_columns(pl.col("region").replace("06", "07"))
    edition.select(reversed(edition.columns)).write_csv(tmp_path / "town.csv")
    synthetic = synthesize(*open_table(tmp_path / "town.csv", spec), "independent", seed=1)
    assert set(synthetic["region"]) == {"01", "02", "03", "04", "05", "07"}


@every
def test_thirty_rows_are_refused_with_the_number_needed(town, method):
    with pytest.raises(InputError, match=r"30 rows .* too few .* At least \d+"):
        synthesize(town(30), method=METHODS[method])
