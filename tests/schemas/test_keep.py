"""`keep`, `init --keep` and the compact draft."""

import numpy as np
import polars as pl
import pytest
import yaml

from synthgate.cli.inspect import init
from synthgate.core.columns import modelled, with_role
from synthgate.core.dataset import Dataset
from synthgate.core.errors import InputError
from synthgate.core.linkage import link
from synthgate.measures.split.pseudonyms import pseudonymise
from synthgate.schemas.drafting import spec_text
from synthgate.schemas.spec.document import load_spec
from synthgate.storage.readers.choosing import chosen_names
from synthgate.storage.tables import open_table, open_whole
from synthgate.storage.vault.digests import spec_digest

AGE_AND_SEX = {"age": {"type": "integer"}, "sex": {"type": "category"}}


@pytest.fixture
def survey(town, tmp_path):
    table = town(900).with_columns(hh_id=pl.Series(np.random.default_rng(0).permutation(900) // 3 + 5000))
    table.write_csv(tmp_path / "survey.csv")
    return table


@pytest.fixture
def spec_of(tmp_path):
    def write(columns=AGE_AND_SEX, **sections):
        content = {"name": "s", "source": {"path": "survey.csv"}, "keep": ["age", "sex"], "columns": columns}
        (tmp_path / "s.yaml").write_text(yaml.safe_dump(content | sections))
        return load_spec(tmp_path / "s.yaml")

    return write


def test_an_unlisted_household_is_still_the_unit_and_is_not_released(survey, spec_of, tmp_path):
    table, columns = open_table(tmp_path / "survey.csv", spec_of())
    assert (table.columns, modelled(columns), columns["hh_id"].drop) == (["age", "sex", "hh_id"], ["age", "sex"], True)
    assert Dataset.flat(table, columns).unit_count == 300


def test_without_an_id_any_choice_of_columns_holds_out_and_links_the_same_people(town, spec_of, tmp_path):
    town(900).write_csv(path := tmp_path / "survey.csv")
    full, narrow = open_whole(path, None), open_whole(path, spec_of())
    ours, theirs = (pseudonymise(Dataset.flat(one.table, one.columns), b"key") for one in (narrow, full))
    assert (ours == theirs).all()
    assert link(narrow.table[::-1], full.table, narrow.columns).places.tolist() == list(range(900))[::-1]


def test_unkept_columns_may_be_bad_new_or_gone(survey, spec_of, tmp_path):
    dates, remarks = pl.lit("01/02/03"), pl.lit("x" * 200_000).gather([0]).extend_constant("", 899)
    survey.with_columns(height=pl.lit("tall"), day=dates, remark=remarks, n=pl.lit("1,234")).write_csv(
        tmp_path / "survey.csv"
    )
    listed = {"height": {"type": "number"}, "gone": {"type": "date"}, "job": {"type": "ordinal", "skip_if": "age > 0"}}
    _, columns = open_table(tmp_path / "survey.csv", spec_of(AGE_AND_SEX | listed))
    assert modelled(columns) == ["age", "sex"]
    survey.with_columns(answers=pl.lit([1, 2])).write_parquet(tmp_path / "survey.parquet")
    assert modelled(open_table(tmp_path / "survey.parquet", spec_of())[1]) == ["age", "sex"]


def test_a_kept_column_is_held_to_its_type(survey, spec_of, tmp_path):
    with pytest.raises(InputError, match=r"sex, 900 rows .* not a whole number"):
        open_table(tmp_path / "survey.csv", spec_of(AGE_AND_SEX | {"sex": {"type": "integer"}}))


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"keep": ["age", "sx"]}, "keep: sx is not under columns. Did you mean sex?"),
        ({"keep": []}, "keep: List should have at least 1"),
        ({"analysis": {"target": "income"}}, "analysis.target: it uses income, which is not under keep"),
        (
            {"columns": AGE_AND_SEX | {"sex": {"type": "category", "skip_if": "job = 1"}}},
            "job, which is not under keep",
        ),
    ],
)
def test_a_slip_is_named(spec_of, sections, message):
    with pytest.raises(InputError, match=message):
        spec_of(**sections)


def test_the_order_of_keep_and_a_recoded_description_make_no_new_release(spec_of):
    spec = spec_of()
    assert spec_digest(spec) == spec_digest(spec_of(keep=["sex", "age"])) == spec_digest(spec.describing({}))
    assert spec_digest(spec) != spec_digest(spec_of(synthesis={"mask": {"age": {"top": 80}}}))


def test_init_writes_the_kept_columns_and_the_ids(survey, tmp_path):
    init([tmp_path / "survey.csv"], tmp_path / "s.yaml", keep=["Sex, job", "income"])
    spec = load_spec(tmp_path / "s.yaml")
    assert (spec.keep, list(spec.columns)) == (["sex", "job", "income"], ["sex", "job", "income", "hh_id"])
    assert (with_role(spec.columns, "household"), spec.columns["hh_id"].drop) == (["hh_id"], True)
    assert spec.columns["job"].skip_if is None  # it would name age


NAMES = ["id", "q1", "q2", "q3", "Pay, gross", "Pay", "home town", "a-b", "trust1", "trust2"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["q3, q1,", "Q1"], ["q1", "q3"]),
        (["q1 q2"], ["q1", "q2"]),
        (["q1\r\nhome town\n"], ["q1", "home town"]),
        (["id,Pay, gross,a-b"], ["id", "Pay, gross", "a-b"]),
        (['"Pay, gross", Pay'], ["Pay, gross", "Pay"]),
        (["q1:q3"], ["q1", "q2", "q3"]),
        (["q2-q3,trust*"], ["q2", "q3", "trust1", "trust2"]),
    ],
)
def test_a_list_is_read_as_it_was_meant(typed, meant):
    assert chosen_names(typed, NAMES) == meant


@pytest.mark.parametrize(
    ("typed", "message"), [("trusst1", "Did you mean trust1"), (" ,", "empty"), ("q3:q1", "q3:q1")]
)
def test_a_list_that_means_nothing_is_refused(typed, message):
    with pytest.raises(InputError, match=message):
        chosen_names([typed], NAMES)


def test_a_wide_draft_has_a_line_for_each_column_and_loads_to_the_same_spec(tmp_path, monkeypatch):
    rng, answers = np.random.default_rng(0), ["no, never", "yes: often", "<<", "{maybe}"]
    table = pl.DataFrame({f"q {j}": pl.Series(rng.choice(answers, 200), dtype=pl.Enum(answers)) for j in range(40)})
    table.with_columns(pl.Series("<<", rng.normal(size=200))).write_parquet(tmp_path / "wide.parquet")
    init([tmp_path / "wide.parquet"], tmp_path / "compact.yaml")
    monkeypatch.setattr(spec_text, "MOST_IN_FULL", 100)
    init([tmp_path / "wide.parquet"], tmp_path / "long.yaml")
    assert load_spec(tmp_path / "compact.yaml") == load_spec(tmp_path / "long.yaml")
    lines = [line for line in (tmp_path / "compact.yaml").read_text().splitlines() if line and line[0] != "#"]
    assert len(lines) <= 41 + 6


def test_a_columns_own_key_replaces_its_templates(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "name: s\nsource: {path: s.csv}\ntemplates: {a: &a {type: ordinal, role: key, missing_codes: [09]}}\n"
        "columns: {x: {type: category, <<: *a, role: null}, y: *a}"
    )
    x, y = load_spec(tmp_path / "s.yaml").columns.values()
    assert (x.type, x.role, x.missing_codes, y.type, y.role) == ("category", None, ["09"], "ordinal", "key")
