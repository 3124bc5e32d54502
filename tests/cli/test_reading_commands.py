import json
import re
from pathlib import Path

import polars as pl
import pytest
import yaml
from jsonschema import Draft202012Validator
from polars.testing import assert_frame_equal

from synthgate.schemas.spec.document import load_spec
from synthgate.schemas.spec.json_schema import spec_schema
from synthgate.storage.tables import open_table

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def drafted(tmp_path_factory, town, command):
    """A folder with data.csv, awkward in its names and labels, and the spec that `init` wrote for it."""
    folder, row = tmp_path_factory.mktemp("drafted"), pl.int_range(pl.len())
    table = town(600).with_columns(
        name=pl.format("SECRET {}", row),
        schooling=pl.when(row == 3).then(pl.lit("RARE")).otherwise("schooling"),
        income=pl.when(pl.col("income") == pl.col("income").max()).then(7654321).otherwise("income"),
        null=pl.Series(["no", "null", "~", "a: b # c", "1e3", "it's"] * 100),
    )
    table.rename({"height": '身長 "cm": [a]'}).write_csv(folder / "data.csv", separator="\t")
    finished = command("init", "data.csv", "-o", "spec.yaml", cwd=folder)
    assert finished.returncode == 0, finished.stderr
    return folder


def test_the_spec_reads_the_file_as_the_draft_did_and_leaves_nothing_to_guess(drafted):
    spec = load_spec(drafted / "spec.yaml")
    table, columns = open_table(drafted / "data.csv")
    assert spec.columns == columns
    assert_frame_equal(open_table(drafted / "data.csv", spec)[0], table)
    assert spec.source.model_fields_set >= {
        "encoding",
        "delimiter",
        "skip_rows",
        "header_rows",
        "footer_rows",
        "decimal",
    }


def test_the_spec_holds_no_identifier_rare_level_or_extreme(drafted):
    assert not re.search("SECRET|RARE|7654321", (drafted / "spec.yaml").read_text())


def test_the_commented_lines_work_when_switched_on(drafted):
    text = re.sub(r"(?m)^    # ", "    ", (drafted / "spec.yaml").read_text())
    columns, others = text.split("# Other settings")
    (drafted / "edited.yaml").write_text(columns + re.sub(r"(?m)^# ", "", others.split("\n", 1)[1]))
    plain, edited = load_spec(drafted / "spec.yaml"), load_spec(drafted / "edited.yaml")
    assert [name for name, column in edited.columns.items() if column.nonresponse] == ["hours"]
    assert len(edited.columns["null"].levels) == 6
    assert edited.model_dump(exclude={"columns", "schedule"}) == plain.model_dump(exclude={"columns", "schedule"})
    assert open_table(drafted / "data.csv", edited)[0].height == 600
    Draft202012Validator(json.loads(spec_schema())).validate(yaml.safe_load((drafted / "edited.yaml").read_text()))


def test_init_does_not_overwrite_a_spec(drafted, command):
    finished = command("init", "data.csv", "-o", "spec.yaml", cwd=drafted)
    assert (finished.returncode, "--force" in finished.stderr) == (2, True)


def test_inspect_shows_the_reading_and_writes_the_typed_table(drafted, command):
    finished = command("inspect", "data.csv", "--json", "-o", "typed.parquet", cwd=drafted)
    shown, table = json.loads(finished.stdout), pl.read_parquet(drafted / "typed.parquet")
    assert (shown["rows"], shown["dialect"]["delimiter"]) == (600, "\t")
    assert [column["empty_share"] for column in shown["columns"]] == [series.null_count() / 600 for series in table]
    assert_frame_equal(table, open_table(drafted / "data.csv")[0])
    assert "confidential" in finished.stderr
    assert re.search(r"name +text +identifier +0.0%", command("inspect", "data.csv", cwd=drafted).stdout)


def test_an_open_question_exits_2_and_set_answers_it(tmp_path, command):
    (tmp_path / "data.csv").write_text("n,day\n1,01/02/2020\n2,03/04/2020\n")
    finished = command("init", "data.csv", "-o", "spec.yaml", cwd=tmp_path)
    assert (finished.returncode, "--set date_order=" in finished.stderr) == (2, True)
    command("init", "data.csv", "-o", "spec.yaml", "--set", "date_order=day-first", cwd=tmp_path)
    assert load_spec(tmp_path / "spec.yaml").source.date_order == "day-first"


def test_the_published_schema_is_current():
    published = (ROOT / "docs" / "spec.schema.json").read_text(encoding="utf-8")
    assert published == spec_schema(), "run: synthgate schema > docs/spec.schema.json"


def test_the_schema_takes_the_example_specs_and_refuses_a_misspelt_key():
    validator = Draft202012Validator(json.loads(spec_schema()))
    spec = {"name": "a", "source": {"path": "a.csv"}, "columns": {"a": {"type": "category", "levels": [1, "x"]}}}
    examples = [yaml.safe_load(path.read_bytes()) for path in (ROOT / "deployments").rglob("*.yaml")]
    for example in [spec, *(example for example in examples if "columns" in example)]:
        validator.validate(example)
    assert not validator.is_valid(spec | {"polcy": {}})
