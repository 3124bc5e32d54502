import numpy as np
import polars as pl
import pytest

from synthgate.schemas.drafting import draft_columns
from synthgate.schemas.drafting.spec_text import spec_text
from synthgate.schemas.spec.source import Source
from synthgate.storage.readers.drafts import read_and_draft
from synthgate.storage.tables import open_table

ROWS = 1500
AGREEMENT = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def answers(trait, low, high, rng):
    middle, spread = (low + high) / 2, (high - low) / 5
    return np.round(middle + spread * (trait + rng.normal(size=ROWS))).clip(low, high).astype(int)


def ordinal(table, known=None):
    return {name: column for name, column in draft_columns(table, known).items() if column.type == "ordinal"}


def test_a_battery_is_told_from_lists_and_counts(rng):
    trait, first = rng.normal(size=ROWS), rng.integers(1, 7, ROWS)
    battery = {name: answers(sign * trait, 1, 5, rng) for name, sign in {"calm": 1, "tense": -1, "cheery": 1}.items()}
    lists = {f"x{wave}": np.where(rng.random(ROWS) < 0.6, first, rng.integers(1, 7, ROWS)) for wave in range(3)}
    counts = {f"y{wave}": rng.poisson(np.exp(trait / 2)).clip(0, 5) for wave in range(3)}
    others = {"alone": rng.integers(1, 6, ROWS), "rooms": answers(trait, 0, 10, rng)}
    assert list(ordinal(pl.DataFrame(battery | lists | counts | others))) == list(battery)


def test_the_items_of_a_total_stay_numbers(rng):
    trait = rng.normal(size=ROWS)
    items = {f"q{item}": answers(trait, 0, 10, rng) for item in range(3)}
    assert len(ordinal(pl.DataFrame(items))) == 3
    assert not ordinal(pl.DataFrame(items | {"total": sum(items.values())}))


def test_labels_tell_a_scale_from_a_list(rng):
    labels = {
        "worded": dict(zip("1234", AGREEMENT, strict=True)) | {"5": "Don't know"},
        "anchored": {"1": "Left", "5": "Right"},
        "listed": dict(zip("12345", ["Bus", "Car", "Train", "Bicycle", "Boat"], strict=True)),
    }
    table = pl.DataFrame({name: rng.integers(1, 6, ROWS) for name in labels})
    found = ordinal(table, {name: {"labels": given} for name, given in labels.items()})
    assert {name: column.missing_codes for name, column in found.items()} == {"worded": ["5"], "anchored": []}


def test_a_drafted_spec_reads_the_same_table_and_quotes_nothing_rare(rng, tmp_path):
    coded = np.where(rng.random(ROWS) < 0.05, 88, answers(0, 0, 10, rng))
    coded[:2] = 77
    worded = rng.choice([*AGREEMENT, "Refused"], ROWS)
    table = pl.DataFrame(
        {
            "coded": coded,
            "floats": coded[::-1].astype(float),
            "centred": answers(0, -3, 3, rng),
            "worded": worded,
            "thin": ["Neutral", *worded[1:][::-1]],
            "numbered": rng.choice(["1. Low", "2. Medium", "3. High"], ROWS),
            "listed": rng.choice(["1. Bus", "2. Car", "3. Train"], ROWS),
        }
    )
    table.write_csv(path := tmp_path / "survey.csv")
    reading = read_and_draft(Source(path=path))
    (spec := tmp_path / "spec.yaml").write_text(spec_text(reading.table, reading.source, reading.columns, tmp_path))
    again, columns = open_table(path, spec)
    assert again.equals(reading.table) and again.schema == reading.table.schema
    assert {name: (one.levels, one.missing_codes) for name, one in columns.items() if one.type == "ordinal"} == {
        "coded": (None, ["88"]),
        "floats": (None, ["88.0"]),
        "centred": (None, []),
        "worded": (AGREEMENT, ["Refused"]),
        "numbered": (["1. Low", "2. Medium", "3. High"], []),
    }
    listed = spec.read_text().split("\ncolumns:")[1].split("# Other settings")[0]
    assert "77" not in listed and "Neutral" not in listed


def test_a_rare_level_of_the_files_own_order_is_not_quoted(rng, tmp_path):
    ranks = pl.Series(
        ["general", *rng.choice(["private", "major"], 99)], dtype=pl.Enum(["private", "major", "general"])
    )
    ranks.alias("grade").to_frame().write_parquet(path := tmp_path / "army.parquet")
    reading = read_and_draft(Source(path=path))
    assert reading.columns["grade"].type == "ordinal"
    assert "general" not in spec_text(reading.table, reading.source, reading.columns, tmp_path)


def test_a_square_is_no_code(rng):
    assert draft_columns(pl.DataFrame({"squared": rng.integers(0, 20, ROWS) ** 2}))["squared"].type == "integer"
