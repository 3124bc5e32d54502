import stat

import pytest


@pytest.mark.parametrize("name", ["synthesize", "impute", "inspect"])
def test_a_file_that_a_pattern_reads_is_never_overwritten(town, command, tmp_path, name):
    town(200).write_csv(tmp_path / "wave-1.csv")
    refusal = command(name, "wave-*.csv", "-o", "wave-1.csv", cwd=tmp_path)
    assert (refusal.returncode, (tmp_path / "wave-1.csv").read_text()) == (2, town(200).write_csv())


def test_a_copy_of_real_records_is_its_owners_alone(town, command, tmp_path):
    town(200).write_csv(tmp_path / "town.csv")
    command("inspect", "town.csv", "-o", "town.parquet", cwd=tmp_path)
    assert stat.S_IMODE((tmp_path / "town.parquet").stat().st_mode) == 0o600


def test_the_environment_cannot_switch_validation_off(command, tmp_path):
    (tmp_path / "a.csv").write_text("age,size\n1,2\n200,3\n")
    (tmp_path / "a.yaml").write_text(
        "{name: a, source: {path: a.csv}, columns: {age: {type: integer, max: 99}, size: {type: integer}}}"
    )
    refusal = command("inspect", "a.csv", "--spec", "a.yaml", cwd=tmp_path, env={"PANDERA_VALIDATION_ENABLED": "False"})
    assert (refusal.returncode, refusal.stderr.split(":")[0]) == (2, "age, row 2")


def test_a_number_of_rows_that_the_spec_would_overrule_is_refused(town, command, tmp_path):
    town(200).select("age", "sex").write_csv(tmp_path / "a.csv")
    columns = "{age: {type: integer, role: key}, sex: {type: category}}"
    (tmp_path / "a.yaml").write_text(
        f"{{name: a, source: {{path: a.csv}}, columns: {columns}, synthesis: {{partial: {{}}}}}}"
    )
    refusal = command("synthesize", "a.csv", "-o", "b.csv", "--spec", "a.yaml", "--rows", 50, cwd=tmp_path)
    assert (refusal.returncode, "rows" in refusal.stderr) == (2, True)
