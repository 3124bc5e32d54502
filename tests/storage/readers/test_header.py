"""No record becomes a name, a label or a title, and an ordinary header is found without a question."""

import csv
import itertools

import numpy as np
import pytest
import xlsxwriter

from synthgate.core.errors import InputError
from synthgate.schemas.spec.source import Source
from synthgate.storage.readers.formats import read_raw

SYLLABLES = {
    "latin": "ba ke li mo nu ra se ti",
    "cyrillic": "ба ке ли мо ну ра се ти",
    "kanji": "山 田 川 木 村 中 野 井",
}
LEVELS = {
    "sex": ["female", "male"],
    "job": ["Baker", "Nurse", "Clerk"],
    "town": ["Bern", "Chur", "Sion"],
    "性別": ["男", "女"],
    "пол": ["жен", "муж"],
}


def people(*kinds, count=200):
    rng = np.random.default_rng(0)

    def words(script):
        return rng.permutation(
            ["".join(parts).title() for parts in itertools.permutations(SYLLABLES[script].split(), 3)]
        )

    def column(kind):
        if kind in LEVELS:
            return rng.choice(LEVELS[kind], count).tolist()
        if kind in SYLLABLES:
            return words(kind)[:count].tolist()
        return {
            "full": [f"{first} {last}" for first, last in zip(words("latin"), words("latin"), strict=True)][:count],
            "id": [f"patient_{number}" for number in range(1, count + 1)],
            "age": rng.integers(18, 90, count).astype(str).tolist(),
            "year": rng.integers(1930, 2010, count).astype(str).tolist(),
            "box": rng.choice(["Car", ""], count).tolist(),
        }[kind]

    return [list(row) for row in zip(*map(column, kinds), strict=True)]


@pytest.fixture(params=["csv", "xlsx"])
def read(request, tmp_path):
    def save_and_read(rows, **keys):
        path = tmp_path / f"people.{request.param}"
        if request.param == "csv":
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(rows)
        else:
            with xlsxwriter.Workbook(path) as book:
                sheet = book.add_worksheet()
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        raw = read_raw(Source(path=path, **keys))
        return raw, sum(batch.height for batch in raw.batches())

    return save_and_read


@pytest.mark.parametrize(
    ("first", "kinds"),
    [
        ("Zelda Quux", "full"),
        ("Zelda Quux,female", "full sex"),
        ("Zelda,Quux,female", "latin latin sex"),
        ("Zelda,female,Astronaut,Atlantis", "latin sex job town"),
        ("Zelda Quux,Astronaut,Atlantis", "full job town"),
        ("patient_0,Astronaut", "id job"),
        ("Zelda Quux,twelve,female", "full age sex"),
        ("Zelda,1950,1980", "latin year year"),
        ("Зельда,жен", "cyrillic пол"),
        ("佐藤花,女", "kanji 性別"),
        ("Zelda Quux,female,,", "full sex job town"),
    ],
)
def test_a_first_row_that_looks_like_the_records_is_one(read, first, kinds):
    raw, count = read([first.split(","), *people(*kinds.split())])
    assert (raw.names, count) == ([f"column_{j + 1}" for j in range(len(kinds.split()))], 201)


@pytest.mark.parametrize(
    ("top", "kinds", "height"),
    [
        (["Zelda"], "latin", 0),
        (["Zelda,Quux"], "latin latin", 0),
        (["Zelda,Astronaut,Atlantis"], "latin job town", 0),
        (["Zelda Quux,keine Angabe,verweigert"], "full age age", 0),
        (["ZELDA QUUX,FEMALE"], "full sex", 0),
        (["佐藤花,不定"], "kanji 性別", 0),
        (["Zelda Quux,,"], "full sex job", 0),
        (["name,age,hours", "Zelda Quux,verweigert,keine Angabe"], "full age age", 1),
    ],
)
def test_where_the_data_cannot_tell_it_asks_and_quotes_nothing(read, top, kinds, height):
    rows = [line.split(",") for line in top] + people(*kinds.split())
    with pytest.raises(InputError, match="Set source.*header_rows") as caught:
        read(rows)
    assert not any(cell in str(caught.value) for cell in rows[height] if cell)
    assert read(rows, skip_rows=0, header_rows=height)[1] == len(rows) - height


@pytest.mark.parametrize("count", [8, 200])
@pytest.mark.parametrize(
    ("header", "kinds"),
    [
        ("name", "full"),
        ("First Name,Last Name", "latin latin"),
        ("Name,Town", "latin town"),
        ("pupil,house", "latin town"),
        ("Pupil,Pseudonyms", "latin age"),
        ("Trade,Kind", "job sex"),
        ("V1,V2", "id job"),
        ("sex,Baker", "sex job"),
        ("who,Car", "full box"),
        ("氏名,性別", "kanji 性別"),
        ("Фамилия,Пол", "cyrillic пол"),
        ("id,1,2,3", "id age age age"),
        ("0,1,2", "age age age"),
        ("place,15-24,25-34", "latin age age"),
    ],
)
def test_an_ordinary_header_needs_no_question(read, header, kinds, count):
    raw, found = read([header.split(","), *people(*kinds.split(), count=count)])
    assert (raw.names, found) == (header.split(","), count)


def test_a_sparse_record_below_the_header_is_no_label(read):
    top = [["name", "age", "hours"], ["Zelda Quux", "", ""], ["", "verweigert", ""]]
    raw, count = read(top + people("full", "age", "age"))
    assert (raw.described, count) == ({}, 202)


def test_a_title_above_records_is_still_a_title(read):
    for top in (["Survey of towns,,"], ["Town Survey,,", ",,"]):
        assert read([line.split(",") for line in top] + people("full", "sex", "job"))[1] == 200


def test_a_level_that_recurs_only_in_the_next_row_shows_a_record(read):
    assert read([["Aarau"], ["Aarau"], *sorted(people("town"))])[1] == 202


def test_a_spec_that_takes_a_record_for_names_is_warned_of(read, caplog):
    read(people("full", "sex"), header_rows=1)
    assert "looks like a record" in caplog.text
