"""Ways in which a protected value could get out beside the rows, or past the gate."""

import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.core.errors import InputError
from synthgate.core.linkage import link
from synthgate.core.streams import stream
from synthgate.measures.gate.judge import Gate
from synthgate.measures.split.pseudonyms import pseudonymise
from synthgate.models import synthesize
from synthgate.models.release import synthesis_method
from synthgate.models.survey.strata import Population
from synthgate.reports.codebook import codebook
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.release.description import as_released
from synthgate.schemas.release.kinds import RECONSTRUCTED
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.document import Spec
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis
from synthgate.storage.vault.candidates import write_candidate

NUMBER, CATEGORY, HOME = Column(type="integer"), Column(type="category"), Column(type="integer", role="household")
RNG = np.random.default_rng


def fitted(table, columns, method="independent", **settings):
    model = synthesis_method(Method(name=method), Synthesis(**settings))
    model.fit(Dataset.flat(table, columns), stream(1))
    return model


def gate_for(training, holdout, columns):
    return Gate(Dataset.flat(training, columns), Dataset.flat(holdout, columns))


def blocked_by(gate, candidate):
    return {check.name for check in gate.checks(candidate) if check.verdict != "pass"}


def test_no_label_type_or_rule_names_a_withheld_level(tmp_path):
    kinds = pl.Series(["SECRET"] + ["a", "b"] * 150, dtype=pl.Enum(["a", "b", "SECRET"]))
    table = pl.DataFrame({"firm": range(301), "kind": kinds, "code": [9] + [1, 2] * 150})
    columns = {
        "firm": Column(type="integer", role="identifier", labels={"7": "SECRET LTD"}),
        "kind": Column(type="category", rules=["kind in ['a', 'b', 'SECRET']", "kind != 'a' or code > 1 or code = 1"]),
        "code": Column(type="category", labels={"1": "common one", "9": "SECRET"}),
    }
    made = fitted(table, columns).generate(stream(2), Population.of_size(300))
    spec = Spec(name="a", source={"path": "a.csv"}, columns=columns, output={"formats": ["sav", "dta"]})
    write_candidate(tmp_path, made, columns, spec, "independent", [])
    described = str(codebook(made.stacked, as_released(made.stacked, columns))).encode()
    for content in [described, *(file.read_bytes() for file in (tmp_path / "files").iterdir())]:
        assert b"common one" in content
        assert b"SECRET" not in content
    assert b"code > 1" in described


def test_people_keep_their_side_when_a_column_is_added_renamed_or_retyped(town):
    first = town(500)
    marks = pseudonymise(Dataset.flat(first, {}), b"key")
    second = first.rename({"sex": "gender"}).with_columns(pl.col("age") * 1.0, wave=2).reverse()
    columns = dict.fromkeys(second.columns, CATEGORY)
    assert (
        pseudonymise(Dataset.flat(second, columns), b"key", [(link(second, first, columns), marks)])[::-1] == marks
    ).all()


def test_a_dominant_household_does_not_show_through_the_tail():
    income = np.repeat(np.r_[10**9, RNG(0).integers(10_000, 50_000, 399)], 4)
    table = pl.DataFrame({"home": np.arange(1600) // 4, "income": income})
    assert (
        synthesize(table, {"home": HOME, "income": NUMBER}, "independent", rows=20_000, seed=1)["income"].max()
        < 250_000
    )


def test_a_slip_does_not_unbind_a_shared_column_and_a_rare_flag_is_not_one():
    rng = RNG(0)
    table = pl.DataFrame(
        {"home": np.arange(1800) // 3, "rent": rng.integers(0, 999, 600).repeat(3), "ill": rng.random(1800) < 0.01}
    )
    table[1, "rent"] = None
    notes = fitted(table, {"home": HOME, "rent": NUMBER, "ill": CATEGORY}).notes
    assert "Shared within a household: rent." in notes


def test_a_row_linked_file_leaves_out_an_unusually_large_household():
    table = pl.DataFrame({"home": np.maximum(np.arange(614) // 2, 6), "age": RNG(0).integers(0, 80, 614)})
    made = fitted(table, {"home": HOME, "age": NUMBER}, partial={"columns": ["age"]}).generate(
        stream(2), Population.of_size(614)
    )
    assert set(made.stacked.group_by("home").len()["len"]) == {2}


def test_a_copy_does_not_pass_by_calling_itself_row_linked(town, town_columns):
    real = town(2000)
    gate = gate_for(real, town(2000, seed=1), town_columns)
    assert {"direct_linkage", "exact_copies"} <= blocked_by(gate, Candidate([real], RECONSTRUCTED, np.arange(2000)))


def test_a_replaced_column_that_comes_back_as_it_was_is_blocked(town, town_columns):
    real, holdout = (town(2000, seed).with_columns(sum=pl.col("height") + pl.col("weight")) for seed in range(2))
    columns = town_columns | {"sum": Column(type="number", decimals=1, rules=["sum = height + weight"])}
    real, holdout = (table.with_columns(pl.col("sum").round(1)) for table in (real, holdout))
    made = fitted(real, columns, partial={"columns": ["sum"]}).generate(stream(2), Population.of_size(2000))
    assert "unchanged_rows" in blocked_by(gate_for(real, holdout, columns), made)


def test_a_second_copy_does_not_hide_replicated_uniques(town, town_columns):
    real, columns = town(2000), town_columns | {"weight": Column(type="number", role="key")}
    assert "repu" in blocked_by(gate_for(real, town(2000, seed=1), columns), Candidate([real, real]))


def test_each_stratum_keeps_its_weight_total_and_one_that_is_rare_in_training_is_shared_out():
    table = pl.DataFrame({"area": ["a"] * 900 + ["b"] * 100 + ["c"] * 10, "w": RNG(0).uniform(90, 110, 1010).round(2)})
    columns = {"area": CATEGORY, "w": Column(type="number", role="weight")}
    made = synthesize(table[:1000], columns, "independent", seed=1, strata=["area"], stratum_rows={"a": 400, "b": 400})
    assert dict(made.group_by("area").agg(pl.sum("w")).rows()) == pytest.approx(
        dict(table[:1000].group_by("area").agg(pl.sum("w")).rows()), rel=1e-4
    )
    population = Population.of(Dataset.flat(table, columns), Synthesis(strata=["area"]))
    for training in (table[:1000], table[:1004]):
        made = fitted(training, columns, strata=["area"]).generate(stream(2), population).stacked
        assert dict(made["area"].value_counts().rows()) == {"a": 909, "b": 101}


def test_a_weight_total_that_cannot_be_reached_is_an_error():
    table = pl.DataFrame({"w": RNG(0).integers(50, 150, 1000)})
    with pytest.raises(InputError, match="cannot reach their total"):
        synthesize(table, {"w": Column(type="integer", role="weight", max=200)}, "independent", rows=200)


@pytest.mark.parametrize("no", ["'false'", "0"])
def test_a_rule_sets_a_boolean_and_a_special_code_brings_on_no_skip(no):
    age = RNG(0).integers(0, 60, 600)
    table = pl.DataFrame({"age": np.where(np.arange(600) < 60, -8, age), "wed": age > 30, "pay": 5})
    table = table.with_columns(pl.when(~pl.col("age").is_between(0, 14)).then("pay"))
    columns = {
        "age": Column(type="integer", special_codes=[-8]),
        "wed": Column(type="category", rules=[f"if age < 15 then wed = {no}"]),
        "pay": Column(type="integer", skip_if="age < 15"),
    }
    made = synthesize(table, columns, "independent", seed=1, most_set_aside=0)
    assert made.filter(pl.col("age").is_between(0, 14))["wed"].unique().to_list() == [False]
    assert made.filter(age=-8)["pay"].is_not_null().any()


def test_a_diagnosis_that_one_person_holds_on_many_visits_is_withheld():
    person = np.arange(3000) % 300
    table = pl.DataFrame(
        {"visit_id": range(3000), "person_id": person, "diagnosis": np.where(person == 7, "RARE", person % 3)}
    )
    columns = dict.fromkeys(["visit_id", "person_id"], Column(type="integer", role="identifier"))
    made = synthesize(table, columns | {"diagnosis": CATEGORY}, "independent", seed=1)
    assert set(made["diagnosis"]) == {"0", "1", "2"}


def test_households_stay_households_inside_a_coarser_unit():
    table = pl.DataFrame({"village": np.arange(1800) // 12, "home": np.arange(1800) // 3, "age": np.arange(1800) % 70})
    columns = {"village": Column(type="integer", role="identifier"), "home": HOME, "age": NUMBER}
    assert set(synthesize(table, columns, "independent", seed=1).group_by("home").len()["len"]) == {3}


def test_two_partial_files_with_one_seed_do_not_share_an_order(town, town_columns):
    one, two = (
        synthesize(town(500), town_columns, "independent", seed=1, partial={"columns": [name]})
        for name in ("age", "sex")
    )
    assert (one["height"] == two["height"]).mean() < 0.1
