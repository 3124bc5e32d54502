"""Batteries of 0-10 scales, with planted losses."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from scipy.stats.contingency import association, crosstab

from synthgate.core.encoding import Encoding
from synthgate.measures.gate.verdict import hold_to
from synthgate.measures.utility.relations import Relations
from synthgate.measures.utility.sample import Sample
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.policy import Policy

BATTERY = [f"A{item}" for item in range(4)]


def attitudes(seed, rows=1000, correlation=0.5):
    rng, table = np.random.default_rng(seed), {}
    for battery in "ABCDEFGHIJ":
        trait = rng.normal(size=rows)
        for item in range(4):
            answers = np.sqrt(correlation) * trait + np.sqrt(1 - correlation) * rng.normal(size=rows)
            table[f"{battery}{item}"] = np.clip(np.round(5 + 2.5 * answers), 0, 10).astype(int)
    return pl.DataFrame(table)


def shuffled(table, names):
    return table.with_columns(pl.col(name).shuffle(seed) for seed, name in enumerate(names))


def relations(real, file, kind="category"):
    columns = dict.fromkeys(real.columns, Column(type=kind))
    encoding = Encoding.fit(real, columns)
    return Relations(*(Sample.of(encoding.encode(table)) for table in (real, file)), encoding.fields, columns)


def checks(found):
    return {finding.name: hold_to(Policy(), finding) for finding in found.findings(1.645)}


@pytest.mark.parametrize("kind", ["category", "ordinal", "integer"])
def test_fresh_samples_pass_and_halved_or_independent_ones_lose_that_much(kind):
    real = attitudes(0, 800)
    for seed in range(1, 4):
        fresh = relations(real, attitudes(seed), kind)
        assert ({check.verdict for check in checks(fresh).values()}, fresh.in_words()) == ({"pass"}, [])
    for correlation, lost in ((0.25, 0.5), (0, 1)):
        check = checks(relations(real, attitudes(1, correlation=correlation), kind))["lost_relations"]
        assert (check.verdict, check.value) == ("fail", pytest.approx(lost, abs=0.06))


def test_one_battery_in_ten_is_found_and_named_with_its_rank_correlations():
    real, file = attitudes(0, 800), shuffled(attitudes(1), BATTERY)
    found = relations(real, file)
    overall, worst = checks(found).values()
    assert (overall.verdict, worst.verdict, worst.note[:-1]) == ("pass", "fail", "worst column: A")
    pairs = [(a, b, *(spearmanr(one[a], one[b])[0] for one in (real, file))) for a in BATTERY for b in BATTERY if a < b]
    assert found.in_words() == [
        f"The correlation between {a} and {b} is {ours:.2f} in the real data and {theirs:z.2f} in the file."
        for a, b, ours, theirs in sorted(pairs, key=lambda pair: pair[3] - pair[2])
    ]


def test_a_nominal_association_in_the_wrong_pattern_is_lost():
    def crops(seed, shift):
        rng = np.random.default_rng(seed)
        soil = rng.integers(4, size=2000)
        crop = np.where(rng.random(2000) < 0.6, (soil + shift) % 4, rng.integers(4, size=2000))
        return pl.DataFrame({"soil": np.array(list("abcd"))[soil], "crop": np.array(list("wxyz"))[crop]})

    real = crops(0, 0)
    found, strength = relations(real, crops(1, 1)), association(crosstab(real["soil"], real["crop"]).count)
    assert {check.verdict for check in checks(found).values()} == {"fail"}
    [sentence] = found.in_words()
    assert sentence.startswith(f"The association between soil and crop is {strength:.2f} in the real data")
    assert sentence.endswith("in another pattern.")


def test_an_invented_relation_is_named_and_a_blanked_column_has_lost_its_own():
    real, fresh = attitudes(0), attitudes(1)
    assert "A0 and B0" in relations(real, fresh.with_columns(B0="A0"), "ordinal").in_words()[0]
    assert checks(relations(real, fresh.with_columns(A0=pl.lit(None, int))))["worst_relation"].verdict == "fail"


@pytest.mark.parametrize("real", [attitudes(0, correlation=0), pl.DataFrame({"same": ["x"] * 50})])
def test_a_table_without_relations_has_none_to_lose(real):
    found = relations(real, shuffled(real, real.columns))
    assert ([check.high for check in checks(found).values()], found.in_words()) == ([0, 0], [])
