"""`synthesis.mask`: the table, its description and its rules after recoding."""

import numpy as np
import polars as pl
import pytest

from synthgate.core.errors import InputError
from synthgate.models.interface import synthesize
from synthgate.schemas.recoding.earlier import crosswalk
from synthgate.schemas.recoding.table import recode
from synthgate.schemas.rules.parser import Rule
from synthgate.schemas.rules.spelling import spell_rule
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.masking import Masking
from synthgate.schemas.spec.synthesis import Synthesis

NUMBER = Column(type="number")


def recoded(table, columns, **mask):
    return recode(table, columns, {name: Masking(**keys) for name, keys in mask.items()})


def ruled(columns, name, **keys):
    return columns | {name: columns[name].model_copy(update=keys)}


def test_a_skip_is_restated_in_the_bands(town, town_columns):
    _, columns, notes = recoded(town(600), town_columns, age={"bands": [5, 15, 65]})
    assert columns["hours"].skip_if == "age in ['under 5', '5 to under 15']"
    assert (columns["age"].type, columns["age"].role, len(notes)) == ("ordinal", "key", 1)


def test_a_band_across_a_skip_is_refused_only_where_skipped_cells_would_be_imputed(town, town_columns):
    with pytest.raises(InputError, match="hours: the mask of age hides where its `skip_if` applies"):
        recoded(town(600), town_columns, age={"bands": [10, 20]})
    _, columns, notes = recoded(town(600), ruled(town_columns, "hours", nonresponse=False), age={"bands": [10, 20]})
    assert columns["job"].skip_if == "age = 'under 10'"
    assert sum("ordinary blanks" in note for note in notes) == 3


@pytest.mark.parametrize(
    ("rule", "mask", "restated"),
    [
        ("if job = 'farm' then age >= 15", {"bands": [15]}, ["if job = 'farm' then age = '15 and over'"]),
        ("if job is not empty then age >= 15", {"bands": [15]}, ["if not job is empty then age = '15 and over'"]),
        ("if job = 'farm' then age >= 15", {"bands": [10, 20]}, []),
        ("if job = 'farm' then age < height", {"bands": [15]}, []),
        ("if job = 'farm' then age >= 15", {"top": 80}, ["if job = 'farm' then age >= 15"]),
        ("if job is empty then age < 15", {"bottom": 18}, []),
    ],
)
def test_a_rule_stays_only_in_a_form_that_holds(town, town_columns, rule, mask, restated):
    columns = ruled(ruled(town_columns, "hours", nonresponse=False), "job", rules=[rule])
    assert recoded(town(600), columns, age=mask).columns["job"].rules == restated


@pytest.mark.parametrize(
    "text",
    [
        "a - (b + c) / 2 * d = -e ^ 2",
        "if a in [1, -2] or not (b < 3 and `c d` = 'it''s') then years(a, b) >= abs(c - d) * (-2) ^ 2",
        "a within b",
        "a / (b * c) - (d - e) > -(a + b)",
    ],
)
def test_a_rule_that_is_spelt_again_means_the_same(text):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.integers(-2, 4, 400) for name in ("a", "b", "c", "d", "e")})
    table = table.with_columns(pl.Series("c d", rng.choice(["it's", "no"], 400)))
    before, after = (table.select(Rule(one).holds(table.schema)) for one in (text, spell_rule(Rule(text).tree)))
    assert before.to_series().to_list() == after.to_series().to_list()


@pytest.mark.parametrize(
    ("mask", "proxy"),
    [
        ({"age": {"bands": [15, 40]}}, pl.col("age") ** 2),
        ({"age": {"bands": [15, 40]}}, pl.col("age") // 10),
        ({"age": {"top": 80}}, 2026 - pl.col("age")),
        ({"age": {"bands": [15, 20, 25]}}, (pl.col("age") * -365 + pl.col("weight")).cast(pl.Int32).cast(pl.Date)),
        ({"income": {"bands": [20_000]}}, pl.col("income").log().round(2)),
        ({"region": {"groups": {"north": ["01", "02"]}}}, pl.col("region") + pl.col("sex")),
    ],
)
def test_a_column_that_gives_the_masked_value_back_is_refused(town, town_columns, mask, proxy):
    table = town(800).with_columns(proxy=proxy)
    kind = "date" if table["proxy"].dtype == pl.Date else "category" if table["proxy"].dtype == pl.String else "number"
    with pytest.raises(InputError, match=": proxy would give the unmasked values back"):
        recoded(table, town_columns | {"proxy": Column(type=kind)}, **mask)
    assert recoded(table, town_columns | {"proxy": Column(type=kind, drop=True)}, **mask).notes


def test_coarser_bands_of_a_masked_column_may_stay(town, town_columns):
    table = town(600).with_columns(adult=(pl.col("age") >= 15).cast(int))
    assert recoded(table, town_columns | {"adult": NUMBER}, age={"bands": [15, 40]}).notes


def test_unrelated_columns_are_never_taken_for_proxies():
    rng = np.random.default_rng(1)
    for rows in rng.integers(5, 200, 40):
        table = pl.DataFrame({f"x{j}": rng.lognormal(size=rows).round(j % 3) for j in range(12)})
        assert recoded(table, dict.fromkeys(table.columns, NUMBER), x0={"top": 3}, x2={"bottom": 0.3}).notes


def test_the_only_masked_term_of_an_equation_is_refused():
    table = pl.DataFrame(dict(zip("ab", np.random.default_rng(0).integers(0, 99, (2, 300)), strict=True)))
    table = table.with_columns(total=pl.col("a") + pl.col("b"))
    columns = {"a": NUMBER, "b": NUMBER, "total": Column(type="number", rules=["total = a + b"])}
    with pytest.raises(InputError, match=r"mask\.a: total, b would give"):
        recoded(table, columns, a={"bands": [50]})
    assert recoded(table, columns, a={"bands": [50]}, total={"bands": [99]}).columns["total"].rules == []


def test_a_synthetic_table_keeps_to_its_mask_and_its_restated_skips(town, town_columns):
    mask = {"age": {"bands": [15, 65]}, "income": {"top": 30_000}, "region": {"groups": {"north": ["01", "02"]}}}
    made = synthesize(town(600).to_pandas(), town_columns, "cart", seed=1, mask=mask)
    assert set(made["age"]) == {"under 15", "15 to under 65", "65 and over"}
    assert set(made["region"]) == {"north", "03", "04", "05", "06"}
    assert made["income"].max() == 30_000
    assert (made["job"].isna() == (made["age"] == "under 15")).all()


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("agee", {"top": 1}, "Did you mean age"),
        ("age", {"top": 80.5}, "whole top"),
        ("w", {"top": 9}, "weights are scaled last"),
        ("q", {"groups": {"other": ["3", "88"]}}, "a code for nonresponse"),
    ],
)
def test_a_mask_that_cannot_work_is_refused(name, keys, message):
    columns = {
        "age": Column(type="integer"),
        "w": Column(type="number", role="weight"),
        "q": Column(type="category", nonresponse=["88"]),
    }
    [problem] = Synthesis.parse({"mask": {name: keys}}).mask_problems(columns)
    assert message in problem


def test_earlier_bands_are_translated_only_where_they_tell_our_values():
    age = pl.Series(np.arange(100))
    walk = crosswalk(age // 10, (age // 50).cast(pl.String))
    assert walk(pl.Series(["0", "4", "5", None])).to_list() == ["0", "0", "1", None]
    assert crosswalk((age + 1) // 10, age // 10)(pl.Series([3])).to_list() == [3]
    assert crosswalk(age // 10, age) is None
    assert crosswalk(age // 20, age // 15) is None


def test_a_misspelt_level_is_refused_but_one_that_this_edition_lacks_is_not():
    table, columns = pl.DataFrame({"state": ["California", "Oregon", "Zone 12"]}), {"state": Column(type="category")}
    with pytest.raises(InputError, match="Californa is not in the data") as refusal:
        recoded(table, columns, state={"groups": {"west": ["Californa", "Oregon"]}})
    assert "California" not in str(refusal.value)
    made = recoded(table, columns, state={"groups": {"west": ["California", "Oregon", "Washington", "Zone 13"]}})
    assert made.table["state"].to_list() == ["west", "west", "Zone 12"]
