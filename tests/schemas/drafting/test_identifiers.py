import numpy as np
import polars as pl
import pytest

from synthgate.core.errors import InputError
from synthgate.schemas.drafting import draft_columns, refuse_undeclared_identifiers, withholding_notes
from synthgate.schemas.drafting.columns import type_of
from synthgate.schemas.drafting.spec_text import spec_text
from synthgate.schemas.frames import describe
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.document import load_spec
from synthgate.schemas.spec.source import Source
from synthgate.storage.readers.drafts import read_and_draft
from synthgate.storage.tables import open_table

ROWS = 6000


def words(count, rng):
    return np.array(["".join(letters) for letters in rng.choice(list("bcdfgaeiou"), (count, 9))])


def zipf(count, rng):
    shares = rng.permutation(1 / np.arange(1, count + 1))
    return rng.choice(count, ROWS, p=shares / shares.sum())


def with_noise(rng, **given):
    rows = len(next(iter(given.values())))
    return pl.DataFrame(given | {"cost": rng.lognormal(5, 1, rows), "ward": rng.choice(list("ABCD"), rows)})


def plain(table, **given):
    """A spec that says nothing but the types."""
    return {series.name: Column(type=type_of(series)) for series in table} | given


def undeclared_identifiers(table, columns):
    try:
        refuse_undeclared_identifiers(table, columns)
    except InputError as error:
        return list(error.problems)
    return []


def withheld(table):
    columns = draft_columns(table)
    assert undeclared_identifiers(table, columns) == []
    return [name for name, column in columns.items() if column.identifies or column.drop]


def employees(firms, name="v1"):
    rng = np.random.default_rng(0)
    firm = rng.choice(firms, ROWS, p=rng.dirichlet(np.ones(firms)))
    region, industry = rng.choice(list("NESW"), firms)[firm], rng.choice(list("abcdefgh"), firms)[firm]
    region[::100] = "N"  # slips
    people = {"v2": region, "v3": industry, "v4": rng.choice(["male", "female"], ROWS)}
    return with_noise(rng, **{name: words(firms, rng)[firm]}, **people)


def drafted_text(path):
    reading = read_and_draft(Source(path=path))
    return spec_text(reading.table, reading.source, reading.columns, path.parent)


SPELLINGS = {
    "names": words,
    "padded": lambda count, rng: np.array([f"{number:05}" for number in range(count)]),
    "serial": lambda count, rng: np.arange(1, count + 1),
    "sparse": lambda count, rng: rng.choice(900_000, count, replace=False),
    "floats": lambda count, rng: np.arange(1.0, count + 1),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("has_diagnosis", [False, True])
@pytest.mark.parametrize(
    ("name", "is_sorted", "suffix"),
    [("patient", False, "csv"), ("area", True, "parquet"), ("income", False, "parquet")],
)
def test_patients_are_withheld_under_any_name(tmp_path, spelling, has_diagnosis, name, is_sorted, suffix):
    rng = np.random.default_rng(0)
    patient = rng.integers(0, 1000, 20_000)
    patient = np.sort(patient) if is_sorted else patient
    table = with_noise(rng, **{name: SPELLINGS[spelling](1000, rng)[patient]})
    if has_diagnosis:
        table = table.with_columns(dx=rng.choice(list("abcdef"), 1000)[patient])
    getattr(table, f"write_{suffix}")(path := tmp_path / f"visits.{suffix}")
    read, columns = open_table(path)
    assert [name for name, column in columns.items() if column.identifies] == [name]
    assert undeclared_identifiers(read, columns) == []
    assert [problem.split(":")[0] for problem in undeclared_identifiers(read, plain(read))] == [name]


@pytest.mark.parametrize("name", ["v1", "occupation", "市区町村"])
def test_no_name_releases_an_employer(name):
    table = employees(400, name)
    columns = draft_columns(table)
    assert columns[name].role == "identifier"
    assert withholding_notes(table, columns) == []


def test_a_placeholder_does_not_make_patients_a_classification():
    rng = np.random.default_rng(0)
    names = np.where(rng.random(ROWS) < 0.3, "unknown", words(300, rng)[rng.integers(0, 300, ROWS)])
    assert withheld(with_noise(rng, v1=names)) == ["v1"]


def test_an_old_spec_is_told_both_remedies_and_no_cell():
    table = employees(400)
    columns = plain(table, v1=Column(type="category", role="key"))
    [problem] = undeclared_identifiers(table, columns)
    assert all(part in problem for part in ("v1:", "v2 and v3", "`role: identifier`", "`identifier: false`"))
    assert not any(value in problem for value in table["v1"].unique())
    assert undeclared_identifiers(table.select(table.columns[::-1]), columns) == [problem]
    for remedy in ({"role": "identifier"}, {"identifier": False}):
        assert undeclared_identifiers(table, plain(table, v1=Column(type="category", **remedy))) == []


@pytest.mark.parametrize(("firms", "problems"), [(100, 0), (400, 1)])
def test_dropping_an_id_is_enough_only_if_it_cannot_be_the_unit(firms, problems):
    table = employees(firms)
    assert len(undeclared_identifiers(table, plain(table, v1=Column(type="category", drop=True)))) == problems


def test_a_serial_or_a_second_spelling_of_the_unit_is_an_id():
    table = employees(400).with_columns(v5=pl.col("v1").str.reverse(), v6=pl.int_range(pl.len()) + 7000)
    problems = undeclared_identifiers(table, plain(table, v1=Column(type="category", role="identifier")))
    assert [problem.split(":")[0] for problem in problems] == ["v5", "v6"]


def test_what_a_declared_classification_determines_is_no_id():
    table = employees(400).with_columns(v5=pl.col("v1").str.reverse())
    assert undeclared_identifiers(table, plain(table, v1=Column(type="category", identifier=False))) == []


def test_an_id_is_found_among_many_columns():
    rng = np.random.default_rng(0)
    table = employees(400, "occupation").hstack(pl.DataFrame(rng.integers(0, 9, (ROWS, 200))))
    assert len(undeclared_identifiers(table, plain(table))) == 1


@pytest.mark.parametrize("is_even", [False, True])
@pytest.mark.parametrize("has_major_group", [False, True])
@pytest.mark.parametrize("digits", [2, 3, 4])
def test_hierarchical_codes_are_released_without_a_name(digits, has_major_group, is_even):
    rng = np.random.default_rng(0)
    codes = list(range(1, 10))
    for _ in range(digits - 1):
        codes = [10 * code + branch for code in codes for branch in range(1, rng.integers(3, 7))]
    held = np.array(codes)[rng.integers(0, len(codes), ROWS) if is_even else zipf(len(codes), rng)].astype(str)
    table = with_noise(rng, v1=held)
    assert withheld(table.with_columns(v2=pl.col("v1").str.head(1)) if has_major_group else table) == []


def test_uneven_titles_and_municipalities_are_released_without_a_name():
    rng = np.random.default_rng(0)
    place = zipf(300, rng)
    table = with_noise(rng, v1=words(200, rng)[zipf(200, rng)], v2=place + 1, v3=(place // 25).astype(str))
    assert withheld(table) == []


@pytest.mark.parametrize("name", ["occupation", "Beruf", "métier", "職業", "职业", "직업", "v1", "jobseeker"])
def test_a_name_tips_what_the_data_cannot_tell(name):
    rng = np.random.default_rng(0)
    table = with_noise(rng, **{name: words(200, rng)[rng.integers(0, 200, ROWS)]})
    assert withheld(table) == ([name] if name in ("v1", "jobseeker") else [])


@pytest.mark.parametrize("has_household", [False, True])
def test_amounts_are_never_taken_for_ids(has_household):
    rng = np.random.default_rng(0)
    homes = ROWS // 3
    home, area, day = np.sort(rng.integers(0, homes, ROWS)), rng.integers(0, 150, ROWS), rng.integers(1, 366, ROWS)
    amounts = [
        rng.integers(0, 100, ROWS),
        rng.integers(1920, 2020, ROWS),
        *(day, day % 7, day // 31),
        rng.integers(50, 900, ROWS),
        rng.negative_binomial(2, 0.02, ROWS),
        np.minimum(rng.integers(0, 800, ROWS), 501),
        rng.lognormal(10, 0.6, homes).astype(int)[home],
        *(rng.integers(0, levels, homes)[home] for levels in (3, 9)),
        rng.lognormal(10, 1.2, 150).astype(int)[area],
        *(rng.integers(0, levels, 150)[area] for levels in (2, 9)),
    ]
    table = pl.DataFrame({f"v{place}": values for place, values in enumerate(amounts)})
    assert withheld(table.with_columns(hh_id=home) if has_household else table) == ["hh_id"] * has_household


def test_few_schools_are_dropped_and_few_persons_keep_the_role():
    schools = draft_columns(employees(100))["v1"]
    assert (schools.role, schools.drop) == (None, True)
    persons = draft_columns(employees(100).drop("v4"))["v1"]
    assert (persons.role, persons.drop) == ("identifier", False)


@pytest.mark.parametrize(("levels", "line"), [(25, "role: identifier"), (100, "drop: true"), (400, "role: identifier")])
def test_the_comment_on_a_doubtful_column_can_be_followed(tmp_path, levels, line):
    rng = np.random.default_rng(0)
    level, labels = rng.integers(0, levels, ROWS), words(levels, rng)
    table = with_noise(rng, v1=labels[level]).with_columns(extra=pl.when(pl.Series(level > 1)).then(1))
    if levels == 25:
        table = table.with_columns(v2=rng.choice(["x", "y"], levels)[level])
    table.write_csv(path := tmp_path / "in.csv")
    assert [note.split()[0] for note in withholding_notes(*open_table(path))] == ["v1"]
    text = drafted_text(path)
    assert "may be an identifier" in text and f"in place of `{line}`" in text
    assert not any(label in text for label in labels)

    (spec := tmp_path / "spec.yaml").write_text(text.replace(f"    {line}\n", "    identifier: false\n"))
    assert load_spec(spec).columns["v1"].identifier is False
    assert undeclared_identifiers(*open_table(path, spec)) == []


@pytest.mark.parametrize("firms", [100, 400])
def test_a_notebook_can_declare_a_column_public(firms):
    column = describe(employees(firms), {"v1": {"identifier": False}})["v1"]
    assert not column.identifies and not column.drop


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ({"type": "category", "identifier": "true"}, "write `role: identifier`"),
        ({"type": "category", "identifier": "perhaps"}, "can only be false"),
        ({"type": "category", "identifier": "false", "role": "household"}, "contradicts `role: household`"),
        ({"type": "text", "identifier": False}, "set type: category"),
    ],
)
def test_the_key_only_denies(keys, advice):
    with pytest.raises(InputError, match=advice):
        Column.parse(keys)


@pytest.mark.parametrize("rows", [0, 1, 19, 20, 21, 40])
def test_short_and_odd_tables_are_judged(rows):
    serial = np.arange(rows)
    table = pl.DataFrame({"a": serial - 3, "b": (serial // 2).astype(str), "c": serial * 1e300, "d": [None] * rows})
    for part in (table, table.select("b")):
        assert undeclared_identifiers(part, draft_columns(part) if rows else plain(part)) == []


def pupils(schools=80):
    """Each pupil's school, and a score with an intraclass correlation of 0.3."""
    rng = np.random.default_rng(0)
    school = rng.integers(0, schools, ROWS)
    return rng, school, rng.normal(0, 0.65, schools)[school] + rng.normal(size=ROWS)


def test_schools_numbered_like_ages_are_told_by_their_pupils_likeness():
    rng, school, score = pupils()
    age, is_urban = rng.integers(1, 81, ROWS), rng.random(ROWS) < school / 80
    assert withheld(with_noise(rng, v1=school + 1, v2=score, v3=is_urban, v4=age, v5=age + score)) == ["v1"]


@pytest.mark.parametrize(("schools", "step"), [(50, 10), (73, 1)])
def test_scattered_school_numbers_are_told_by_the_order_of_the_file(schools, step):
    rng, school, score = pupils(schools)
    numbers = step * rng.choice(np.arange(2000, 9000), schools, replace=False)
    assert withheld(with_noise(rng, v1=numbers[school], v2=score).sort("v1")) == ["v1"]


def test_amounts_that_the_file_is_sorted_by_are_released():
    rng, step, score = pupils()
    for amount in (rng.lognormal(10, 0.7, ROWS).astype(int), 30 * step):
        assert withheld(with_noise(rng, v1=amount, v2=score).sort("v1")) == []


@pytest.mark.parametrize("name", ["school", "classNR", "hospital", "Schule", "学校", "school_id", "school_size", "v1"])
def test_the_name_of_a_cluster_tips_round_numbers(name):
    rng, school, _ = pupils(40)
    table = with_noise(rng, **{name: 10 * rng.choice(np.arange(20, 900), 40, replace=False)[school]})
    assert withheld(table) == ([] if name in ("school_size", "v1") else [name])


def test_years_of_school_and_classes_in_words_are_released():
    rng = np.random.default_rng(0)
    years = np.r_[1:23, rng.binomial(22, 0.55, ROWS - 22)]
    assert withheld(with_noise(rng, school=years, **{"class": words(25, rng)[rng.integers(0, 25, ROWS)]})) == []


def test_codes_nested_in_an_id_are_withheld():
    rng, school, _ = pupils(100)
    classes = 1000 * school + 10 * rng.integers(1, 4, ROWS)
    assert withheld(with_noise(rng, school=words(100, rng)[school], v2=classes)) == ["school", "v2"]


def test_a_dropped_id_takes_its_stand_ins_with_it(tmp_path):
    rng, school, score = pupils()
    table = with_noise(rng, school=school + 1, score=score, size_class=rng.integers(0, 25, 80)[school])
    table = table.with_columns(sex=rng.choice(["male", "female"], ROWS))
    table = table.with_columns(mean_score=pl.col("score").mean().over("school"))
    assert withheld(table) == ["school", "mean_score"]
    table.write_csv(path := tmp_path / "in.csv")
    assert "its 80 values point to one school" in drafted_text(path)
    columns = draft_columns(table) | {"mean_score": Column(type="number", identifier=False)}
    assert undeclared_identifiers(table, columns) == []


def test_sparse_family_numbers_are_the_unit():
    rng = np.random.default_rng(0)
    sizes = rng.geometric(np.linspace(0.35, 0.9, 3000))
    family = np.repeat(np.sort(rng.choice(9000, 3000, replace=False)), sizes)
    table = with_noise(rng, v1=family).with_columns(v2=pl.int_range(pl.len()).over("v1"))
    assert draft_columns(table)["v1"].identifies


@pytest.mark.parametrize(("span", "is_sorted"), [(25 * ROWS, False), (5000 * ROWS, True)])
def test_sparse_respondent_numbers_are_withheld(span, is_sorted):
    rng = np.random.default_rng(0)
    table = with_noise(rng, v1=rng.choice(span, ROWS, replace=False))
    assert withheld(table.sort("v1") if is_sorted else table) == ["v1"]


def test_breeds_within_species_are_released():
    rng = np.random.default_rng(0)
    breed = zipf(300, rng)
    assert withheld(with_noise(rng, v1=words(300, rng)[breed], v2=rng.choice(["cat", "dog"], 300)[breed])) == []


@pytest.mark.parametrize(("name", "levels"), [("country", 125), ("stateabb", 30), ("country", 400)])
def test_territories_are_released_under_their_own_names_unless_too_many(name, levels):
    assert withheld(employees(levels, name)) == [name] * (levels == 400)


def test_the_terminal_is_as_sure_as_the_spec():
    table = employees(100)
    [note] = withholding_notes(table, draft_columns(table))
    assert "as it is an identifier" in note
